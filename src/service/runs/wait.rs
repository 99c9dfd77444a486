//! `wait`.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use crate::history::is_review;
use crate::model::{ActivityState, CancelReason, ReviewerActivity, ReviewerName, RunId, RunView};
use crate::runner::{self, Queue, RunViewer};
use crate::workspace::Workspace;

/// A run that is queued or under way.
pub struct AtWork {
    pub reviewer: ReviewerName,
    /// `None` until it has started.
    pub milliseconds: Option<u64>,
}

/// It reads only the queue, so it may be asked often.
pub fn at_work(ws: &Workspace) -> Vec<AtWork> {
    let jobs = Queue::of(&ws.repo).jobs().into_iter().filter(|job| job.originals().is_empty());
    let mut at_work = Vec::from_iter(jobs.map(|job| AtWork {
        milliseconds: (!job.is_pending()).then(|| job.run.age(Timestamp::now())),
        reviewer: job.run.reviewer,
    }));
    at_work.sort_by(|a, b| a.reviewer.cmp(&b.reviewer));
    at_work
}

/// Waits for one run, or until nothing is queued or running. It then returns the runs that it
/// waited for and each reviewer's latest review of HEAD, so a result shows however early it came.
pub fn wait(ws: &Workspace, run: Option<&str>, timeout: Option<Duration>) -> Result<Vec<RunView>> {
    if let Some(run) = run {
        return runner::wait_for(ws, &[runner::resolve_run(ws, run)?], timeout);
    }
    let waited = runner::wait_until_over(ws, timeout, |_| true)?;
    let queued: Vec<_> = Queue::of(&ws.repo).jobs().iter().map(|job| job.run.id).collect();
    ws.ledger()?.refresh()?;
    let mut ids = Vec::new();
    for &id in &waited {
        // A pause takes pending runs off the queue without a record.
        if queued.contains(&id) || ws.ledger()?.run(id)?.is_some() {
            ids.push(id);
        }
    }
    for row in super::activity(ws)? {
        ids.extend(latest_review(ws, &row)?);
    }
    let mut views = RunViewer::new(ws)?.all_of(&ids)?;
    views.retain(|it| waited.contains(&it.run) || !it.was_cancelled_for(CancelReason::UserStop));
    Ok(views)
}

/// The run that has reviewed HEAD, or else the one that keeps it from being reviewed.
fn latest_review(ws: &Workspace, row: &ReviewerActivity) -> Result<Option<RunId>> {
    let (ActivityState::Current, Some(head)) = (row.state, ws.repo.head()?) else {
        return Ok(row.run.filter(|_| row.is_held_up() && row.commits > 0));
    };
    for run in ws.ledger()?.distinct_runs_at_tree(&row.reviewer, ws.repo.snapshot(head)?.tree)? {
        if is_review(ws, &run)? {
            return Ok(Some(run.id));
        }
    }
    Ok(None)
}
