//! Tells what a change brought from what was there before it.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::{
    RepoPath, Reported, ReviewerKind, Run, Severity, Snapshot, Source, Span, Thread, TreeId,
};
use crate::reconcile::{self, Code};
use crate::repo::{FileChange, Repo};
use crate::rules::gate::{quoted_names, redeclared_names, removed_names, touches};
use crate::service::threads::inventory::Inventory;
use crate::service::threads::predecessors::{Standpoint, parent_tree, predecessors};
use crate::workspace::Workspace;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Review,
    /// It shows what was there before the change under review.
    Baseline,
}

/// Marks the threads that `run` starts in code which its change did not touch: on the reviewer's
/// first run, and where a linter finds them in files that only the default branch has changed.
pub fn mark(
    ws: &Workspace,
    run: &Run,
    purpose: Purpose,
    prior: &Inventory,
    threads: &mut [Thread],
) -> Result<()> {
    let started = threads.iter_mut().filter(|thread| thread.first.run == run.id).collect_vec();
    let is_linter = run.reviewer_kind == ReviewerKind::Exhaustive;
    if started.is_empty() || !(prior.is_first() || is_linter) {
        return Ok(());
    }
    let (repo, head) = (&ws.repo, run.scope.head.tree);
    let fork = Standpoint::of(&run.scope).fork(repo)?.map(|fork| fork.tree);
    if prior.is_first() {
        let base = match fork {
            None if purpose == Purpose::Baseline && !is_default_tip(repo, run)? => Some(head),
            None => own_base(repo, run)?,
            fork => fork,
        };
        if let Some(base) = base {
            mark_untouched(Touched::between(repo, base, head)?, run, &prior.code, started)?;
        }
    } else if let Some(fork) = fork {
        let ours = Touched::between(repo, fork, head)?.files;
        let theirs = taken_from_default_branch(ws, prior, fork)?;
        for thread in started {
            thread.inherited =
                thread.path().is_some_and(|path| theirs.contains(path) && !ours.contains_key(path));
        }
    }
    Ok(())
}

/// The last step of the default branch is under review there, even if it is a branch's baseline.
fn is_default_tip(repo: &Repo, run: &Run) -> Result<bool> {
    let tip = repo.default_branch()?.and_then(|default| default.local);
    Ok(tip == Some(run.scope.head.commit))
}

/// The files that the default branch changed between the fork points of the prior runs and `fork`.
fn taken_from_default_branch(
    ws: &Workspace,
    prior: &Inventory,
    fork: TreeId,
) -> Result<BTreeSet<RepoPath>> {
    let mut paths = BTreeSet::new();
    for &id in &prior.runs {
        let Some(run) = ws.ledger()?.run(id)? else { continue };
        let earlier = Standpoint::of(&run.scope).fork(&ws.repo)?.unwrap_or(run.scope.head).tree;
        if ws.repo.has_tree(earlier) {
            paths.extend(ws.repo.changes(Some(earlier), fork)?.into_iter().map(|it| it.path));
        }
    }
    Ok(paths)
}

/// Only a review of the base shows for certain what a change caused from a distance. Without one,
/// a finding on untouched lines is still the change's own if it quotes a name whose declaration the
/// change rewrote, or one that it removed from that file, or if a model found it in an edited
/// function.
fn mark_untouched(
    mut touched: Touched,
    run: &Run,
    code: &dyn Code,
    threads: Vec<&mut Thread>,
) -> Result<()> {
    let mut untouched = Vec::new();
    for thread in threads {
        if !touched.includes(thread)? {
            untouched.push(thread);
        }
    }
    let has_quotes = |it: &&mut Thread| quoted_names(&it.text.claim().title).next().is_some();
    let redeclared =
        if untouched.iter().any(has_quotes) { touched.redeclared()? } else { BTreeSet::new() };
    for (path, threads) in untouched.into_iter().into_group_map_by(|it| it.path().cloned()) {
        let edits = path.map(|path| touched.edits(&path, run, code)).transpose()?.flatten();
        for thread in threads {
            let claim = thread.text.claim();
            let quotes =
                |names: &BTreeSet<_>| quoted_names(&claim.title).any(|it| names.contains(it));
            let is_near = |edits: &Edits| {
                claim.excerpt.is_none()
                    || claim.scope.as_ref().is_some_and(|scope| edits.scopes.contains(scope))
                    || quotes(&edits.removed_names)
            };
            thread.inherited = !quotes(&redeclared) && !edits.as_ref().is_some_and(is_near);
        }
    }
    Ok(())
}

