//! From a hook's marker to an order for each reviewer.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::ending::{in_work_tree, reap};
use super::lines::Ground;
use super::route::admit;
use super::worker::{POLL, start_worker};
use crate::model::Trigger;
use crate::repo::Repo;
use crate::runner::{Goal, HookEvent, Order, Queue, QueueGuard};
use crate::service::threads;
use crate::workspace::Workspace;

/// How long a rebase may take to end after its last hook.
const REBASE_END: Duration = Duration::from_secs(2);
/// How long a worker may take to get to its marker.
const INTAKE: Duration = Duration::from_secs(1);

/// All that a hook does: it opens no ledger, reads no settings and waits for no disk.
pub fn queue_head(repo: &Repo) -> Result<()> {
    let Some(marker) = HookEvent::of(repo)? else { return Ok(()) };
    marker.leave(repo)?;
    start_worker(repo)
}

/// Does what a hook would, and returns once its runs can be seen. It leaves no row for a reviewer
/// that has covered HEAD, is reviewing it, has failed on it or is paused.
pub fn catch_up(ws: &Workspace) -> Result<()> {
    let Some(marker) = HookEvent::of(&ws.repo)?.filter(|it| !it.rebasing) else { return Ok(()) };
    marker.leave(&ws.repo)?;
    let queue = Queue::of(&ws.repo);
    process_queue(ws, &queue)?;
    if queue.has_unattended_job() { start_worker(&ws.repo) } else { Ok(()) }
}

/// Gives the worker of a commit that was only just made a moment to queue its runs.
pub fn await_hooks(repo: &Repo) {
    let age = |marker: &HookEvent| Timestamp::now().duration_since(marker.left).unsigned_abs();
    while HookEvent::all(repo).iter().any(|marker| age(marker) < INTAKE) {
        std::thread::sleep(POLL / 10);
    }
}

/// Makes every commit after HEAD on the default branch count, even one that the hooks miss.
pub fn note_first_use(ws: &Workspace) -> Result<()> {
    let (Some(head), Some(branch)) = (ws.repo.head()?, ws.repo.branch()?) else { return Ok(()) };
    if !Ground::of(&ws.repo, head, Some(&branch)).is_ok_and(|ground| ground.fork.is_none()) {
        return Ok(());
    }
    let (head, queue) = (ws.repo.snapshot(head)?, Queue::of(&ws.repo));
    let desk = queue.lock()?;
    for reviewer in ws.settings()?.all() {
        if desk.book(&reviewer.name).floors(&branch).is_empty() {
            desk.edit_book(&reviewer.name, |book| book.raise_floor(&branch, 0, Some(head)))?;
        }
    }
    Ok(())
}

/// Brings the queue up to date with dead workers and with hooks. With neither it writes nothing.
pub fn process_queue(ws: &Workspace, queue: &Queue) -> Result<()> {
    reap(ws, queue)?;
    for marker in HookEvent::all(&ws.repo) {
        in_work_tree(ws, &marker.dir, |ws| take_marker(ws, queue, &marker))?;
    }
    Ok(())
}

/// A marker is used once, whatever goes wrong. Its commit then shows as unreviewed, and
/// `git review run` reports the cause.
fn take_marker(ws: &Workspace, queue: &Queue, marker: &HookEvent) -> Result<()> {
    let settled = after_rebase(&ws.repo, marker);
    let _ = threads::store_joins(ws);
    let desk = queue.lock()?;
    if marker.is_waiting(&ws.repo) {
        let _ = order_reviews(ws, &desk, &settled);
    }
    marker.remove(&ws.repo)
}

/// `git rebase --apply` calls its last hook before it puts HEAD back on the branch.
fn after_rebase(repo: &Repo, marker: &HookEvent) -> HookEvent {
    if !marker.rebasing || marker.branch.is_some() {
        return marker.clone();
    }
    let start = Instant::now();
    while repo.is_rebasing() && start.elapsed() < REBASE_END {
        std::thread::sleep(POLL);
    }
    let now = HookEvent::of(repo).ok().flatten();
    now.filter(|now| now.head == marker.head).unwrap_or_else(|| marker.clone())
}

fn order_reviews(ws: &Workspace, desk: &QueueGuard, marker: &HookEvent) -> Result<()> {
    let head = ws.repo.snapshot(marker.head)?;
    let admitted = ws.settings()?.reviewers.iter().map(|reviewer| {
        let order = Order {
            reviewer: reviewer.clone(),
            goal: Goal::Unreviewed { branch: marker.branch.clone() },
            head,
            change: marker.branch.clone(),
            force: false,
            trigger: Trigger::Hook,
            asked: marker.left,
            dir: marker.dir.clone(),
        };
        admit(ws, desk, order).map(drop)
    });
    // One reviewer's trouble does not keep the others from their turn.
    admitted.collect::<Vec<_>>().into_iter().collect()
}
