//! Predecessors that only the name of their branch or pull request leads to.

use anyhow::Result;

use super::{Judged, Search};
use crate::ledger::By;
use crate::model::{CommitId, Judgment};
use crate::policy::lineage::Kin;
use crate::service::threads::standpoint::Standpoint;

impl Search<'_> {
    /// The fallback for a snapshot that a reviewer has not run on: a force-push, or an amend that no
    /// hook saw.
    pub(super) fn by_name(&mut self, at: &Standpoint) -> Result<()> {
        let Some(change) = &at.change else { return Ok(()) };
        let mut named = self.fetch(By::Change(change))?;
        let own = self.committed(By::Commit(at.snapshot.commit))?;
        named.retain(|judgment| {
            let reviewer = self.reviewer(judgment);
            let ran = |own: &Judged| own.cause.run().is_some() && self.reviewer(own) == reviewer;
            let is_known =
                self.candidates.get(reviewer).is_some_and(|it| it.contains_key(&judgment.id));
            !is_known && (at.snapshot.dirty || !own.iter().any(ran))
        });
        for judgment in named {
            if let Some(kin) = self.kin_by_name(&judgment, at, change)? {
                self.offer(&judgment, kin);
            }
        }
        Ok(())
    }

    fn kin_by_name(
        &self,
        judgment: &Judgment,
        at: &Standpoint,
        change: &str,
    ) -> Result<Option<Kin>> {
        let repo = &self.ws.repo;
        let (theirs, ours) = (judgment.snapshot.commit, at.snapshot.commit);
        if theirs == ours {
            return Ok((judgment.snapshot.dirty && at.snapshot.dirty).then_some(Kin::Former));
        }
        let Some(commit) = repo.commit(ours)? else { return Ok(None) };
        let is_here = repo.commit(theirs)?.is_some();
        let leads_to = |commit: CommitId| anyhow::Ok(is_here && repo.is_ancestor(theirs, commit)?);
        if leads_to(ours)? {
            return Ok(judgment.snapshot.dirty.then_some(Kin::Draft));
        }
        let is_later = self.rewrites().successors(ours).contains(&theirs)
            || (is_here && repo.is_ancestor(ours, theirs)?);
        let is_on = |reference: String| repo.resolve(&reference).map_or(Ok(false), leads_to);
        if is_later || is_on(format!("refs/heads/{change}"))? {
            return Ok(None);
        }
        if repo.former_tips(change)?.contains(&theirs) {
            return Ok(Some(if judgment.snapshot.dirty { Kin::Draft } else { Kin::Former }));
        }
        // Still on the upstream branch and never ours: a teammate's work, not our past.
        if is_on(format!("{change}@{{upstream}}"))? {
            return Ok(None);
        }
        // The default branch is seldom rewritten, and a ledger often arrives before its code.
        let may_be_ahead =
            judgment.lineage.commit_time > commit.time || at.is_on_default_branch(repo)?;
        Ok(Some(if may_be_ahead { Kin::Picked(None) } else { Kin::Namesake }))
    }
}
