//! The jobs of one clone, shared by all of its work trees.

use std::cmp::Reverse;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::ops::Deref;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use itertools::Itertools;

use super::files::{self, Durability};
use super::job::{Job, Stage};
use super::log;
use crate::history::LiveRun;
use crate::model::RunId;
use crate::repo::Repo;
use crate::repo::storage::create_state_folder;
use crate::text::hinted;
use crate::workspace::Workspace;

const LOGS_KEPT: usize = 50;

/// Reads the queue. Reading takes no lock and writes nothing.
pub struct Queue {
    dir: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    Alive,
    /// No worker holds the job's lock.
    Free,
    /// The lock cannot be tested from here.
    Unknown,
}

/// A worker's proof of life for one job. The system frees it however the worker ends.
pub struct Lease(File);

impl Lease {
    /// Tells readers that the reviewer has shown a sign of life.
    pub fn touch(&self) {
        // If this fails the run only shows as inactive. Its worker keeps its own time.
        let _ = self.0.set_modified(SystemTime::now());
    }
}

impl Queue {
    pub fn of(repo: &Repo) -> Self {
        Self::in_folder(repo.state_dir())
    }

    pub(super) fn in_folder(dir: PathBuf) -> Self {
        Self { dir }
    }

    /// Newest first.
    pub fn jobs(&self) -> Vec<Job> {
        let paths = self.job_files();
        let jobs = paths.iter().filter_map(|path| files::read::<Job>(path));
        jobs.sorted_by_key(|job| Reverse(job.run.started)).collect()
    }

    pub(super) fn job_files(&self) -> Vec<PathBuf> {
        files::list(&self.dir.join("jobs"))
    }

    pub fn job(&self, id: RunId) -> Option<Job> {
        files::read(&self.job_file(id, "json"))
    }

    /// A job that cannot be read is lost, and its commit then shows as unreviewed.
    pub(super) fn remove_damaged_jobs(&self, repo: &Repo) -> Result<()> {
        for path in self.job_files() {
            if let Err(error) = files::try_read::<Job>(&path) {
                log::note(repo, "read a queued review", &error);
                files::remove(&path)?;
            }
        }
        Ok(())
    }

    /// A lock is seen across containers and sandboxes, where a process id means nothing.
    pub fn liveness(&self, id: RunId) -> Liveness {
        match File::open(self.job_file(id, "lock")).map(|file| file.try_lock_shared()) {
            Ok(Ok(())) => Liveness::Free,
            Ok(Err(TryLockError::WouldBlock)) => Liveness::Alive,
            Err(error) if error.kind() == ErrorKind::NotFound => Liveness::Free,
            Ok(Err(TryLockError::Error(_))) | Err(_) => Liveness::Unknown,
        }
    }

    /// Whether a job has started, and has no worker any more.
    pub fn is_abandoned(&self, job: &Job) -> bool {
        job.stage == Stage::Reviewing && self.liveness(job.run.id) == Liveness::Free
    }

    /// Whether some job waits for a worker to take it.
    pub fn has_unattended_job(&self) -> bool {
        self.jobs().iter().any(|job| self.is_unattended(job))
    }

    pub fn is_unattended(&self, job: &Job) -> bool {
        job.is_pending() && self.liveness(job.run.id) == Liveness::Free
    }

    /// How long ago the job's reviewer last showed a sign of life.
    pub fn silence(&self, id: RunId) -> Duration {
        let touched = self.job_file(id, "lock").metadata().and_then(|it| it.modified());
        touched.ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
    }

    /// `Some` if the user has asked the job to stop, with their note if they left one.
    pub fn stop_request(&self, id: RunId) -> Option<Option<String>> {
        files::read(&self.job_file(id, "stop"))
    }

    /// Where a reviewer's raw output is kept. It never enters the ledger.
    pub fn log_file(&self, id: RunId) -> PathBuf {
        self.dir.join("logs").join(format!("{id}.log"))
    }

