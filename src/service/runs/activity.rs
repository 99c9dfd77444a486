//! Where each reviewer stands: what it has covered, what it is doing, and what holds it up.

use std::fmt;

use anyhow::Result;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::lines::Ground;
use super::uncovered::{head_alone, uncovered_in};
use super::unended::Unended;
use super::view::shortfall;
use super::witnesses::{CoveringRuns, Whose};
use crate::model::{
    Budget, CommitId, Outcome, Reviewer, ReviewerKind, ReviewerName, Run, RunId, words,
};
use crate::rules::runs::{Limit, Line, Pause, Spend};
use crate::runner::{HookEvent, ReviewerState, Stage};
use crate::text::{Hinted, counted, grouped, printable};
use crate::text::{dollars, elapsed};
use crate::workspace::Workspace;

words! {
    ActivityState, "a reviewer's state" {
        Current = "current",
        Pending = "pending",
        Reviewing = "reviewing",
        Unreviewed = "unreviewed",
        Failed = "failed",
        Paused = "paused",
        OverBudget = "over-budget",
        Untrusted = "untrusted",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ReviewerActivity {
    pub reviewer: ReviewerName,
    pub state: ActivityState,
    /// How many of HEAD's commits no completed run covers.
    pub commits: usize,
    /// The run that is under way, or that fell short.
    pub run: Option<RunId>,
    pub detail: Option<String>,
    pub spent_today: Spend,
    pub budget: Budget,
    /// The way out.
    pub next: Option<String>,
}

/// One row for each reviewer that is configured or has a run that has not ended.
pub fn activity(ws: &Workspace) -> Result<Vec<ReviewerActivity>> {
    let hooked = !HookEvent::all(&ws.repo).is_empty();
    let open = Unended::read(ws)?;
    let settings = ws.settings()?;
    let mut reviewers: Vec<_> = settings.all().collect();
    for job in &open.jobs {
        if reviewers.iter().all(|it| it.name != job.run.reviewer) {
            reviewers.push(&job.order.reviewer);
        }
    }
    let Some(head) = ws.repo.head()?.filter(|_| !reviewers.is_empty()) else {
        return Ok(Vec::new());
    };
    let branch = ws.repo.branch()?;
    let ground = Ground::of(&ws.repo, head, branch.as_deref());
    let survey = Survey { ws, open: &open, head, branch: branch.as_deref(), ground, hooked };
    let row = |reviewer: &Reviewer| survey.row(reviewer, settings.untrusted.contains(reviewer));
    reviewers.into_iter().map(row).collect()
}

struct Survey<'a> {
    ws: &'a Workspace,
    open: &'a Unended,
    head: CommitId,
    branch: Option<&'a str>,
    ground: Result<Ground<'a>>,
    /// Whether a hook has fired whose worker has yet to look.
    hooked: bool,
}

impl Survey<'_> {
    fn row(&self, reviewer: &Reviewer, untrusted: bool) -> Result<ReviewerActivity> {
        let book = self.open.queue.book(&reviewer.name);
        let (line, obstacle) = self.line(&book)?;
        let witnesses = CoveringRuns::new(self.ws, Whose::or_imported(reviewer), &[]);
        let on_side = self.ground.as_ref().is_ok_and(Ground::is_side_branch);
        let commits = uncovered_in(&line, &witnesses, !on_side)?.len();
        let has_run = !self.ws.ledger()?.runs(Some(&reviewer.name), Some(1))?.is_empty();
        let mut row = ReviewerActivity {
            reviewer: reviewer.name.clone(),
            state: ActivityState::Current,
            commits,
            run: None,
            detail: None,
            spent_today: book.spent_today(Timestamp::now()),
            budget: reviewer.budget,
            next: None,
        };
        let needed = commits > 0 || !has_run;
        if self.note_live_run(&mut row, needed.then_some(&line)) {
            return Ok(row);
        }
        if untrusted && needed {
            row.set(ActivityState::Untrusted, None, "git review trust");
        } else if let Some(failure) = self.pausing_run(reviewer, &book)? {
            row.fell_short(ActivityState::Paused, &failure);
        } else if let (Some(obstacle), true) = (obstacle, needed) {
            row.set(ActivityState::Unreviewed, Some(obstacle.message), &obstacle.hint);
        } else if needed {
            self.note_what_is_missing(&mut row, reviewer, has_run)?;
        }
        Ok(row)
    }

    /// The line, and what is in the way if the clone is too shallow to have a real one.
    fn line(&self, book: &ReviewerState) -> Result<(Line, Option<Hinted>)> {
        let obstacle = match self.ground.as_ref().map(|ground| ground.line_to_answer_for(book)) {
            Ok(Ok(line)) => return Ok((line, None)),
            Ok(Err(error)) => Some(error.downcast()?),
            Err(error) => error.downcast_ref().cloned(),
        };
        Ok((head_alone(self.ws, self.head)?, obstacle))
    }

    /// Returns whether the reviewer has a run under way on this branch.
    fn note_live_run(&self, row: &mut ReviewerActivity, line: Option<&Line>) -> bool {
        let is_here = |run: &Run| {
            let mut steps = line.into_iter().flat_map(|line| &line.steps);
            run.scope.change.as_deref() == self.branch
                || steps.any(|step| step.snapshot.tree == run.scope.head.tree)
        };
        let jobs = self.open.jobs.iter().filter(|job| job.run.reviewer == row.reviewer);
        let mut jobs =
            jobs.filter(|job| is_here(&job.run) && !self.open.lost.contains(&job.run.id));
        let Some(job) = jobs.next() else { return false };
        row.run = Some(job.run.id);
        if let Stage::Pending { .. } = job.stage {
            row.set(ActivityState::Pending, None, "git review wait");
        } else {
            let age = elapsed(job.run.age(Timestamp::now()));
            row.set(ActivityState::Reviewing, Some(age), "git review wait");
        }
        true
    }

    fn lost_run(&self, reviewer: &Reviewer) -> Option<Run> {
        let mut runs = self.open.jobs.iter().map(|job| &job.run);
        runs.find(|run| run.reviewer == reviewer.name && self.open.lost.contains(&run.id)).cloned()
    }

    fn pausing_run(&self, reviewer: &Reviewer, book: &ReviewerState) -> Result<Option<Run>> {
        let recorded = book.paused_by.map(|id| self.ws.ledger()?.run(id)).transpose()?.flatten();
        Ok(recorded.or_else(|| self.lost_run(reviewer).filter(|_| reviewer.paid)))
    }

    fn note_what_is_missing(
        &self,
        row: &mut ReviewerActivity,
        reviewer: &Reviewer,
        has_run: bool,
    ) -> Result<()> {
        let tree = self.ws.repo.snapshot(self.head)?.tree;
        let here = self.ws.ledger()?.runs_at_tree(&reviewer.name, tree)?;
        let refusal = here.iter().find(|run| run.ending.is_over_budget()).map(|run| run.id);
        let failure = here.into_iter().chain(self.lost_run(reviewer)).filter(|run| {
            Whose::or_imported(reviewer).includes(run)
                && Pause::after(&run.ending, reviewer) != Pause::Nothing
        });
        if let Some(limit) = row.spent_today.forbids_start(&reviewer.budget) {
            let next = "raise its budget in the settings, or `git review run` after 00:00 UTC";
            row.set(ActivityState::OverBudget, Some(limit.shortage()), next);
            row.run = refusal;
        } else if let Some(failure) = failure.max_by_key(|run| run.started) {
            row.fell_short(ActivityState::Failed, &failure);
        } else if self.hooked {
            row.set(ActivityState::Pending, None, "git review wait");
        } else {
            let detail = (!has_run).then(|| "no run yet".into());
            row.set(ActivityState::Unreviewed, detail, "git review run");
        }
        Ok(())
    }
}

