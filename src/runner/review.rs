//! One job's calls of its reviewer: on the code to compare with, and on the code under review.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use super::checkouts::Checkout;
use super::ending::{cancellation, leave_queue, record};
use super::job::Job;
use super::monitor::Monitor;
use super::relevance::Relevance;
use super::reviewer_state::ReviewerState;
use super::shown_threads::ShownThreads;
use super::worker::Worker;
use super::{context, log, recheck};
use crate::history::{self, Purpose, References};
use crate::model::{
    Change, Ending, Outcome, Program, RepoPath, Report, ReviewerKind, Run, VerdictKind,
};
use crate::repo::FileChange;
use crate::reviewers::{self, Attempt, End, Request, Watch};

/// How many of a command's runs are searched for one that shows it to read only `paths`.
const RUNS_RECALLED: usize = 20;

pub struct Review<'a> {
    worker: &'a Worker<'a>,
    job: &'a Job,
    checkout: &'a Checkout,
}

impl Review<'_> {
    pub fn perform(worker: &Worker, job: Job) -> Result<()> {
        let (ws, program) = (worker.ws, &job.request.reviewer.program);
        let checkout = match program {
            // These read no files, so they leave the reusable folders to those that do.
            Program::Builtin | Program::Endpoint { .. } => Checkout::temporary()?,
            _ => Checkout::reserve(&ws.repo)?,
        };
        let (review, mut run) =
            (Review { worker, job: &job, checkout: &checkout }, job.run.clone());
        // `builtin` reads only what changed, so the whole base is worth reading only if it finds something.
        if *program != Program::Builtin && review.references() {
            run.started = Timestamp::now();
        }
        let (run, report) = review.run(run, &job.request.change)?;
        if *program == Program::Builtin && report.as_ref().is_some_and(|it| !it.findings.is_empty())
        {
            review.references();
        }
        let unswept = checkout.hand_on();
        let verdicts = report.iter().flat_map(|report| &report.verdicts);
        let confirmed =
            verdicts.filter(|it| it.verdict == VerdictKind::Present && !it.thread.is_empty());
        let confirmed = confirmed.map(|it| it.thread.clone()).collect();
        let is_completed = run.ending.outcome().is_some();
        let id = record(ws, worker.queue, &job.request, run, report)?;
        // The job stays on the queue meanwhile, so whoever waits for it sees what the judge said.
        if is_completed {
            let rechecked = recheck::after_run(worker, &job.request, confirmed);
            log::or_note(&ws.repo, "recheck doubtful threads", rechecked);
        }
        leave_queue(ws, worker.queue, &job.request, id)?;
        if let Some(checkout) = unswept {
            // A process that the reviewer left behind could write in the checkout after the sweep.
            reviewers::end_processes(worker.id);
            log::or_note(
                &ws.repo,
                "clean a checkout",
                ws.repo.sweep_checkout(&job.run.scope.head, &checkout.path),
            );
        }
        Ok(())
    }

    /// Reviews the code that the head has to be compared with. Returns whether there was any.
    fn references(&self) -> bool {
        let (ws, request) = (self.worker.ws, &self.job.request);
        let mut has_run = false;
        let mut review_all = || -> Result<()> {
            let whose = request.whose(ws)?;
            let mut references = References::new(ws, &whose, &request.change, request.trigger);
            while let Some(change) = references.next(self.job.run.scope.base)? {
                has_run = true;
                let (run, report) = self.run(request.new_run(ws, &change, None)?, &change)?;
                // A stop is meant for the job, and is recorded there.
                if matches!(run.ending, Ending::Cancelled { .. }) {
                    break;
                }
                history::record(ws, &change, run, report, Purpose::Reference)?;
            }
            Ok(())
        };
        log::or_note(&ws.repo, "review the base of a change", review_all());
        has_run
    }

    fn run(&self, mut run: Run<()>, change: &Change) -> Result<(Run, Option<Report>)> {
        let (ws, reviewer) = (self.worker.ws, &self.job.request.reviewer);
        let changes = ws.repo.changes(run.scope.base.map(|base| base.tree), run.scope.head.tree)?;
        let threads = ShownThreads::of(ws, change, reviewer)?;
        let mut attempt = self.call(&run, &changes, &threads)?;
        run.coverage.whole = match reviewer.program {
            Program::Linter(_) => true,
            Program::Command { .. } if reviewer.kind == ReviewerKind::Exhaustive => {
                self.reads_whole_tree(&run, changes, &threads, &mut attempt)?
            }
            _ => false,
        };
        run.milliseconds = run.age(Timestamp::now()).max(1);
        (run.usage, run.coverage.excluded) = (attempt.usage, attempt.excluded);
        let ending = match attempt.end {
            // Recording the report settles the outcome.
            End::Finished => Ending::Completed { outcome: Outcome::Clean },
            End::NothingToReview => Ending::Completed { outcome: Outcome::NothingToReview },
            End::Failed(cause) => Ending::Failed { cause },
            End::Stopped(reason) => {
                cancellation(reason, self.worker.queue.stop_request(self.worker.id).flatten())
            }
        };
        Ok((run.with_ending(ending), attempt.report))
    }

    /// A command may check the whole tree, or only the `paths` that it is given. If it is silent on
    /// threads in other files, it is asked about those files too, and that answer is its report.
    fn reads_whole_tree(
        &self,
        run: &Run<()>,
        mut changes: Vec<FileChange>,
        threads: &ShownThreads,
        attempt: &mut Attempt,
    ) -> Result<bool> {
        let (ws, changed): (_, BTreeSet<RepoPath>) =
            (self.worker.ws, changes.iter().map(|it| it.path.clone()).collect());
        let is_open = |attempt: &Attempt| {
            attempt.end == End::Finished
                && attempt.report.as_ref().is_some_and(|it| it.covered.is_none())
        };
        let reports_elsewhere = |attempt: &Attempt| {
            let findings = attempt.report.iter().flat_map(|report| &report.findings);
            findings.filter_map(|it| it.path.as_ref()).any(|path| !changed.contains(path))
        };
        if !is_open(attempt) || reports_elsewhere(attempt) {
            return Ok(is_open(attempt));
        }
        let recent = ws.ledger()?.runs(Some(&run.reviewer), Some(RUNS_RECALLED))?;
        let has_declared = |it: &Run| {
            it.coverage.declared && it.ending.outcome() != Some(Outcome::NothingToReview)
        };
        if !recent.iter().any(|it| has_declared(it) && it.has_setup_of(run)) {
            for path in threads.paths().filter(|it| !changed.contains(it)) {
                let entry = ws.repo.entry_at(run.scope.head.tree, path)?;
                changes.extend(entry.map(|it| FileChange {
                    path: path.clone(),
                    before: Some(it),
                    after: Some(it),
                }));
            }
            if changes.len() == changed.len() {
                return Ok(false);
            }
            *attempt = self.call(run, &changes, threads)?;
            if !is_open(attempt) || !reports_elsewhere(attempt) {
                return Ok(is_open(attempt));
            }
        }
        let examined = changes.into_iter().map(|it| it.path).collect_vec();
        attempt.report.iter_mut().for_each(|report| report.covered = Some(examined.clone()));
        Ok(false)
    }

    fn call(
        &self,
        run: &Run<()>,
        changes: &[FileChange],
        threads: &ShownThreads,
    ) -> Result<Attempt> {
        let (Worker { ws, home, queue, id, lease }, reviewer) =
            (self.worker, &self.job.request.reviewer);
        queue.prune_logs()?;
        let (checkout, log) = (&self.checkout.path, &queue.log_file(run.id));
        let context = match reviewer.program.is_model() {
            true => context::gather(ws, &self.job.request, &self.job.request.change, &run.scope)?,
            false => Default::default(),
        };
        let earlier = match reviewer.program {
            Program::Linter(_) if !self.job.request.force => {
                history::earlier_runs(ws, &reviewer.name)?
            }
            _ => Vec::new(),
        };
        let request = Request {
            earlier: &earlier,
            context: &context,
            run: *id,
            scope: &run.scope,
            changes,
            open: &threads.open,
            decided: &threads.decided,
            checkout,
            log,
        };
        let (relevance, start) = (Relevance::of(ws, queue, self.job)?, Instant::now());
        let note_spending =
            |total| ReviewerState::note_spending(ws, queue, &reviewer.name, run.id, total);
        let monitor = Monitor {
            queue,
            lease: Some(lease),
            run: *id,
            budget: reviewer.budget,
            patience: Duration::from_secs(reviewer.inactive_seconds),
            clock: &|| start.elapsed(),
            note_spending: &|total| {
                log::or_note(&ws.repo, "write down what a review spent", note_spending(total))
            },
            // A run is never cancelled on a doubt.
            needless: &|| {
                log::or_note(&ws.repo, "tell whether a review is still needed", relevance.lost())
                    .flatten()
            },
            spend: Some(ReviewerState::load(ws, &reviewer.name)?.spent_today(Timestamp::now()))
                .into(),
            seen: Default::default(),
        };
        let attempt = reviewers::review(&home.repo, reviewer, &request, &monitor);
        monitor.spent(attempt.usage);
        Ok(attempt)
    }
}
