//! Works out which token of an old file became which token of the new snapshot.
//!
//! Definitions are paired first, by name, so that neither a move nor a copy misleads the diff.
//! Within a pair, equal lines are anchors, and the tokens between them are aligned one by one.
//! What is left over is looked for among the lines that arrived: in this file, then in others.

mod arrivals;
mod edits;
mod form;
mod headers;
mod lookalikes;
mod members;
mod moves;
mod namesakes;
mod sequence;

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

pub use arrivals::Arrivals;
pub use lookalikes::{Lookalikes, Shingles};
use moves::Search;

use super::source::Document;

/// Equal lines between two edits anchor nothing if they have fewer tokens than this, like `else:`.
const LEAST_ANCHOR: usize = 4;
/// How alike two definitions in the same position must be to count as one that was renamed.
const RENAMED: f32 = 0.5;

/// A token in one of an alignment's targets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Spot {
    target: u32,
    token: u32,
}

impl Spot {
    pub fn target(self) -> usize {
        self.target as usize
    }

    pub fn token(self) -> usize {
        self.token as usize
    }
}

/// A file of the new snapshot that some of the old code is in.
#[derive(Clone)]
pub struct Target {
    pub document: Arc<Document>,
    /// For each token, whether an old one became it.
    taken: Vec<bool>,
}

impl Target {
    pub fn is_fresh(&self, token: usize) -> bool {
        self.taken.get(token) == Some(&false)
    }

    /// Whether most of a line is fresh.
    pub fn is_free(&self, line: usize) -> bool {
        is_mostly(&self.document, line, |token| self.is_fresh(token))
    }
}

#[derive(Clone)]
pub struct Alignment {
    pub old: Arc<Document>,
    pub targets: Vec<Target>,
    /// Whether the first target is the same file, as opposed to one that code moved to.
    has_home: bool,
    spots: Vec<Option<Spot>>,
    edits: OnceLock<edits::Edits>,
}

/// Old and new lines that correspond, but are not equal.
struct Gap {
    old: Vec<usize>,
    target: usize,
    new: Vec<usize>,
}

/// A scope's own lines that hold tokens, without those of the scopes inside it.
struct Unit<'a> {
    name: &'a str,
    lines: Vec<usize>,
}

impl Alignment {
    /// Aligns a file with its new version, if it has one.
    pub fn new(old: Arc<Document>, home: Option<Arc<Document>>) -> Self {
        let spots = vec![None; old.tokens().len()];
        let (has_home, edits) = (home.is_some(), OnceLock::new());
        let mut alignment = Self { old, targets: Vec::new(), has_home, spots, edits };
        if let Some(home) = home {
            alignment.target_for(&home);
            let (gaps, unpaired) = alignment.anchor_definitions(&home);
            alignment.follow_at_home(Search::Definitions(&unpaired));
            gaps.iter().for_each(|gap| alignment.fill(gap));
            alignment.follow_at_home(Search::Remnants);
            alignment.follow_headers();
        }
        alignment
    }

    pub fn spot(&self, token: usize) -> Option<Spot> {
        self.spots.get(token).copied().flatten()
    }

    pub fn home(&self) -> Option<&Target> {
        self.targets.first().filter(|_| self.has_home)
    }

    fn target_for(&mut self, document: &Arc<Document>) -> usize {
        self.known_target(document).unwrap_or_else(|| {
            let taken = vec![false; document.tokens().len()];
            self.targets.push(Target { document: document.clone(), taken });
            self.targets.len() - 1
        })
    }

    fn known_target(&self, document: &Document) -> Option<usize> {
        self.targets.iter().position(|target| target.document.path == document.path)
    }

    fn set(&mut self, old: usize, spot: Option<Spot>) {
        if let Some(former) = std::mem::replace(&mut self.spots[old], spot) {
            self.targets[former.target()].taken[former.token()] = false;
        }
        if let Some(spot) = spot {
            self.targets[spot.target()].taken[spot.token()] = true;
        }
    }

