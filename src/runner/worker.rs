//! The detached process that takes the jobs nobody has, runs them side by side, and exits.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::checkouts::remove_orphans;
use super::detach::detach;
use super::ending::{cancellation, conclude, leave_queue, record};
use super::intake::take_events;
use super::job::{Job, JobRequest, Stage};
use super::log;
use super::queue::{Lease, Queue, QueueGuard};
use super::review::Review;
use super::reviewer_state::ReviewerState;
use super::route::claim;
use crate::config::Settings;
use crate::history::{Reachability, change};
use crate::model::{CancelReason, Ending, RunId};
use crate::platform;
use crate::redact::redact;
use crate::repo::Repo;
use crate::rules::schedule::Wait;
use crate::text::printable;
use crate::workspace::Workspace;

/// The hidden subcommand that calls `work`.
pub const WORKER_COMMAND: &str = "worker";
pub const POLL: Duration = Duration::from_millis(20);
/// After this, a job that a rebase holds up stays queued for the next worker.
const REBASE_PATIENCE: Duration = Duration::from_secs(15 * 60);

/// The worker stands in no work tree, since one may be removed while its review goes on.
pub fn start_worker(repo: &Repo) -> Result<()> {
    detach(repo.common_dir(), [WORKER_COMMAND])
}

pub fn work(ws: &Workspace) -> Result<()> {
    let queue = Queue::of(&ws.repo);
    let leases = take_events(ws, &queue).and_then(|()| queue.lock()?.lease_unattended());
    let leases =
        leases.inspect_err(|error| log::note(&ws.repo, "take the queued reviews", error))?;
    if leases.is_empty() {
        return Ok(());
    }
    log::or_note(&ws.repo, "adopt what reviewers leave running", platform::adopt_orphans());
    std::thread::scope(|scope| {
        for (job, lease) in leases {
            let (queue, id) = (&queue, job.run.id);
            let attend =
                move |home: &Workspace| Worker { ws, home, queue, id, lease: &lease }.attend();
            scope.spawn(move || ws.in_work_tree(&job.request.dir, attend));
        }
    });
    log::or_note(&ws.repo, "remove a deleted repository's checkout", remove_orphans(&ws.repo));
    log::or_note(&ws.repo, "pack loose objects", ws.repo.maintain());
    Ok(())
}

/// Whether a hook's job has to wait because its work tree is in the middle of a rebase.
pub fn is_held_by_rebase(ws: &Workspace, job: &Job) -> bool {
    job.is_pending()
        && job.request.is_from_hook()
        && ws.in_work_tree(&job.request.dir, |ws| ws.repo.is_rebasing())
}

pub struct Worker<'a> {
    pub ws: &'a Workspace,
    /// The work tree that the job came from, where its reviewer may be installed.
    pub home: &'a Workspace,
    pub queue: &'a Queue,
    pub id: RunId,
    pub lease: &'a Lease,
}

impl Worker<'_> {
    /// Nobody sees a worker's errors, so they end the run as its cause of failure.
    fn attend(&self) {
        let reviewed =
            self.await_turn().and_then(|job| job.map(|job| Review::perform(self, job)).transpose());
        let Err(error) = reviewed else { return };
        let Some(job) = self.queue.job(self.id) else {
            return log::note(&self.ws.repo, "finish a review", &error);
        };
        if log::or_note(
            &self.ws.repo,
            "record a failed review",
            self.record_failure(job.clone(), &error),
        )
        .is_none()
        {
            // The next command finds it abandoned, and tries again.
            let abandoned = self
                .queue
                .lock()
                .and_then(|guard| guard.save(&Job { stage: Stage::Reviewing, ..job }));
            log::or_note(&self.ws.repo, "give up a review", abandoned);
        }
    }

    fn record_failure(
        &self,
        Job { request, mut run, .. }: Job,
        error: &anyhow::Error,
    ) -> Result<()> {
        let cause = printable(&redact(&format!("{error:#}"))).into_owned();
        run.usage = ReviewerState::load(self.ws, &run.reviewer)?.usage(self.id);
        let run = run.with_ending(Ending::Failed { cause });
        leave_queue(
            self.ws,
            self.queue,
            &request,
            record(self.ws, self.queue, &request, run, None)?,
        )
    }

    /// `None` if the job turns out not to need a reviewer, or has been taken off the queue.
    fn await_turn(&self) -> Result<Option<Job>> {
        let since = Instant::now();
        while let Some(job) = self.queue.job(self.id).filter(Job::is_pending) {
            if is_held_by_rebase(self.home, &job) {
                if since.elapsed() > REBASE_PATIENCE {
                    break;
                }
            } else if self.may_start(&job) {
                let guard = self.queue.lock()?;
                if guard.job(self.id).as_ref() == Some(&job) && self.may_start(&job) {
                    return self.claim(&guard, job);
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
        let is_sibling = |it: &&Job| {
            it.run.reviewer == job.run.reviewer && it.request.change.name == job.request.change.name
        };
        let slots = self.home.settings().map_or(1, |settings| settings.jobs);
        let quiet = job.request.reviewer.quiet_seconds.try_into().unwrap_or(i64::MAX);
        let wait = Wait {
            quiet_since,
            quiet: SignedDuration::from_secs(quiet),
            sibling_started: running.iter().filter(is_sibling).map(|it| it.run.started).max(),
            free_slots: slots.saturating_sub(running.len()),
        };
        wait.is_over(Timestamp::now())
    }

    /// A hook's request may be old by now: the settings, and the branch, are read again.
    fn claim(&self, guard: &QueueGuard, job: Job) -> Result<Option<Job>> {
        let (ws, mut request) = (self.ws, job.request.clone());
        if request.is_from_hook() {
            let name = request.change.name.clone();
            let tip = ws.repo.tip_of_change(&request.change)?;
            let is_present = tip.is_some() || Reachability::new(ws).is_present(&job.run)?;
            let reviewer = match Settings::load(&ws.repo)?.reviewer(&request.reviewer.name) {
                Ok(reviewer) if is_present => reviewer.clone(),
                found => {
                    let ending = cancellation(
                        CancelReason::Obsolete,
                        found.err().map(|error| error.to_string()),
                    );
                    return conclude(ws, guard, &request, job.run.with_ending(ending))
                        .map(|()| None);
                }
            };
            let change = change::on_branch(
                ws,
                tip.map_or(Ok(request.change.head), |tip| ws.repo.snapshot(tip))?,
                name,
            )?;
            request = JobRequest::new(
                self.home,
                reviewer,
                request.goal,
                change,
                request.trigger,
                request.asked,
            )?;
        }
        self.lease.touch();
        claim(ws, guard, &job, request)
    }
}
