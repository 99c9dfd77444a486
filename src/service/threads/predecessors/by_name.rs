//! Predecessors that only the name of their branch or pull request leads to.

use anyhow::Result;

use super::{Judged, Search, Standpoint};
use crate::ledger::By;
use crate::model::{CommitId, Judgment};
use crate::rules::lineage::Kin;

impl Search<'_> {
    /// The fallback for a snapshot that a reviewer has not run on: a force-push, or an amend that no
    /// hook saw.
    pub(super) fn by_name(&mut self, at: &Standpoint) -> Result<()> {
        let Some(change) = &at.change else { return Ok(()) };
        let mut named = self.fetch(By::Change(change))?;
        named.retain(|judgment| {
            let known = self.candidates.get(self.reviewer(judgment));
            known.and_then(|it| it.get(&judgment.id)).is_none_or(|kin| kin.is_partial())
        });
        if !named.is_empty() && !at.snapshot.dirty {
            let mut own = self.committed(By::Commit(at.snapshot.commit))?;
            own.retain(|judgment| judgment.cause.run().is_some());
            let has_run = |reviewer| own.iter().any(|own: &Judged| self.reviewer(own) == reviewer);
            named = named.iter().filter(|it| !has_run(self.reviewer(it))).cloned().collect();
        }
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
        let leads_to = |commit: CommitId| repo.is_ancestor(theirs, commit);
        if leads_to(ours)? {
            return Ok(judgment.snapshot.dirty.then_some(Kin::Draft));
        }
        let is_later = self.rewrites().successors(ours).contains(&theirs)
            || self.comes_after(judgment, ours)?;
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
        Ok(Some(if may_be_ahead { Kin::Ahead } else { Kin::Namesake }))
    }
}
