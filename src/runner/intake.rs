//! How requests enter the queue: from a command at once, and from a hook by way of its event.

use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;

use super::commit_note::CommitNote;
use super::ending::reap;
use super::hook_event::HookEvent;
use super::job::{Goal, JobRequest};
use super::log;
use super::queue::Queue;
use super::reviewer_state::ReviewerState;
use super::route::admit;
use super::worker::{POLL, start_worker};
use crate::history::{self, change};
use crate::model::{RunId, Trigger};
use crate::repo::Repo;
use crate::workspace::Workspace;

/// How long a rebase may take to end after its last hook.
const REBASE_END: Duration = Duration::from_secs(2);
/// How long a worker may take to get to its event.
const INTAKE: Duration = Duration::from_secs(1);
/// How long the program may take to start that a hook has called in the background.
const NOTE_PATIENCE: Duration = Duration::from_secs(3);
/// After this long without a commit, a series has stopped, as at a conflict.
const SERIES_GAP: Duration = Duration::from_millis(500);
/// In a commit's message, it keeps the hook from starting a review.
const SKIP_MARK: &str = "[skip review]";

/// Queues the runs and starts a worker, without waiting for it. A duplicate has ended on return.
pub fn submit(ws: &Workspace, requests: Vec<JobRequest>) -> Result<Vec<RunId>> {
    let queue = Queue::of(&ws.repo);
    process_queue(ws, &queue)?;
    let guard = queue.lock()?;
    let ids = requests.into_iter().map(|request| admit(ws, &guard, request)).flatten_ok().collect();
    drop(guard);
    if queue.has_unattended_job() {
        start_worker(&ws.repo)?;
    }
    ids
}

/// Leaves an event for HEAD. Git waits for this, so it opens no ledger and reads no settings.
pub fn queue_head(repo: &Repo) -> Result<()> {
    if leave_unless_skipped(repo, HookEvent::of(repo)?)? { call_worker(repo) } else { Ok(()) }
}

/// The same for a commit that the hook's script has noted.
pub fn queue_noted(repo: &Repo, note: CommitNote) -> Result<()> {
    if take_note(repo, note)? { call_worker(repo) } else { Ok(()) }
}

fn take_note(repo: &Repo, note: CommitNote) -> Result<bool> {
    let is_left = note.event(repo).and_then(|event| leave_unless_skipped(repo, event));
    note.remove().and(is_left)
}

fn leave_unless_skipped(repo: &Repo, event: Option<HookEvent>) -> Result<bool> {
    let Some(event) = event else { return Ok(false) };
    let is_wanted = !repo.message(event.head)?.to_lowercase().contains(SKIP_MARK);
    is_wanted.then(|| event.leave(repo)).transpose().map(|left| left.is_some())
}

/// A worker that is taking events looks for more when it has done.
fn call_worker(repo: &Repo) -> Result<()> {
    let is_at_work = Queue::of(repo).take_intake()?.is_none();
    if is_at_work { Ok(()) } else { start_worker(repo) }
}

/// For a worker: takes the events of hooks, unless another worker is doing so. A series of commits,
/// as from a cherry-pick, thus has one worker and one review.
pub(super) fn take_events(ws: &Workspace, queue: &Queue) -> Result<()> {
    let is_in_series = |event: &HookEvent| {
        event.age() < SERIES_GAP && ws.in_work_tree(&event.dir, |ws| ws.repo.is_picking())
    };
    while let Some(intake) = queue.take_intake()? {
        while HookEvent::all(&ws.repo).last().is_some_and(is_in_series) {
            std::thread::sleep(POLL);
        }
        process_queue(ws, queue)?;
        drop(intake);
        if HookEvent::all(&ws.repo).is_empty() {
            break;
        }
        ws.ledger()?.refresh()?;
    }
    Ok(())
}

/// Does what a hook would, and returns once its runs can be seen. It leaves no run for a reviewer
/// that has covered HEAD, is reviewing it, has failed on it or is paused.
pub fn catch_up(ws: &Workspace) -> Result<()> {
    let Some(event) = HookEvent::of(&ws.repo)?.filter(|it| !it.rebasing) else { return Ok(()) };
    event.leave(&ws.repo)?;
    submit(ws, Vec::new()).map(drop)
}

