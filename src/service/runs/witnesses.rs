//! Answers the coverage rule's questions from the ledger, the queue and the repository.

use std::cell::RefCell;

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::model::{
    CommitId, Ending, Key, Outcome, Reviewer, ReviewerKind, ReviewerName, Run, RunId, TreeId,
    Trigger,
};
use crate::repo::Repo;
use crate::rules::runs::{CoveringRun, Evidence};
use crate::workspace::Workspace;

/// Whose runs count.
#[derive(Clone, Copy)]
pub struct Whose<'a> {
    pub reviewer: &'a ReviewerName,
    pub kind: ReviewerKind,
    /// `None` if this clone does not know the reviewer's settings. Then any policy counts.
    pub policy: Option<Key>,
    /// Whether imports count whatever their policy.
    pub imports: bool,
}

impl<'a> Whose<'a> {
    /// The runs that make another run needless.
    pub fn same_policy(reviewer: &'a Reviewer) -> Self {
        let policy = Some(reviewer.policy());
        Self { reviewer: &reviewer.name, kind: reviewer.kind, policy, imports: false }
    }

    /// The runs that satisfy the gate.
    pub fn or_imported(reviewer: &'a Reviewer) -> Self {
        Self { imports: true, ..Self::same_policy(reviewer) }
    }

    pub fn includes(&self, run: &Run) -> bool {
        run.reviewer == *self.reviewer
            && (self.policy.is_none_or(|policy| policy == run.keys.policy)
                || self.imports && run.trigger == Trigger::Import)
    }
}

pub struct CoveringRuns<'a> {
    ws: &'a Workspace,
    whose: Whose<'a>,
    /// The runs that have started or follow one that has. They count as if they had completed.
    live: &'a [Run],
    at_tree: RefCell<FxHashMap<TreeId, Vec<CoveringRun>>>,
}

impl<'a> CoveringRuns<'a> {
    pub fn new(ws: &'a Workspace, whose: Whose<'a>, live: &'a [Run]) -> Self {
        Self { ws, whose, live, at_tree: RefCell::default() }
    }

    /// Completed runs come first, and of those the ones that examined something.
    fn among(&self, ended: &[Run], wanted: impl Fn(&Run) -> bool) -> Result<Vec<CoveringRun>> {
        let mut witnesses = Vec::new();
        for run in ended.iter().chain(self.live).filter(|it| wanted(it) && self.whose.includes(it))
        {
            witnesses.extend(witness(self.ws, run, self.live)?);
        }
        witnesses.sort_by_key(|witness| (witness.live, !witness.examined));
        Ok(witnesses)
    }
}

impl Evidence for CoveringRuns<'_> {
    fn at_tree(&self, tree: TreeId) -> Result<Vec<CoveringRun>> {
        if let Some(known) = self.at_tree.borrow().get(&tree) {
            return Ok(known.clone());
        }
        let ended = self.ws.ledger()?.runs_at_tree(self.whose.reviewer, tree)?;
        let witnesses = self.among(&ended, |run| run.scope.head.tree == tree)?;
        self.at_tree.borrow_mut().insert(tree, witnesses.clone());
        Ok(witnesses)
    }

    fn with_key(&self, key: Key) -> Result<Vec<CoveringRun>> {
        self.among(&self.ws.ledger()?.runs_with_key(key)?, |run| run.keys.changes.contains(&key))
    }

    fn is_sampled(&self) -> bool {
        self.whose.kind == ReviewerKind::Sampled
    }

    fn diff_key(&self, from: TreeId, to: TreeId) -> Result<Key> {
        Ok(Repo::diff_key(&self.ws.repo.changes(Some(from), to)?))
    }

    fn patch_key(&self, from: TreeId, to: TreeId) -> Result<Key> {
        self.ws.repo.patch_key(&self.ws.repo.changes(Some(from), to)?)
    }

    fn is_ancestor(&self, ancestor: CommitId, of: CommitId) -> Result<bool> {
        self.ws.repo.is_ancestor(ancestor, of)
    }
}

/// Whether an ended run counts as a review of its whole scope.
pub fn is_review(ws: &Workspace, run: &Run) -> Result<bool> {
    Ok(witness(ws, run, &[])?.is_some())
}

/// What a run vouches for. `None` if it, or one of its originals, fell short or is not here.
fn witness(ws: &Workspace, run: &Run, live: &[Run]) -> Result<Option<CoveringRun>> {
    let Some(sources) = sources(ws, run, live)? else { return Ok(None) };
    let is_live = |source: &Run| live.iter().any(|it| it.id == source.id);
    if !sources.iter().all(|source| is_live(source) || source.ending.is_complete()) {
        return Ok(None);
    }
    let examined = sources.iter().any(|it| it.ending.outcome() != Some(Outcome::NothingToReview));
    // A linter or an import that names no files vouches for all of them, whatever its scope.
    let is_whole = |source: &Run| {
        (source.reviewer_kind == ReviewerKind::Exhaustive || source.trigger == Trigger::Import)
            && source.ending.is_complete()
            && !source.coverage.declared
            && source.scope.head.tree == run.scope.head.tree
    };
    let saw_all = examined && sources.iter().all(is_whole);
    Ok(Some(CoveringRun {
        runs: sources.iter().map(|source| source.id).collect(),
        live: sources.iter().any(is_live),
        base: run.scope.base.filter(|base| !saw_all && !base.tree.0.is_empty_tree()),
        head: run.scope.head,
        commits: run.keys.commits,
        examined,
    }))
}

/// The runs whose results a run shows: its originals if it was skipped, and else itself.
/// `None` if one of them is not in this clone.
pub fn sources(ws: &Workspace, run: &Run, live: &[Run]) -> Result<Option<Vec<Run>>> {
    let Ending::Skipped { originals, .. } = &run.ending else { return Ok(Some(vec![run.clone()])) };
    let find = |id: &RunId| match live.iter().find(|it| it.id == *id) {
        Some(live) => Ok(Some(live.clone())),
        None => ws.ledger()?.run(*id),
    };
    Ok(originals.iter().map(find).collect::<Result<Option<Vec<_>>>>()?.filter(|it| !it.is_empty()))
}
