//! The judgments that only the change as a whole leads to: by its name, or by all of its edits.

use anyhow::Result;
use itertools::Itertools;

use super::{Search, edit_key};
use crate::ledger::By;
use crate::model::{Ancestry, Change, CommitId, Judgment};
use crate::rules::lineage::{BranchState, ancestry_by_name};

impl Search<'_> {
    /// For the reviewers that have not run on the head: after a force-push, or an amend that no hook
    /// saw.
    pub(super) fn by_name(&mut self, change: &Change) -> Result<()> {
        let head = change.head;
        let mut own = Vec::new();
        for relative in self.found.values().flatten() {
            let judgment = self.judgments.get(relative.id)?.filter(|it| it.snapshot == head);
            let run =
                judgment.as_ref().map(|it| self.judgments.latest_run(it)).transpose()?.flatten();
            own.extend(judgment.filter(|_| run.is_some_and(|run| run.scope.head == head)));
        }
        let reviewers = self.ws.ledger()?.reviewers()?;
        let reviewers = reviewers.iter().map(|it| self.names.current(it)).unique().count();
        if own.iter().map(|it| self.names.current(&it.reviewer)).unique().count() == reviewers {
            return Ok(());
        }
        let mut found = Vec::new();
        if let Some(name) = &change.name {
            for judgment in self.judgments.find(By::Change(name))? {
                if !self.is_by_reviewer_of(&judgment, &own) {
                    let state = self.branch_state(&judgment, change, name)?;
                    found.extend(
                        ancestry_by_name(state, change.base().is_some()).map(|it| (judgment, it)),
                    );
                }
            }
        }
        if let Some(base) = change.base().filter(|_| self.ws.repo.has_tree(head.tree))
            && let Some(key) = edit_key(self.ws, base.tree, head.tree)?
        {
            found.extend(
                self.committed(By::ChangePatch(key))?.into_iter().map(|it| (it, Ancestry::Copied)),
            );
        }
        for (judgment, ancestry) in found {
            // Uncommitted work has no commit that a judgment could be later than.
            let entered = if head.dirty && judgment.snapshot.dirty {
                judgment.snapshot.commit
            } else {
                head.commit
            };
            self.offer(&judgment, ancestry, Some(entered));
        }
        Ok(())
    }

    fn branch_state(
        &self,
        judgment: &Judgment,
        change: &Change,
        name: &str,
    ) -> Result<BranchState> {
        let repo = &self.ws.repo;
        let (theirs, ours) = (judgment.snapshot, change.head);
        let leads_to = |tip: Option<CommitId>| {
            tip.map_or(Ok(false), |tip| repo.is_ancestor(theirs.commit, tip))
        };
        Ok(if leads_to(Some(ours.commit))? || theirs.commit == ours.commit {
            let is_earlier = theirs.dirty && (ours.dirty || theirs.commit != ours.commit);
            if is_earlier { BranchState::EarlierDraft } else { BranchState::OnTheBranch }
        } else if repo.is_ancestor(ours.commit, theirs.commit)? || leads_to(repo.branch_tip(name)?)?
        {
            BranchState::OnTheBranch
        } else if repo.former_tips(name)?.contains(&theirs.commit) {
            BranchState::FormerTip
        } else if leads_to(repo.upstream_tip(name)?)? {
            BranchState::Teammates
        } else {
            BranchState::Unknown
        })
    }
}
