//! Whether every required reviewer has reviewed a change.

use anyhow::Result;
use itertools::Itertools;

use super::Shortfall;
use crate::model::{CommitId, ReviewerName, Run, RunId};
use crate::service::runs;
use crate::service::threads::address::judgment_of;
use crate::service::threads::predecessors::{ByReviewer, Standpoint};
use crate::text::counted;
use crate::workspace::Workspace;

/// A reviewer that has been silent for longer than this is taken to be out of use.
const RECENT_SECONDS: i64 = 14 * 24 * 60 * 60;

/// Configured reviewers are required unless optional. With none configured, those on this line are.
pub fn shortfalls(
    ws: &Workspace,
    on_this_line: Vec<ReviewerName>,
    base: Option<CommitId>,
    head: CommitId,
    is_base_named: bool,
) -> Result<Vec<Shortfall>> {
    let settings = ws.settings()?;
    let configured = settings.all().collect_vec();
    let required = match configured.as_slice() {
        [] => with_failed(ws, on_this_line, head)?,
        _ => configured.iter().filter(|it| !it.optional).map(|it| it.name.clone()).collect_vec(),
    };
    if configured.is_empty() && required.is_empty() {
        let may_be_shared = !ws.repo.remote_names().is_empty() && ws.ledger()?.arrivals()? == 0;
        let hint = match may_be_shared {
            true => "git review init, or fetch your team's reviews: git review sync --fetch-only",
            false => "git review init",
        };
        return Ok(vec![Shortfall::general("no reviewer is set up, and none has run", hint)]);
    }
    let mut shortfalls = Vec::new();
    for reviewer in required {
        let uncovered = runs::uncovered(ws, &reviewer, base, head)?;
        if !uncovered.is_empty() {
            let message =
                format!("{reviewer} has not reviewed {}", counted(uncovered.len(), "commit"));
            let hint = match (configured.as_slice(), base.filter(|_| is_base_named)) {
                ([], _) => format!("git review import REPORT --reviewer {reviewer}"),
                _ if settings.untrusted.iter().any(|it| it.name == reviewer) => {
                    "git review trust".into()
                }
                (_, Some(base)) => format!(
                    "git review run {}..{} --reviewer {reviewer}",
                    base.short(),
                    head.short()
                ),
                (_, None) => format!("git review run --reviewer {reviewer}"),
            };
            shortfalls.push(Shortfall { reviewer: Some(reviewer), message, hint });
        } else if let Some(run) = run_without_judgment(ws, &reviewer, head)? {
            let message = format!("the findings of run {} are missing", run.short());
            shortfalls.push(Shortfall::general(message, "git review doctor"));
        }
    }
    Ok(shortfalls)
}

/// Setting up one reviewer frees the gate of all others. Warns of those that were in use here and
/// have fallen behind.
pub fn unrequired(ws: &Workspace, at: &Standpoint, reviewers: &ByReviewer) -> Result<Vec<String>> {
    let configured = ws.settings()?.all().map(|reviewer| &reviewer.name).collect_vec();
    let now = ws.repo.existing_commit(at.snapshot.commit)?.time;
    let mut warnings = Vec::new();
    for (name, from) in reviewers.iter().filter(|(name, _)| !configured.contains(name)) {
        let judgments = || from.lines.iter().map(|(judgment, _)| judgment);
        let is_behind = judgments().all(|it| it.snapshot.tree != at.snapshot.tree)
            && judgments().any(|it| now.saturating_sub(it.lineage.commit_time) < RECENT_SECONDS);
        if is_behind && !configured.is_empty() {
            warnings.push(format!(
                "{name} has reviewed earlier commits but not this one, and is not required here \
                 (git review reviewers)"
            ));
        }
    }
    Ok(warnings)
}

/// Adds the reviewers that have no judgment here because their runs here failed.
fn with_failed(
    ws: &Workspace,
    mut reviewers: Vec<ReviewerName>,
    head: CommitId,
) -> Result<Vec<ReviewerName>> {
    let (ledger, tree) = (ws.ledger()?, ws.repo.snapshot(head)?.tree);
    let names = ws.names()?;
    for name in ledger.reviewers()? {
        if reviewers.contains(names.current(&name)) {
            continue;
        }
        let latest =
            ledger.runs(Some(&name), Some(1))?.pop().filter(|run| !run.ending.is_complete());
        let is_behind = |run: Run| {
            anyhow::Ok(!run.scope.head.dirty && ws.repo.is_ancestor(run.scope.head.commit, head)?)
        };
        if !ledger.runs_at_tree(&name, tree)?.is_empty() || latest.map_or(Ok(false), is_behind)? {
            reviewers.push(names.current(&name).clone());
        }
    }
    Ok(reviewers)
}

/// A run holds no findings itself, so one whose judgment is lost would read as clean.
fn run_without_judgment(
    ws: &Workspace,
    reviewer: &ReviewerName,
    head: CommitId,
) -> Result<Option<RunId>> {
    let runs = ws.ledger()?.runs_at_tree(reviewer, ws.repo.snapshot(head)?.tree)?;
    for run in runs.iter().filter(|run| run.findings > 0 && run.ending.is_complete()) {
        if judgment_of(ws, run.id)?.is_none() {
            return Ok(Some(run.id));
        }
    }
    Ok(None)
}
