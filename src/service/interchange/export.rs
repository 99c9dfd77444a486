//! Gathers what the exports write.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::formats::write::{Counts, Export, Page, ReviewerRow, Summary};
use crate::history::{CoveringRuns, Whose, commits, predecessors};
use crate::model::{ActivityState, CommitId, ListedThread, ThreadId};
use crate::service::threads::{self, CheckRequest, Filter, Selector};
use crate::text::counted;
use crate::workspace::Workspace;

/// The page's charts go back this many runs.
const CHARTED_RUNS: usize = 20_000;

pub fn export(ws: &Workspace, filter: &Filter) -> Result<Export> {
    assemble(ws, threads::findings(ws, filter)?, filter)
}

pub fn export_page<'a>(ws: &'a Workspace, filter: &Filter) -> Result<(Export, Page<'a>)> {
    let listing = threads::listing(ws, filter)?.one_for_each_defect();
    let mut runs = ws.ledger()?.runs(None, Some(CHARTED_RUNS))?;
    runs.retain(|run| filter.reviewer.as_ref().is_none_or(|only| *only == run.reviewer));
    let (summary, has_active) = (summary(ws, &filter.change)?, listing.has_active());
    let rows = Box::new(listing.detailed_batches().map(|it| it.map_err(std::io::Error::other)));
    Ok((assemble(ws, Vec::new(), filter)?, Page { summary, runs, has_active, rows }))
}

fn summary(ws: &Workspace, change: &Selector) -> Result<Summary> {
    let (overview, gate) = threads::status_with_gate(ws, change.clone())?;
    let counts = Counts {
        open: overview.open_defects,
        blocking: overview.blocking_defects,
        fixed: gate.fixed.len(),
        needs_you: overview.needs_you,
        backlog: overview.backlog_defects.unwrap_or(overview.backlog),
    };
    let configured = overview.reviewers.iter().map(|it| {
        let has_shortfall =
            gate.shortfalls.iter().any(|of| of.reviewer.as_ref() == Some(&it.reviewer));
        let is_current = it.state == ActivityState::Current;
        ReviewerRow {
            name: it.reviewer.clone(),
            reviewed: is_current && !has_shortfall,
            detail: (!is_current).then(|| it.to_string()),
        }
    });
    let mut reviewers = configured.collect_vec();
    // Reviewers whose reports are imported are known only by their runs.
    if let Some(change) = change.find(ws)? {
        let line = commits::line_to_gate(&ws.repo, &change)?;
        let lacking = gate.shortfalls.iter().filter_map(|it| it.reviewer.clone());
        for name in predecessors(ws, &change)?.into_keys().chain(lacking) {
            if reviewers.iter().all(|it| it.name != name) {
                let whose = Whose::any(ws, &name)?;
                let uncovered =
                    CoveringRuns::new(ws, &whose, &[]).uncovered_of(&change, &line)?.len();
                let detail = (uncovered > 0).then(|| counted(uncovered, "commit"));
                reviewers.push(ReviewerRow { name, reviewed: uncovered == 0, detail });
            }
        }
    }
    reviewers.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Summary { gate, counts, reviewers })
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
