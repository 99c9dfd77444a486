//! Answers the coverage rule's questions from the ledger, the queue and the repository.

use std::cell::RefCell;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::{
    Change, CommitId, Key, Outcome, Reviewer, ReviewerKind, ReviewerName, Run, RunId, ShortHash,
    TreeId, Trigger,
};
use crate::repo::Repo;
use crate::rules::schedule::{CoveringRun, Line, PastRuns, Reach};
use crate::workspace::Workspace;

/// Whose runs count.
#[derive(Clone)]
pub struct Whose {
    /// Its name now, and then those that it had before.
    names: Vec<ReviewerName>,
    pub kind: ReviewerKind,
    /// Empty if this clone does not know the reviewer's settings. Then any policy counts.
    policies: Vec<Key>,
    /// `None` if its program is not here to be asked. Then any setup counts.
    setup: Option<ShortHash>,
    standard: Standard,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standard {
    /// The runs that make another run needless.
    Reuse,
    /// Those that satisfy the gate: also imports, and runs that do not say what their setup was.
    Gate,
}

impl Whose {
    pub fn of(
        ws: &Workspace,
        reviewer: &Reviewer,
        setup: Option<ShortHash>,
        standard: Standard,
    ) -> Result<Self> {
        let names = ws.names()?.all_of(&reviewer.name);
        let policies = names.iter().map(|name| reviewer.policy_as(name)).collect();
        Ok(Self { names, kind: reviewer.kind, policies, setup, standard })
    }

    /// For a reviewer that is known only by its runs.
    pub fn any(ws: &Workspace, reviewer: &ReviewerName) -> Result<Self> {
        let names = ws.names()?.all_of(reviewer);
        let mut whose = Self {
            names,
            kind: ReviewerKind::Sampled,
            policies: Vec::new(),
            setup: None,
            standard: Standard::Gate,
        };
        whose.kind = whose.latest_run(ws)?.map_or(whose.kind, |run| run.reviewer_kind);
        Ok(whose)
    }

    pub fn name(&self) -> &ReviewerName {
        &self.names[0]
    }

    pub fn includes<E>(&self, run: &Run<E>) -> bool {
        let is_for_gate = self.standard == Standard::Gate;
        let has_policy = self.policies.is_empty() || self.policies.contains(&run.keys.policy);
        let has_setup = self.setup.is_none()
            || run.keys.setup == self.setup
            || is_for_gate && run.keys.setup.is_none();
        self.names.contains(&run.reviewer)
            && (has_policy && has_setup || is_for_gate && run.trigger == Trigger::Import)
    }

    pub fn runs_at_tree(&self, ws: &Workspace, tree: TreeId) -> Result<Vec<Run>> {
        Ok(runs_at_tree(ws, &self.names, tree)?
            .into_iter()
            .filter(|run| self.includes(run))
            .collect())
    }

    /// Whether a linter's list at the change's head comes from a run of another setup.
    pub fn is_overruled(&self, ws: &Workspace, change: &Change) -> Result<bool> {
        let is_other = |run: &Run| {
            run.scope.head.tree == change.head.tree
                && run.lists_whole_tree()
                && run.trigger != Trigger::Import
                && !self.includes(run)
        };
        if !runs_at_tree(ws, &self.names, change.head.tree)?.iter().any(is_other) {
            return Ok(false);
        }
        let earlier = super::predecessors(ws, change)?.remove(self.name()).unwrap_or_default();
        Ok(super::thread_set::rank(ws, earlier, change.head)?
            .first()
            .and_then(|it| it.run.as_ref())
            .is_some_and(is_other))
    }

    /// Under any policy.
    pub fn latest_run(&self, ws: &Workspace) -> Result<Option<Run>> {
        let latest = self.names.iter().map(|name| ws.ledger()?.runs(Some(name), Some(1)));
        latest.flatten_ok().process_results(|mut runs| runs.next())
    }
}

/// Of runs that repeat each other, only the newest.
pub fn runs_at_tree(ws: &Workspace, names: &[ReviewerName], tree: TreeId) -> Result<Vec<Run>> {
    names.iter().map(|name| ws.ledger()?.distinct_runs_at_tree(name, tree)).flatten_ok().collect()
}

/// A run that has started and not ended, or a duplicate that waits for one.
pub struct LiveRun {
    pub run: Run<()>,
    pub originals: Vec<RunId>,
}

pub struct CoveringRuns<'a> {
    ws: &'a Workspace,
    whose: &'a Whose,
    /// They count as if they had completed.
    live: &'a [LiveRun],
    at_tree: RefCell<FxHashMap<TreeId, Vec<CoveringRun>>>,
}

