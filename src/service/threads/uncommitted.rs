//! What reviews of uncommitted work have found, for status to show beside HEAD's threads.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::status::worst;
use crate::history::{Closed, ThreadList, Tracked, count_defects, group_all};
use crate::ledger::By;
use crate::model::{Change, ListedThread, RunId};
use crate::rules::gate::blocks;
use crate::workspace::Workspace;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Uncommitted {
    /// Each reviewer's latest run on it. The files may have been edited since.
    pub runs: Vec<RunId>,
    /// When the latest of those started.
    #[schemars(with = "String")]
    pub reviewed: Timestamp,
    /// Whether each of them examined all that it was given.
    pub complete: bool,
    /// The defects that it brought, and HEAD does not have.
    pub open: usize,
    pub blocking: usize,
    /// The worst of the open ones.
    pub threads: Vec<ListedThread>,
}

/// `None` if there is no such review, or its files have since been stashed or restored.
pub(super) fn uncommitted(
    ws: &Workspace,
    change: &Change,
    at_head: &[Tracked],
) -> Result<Option<Uncommitted>> {
    let ledger = ws.ledger()?;
    let mut runs = Vec::new();
    for judgment in ledger.judgments(By::DraftOn(change.head.commit))? {
        if let Some(run) = judgment.cause.run() {
            runs.extend(ledger.run(run)?.filter(|run| run.scope.change == change.name));
        }
    }
    if runs.is_empty() || ws.repo.work_dir().is_none() {
        return Ok(None);
    }
    let edited = ws.repo.uncommitted_paths()?;
    runs.sort_by_key(|run| std::cmp::Reverse(run.started));
    let latest = runs.iter().unique_by(|run| &run.reviewer);
    let runs =
        latest.filter(|run| run.scope.paths.iter().any(|it| edited.contains(it))).collect_vec();
    let Some(newest) = runs.first() else { return Ok(None) };

    let known: FxHashSet<_> = at_head.iter().filter(|it| it.is_own()).map(|it| it.id).collect();
    let (mut threads, mut complete) = (Vec::new(), true);
    for run in &runs {
        let draft = Change { head: run.scope.head, ..change.clone() };
        let list = ThreadList::of(ws, &draft)?;
        threads.extend(list.load_own(list.reviewers(Some(&run.reviewer))?, Closed::None)?.0);
        complete &= crate::history::is_review(ws, run)?;
    }
    threads.retain(|it| it.is_own() && it.weight.state.is_active() && !known.contains(&it.id));
    group_all(ws, &mut threads)?;
    let threshold = ws.settings()?.fail_on;
    let is_blocker =
        |it: &&Tracked| blocks(it.origin, it.weight.state, it.thread.severity, threshold);
    Ok(Some(Uncommitted {
        runs: runs.iter().map(|run| run.id).collect(),
        reviewed: newest.started,
        complete,
        open: count_defects(&threads),
        blocking: count_defects(threads.iter().filter(is_blocker)),
        threads: worst(ws, &threads)?,
    }))
}
