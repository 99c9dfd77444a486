//! Status: what is open at HEAD, what is running, and what is unreviewed.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::gate::{Assessment, CheckRequest, Shortfall, assess, is_blocker};
use super::listing::{list, sort};
use crate::model::{CommitId, ListedThread};
use crate::policy::gate::{GateVerdict, verdict};
use crate::service::runs::{self, ReviewerActivity};
use crate::service::{Workspace, sharing};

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
    /// Records that the remote lacks. `None` if no remote is set up.
    pub unsynced: Option<usize>,
    /// What is amiss in the settings or the ledger.
    pub warnings: Vec<String>,
}

pub fn status(ws: &Workspace) -> Result<Overview> {
    let Assessment { at, fail_on, can_block, mut own, earlier, shortfalls, warnings, .. } =
        assess(ws, &CheckRequest::default())?;
    let (open, blocking) =
        (own.len(), own.iter().filter(|it| can_block && is_blocker(it, fail_on)).count());
    let needs_you = own.iter().chain(&earlier).filter(|tracked| tracked.needs_person()).count();
    let inherited = earlier.iter().filter(|tracked| tracked.thread.inherited).count();
    sort(&mut own);
    own.truncate(LISTED);
    Ok(Overview {
        branch: ws.repo.branch()?,
        commit: at.map(|at| at.snapshot.commit),
        verdict: verdict(blocking, shortfalls.len()),
        open,
        blocking,
        threads: list(ws, &mut own)?,
        inherited,
        from_base: earlier.len() - inherited,
        needs_you,
        reviewers: runs::activity(ws)?,
        shortfalls,
        unsynced: sharing::unsynced(ws)?,
        warnings,
    })
}
