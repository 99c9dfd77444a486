//! How requests enter the queue: from a command at once, and from a hook by way of its event.

use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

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

/// All that a hook does: it opens no ledger, reads no settings and waits for no disk.
pub fn queue_head(repo: &Repo) -> Result<()> {
    let Some(event) = HookEvent::of(repo)? else { return Ok(()) };
    event.leave(repo)?;
    start_worker(repo)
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
    let age = |event: &HookEvent| Timestamp::now().duration_since(event.left).unsigned_abs();
    while HookEvent::all(repo).iter().any(|event| age(event) < INTAKE) {
        std::thread::sleep(POLL / 10);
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
    for event in HookEvent::all(&ws.repo) {
        ws.in_work_tree(&event.dir, |ws| take_event(ws, queue, &event))?;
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
    let change = change::on_branch(ws, ws.repo.snapshot(event.head)?, event.branch.clone())?;
    let request = |reviewer| {
        JobRequest::new(ws, reviewer, Goal::Unreviewed, change.clone(), Trigger::Hook, event.left)
    };
    Ok(ws.settings()?.reviewers.iter().cloned().map(request).collect())
}
