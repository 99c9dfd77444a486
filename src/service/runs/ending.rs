//! How a job leaves the queue: recorded first, and only then removed.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::keys::{change_keys, changes_between};
use super::lines::{Ground, line_between};
use super::witnesses::{CoveringRuns, Whose};
use crate::model::{CancelReason, Ending, Report, ReviewerKind, Run};
use crate::redact::redact;
use crate::reviewers::end_processes;
use crate::rules::runs::{Pause, Reach};
use crate::runner::{Goal, Job, Order, Queue, QueueGuard, ReviewerState, Stage};
use crate::service::{sharing, threads};
use crate::workspace::Workspace;

pub fn cancelled(run: Run, reason: CancelReason, note: Option<String>) -> Run {
    let note = note.map(|note| redact(&note).into_owned());
    Run { ending: Ending::Cancelled { reason, note }, ..run }
}

/// Ends a job that has no report.
pub fn conclude(ws: &Workspace, desk: &QueueGuard, job: Job) -> Result<()> {
    pause_after(desk, &job)?;
    store(ws, &job, None)?;
    release(ws, desk, &job)
}

/// Ends a job that a reviewer has worked on. Judging a report takes time, so it holds no lock.
pub fn finish(ws: &Workspace, queue: &Queue, job: &Job, report: Option<Report>) -> Result<()> {
    pause_after(&queue.lock()?, job)?;
    store(ws, job, report)?;
    let desk = queue.lock()?;
    release(ws, &desk, job)?;
    settle_followers(ws, &desk)?;
    sharing::sync_in_background(ws)
}

/// Records the duplicates whose originals have all ended.
pub fn settle_followers(ws: &Workspace, desk: &QueueGuard) -> Result<()> {
    let jobs = desk.jobs();
    for job in jobs.iter().rev().filter(|job| is_free_follower(job, &jobs)) {
        in_work_tree(ws, &job.order.dir, |ws| conclude(ws, desk, job.clone()))?;
    }
    Ok(())
}

fn is_free_follower(job: &Job, jobs: &[Job]) -> bool {
    let originals = job.run.ending.originals();
    job.stage == Stage::Following && jobs.iter().all(|other| !originals.contains(&other.run.id))
}

/// Records what dead workers left behind. It writes nothing if none has died.
pub fn reap(ws: &Workspace, queue: &Queue) -> Result<()> {
    let jobs = queue.jobs();
    if !jobs.iter().any(|job| queue.is_abandoned(job) || is_free_follower(job, &jobs)) {
        return Ok(());
    }
    let desk = queue.lock()?;
    for job in desk.jobs().into_iter().filter(|job| desk.is_abandoned(job)) {
        record_lost(ws, &desk, job)?;
    }
    settle_followers(ws, &desk)
}

/// Ends a job whose worker has died, and whatever its reviewer left running.
pub fn record_lost(ws: &Workspace, desk: &QueueGuard, mut job: Job) -> Result<()> {
    ws.ledger()?.refresh()?;
    if ws.ledger()?.run(job.run.id)?.is_some() {
        return release(ws, desk, &job);
    }
    end_processes(job.run.id);
    job.run.usage = desk.book(&job.run.reviewer).usage(job.run.id);
    conclude(ws, desk, job)
}

/// Calls `act` in the work tree at `dir`, or in `ws` if that one has gone.
pub fn in_work_tree<T>(ws: &Workspace, dir: &OsStr, act: impl FnOnce(&Workspace) -> T) -> T {
    let other = (ws.repo.home_dir() != dir).then(|| Workspace::at(Path::new(dir)).ok()).flatten();
    act(other.as_ref().filter(|it| it.repo.common_dir() == ws.repo.common_dir()).unwrap_or(ws))
}

fn pause_after(desk: &QueueGuard, job: &Job) -> Result<()> {
    if Pause::after(&job.run.ending, &job.order.reviewer) == Pause::Reviewer {
        desk.edit_book(&job.run.reviewer, |book| book.paused_by = Some(job.run.id))?;
    }
    Ok(())
}

fn store(ws: &Workspace, job: &Job, report: Option<Report>) -> Result<()> {
    ws.ledger()?.refresh()?;
    let mut run = job.run.clone();
    // Without these keys a squash costs one more review, which is better than losing this one.
    let _ = add_branch_keys(ws, &job.order, &mut run);
    run.keys.changes = run.keys.changes.into_iter().unique().collect();
    threads::record(ws, run, report).map(drop)
}

/// If all of its branch before it is covered, a run vouches for the branch as one change. That is
/// the change which a squash or a merge repeats.
fn add_branch_keys(ws: &Workspace, order: &Order, run: &mut Run) -> Result<()> {
    let (repo, head) = (&ws.repo, run.scope.head);
    let may_count = run.ending.is_complete() || !run.ending.originals().is_empty();
    if !may_count || run.reviewer_kind != ReviewerKind::Sampled {
        return Ok(());
    }
    let fork = match order.goal {
        Goal::Since(base) => repo.merge_base(base, head.commit)?,
        _ => repo.fork_point(head.commit)?,
    };
    let (Some(base), Some(fork)) = (run.scope.base, fork) else { return Ok(()) };
    let before = line_between(repo, fork, base.commit)?;
    let witnesses = CoveringRuns::new(ws, Whose::same_policy(&order.reviewer), &[]);
    if !before.steps.is_empty() && Reach::of(&before, &witnesses)?.is_complete() {
        let changes = changes_between(repo, repo.snapshot(fork)?, head)?;
        run.keys.changes.extend(change_keys(repo, &changes)?);
    }
    Ok(())
}

fn release(ws: &Workspace, desk: &QueueGuard, job: &Job) -> Result<()> {
    // A floor that stays low only makes the next plan read more commits.
    let _ = raise_floor(ws, desk, &job.order);
    desk.remove(job.run.id)
}

/// Moves a trunk's floor up to the last commit before which all is covered.
fn raise_floor(ws: &Workspace, desk: &QueueGuard, order: &Order) -> Result<()> {
    let Goal::Unreviewed { branch } = &order.goal else { return Ok(()) };
    let tip = branch.as_deref().map(|name| ws.repo.branch_tip(name)).transpose()?.flatten();
    let ground = Ground::of(&ws.repo, tip.unwrap_or(order.head.commit), branch.as_deref())?;
    let book = desk.book(&order.reviewer.name);
    let Some(floor) = ground.floor(&book)? else { return Ok(()) };
    let line = ground.own_line(&book)?;
    let witnesses = CoveringRuns::new(ws, Whose::same_policy(&order.reviewer), &[]);
    let frontier = Reach::of(&line, &witnesses)?.frontier();
    if frontier != line.floor {
        let raise = |book: &mut ReviewerState| book.raise_floor(floor.branch, floor.kept, frontier);
        desk.edit_book(&order.reviewer.name, raise)?;
    }
    Ok(())
}
