//! Follows code that left its place: moved, renamed, extracted, inlined or split off.

use std::sync::OnceLock;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::arrivals::Newcomers;
use super::{Alignment, Arrivals, Gap, Unit, units};
use crate::reconcile::source::{Document, Scope};

/// How many lines on each side of a moved block may be edited lines that moved with it.
const FRINGE: usize = 6;

/// Fewer lines than these may be a stock phrase, which unrelated functions have in common.
const TELLING_LINES: usize = 3;

/// What to look for. The further the search, the more alike the code must be.
#[derive(Clone, Copy)]
pub enum Search<'a> {
    /// In the same file: these definitions, which have no namesake, and blocks of equal lines.
    Definitions(&'a [String]),
    /// In the same file: whatever is still unaccounted for.
    Remnants,
    Elsewhere,
}

/// Equal lines in a row, old and new.
struct Block {
    file: usize,
    lines: Vec<(usize, usize)>,
    /// How many of its tokens are not layout.
    size: usize,
    keeps_scope: bool,
}

impl Alignment {
    /// Looks for the code that is unaccounted for among what arrived in other files.
    pub fn follow_into(&mut self, arrivals: &Arrivals) {
        self.follow(arrivals, Search::Elsewhere);
        self.follow_headers();
        self.edits = OnceLock::new();
    }

    pub(super) fn follow_at_home(&mut self, search: Search) {
        if (0..self.old.line_count()).any(|line| self.is_loose(line)) {
            let arrivals = self.newcomers(Default::default()).into_iter().collect();
            self.follow(&arrivals, search);
        }
    }

    fn follow(&mut self, arrivals: &Arrivals, search: Search) {
        self.follow_pieces(arrivals, search);
        if !matches!(search, Search::Remnants) {
            self.follow_blocks(arrivals, search);
        }
    }

