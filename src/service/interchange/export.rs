//! Gathers what the exports write.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::formats::write::{Export, History};
use crate::model::{CommitId, ListedThread, ThreadId};
use crate::service::threads::{self, CheckRequest, Filter};
use crate::workspace::Workspace;

/// The page's charts go back this many runs.
const CHARTED_RUNS: usize = 20_000;

pub fn export(ws: &Workspace, filter: &Filter) -> Result<Export> {
    assemble(ws, threads::findings(ws, filter)?, filter)
}

pub fn export_with_history(ws: &Workspace, filter: &Filter) -> Result<(Export, History)> {
    let details = threads::details(ws, filter)?.into_iter();
    let (listed, threads) =
        details.map(|it| (it.listed, (it.history, it.superseded_decisions))).unzip();
    let mut runs = ws.ledger()?.runs(None, Some(CHARTED_RUNS))?;
    runs.retain(|run| filter.reviewer.as_ref().is_none_or(|only| *only == run.reviewer));
    Ok((assemble(ws, listed, filter)?, History { threads, runs }))
}

fn assemble(ws: &Workspace, threads: Vec<ListedThread>, filter: &Filter) -> Result<Export> {
    let request = CheckRequest {
        change: filter.change.clone(),
        fail_on: None,
        reviewers: filter.reviewer.iter().cloned().collect(),
    };
    let gate = threads::check(ws, &request)?;
    let new = gate.commit.map(|commit| first_sightings(ws, commit, &threads)).transpose()?;
    let mut export =
        Export { new: new.unwrap_or_default(), ..Export::of(&gate, ws.repo.branch()?, threads) };
    let never_ran = |only| anyhow::Ok(ws.ledger()?.runs(Some(only), Some(1))?.is_empty());
    if let Some(only) = &filter.reviewer
        && export.unreviewed.is_empty()
        && export.threads.is_empty()
        && never_ran(only)?
    {
        export.unreviewed.push(format!("{only} has never run"));
    }
    Ok(export)
}

/// A thread that a later run has only carried is no longer new, though it was seen just once.
fn first_sightings(
    ws: &Workspace,
    commit: CommitId,
    threads: &[ListedThread],
) -> Result<FxHashSet<ThreadId>> {
    let tree = ws.repo.snapshot(commit)?.tree;
    let once = threads.iter().filter(|thread| thread.first_sighting);
    let mut new = FxHashSet::default();
    for (reviewer, threads) in once.into_group_map_by(|thread| &thread.reviewer) {
        let runs = ws.ledger()?.runs_at_tree(reviewer, tree)?;
        let is_latest =
            |it: &&ListedThread| runs.is_empty() || runs.iter().any(|run| run.id == it.run);
        new.extend(threads.into_iter().filter(is_latest).map(|thread| thread.thread));
    }
    Ok(new)
}