/// Gives the worker of a commit that was only just made a moment to queue its runs.
pub fn await_hooks(repo: &Repo) {
    await_notes(repo);
    while HookEvent::all(repo).iter().any(|event| event.age() < INTAKE) {
        std::thread::sleep(POLL / 10);
    }
}

/// Waits until each new note has been taken by the program that its hook started. Only that program
/// knows whether hooks were on for its git command.
pub(super) fn await_notes(repo: &Repo) {
    while CommitNote::all(repo).iter().filter_map(CommitNote::age).any(|age| age < NOTE_PATIENCE) {
        std::thread::sleep(POLL / 20);
    }
}

/// Makes every commit after HEAD on the default branch count, even one that the hooks miss.
pub fn note_first_use(ws: &Workspace) -> Result<()> {
    let change = change::Selector::default().find(ws)?;
    let Some(change) = change.filter(|it| it.name.is_some() && it.base().is_none()) else {
        return Ok(());
    };
    let queue = Queue::of(&ws.repo);
    let guard = queue.lock()?;
    for reviewer in ws.settings()?.all() {
        ReviewerState::edit(ws, &guard, &reviewer.name, |state| {
            if state.floors(&change).is_empty() {
                state.raise_floor(&change, 0, Some(change.head));
            }
        })?;
    }
    Ok(())
}

/// Brings the queue up to date with dead workers and with hooks. With neither it writes nothing.
pub fn process_queue(ws: &Workspace, queue: &Queue) -> Result<()> {
    queue.remove_damaged_jobs(&ws.repo)?;
    reap(ws, queue)?;
    await_notes(&ws.repo);
    // A sandbox may have ended a hook's program together with git, and left its note.
    for note in CommitNote::all(&ws.repo).into_iter().filter(|it| it.age() >= Some(NOTE_PATIENCE)) {
        take_note(&ws.repo, note)?;
    }
    let events = HookEvent::all(&ws.repo);
    for (at, event) in events.iter().enumerate() {
        if events[at + 1..].iter().any(|later| event.is_covered_by(later)) {
            event.remove(&ws.repo)?;
        } else {
            ws.in_work_tree(&event.dir, |ws| take_event(ws, queue, event))?;
        }
    }
    Ok(())
}

/// An event is used once, whatever goes wrong. Its commit then shows as unreviewed.
fn take_event(ws: &Workspace, queue: &Queue, event: &HookEvent) -> Result<()> {
    let requests = requests_for(ws, &after_rebase(&ws.repo, event));
    log::or_note(&ws.repo, "combine the reviews of merged branches", history::store_joins(ws));
    let guard = queue.lock()?;
    if event.is_waiting(&ws.repo) {
        // One reviewer's trouble does not keep the others from their turn.
        for request in requests.unwrap_or_else(|error| vec![Err(error)]) {
            log::or_note(&ws.repo, "start a review", request.and_then(|it| admit(ws, &guard, it)));
        }
    }
    event.remove(&ws.repo)
}

/// `git rebase --apply` calls its last hook before it puts HEAD back on the branch.
fn after_rebase(repo: &Repo, event: &HookEvent) -> HookEvent {
    if !event.rebasing || event.branch.is_some() {
        return event.clone();
    }
    let start = Instant::now();
    while repo.is_rebasing() && start.elapsed() < REBASE_END {
        std::thread::sleep(POLL);
    }
    let now = log::or_note(repo, "read HEAD after a rebase", HookEvent::of(repo)).flatten();
    now.filter(|now| now.head == event.head).unwrap_or_else(|| event.clone())
}

fn requests_for(ws: &Workspace, event: &HookEvent) -> Result<Vec<Result<JobRequest>>> {
    // Events can be left out of order, so each stands for its branch as that is now.
    let tip = event.branch.as_deref().map_or(Ok(None), |name| ws.repo.branch_tip(name))?;
    let head = ws.repo.snapshot(tip.unwrap_or(event.head))?;
    let change = change::on_branch(ws, head, event.branch.clone())?;
    let request = |reviewer| {
        JobRequest::new(ws, reviewer, Goal::Unreviewed, change.clone(), Trigger::Hook, event.left)
    };
    Ok(ws.settings()?.reviewers.iter().cloned().map(request).collect())
}
