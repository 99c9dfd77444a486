//! Drops the judgments that later ones have taken into account.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::model::{Ancestry, CommitId, RecordId};

/// A judgment whose code leads to ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relative {
    pub id: RecordId,
    pub ancestry: Ancestry,
    /// The commit of ours that brought its code, if that is known.
    pub entered: Option<CommitId>,
}

/// A judgment's place among the others.
#[derive(Clone, Debug)]
pub struct Node {
    pub depth: u64,
    /// The judgments whose threads it holds in full.
    pub basis: Vec<RecordId>,
    /// Those that it has only looked at.
    pub seen: Vec<RecordId>,
    pub commit: CommitId,
    pub base: Option<CommitId>,
}

pub trait Graph {
    type Error;
    /// `None` if this clone lacks it.
    fn node(&self, id: RecordId) -> Result<Option<Node>, Self::Error>;
    fn is_ancestor(&self, ancestor: CommitId, of: CommitId) -> Result<bool, Self::Error>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reliance {
    Seen,
    Superseded,
}

/// One reviewer's relatives that still count, each once, the deepest first. Where a judgment is
/// given twice, the surer ancestry counts, and then the earlier mention.
pub fn frontier<G: Graph>(relatives: &[Relative], graph: &G) -> Result<Vec<Relative>, G::Error> {
    let mut left = Vec::new();
    for &relative in relatives {
        left.extend(graph.node(relative.id)?.map(|node| (relative, node)));
    }
    left.sort_by_key(|(it, node)| (node.depth, Reverse((it.id, it.ancestry))));
    left.reverse();
    let mut kept: Vec<Relative> = Vec::new();
    while !left.is_empty() {
        let (top, node) = left.remove(0);
        let floor = left.last().map_or(u64::MAX, |(_, node)| node.depth);
        let below = rested_on([top.id], floor, graph)?;
        let mut rest = Vec::new();
        for (other, its_node) in left {
            let is_gone = match below.get(&other.id) {
                Some(&reliance) => stands_for(top, &node, other, reliance, graph)?,
                None => false,
            };
            rest.extend((!is_gone).then_some((other, its_node)));
        }
        left = rest;
        let place = |it: &Relative| relatives.iter().position(|given| given == it);
        match kept.last_mut().filter(|last| last.id == top.id) {
            Some(last) if (top.ancestry, place(&top)) < (last.ancestry, place(last)) => *last = top,
            Some(_) => {}
            None => kept.push(top),
        }
    }
    Ok(kept)
}

/// Whether `top`, which rests on `other`, makes it needless.
fn stands_for<G: Graph>(
    top: Relative,
    node: &Node,
    other: Relative,
    reliance: Reliance,
    graph: &G,
) -> Result<bool, G::Error> {
    let is_superseded = reliance == Reliance::Superseded;
    // The last commit of ours that `top` is known to have had before it.
    let horizon = match (top.ancestry, other.ancestry) {
        (Ancestry::Ancestor, Ancestry::Ancestor) => return Ok(is_superseded),
        (_, Ancestry::Ancestor) => return Ok(false),
        (Ancestry::Ancestor, _) => Some(node.commit),
        (ours, theirs) if is_superseded && ours <= theirs => return Ok(true),
        (Ancestry::SharesLine, _) => return Ok(false),
        _ => node.base,
    };
    // Code that was dropped and then picked again enters after the judgment that saw it go.
    match other.entered.zip(horizon) {
        Some((entered, horizon)) => graph.is_ancestor(entered, horizon),
        None => Ok(other.entered.is_none()),
    }
}

/// All that `tops` rest on, directly or not, down to the depth `floor`.
pub fn rested_on<G: Graph>(
    tops: impl IntoIterator<Item = RecordId>,
    floor: u64,
    graph: &G,
) -> Result<FxHashMap<RecordId, Reliance>, G::Error> {
    let mut below = FxHashMap::default();
    let mut stack: Vec<_> = tops.into_iter().map(|id| (id, Reliance::Superseded)).collect();
    while let Some((id, reliance)) = stack.pop() {
        let Some(node) = graph.node(id)?.filter(|node| node.depth > floor) else { continue };
        let basis = node.basis.into_iter().map(|id| (id, reliance));
        for (id, reliance) in node.seen.into_iter().map(|id| (id, Reliance::Seen)).chain(basis) {
            if below.get(&id).is_none_or(|known| *known < reliance) {
                below.insert(id, reliance);
                stack.push((id, reliance));
            }
        }
    }
    Ok(below)
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;
    use crate::rules::fixtures::snapshot;
    use Ancestry::*;

    /// Name, depth, basis, seen, commit and base. Commits form one line, by their numbers.
    const JUDGMENTS: &[(char, u64, &str, &str, u8, u8)] = &[
        ('a', 0, "", "", 1, 0),
        ('b', 1, "a", "", 2, 1),
        ('c', 2, "b", "", 3, 1),
        ('d', 1, "a", "", 4, 1),
        ('e', 3, "d", "c", 6, 5),
    ];

    struct Table;

    fn id(name: char) -> RecordId {
        RecordId::of([name.to_string()])
    }

    impl Graph for Table {
        type Error = Infallible;

        fn node(&self, of: RecordId) -> Result<Option<Node>, Infallible> {
            let found = JUDGMENTS.iter().find(|it| id(it.0) == of);
            Ok(found.map(|&(_, depth, basis, seen, commit, base)| Node {
                depth,
                basis: basis.chars().map(id).collect(),
                seen: seen.chars().map(id).collect(),
                commit: snapshot(commit).commit,
                base: Some(snapshot(base).commit),
            }))
        }

        fn is_ancestor(&self, ancestor: CommitId, of: CommitId) -> Result<bool, Infallible> {
            Ok(ancestor <= of)
        }
    }

    #[test]
    fn a_judgment_counts_until_a_later_one_has_taken_it_in() {
        for (why, given, expected) in [
            ("a late one", &[('a', Ancestor, 1), ('c', Ancestor, 3), ('d', Ancestor, 4)][..], "cd"),
            ("a copy that was seen", &[('c', Copied, 5), ('e', Ancestor, 6)], "e"),
            ("a copy that comes again", &[('c', Copied, 7), ('e', Ancestor, 6)], "ec"),
            ("a copy whose own commit is merged", &[('c', Ancestor, 3), ('e', Ancestor, 6)], "ec"),
            ("our history beside a copy", &[('a', Ancestor, 1), ('c', Rewritten, 7)], "ca"),
            ("two commits of one branch", &[('b', Copied, 7), ('c', Copied, 8)], "c"),
            ("a copy that a later one began on", &[('c', Copied, 5), ('e', Copied, 8)], "e"),
            ("two copies that landed apart", &[('c', Copied, 7), ('e', Copied, 8)], "ec"),
            ("a mere likeness", &[('b', Copied, 7), ('c', SharesLine, 8)], "cb"),
            ("a revert", &[('c', Ancestor, 3), ('b', Ancestor, 2), ('b', Copied, 4)], "cb"),
        ] {
            let relative = |&(name, ancestry, entered): &(char, Ancestry, u8)| Relative {
                id: id(name),
                ancestry,
                entered: Some(snapshot(entered).commit),
            };
            let Ok(kept) = frontier(&given.iter().map(relative).collect::<Vec<_>>(), &Table);
            assert!(kept.iter().map(|it| it.id).eq(expected.chars().map(id)), "{why}");
        }
    }
}
