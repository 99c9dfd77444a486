//! Tells what a change brought from what was there before it.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::standpoint::{Standpoint, parent_tree};
use super::state::State;
use crate::model::{RepoPath, ReviewerKind, Run, Source, Thread, TreeId};
use crate::policy::gate::touches;
use crate::reconcile::Code;
use crate::repo::{FileChange, Repo};
use crate::service::Workspace;

/// The lines that differ between two trees, worked out for a file when it is first asked about.
pub(super) struct Touched<'a> {
    repo: &'a Repo,
    files: FxHashMap<RepoPath, (FileChange, Option<Vec<Range<u32>>>)>,
}

impl<'a> Touched<'a> {
    pub fn between(repo: &'a Repo, base: TreeId, head: TreeId) -> Result<Self> {
        let changes = repo.changes(Some(base), head)?.into_iter();
        Ok(Self { repo, files: changes.map(|it| (it.path.clone(), (it, None))).collect() })
    }

    /// A finding that has no place in the code counts as the change's own.
    pub fn includes(&mut self, thread: &Thread) -> Result<bool> {
        let Some(place) = thread.place.as_ref().filter(|it| it.source != Source::Missing) else {
            return Ok(true);
        };
        let Some((change, lines)) = self.files.get_mut(&place.path) else { return Ok(false) };
        let Some(span) = place.span else { return Ok(true) };
        let lines = match lines {
            Some(lines) => lines,
            None => lines.insert(self.repo.added_lines(change)?),
        };
        Ok(touches(lines, span.line, span.end_line))
    }
}

/// Marks the threads that `run` starts in code which its change did not touch: on the reviewer's
/// first run, and where a linter finds them in files that only the default branch has changed.
pub(super) fn mark(ws: &Workspace, run: &Run, state: &State, threads: &mut [Thread]) -> Result<()> {
    let mut started = threads.iter_mut().filter(|thread| thread.first.run == run.id).peekable();
    let is_linter = run.reviewer_kind == ReviewerKind::Exhaustive;
    if started.peek().is_none() || !(state.is_first() || is_linter) {
        return Ok(());
    }
    let (repo, head) = (&ws.repo, run.scope.head);
    let fork = Standpoint::of(&run.scope).fork(repo)?.map(|fork| fork.tree);
    if state.is_first() {
        let Some(base) = fork.map_or_else(|| own_base(repo, run), |fork| Ok(Some(fork)))? else {
            return Ok(());
        };
        let mut touched = Touched::between(repo, base, head.tree)?;
        for thread in started {
            thread.inherited = !touched.includes(thread)?;
        }
    } else if let Some(fork) = fork {
        let ours = Touched::between(repo, fork, head.tree)?.files;
        let changed = state.code.changed().iter().map(|change| &change.path);
        let theirs: BTreeSet<_> = changed.filter(|path| !ours.contains_key(path)).collect();
        for thread in started {
            thread.inherited = thread.path().is_some_and(|path| theirs.contains(path));
        }
    }
    Ok(())
}

/// The run's base or, for a review of the whole tree, what its last step was made on.
fn own_base(repo: &Repo, run: &Run) -> Result<Option<TreeId>> {
    if let Some(base) = run.scope.base {
        return Ok(Some(base.tree).filter(|&tree| repo.has_tree(tree)));
    }
    let Some(commit) = repo.commit(run.scope.head.commit)? else { return Ok(None) };
    if run.scope.head.dirty { Ok(Some(commit.tree)) } else { parent_tree(repo, &commit) }
}
