//! Waiting for jobs, and stopping one.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::ending::{cancellation, conclude, record_abandoned, settle_followers};
use super::hook_event::HookEvent;
use super::ids::resolve_run;
use super::intake::process_queue;
use super::job::{Job, Stage};
use super::queue::{Liveness, Queue};
use super::view::RunViewer;
use super::worker::{POLL, is_held_by_rebase, start_worker};
use crate::model::{CancelReason, RunId, RunView};
use crate::text::hinted;
use crate::workspace::Workspace;

/// How long a worker gets to take a job before another is started, and how often that is tried.
const WORKER_START: Duration = Duration::from_millis(500);
const WORKER_STARTS: u32 = 20;
const CANCEL_PATIENCE: Duration = Duration::from_secs(30);

/// Returns the runs as they stand when they have ended, or when the time is up.
pub fn wait_for(ws: &Workspace, runs: &[RunId], timeout: Option<Duration>) -> Result<Vec<RunView>> {
    wait_until_over(ws, timeout, |run| runs.contains(&run))?;
    RunViewer::new(ws)?.all_of(runs)
}

/// Ends the quiet period of the wanted jobs, and returns all that it saw. It does not wait for
/// what a rebase holds up, nor for a run of which it cannot tell whether it lives.
pub fn wait_until_over(
    ws: &Workspace,
    timeout: Option<Duration>,
    wanted: impl Fn(RunId) -> bool,
) -> Result<BTreeSet<RunId>> {
    let (queue, start) = (Queue::of(&ws.repo), Instant::now());
    let mut starter = WorkerStarter { since: start, starts: 0 };
    let mut seen = BTreeSet::new();
    loop {
        let files = queue.job_files();
        process_queue(ws, &queue)?;
        let is_hooked = !HookEvent::all(&ws.repo).is_empty();
        let all = queue.jobs();
        let mut jobs: Vec<_> = all.iter().filter(|job| wanted(job.run.id)).collect();
        seen.extend(jobs.iter().map(|job| job.run.id));
        let is_unknown = |id: &RunId| queue.liveness(*id) == Liveness::Unknown;
        jobs.retain(|job| {
            let mut runs = job.originals().iter().chain([&job.run.id]);
            !is_held_by_rebase(ws, job) && !runs.any(is_unknown)
        });
        jobs.iter().try_for_each(|job| end_quiet_period(&queue, job))?;
        starter.if_needed(ws, jobs.iter().any(|job| queue.is_unattended(job)))?;
        if jobs.is_empty() && !is_hooked || timeout.is_some_and(|it| start.elapsed() >= it) {
            return Ok(seen);
        }
        // Reading the jobs takes time from their reviewers, so only their files are watched closely.
        let pause = if is_hooked { POLL / 10 } else { POLL * 5 };
        let until = (start.elapsed() + pause).min(timeout.unwrap_or(Duration::MAX));
        while start.elapsed() < until && queue.job_files() == files {
            std::thread::sleep((start.elapsed() / 100).clamp(POLL / 20, pause));
        }
    }
}

fn end_quiet_period(queue: &Queue, job: &Job) -> Result<()> {
    if !matches!(job.stage, Stage::Pending { quiet_since: Some(_) }) {
        return Ok(());
    }
    let guard = queue.lock()?;
    match guard.job(job.run.id).filter(Job::is_pending) {
        Some(job) => guard.save(&Job { stage: Stage::Pending { quiet_since: None }, ..job }),
        None => Ok(()),
    }
}

/// Starts a worker for jobs that have none, as after a restart of the machine.
struct WorkerStarter {
    since: Instant,
    starts: u32,
}

impl WorkerStarter {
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
    let (id, queue) = (resolve_run(ws, run)?, Queue::of(&ws.repo));
    let ended = || hinted(format!("run {} has already ended", id.short()), "git review runs");
    queue.job(id).ok_or_else(ended)?;
    let guard = queue.lock()?;
    let job = guard.job(id).ok_or_else(ended)?;
    if guard.is_abandoned(&job) {
        record_abandoned(ws, &guard, job, cancellation(CancelReason::ProcessLost, note))?;
        settle_followers(ws, &guard)?;
    } else if job.stage == Stage::Reviewing {
        guard.ask_to_stop(id, note.as_deref())?;
    } else {
        conclude(
            ws,
            &guard,
            &job.request,
            job.run.with_ending(cancellation(CancelReason::UserStop, note)),
        )?;
    }
    drop(guard);
    wait_for(ws, &[id], Some(CANCEL_PATIENCE))?.pop().ok_or_else(ended)
}
