//! Whether every required reviewer has reviewed a change.

use anyhow::Result;
use itertools::Itertools;

use crate::history::{ByReviewer, CoveringRuns, Standard, Whose, commits, judgment_of};
use crate::model::{Ancestry, Change, ReviewerName, Run, Shortfall, Start, Status};
use crate::reviewers;
use crate::text::not_required;
use crate::workspace::Workspace;

/// A reviewer that has been silent for longer than this is taken to be out of use.
const RECENT_SECONDS: i64 = 14 * 24 * 60 * 60;

/// How a user gets a change reviewed.
pub struct Rerun<'a> {
    pub change: &'a Change,
    pub is_base_named: bool,
}

impl Rerun<'_> {
    pub fn command(&self, ws: &Workspace, reviewer: &ReviewerName) -> Result<String> {
        let (settings, head) = (ws.settings()?, self.change.head.commit.short());
        Ok(match self.change.base().filter(|_| self.is_base_named) {
            _ if settings.all().next().is_none() => {
                format!("git review import REPORT --reviewer {reviewer}")
            }
            _ if settings.untrusted.iter().any(|it| it.name == *reviewer) => {
                "git review trust".into()
            }
            _ if self.change.head.dirty => format!("git review run --staged --reviewer {reviewer}"),
            Some(base) => {
                format!("git review run {}..{head} --reviewer {reviewer}", base.commit.short())
            }
            None => format!("git review run --reviewer {reviewer}"),
        })
    }
}

pub fn shortfalls(
    ws: &Workspace,
    rerun: &Rerun,
    on_this_line: &ByReviewer,
) -> Result<Vec<Shortfall>> {
    let change = rerun.change;
    if let Start::Unknown(why) = &change.start {
        return Ok(vec![Shortfall::no_base(why)]);
    }
    let required = required(ws, change, on_this_line)?;
    if required.is_empty() && ws.settings()?.all().next().is_none() {
        let hint = match !ws.repo.remote_names().is_empty() && ws.ledger()?.arrivals()? == 0 {
            true => "git review init, or fetch your team's reviews: git review sync --fetch-only",
            false => "git review init",
        };
        return Ok(vec![Shortfall::general("no reviewer is set up, and none has run", hint)]);
    }
    let line = commits::line_to_gate(&ws.repo, change)?;
    let mut shortfalls = Vec::new();
    for whose in required {
        let name = whose.name();
        let uncovered = match whose.latest_run(ws)? {
            Some(_) => CoveringRuns::new(ws, &whose, &[]).uncovered_of(change, &line)?.len(),
            None => line.steps.len().max(1),
        };
        if uncovered > 0 {
            let (command, here) =
                (rerun.command(ws, name)?, whose.runs_at_tree(ws, change.head.tree)?);
            let hint = match here.first().filter(|run| run.ending.status() == Status::Failed) {
                Some(run) => format!(
                    "it failed: see why with `git review show {}`, then: {command}",
                    run.id.short()
                ),
                None => command,
            };
            shortfalls.push(Shortfall::uncovered(name, uncovered, hint));
        } else if whose.is_overruled(ws, change)? {
            shortfalls.push(Shortfall::overruled(name, rerun.command(ws, name)?));
        }
        // A run holds no findings itself, so one whose judgment is lost would read as clean.
        for run in whose.runs_at_tree(ws, change.head.tree)? {
            if run.findings > 0 && run.ending.is_complete() && judgment_of(ws, run.id)?.is_none() {
                shortfalls.push(Shortfall::findings_missing(run.id));
            }
        }
    }
    Ok(shortfalls)
}

/// Configured reviewers are required unless optional. With none configured, those are that have
/// reviewed this line of history, or have tried to.
fn required(ws: &Workspace, change: &Change, on_this_line: &ByReviewer) -> Result<Vec<Whose>> {
    let (ledger, settings, names) = (ws.ledger()?, ws.settings()?, ws.names()?);
    if settings.all().next().is_some() {
        let required = settings.all().filter(|it| !it.optional);
        return required
            .map(|it| Whose::of(ws, it, reviewers::setup(&ws.repo, it)?, Standard::Gate))
            .collect();
    }
    let mut required = Vec::new();
    for name in ledger.reviewers()?.iter().map(|name| names.current(name)).unique() {
        let whose = Whose::any(ws, name)?;
        // A comment is no review, and nobody owes another.
        if whose.latest_run(ws)?.is_some_and(|run| run.is_of_comments()) {
            continue;
        }
        let failed =
            whose.latest_run(ws)?.filter(|run| !run.ending.is_complete() && !run.scope.head.dirty);
        let is_ours = |run: Run| ws.repo.is_ancestor(run.scope.head.commit, change.head.commit);
        let has_reviewed = on_this_line
            .get(name)
            .is_some_and(|it| it.iter().any(|it| it.ancestry != Ancestry::SharesLine));
        if has_reviewed
            || !whose.runs_at_tree(ws, change.head.tree)?.is_empty()
            || failed.map_or(Ok(false), is_ours)?
        {
            required.push(whose);
        }
    }
    Ok(required)
}

/// Setting up one reviewer frees the gate of all others. Warns of those that were in use here.
pub fn fallen_behind(
    ws: &Workspace,
    change: &Change,
    reviewers: &ByReviewer,
) -> Result<Vec<String>> {
    let configured = ws.settings()?.all().map(|reviewer| &reviewer.name).collect_vec();
    let now = ws.repo.existing_commit(change.head.commit)?.time;
    let behind = reviewers.iter().filter(|(name, earlier)| {
        let is_recent = earlier
            .iter()
            .any(|it| now.saturating_sub(it.judgment.lineage.commit_time) < RECENT_SECONDS);
        !configured.is_empty()
            && !configured.contains(name)
            && !name.is_commenter()
            && is_recent
            && earlier.iter().all(|it| it.judgment.snapshot.tree != change.head.tree)
    });
    Ok(behind.map(|(name, _)| not_required(name)).collect())
}
