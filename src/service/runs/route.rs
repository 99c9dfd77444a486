//! The one atomic step: under the queue's lock, reuse a run, adopt one, or claim the work.

use anyhow::Result;
use jiff::Timestamp;

use super::ending::{cancelled, conclude, settle_followers};
use super::keys::{add_commit_keys, ordered_run};
use super::lines::Ground;
use super::plan::{Plan, Work, plan};
use super::unended::Unended;
use crate::model::{CancelReason, Ending, Key, Outcome, RepoPath, Run, RunId, Usage};
use crate::rules::runs::Limit;
use crate::runner::{Goal, Job, Order, QueueGuard, ReviewerState, Stage};
use crate::workspace::Workspace;

enum Route {
    /// No reviewer is started. The id is that of the row which this leaves, if it leaves one.
    Over(Option<RunId>),
    Review(Box<Run>),
}

/// Takes an order in. Returns the run that answers it, unless it is a hook's and needs none.
pub fn admit(ws: &Workspace, desk: &QueueGuard, order: Order) -> Result<Option<RunId>> {
    if !order.is_from_hook() {
        desk.edit_book(&order.reviewer.name, |book| book.paused_by = None)?;
    }
    let waiting = desk.jobs().into_iter().find(|job| job.is_pending() && job.order.absorbs(&order));
    if let Some(job) = waiting.as_ref().filter(|job| !job.order.is_from_hook()) {
        return Ok(Some(job.run.id));
    }
    match route(ws, desk, &order, waiting.as_ref())? {
        Route::Over(id) => Ok(id),
        Route::Review(run) => {
            let (id, quiet_since) = (run.id, order.is_from_hook().then_some(order.asked));
            desk.save(&Job { order, run: *run, stage: Stage::Pending { quiet_since } })?;
            Ok(Some(id))
        }
    }
}

/// Plans a pending job afresh for `order`. Returns it if it is now this worker's to review.
pub fn claim(
    ws: &Workspace,
    desk: &QueueGuard,
    pending: &Job,
    order: Order,
) -> Result<Option<Job>> {
    let Route::Review(mut run) = route(ws, desk, &order, Some(pending))? else { return Ok(None) };
    add_commit_keys(&ws.repo, &mut run)?;
    // The attempt counts before anything is spent, so that no crash can hide it.
    if order.reviewer.budget != Default::default() {
        desk.edit_book(&run.reviewer, |book| book.note(run.id, Usage::default(), run.started))?;
    }
    let job = Job { order, run: *run, stage: Stage::Reviewing };
    desk.save(&job)?;
    Ok(Some(job))
}

/// `waiting` is a pending job that this order takes over. Its id has been shown, so it is kept.
fn route(ws: &Workspace, desk: &QueueGuard, order: &Order, waiting: Option<&Job>) -> Result<Route> {
    ws.ledger()?.refresh()?;
    let book = open_book(ws, desk, order)?;
    let started = Unended::read(ws)?.started();
    let run_from = |base| -> Result<Run> {
        let run = ordered_run(ws, order, base)?;
        Ok(Run { id: waiting.map_or(run.id, |job| job.run.id), ..run })
    };
    let run = match (plan(ws, order, &book, &started)?, waiting) {
        (Plan::Idle, None) => return Ok(Route::Over(None)),
        (Plan::Idle, Some(job)) => {
            let is_same = job.order.head == order.head;
            let reason = if is_same { CancelReason::Duplicate } else { CancelReason::Obsolete };
            cancelled(job.run.clone(), reason, None)
        }
        (Plan::Run { base, work }, _) => match work {
            Work::Nothing { excluded } => nothing_to_review(run_from(base)?, excluded),
            Work::Duplicate { originals, key } => skipped(run_from(base)?, originals, key),
            Work::Review if order.is_from_hook() && book.paused_by.is_some() => {
                waiting.map(|job| desk.remove(job.run.id)).transpose()?;
                return Ok(Route::Over(None));
            }
            Work::Review => match over_budget(order, &book) {
                None => return Ok(Route::Review(Box::new(run_from(base)?))),
                Some(_) if waiting.is_none() && was_refused(ws, order)? => {
                    return Ok(Route::Over(None));
                }
                note => cancelled(run_from(base)?, CancelReason::BudgetExhausted, note),
            },
        },
    };
    let id = run.id;
    settle(ws, desk, Job { order: order.clone(), run, stage: Stage::Following }, &started)?;
    Ok(Route::Over(Some(id)))
}

fn nothing_to_review(mut run: Run, excluded: Vec<RepoPath>) -> Run {
    run.coverage.excluded = excluded;
    Run { ending: Ending::Completed { outcome: Outcome::NothingToReview }, ..run }
}

fn skipped(run: Run, originals: Vec<RunId>, change_key: Option<Key>) -> Run {
    let key = change_key.map_or(run.keys.snapshot, |key| Key::of([run.keys.policy, key]));
    Run { ending: Ending::Skipped { key, originals }, ..run }
}

/// Records a run that needs no reviewer: now, or once the `started` runs that it adopts have ended.
fn settle(ws: &Workspace, desk: &QueueGuard, job: Job, started: &[Run]) -> Result<()> {
    if started.iter().any(|live| job.run.ending.originals().contains(&live.id)) {
        desk.save(&job)?;
        return settle_followers(ws, desk);
    }
    conclude(ws, desk, job)
}

/// The reviewer's book, with a floor for this branch if this is its first use on a trunk.
fn open_book(ws: &Workspace, desk: &QueueGuard, order: &Order) -> Result<ReviewerState> {
    let book = desk.book(&order.reviewer.name);
    let Goal::Unreviewed { branch } = &order.goal else { return Ok(book) };
    match Ground::of(&ws.repo, order.head.commit, branch.as_deref())?.floor(&book)? {
        Some(floor) if floor.kept == 0 => desk.edit_book(&order.reviewer.name, |book| {
            book.raise_floor(floor.branch, 0, floor.snapshot);
        }),
        _ => Ok(book),
    }
}

fn over_budget(order: &Order, book: &ReviewerState) -> Option<String> {
    book.spent_today(Timestamp::now()).forbids_start(&order.reviewer.budget).map(Limit::shortage)
}

/// Whether a hook has already left a row to say that this commit is over budget.
fn was_refused(ws: &Workspace, order: &Order) -> Result<bool> {
    let runs = ws.ledger()?.runs_at_tree(&order.reviewer.name, order.head.tree)?;
    Ok(order.is_from_hook() && runs.iter().any(|run| run.ending.is_over_budget()))
}