/// The snapshot that a free linter should review as a whole before `run`, so that what the change
/// caused is known and need not be guessed. It is the fork point, unless that has such a review.
/// On the default branch it is the base of the reviewer's first run.
pub fn lacks_baseline(ws: &Workspace, run: &Run) -> Result<Option<Snapshot>> {
    let at = Standpoint::of(&run.scope);
    let baseline = match at.fork(&ws.repo)? {
        Some(fork) => Some(fork),
        None => {
            let own = predecessors(ws, &at)?.remove(ws.names()?.current(&run.reviewer));
            run.scope.base.filter(|_| own.is_none_or(|own| own.are_none()))
        }
    };
    let Some(baseline) = baseline.filter(|it| it.tree != at.snapshot.tree) else { return Ok(None) };
    // One that failed is not tried again: the base will not change.
    let is_whole = |it: &Run| it.scope.base.is_none() && it.keys.policy == run.keys.policy;
    let earlier = ws.ledger()?.runs_at_tree(&run.reviewer, baseline.tree)?;
    Ok((!earlier.iter().any(is_whole)).then_some(baseline))
}

/// The run's base or, for a review of the whole tree, what its last step was made on.
fn own_base(repo: &Repo, run: &Run) -> Result<Option<TreeId>> {
    if let Some(base) = run.scope.base {
        return Ok(Some(base.tree).filter(|&tree| repo.has_tree(tree)));
    }
    let Some(commit) = repo.commit(run.scope.head.commit)? else { return Ok(None) };
    if run.scope.head.dirty { Ok(Some(commit.tree)) } else { parent_tree(repo, &commit) }
}

type Written = Vec<Range<u32>>;

/// The lines that differ between two trees, worked out for a file when it is first asked about.
pub struct Touched<'a> {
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

    fn redeclared(&self) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        for (change, _) in self.files.values().filter(|(change, _)| change.before.is_some()) {
            names.extend(redeclared_names(&self.repo.unified_diff(change, 0)?).map(str::to_owned));
        }
        Ok(names)
    }

    /// `None` if the change left this file alone.
    fn edits(&self, path: &RepoPath, run: &Run, code: &dyn Code) -> Result<Option<Edits>> {
        let Some((change, Some(lines))) = self.files.get(path) else { return Ok(None) };
        // Anchoring a finding is how the function around a line is found.
        let probe = |lines: &Range<u32>| Reported {
            path: Some(path.clone()),
            span: Some(Span::lines(lines.start, lines.start)),
            ..Reported::new("Edit", Severity::Info)
        };
        let probes = lines.iter().filter(|_| run.reviewer_kind == ReviewerKind::Sampled).map(probe);
        let probes = reconcile::anchor(run.id, probes.collect(), code);
        Ok(Some(Edits {
            removed_names: removed_names(&self.repo.unified_diff(change, 0)?),
            scopes: probes.iter().filter_map(|probe| probe.text.claim().scope.clone()).collect(),
        }))
    }
}

/// What a change to one file bears on, beyond its own lines.
struct Edits {
    removed_names: BTreeSet<String>,
    /// The functions that it edited. Empty for a linter, whose findings are about their own lines.
    scopes: BTreeSet<String>,
}