    fn link(&mut self, target: usize, pairs: impl IntoIterator<Item = (usize, usize)>) {
        for (old, new) in pairs {
            self.set(old, Some(Spot { target: target as u32, token: new as u32 }));
        }
    }

    fn link_lines(&mut self, old: usize, target: usize, new: usize) {
        let new = self.targets[target].document.tokens().on_line(new);
        self.link(target, self.old.tokens().on_line(old).zip(new));
    }

    /// Whether most of an old line is still unaccounted for.
    fn is_loose(&self, line: usize) -> bool {
        is_mostly(&self.old, line, |token| self.spots[token].is_none())
    }

    /// Pairs definitions by name, or by position if renamed. Also returns the names left unpaired.
    fn anchor_definitions(&mut self, home: &Document) -> (Vec<Gap>, Vec<String>) {
        let old = self.old.clone();
        let (before, after) = (units(&old, |_| true), units(home, |_| true));
        let index = |units: &[Unit]| -> FxHashMap<String, usize> {
            units.iter().enumerate().map(|(at, unit)| (unit.name.to_owned(), at)).collect()
        };
        let (was_there, is_there) = (index(&before), index(&after));
        let mut partners: Vec<_> = before.iter().map(|it| is_there.get(it.name).copied()).collect();
        let names = [&before, &after].map(|units| units.iter().map(|unit| unit.name));
        let [old_names, new_names] = names;
        for (removed, added) in sequence::differences(old_names, new_names) {
            let mut removed: Vec<usize> = removed.filter(|&at| partners[at].is_none()).collect();
            let mut added: Vec<_> =
                added.filter(|&at| !was_there.contains_key(after[at].name)).collect();
            let members = members::of_renamed((&before, &removed), (&after, &added));
            members.iter().for_each(|&(from, to)| partners[from] = Some(to));
            let taken: FxHashSet<usize> = members.iter().map(|it| it.1).collect();
            removed.retain(|&at| partners[at].is_none());
            added.retain(|at| !taken.contains(at));
            if removed.len() != added.len() {
                continue;
            }
            for (from, to) in removed.into_iter().zip(added) {
                let likeness = before[from].shingles(&old).likeness(&after[to].shingles(home));
                partners[from] = (likeness >= RENAMED).then_some(to);
            }
        }
        let (mut gaps, mut unpaired) = (Vec::new(), Vec::new());
        for (unit, partner) in before.iter().zip(partners) {
            match partner {
                Some(partner) => gaps.extend(self.anchor_namesakes(unit, &after[partner], home)),
                None => unpaired.push(unit.name.to_owned()),
            }
        }
        (gaps, unpaired)
    }

    /// Links the equal lines of two corresponding stretches, and returns what lies between them.
    fn anchor(&mut self, old: &[usize], target: usize, new: &[usize]) -> Vec<Gap> {
        let documents = [self.old.clone(), self.targets[target].document.clone()];
        let (before, after) = (documents[0].tokens(), documents[1].tokens());
        let old_tokens = old.iter().flat_map(|&line| before.on_line(line));
        let new_tokens = new.iter().flat_map(|&line| after.on_line(line));
        if let Some(pairs) = sequence::relaid(before, old_tokens, after, new_tokens) {
            self.link(target, pairs);
            return Vec::new();
        }
        let old_hashes = old.iter().map(|&line| before.line_hash(line));
        let mut hunks =
            sequence::differences(old_hashes, new.iter().map(|&at| after.line_hash(at)));
        sequence::slide(&mut hunks, [(&documents[0], old), (&documents[1], new)]);
        hunks.dedup_by(|next, hunk| {
            let between = old[hunk.0.end..next.0.start].iter().flat_map(|&at| before.on_line(at));
            let is_weak = between.take(LEAST_ANCHOR).count() < LEAST_ANCHOR;
            if is_weak {
                (hunk.0.end, hunk.1.end) = (next.0.end, next.1.end);
            }
            is_weak
        });
        for (from, to) in sequence::between(&hunks, old.len()) {
            self.link_lines(old[from], target, new[to]);
        }
        let gap =
            |(from, to): sequence::Hunk| Gap { old: old[from].into(), target, new: new[to].into() };
        hunks.into_iter().map(gap).collect()
    }

