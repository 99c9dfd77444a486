//! The detached process that takes the jobs nobody has, runs them side by side, and exits.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::ending::{cancelled, conclude, finish, in_work_tree};
use super::hooks::process_queue;
use super::keys::ordered_run;
use super::relevance::Relevance;
use super::route::claim;
use super::whereabouts::Whereabouts;
use crate::config::Settings;
use crate::model::{CancelReason, Ending, Outcome, Program, Report, Reviewer, Run, RunId, Scope};
use crate::redact::redact;
use crate::repo::Repo;
use crate::reviewers::{self, Attempt, End, Request, Watch};
use crate::rules::runs::Wait;
use crate::runner::{Checkout, Goal, Job, Lease, Monitor, Order, Queue, QueueGuard, Stage, detach};
use crate::service::threads;
use crate::text::printable;
use crate::workspace::Workspace;

/// The hidden subcommand that calls `work`.
pub const WORKER_COMMAND: &str = "worker";
pub const POLL: Duration = Duration::from_millis(20);
/// After this, a job that a rebase holds up stays queued for the next worker.
const REBASE_PATIENCE: Duration = Duration::from_secs(15 * 60);

pub fn start_worker(repo: &Repo) -> Result<()> {
    detach(repo.home_dir(), [WORKER_COMMAND])
}

pub fn work(ws: &Workspace) -> Result<()> {
    let queue = Queue::of(&ws.repo);
    process_queue(ws, &queue)?;
    let leases = queue.lock()?.lease_unattended()?;
    std::thread::scope(|scope| {
        for (job, lease) in leases {
            let (queue, id) = (&queue, job.run.id);
            let attend = move |ws: &Workspace| Worker { ws, queue, id, lease: &lease }.attend();
            scope.spawn(move || in_work_tree(ws, &job.order.dir, attend));
        }
    });
    Ok(())
}

/// Whether a hook's job has to wait because its work tree is in the middle of a rebase.
pub fn is_held_by_rebase(ws: &Workspace, job: &Job) -> bool {
    job.is_pending()
        && job.order.is_from_hook()
        && in_work_tree(ws, &job.order.dir, |ws| ws.repo.is_rebasing())
}

struct Worker<'a> {
    ws: &'a Workspace,
    queue: &'a Queue,
    id: RunId,
    lease: &'a Lease,
}

