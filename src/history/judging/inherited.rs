//! Marks the threads that were in the code before their reviewer could have found them.
//!
//! The gate needs this only where nothing has reviewed the base: on the default branch, for a model,
//! and for an import.

use anyhow::Result;
use itertools::Itertools;

use crate::history::thread_set::{Ranked, SnapshotCode, ThreadSet, can_compare};
use crate::model::{Change, ReviewerKind, Run, Snapshot, Thread};
use crate::reconcile::WrittenLines;
use crate::workspace::Workspace;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Review,
    /// We asked a model what is wrong with this change, so all that it finds is the change's.
    ReviewOfChange,
    /// It shows what was there before the change under review.
    Reference,
}

/// Of the threads that `run` starts, marks those on lines that its change did not write, unless the
/// reviewer would have found them there before.
pub fn mark(
    ws: &Workspace,
    run: &Run,
    change: &Change,
    purpose: Purpose,
    prior: &ThreadSet,
    threads: &mut [Thread],
) -> Result<()> {
    let started = threads.iter_mut().filter(|thread| thread.first.run == run.id).collect_vec();
    let has_looked = match run.reviewer_kind {
        ReviewerKind::Sampled => purpose == Purpose::ReviewOfChange || !prior.is_first(),
        ReviewerKind::Exhaustive => prior.sources.iter().any(|it| is_comparable(it, run, change)),
    };
    if started.is_empty() || has_looked {
        return Ok(());
    }
    let Some(before) = code_before(ws, run, change, purpose, prior)? else { return Ok(()) };
    let code = SnapshotCode::between(ws, before.tree, change.head.tree)?;
    let mut written = WrittenLines::new(&code);
    for thread in started {
        thread.inherited = match run.reviewer_kind {
            _ if purpose == Purpose::Reference && thread.names_missing_file() => false,
            ReviewerKind::Sampled => !written.include_function(thread),
            ReviewerKind::Exhaustive => before.tree == change.head.tree || !written.include(thread),
        };
    }
    code.was_readable()
}

/// Whether the same setup has seen the code that the change stands on.
fn is_comparable(source: &Ranked, run: &Run, change: &Change) -> bool {
    let (Some(earlier), lineage) = (&source.run, &source.earlier.judgment.lineage) else {
        return false;
    };
    let has_base =
        |base: Snapshot| lineage.base == Some(base.commit) || earlier.scope.head.tree == base.tree;
    earlier.has_setup_of(run) && change.base().is_none_or(has_base)
}

fn code_before(
    ws: &Workspace,
    run: &Run,
    change: &Change,
    purpose: Purpose,
    prior: &ThreadSet,
) -> Result<Option<Snapshot>> {
    let (repo, head) = (&ws.repo, change.head);
    // The default branch answers for its last commit, even if that is first seen as a branch's base.
    let is_tip = || {
        anyhow::Ok(repo.default_branch()?.and_then(|default| default.local) == Some(head.commit))
    };
    if purpose == Purpose::Reference && !(prior.is_first() && is_tip()?) {
        return Ok(Some(head));
    }
    let commit = repo.commit(head.commit)?;
    let parent =
        commit.and_then(|it| if head.dirty { Some(it.id) } else { it.parents.first().copied() });
    let parent = parent.map(|commit| repo.snapshot(commit)).transpose()?;
    let last_seen = prior.run().filter(|_| !prior.is_first()).map(|run| run.scope.head);
    let base = change.base().filter(|base| *base != head);
    for snapshot in [base, last_seen, run.scope.base, parent].into_iter().flatten() {
        if can_compare(repo, snapshot)? {
            return Ok(Some(snapshot));
        }
    }
    Ok(None)
}
