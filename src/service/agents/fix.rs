//! `fix`: hand the blockers to a fixer, commit, review, and repeat until a rule ends it.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::Fixer;
use super::fixer::{Turn, take_turn};
use crate::history::change::Selector;
use crate::model::{
    CommitId, FixEnding, FixLoop, FixRound, Gate, GateVerdict, ListedThread, RelationKind, RunView,
    Severity, Snapshot, Status, Stored, Usage,
};
use crate::reviewers;
use crate::rules::rounds::{Demand, Limits, Stage, stall_reason};
use crate::runner::{FixJournal, FixProgress};
use crate::service::runs::{self, RunRequest, Target};
use crate::service::threads::{self, CheckRequest};
use crate::text::{commit_message, hinted};
use crate::workspace::Workspace;

/// The worst come first, and the rest wait for a later round.
const THREADS_PER_ROUND: usize = 50;
/// How far back a reviewer's runs are searched for one that told its cost.
const RUNS_RECALLED: usize = 20;
const INTERRUPT_POLL: Duration = Duration::from_millis(200);

pub struct FixRequest {
    pub fixer: Fixer,
    pub limits: Limits,
    pub fail_on: Option<Severity>,
    /// Forgets the rounds and the spending so far.
    pub reset: bool,
    /// Set it to end the loop.
    pub interrupted: Arc<AtomicBool>,
}

/// What the loop has come to. Rounds are numbered from 1.
pub enum FixStep<'a> {
    Fixing { round: usize, threads: &'a [ListedThread] },
    Reviewing(CommitId),
    Ended { number: usize, round: &'a FixRound },
}

pub type Progress<'a> = &'a dyn Fn(FixStep);

#[derive(Debug, Serialize)]
pub struct FixOutcome {
    #[serde(flatten)]
    pub record: FixLoop,
    /// What went wrong with the fixer or a review.
    pub cause: Option<String>,
    /// What `check` says of the commit that it reached.
    pub gate: Gate,
}

struct Loop<'a> {
    ws: &'a Workspace,
    request: &'a FixRequest,
    progress: Progress<'a>,
    journal: FixJournal,
    /// The user's branch, and the one that takes our commits.
    change: String,
    branch: String,
    head: Snapshot,
    /// How many of the journal's rounds are from before this start.
    earlier_rounds: usize,
    cause: Option<String>,
}

pub fn fix(ws: &Workspace, request: &FixRequest, progress: Progress) -> Result<FixOutcome> {
    let (start, change) = starting_point(ws)?;
    let journal = FixJournal::open(&ws.repo, &change, request.reset)?;
    reviewers::end_processes(journal.id);
    // One branch for each start, so that nothing the user has yet to take is overwritten.
    let branch = format!("review-fix/{change}-{}", start.short());
    let head = ws.repo.snapshot(ws.repo.tip(&format!("refs/heads/{branch}"))?.unwrap_or(start))?;
    let earlier_rounds = journal.entries.rounds.len();
    let mut fixing =
        Loop { ws, request, progress, journal, change, branch, head, earlier_rounds, cause: None };
    let ending = loop {
        if let Break(ending) = fixing.step(start)? {
            break ending;
        }
    };
    fixing.end(start, ending)
}

/// The loops that have ended, newest first.
pub fn fix_history(ws: &Workspace) -> Result<Vec<Stored<FixLoop>>> {
    Ok(ws.ledger()?.fix_loops()?.into_iter().rev().collect())
}

fn starting_point(ws: &Workspace) -> Result<(CommitId, String)> {
    if ws.settings()?.reviewers.is_empty() {
        return Err(hinted("no reviewer is set up to judge the fixes", "git review init"));
    }
    let found = ws.repo.head()?.zip(ws.repo.branch()?);
    let found = found.ok_or_else(|| {
        hinted("a fix loop starts from a commit on a branch", "git switch -c NAME")
    })?;
    ws.repo.ensure_identity()?;
    Ok(found)
}