impl<'a> CoveringRuns<'a> {
    pub fn new(ws: &'a Workspace, whose: &'a Whose, live: &'a [LiveRun]) -> Self {
        Self { ws, whose, live, at_tree: RefCell::default() }
    }

    /// The commits of a line that these runs do not cover.
    pub fn uncovered(&self, line: &Line) -> Result<Vec<CommitId>> {
        Ok(Reach::of(line, self)?.uncovered())
    }

    /// The same for a change. Without a base, it is not enough that the head changes nothing: a
    /// run has to vouch for it.
    pub fn uncovered_of(&self, change: &Change, line: &Line) -> Result<Vec<CommitId>> {
        let reach = Reach::of(line, self)?;
        match line.head().filter(|_| change.base().is_none() && reach.is_complete()) {
            Some(head)
                if self.at_tree(head.tree)?.is_empty() && reach.reuse()?.originals.is_empty() =>
            {
                Ok(vec![head.commit])
            }
            _ => Ok(reach.uncovered()),
        }
    }

    /// Completed runs come first, and of those the ones that examined something.
    fn among(
        &self,
        ended: &[Run],
        is_wanted: impl Fn(&Run<()>) -> bool,
    ) -> Result<Vec<CoveringRun>> {
        let ended = ended
            .iter()
            .filter(|run| self.whose.includes(run))
            .map(|run| covering_run(self.ws, run));
        let live = self.live.iter().filter(|it| is_wanted(&it.run) && self.whose.includes(&it.run));
        let mut runs: Vec<_> =
            ended.chain(live.map(|it| self.covering_when_done(it))).flatten_ok().try_collect()?;
        runs.sort_by_key(|run| (run.live, !run.examined));
        Ok(runs)
    }

    /// `None` if one of its originals has fallen short.
    fn covering_when_done(
        &self,
        LiveRun { run, originals }: &LiveRun,
    ) -> Result<Option<CoveringRun>> {
        for &id in originals.iter().filter(|&&id| self.live.iter().all(|it| it.run.id != id)) {
            if !self.ws.ledger()?.run(id)?.is_some_and(|it| it.ending.is_complete()) {
                return Ok(None);
            }
        }
        let runs = if originals.is_empty() { vec![run.id] } else { originals.clone() };
        Ok(Some(CoveringRun { runs, live: true, ..scope_of(run) }))
    }
}

impl PastRuns for CoveringRuns<'_> {
    fn at_tree(&self, tree: TreeId) -> Result<Vec<CoveringRun>> {
        if let Some(known) = self.at_tree.borrow().get(&tree) {
            return Ok(known.clone());
        }
        let ended = self.whose.runs_at_tree(self.ws, tree)?;
        let runs = self.among(&ended, |run| run.scope.head.tree == tree)?;
        self.at_tree.borrow_mut().insert(tree, runs.clone());
        Ok(runs)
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
    Ok(covering_run(ws, run)?.is_some())
}

/// What a run vouches for. `None` if it, or one of its originals, fell short or is not here.
fn covering_run(ws: &Workspace, run: &Run) -> Result<Option<CoveringRun>> {
    let sources: Option<Vec<Run>> = match run.ending.originals() {
        [] => Some(vec![run.clone()]),
        originals => originals.iter().map(|&id| ws.ledger()?.run(id)).try_collect()?,
    };
    let Some(sources) = sources.filter(|all| all.iter().all(|it| it.ending.is_complete())) else {
        return Ok(None);
    };
    let examined = sources.iter().any(|it| it.ending.outcome() != Some(Outcome::NothingToReview));
    // A linter or an import that names no files vouches for all of them, whatever its scope.
    let is_whole = |source: &Run| {
        (source.reviewer_kind == ReviewerKind::Exhaustive || source.trigger == Trigger::Import)
            && source.ending.is_complete()
            && (!source.coverage.declared || source.coverage.whole)
            && source.scope.head.tree == run.scope.head.tree
    };
    let saw_all = examined && sources.iter().all(is_whole);
    let (runs, scope) = (sources.iter().map(|source| source.id).collect(), scope_of(run));
    Ok(Some(CoveringRun { runs, base: scope.base.filter(|_| !saw_all), examined, ..scope }))
}

fn scope_of<E>(run: &Run<E>) -> CoveringRun {
    let (base, head) = (run.scope.base.filter(|base| !base.tree.0.is_empty_tree()), run.scope.head);
    CoveringRun {
        runs: vec![run.id],
        live: false,
        base,
        head,
        commits: run.keys.commits,
        examined: true,
    }
}
