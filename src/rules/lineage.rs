//! Which of the judgments that precede a snapshot still count there.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::model::{CommitId, RecordId, Rename, ReviewerName, Stored};

/// How a judgment's snapshot precedes ours, the surest way first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kin {
    /// It is our commit, or an ancestor of it.
    Ancestor,
    /// Git told us that it was rewritten into one of our commits.
    Rewritten,
    /// It has the tree of one of our commits, or was our branch's tip.
    Former,
    /// It is uncommitted work that went before our commit.
    Draft,
    /// It has our change's name, or its whole change was squashed into one of our commits.
    Namesake,
    /// It is our whole change on another base: a forge's trial merge of our branch, say.
    Rebased,
    /// This commit of ours repeats one that it reviewed.
    Picked(CommitId),
    /// It may well come after us: it has our tree or our change's name, but is of later code.
    Ahead,
}

impl Kin {
    /// Whether only some of its code is here, so that only some of its threads come along.
    pub fn is_partial(self) -> bool {
        matches!(self, Self::Rebased | Self::Picked(_) | Self::Ahead)
    }

    /// A judgment that is not superseded counts again if its own commit is merged later.
    pub fn is_superseded_by_successor(self) -> bool {
        matches!(self, Self::Ancestor | Self::Rewritten)
    }
}

/// The commits that the message of our `commit` names, as `git merge --squash` and
/// `git cherry-pick -x` write them.
pub fn named_sources(message: &str, commit: CommitId) -> impl Iterator<Item = (CommitId, Kin)> {
    const LIMIT: usize = 256;
    let is_squash = message.contains("Squashed commit of the following:");
    let source = move |line: &str| match line.strip_prefix("(cherry picked from commit ") {
        Some(rest) => Some((rest.strip_suffix(')')?.parse().ok()?, Kin::Picked(commit))),
        None if is_squash => Some((line.strip_prefix("commit ")?.parse().ok()?, Kin::Namesake)),
        None => None,
    };
    message.lines().filter_map(source).take(LIMIT)
}

/// A judgment's place in the graph of judgments.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub depth: u64,
    pub basis: Vec<RecordId>,
    pub follows: Vec<RecordId>,
}

/// What is left of a reviewer's candidates once those that others took into account are gone.
#[derive(Clone, Debug, Default)]
pub struct Frontier {
    /// The judgments whose threads make up the state.
    pub lines: BTreeMap<RecordId, Kin>,
    /// The judgments that the next one supersedes. A line may already stand for one of them.
    pub basis: BTreeMap<RecordId, Kin>,
}

pub fn frontier<E>(
    candidates: &BTreeMap<RecordId, Kin>,
    node: &mut impl FnMut(RecordId) -> Result<Option<Node>, E>,
) -> Result<Frontier, E> {
    let mut floor = u64::MAX;
    for &id in candidates.keys() {
        floor = floor.min(node(id)?.map_or(0, |node| node.depth));
    }
    let mut not_below = |tops: fn(Kin) -> bool| -> Result<BTreeMap<RecordId, Kin>, E> {
        let tops = candidates.iter().filter(|(_, kin)| tops(**kin)).map(|(&id, _)| id);
        let below = descend(tops, floor, node)?;
        let mut left = candidates.clone();
        left.retain(|id, kin| match below.get(id) {
            None => true,
            Some(Reach::Followed) => *kin == Kin::Ancestor,
            Some(Reach::Superseded) => false,
        });
        Ok(left)
    };
    // A cherry-pick brings only some threads, so it cannot stand for what it rests on.
    let lines = not_below(|kin| !kin.is_partial())?;
    let mut basis = not_below(Kin::is_superseded_by_successor)?;
    basis.retain(|_, kin| kin.is_superseded_by_successor());
    Ok(Frontier { lines, basis })
}

/// Whether `later` has taken `earlier` into account, directly or not.
pub fn rests_on<E>(
    later: RecordId,
    earlier: RecordId,
    node: &mut impl FnMut(RecordId) -> Result<Option<Node>, E>,
) -> Result<bool, E> {
    let depth = node(earlier)?.map_or(0, |node| node.depth);
    Ok(descend([later], depth, node)?.contains_key(&earlier))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Followed,
    Superseded,
}

