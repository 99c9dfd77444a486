//! Gathers what a model is told about a change beside its diff.

use anyhow::Result;
use itertools::Itertools;

use super::job::JobRequest;
use crate::history::{self, Closed, ThreadList, commits, keys, predecessors};
use crate::model::{Ancestry, Change, ListedThread, ReviewerName, Scope, Snapshot};
use crate::repo::FileChange;
use crate::reviewers::ChangeContext;
use crate::workspace::Workspace;

const MOST_MESSAGES: usize = 30;

pub fn gather(
    ws: &Workspace,
    request: &JobRequest,
    change: &Change,
    scope: &Scope,
) -> Result<ChangeContext> {
    let reviewer = ws.names()?.current(&request.reviewer.name).clone();
    let steps = keys::line_of(&ws.repo, scope).steps;
    let commits = steps.iter().map(|step| step.snapshot).filter(|it| !it.dirty).tail(MOST_MESSAGES);
    Ok(ChangeContext {
        title: request.title.clone(),
        messages: commits.map(|it| ws.repo.message(it.commit)).try_collect()?,
        others: found_by_others(ws, &reviewer, change, scope)?,
        amended: amended(ws, &reviewer, change)?,
    })
}

/// Dismissed findings too, since repeating one of those is no better.
fn found_by_others(
    ws: &Workspace,
    reviewer: &ReviewerName,
    change: &Change,
    scope: &Scope,
) -> Result<Vec<ListedThread>> {
    let mut others = predecessors(ws, change)?;
    others.remove(reviewer);
    let mut threads = ThreadList::of(ws, change)?.load_from(others, Closed::None)?;
    let paths: rustc_hash::FxHashSet<_> = scope.paths.iter().collect();
    threads.retain(|it| {
        it.thread.path().is_some_and(|path| scope.base.is_none() || paths.contains(path))
    });
    history::read_texts(ws, &mut threads)?;
    Ok(threads.iter().map(history::Tracked::listed).collect())
}

/// How the head differs from the version of it that this reviewer saw last. A file that also differs
/// below the two is left out, since that may be a rebase's doing.
fn amended(ws: &Workspace, reviewer: &ReviewerName, change: &Change) -> Result<Vec<FileChange>> {
    let (repo, head) = (&ws.repo, change.head);
    let earlier = predecessors(ws, change)?.remove(reviewer).unwrap_or_default();
    let rewritten = earlier.iter().filter(|it| it.ancestry == Ancestry::Rewritten);
    let Some(old) = rewritten.max_by_key(|it| it.judgment.depth).map(|it| it.judgment.snapshot)
    else {
        return Ok(Vec::new());
    };
    if !repo.has_tree(old.tree) || repo.commit(old.commit)?.is_none() {
        return Ok(Vec::new());
    }
    let below = |it: Snapshot| {
        let commit = if it.dirty { Some(it.commit) } else { commits::parent(repo, it.commit)? };
        commit.map(|commit| repo.snapshot(commit)).transpose()
    };
    let rebased = below(old)?.zip(below(head)?).map(|(a, b)| repo.changes(Some(a.tree), b.tree));
    let rebased = rebased.transpose()?.unwrap_or_default();
    let mut changes = repo.changes(Some(old.tree), head.tree)?;
    changes.retain(|change| rebased.iter().all(|it| it.path != change.path));
    Ok(changes)
}
