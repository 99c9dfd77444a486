//! The other code that an exhaustive reviewer has to see before a change's head can be judged.
//!
//! A run at the base tells what the change caused from what was there. And after an upgrade, a run
//! on the code that was last reviewed tells what the new setup did from what the code did.

use anyhow::Result;

use super::thread_set::rank;
use super::{Whose, change, predecessors};
use crate::model::{Ancestry, Change, ReviewerKind, Snapshot, Start, TreeId, Trigger};
use crate::workspace::Workspace;

pub struct References<'a> {
    ws: &'a Workspace,
    whose: &'a Whose,
    change: &'a Change,
    trigger: Trigger,
    tried: Vec<TreeId>,
}

impl<'a> References<'a> {
    pub fn new(ws: &'a Workspace, whose: &'a Whose, change: &'a Change, trigger: Trigger) -> Self {
        Self { ws, whose, change, trigger, tried: vec![change.head.tree] }
    }

    pub fn lacks_base(&self) -> Result<bool> {
        self.change.base().map_or(Ok(false), |base| self.is_missing(base))
    }

    /// The next one to review as a whole, oldest first. On the default branch, the reviewer's first
    /// run has no base but the start of its own scope, `from`.
    pub fn next(&mut self, from: Option<Snapshot>) -> Result<Option<Change>> {
        if self.whose.kind == ReviewerKind::Sampled {
            return Ok(None);
        }
        let base = match self.change.base() {
            None if predecessors(self.ws, self.change)?.contains_key(self.whose.name()) => None,
            base => base.or(from),
        };
        let next = match base
            .map(|base| self.is_missing(base).map(|it| it.then_some(base)))
            .transpose()?
            .flatten()
        {
            Some(base) => {
                let base = self.change_at(base, None)?;
                Some(self.seen_with_other_setup(&base)?.unwrap_or(base))
            }
            None => self.seen_with_other_setup(self.change)?,
        };
        self.tried.extend(next.iter().map(|it| it.head.tree));
        Ok(next)
    }

    /// A hook does not try again where the reviewer has failed: that code will not change.
    fn is_missing(&self, snapshot: Snapshot) -> Result<bool> {
        if self.whose.kind == ReviewerKind::Sampled || self.tried.contains(&snapshot.tree) {
            return Ok(false);
        }
        let runs = self.whose.runs_at_tree(self.ws, snapshot.tree)?;
        let will_do = |run: &crate::model::Run| {
            run.lists_whole_tree() || self.trigger == Trigger::Hook && run.scope.base.is_none()
        };
        Ok(!runs.iter().any(will_do))
    }

    fn seen_with_other_setup(&self, at: &Change) -> Result<Option<Change>> {
        let earlier = predecessors(self.ws, at)?.remove(self.whose.name()).unwrap_or_default();
        let Some(nearest) = rank(self.ws, earlier, at.head)?.into_iter().next() else {
            return Ok(None);
        };
        let Some(run) = nearest.run.filter(|run| !self.whose.includes(run)) else {
            return Ok(None);
        };
        let seen = run.scope.head;
        let is_needed = nearest.earlier.ancestry <= Ancestry::Rewritten
            && !seen.dirty
            && seen.tree != at.head.tree
            && self.ws.repo.commit(seen.commit)?.is_some()
            && self.is_missing(seen)?
            && !self.ws.ledger()?.live(nearest.earlier.judgment.id)?.is_empty();
        is_needed.then(|| self.change_at(seen, run.scope.change)).transpose()
    }

    fn change_at(&self, head: Snapshot, name: Option<String>) -> Result<Change> {
        let mut change = change::on_branch(self.ws, head, name)?;
        if change.start == Start::DefaultBranch {
            change.name = self.ws.repo.default_branch()?.map(|default| default.name);
        }
        Ok(change)
    }
}
