//! How a job leaves the queue: recorded first, and only then removed.

use anyhow::Result;
use itertools::Itertools;

use super::job::{Goal, Job, JobRequest, Stage};
use super::log;
use super::new_blockers::note_blockers;
use super::queue::{Queue, QueueGuard};
use super::reviewer_state::ReviewerState;
use crate::history::{self, CoveringRuns, Purpose, commits, keys};
use crate::model::{CancelReason, Ending, Key, Report, ReviewerKind, Run, RunId};
use crate::redact::redact;
use crate::reviewers::end_processes;
use crate::rules::schedule::{Pause, Reach};
use crate::workspace::Workspace;

pub fn cancellation(reason: CancelReason, note: Option<String>) -> Ending {
    Ending::Cancelled { reason, note: note.map(|note| redact(&note).into_owned()) }
}

/// Ends a job that has no report.
pub fn conclude(ws: &Workspace, guard: &QueueGuard, request: &JobRequest, run: Run) -> Result<()> {
    pause_after(ws, guard, request, &run)?;
    let id = store(ws, request, run, None)?;
    release(ws, guard, request, id)
}

/// Stores the run of a job that a reviewer has worked on. Judging a report takes time, so it holds no lock.
pub fn record(
    ws: &Workspace,
    queue: &Queue,
    request: &JobRequest,
    run: Run,
    report: Option<Report>,
) -> Result<RunId> {
    pause_after(ws, &queue.lock()?, request, &run)?;
    let may_block = !run.scope.head.dirty
        && report.iter().any(|it| !it.findings.is_empty() || it.unchanged.is_some());
    let id = store(ws, request, run, report)?;
    if may_block {
        let noted = note_blockers(ws, &request.change, &request.reviewer.name);
        log::or_note(&ws.repo, "note blockers for the next commit", noted);
    }
    Ok(id)
}

/// Ends a job whose run is stored.
pub fn leave_queue(ws: &Workspace, queue: &Queue, request: &JobRequest, id: RunId) -> Result<()> {
    let guard = queue.lock()?;
    release(ws, &guard, request, id)?;
    settle_followers(ws, &guard)?;
    super::sync_in_background(ws)
}

/// Records the duplicates whose originals have all ended.
pub fn settle_followers(ws: &Workspace, guard: &QueueGuard) -> Result<()> {
    let jobs = guard.jobs();
    for job in jobs.iter().rev().filter(|job| is_free_follower(job, &jobs)) {
        if let Job { request, run, stage: Stage::Following { key, originals } } = job.clone() {
            conclude(ws, guard, &request, run.with_ending(Ending::Skipped { key, originals }))?;
        }
    }
    Ok(())
}

fn is_free_follower(job: &Job, jobs: &[Job]) -> bool {
    !job.originals().is_empty() && jobs.iter().all(|other| !job.originals().contains(&other.run.id))
}

/// Records what dead workers left behind. It writes nothing if none has died.
pub fn reap(ws: &Workspace, queue: &Queue) -> Result<()> {
    let jobs = queue.jobs();
    if !jobs.iter().any(|job| queue.is_abandoned(job) || is_free_follower(job, &jobs)) {
        return Ok(());
    }
    let guard = queue.lock()?;
    for job in guard.jobs().into_iter().filter(|job| guard.is_abandoned(job)) {
        record_abandoned(ws, &guard, job, Ending::Lost)?;
    }
    settle_followers(ws, &guard)
}

/// Ends a job whose worker has died, and whatever its reviewer left running.
pub fn record_abandoned(
    ws: &Workspace,
    guard: &QueueGuard,
    Job { request, mut run, .. }: Job,
    ending: Ending,
) -> Result<()> {
    ws.ledger()?.refresh()?;
    if ws.ledger()?.run(run.id)?.is_some() {
        return release(ws, guard, &request, run.id);
    }
    end_processes(run.id);
    run.usage = ReviewerState::load(ws, &run.reviewer)?.usage(run.id);
    conclude(ws, guard, &request, run.with_ending(ending))
}

fn pause_after(ws: &Workspace, guard: &QueueGuard, request: &JobRequest, run: &Run) -> Result<()> {
    if Pause::after(&run.ending, &request.reviewer) == Pause::Reviewer {
        ReviewerState::edit(ws, guard, &run.reviewer, |state| state.paused_by = Some(run.id))?;
    }
    Ok(())
}

fn store(
    ws: &Workspace,
    request: &JobRequest,
    mut run: Run,
    report: Option<Report>,
) -> Result<RunId> {
    ws.ledger()?.refresh()?;
    // Without these keys a squash costs one more review, which is better than losing this one.
    let of_change = log::or_note(
        &ws.repo,
        "compare a review with its whole branch",
        keys_of_change(ws, request, &run),
    );
    run.keys.changes =
        run.keys.changes.into_iter().chain(of_change.into_iter().flatten()).unique().collect();
    let purpose = if request.reviewer.program.is_model() && run.scope.base.is_some() {
        Purpose::ReviewOfChange
    } else {
        Purpose::Review
    };
    Ok(history::record(ws, &request.change, run, report, purpose)?.id)
}

/// If all of its branch before it is covered, a run vouches for the branch as one change. That is
/// the change which a squash or a merge repeats.
fn keys_of_change(ws: &Workspace, request: &JobRequest, run: &Run) -> Result<Vec<Key>> {
    let may_count = run.ending.is_complete() || !run.ending.originals().is_empty();
    let starts = request
        .change
        .base()
        .zip(run.scope.base)
        .filter(|_| may_count && run.reviewer_kind == ReviewerKind::Sampled);
    let Some((base, from)) = starts else { return Ok(Vec::new()) };
    let (before, whose) =
        (commits::line_between(&ws.repo, base.commit, from.commit)?, request.whose(ws)?);
    if before.steps.is_empty() || !CoveringRuns::new(ws, &whose, &[]).uncovered(&before)?.is_empty()
    {
        return Ok(Vec::new());
    }
    keys::change_keys(&ws.repo, &keys::changes_between(&ws.repo, base, run.scope.head)?)
}

fn release(ws: &Workspace, guard: &QueueGuard, request: &JobRequest, run: RunId) -> Result<()> {
    // A floor that stays low only makes the next plan read more commits.
    log::or_note(&ws.repo, "note how far a branch is reviewed", raise_floor(ws, guard, request));
    guard.remove(run)
}

/// On a branch without a base, moves the floor up to the last commit before which all is covered.
fn raise_floor(ws: &Workspace, guard: &QueueGuard, request: &JobRequest) -> Result<()> {
    let mut change = request.change.clone();
    if request.goal != Goal::Unreviewed || change.base().is_some() {
        return Ok(());
    }
    let tip = ws.repo.tip_of_change(&change)?;
    change.head = tip.map_or(Ok(change.head), |tip| ws.repo.snapshot(tip))?;
    let (state, whose) = (ReviewerState::load(ws, &request.reviewer.name)?, request.whose(ws)?);
    let Some(floor) = commits::floor(&ws.repo, &change, state.floors(&change))? else {
        return Ok(());
    };
    let line = commits::line_made_here(ws, &change, state.floors(&change))?;
    let frontier = Reach::of(&line, &CoveringRuns::new(ws, &whose, &[]))?.frontier();
    if frontier != line.floor {
        ReviewerState::edit(ws, guard, &request.reviewer.name, |state| {
            state.raise_floor(&change, floor.kept, frontier)
        })?;
    }
    Ok(())
}
