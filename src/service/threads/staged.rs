//! `check --staged`: what `check` would say if the index were committed now.

use anyhow::Result;
use itertools::Itertools;

use super::check::{CheckRequest, check, checked_change};
use crate::history::change;
use crate::model::{Gate, ReviewerName, Start};
use crate::service::runs::{self, RunRequest, Target};
use crate::workspace::Workspace;

/// No hook has seen the index, so this starts the required reviews and waits for them. The commit
/// that follows reuses them.
pub fn check_staged(ws: &Workspace, request: &CheckRequest) -> Result<Gate> {
    let mut change = change::holding(ws, ws.repo.staged_snapshot()?)?;
    if ws.repo.head()?.is_none() {
        // A first commit has no base, and all of it is new.
        change.start = Start::DefaultBranch;
    }
    if let Some(base) = &request.change.base {
        change = change::with_base(ws, change, base)?;
    }
    let settings = ws.settings()?;
    let required = settings.reviewers.iter().filter(|it| !it.optional);
    let required = required.map(|it| it.name.clone()).collect_vec();
    // Without a base, earlier commits do not count beside the staged one.
    if change.base().is_some() || !change.head.dirty {
        let shortfalls = check(ws, request)?.shortfalls;
        let lacks_commits =
            |name: &&ReviewerName| shortfalls.iter().any(|it| it.reviewer.as_ref() == Some(name));
        let lacking = required.iter().filter(lacks_commits).cloned().collect();
        review(ws, Target::Unreviewed(request.change.clone()), lacking)?;
    }
    if change.head.dirty {
        review(ws, Target::Staged, required)?;
    }
    Ok(checked_change(ws, request, Some(change))?.gate)
}

fn review(ws: &Workspace, target: Target, reviewers: Vec<ReviewerName>) -> Result<()> {
    if reviewers.is_empty() {
        return Ok(());
    }
    let views = runs::request(ws, &RunRequest { target, reviewers, ..RunRequest::default() })?;
    runs::wait_for(ws, &views.iter().map(|it| it.run).collect_vec(), None).map(drop)
}