    /// Makes room for one more log.
    pub fn prune_logs(&self) -> Result<()> {
        let folder = self.dir.join("logs");
        create_state_folder(&folder)?;
        let logs = fs::read_dir(folder)?.flatten();
        let dated =
            logs.filter_map(|log| Some((log.metadata().ok()?.modified().ok()?, log.path())));
        Ok(dated.sorted().rev().skip(LOGS_KEPT - 1).try_for_each(|(_, log)| files::remove(&log))?)
    }

    /// Waits for the one lock under which runs are found, claimed and ended.
    pub fn lock(&self) -> Result<QueueGuard<'_>> {
        let path = self.dir.join("queue.lock");
        let locked = files::open_lock(&path).and_then(|file| file.lock().map(|()| file));
        let lock = locked.map_err(|error| {
            let message = format!("cannot lock {}: {error}", path.display());
            hinted(
                message,
                "use a shell that may write to the repository; `git review runs` only reads",
            )
        })?;
        Ok(QueueGuard { queue: self, _lock: lock })
    }

    /// The right to take the events of hooks, until it is dropped. `None` if another has it.
    pub(super) fn take_intake(&self) -> Result<Option<File>> {
        let file = files::open_lock(&self.dir.join("intake.lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    fn job_file(&self, id: RunId, extension: &str) -> PathBuf {
        self.dir.join("jobs").join(format!("{id}.{extension}"))
    }
}

/// The queue while its lock is held: the only way to change it.
pub struct QueueGuard<'a> {
    queue: &'a Queue,
    _lock: File,
}

impl Deref for QueueGuard<'_> {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        self.queue
    }
}

impl QueueGuard<'_> {
    pub fn save(&self, job: &Job) -> Result<()> {
        files::write(&self.job_file(job.run.id, "json"), job, Durability::Synced)
    }

    /// Every file is named by its run, so a late run cannot remove a newer one's.
    pub fn remove(&self, id: RunId) -> Result<()> {
        let paths = ["json", "lock", "stop"].map(|extension| self.job_file(id, extension));
        Ok(paths.iter().try_for_each(|path| files::remove(path))?)
    }

    /// Takes every pending job that no worker has.
    pub fn lease_unattended(&self) -> Result<Vec<(Job, Lease)>> {
        let unattended = self.jobs().into_iter().filter(|job| self.is_unattended(job));
        unattended.map(|job| self.lease(job.run.id).map(|lease| (job, lease))).collect()
    }

    pub(super) fn lease(&self, id: RunId) -> Result<Lease> {
        let file = files::open_lock(&self.job_file(id, "lock"))?;
        // Only a reader's brief test can be in the way.
        file.lock()?;
        Ok(Lease(file))
    }

    pub fn ask_to_stop(&self, id: RunId, note: Option<&str>) -> Result<()> {
        files::write(&self.job_file(id, "stop"), &note, Durability::Cached)
    }
}

/// The jobs of the queue at one moment, less those that the ledger already has.
pub struct Unended {
    pub queue: Queue,
    pub jobs: Vec<Job>,
    /// Those whose worker has died. They are lost, though no record says so yet.
    pub lost: Vec<RunId>,
}

impl Unended {
    pub fn read(ws: &Workspace) -> Result<Self> {
        let queue = Queue::of(&ws.repo);
        let queued = queue.jobs();
        let lost = queued.iter().filter(|it| queue.is_abandoned(it)).map(|it| it.run.id).collect();
        // A worker records its run before it lets go of the lock, so the ledger is read last.
        if !queued.is_empty() {
            ws.ledger()?.refresh()?;
        }
        let mut jobs = Vec::new();
        for job in queued {
            if ws.ledger()?.run(job.run.id)?.is_none() {
                jobs.push(job);
            }
        }
        Ok(Self { queue, jobs, lost })
    }

    /// The runs that another may adopt: those that have really started, and their duplicates.
    pub fn live_runs(&self) -> Vec<LiveRun> {
        let is_going = |id| !self.lost.contains(&id) && self.queue.stop_request(id).is_none();
        let started = self.jobs.iter().filter(|job| !job.is_pending() && is_going(job.run.id));
        started.map(Job::to_live_run).collect()
    }
}
