//! Questions about many commits at once. Dates only order the walks, and never decide an answer.

use std::collections::BinaryHeap;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Repo;
use crate::model::CommitId;

/// Which starting points of a walk reach a commit, one bit each. The lowest is for the heads.
type Reach = u128;
const FROM_HEADS: Reach = 1;
/// For more commits than this, walking all of history is quicker than walking from each.
const MOST_TO_WALK_FROM: usize = 500;

impl Repo {
    /// `head` and its ancestors, the nearest first, at most `limit` of them.
    pub fn nearest_commits(&self, head: CommitId, limit: usize) -> Result<Vec<CommitId>> {
        let (mut found, mut next) = (vec![head], 0);
        while let Some(&commit) = found.get(next).filter(|_| found.len() < limit) {
            let parents = self.existing_commit(commit)?.parents;
            found.extend(parents.into_iter().filter(|it| !found.contains(it)).collect_vec());
            next += 1;
        }
        found.truncate(limit);
        Ok(found)
    }

    /// The commits of `base..head`, in no particular order.
    pub fn commits_between(&self, base: CommitId, head: CommitId) -> Result<Vec<CommitId>> {
        let reached = self.reach(&[head], &[base], |_| true)?;
        Ok(reached
            .into_iter()
            .filter(|(_, reach)| *reach == FROM_HEADS)
            .map(|(id, _)| id)
            .collect())
    }

    /// Those of `commits` that are one of the `heads`, or an ancestor of one.
    pub fn ancestors_among(
        &self,
        heads: &[CommitId],
        commits: &[CommitId],
    ) -> Result<FxHashSet<CommitId>> {
        let (mut found, commits): (FxHashSet<_>, Vec<_>) =
            commits.iter().partition_map(|&it| match heads.contains(&it) {
                true => itertools::Either::Left(it),
                false => itertools::Either::Right(it),
            });
        let commits = commits.into_iter().filter(|it| self.has_object(it.0)).collect_vec();
        if commits.len() > MOST_TO_WALK_FROM {
            let (mut wanted, mut seen): (FxHashSet<_>, FxHashSet<_>) =
                (commits.into_iter().collect(), heads.iter().copied().collect());
            let mut queue: std::collections::VecDeque<_> = heads.iter().copied().collect();
            while let Some(commit) = queue.pop_front().filter(|_| !wanted.is_empty()) {
                found.extend(wanted.take(&commit));
                let parents = self.commit(commit)?.into_iter().flat_map(|it| it.parents);
                queue.extend(parents.filter(|&it| seen.insert(it)));
            }
            return Ok(found);
        }
        for some in commits.chunks(Reach::BITS as usize - 1) {
            let reached = self.reach(heads, some, |reach| reach & FROM_HEADS == 0)?;
            found.extend(
                some.iter().filter(|it| reached.get(it).is_some_and(|it| it & FROM_HEADS != 0)),
            );
        }
        Ok(found)
    }

    /// Walks down from `heads` and `others` at once. It ends when all that the heads have yet to
    /// visit lies below each of the others that `is_open`, given what reaches that one so far.
    fn reach(
        &self,
        heads: &[CommitId],
        others: &[CommitId],
        is_open: impl Fn(Reach) -> bool,
    ) -> Result<FxHashMap<CommitId, Reach>> {
        let mut reached = FxHashMap::<CommitId, Reach>::default();
        let mut queue = BinaryHeap::new();
        let bits = || others.iter().zip(1..).map(|(&id, bit): (_, u32)| (id, 1 << bit));
        let mut arrivals = heads.iter().map(|&id| (id, FROM_HEADS)).chain(bits()).collect_vec();
        loop {
            for (id, reach) in arrivals.drain(..) {
                let known = reached.entry(id).or_default();
                if *known | reach != *known {
                    *known |= reach;
                    queue.extend(self.commit(id)?.map(|it| (it.time, id, it.parents)));
                }
            }
            let open =
                bits().filter(|(id, _)| is_open(reached[id])).fold(0, |all, (_, bit)| all | bit);
            let is_pending = |(_, id, _): &(i64, CommitId, _)| {
                reached[id] & FROM_HEADS != 0 && reached[id] & open != open
            };
            if !queue.iter().any(is_pending) {
                return Ok(reached);
            }
            let Some((_, id, parents)) = queue.pop() else { return Ok(reached) };
            arrivals.extend(parents.into_iter().map(|parent| (parent, reached[&id])));
        }
    }
}
