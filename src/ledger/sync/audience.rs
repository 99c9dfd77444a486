//! Which commits a remote has, and so which reviews it may be told about.

use anyhow::Result;
use gix::ObjectId;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::ledger::index::RemoteCode;
use crate::ledger::tips::{LOCAL, SHARED};
use crate::model::CommitId;
use crate::repo::Repo;
use crate::repo::storage::{Objects, Remote};

const FORMER_TIPS_KEPT: usize = 1000;

pub struct Audience<'a> {
    repo: &'a Repo,
    objects: Objects,
    /// What its refs point at, which this clone need not have.
    advertised: FxHashSet<CommitId>,
    before: &'a RemoteCode,
    pub now: RemoteCode,
}

impl<'a> Audience<'a> {
    pub fn new(
        repo: &'a Repo,
        remote: &Remote,
        refs: &[(String, ObjectId)],
        vouched: &[CommitId],
        before: &'a RemoteCode,
    ) -> Result<Self> {
        let objects = repo.objects().without_rescans();
        let is_here = |commit: &CommitId| objects.is_commit(commit.0);
        let mut advertised: FxHashSet<_> = vouched.iter().copied().collect();
        let mut tips = vouched.iter().copied().filter(is_here).collect_vec();
        let mut branch_tips = Vec::new();
        let is_code = |name: &str| !name.starts_with(SHARED) && !name.starts_with(LOCAL);
        for (name, id) in refs.iter().filter(|(name, _)| is_code(name)) {
            advertised.insert(CommitId(*id));
            // A branch that has moved on since our last fetch still had what we saw on it then.
            let tip = match Some(CommitId(*id)).filter(is_here) {
                None => repo.tracked_tip(remote, name)?.filter(is_here),
                tip => tip,
            };
            tips.extend(tip);
            branch_tips.extend(tip.filter(|_| name.starts_with("refs/heads/")));
        }
        branch_tips.extend(&before.branch_tips);
        let now = RemoteCode {
            branch_tips: branch_tips.into_iter().unique().take(FORMER_TIPS_KEPT).collect(),
            tips: tips.into_iter().sorted().dedup().collect(),
        };
        Ok(Self { repo, advertised, objects, before, now })
    }

    /// Those of `commits` that the remote has, or that its branches were seen to have.
    pub fn has(&self, commits: impl IntoIterator<Item = CommitId>) -> Result<FxHashSet<CommitId>> {
        let (mut found, rest): (FxHashSet<_>, FxHashSet<_>) =
            commits.into_iter().partition(|it| self.advertised.contains(it));
        let rest = self.present(&rest);
        if !rest.is_empty() {
            let tips = self.present(self.now.tips.iter().chain(&self.now.branch_tips));
            let mut beyond = self.repo.commits_beyond(&rest, &tips)?;
            // Where dates are out of order, git stops early and names some that the tips do reach.
            if !beyond.is_empty() {
                beyond = &beyond - &self.gained()?;
            }
            found.extend(rest.into_iter().filter(|commit| !beyond.contains(commit)));
        }
        Ok(found)
    }

    /// Every commit that it has gained since the last sync, and some that it had. Starting from
    /// these, a sync need not look at every record that is held back.
    pub fn gained(&self) -> Result<FxHashSet<CommitId>> {
        // A shallow clone may have been deepened under the old tips.
        let old = if self.repo.is_shallow() { Vec::new() } else { self.present(&self.before.tips) };
        let new = self.now.tips.iter().copied().filter(|tip| old.binary_search(tip).is_err());
        let mut gained = self.repo.commits_beyond(&new.collect_vec(), &old)?;
        gained.extend(&self.advertised);
        Ok(gained)
    }

    fn present<'c>(&self, commits: impl IntoIterator<Item = &'c CommitId>) -> Vec<CommitId> {
        commits.into_iter().copied().filter(|commit| self.objects.is_commit(commit.0)).collect()
    }
}
