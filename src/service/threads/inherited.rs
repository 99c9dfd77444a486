//! Tells what a change brought from what was there before it.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::standpoint::{Standpoint, parent_tree};
use super::state::State;
use crate::model::{RepoPath, Reported, ReviewerKind, Run, Severity, Source, Span, Thread, TreeId};
use crate::policy::gate::{quoted_names, removed_names, touches};
use crate::reconcile::{self, Code};
use crate::repo::{FileChange, Repo};
use crate::service::Workspace;

type Written = Vec<Range<u32>>;

/// The lines that differ between two trees, worked out for a file when it is first asked about.
pub(super) struct Touched<'a> {
    repo: &'a Repo,
    files: FxHashMap<RepoPath, (FileChange, Option<Written>)>,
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
        let Some(span) = place.span.filter(|_| change.before.is_some()) else { return Ok(true) };
        let lines = match lines {
            Some(lines) => lines,
            None => lines.insert(self.repo.added_lines(change)?),
        };
        // A binary or huge file has no line diff.
        Ok(lines.is_empty() || touches(lines, span.line, span.end_line))
    }

    /// Whether the change may have caused a finding on lines that it left alone: it took away a
    /// name that the finding is about or, as far as a model is concerned, edited the same function.
    fn may_have_caused(
        &self,
        thread: &Thread,
        run: &Run,
        code: &dyn Code,
        memo: &mut Reach,
    ) -> Result<bool> {
        let Some((change, Some(lines))) = thread.path().and_then(|path| self.files.get(path))
        else {
            return Ok(false);
        };
        if memo.path.as_ref() != Some(&change.path) {
            let probe = |line| Reported {
                path: Some(change.path.clone()),
                span: Some(Span::lines(line, line)),
                ..Reported::new("Edit", Severity::Info)
            };
            let edits = lines.iter().filter(|_| run.reviewer_kind == ReviewerKind::Sampled);
            let edits = reconcile::anchor(run.id, edits.map(|it| probe(it.start)).collect(), code);
            *memo = Reach {
                path: Some(change.path.clone()),
                removed: removed_names(&self.repo.unified_diff(change, 0)?),
                scopes: edits.iter().filter_map(|edit| edit.text.claim().scope.clone()).collect(),
            };
        }
        let claim = thread.text.claim();
        Ok(claim.excerpt.is_none()
            || claim.scope.as_ref().is_some_and(|scope| memo.scopes.contains(scope))
            || quoted_names(&claim.title).any(|name| memo.removed.contains(name)))
    }
}

/// What a change to one file bears on, beyond its own lines.
#[derive(Default)]
struct Reach {
    path: Option<RepoPath>,
    removed: BTreeSet<String>,
    scopes: BTreeSet<String>,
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
        let mut reach = Reach::default();
        for thread in started.sorted_by(|a, b| a.path().cmp(&b.path())) {
            thread.inherited = !touched.includes(thread)?
                && !touched.may_have_caused(thread, run, &state.code, &mut reach)?;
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
