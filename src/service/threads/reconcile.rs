//! `reconcile`: stores what is missing, then reads a run's judgment back.

use crate::history::{judgment_of, listed_entries, store_joins, with_views};
use crate::model::{CommitId, ListedEntry, RecordId, ReviewerName, RunId};
use crate::runner::resolve_run;
use crate::workspace::Workspace;
use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

/// A stored judgment.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Reconciled {
    /// `None` if there is no run at all.
    pub run: Option<RunId>,
    /// `None` if the run has none: it has not ended, or it ended without a result.
    pub judgment: Option<RecordId>,
    pub reviewer: Option<ReviewerName>,
    pub commit: Option<CommitId>,
    /// The version of the matcher that made it.
    pub algorithm: Option<u32>,
    /// The judgments that it rests on.
    pub against: Vec<Against>,
    pub entries: Vec<ListedEntry>,
    /// How many joins this call stored.
    pub joins: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Against {
    pub judgment: RecordId,
    pub run: Option<RunId>,
    pub commit: CommitId,
    /// Whether it is of uncommitted work on top of `commit`.
    pub dirty: bool,
}

/// With no `run`, the latest.
pub fn reconcile(ws: &Workspace, run: Option<&str>) -> Result<Reconciled> {
    let ledger = ws.ledger()?;
    let run = match run {
        Some(run) => Some(resolve_run(ws, run)?),
        None => ledger.runs(None, Some(1))?.first().map(|run| run.id),
    };
    let joins = store_joins(ws)?;
    let Some(judgment) = run.map(|run| judgment_of(ws, run)).transpose()?.flatten() else {
        return Ok(Reconciled { run, joins, ..Reconciled::default() });
    };
    let mut against = Vec::new();
    for &id in judgment.basis.iter().chain(&judgment.follows) {
        against.extend(ledger.judgment(id)?.map(|earlier| Against {
            judgment: id,
            run: earlier.cause.run(),
            commit: earlier.snapshot.commit,
            dirty: earlier.snapshot.dirty,
        }));
    }
    Ok(Reconciled {
        run,
        judgment: Some(judgment.id),
        reviewer: Some(judgment.reviewer.clone()),
        commit: Some(judgment.snapshot.commit),
        algorithm: Some(judgment.algorithm),
        against,
        entries: listed_entries(ws, with_views(ws, judgment.id)?)?,
        joins,
    })
}
