//! How much of a line earlier runs cover.
//!
//! A tree is *reached* if it needs no review, or if the change to it from a reached tree has been
//! reviewed. Each run is an edge from its base tree to its head tree, so a reworded or squashed
//! commit is reached by the same edges as before. For a sampled reviewer, a change with the diff
//! or patch key of a reviewed one is an edge too, which carries reviews across a rebase.

use std::collections::VecDeque;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Line, Upstream};
use crate::model::{CommitId, Key, RunId, Snapshot, TreeId};

/// How many trees outside the line one search may visit.
const DETOUR_LIMIT: usize = 256;
/// How far back a step that a later one undoes may lie.
const UNDO_LIMIT: usize = 20;

/// A run that counts, or that will if it completes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CoveringRun {
    /// The run itself, or the originals of a skipped one.
    pub runs: Vec<RunId>,
    pub live: bool,
    /// `None` if it vouches for the whole tree.
    pub base: Option<Snapshot>,
    pub head: Snapshot,
    pub commits: u32,
    /// False if it found nothing to review.
    pub examined: bool,
}

/// What the rule asks about one reviewer's runs and about the code.
pub trait PastRuns {
    fn at_tree(&self, tree: TreeId) -> Result<Vec<CoveringRun>>;
    fn with_key(&self, key: Key) -> Result<Vec<CoveringRun>>;
    /// Whether a review of a change holds for the same change to other code.
    fn is_sampled(&self) -> bool;
    fn diff_key(&self, from: TreeId, to: TreeId) -> Result<Key>;
    fn patch_key(&self, from: TreeId, to: TreeId) -> Result<Key>;
    fn is_ancestor(&self, ancestor: CommitId, of: CommitId) -> Result<bool>;
}

/// The key by which a run of several commits is found from the patch key of the first.
pub fn burst_key(first_patch: Key) -> Key {
    Key::of([b"starts with", first_patch.as_ref()])
}

/// What a skipped run stores.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reuse {
    pub base: Option<Snapshot>,
    /// The one that reaches furthest comes first. Empty if no run has seen this code.
    pub originals: Vec<RunId>,
    /// The diff or patch key that matched. `None` is the snapshot key.
    pub key: Option<Key>,
}

/// How a tree was reached.
struct Link {
    /// `None` leads straight to the floor.
    from: Option<TreeId>,
    by: Means,
}

enum Means {
    Snapshot(CoveringRun),
    Change(CoveringRun, Key),
    CleanMerge(Upstream),
    Undoing,
}

pub struct Reach<'a> {
    line: &'a Line,
    past: &'a dyn PastRuns,
    /// The trees that need no review.
    roots: FxHashMap<TreeId, Snapshot>,
    on_line: FxHashSet<TreeId>,
    links: FxHashMap<TreeId, Link>,
    /// The furthest position that is reached.
    position: usize,
}

impl<'a> Reach<'a> {
    pub fn of(line: &'a Line, past: &'a dyn PastRuns) -> Result<Self> {
        let upstream = line.steps.iter().filter_map(|step| Some(step.upstream?.theirs));
        let roots = line.settled.iter().copied().chain(line.floor).chain(upstream);
        let mut reach = Self {
            line,
            past,
            roots: roots.map(|snapshot| (snapshot.tree, snapshot)).collect(),
            on_line: line.steps.iter().map(|step| step.snapshot.tree).collect(),
            links: FxHashMap::default(),
            position: 0,
        };
        reach.follow_snapshots()?;
        while past.is_sampled() && reach.follow_changes()? {
            reach.follow_snapshots()?;
        }
        Ok(reach)
    }

    pub fn is_complete(&self) -> bool {
        self.position == self.line.steps.len()
    }

    /// The last snapshot of the line that needs no more review.
    pub fn frontier(&self) -> Option<Snapshot> {
        self.line.at(self.position)
    }

    /// Where the next review starts.
    pub fn next_base(&self) -> Option<Snapshot> {
        self.line.base_after(self.position)
    }

