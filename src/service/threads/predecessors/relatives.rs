//! The judgments on the commits that one commit was made from: by a rewrite, a squash or a pick.

use anyhow::Result;
use itertools::Itertools;

use super::standpoint::{commit_changes, commit_patch};
use super::{Judged, Search, Standpoint};
use crate::ledger::By;
use crate::model::ReviewerName;
use crate::repo::Commit;
use crate::rules::lineage::{Kin, named_sources};

/// Which keys may be worked out from a commit's files. A blobless clone may lack those, and the
/// commit is then known by the other means alone.
#[derive(Clone, Copy)]
pub struct Effort {
    pub patch: bool,
    pub whole_change: bool,
}

type Relatives = Vec<(Vec<Judged>, Kin)>;

impl Search<'_> {
    /// `own` are the judgments on the commit itself.
    pub(super) fn relatives(
        &mut self,
        commit: &Commit,
        own: &[Judged],
        effort: Effort,
    ) -> Result<Relatives> {
        let mut relatives = self.by_rewrite(commit, own)?;
        relatives.extend(self.by_tree(commit, own)?);
        relatives.extend(self.by_patch(commit, own, effort)?);
        if effort.patch && !self.ledger.reviewers()?.iter().all(|it| self.has_judged(it, own)) {
            relatives.extend(self.by_burst(commit, own)?);
            relatives.extend(self.by_message(commit)?);
        }
        Ok(relatives)
    }

    fn by_rewrite(&mut self, commit: &Commit, own: &[Judged]) -> Result<Relatives> {
        let mut origins = self.rewrites().origins(commit.id);
        origins.extend(own.iter().flat_map(|judgment| &judgment.lineage.replaces));
        let judged = |origin| Ok((self.committed(By::Commit(origin))?, Kin::Rewritten));
        origins.into_iter().unique().map(judged).collect()
    }

    /// A descendant has our tree if its branch took everything back. It is not our past.
    fn by_tree(&mut self, commit: &Commit, own: &[Judged]) -> Result<Relatives> {
        let mut relatives = Vec::new();
        for twin in self.fetch(By::Tree(commit.tree))? {
            if !self.has_judged(&twin.reviewer, own) {
                let is_later = self.comes_after(&twin, commit.id)?;
                relatives.push((vec![twin], if is_later { Kin::Ahead } else { Kin::Former }));
            }
        }
        Ok(relatives)
    }

    /// Changes that were squashed into this commit, commits that it was picked from, and its whole
    /// change on other bases.
    fn by_patch(&mut self, commit: &Commit, own: &[Judged], effort: Effort) -> Result<Relatives> {
        let mut patch = own.iter().find_map(|judgment| judgment.lineage.commit_patch);
        let mut whole_change = own.iter().find_map(|judgment| judgment.lineage.change_patch);
        if own.is_empty() && effort.patch {
            patch = commit_patch(&self.ws.repo, commit).unwrap_or_default();
        }
        if own.is_empty() && effort.whole_change {
            let at = Standpoint { snapshot: commit.snapshot(), change: None };
            whole_change = at.change_patch(&self.ws.repo).unwrap_or_default();
        }
        let mut relatives = Vec::new();
        if let Some(patch) = patch {
            let squashed = self.committed(By::ChangePatch(patch))?.into_iter();
            // A later copy cannot have been squashed into this commit, so it is trusted less.
            let (earlier, mut picked): (Vec<_>, Vec<_>) =
                squashed.partition(|it| it.lineage.commit_time <= commit.time);
            picked.extend(self.committed(By::CommitPatch(patch))?);
            relatives.push((self.lagging(commit, &earlier)?, Kin::Namesake));
            relatives.extend([(earlier, Kin::Namesake), (picked, Kin::Picked(commit.id))]);
        }
        if let Some(whole_change) = whole_change {
            relatives.push((self.committed(By::ChangePatch(whole_change))?, Kin::Rebased));
        }
        Ok(relatives)
    }

    /// The latest judgments on a change that was `squashed` into `commit`, by the reviewers that
    /// had not got to its last commit.
    fn lagging(&mut self, commit: &Commit, squashed: &[Judged]) -> Result<Vec<Judged>> {
        let tips = squashed.iter().filter(|it| it.snapshot.commit != commit.id);
        let mut lagging = Vec::new();
        for tip in tips.unique_by(|it| &it.lineage.change) {
            let Some(change) = &tip.lineage.change else { continue };
            let named = self.committed(By::Change(change))?.into_iter();
            lagging.extend(named.filter(|it| {
                it.lineage.commit_time <= tip.lineage.commit_time
                    && !self.has_judged(&it.reviewer, squashed)
            }));
        }
        Ok(lagging)
    }

    /// A run of several commits counts as a review of each, so its threads must follow each.
    fn by_burst(&mut self, commit: &Commit, own: &[Judged]) -> Result<Relatives> {
        let repo = &self.ws.repo;
        let changes = commit_changes(repo, commit).unwrap_or_default();
        let Some(key) = changes.and_then(|it| repo.patch_key(&it).ok()) else { return Ok(vec![]) };
        let mut relatives = Vec::new();
        for run in self.ledger.runs_with_key(key)? {
            if run.keys.commits > 1 && !self.has_judged(&run.reviewer, own) {
                let mut judgments = self.committed(By::Commit(run.scope.head.commit))?;
                judgments.retain(|judgment| judgment.reviewer == run.reviewer);
                relatives.push((judgments, Kin::Picked(commit.id)));
            }
        }
        Ok(relatives)
    }

    /// A conflict changes the patch, but git's own message still names the sources.
    fn by_message(&mut self, commit: &Commit) -> Result<Relatives> {
        let message = self.ws.repo.message(commit.id)?;
        let judged = |(source, kin)| Ok((self.committed(By::Commit(source))?, kin));
        named_sources(&message, commit.id).map(judged).collect()
    }

    fn has_judged(&self, reviewer: &ReviewerName, judgments: &[Judged]) -> bool {
        judgments.iter().any(|it| self.reviewer(it) == self.names.current(reviewer))
    }
}
