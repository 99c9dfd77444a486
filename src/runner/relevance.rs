//! Tells when a run under way has stopped being of use.

use anyhow::Result;
use parking_lot::Mutex;

use super::job::Job;
use super::queue::Queue;
use crate::history::{CoveringRuns, Reachability, keys};
use crate::model::{CancelReason, CommitId, ReviewerKind};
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
            && (job.request.is_from_hook() || Reachability::new(ws).is_present(&job.run)?);
        Ok(Self { ws, queue, job, was_present, confirmed_at: Mutex::default() })
    }

    pub fn lost(&self) -> Result<Option<CancelReason>> {
        let is_follower = |job: &Job| job.originals().contains(&self.job.run.id);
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
        let Job { request, run, .. } = self.job;
        let mut reachability = Reachability::new(self.ws);
        let whose = request.whose(self.ws)?;
        let may_be_duplicate = !request.force
            && run.scope.base.is_some()
            && run.reviewer_kind == ReviewerKind::Sampled;
        let is_superseded = reachability.is_superseded_in_place(run)?
            || reachability.is_superseded_further_on(run)?;
        Ok(if is_superseded {
            Some(CancelReason::Superseded)
        } else if may_be_duplicate
            && CoveringRuns::new(self.ws, &whose, &[])
                .uncovered(&keys::line_of(&self.ws.repo, &run.scope))?
                .is_empty()
        {
            Some(CancelReason::Duplicate)
        } else if self.was_present && !reachability.is_present(run)? && !self.is_uncommitted_again()
        {
            Some(CancelReason::Obsolete)
        } else {
            None
        })
    }

    /// As after `git reset --soft`, when the same code is about to be committed anew.
    fn is_uncommitted_again(&self) -> bool {
        let is_same = |ws: &Workspace| {
            ws.repo.work_tree_snapshot().is_ok_and(|it| it.tree == self.job.run.scope.head.tree)
        };
        self.ws.in_work_tree(&self.job.request.dir, is_same)
    }
}