impl ReviewerActivity {
    /// Whether it will not review HEAD until somebody acts.
    pub fn is_held_up(&self) -> bool {
        use ActivityState::{Failed, OverBudget, Paused};
        matches!(self.state, Failed | Paused | OverBudget)
    }

    fn set(&mut self, state: ActivityState, detail: Option<String>, next: &str) {
        (self.state, self.detail, self.next) = (state, detail, Some(next.into()));
    }

    fn fell_short(&mut self, state: ActivityState, run: &Run) {
        self.run = Some(run.id);
        let why = shortfall(&run.ending).unwrap_or_default();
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

    /// The spending against the cap that is nearest to the user's mind, if there is any.
    fn spending(&self) -> Option<String> {
        let (spent, budget) = (&self.spent_today, &self.budget);
        let money = spent.cost_micros.known.zip(budget.cost_micros);
        let tokens = spent.tokens.known.zip(budget.tokens);
        let (used, cap) = match (spent.forbids_start(budget), money, tokens) {
            _ if spent.runs == 0 => return None,
            (None | Some(Limit::Money), Some((used, cap)), _) => {
                let unknown = if spent.cost_micros.unknown_runs > 0 { "over " } else { "" };
                (format!("{unknown}{}", dollars(used)), dollars(cap))
            }
            (None | Some(Limit::Tokens), _, Some((used, cap))) => {
                (grouped(used), format!("{} tokens", grouped(cap)))
            }
            _ => (grouped(spent.runs), format!("{} runs", grouped(budget.runs?))),
        };
        Some(format!("{used} of {cap} today"))
    }
}

/// One line, without the reviewer's name.
impl fmt::Display for ReviewerActivity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.state.as_str().replace('-', " "))?;
        let commits = (self.commits > 0).then(|| counted(self.commits, "commit"));
        let facts: Vec<_> = commits.into_iter().chain(self.detail.clone()).collect();
        if !facts.is_empty() {
            write!(f, ": {}", printable(&facts.join(", ")))?;
        }
        self.spending().iter().try_for_each(|spending| write!(f, "; {spending}"))?;
        self.next.iter().try_for_each(|next| write!(f, " ({})", printable(next)))
    }
}