    pub fn uncovered(&self) -> Vec<CommitId> {
        self.line.steps.iter().skip(self.position).map(|step| step.snapshot.commit).collect()
    }

    /// The runs that cover the frontier. It follows the links back from there, and stops at the
    /// last commit that has a run of its own, since that run already shows what came before.
    pub fn reuse(&self) -> Result<Reuse> {
        let own: FxHashSet<_> = self.line.steps.iter().map(|step| step.snapshot).collect();
        let mut reuse = Reuse { base: self.line.floor, originals: Vec::new(), key: None };
        let mut merged = None;
        let mut tree = self.line.tree_at(self.position);
        while let Some(link) = tree.and_then(|tree| self.links.get(&tree)) {
            let found = !reuse.originals.is_empty();
            match &link.by {
                Means::Snapshot(run) if found && merged.is_none() && own.contains(&run.head) => {
                    reuse.base = Some(run.head);
                    break;
                }
                // A merge's scope is the whole branch, so it waits for every live run on it.
                Means::Snapshot(run) | Means::Change(run, _) => {
                    if merged.is_none() || !found || run.live {
                        reuse.originals.extend(&run.runs);
                    }
                }
                Means::CleanMerge(upstream) => merged = merged.or(Some(upstream.theirs)),
                Means::Undoing => {}
            }
            if let (Means::Change(_, key), false) = (&link.by, found) {
                reuse.key = Some(*key);
            }
            tree = link.from;
        }
        let root = tree.and_then(|tree| self.roots.get(&tree)).copied();
        reuse.base = merged.or(root).or(reuse.base);
        if let (Some(root), true) = (root, reuse.originals.is_empty()) {
            let seen = self.past.at_tree(root.tree)?.into_iter().find(|it| it.examined);
            reuse.originals = seen.map(|run| run.runs).unwrap_or_default();
        }
        reuse.originals = reuse.originals.into_iter().unique().collect();
        Ok(reuse)
    }

    fn is_reached(&self, tree: TreeId) -> bool {
        self.roots.contains_key(&tree) || self.links.contains_key(&tree)
    }

    /// Moves to the last position that runs connect to a reached tree.
    fn follow_snapshots(&mut self) -> Result<()> {
        let mut visited = FxHashSet::default();
        let ahead = self.line.steps.iter().enumerate().skip(self.position);
        for (index, step) in ahead.rev() {
            if self.connect(step.snapshot, &mut visited)? {
                self.position = index + 1;
                break;
            }
        }
        Ok(())
    }

    /// Searches back from `goal`, from each run's head to its base, for a reached tree.
    fn connect(&mut self, goal: Snapshot, visited: &mut FxHashSet<TreeId>) -> Result<bool> {
        if self.is_reached(goal.tree) {
            return Ok(true);
        }
        let mut onward = FxHashMap::default();
        let mut queue = VecDeque::from_iter(visited.insert(goal.tree).then_some(goal.tree));
        while let Some(tree) = queue.pop_front() {
            for run in self.past.at_tree(tree)? {
                let from = run.base.map(|base| base.tree);
                let Some(base) = from.filter(|&base| !self.is_reached(base)) else {
                    self.link_path(from, run, onward);
                    return Ok(true);
                };
                if self.starts_below_floor(&run, goal)? {
                    self.link_path(None, run, onward);
                    return Ok(true);
                }
                let near = self.on_line.contains(&base)
                    || visited.len() < self.on_line.len() + DETOUR_LIMIT;
                if near && visited.insert(base) {
                    onward.insert(base, run);
                    queue.push_back(base);
                }
            }
        }
        Ok(false)
    }

    /// Whether a run that ends on the line began before it: a longer burst, or the review of code
    /// that a revert has brought back.
    fn starts_below_floor(&self, run: &CoveringRun, goal: Snapshot) -> Result<bool> {
        let (Some(base), Some(floor)) = (run.base, self.line.floor) else { return Ok(false) };
        Ok((run.examined || run.head == goal)
            && self.on_line.contains(&run.head.tree)
            && (base.tree == run.head.tree || !self.on_line.contains(&base.tree))
            && self.past.is_ancestor(base.commit, floor.commit)?)
    }