/// All that lies below `tops`, down to the depth `floor`.
fn descend<E>(
    tops: impl IntoIterator<Item = RecordId>,
    floor: u64,
    node: &mut impl FnMut(RecordId) -> Result<Option<Node>, E>,
) -> Result<FxHashMap<RecordId, Reach>, E> {
    let mut below = FxHashMap::default();
    let mut stack: Vec<_> = tops.into_iter().map(|id| (id, Reach::Superseded)).collect();
    while let Some((id, reach)) = stack.pop() {
        let Some(node) = node(id)?.filter(|node| node.depth > floor) else { continue };
        let basis = node.basis.into_iter().map(|id| (id, reach));
        for (id, reach) in basis.chain(node.follows.into_iter().map(|id| (id, Reach::Followed))) {
            if below.get(&id).is_none_or(|known| *known < reach) {
                below.insert(id, reach);
                stack.push((id, reach));
            }
        }
    }
    Ok(below)
}

/// The names that reviewers go by now.
#[derive(Clone, Debug, Default)]
pub struct Names(BTreeMap<ReviewerName, ReviewerName>);

impl Names {
    pub fn new(mut renames: Vec<Stored<Rename>>) -> Self {
        let replaced: BTreeSet<RecordId> =
            renames.iter().flat_map(|rename| rename.supersedes.iter().copied()).collect();
        renames.retain(|rename| !replaced.contains(&rename.id));
        renames.sort_by_key(|rename| rename.id);
        Self(renames.into_iter().map(|rename| (rename.record.from, rename.record.to)).collect())
    }

    /// Two clones may have renamed in opposite directions: the least name of the circle wins.
    pub fn current<'a>(&'a self, mut name: &'a ReviewerName) -> &'a ReviewerName {
        let mut passed = Vec::new();
        while let Some(next) = self.0.get(name) {
            if let Some(start) = passed.iter().position(|passed| *passed == name) {
                return passed.into_iter().skip(start).min().unwrap_or(name);
            }
            passed.push(name);
            name = next;
        }
        name
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;

    fn id(name: char) -> RecordId {
        RecordId::of([name.to_string()])
    }

    /// `a` <- `b` <- `c` on one line, `d` beside `b`, and `e`, which follows `c`.
    fn graph(of: RecordId) -> Result<Option<Node>, Infallible> {
        let nodes = [
            ('a', 0, "", ""),
            ('b', 1, "a", ""),
            ('c', 2, "b", ""),
            ('d', 1, "a", ""),
            ('e', 3, "d", "c"),
        ];
        Ok(nodes.into_iter().find(|node| id(node.0) == of).map(|(_, depth, basis, follows)| Node {
            depth,
            basis: basis.chars().map(id).collect(),
            follows: follows.chars().map(id).collect(),
        }))
    }

    fn tips(candidates: &[(char, Kin)]) -> String {
        let by_id = candidates.iter().map(|&(name, kin)| (id(name), kin)).collect();
        let Ok(Frontier { lines: kept, .. }) = frontier(&by_id, &mut graph);
        candidates.iter().map(|it| it.0).filter(|&name| kept.contains_key(&id(name))).collect()
    }

    #[test]
    fn a_late_judgment_counts_beside_the_newer_one() {
        assert_eq!(tips(&[('a', Kin::Ancestor), ('c', Kin::Ancestor), ('d', Kin::Ancestor)]), "cd");
    }

    #[test]
    fn a_followed_judgment_counts_again_only_once_its_commit_is_merged() {
        assert_eq!(tips(&[('c', Kin::Namesake), ('e', Kin::Ancestor)]), "e");
        assert_eq!(tips(&[('c', Kin::Ancestor), ('e', Kin::Ancestor)]), "ce");
    }

    #[test]
    fn a_partial_copy_does_not_stand_for_our_own_history() {
        assert_eq!(tips(&[('a', Kin::Ancestor), ('c', Kin::Rebased)]), "ac");
        assert_eq!(tips(&[('a', Kin::Ancestor), ('c', Kin::Former)]), "c");
    }

    #[test]
    fn resting_on_has_a_direction() {
        assert_eq!(rests_on(id('e'), id('b'), &mut graph), Ok(true));
        assert_eq!(rests_on(id('b'), id('e'), &mut graph), Ok(false));
        assert_eq!(rests_on(id('c'), id('d'), &mut graph), Ok(false));
    }

    #[test]
    fn renames_chain_and_a_circle_settles_on_one_name() {
        let name = |text: &str| text.parse::<ReviewerName>().unwrap();
        let rename = |from, to| Stored {
            id: RecordId::of([from, to]),
            record: Rename { from: name(from), to: name(to), supersedes: Vec::new() },
        };
        let names = Names::new(vec![rename("a", "c"), rename("c", "b"), rename("b", "c")]);
        for old in ["a", "b", "c"] {
            assert_eq!(names.current(&name(old)).as_str(), "b");
        }
    }
}
