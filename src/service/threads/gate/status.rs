//! Status: what is open at HEAD, what is running, and what is unreviewed.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::{CheckRequest, Shortfall, assess};
use crate::model::{CommitId, ListedThread};
use crate::rules::gate::GateVerdict;
use crate::service::runs::{self, ReviewerActivity};
use crate::service::sharing;
use crate::service::threads::reading::{Tracked, list};
use crate::workspace::Workspace;

/// Status lists this many threads, and counts the rest.
const LISTED: usize = 20;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Overview {
    pub branch: Option<String>,
    pub commit: Option<CommitId>,
    /// What `check` would say.
    pub verdict: GateVerdict,
    /// The active threads that this branch brought.
    pub open: usize,
    pub blocking: usize,
    /// The worst of the open ones.
    pub threads: Vec<ListedThread>,
    /// The active threads in code that was there before its reviewer was.
    pub inherited: usize,
    /// The other threads that were already active at the base.
    pub from_base: usize,
    /// Proposals by agents, and contested decisions.
    pub needs_you: usize,
    pub reviewers: Vec<ReviewerActivity>,
    pub shortfalls: Vec<Shortfall>,
    /// Runs and decisions that the remote lacks. `None` if no remote is set up.
    pub unsynced: Option<usize>,
    /// What is amiss in the settings or the ledger.
    pub warnings: Vec<String>,
}

pub fn status(ws: &Workspace) -> Result<Overview> {
    let mut worst: Vec<Tracked> = Vec::new();
    let found = assess(ws, &CheckRequest::default(), ws.settings()?.fail_on, |own, _| {
        if worst.get(LISTED - 1).is_none_or(|last| own.by_urgency(last).is_lt()) {
            worst.insert(worst.partition_point(|it| it.by_urgency(&own).is_lt()), own);
            worst.truncate(LISTED);
        }
    })?;
    Ok(Overview {
        verdict: found.verdict(),
        commit: found.at.as_ref().map(|at| at.snapshot.commit),
        branch: found.at.map_or_else(|| ws.repo.branch(), |at| Ok(at.change))?,
        open: found.own,
        blocking: found.blocking,
        threads: list(ws, &mut worst)?,
        inherited: found.inherited,
        from_base: found.from_base,
        needs_you: found.needs_person,
        reviewers: runs::activity(ws)?,
        shortfalls: found.shortfalls,
        unsynced: sharing::unsynced(ws)?,
        warnings: found.warnings,
    })
}