impl Loop<'_> {
    /// Has the present commit reviewed, and unless that ends the loop, makes the next.
    fn step(&mut self, start: CommitId) -> Result<ControlFlow<FixEnding>> {
        let mut gate = self.gate()?;
        let mut runs = Vec::new();
        let is_fresh = self.journal.entries.rounds.len() > self.earlier_rounds;
        if is_fresh || !gate.shortfalls.is_empty() {
            let reviewed = self.review(start)?;
            self.report_round();
            match reviewed {
                Continue(ended) => runs = ended,
                Break(ending) => return Ok(Break(ending)),
            }
            gate = self.gate()?;
        }
        let mut fixable = gate.blockers.clone();
        if !is_fresh {
            fixable.extend(
                self.comments()?
                    .into_iter()
                    .filter(|it| gate.blockers.iter().all(|blocker| blocker.thread != it.thread)),
            );
        }
        fixable.retain(|it| !it.needs_person);
        match self.reason_to_end(&gate, &fixable, &runs)? {
            Some(ending) => Ok(Break(ending)),
            None => self.make_commit(fixable.get(..THREADS_PER_ROUND).unwrap_or(&fixable)),
        }
    }

    /// What was said on the pull request, other than by outsiders. No reviewer checks a fix of
    /// these, so they get the first round only.
    fn comments(&self) -> Result<Vec<ListedThread>> {
        let request =
            CheckRequest { change: self.head_as(&self.change), ..CheckRequest::default() };
        let mut threads = threads::check_with_threads(self.ws, &request)?.1;
        threads.retain(|it| {
            it.severity > Severity::Info && it.comment.as_ref().is_some_and(|it| !it.outsider)
        });
        Ok(threads)
    }

    /// Judged as the user's branch would be: on the default branch, that is not from a fork point.
    fn gate(&self) -> Result<Gate> {
        self.ws.ledger()?.refresh()?;
        let change = self.head_as(&self.change);
        threads::check(
            self.ws,
            &CheckRequest { change, fail_on: self.request.fail_on, reviewers: Vec::new() },
        )
    }

    fn head_as(&self, branch: &str) -> Selector {
        Selector { at: Some(self.head.commit), name: Some(branch.into()), base: None }
    }

    fn review(&mut self, start: CommitId) -> Result<ControlFlow<FixEnding, Vec<RunView>>> {
        let spend = self.journal.entries.spend();
        if let Some(ending) = self.request.limits.spent_out(&spend, &self.expected_reviews()?) {
            return Ok(Break(ending));
        }
        (self.progress)(FixStep::Reviewing(self.head.commit));
        // Under the user's branch name, findings in our commits would show on that branch.
        let branch = if self.head.commit == start { &self.change } else { &self.branch };
        let target = Target::Unreviewed(self.head_as(branch));
        let request = RunRequest { target, ..RunRequest::default() };
        let mut views = runs::request(&self.with_allowances()?, &request)?;
        let earlier = self.spent_on_head().len();
        self.account(&views, earlier)?;
        let ids = views.iter().map(|view| view.run).collect_vec();
        while views.iter().any(|view| view.live) && !self.is_interrupted() {
            views = runs::wait_for(self.ws, &ids, Some(INTERRUPT_POLL))?;
        }
        self.account(&views, earlier)?;
        Ok(if self.is_interrupted() { Break(FixEnding::Interrupted) } else { Continue(views) })
    }

    /// What each paid reviewer used in its latest run that told.
    fn expected_reviews(&self) -> Result<Vec<Usage>> {
        let mut expected = Vec::new();
        for reviewer in self.ws.settings()?.reviewers.iter().filter(|it| it.paid) {
            let runs = self.ws.ledger()?.runs(Some(&reviewer.name), Some(RUNS_RECALLED))?;
            expected.extend(runs.iter().map(|run| run.usage).find(|it| *it != Usage::default()));
        }
        Ok(expected)
    }

    /// A workspace whose paid reviewers are stopped at their share of what is left.
    fn with_allowances(&self) -> Result<Workspace> {
        let mut settings = self.ws.settings()?.clone();
        let paid = settings.reviewers.iter_mut().filter(|it| it.paid).collect_vec();
        let share = self.request.limits.share(&self.journal.entries.spend(), paid.len());
        paid.into_iter().for_each(|reviewer| reviewer.allowance = share);
        Ok(Workspace::at(self.ws.repo.home_dir())?.with_settings(settings))
    }

    /// The list that takes the cost of the present commit's reviews.
    fn spent_on_head(&mut self) -> &mut Vec<Usage> {
        let FixProgress { other_reviews, rounds, .. } = &mut self.journal.entries;
        let making = rounds.last_mut().filter(|round| round.made == Some(self.head));
        making.map_or(other_reviews, |round| &mut round.spent)
    }

    /// Writes down what these runs cost, after the `earlier` spends on the present commit. If a
    /// round made that commit, it also gets what they found.
    fn account(&mut self, views: &[RunView], earlier: usize) -> Result<()> {
        let settings = self.ws.settings()?;
        let is_paid = |view: &&RunView| {
            let paid = settings.reviewer(&view.reviewer).is_ok_and(|it| it.paid);
            view.status != Status::Skipped && paid || view.usage != Usage::default()
        };
        let spent = self.spent_on_head();
        spent.truncate(earlier);
        spent.extend(views.iter().filter(is_paid).map(|view| view.usage));
        if self.journal.entries.rounds.last().is_none_or(|round| round.made != Some(self.head)) {
            return self.journal.save();
        }
        let mut relations = Vec::new();
        for view in views.iter().filter(|view| !view.live) {
            let judged = threads::reconcile(self.ws, Some(&view.run.to_string()))?;
            relations.extend(judged.entries.iter().map(|entry| entry.relation));
        }
        let count = |name| relations.iter().filter(|it| **it == name).count() as u32;
        self.journal.amend(|round| {
            (round.new, round.resolved, round.recurred) = (
                count(RelationKind::New),
                count(RelationKind::Resolved),
                count(RelationKind::Recurred),
            );
            round.runs = views.iter().map(|view| view.run).collect();
        })
    }

    fn reason_to_end(
        &mut self,
        gate: &Gate,
        fixable: &[ListedThread],
        runs: &[RunView],
    ) -> Result<Option<FixEnding>> {
        if gate.verdict == GateVerdict::Passed && fixable.is_empty() {
            return Ok(Some(FixEnding::GatePassed));
        }
        // A fix is of no use unless there is enough left to review it.
        let (limits, spend) = (self.request.limits, self.journal.entries.spend());
        let spent_out = limits.spent_out(&spend, &self.expected_reviews()?);
        if !gate.shortfalls.is_empty() {
            self.cause = runs.iter().find(|run| !run.reviewed).map(RunView::to_string);
            return Ok(spent_out.or(Some(FixEnding::NotReviewed)));
        }
        let FixProgress { rounds, stages, .. } = &mut self.journal.entries;
        stages.push(Stage {
            tree: self.head.tree,
            demands: fixable.iter().map(Demand::from).collect(),
        });
        let recent = rounds.get(self.earlier_rounds..).unwrap_or_default();
        let was_reused = runs.iter().all(|run| run.status == Status::Skipped);
        let waiting = fixable.is_empty().then_some(FixEnding::AwaitsAnswer);
        let out_of_rounds = (rounds.len() >= limits.rounds).then_some(FixEnding::OutOfRounds);
        Ok(waiting.or(stall_reason(stages, recent, was_reused)).or(spent_out).or(out_of_rounds))
    }

    fn make_commit(&mut self, threads: &[ListedThread]) -> Result<ControlFlow<FixEnding>> {
        (self.progress)(FixStep::Fixing { round: self.journal.entries.rounds.len() + 1, threads });
        let ending = match take_turn(self.ws, self.request, &mut self.journal, &self.head, threads)?
        {
            Turn::Made(tree) if tree != self.head.tree => {
                let message = commit_message(threads);
                self.head =
                    self.ws.repo.commit_onto(&self.branch, self.head.commit, tree, &message)?;
                self.journal.amend(|round| round.made = Some(self.head))?;
                return Ok(Continue(()));
            }
            Turn::Made(_) => FixEnding::AlreadyReviewed,
            Turn::Stopped(ending) => ending,
            Turn::Failed(cause) => {
                self.cause = Some(cause);
                FixEnding::FixerFailed
            }
        };
        self.report_round();
        Ok(Break(ending))
    }

    fn report_round(&self) {
        let rounds = &self.journal.entries.rounds;
        if let Some(round) = rounds.last().filter(|_| rounds.len() > self.earlier_rounds) {
            (self.progress)(FixStep::Ended { number: rounds.len(), round });
        }
    }

    fn is_interrupted(&self) -> bool {
        self.request.interrupted.load(Ordering::Relaxed)
    }

    /// Stores why it ended. Only a gate that passes gives the next loop a fresh budget.
    fn end(mut self, start: CommitId, ending: FixEnding) -> Result<FixOutcome> {
        let gate = self.gate()?;
        let rounds = self.journal.entries.rounds.clone();
        let other_reviews = self.journal.entries.other_reviews.clone();
        if ending == FixEnding::GatePassed {
            self.journal.entries = FixProgress::default();
        }
        self.journal.save()?;
        let fixer = match &self.request.fixer {
            Fixer::Agent(agent) => agent.to_string(),
            Fixer::Command(_) => "command".into(),
        };
        let (head, change) = (self.head.commit, self.change);
        let branch = (head != start).then_some(self.branch);
        let record = FixLoop { branch, change, ending, fixer, head, other_reviews, rounds, start };
        if !record.rounds.is_empty() {
            let mut writer = self.ws.ledger()?.lock()?;
            writer.add_fix(&record)?;
            writer.commit("End a fix loop")?;
        }
        Ok(FixOutcome { record, cause: self.cause, gate })
    }
}
