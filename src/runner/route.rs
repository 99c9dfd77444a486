//! The one atomic step: under the queue's lock, reuse a run, adopt one, or claim the work.

use anyhow::Result;
use jiff::Timestamp;

use super::ending::{cancellation, conclude, settle_followers};
use super::job::{Goal, Job, JobRequest, Stage};
use super::plan::plan;
use super::queue::{QueueGuard, Unended};
use super::reviewer_state::ReviewerState;
use crate::history::commits;
use crate::model::{CancelReason, Ending, Key, Outcome, Run, RunId, Usage};
use crate::rules::schedule::{Limit, Plan};
use crate::workspace::Workspace;

enum Route {
    /// No reviewer is started. The id is that of the run which records this, if one does.
    Over(Option<RunId>),
    Review(Box<Run<()>>),
}

/// Takes a request in. Returns the run that answers it, unless it is a hook's and needs none.
pub fn admit(ws: &Workspace, guard: &QueueGuard, request: JobRequest) -> Result<Option<RunId>> {
    if !request.is_from_hook() {
        ReviewerState::edit(ws, guard, &request.reviewer.name, |state| state.paused_by = None)?;
    }
    let waiting =
        guard.jobs().into_iter().find(|job| job.is_pending() && job.request.absorbs(&request));
    if let Some(job) = waiting.as_ref().filter(|job| !job.request.is_from_hook()) {
        return Ok(Some(job.run.id));
    }
    match route(ws, guard, &request, waiting.as_ref())? {
        Route::Over(id) => Ok(id),
        Route::Review(run) => {
            let (id, quiet_since) = (run.id, request.is_from_hook().then_some(request.asked));
            guard.save(&Job { request, run: *run, stage: Stage::Pending { quiet_since } })?;
            Ok(Some(id))
        }
    }
}

/// Plans a pending job afresh for `request`. Returns it if it is now this worker's to review.
pub fn claim(
    ws: &Workspace,
    guard: &QueueGuard,
    pending: &Job,
    request: JobRequest,
) -> Result<Option<Job>> {
    let Route::Review(run) = route(ws, guard, &request, Some(pending))? else { return Ok(None) };
    // The attempt counts before anything is spent, so that no crash can hide it.
    if request.reviewer.budget != Default::default() {
        ReviewerState::edit(ws, guard, &run.reviewer, |state| {
            state.note(run.id, Usage::default(), run.started)
        })?;
    }
    let job = Job { request, run: *run, stage: Stage::Reviewing };
    guard.save(&job)?;
    Ok(Some(job))
}

/// `waiting` is a pending job that this request takes over. Its id has been shown, so it is kept.
fn route(
    ws: &Workspace,
    guard: &QueueGuard,
    request: &JobRequest,
    waiting: Option<&Job>,
) -> Result<Route> {
    ws.ledger()?.refresh()?;
    let state = state_with_floor(ws, guard, request)?;
    let run_from = |base| -> Result<Run<()>> {
        let run = request.new_run(ws, &request.change, base)?;
        Ok(Run { id: waiting.map_or(run.id, |job| job.run.id), ..run })
    };
    let run = match plan(ws, request, &state, &Unended::read(ws)?.live_runs())? {
        Plan::Idle => {
            let Some(job) = waiting else { return Ok(Route::Over(None)) };
            let is_same = job.request.change.head == request.change.head;
            let reason = if is_same { CancelReason::Duplicate } else { CancelReason::Obsolete };
            job.run.clone().with_ending(cancellation(reason, None))
        }
        Plan::Nothing { base } => {
            let mut run = run_from(base)?;
            run.coverage.excluded =
                run.scope.paths.iter().filter(|it| !request.reviewer.wants(it)).cloned().collect();
            run.with_ending(Ending::Completed { outcome: Outcome::NothingToReview })
        }
        Plan::Duplicate { base, originals, key } => {
            let run = run_from(base)?;
            let (id, key) =
                (run.id, key.map_or(run.keys.snapshot, |key| Key::of([run.keys.policy, key])));
            if guard.jobs().iter().any(|job| originals.contains(&job.run.id)) {
                guard.save(&Job {
                    request: request.clone(),
                    run,
                    stage: Stage::Following { key, originals },
                })?;
                return settle_followers(ws, guard).map(|()| Route::Over(Some(id)));
            }
            run.with_ending(Ending::Skipped { key, originals })
        }
        Plan::Review { .. } if request.is_from_hook() && state.paused_by.is_some() => {
            waiting.map(|job| guard.remove(job.run.id)).transpose()?;
            return Ok(Route::Over(None));
        }
        Plan::Review { base } => {
            match state.spent_today(Timestamp::now()).forbids_start(&request.reviewer.budget) {
                None => return Ok(Route::Review(Box::new(run_from(base)?))),
                Some(_) if waiting.is_none() && was_refused(ws, request)? => {
                    return Ok(Route::Over(None));
                }
                limit => run_from(base)?.with_ending(cancellation(
                    CancelReason::BudgetExhausted,
                    limit.map(Limit::shortage),
                )),
            }
        }
    };
    let id = run.id;
    conclude(ws, guard, request, run).map(|()| Route::Over(Some(id)))
}

/// The reviewer's state, with a floor for this branch if it has no base and this is its first use.
fn state_with_floor(
    ws: &Workspace,
    guard: &QueueGuard,
    request: &JobRequest,
) -> Result<ReviewerState> {
    let JobRequest { reviewer, change, goal, .. } = request;
    let state = ReviewerState::load(ws, &reviewer.name)?;
    let floor =
        (*goal == Goal::Unreviewed).then(|| commits::floor(&ws.repo, change, state.floors(change)));
    match floor.transpose()?.flatten().filter(|floor| floor.kept == 0) {
        Some(floor) => ReviewerState::edit(ws, guard, &reviewer.name, |state| {
            state.raise_floor(change, 0, floor.snapshot)
        }),
        None => Ok(state),
    }
}

/// Whether a hook has already left a run to say that this commit is over budget.
fn was_refused(ws: &Workspace, request: &JobRequest) -> Result<bool> {
    let runs =
        ws.ledger()?.distinct_runs_at_tree(&request.reviewer.name, request.change.head.tree)?;
    Ok(request.is_from_hook() && runs.iter().any(|run| run.ending.is_over_budget()))
}
