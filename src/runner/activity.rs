//! Where each reviewer stands: what it has covered, what it is doing, and what holds it up.

use anyhow::Result;
use jiff::Timestamp;

use super::hook_event::HookEvent;
use super::job::Job;
use super::queue::Unended;
use super::reviewer_state::ReviewerState;
use crate::history::{CoveringRuns, Standard, Whose, commits};
use crate::model::{
    ActivityState, Change, Ending, NoBase, Outcome, Reviewer, ReviewerActivity, ReviewerKind, Run,
    Start,
};
use crate::reviewers;
use crate::rules::schedule::{Line, Pause};
use crate::text::{Hinted, elapsed};
use crate::workspace::Workspace;

/// One row for each reviewer that is configured or has a run that has not ended.
pub fn activity(ws: &Workspace, change: &Change) -> Result<Vec<ReviewerActivity>> {
    super::intake::await_notes(&ws.repo);
    let is_hooked = !HookEvent::all(&ws.repo).is_empty();
    let open = Unended::read(ws)?;
    let mut reviewers: Vec<_> = ws.settings()?.all().collect();
    for job in &open.jobs {
        if reviewers.iter().all(|it| it.name != job.run.reviewer) {
            reviewers.push(&job.request.reviewer);
        }
    }
    let survey = Survey { ws, open: &open, change, is_hooked };
    reviewers.into_iter().map(|reviewer| survey.row(reviewer)).collect()
}

struct Survey<'a> {
    ws: &'a Workspace,
    open: &'a Unended,
    change: &'a Change,
    /// Whether a hook has fired whose worker has yet to look.
    is_hooked: bool,
}

impl Survey<'_> {
    fn row(&self, reviewer: &Reviewer) -> Result<ReviewerActivity> {
        let (ws, change) = (self.ws, self.change);
        let state = ReviewerState::load(ws, &reviewer.name)?;
        let is_too_shallow =
            matches!(change.start, Start::Unknown(NoBase { is_too_shallow: true, .. }))
                || change.base().is_none() && ws.repo.is_shallow_edge(change.head.commit)?;
        let line = match is_too_shallow {
            true => Line::direct(Some(change.head), change.head),
            false => commits::line_to_review(ws, change, state.floors(change))?,
        };
        let whose = Whose::of(ws, reviewer, reviewers::setup(&ws.repo, reviewer)?, Standard::Gate)?;
        let has_run = whose.latest_run(ws)?.is_some();
        let mut row = ReviewerActivity {
            reviewer: reviewer.name.clone(),
            state: ActivityState::Current,
            commits: CoveringRuns::new(ws, &whose, &[]).uncovered_of(change, &line)?.len(),
            run: None,
            detail: None,
            spent_today: state.spent_today(Timestamp::now()),
            budget: reviewer.budget,
            next: None,
        };
        let is_needed = row.commits > 0 || !has_run;
        let pausing_run = state.paused_by.map(|id| ws.ledger()?.run(id)).transpose()?.flatten();
        if let Some(job) = self.live_job(reviewer, is_needed.then_some(&line)) {
            let (state, age) = match job.is_pending() {
                true => (ActivityState::Pending, None),
                false => (ActivityState::Reviewing, Some(elapsed(job.run.age(Timestamp::now())))),
            };
            row.run = Some(job.run.id);
            row.set(state, age, "git review wait");
        } else if is_needed && ws.settings()?.untrusted.contains(reviewer) {
            row.set(ActivityState::Untrusted, None, "git review trust");
        } else if let Some(failure) =
            pausing_run.or_else(|| self.lost_run(reviewer).filter(|_| reviewer.paid))
        {
            row.fell_short(ActivityState::Paused, &failure);
        } else if is_needed && is_too_shallow {
            let Hinted { message, hint } = Hinted::too_shallow("where this change starts");
            row.set(ActivityState::Unreviewed, Some(message), &hint);
        } else if is_needed {
            row.set(
                ActivityState::Unreviewed,
                (!has_run).then(|| "no run yet".into()),
                "git review run",
            );
            self.note_obstacle(&mut row, reviewer, &whose)?;
        }
        Ok(row)
    }

    /// The reviewer's run that is under way on this branch, or on the code of one of these commits.
    fn live_job(&self, reviewer: &Reviewer, line: Option<&Line>) -> Option<&Job> {
        self.open.jobs.iter().find(|Job { run, .. }| {
            let mut steps = line.into_iter().flat_map(|line| &line.steps);
            let is_here = run.scope.change == self.change.name
                || steps.any(|step| step.snapshot.tree == run.scope.head.tree);
            run.reviewer == reviewer.name && is_here && !self.open.lost.contains(&run.id)
        })
    }

    fn lost_run(&self, reviewer: &Reviewer) -> Option<Run> {
        let mut runs = self.open.jobs.iter().map(|job| &job.run);
        let lost =
            runs.find(|run| run.reviewer == reviewer.name && self.open.lost.contains(&run.id));
        lost.map(|run| run.clone().with_ending(Ending::Lost))
    }

    fn note_obstacle(
        &self,
        row: &mut ReviewerActivity,
        reviewer: &Reviewer,
        whose: &Whose,
    ) -> Result<()> {
        let here = whose.runs_at_tree(self.ws, self.change.head.tree)?;
        let refusal = here.iter().find(|run| run.ending.is_over_budget()).map(|run| run.id);
        let failures = here
            .into_iter()
            .chain(self.lost_run(reviewer))
            .filter(|run| Pause::after(&run.ending, reviewer) != Pause::Nothing);
        if let Some(limit) = row.spent_today.forbids_start(&reviewer.budget) {
            let next = "raise its budget in the settings, or `git review run` after 00:00 UTC";
            row.set(ActivityState::OverBudget, Some(limit.shortage()), next);
            row.run = refusal;
        } else if let Some(failure) = failures.max_by_key(|run| run.started) {
            row.fell_short(ActivityState::Failed, &failure);
        } else if self.is_hooked {
            row.set(ActivityState::Pending, None, "git review wait");
        }
        Ok(())
    }
}

impl ReviewerActivity {
    fn set(&mut self, state: ActivityState, detail: Option<String>, next: &str) {
        (self.state, self.detail, self.next) = (state, detail, Some(next.into()));
    }

    fn fell_short(&mut self, state: ActivityState, run: &Run) {
        self.run = Some(run.id);
        let why = run.ending.shortfall().unwrap_or_default();
        let detail = format!("run {}: {}", run.id.short(), why.lines().next().unwrap_or_default());
        let next = match (run.reviewer_kind, run.ending.outcome()) {
            // On the same code it would leave out the same files.
            (ReviewerKind::Exhaustive, Some(Outcome::Partial)) => {
                format!("git review show {}", run.id.short())
            }
            _ => format!("git review run --reviewer {}", self.reviewer),
        };
        self.set(state, Some(detail), &next);
    }
}
