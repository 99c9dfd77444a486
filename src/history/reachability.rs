//! Whether a run's code is still around, and whether a newer run has taken its place.

use std::collections::BinaryHeap;

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};

use super::keys::change_keys;
use crate::model::{CommitId, Key, Outcome, ReviewerName, Run, TreeId};
use crate::repo::Commit;
use crate::rules::schedule::burst_key;
use crate::workspace::Workspace;

/// How many commits the search may read at first, and how many more for each run asked about.
/// A run that lies deeper than that counts as present.
const FIRST_COMMITS: usize = 300;
const COMMITS_PER_RUN: usize = 4;
/// How far below a tip a run is looked for before that search starts.
const NEAR_COMMITS: usize = 32;
/// How many of the newest commits are compared with a run by their keys.
const COMPARED_COMMITS: usize = 50;
/// How many of a reviewer's newest runs may supersede one at another snapshot.
const RECENT_RUNS: usize = 20;

/// A walk from all branches and work trees, newest commit first, that goes only as far as needed.
pub struct Reachability<'a> {
    ws: &'a Workspace,
    started: bool,
    allowance: usize,
    ahead: BinaryHeap<(i64, CommitId, Vec<CommitId>)>,
    commits: FxHashSet<CommitId>,
    trees: FxHashSet<TreeId>,
    newest: Vec<CommitId>,
    step_keys: FxHashMap<CommitId, Vec<Key>>,
    spans: FxHashMap<ReviewerName, Spans>,
}

/// For each commit, the runs that hold it: when they started, and how many commits they hold from
/// there down.
type Spans = FxHashMap<CommitId, Vec<(Timestamp, u32)>>;

impl<'a> Reachability<'a> {
    pub fn new(ws: &'a Workspace) -> Self {
        let (ahead, commits, trees, newest, step_keys, spans) = Default::default();
        let allowance = FIRST_COMMITS;
        Self { ws, started: false, allowance, ahead, commits, trees, newest, step_keys, spans }
    }

    /// Whether the run's code, or an equivalent, is on a branch or in a work tree's HEAD.
    pub fn is_present<E>(&mut self, run: &Run<E>) -> Result<bool> {
        if !self.started && self.is_near_its_tip(run)? || self.holds(run)? {
            return Ok(true);
        }
        let duplicates = self.ws.ledger()?.runs_with_key(Run::duplicates_key(run.id))?;
        if duplicates.iter().any(|it| self.trees.contains(&it.scope.head.tree)) {
            return Ok(true);
        }
        Ok(self.has_equivalent(run)? || self.is_held_despite_dates(run)?)
    }

    /// Answers for most recent runs, without reading every branch.
    fn is_near_its_tip<E>(&self, run: &Run<E>) -> Result<bool> {
        for tip in self.likely_tips(run)? {
            let mut next = Some(tip);
            for _ in 0..NEAR_COMMITS {
                let Some(id) = next else { break };
                if id == run.scope.head.commit {
                    return Ok(true);
                }
                next = self.ws.repo.commit(id)?.and_then(|it| it.parents.first().copied());
            }
        }
        Ok(false)
    }

    /// The tip of the run's branch, and HEAD.
    fn likely_tips<E>(&self, run: &Run<E>) -> Result<Vec<CommitId>> {
        let repo = &self.ws.repo;
        let branch = run.scope.change.as_ref().map(|name| repo.branch_tip(name)).transpose()?;
        Ok(branch.flatten().into_iter().chain(repo.head()?).dedup().collect())
    }

    fn holds<E>(&mut self, run: &Run<E>) -> Result<bool> {
        if !std::mem::replace(&mut self.started, true) {
            self.ws.repo.branch_tips()?.into_iter().try_for_each(|tip| self.visit(tip))?;
        }
        self.allowance += COMMITS_PER_RUN;
        let head = run.scope.head;
        let commit = self.ws.repo.commit(head.commit)?;
        let time = commit.map_or(run.started.as_second(), |commit| commit.time);
        while !self.commits.contains(&head.commit) && !self.trees.contains(&head.tree) {
            let next = self.ahead.peek().filter(|(newest, ..)| *newest >= time);
            if next.is_none() || self.allowance == 0 {
                return Ok(next.is_some());
            }
            self.allowance -= 1;
            let Some((_, id, parents)) = self.ahead.pop() else { break };
            if self.newest.len() < COMPARED_COMMITS {
                self.newest.push(id);
            }
            parents.into_iter().try_for_each(|parent| self.visit(parent))?;
        }
        Ok(true)
    }

