//! Tells when a run under way has stopped being of use.

use anyhow::Result;
use parking_lot::Mutex;

use super::keys::line_of;
use super::whereabouts::Whereabouts;
use super::witnesses::{CoveringRuns, Whose};
use crate::model::{CancelReason, CommitId};
use crate::rules::runs::Reach;
use crate::runner::{Goal, Job, Queue};
use crate::workspace::Workspace;

pub struct Relevance<'a> {
    ws: &'a Workspace,
    queue: &'a Queue,
    job: &'a Job,
    /// Somebody may well ask for a review of a commit that is on no branch.
    was_present: bool,
    /// The branch tips and the ledger's size when the run was last found to be of use.
    confirmed_at: Mutex<Option<(Vec<CommitId>, u64)>>,
}

impl<'a> Relevance<'a> {
    pub fn of(ws: &'a Workspace, queue: &'a Queue, job: &'a Job) -> Result<Self> {
        let was_present = !job.run.scope.head.dirty
            && (matches!(job.order.goal, Goal::Unreviewed { .. })
                || Whereabouts::new(ws).is_present(&job.run)?);
        Ok(Self { ws, queue, job, was_present, confirmed_at: Mutex::default() })
    }

    pub fn lost(&self) -> Result<Option<CancelReason>> {
        let is_follower = |job: &Job| job.run.ending.originals().contains(&self.job.run.id);
        if self.queue.jobs().iter().any(is_follower) {
            return Ok(None);
        }
        let ledger = self.ws.ledger()?;
        ledger.refresh()?;
        let state = Some((self.ws.repo.branch_tips()?, ledger.arrivals()?));
        let mut confirmed_at = self.confirmed_at.lock();
        if *confirmed_at == state {
            return Ok(None);
        }
        let reason = self.reason()?;
        *confirmed_at = state.filter(|_| reason.is_none());
        Ok(reason)
    }

    fn reason(&self) -> Result<Option<CancelReason>> {
        let Job { order, run, .. } = self.job;
        let mut whereabouts = Whereabouts::new(self.ws);
        let witnesses = CoveringRuns::new(self.ws, Whose::same_policy(&order.reviewer), &[]);
        let may_be_duplicate = !order.force && run.scope.base.is_some();
        let is_superseded = whereabouts.is_superseded_in_place(run)?
            || whereabouts.is_superseded_further_on(run)?;
        Ok(if is_superseded {
            Some(CancelReason::Superseded)
        } else if may_be_duplicate
            && Reach::of(&line_of(&self.ws.repo, &run.scope), &witnesses)?.is_complete()
        {
            Some(CancelReason::Duplicate)
        } else if self.was_present && !whereabouts.is_present(run)? && !self.is_uncommitted_again()
        {
            Some(CancelReason::Obsolete)
        } else {
            None
        })
    }

    /// As after `git reset --soft`, when the same code is about to be committed anew.
    fn is_uncommitted_again(&self) -> bool {
        self.ws.repo.work_tree_snapshot().is_ok_and(|it| it.tree == self.job.run.scope.head.tree)
    }
}
