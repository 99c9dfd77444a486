//! `check`: whether a change may pass.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::address::judgment_of;
use super::inherited::Touched;
use super::listing::{Line, Tracked, list};
use super::standpoint::Standpoint;
use crate::ledger::Problem;
use crate::model::{CommitId, ListedThread, ReviewerName, Run, RunId, Severity, Snapshot, counted};
use crate::policy::gate::{GateVerdict, blocks, verdict};
use crate::service::{Workspace, runs};

/// `doctor` names the rest.
const NAMED_PROBLEMS: usize = 10;

#[derive(Clone, Debug, Default)]
pub struct CheckRequest {
    /// Another commit than HEAD, and the branch or pull request that it stands for.
    pub at: Option<CommitId>,
    pub change: Option<String>,
    pub base: Option<String>,
    pub fail_on: Option<Severity>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Gate {
    pub verdict: GateVerdict,
    pub commit: Option<CommitId>,
    /// `None` on the default branch, where every thread counts but the inherited.
    pub base: Option<CommitId>,
    pub fail_on: Severity,
    pub blockers: Vec<ListedThread>,
    /// Why the change does not count as reviewed.
    pub shortfalls: Vec<Shortfall>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Shortfall {
    pub reviewer: Option<ReviewerName>,
    pub message: String,
    /// What to do about it.
    pub hint: String,
}

impl Shortfall {
    fn general(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { reviewer: None, message: message.into(), hint: hint.into() }
    }
}

/// A change's active threads, and what its reviews lack.
pub(super) struct Assessment {
    pub at: Option<Standpoint>,
    pub base: Option<CommitId>,
    pub fail_on: Severity,
    /// Not if the base could not be found: no thread can then be laid at this change's door.
    pub can_block: bool,
    /// Those that the change brought.
    pub own: Vec<Tracked>,
    /// Those that were active before it.
    pub earlier: Vec<Tracked>,
    pub warnings: Vec<String>,
    pub shortfalls: Vec<Shortfall>,
}

pub fn check(ws: &Workspace, request: &CheckRequest) -> Result<Gate> {
    let Assessment { at, base, fail_on, can_block, mut own, shortfalls, .. } = assess(ws, request)?;
    own.retain(|tracked| can_block && is_blocker(tracked, fail_on));
    Ok(Gate {
        verdict: verdict(own.len(), shortfalls.len()),
        commit: at.map(|at| at.snapshot.commit),
        base,
        fail_on,
        blockers: list(ws, &mut own)?,
        shortfalls,
    })
}

pub(super) fn is_blocker(tracked: &Tracked, fail_on: Severity) -> bool {
    blocks(tracked.weight.state, tracked.thread.severity, fail_on)
}

pub(super) fn assess(ws: &Workspace, request: &CheckRequest) -> Result<Assessment> {
    let fail_on = request.fail_on.map_or_else(|| anyhow::Ok(ws.settings()?.fail_on), Ok)?;
    let at = Standpoint::find(ws, request.at, request.change.as_deref())?;
    let (own, earlier, shortfalls) = Default::default();
    let warnings = ws.settings()?.warnings.clone();
    let mut assessment = Assessment {
        at: at.clone(),
        base: None,
        can_block: false,
        fail_on,
        own,
        earlier,
        warnings,
        shortfalls,
    };
    let Some(at) = at else {
        assessment.shortfalls.push(Shortfall::general("there is no commit yet", "git commit"));
        return Ok(assessment);
    };
    let Line { reviewers, mut threads } = Line::at(ws, &at, false, None)?;
    threads.retain(|tracked| tracked.weight.state.is_active());
    match find_base(ws, &at, request.base.as_deref())? {
        Ok(base) => {
            assessment.base = base.map(|base| base.commit);
            assessment.can_block = true;
            (assessment.earlier, assessment.own) = split_at_base(ws, threads, base, &at)?;
            assessment.shortfalls = coverage(
                ws,
                reviewers,
                assessment.base,
                at.snapshot.commit,
                request.base.is_some(),
            )?;
        }
        Err(shortfall) => {
            (assessment.earlier, assessment.own) = split_at_base(ws, threads, None, &at)?;
            assessment.shortfalls.push(shortfall);
        }
    }
    let problems = ws.problems()?;
    let unreadable = |it: &Problem| format!("record {} was skipped: {}", it.record, it.why);
    let (blocking, harmless): (Vec<_>, Vec<_>) = problems.iter().partition(|it| it.blocks);
    let blocking = blocking.into_iter().take(NAMED_PROBLEMS).map(unreadable);
    assessment
        .shortfalls
        .extend(blocking.map(|message| Shortfall::general(message, "git review doctor")));
    assessment.warnings.extend(harmless.into_iter().take(NAMED_PROBLEMS).map(unreadable));
    Ok(assessment)
}

fn find_base(
    ws: &Workspace,
    at: &Standpoint,
    named: Option<&str>,
) -> Result<Result<Option<Snapshot>, Shortfall>> {
    let (repo, head) = (&ws.repo, at.snapshot.commit);
    let base = match named {
        Some(named) => {
            repo.resolve(named).ok().map(|base| repo.merge_base(base, head)).transpose()?.flatten()
        }
        None if at.is_on_default_branch(repo)? => return Ok(Ok(None)),
        None => match repo.fork_point(head)? {
            // A detached checkout of the default branch, as in CI.
            Some(fork) if fork == head && at.change.is_none() => return Ok(Ok(None)),
            fork => fork,
        },
    };
    if let Some(base) = base {
        return Ok(Ok(Some(repo.snapshot(base)?)));
    }
    let message =
        format!("cannot find where this change left {}", named.unwrap_or("the default branch"));
    let hint = if repo.is_shallow() {
        "fetch the base branch and deepen this clone: git fetch --unshallow"
    } else {
        "give --base REV, or name it for good: git config review.defaultBranch NAME"
    };
    Ok(Err(Shortfall::general(message, hint)))
}

/// The threads that were active at the base, and the others.
fn split_at_base(
    ws: &Workspace,
    threads: Vec<Tracked>,
    base: Option<Snapshot>,
    at: &Standpoint,
) -> Result<(Vec<Tracked>, Vec<Tracked>)> {
    let Some(base) = base.filter(|_| !threads.is_empty()) else {
        return Ok(threads.into_iter().partition(|tracked| tracked.thread.inherited));
    };
    let before = Line::at(ws, &Standpoint { snapshot: base, change: None }, false, None)?.threads;
    let active = before.iter().filter(|tracked| tracked.weight.state.is_active());
    let active: FxHashSet<_> =
        active.flat_map(|it| it.thread.aliases.iter().chain([&it.id])).collect();
    let mut touched = None;
    let (mut earlier, mut own) = (Vec::new(), Vec::new());
    for tracked in threads {
        let mut predates =
            tracked.thread.aliases.iter().chain([&tracked.id]).any(|id| active.contains(id));
        if !predates && tracked.thread.inherited {
            // The base may never have been reviewed, and may lie before the reviewer's first run.
            let touched = match &mut touched {
                Some(touched) => touched,
                None => touched.insert(Touched::between(&ws.repo, base.tree, at.snapshot.tree)?),
            };
            predates = !touched.includes(&tracked.thread)?;
        }
        if predates { &mut earlier } else { &mut own }.push(tracked);
    }
    Ok((earlier, own))
}

/// Configured reviewers are required unless optional. With none configured, those on this line are.
fn coverage(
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
        return Ok(vec![Shortfall::general(
            "no reviewer is set up, and none has run",
            "git review init",
        )]);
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
