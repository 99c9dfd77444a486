//! Where a change starts, and which threads it found there.

use std::collections::BTreeMap;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::Shortfall;
use crate::model::{
    Cause, ReviewerKind, ReviewerName, Role, Run, Severity, Snapshot, Thread, ThreadId, TreeId,
    Trigger,
};
use crate::rules::decisions::sets_aside;
use crate::rules::gate::AtBase;
use crate::service::threads::inventory::{Closed, setup_of};
use crate::service::threads::judging::Touched;
use crate::service::threads::predecessors::Standpoint;
use crate::service::threads::reading::{Tracked, tracked_for};
use crate::workspace::Workspace;

/// `None` on the default branch, which has no base. A base that cannot be found is a shortfall.
pub fn find_base(
    ws: &Workspace,
    at: &Standpoint,
    named: Option<&str>,
) -> Result<Result<Option<Snapshot>, Shortfall>> {
    let (repo, head) = (&ws.repo, at.snapshot.commit);
    let base = match named {
        Some(named) => {
            repo.resolve(named).ok().map(|base| repo.merge_base(base, head)).transpose()?.flatten()
        }
        None if at.is_on_default_branch(repo)? => return Ok(Ok(None)),
        None => match repo.fork_point(head)? {
            // A detached checkout of the default branch, as in CI.
            Some(fork) if fork == head && at.change.is_none() => return Ok(Ok(None)),
            fork => fork,
        },
    };
    if let Some(base) = base {
        return Ok(Ok(Some(repo.snapshot(base)?)));
    }
    let message =
        format!("cannot find where this change left {}", named.unwrap_or("the default branch"));
    let hint = if repo.is_shallow() {
        "fetch the base branch and deepen this clone: git fetch --unshallow"
    } else {
        "give --base REV, or name it for good: git config review.defaultBranch NAME"
    };
    Ok(Err(Shortfall::general(message, hint)))
}

pub struct Base<'a> {
    ws: &'a Workspace,
    tree: TreeId,
    head: TreeId,
    threads: FxHashMap<ThreadId, AtBase>,
    /// These two are loaded only for an inherited thread that the base does not have.
    touched: Option<Touched<'a>>,
    runs: BTreeMap<ReviewerName, Vec<Run>>,
}

impl<'a> Base<'a> {
    pub fn load(ws: &'a Workspace, snapshot: Snapshot, head: TreeId) -> Result<Self> {
        let mut threads = FxHashMap::default();
        for tracked in tracked_for(ws, &Standpoint { snapshot, change: None }, None, Closed::None)?
        {
            let Thread { severity, code_hash, .. } = tracked.thread;
            let mut decisions = tracked.decisions.iter().chain(&tracked.superseded);
            let was_set_aside = decisions.any(|it| sets_aside(it) && it.code_hash == code_hash);
            let then = AtBase { state: tracked.weight.state, severity, code_hash, was_set_aside };
            threads.extend(tracked.ids().map(|id| (id, then)));
        }
        Ok(Self { ws, tree: snapshot.tree, head, threads, touched: None, runs: BTreeMap::new() })
    }

    /// Whether a thread at the change's head was a problem before the change.
    pub fn excuses(&mut self, tracked: &Tracked) -> Result<bool> {
        let thread = &tracked.thread;
        let mut versions = tracked.ids().filter_map(|id| self.threads.get(&id)).peekable();
        if versions.peek().is_some() {
            return Ok(versions.any(|then| then.excuses(thread)) && !self.is_hidden(tracked)?);
        }
        drop(versions);
        // The base may never have been reviewed, and may lie before the reviewer's first run.
        Ok(thread.inherited && !self.was_linted_without(tracked)? && !self.is_touched(thread)?)
    }

    /// Whether an agent has linked a serious finding of the change to a thread of the base. Only a
    /// person may unblock it that way.
    fn is_hidden(&self, tracked: &Tracked) -> Result<bool> {
        let is_from_base = |id| self.threads.contains_key(&id);
        if tracked.thread.severity < Severity::High || tracked.ids().all(is_from_base) {
            return Ok(false);
        }
        let ledger = self.ws.ledger()?;
        for (judgment, _) in ledger.history(&[&tracked.thread])?.into_iter().flatten() {
            if let Cause::Correction(id) = judgment.cause
                && let Some(correction) = ledger.correction(id)?
                && correction.link_to.is_some()
                && correction.actor.role == Role::Agent
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the same linter examined the thread's file at the base. It did not report the thread
    /// there, so the change caused it, however far away.
    fn was_linted_without(&mut self, Tracked { reviewer, thread, .. }: &Tracked) -> Result<bool> {
        if !self.runs.contains_key(reviewer) {
            let mut runs = self.ws.ledger()?.runs_at_tree(reviewer, self.tree)?;
            runs.retain(|it| {
                it.reviewer_kind == ReviewerKind::Exhaustive && it.ending.is_complete()
            });
            self.runs.insert(reviewer.clone(), runs);
        }
        let covers = |run: &Run| match (run.coverage.declared, run.trigger, run.scope.base) {
            (false, ..) => true,
            // Which files a report declared is not stored.
            (true, Trigger::Import, _) => false,
            (true, _, None) => true,
            (true, _, Some(_)) => thread.path().is_some_and(|path| run.scope.paths.contains(path)),
        };
        let mut runs = self.runs.get(reviewer).into_iter().flatten();
        Ok(runs.any(|run| setup_of(run) == thread.setup && covers(run)))
    }

    fn is_touched(&mut self, thread: &Thread) -> Result<bool> {
        let touched = match &mut self.touched {
            Some(touched) => touched,
            None => self.touched.insert(Touched::between(&self.ws.repo, self.tree, self.head)?),
        };
        touched.includes(thread)
    }
}
