//! The commits that a reviewer has yet to cover.

use anyhow::Result;

use super::lines::{line_between, own_step};
use super::witnesses::{CoveringRuns, Whose};
use crate::model::{CommitId, ReviewerName};
use crate::rules::runs::{Evidence, Line, Reach};
use crate::workspace::Workspace;

/// The commits of `base..head` that no completed run covers. With no base, only `head` counts.
pub fn uncovered(
    ws: &Workspace,
    reviewer: &ReviewerName,
    base: Option<CommitId>,
    head: CommitId,
) -> Result<Vec<CommitId>> {
    let configured = ws.settings()?.all().find(|it| it.name == *reviewer);
    let latest = ws.ledger()?.runs(Some(reviewer), Some(1))?.pop();
    let line = match base {
        Some(base) => line_between(&ws.repo, base, head)?,
        None if ws.repo.is_shallow_edge(head)? => head_alone(ws, head)?,
        None => own_step(&ws.repo, head)?,
    };
    let Some(latest) = latest else {
        let earlier = line.steps.iter().map(|step| step.snapshot.commit).filter(|&it| it != head);
        return Ok(earlier.chain([head]).collect());
    };
    let unknown = Whose { reviewer, kind: latest.reviewer_kind, policy: None, imports: true };
    let witnesses = CoveringRuns::new(ws, configured.map_or(unknown, Whose::or_imported), &[]);
    uncovered_in(&line, &witnesses, base.is_none())
}

/// With no parent to compare with, any run at the head's tree will do.
pub fn head_alone(ws: &Workspace, head: CommitId) -> Result<Line> {
    let head = ws.repo.snapshot(head)?;
    Ok(Line::direct(Some(head), head))
}

/// If `must_be_seen`, it is not enough that the head changes nothing: a run has to vouch for it.
pub fn uncovered_in(
    line: &Line,
    witnesses: &CoveringRuns,
    must_be_seen: bool,
) -> Result<Vec<CommitId>> {
    let reach = Reach::of(line, witnesses)?;
    match line.head().filter(|_| must_be_seen && reach.is_complete()) {
        Some(head)
            if witnesses.at_tree(head.tree)?.is_empty() && reach.reuse()?.originals.is_empty() =>
        {
            Ok(vec![head.commit])
        }
        _ => Ok(reach.uncovered()),
    }
}
