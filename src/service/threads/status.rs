//! Status: what is open at HEAD, what is running, and what is unreviewed.

use anyhow::Result;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::check::{CheckRequest, Checked, checked};
use super::uncommitted::{Uncommitted, uncommitted};
use crate::history::change::Selector;
use crate::history::{Tracked, list};
use crate::model::{CommitId, GateVerdict, ListedThread, ReviewerActivity, Shortfall};
use crate::runner;
use crate::service::sharing;
use crate::workspace::Workspace;

/// Status lists this many threads, and counts the rest.
const LISTED: usize = 20;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Overview {
    pub branch: Option<String>,
    pub commit: Option<CommitId>,
    /// What `check` would say.
    pub verdict: GateVerdict,
    /// The active threads that this change brought.
    pub open: usize,
    pub blocking: usize,
    /// The worst of the open ones.
    pub threads: Vec<ListedThread>,
    /// What reviews of uncommitted work found. It has no part in the other fields.
    pub uncommitted: Option<Uncommitted>,
    /// The other active threads. `inherited` of them were there before their reviewer was, and the
    /// rest are `from_base`.
    pub backlog: usize,
    pub inherited: usize,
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

pub fn status(ws: &Workspace, change: Selector) -> Result<Overview> {
    let Checked { gate, change, active } =
        checked(ws, &CheckRequest { change, ..CheckRequest::default() })?;
    let count =
        |is_counted: fn(&Tracked) -> bool| active.iter().filter(|it| is_counted(it)).count();
    let (open, inherited) = (count(Tracked::is_own), count(Tracked::is_inherited));
    Ok(Overview {
        verdict: gate.verdict,
        commit: gate.commit,
        open,
        blocking: gate.blockers.len(),
        threads: worst(ws, active.iter().filter(|it| it.is_own()))?,
        uncommitted: change.as_ref().map_or(Ok(None), |it| uncommitted(ws, it, &active))?,
        backlog: active.len() - open,
        inherited,
        from_base: active.len() - open - inherited,
        needs_you: count(Tracked::needs_person),
        reviewers: change.as_ref().map_or(Ok(Vec::new()), |change| runner::activity(ws, change))?,
        branch: change.map_or_else(|| ws.repo.branch(), |change| Ok(change.name))?,
        shortfalls: gate.shortfalls,
        unsynced: sharing::unsynced(ws)?,
        warnings: gate.warnings,
    })
}

/// As many as fit on a screen.
pub(super) fn worst<'a>(
    ws: &Workspace,
    threads: impl IntoIterator<Item = &'a Tracked>,
) -> Result<Vec<ListedThread>> {
    let worst = threads.into_iter().k_smallest_by(LISTED, |a, b| a.by_urgency(b));
    list(ws, &mut worst.cloned().collect_vec())
}