    fn visit(&mut self, id: CommitId) -> Result<()> {
        if self.commits.insert(id)
            && let Some(commit) = self.ws.repo.commit(id)?
        {
            self.trees.insert(commit.tree);
            self.ahead.push((commit.time, id, commit.parents));
        }
        Ok(())
    }

    /// Whether a new commit repeats a change that the run vouches for.
    fn has_equivalent<E>(&mut self, run: &Run<E>) -> Result<bool> {
        for id in self.newest.iter().filter(|_| !run.keys.changes.is_empty()) {
            if !self.step_keys.contains_key(id) {
                let keys = self.keys_of(&self.ws.repo.existing_commit(*id)?)?;
                self.step_keys.insert(*id, keys);
            }
            if self.step_keys[id].iter().any(|key| run.keys.changes.contains(key)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn keys_of(&self, commit: &Commit) -> Result<Vec<Key>> {
        let (repo, [parent]) = (&self.ws.repo, &commit.parents[..]) else { return Ok(Vec::new()) };
        let changes = repo.changes(Some(repo.snapshot(*parent)?.tree), commit.tree)?;
        let mut keys = change_keys(repo, &changes)?;
        keys.extend(keys.last().copied().map(burst_key));
        Ok(keys)
    }

    /// The walk trusts commit dates, and a commit may be dated before its parent.
    fn is_held_despite_dates<E>(&self, run: &Run<E>) -> Result<bool> {
        for tip in self.likely_tips(run)? {
            if self.ws.repo.is_ancestor(run.scope.head.commit, tip)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a newer completed run of the same reviewer, at the same tree, covers the run's scope.
    pub fn is_superseded_in_place<E>(&self, run: &Run<E>) -> Result<bool> {
        let scope = &run.scope;
        let covers = |newer: &Run| match (newer.scope.base, scope.base) {
            (Some(theirs), Some(ours)) => {
                theirs.tree == ours.tree || newer.keys.commits > run.keys.commits
            }
            (theirs, _) => theirs.is_none(),
        };
        let here = self.ws.ledger()?.distinct_runs_at_tree(&run.reviewer, scope.head.tree)?;
        Ok(here.iter().any(|it| it.started > run.started && is_full_review(it) && covers(it)))
    }

    /// Whether one that ends at a later commit does.
    pub fn is_superseded_further_on<E>(&mut self, run: &Run<E>) -> Result<bool> {
        let scope = &run.scope;
        if scope.head.dirty || scope.base.is_none() {
            return Ok(false);
        }
        if !self.spans.contains_key(&run.reviewer) {
            self.spans.insert(run.reviewer.clone(), self.recent_spans(&run.reviewer)?);
        }
        let mut spans = self.spans[&run.reviewer].get(&scope.head.commit).into_iter().flatten();
        Ok(spans.any(|&(started, commits)| started > run.started && commits >= run.keys.commits))
    }

    fn recent_spans(&self, reviewer: &ReviewerName) -> Result<Spans> {
        let mut spans = Spans::default();
        let recent = self.ws.ledger()?.runs(Some(reviewer), Some(RECENT_RUNS))?;
        for run in recent.iter().filter(|it| it.keys.commits > 1 && is_full_review(it)) {
            let mut next = Some(run.scope.head.commit);
            for commits in (1..=run.keys.commits).rev().take(FIRST_COMMITS) {
                let Some(id) = next else { break };
                let holders = spans.entry(id).or_default();
                if holders.iter().any(|&(_, newer)| newer >= commits) {
                    break;
                }
                holders.push((run.started, commits));
                next = self.ws.repo.commit(id)?.and_then(|it| it.parents.first().copied());
            }
        }
        Ok(spans)
    }
}

fn is_full_review(run: &Run) -> bool {
    matches!(run.ending.outcome(), Some(Outcome::Clean | Outcome::Findings))
}
