//! `findings`: the threads that a filter admits, in order.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::tracked::{Tracked, read_texts, tracked_at};
use crate::model::{
    CommitId, ListedThread, RepoPath, ReviewerName, Scope, Severity, State, ThreadId,
};
use crate::reconcile;
use crate::service::threads::inventory::Closed;
use crate::service::threads::predecessors::{Standpoint, predecessors};
use crate::text::hinted;
use crate::workspace::Workspace;

/// Which threads to list. By default, the active ones at HEAD.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Another commit than HEAD, and the branch or pull request that it stands for.
    pub at: Option<CommitId>,
    pub change: Option<String>,
    /// Dismissed, deferred, suppressed and resolved threads too.
    pub all: bool,
    pub states: Vec<State>,
    /// Files or folders.
    pub paths: Vec<RepoPath>,
    pub reviewer: Option<ReviewerName>,
    pub rule: Option<String>,
    /// This severity and above.
    pub severity: Option<Severity>,
    /// Only the inherited threads, or only the others.
    pub inherited: Option<bool>,
    /// Only those that wait for a person: an agent's proposal, or a contested decision.
    pub needs_person: bool,
}

impl Filter {
    fn admits(&self, tracked: &Tracked) -> bool {
        let Tracked { thread, weight, .. } = tracked;
        let state_fits = match self.states.as_slice() {
            [] => self.all || weight.state.is_active(),
            states => states.contains(&weight.state),
        };
        let is_under = |folder| thread.path().is_some_and(|path| path.is_within(folder));
        state_fits
            && (self.paths.is_empty() || self.paths.iter().any(is_under))
            && self.severity.is_none_or(|least| thread.severity >= least)
            && self.inherited.is_none_or(|inherited| thread.inherited == inherited)
            && (!self.needs_person || tracked.needs_person())
    }
}

/// The worst first, and the change's own before the inherited.
pub fn findings(ws: &Workspace, filter: &Filter) -> Result<Vec<ListedThread>> {
    list(ws, &mut matching(ws, filter)?)
}

pub fn matching(ws: &Workspace, filter: &Filter) -> Result<Vec<Tracked>> {
    let Some(at) = Standpoint::find(ws, filter.at, filter.change.as_deref())? else {
        return Ok(Vec::new());
    };
    let with_resolved =
        filter.states.contains(&State::Resolved) || (filter.all && filter.states.is_empty());
    let closed = if with_resolved { Closed::All } else { Closed::None };
    let threads = tracked_for(ws, &at, filter.reviewer.as_ref(), closed)?;
    let mut threads = threads.filter(|tracked| filter.admits(tracked)).collect_vec();
    if threads.is_empty() {
        // A mistyped path must not read as a clean one.
        for path in filter.paths.iter().filter(|path| !path.as_str().is_empty()) {
            if ws.repo.id_at(at.snapshot.tree, path)?.is_none() {
                let message = format!("{path} is not in commit {}", at.snapshot.commit.short());
                return Err(hinted(message, "check the path, or commit the file first"));
            }
        }
    }
    if let Some(rule) = &filter.rule {
        read_texts(ws, &mut threads)?;
        threads.retain(|it| {
            it.thread.text.claim().rule.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(rule))
        });
    }
    Ok(threads)
}

/// A reviewer's threads that are not resolved, at the head of a scope that it is about to review.
pub fn threads_of(
    ws: &Workspace,
    reviewer: &ReviewerName,
    scope: &Scope,
) -> Result<Vec<ListedThread>> {
    list(
        ws,
        &mut tracked_for(ws, &Standpoint::of(scope), Some(reviewer), Closed::None)?.collect_vec(),
    )
}

/// The threads of one reviewer, or of all.
pub fn tracked_for(
    ws: &Workspace,
    at: &Standpoint,
    only: Option<&ReviewerName>,
    closed: Closed,
) -> Result<impl Iterator<Item = Tracked> + use<>> {
    let (mut reviewers, names) = (predecessors(ws, at)?, ws.names()?);
    reviewers.retain(|reviewer, _| only.is_none_or(|only| names.current(only) == reviewer));
    tracked_at(ws, at, reviewers, closed)
}

/// Sorts the threads, and lists them in that order.
pub fn list(ws: &Workspace, threads: &mut [Tracked]) -> Result<Vec<ListedThread>> {
    threads.sort_unstable_by(Tracked::by_urgency);
    read_texts(ws, threads)?;
    let mut also: FxHashMap<ThreadId, Vec<ThreadId>> = FxHashMap::default();
    if !threads.iter().map(|tracked| &tracked.reviewer).all_equal() {
        let active = threads.iter().filter(|tracked| tracked.weight.state.is_active());
        for (a, b) in
            reconcile::same_defects(&active.map(|it| (&it.reviewer, &it.thread)).collect_vec())
        {
            also.entry(a).or_default().push(b);
            also.entry(b).or_default().push(a);
        }
    }
    let listed = |it: &Tracked| ListedThread {
        also: also.remove(&it.id).unwrap_or_default(),
        ..it.listed()
    };
    Ok(threads.iter().map(listed).collect())
}

pub fn list_one(ws: &Workspace, mut tracked: Tracked) -> Result<ListedThread> {
    read_texts(ws, std::slice::from_mut(&mut tracked))?;
    Ok(tracked.listed())
}
