//! The commits that somebody has to answer for.

use crate::model::{Snapshot, TreeId};

/// A chain of first parents, from a floor that needs no review up to a head.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    /// `None` is the empty tree before the first commit.
    pub floor: Option<Snapshot>,
    /// Oldest first.
    pub steps: Vec<Step>,
    /// Earlier floors. Going back to one of them needs no review either.
    pub settled: Vec<Snapshot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub snapshot: Snapshot,
    /// Set if this is a merge that brings in other people's history.
    pub upstream: Option<Upstream>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Upstream {
    /// The latest of their commits that the merge holds.
    pub theirs: Snapshot,
    /// The latest that its first parent held.
    pub common: Snapshot,
}

impl Line {
    /// The line that goes from `floor` to `head` in one step.
    pub fn direct(floor: Option<Snapshot>, head: Snapshot) -> Self {
        Self { floor, steps: vec![Step { snapshot: head, upstream: None }], settled: Vec::new() }
    }

    /// The code after `position` steps.
    pub fn at(&self, position: usize) -> Option<Snapshot> {
        match position.checked_sub(1) {
            Some(index) => self.steps.get(index).map(|step| step.snapshot),
            None => self.floor,
        }
    }

    pub fn tree_at(&self, position: usize) -> Option<TreeId> {
        self.at(position).map(|snapshot| snapshot.tree)
    }

    pub fn head(&self) -> Option<Snapshot> {
        self.at(self.steps.len())
    }

    /// Where a review of everything after `position` starts. That is past any merge of upstream,
    /// so that it holds nobody else's work.
    pub fn base_after(&self, position: usize) -> Option<Snapshot> {
        let merged = self.steps.iter().skip(position).rev().find_map(|step| step.upstream);
        merged.map(|upstream| upstream.theirs).or_else(|| self.at(position))
    }
}