    fn link_path(
        &mut self,
        mut from: Option<TreeId>,
        first: CoveringRun,
        mut onward: FxHashMap<TreeId, CoveringRun>,
    ) {
        let mut next = Some(first);
        while let Some(run) = next {
            let tree = run.head.tree;
            self.links.insert(tree, Link { from, by: Means::Snapshot(run) });
            (from, next) = (Some(tree), onward.remove(&tree));
        }
    }

    /// Moves on over changes that were reviewed on other code. Returns whether it moved.
    fn follow_changes(&mut self) -> Result<bool> {
        let start = self.position;
        while !self.is_complete() && (self.take_step()? || self.leap_to_head()?) {}
        Ok(self.position > start)
    }

    fn take_step(&mut self) -> Result<bool> {
        let next = self.position + 1;
        let (Some(from), Some(step)) = (self.frontier(), self.line.steps.get(self.position)) else {
            return Ok(false);
        };
        let (from, to) = (from.tree, step.snapshot.tree);
        if self.is_reached(to) {
            self.position = next;
            return Ok(true);
        }
        if let Some(upstream) = step.upstream {
            let ours = self.past.patch_key(upstream.common.tree, from)?;
            let clean = self.past.patch_key(upstream.theirs.tree, to)? == ours;
            return Ok(clean && self.advance(from, next, Means::CleanMerge(upstream)));
        }
        Ok(self.take_burst(from, to)?
            || self.leap(from, next)?
            || self.is_undoing(from, to)? && self.advance(from, next, Means::Undoing))
    }

    /// Takes several steps that one run reviewed together, of which `from..to` is the first.
    fn take_burst(&mut self, from: TreeId, to: TreeId) -> Result<bool> {
        if self.position + 1 == self.line.steps.len() {
            return Ok(false);
        }
        let bursts = self.past.with_key(burst_key(self.past.patch_key(from, to)?))?;
        for length in bursts.iter().map(|it| it.commits as usize).sorted().rev().dedup() {
            if length > 1 && self.leap(from, self.position.saturating_add(length))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Tries all that is left as one change, and then the whole branch as one.
    fn leap_to_head(&mut self) -> Result<bool> {
        let bases = [self.next_base(), self.line.base_after(0)];
        for base in bases.into_iter().flatten().dedup() {
            if self.leap(base.tree, self.line.steps.len())? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Moves to `position` if a run has the key of the change from `from` to there.
    fn leap(&mut self, from: TreeId, position: usize) -> Result<bool> {
        let Some(to) = self.line.tree_at(position) else { return Ok(false) };
        // The diff key comes first, since it reads no file.
        for key_of in [PastRuns::diff_key, PastRuns::patch_key] {
            let key = key_of(self.past, from, to)?;
            if let Some(run) = self.past.with_key(key)?.into_iter().next() {
                return Ok(self.advance(from, position, Means::Change(run, key)));
            }
        }
        Ok(false)
    }

    /// Whether the change from `from` to `to` is the exact reverse of a recent step that was
    /// reviewed by itself. One of several that were reviewed together may be what the others need.
    fn is_undoing(&self, from: TreeId, to: TreeId) -> Result<bool> {
        let reverse = self.past.diff_key(to, from)?;
        let earlier = self.line.steps.iter().enumerate().take(self.position);
        for (index, step) in earlier.rev().take(UNDO_LIMIT) {
            if let (Some(before), None) = (self.line.tree_at(index), step.upstream)
                && self.past.diff_key(before, step.snapshot.tree)? == reverse
            {
                let key = self.past.patch_key(before, step.snapshot.tree)?;
                return Ok(!self.past.with_key(key)?.is_empty());
            }
        }
        Ok(false)
    }

    fn advance(&mut self, from: TreeId, position: usize, by: Means) -> bool {
        let Some(to) = self.line.tree_at(position) else { return false };
        if !self.is_reached(to) {
            self.links.insert(to, Link { from: Some(from), by });
        }
        self.position = position;
        true
    }
}