    /// Pairs what each scope lost with what one other scope gained, best pairs first.
    fn follow_pieces(&mut self, arrivals: &Arrivals, search: Search) {
        let old = self.old.clone();
        let mut lost = units(&old, |line| self.is_loose(line));
        if let Search::Definitions(names) = search {
            let names: FxHashSet<&str> = names.iter().map(String::as_str).collect();
            lost.retain(|unit| names.contains(unit.name));
        }
        let ranked = lost.iter().enumerate().flat_map(|(from, unit)| {
            let found = likely_pieces(&old, unit, arrivals, search);
            found.into_iter().map(move |(score, to)| (score, from, to))
        });
        let ranked = ranked.sorted_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2))));
        let mut is_placed = vec![false; lost.len()];
        for (_, from, to) in ranked {
            let piece = &arrivals.pieces[to];
            let is_free = |&&line: &&usize| self.is_vacant(arrivals, piece.file, line);
            let free: Vec<usize> = piece.lines.iter().filter(is_free).copied().collect();
            if is_placed[from] || free.len() * 2 <= piece.lines.len() {
                continue;
            }
            let (lines, file) = (&lost[from].lines, &arrivals.files[piece.file]);
            if lines.len().min(free.len()) < TELLING_LINES
                && self.are_unrelated(lines[0], file, free[0])
            {
                continue;
            }
            is_placed[from] = true;
            let target = self.target_for(&arrivals.files[piece.file].document);
            let is_whole =
                piece.name == lost[from].name || matches!(search, Search::Definitions(_));
            for gap in self.anchor(&lost[from].lines, target, &free) {
                if is_whole { self.fill(&gap) } else { self.fill_whole_lines(&gap) }
            }
        }
    }

    fn follow_blocks(&mut self, arrivals: &Arrivals, search: Search) {
        let old = self.old.clone();
        let mut fringes = Vec::new();
        for line in 0..old.line_count() {
            let places = arrivals.lines.get(&old.tokens().line_hash(line));
            let Some(places) = places.filter(|_| self.is_loose(line)) else { continue };
            let blocks =
                places.iter().filter_map(|&(file, to)| self.block(arrivals, line, file, to));
            // Reversed, so that the first of equal blocks wins.
            let best = blocks.rev().max_by_key(|block| (block.size, block.keeps_scope));
            let Some(block) = best else { continue };
            let document = &arrivals.files[block.file].document;
            let is_near = self.known_target(document).is_some();
            // The further a block is said to have gone, the more tokens it must have.
            let least = match search {
                _ if is_near && block.keeps_scope => 2,
                Search::Elsewhere if !is_near => 14,
                _ => 6,
            };
            let is_stock = || {
                block.lines.len() < TELLING_LINES
                    && self.are_unrelated(line, &arrivals.files[block.file], block.lines[0].1)
            };
            if block.size >= least && !is_stock() {
                let target = self.target_for(document);
                block.lines.iter().for_each(|&(from, to)| self.link_lines(from, target, to));
                fringes.push((block, target));
            }
        }
        for (block, target) in fringes {
            for (end, step) in [(block.lines.first(), -1), (block.lines.last(), 1)] {
                if let Some(&(from, to)) = end {
                    let gap = self.fringe(arrivals, block.file, target, (from, to), step);
                    self.fill_whole_lines(&gap);
                }
            }
        }
    }

    /// Whether two lines are in functions that are both there before and after, and of which neither
    /// calls the other. A line that one loses and the other gains is then more likely two edits.
    fn are_unrelated(&self, from: usize, file: &Newcomers, to: usize) -> bool {
        let (old, new) = (&*self.old, &*file.document);
        let (was, now) = (old.scopes().at(from), new.scopes().at(to));
        let calls = |document: &Document, caller: &Scope, callee: &Scope| {
            document
                .words(document.tokens().on_lines(caller.lines.clone()))
                .contains(&callee.own_name())
        };
        let mut header = old.tokens().on_line(was.header).filter_map(|at| self.spot(at));
        let is_kept =
            !self.is_loose(was.header) && self.has_home && header.all(|it| it.target() == 0);
        !was.name.is_empty()
            && !now.name.is_empty()
            && is_kept
            && !file.is_new[now.header]
            && !calls(old, was, now)
            && !calls(new, now, was)
    }

    /// Whether a line is new, and no code of this file has been followed to it.
    fn is_vacant(&self, arrivals: &Arrivals, file: usize, line: usize) -> bool {
        let file = &arrivals.files[file];
        let target = self.known_target(&file.document).map(|target| &self.targets[target]);
        file.is_new[line] && target.is_none_or(|target| target.is_free(line))
    }

    /// The longest run of unclaimed equal lines that starts with this pair.
    fn block(&self, arrivals: &Arrivals, from: usize, file: usize, to: usize) -> Option<Block> {
        let (old, new) = (&self.old, &arrivals.files[file].document);
        let is_equal = |&(from, to): &(usize, usize)| {
            old.tokens().line_hash(from) == new.tokens().line_hash(to)
                && self.is_loose(from)
                && self.is_vacant(arrivals, file, to)
        };
        let lines: Vec<_> = walk(old, from, 1).zip(walk(new, to, 1)).take_while(is_equal).collect();
        let tokens = lines.iter().flat_map(|&(from, _)| &old.tokens()[old.tokens().on_line(from)]);
        let size = tokens.filter(|token| !token.is_layout()).count();
        let keeps_scope = old.scopes().at(from).name == new.scopes().at(to).name;
        (!lines.is_empty()).then_some(Block { file, lines, size, keeps_scope })
    }

    /// The unclaimed lines next to one end of a moved block.
    fn fringe(
        &self,
        arrivals: &Arrivals,
        file: usize,
        target: usize,
        (from, to): (usize, usize),
        step: isize,
    ) -> Gap {
        let beside = |document: &Document, start: usize, is_free: &dyn Fn(usize) -> bool| {
            let lines = walk(document, start, step).skip(1).take(FRINGE);
            lines.take_while(|&line| is_free(line)).sorted().collect()
        };
        let new = &self.targets[target].document;
        Gap {
            old: beside(&self.old, from, &|line| self.is_loose(line)),
            target,
            new: beside(new, to, &|line| self.is_vacant(arrivals, file, line)),
        }
    }

    /// Like `fill`, where position vouches for nothing: a line is taken only if most of it matches.
    fn fill_whole_lines(&mut self, gap: &Gap) {
        let old = self.old.clone();
        let tokens = old.tokens();
        let pairs = self.propose(gap, |_| true);
        for pairs in pairs.chunk_by(|a, b| tokens.line_of(a.0) == tokens.line_of(b.0)) {
            let line = tokens.on_line(tokens.line_of(pairs[0].0));
            let matched: u32 = pairs.iter().map(|&(token, _)| tokens[token].weight()).sum();
            if 2 * matched > line.clone().map(|token| tokens[token].weight()).sum() {
                line.for_each(|token| self.set(token, None));
                self.link(gap.target, pairs.iter().copied());
            }
        }
    }
}

/// The arrivals that are enough like what a scope lost, with their scores.
fn likely_pieces(
    old: &Document,
    lost: &Unit,
    arrivals: &Arrivals,
    search: Search,
) -> Vec<(f32, usize)> {
    let shingles = lost.shingles(old);
    let own_name = |name: &'_ str| name.rsplit('.').next().map(str::to_owned);
    let scored = arrivals.lookalikes.like(Some(lost.name), &shingles).filter_map(|(at, other)| {
        let name = arrivals.pieces[at].name.as_str();
        let is_named = !name.is_empty() && own_name(name) == own_name(lost.name);
        let (least_likeness, least_size) = match search {
            Search::Definitions(_) if is_named => (0.4, 0),
            Search::Definitions(_) => (0.55, 4),
            Search::Remnants => (0.55, 8),
            Search::Elsewhere if is_named && name == lost.name => (0.4, 0),
            Search::Elsewhere if is_named => (0.55, 4),
            Search::Elsewhere => (0.65, 12),
        };
        let likeness = shingles.likeness(other);
        let bonus = 0.1 * f32::from(u8::from(is_named) + u8::from(name == lost.name));
        (likeness >= least_likeness && shingles.count() >= least_size)
            .then_some((likeness + bonus, at))
    });
    scored.collect()
}

/// The lines that hold tokens, from this one up or down.
fn walk(document: &Document, start: usize, step: isize) -> impl Iterator<Item = usize> {
    let lines = std::iter::successors(Some(start), move |line| line.checked_add_signed(step));
    let inside = lines.take_while(|&line| line < document.line_count());
    inside.filter(|&line| !document.tokens().on_line(line).is_empty())
}
