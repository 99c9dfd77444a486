//! Which commits a remote has, and so which reviews it may be told about.

use anyhow::Result;
use gix::ObjectId;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::ledger::tips::{LOCAL, SHARED};
use crate::model::CommitId;
use crate::repo::Repo;
use crate::repo::storage::Remote;

const FORMER_TIPS_KEPT: usize = 1000;

pub struct Audience<'a> {
    repo: &'a Repo,
    remote: &'a Remote,
    refs: Vec<(&'a str, CommitId)>,
    former_tips: &'a [CommitId],
}

impl<'a> Audience<'a> {
    pub fn new(
        repo: &'a Repo,
        remote: &'a Remote,
        refs: &'a [(String, ObjectId)],
        former_tips: &'a [CommitId],
    ) -> Self {
        let is_code = |name: &str| !name.starts_with(SHARED) && !name.starts_with(LOCAL);
        let refs = refs.iter().map(|(name, id)| (name.as_str(), CommitId(*id)));
        Self { repo, remote, refs: refs.filter(|(name, _)| is_code(name)).collect(), former_tips }
    }

    /// Those of `commits` that the remote has, or was seen to have.
    pub fn has(&self, commits: impl IntoIterator<Item = CommitId>) -> Result<FxHashSet<CommitId>> {
        let tips: FxHashSet<_> =
            self.refs.iter().map(|it| it.1).chain(self.former_tips.iter().copied()).collect();
        let (mut found, mut rest): (FxHashSet<_>, FxHashSet<_>) =
            commits.into_iter().partition(|it| tips.contains(it));
        let objects = self.repo.objects().without_rescans();
        rest.retain(|commit| objects.is_commit(commit.0));
        if rest.is_empty() {
            return Ok(found);
        }
        let (mut known, unknown): (Vec<_>, FxHashSet<_>) = tips.into_iter().partition_map(|tip| {
            if objects.is_commit(tip.0) {
                itertools::Either::Left(tip)
            } else {
                itertools::Either::Right(tip)
            }
        });
        // A branch that has moved on since our last fetch still had what we saw on it then.
        let moved = self.refs.iter().filter(|(_, tip)| unknown.contains(tip));
        let tracked = moved.filter_map(|(name, _)| self.repo.tracked_tip(self.remote, name));
        known.extend(tracked.filter(|tip| objects.is_commit(tip.0)));
        found.extend(self.repo.reached_from(&known, &rest.into_iter().collect_vec())?);
        Ok(found)
    }

    /// Where its branches are and have been, so that a run which ends after its branch was merged
    /// and deleted is still published.
    pub fn tips_to_remember(&self) -> Vec<CommitId> {
        let objects = self.repo.objects().without_rescans();
        let former: FxHashSet<_> = self.former_tips.iter().collect();
        let branches = self.refs.iter().filter(|(name, _)| name.starts_with("refs/heads/"));
        let new =
            branches.map(|it| it.1).filter(|tip| !former.contains(tip) && objects.is_commit(tip.0));
        new.unique().chain(self.former_tips.iter().copied()).take(FORMER_TIPS_KEPT).collect()
    }
}