impl Worker<'_> {
    /// Nobody sees a worker's errors, so they end the run as its cause of failure.
    fn attend(&self) {
        let Err(error) = self.start_and_review() else { return };
        let Some(mut job) = self.queue.job(self.id) else { return };
        let cause = printable(&redact(&format!("{error:#}"))).into_owned();
        job.run.ending = Ending::Failed { cause };
        job.run.usage = self.queue.book(&job.run.reviewer).usage(self.id);
        if finish(self.ws, self.queue, &job, None).is_err() {
            // The next command finds it abandoned, tries again, and can report what is wrong.
            job.stage = Stage::Reviewing;
            let _ = self.queue.lock().and_then(|desk| desk.save(&job));
        }
    }

    fn start_and_review(&self) -> Result<()> {
        let Some(mut job) = self.await_turn()? else { return Ok(()) };
        let checkout = match job.order.reviewer.program {
            // These read no files, so they leave the reusable folders to those that do.
            Program::Builtin | Program::Endpoint { .. } => Checkout::temporary()?,
            _ => Checkout::reserve(&self.ws.repo)?,
        };
        // Without a baseline, what is inherited is judged from the change alone.
        if self.review_baseline(&job, &checkout).unwrap_or(false) {
            job.run.started = Timestamp::now();
        }
        let attempt = self.review(&job, &job.run.scope, &checkout)?;
        let unswept = checkout.hand_on();
        let report = self.complete(&mut job.run, attempt);
        finish(self.ws, self.queue, &job, report)?;
        if let Some(checkout) = unswept {
            // A process that the reviewer left behind could write in the checkout after the sweep.
            reviewers::end_processes(self.id);
            // If this fails, the next review restores the checkout before it starts.
            let _ = self.ws.repo.sweep_checkout(&job.run.scope.head, &checkout.path);
        }
        Ok(())
    }

    /// `None` if the job turns out not to need a reviewer, or has been taken off the queue.
    fn await_turn(&self) -> Result<Option<Job>> {
        let since = Instant::now();
        while let Some(job) = self.queue.job(self.id).filter(Job::is_pending) {
            if is_held_by_rebase(self.ws, &job) {
                if since.elapsed() > REBASE_PATIENCE {
                    break;
                }
            } else if self.may_start(&job) {
                let desk = self.queue.lock()?;
                if desk.job(self.id).as_ref() == Some(&job) && self.may_start(&job) {
                    return self.claim(&desk, job);
                }
            }
            std::thread::sleep(POLL);
        }
        Ok(None)
    }

    fn may_start(&self, job: &Job) -> bool {
        let Stage::Pending { quiet_since } = job.stage else { return false };
        let mut running = self.queue.jobs();
        running.retain(|it| it.stage == Stage::Reviewing && !self.queue.is_abandoned(it));
        let is_sibling =
            |it: &&Job| it.run.reviewer == job.run.reviewer && it.order.change == job.order.change;
        let slots = self.ws.settings().map_or(1, |settings| settings.jobs);
        let quiet = job.order.reviewer.quiet_seconds.try_into().unwrap_or(i64::MAX);
        let wait = Wait {
            quiet_since,
            quiet: SignedDuration::from_secs(quiet),
            sibling_started: running.iter().filter(is_sibling).map(|it| it.run.started).max(),
            free_slots: slots.saturating_sub(running.len()),
        };
        wait.is_over(Timestamp::now())
    }

    /// A hook's order may be old by now: the settings, and the branch, are read again.
    fn claim(&self, desk: &QueueGuard, mut job: Job) -> Result<Option<Job>> {
        let (repo, mut order) = (&self.ws.repo, job.order.clone());
        if let (Goal::Unreviewed { branch }, true) = (&order.goal, order.is_from_hook()) {
            let tip = branch.as_deref().map(|name| repo.branch_tip(name)).transpose()?.flatten();
            order.head = tip.map_or(Ok(order.head), |tip| repo.snapshot(tip))?;
            let is_present = tip.is_some() || Whereabouts::new(self.ws).is_present(&job.run)?;
            match Settings::load(repo)?.reviewer(&order.reviewer.name) {
                Ok(reviewer) if is_present => order.reviewer = reviewer.clone(),
                found => {
                    let note = found.err().map(|error| error.to_string());
                    job.run = cancelled(job.run, CancelReason::Obsolete, note);
                    return conclude(self.ws, desk, job).map(|()| None);
                }
            }
        }
        self.lease.touch();
        claim(self.ws, desk, &job, order)
    }

    /// Has a free linter go over the code that the change started from, unless it has already.
    /// That tells which findings the change caused. Returns whether it did.
    fn review_baseline(&self, job: &Job, checkout: &Checkout) -> Result<bool> {
        if !matches!(job.order.reviewer, Reviewer { program: Program::Linter(_), paid: false, .. })
        {
            return Ok(false);
        }
        let Some(head) = threads::lacks_baseline(self.ws, &job.run)? else { return Ok(false) };
        let change = self.ws.repo.default_branch()?.map(|default| default.name);
        let mut run = ordered_run(self.ws, &Order { head, change, ..job.order.clone() }, None)?;
        let attempt = self.review(job, &run.scope, checkout)?;
        // A stop is meant for the job, and is recorded there.
        if !matches!(attempt.end, End::Stopped(_)) {
            let report = self.complete(&mut run, attempt);
            threads::record_baseline(self.ws, run, report)?;
        }
        Ok(true)
    }

    fn review(&self, job: &Job, scope: &Scope, checkout: &Checkout) -> Result<Attempt> {
        let (repo, reviewer) = (&self.ws.repo, &job.order.reviewer);
        let changes = repo.changes(scope.base.map(|base| base.tree), scope.head.tree)?;
        let threads = threads::threads_of(self.ws, &reviewer.name, scope)?;
        let (open, decided): (Vec<_>, Vec<_>) =
            threads.into_iter().partition(|it| it.state.is_active());
        self.queue.prune_logs()?;
        let log = self.queue.log_file(self.id);
        let request = Request {
            run: self.id,
            scope,
            changes: &changes,
            open: &open,
            decided: &decided,
            checkout: &checkout.path,
            log: &log,
        };
        let relevance = Relevance::of(self.ws, self.queue, job)?;
        let start = Instant::now();
        let monitor = Monitor {
            queue: self.queue,
            lease: self.lease,
            run: self.id,
            reviewer: &reviewer.name,
            budget: reviewer.budget,
            patience: Duration::from_secs(reviewer.inactive_seconds),
            clock: &|| start.elapsed(),
            // A run is never cancelled on a doubt.
            needless: &|| relevance.lost().ok().flatten(),
            seen: Default::default(),
        };
        let attempt = reviewers::review(repo, reviewer, &request, &monitor);
        monitor.spent(attempt.usage);
        Ok(attempt)
    }

    /// Fills in how the run ended, and returns what it found.
    fn complete(&self, run: &mut Run, attempt: Attempt) -> Option<Report> {
        run.milliseconds = run.age(Timestamp::now()).max(1);
        (run.usage, run.coverage.excluded) = (attempt.usage, attempt.excluded);
        run.ending = match attempt.end {
            // Recording the report settles the outcome.
            End::Finished => Ending::Completed { outcome: Outcome::Clean },
            End::NothingToReview => Ending::Completed { outcome: Outcome::NothingToReview },
            End::Failed(cause) => Ending::Failed { cause },
            End::Stopped(reason) => {
                cancelled(run.clone(), reason, self.queue.stop_request(self.id).flatten()).ending
            }
        };
        attempt.report
    }
}