    /// The best alignment of the gap's tokens: those that `wanted` picks, with the fresh ones.
    fn propose(&self, gap: &Gap, wanted: impl Fn(usize) -> bool) -> Vec<(usize, usize)> {
        let target = &self.targets[gap.target];
        let (before, after) = (self.old.tokens(), target.document.tokens());
        let old: Vec<_> =
            gap.old.iter().flat_map(|&at| before.on_line(at)).filter(|&at| wanted(at)).collect();
        let new = gap.new.iter().flat_map(|&line| after.on_line(line));
        let new: Vec<_> = new.filter(|&token| target.is_fresh(token)).collect();
        let pairs = sequence::align_tokens(before, &old, after, &new);
        // A line that has words is not matched by its signs alone.
        let lines = pairs.chunk_by(|a, b| after.line_of(a.1) == after.line_of(b.1));
        let is_meant = |pairs: &&[(usize, usize)]| {
            let mut words =
                after.on_line(after.line_of(pairs[0].1)).filter(|&at| after[at].is_word());
            pairs.iter().any(|&(_, token)| after[token].is_word())
                || words.clone().next().is_none()
                || words.any(|word| !target.is_fresh(word))
        };
        lines.filter(is_meant).flatten().copied().collect()
    }

    fn fill(&mut self, gap: &Gap) {
        let pairs = self.propose(gap, |token| self.spots[token].is_none());
        self.link(gap.target, pairs);
        // An alignment keeps the order, so it misses parts that changed places, as when an
        // argument moves into a variable. Of those, only phrases are believed.
        let (old, rest) =
            (self.old.clone(), self.propose(gap, |token| self.spots[token].is_none()));
        for run in rest.chunk_by(|a, b| (a.0 + 1, a.1 + 1) == *b) {
            if run.iter().filter(|&&(token, _)| old.tokens()[token].is_word()).count() >= 2 {
                self.link(gap.target, run.iter().copied());
            }
        }
    }
}

impl Unit<'_> {
    fn shingles(&self, document: &Document) -> Shingles {
        let own_name = self.name.rsplit('.').next().unwrap_or_default();
        let tokens = document.tokens();
        let all = self.lines.iter().flat_map(|&line| &tokens[tokens.on_line(line)]);
        Shingles::of(all.filter(|&&token| document.spelling(token) != own_name))
    }
}

/// The wanted lines of a file by scope, in order. Scopes of one name, such as overloads, are one.
fn units(document: &Document, wanted: impl Fn(usize) -> bool) -> Vec<Unit<'_>> {
    let (tokens, scopes) = (document.tokens(), document.scopes());
    let mut units: Vec<Unit> = Vec::new();
    let mut by_name = FxHashMap::default();
    for line in (0..document.line_count()).filter(|&at| !tokens.on_line(at).is_empty()) {
        if wanted(line) {
            let name = scopes.at(line).name.as_str();
            let at = *by_name.entry(name).or_insert_with(|| {
                units.push(Unit { name, lines: Vec::new() });
                units.len() - 1
            });
            units[at].lines.push(line);
        }
    }
    units
}

/// Whether more than half of a line, by weight, is tokens that pass the test.
fn is_mostly(document: &Document, line: usize, test: impl Fn(usize) -> bool) -> bool {
    let tokens = document.tokens();
    let signed = |at: usize| i64::from(tokens[at].weight()) * if test(at) { 1 } else { -1 };
    tokens.on_line(line).map(signed).sum::<i64>() > 0
}
