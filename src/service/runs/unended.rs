//! The runs that the queue has and the ledger does not yet.

use anyhow::Result;

use crate::model::{Run, RunId};
use crate::runner::{Job, Queue};
use crate::workspace::Workspace;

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
    pub fn started(&self) -> Vec<Run> {
        let is_going = |id| !self.lost.contains(&id) && self.queue.stop_request(id).is_none();
        let started = self.jobs.iter().filter(|job| !job.is_pending() && is_going(job.run.id));
        started.map(|job| job.run.clone()).collect()
    }
}
