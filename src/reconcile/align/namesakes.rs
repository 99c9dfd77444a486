//! Tells apart definitions that have one name, such as overloads, or a helper in each test.

use itertools::Itertools;

use super::{Alignment, Gap, Unit};
use crate::reconcile::source::{Document, quick_hash};

/// One of the definitions.
struct Namesake {
    lines: Vec<usize>,
    /// Hashes of its own lines, and of the line above it.
    code: u64,
    lead: u64,
}

impl Alignment {
    /// Anchors the lines of a name. A definition that can be recognised is paired first, so that
    /// a new namesake above it does not take its place.
    pub(super) fn anchor_namesakes(&mut self, was: &Unit, now: &Unit, home: &Document) -> Vec<Gap> {
        if was.name.is_empty() {
            return self.anchor(&was.lines, 0, &now.lines);
        }
        let (mut old, mut new) = (namesakes(&self.old, was), namesakes(home, now));
        let keys: [fn(&Namesake) -> u64; 3] =
            [|it| quick_hash((it.code, it.lead)), |it| it.code, |it| it.lead];
        let mut gaps = Vec::new();
        for key in keys {
            if old.len() < 2 && new.len() < 2 {
                break;
            }
            let [before, after] = [&old, &new].map(|side| side.iter().counts_by(key));
            let is_sure = |it: &mut Namesake| {
                [&before, &after].iter().all(|side| side.get(&key(it)) == Some(&1))
            };
            let from = old.extract_if(.., is_sure).sorted_by_key(key);
            let to = new.extract_if(.., is_sure).sorted_by_key(key);
            for (from, to) in from.zip(to) {
                gaps.extend(self.anchor(&from.lines, 0, &to.lines));
            }
        }
        let [old, new] =
            [old, new].map(|rest| rest.into_iter().flat_map(|it| it.lines).collect_vec());
        gaps.extend(self.anchor(&old, 0, &new));
        gaps
    }
}

fn namesakes(document: &Document, unit: &Unit) -> Vec<Namesake> {
    let (tokens, scopes) = (document.tokens(), document.scopes());
    let namesake = |lines: &[usize]| {
        let above = (0..lines[0]).rfind(|&line| !tokens.on_line(line).is_empty());
        Namesake {
            code: lines.iter().fold(0, |hash, &line| quick_hash((hash, tokens.line_hash(line)))),
            lead: above.map_or(0, |line| tokens.line_hash(line)),
            lines: lines.into(),
        }
    };
    unit.lines.chunk_by(|&a, &b| scopes.index_at(a) == scopes.index_at(b)).map(namesake).collect()
}
