//! `wait` and `cancel`.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::activity::{ActivityState, ReviewerActivity, activity};
use super::ending::{cancelled, conclude, record_lost, settle_followers};
use super::hooks::process_queue;
use super::view::{RunView, resolve, views_of};
use super::witnesses::is_review;
use super::worker::{POLL, is_held_by_rebase, start_worker};
use crate::model::{CancelReason, RunId};
use crate::runner::{HookEvent, Job, Liveness, Queue, Stage};
use crate::text::hinted;
use crate::workspace::Workspace;

/// How long a worker gets to take a job before another is started, and how often that is tried.
const WORKER_START: Duration = Duration::from_millis(500);
const WORKER_STARTS: u32 = 20;
const CANCEL_PATIENCE: Duration = Duration::from_secs(30);

/// Waits for one run, or until nothing is queued or running. It then returns the runs that it
/// waited for and each reviewer's last word on HEAD, so a result shows however early it came.
pub fn wait(ws: &Workspace, run: Option<&str>, timeout: Option<Duration>) -> Result<Vec<RunView>> {
    if let Some(run) = run {
        return wait_for(ws, &[resolve(ws, run)?], timeout);
    }
    let waited = wait_until_over(ws, timeout, |_| true)?;
    let (ledger, queue) = (ws.ledger()?, Queue::of(&ws.repo));
    let queued: Vec<_> = queue.jobs().iter().map(|job| job.run.id).collect();
    ledger.refresh()?;
    let mut ids = Vec::new();
    for &id in &waited {
        // A pause takes pending runs off the queue without a record.
        if queued.contains(&id) || ledger.run(id)?.is_some() {
            ids.push(id);
        }
    }
    for row in activity(ws)? {
        ids.extend(latest_review(ws, &row)?);
    }
    let mut views = views_of(ws, &ids)?;
    views.retain(|it| waited.contains(&it.run) || !it.was_cancelled_for(CancelReason::UserStop));
    Ok(views)
}

/// The run that has reviewed HEAD, or else the one that keeps it from being reviewed.
fn latest_review(ws: &Workspace, row: &ReviewerActivity) -> Result<Option<RunId>> {
    let (ActivityState::Current, Some(head)) = (row.state, ws.repo.head()?) else {
        return Ok(row.run.filter(|_| row.is_held_up() && row.commits > 0));
    };
    let here = ws.ledger()?.runs_at_tree(&row.reviewer, ws.repo.snapshot(head)?.tree)?;
    for run in here {
        if is_review(ws, &run)? {
            return Ok(Some(run.id));
        }
    }
    Ok(None)
}

/// Returns the runs as they stand when they have ended, or when the time is up.
pub fn wait_for(ws: &Workspace, runs: &[RunId], timeout: Option<Duration>) -> Result<Vec<RunView>> {
    wait_until_over(ws, timeout, |job| runs.contains(&job.run.id))?;
    views_of(ws, runs)
}

/// Ends the quiet period of the wanted jobs, and returns all that it saw. It does not wait for
/// what a rebase holds up, nor for a run of which it cannot tell whether it lives.
fn wait_until_over(
    ws: &Workspace,
    timeout: Option<Duration>,
    wanted: impl Fn(&Job) -> bool,
) -> Result<BTreeSet<RunId>> {
    let (queue, start) = (Queue::of(&ws.repo), Instant::now());
    let mut nudge = Nudge { since: start, starts: 0 };
    let mut seen = BTreeSet::new();
    loop {
        process_queue(ws, &queue)?;
        let is_hooked = !HookEvent::all(&ws.repo).is_empty();
        let all = queue.jobs();
        let mut jobs: Vec<_> = all.iter().filter(|job| wanted(job)).collect();
        seen.extend(jobs.iter().map(|job| job.run.id));
        let is_unknown = |id: &RunId| queue.liveness(*id) == Liveness::Unknown;
        jobs.retain(|job| {
            let mut runs = job.run.ending.originals().iter().chain([&job.run.id]);
            !is_held_by_rebase(ws, job) && !runs.any(is_unknown)
        });
        jobs.iter().try_for_each(|job| end_quiet_period(&queue, job))?;
        nudge.if_needed(ws, jobs.iter().any(|job| queue.is_unattended(job)))?;
        if jobs.is_empty() && !is_hooked || timeout.is_some_and(|it| start.elapsed() >= it) {
            return Ok(seen);
        }
        // Quick reviews are noticed at once, and slow ones cost next to nothing to wait for.
        std::thread::sleep((start.elapsed() / 10).clamp(POLL / 10, POLL * 5));
    }
}

fn end_quiet_period(queue: &Queue, job: &Job) -> Result<()> {
    if !matches!(job.stage, Stage::Pending { quiet_since: Some(_) }) {
        return Ok(());
    }
    let desk = queue.lock()?;
    match desk.job(job.run.id).filter(Job::is_pending) {
        Some(job) => desk.save(&Job { stage: Stage::Pending { quiet_since: None }, ..job }),
        None => Ok(()),
    }
}

/// Starts a worker for jobs that have none, as after a restart of the machine.
struct Nudge {
    since: Instant,
    starts: u32,
}

impl Nudge {
    fn if_needed(&mut self, ws: &Workspace, is_needed: bool) -> Result<()> {
        if !is_needed {
            *self = Self { since: Instant::now(), starts: 0 };
        } else if self.starts == WORKER_STARTS {
            return Err(hinted(
                "no worker takes the queued runs",
                "see why with `git review worker`",
            ));
        } else if self.since.elapsed() >= WORKER_START {
            *self = Self { since: Instant::now(), starts: self.starts + 1 };
            start_worker(&ws.repo)?;
        }
        Ok(())
    }
}

/// Stops a run and waits until its processes have gone. What it has found and spent is kept.
pub fn cancel(ws: &Workspace, run: &str, note: Option<String>) -> Result<RunView> {
    let (id, queue) = (resolve(ws, run)?, Queue::of(&ws.repo));
    let ended = || hinted(format!("run {} has already ended", id.short()), "git review runs");
    queue.job(id).ok_or_else(ended)?;
    let desk = queue.lock()?;
    let mut job = desk.job(id).ok_or_else(ended)?;
    if desk.is_abandoned(&job) {
        job.run = cancelled(job.run, CancelReason::ProcessLost, note);
        record_lost(ws, &desk, job)?;
        settle_followers(ws, &desk)?;
    } else if job.stage == Stage::Reviewing {
        desk.ask_to_stop(id, note.as_deref())?;
    } else {
        job.run = cancelled(job.run, CancelReason::UserStop, note);
        conclude(ws, &desk, job)?;
    }
    drop(desk);
    wait_for(ws, &[id], Some(CANCEL_PATIENCE))?.pop().ok_or_else(ended)
}
