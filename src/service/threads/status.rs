//! Status: what is open at HEAD, what is running, and what is unreviewed.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::check::{CheckRequest, Checked, checked};
use super::uncommitted::{Uncommitted, uncommitted};
use crate::history::change::Selector;
use crate::history::{Tracked, count_backlog, count_defects, list};
use crate::model::{
    CommitId, Gate, GateVerdict, ListedThread, ReviewerActivity, Shortfall, defects,
};
use crate::runner;
use crate::service::sharing;
use crate::workspace::Workspace;

/// Status lists this many defects, and counts the rest.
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
    /// The same two counts, where the threads of reviewers that agree count once.
    pub open_defects: usize,
    pub blocking_defects: usize,
    /// The threads of the worst open defects.
    pub threads: Vec<ListedThread>,
    /// What reviews of uncommitted work found. It has no part in the other fields.
    pub uncommitted: Option<Uncommitted>,
    /// The other active threads. `inherited` of them were there before their reviewer was, and the
    /// rest are `from_base`.
    pub backlog: usize,
    pub inherited: usize,
    pub from_base: usize,
    /// The backlog, where the threads of reviewers that agree count once. `None` if several
    /// reviewers have more than 1,000 threads there: `findings` groups those.
    pub backlog_defects: Option<usize>,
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
    Ok(status_with_gate(ws, change)?.0)
}

pub fn status_with_gate(ws: &Workspace, change: Selector) -> Result<(Overview, Gate)> {
    let Checked { gate, change, mut active, unread } =
        checked(ws, &CheckRequest { change, ..CheckRequest::default() })?;
    let backlog_defects = count_backlog(ws, &mut active, &unread)?;
    let counted = unread.total();
    let count =
        |is_counted: fn(&Tracked) -> bool| active.iter().filter(|it| is_counted(it)).count();
    let (open, inherited) =
        (count(Tracked::is_own), count(Tracked::is_inherited) + counted.inherited);
    let backlog = active.len() - open + counted.active;
    let overview = Overview {
        verdict: gate.verdict,
        commit: gate.commit,
        open,
        blocking: gate.blockers.len(),
        open_defects: count_defects(active.iter().filter(|it| it.is_own())),
        blocking_defects: defects(&gate.blockers).count(),
        threads: worst(ws, active.iter().filter(|it| it.is_own()))?,
        uncommitted: change.as_ref().map_or(Ok(None), |it| uncommitted(ws, it, &active))?,
        backlog,
        inherited,
        from_base: backlog - inherited,
        backlog_defects,
        needs_you: count(Tracked::needs_person),
        reviewers: change.as_ref().map_or(Ok(Vec::new()), |change| runner::activity(ws, change))?,
        branch: change.map_or_else(|| ws.repo.branch(), |change| Ok(change.name))?,
        shortfalls: gate.shortfalls.clone(),
        unsynced: sharing::unsynced(ws)?,
        warnings: gate.warnings.clone(),
    };
    Ok((overview, gate))
}

/// As many as fit on a screen.
pub(super) fn worst<'a>(
    ws: &Workspace,
    threads: impl IntoIterator<Item = &'a Tracked>,
) -> Result<Vec<ListedThread>> {
    let threads = threads.into_iter().collect_vec();
    let largest_group = threads.iter().map(|it| it.agreeing.len() + 1).max().unwrap_or(1);
    let mut shown = FxHashSet::default();
    let worst = threads.iter().k_smallest_by(LISTED * largest_group, |a, b| a.by_urgency(b));
    let rows = worst.filter(|it| it.is_first_of_group(&mut shown)).take(LISTED).collect_vec();
    let rows: FxHashSet<_> = rows.into_iter().map(|it| it.id).chain(shown).collect();
    list(ws, &mut threads.into_iter().filter(|it| rows.contains(&it.id)).cloned().collect_vec())
}
