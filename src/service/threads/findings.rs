//! `findings`: the threads that a filter admits, in order.

use crate::history::change::Selector;
use crate::history::{Closed, Listing, ThreadList, Tracked, group_backlog, list, read_texts};
use crate::model::{
    ListedThread, NoBase, RepoPath, ReviewerName, Severity, Shortfall, Start, State,
};
use crate::text::hinted;
use crate::workspace::Workspace;
use anyhow::Result;

/// Which threads to list. By default, the active ones at HEAD.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub change: Selector,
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
    /// Apart from `admits`, as it needs the thread's text.
    pub(super) fn has_rule(&self, tracked: &Tracked) -> bool {
        self.rule.as_ref().is_none_or(|rule| {
            tracked
                .thread
                .text
                .claim()
                .rule
                .as_ref()
                .is_some_and(|it| it.eq_ignore_ascii_case(rule))
        })
    }

    pub(super) fn admits(&self, tracked: &Tracked) -> bool {
        let Tracked { thread, weight, .. } = tracked;
        let state_fits = match self.states.as_slice() {
            [] => self.all || weight.state.is_active(),
            states => states.contains(&weight.state),
        };
        let is_under = |folder| thread.path().is_some_and(|path| path.is_within(folder));
        state_fits
            && (self.paths.is_empty() || self.paths.iter().any(is_under))
            && self.severity.is_none_or(|least| thread.severity >= least)
            && self.inherited.is_none_or(|inherited| tracked.is_inherited() == inherited)
            && (!self.needs_person || tracked.needs_person())
    }
}

/// The worst first, and the change's own before the backlog.
pub fn findings(ws: &Workspace, filter: &Filter) -> Result<Vec<ListedThread>> {
    list(ws, &mut matching(ws, filter)?)
}

/// The same for a list that may be too long to hold with all its texts.
pub fn listing<'a>(ws: &'a Workspace, filter: &Filter) -> Result<Listing<'a>> {
    Ok(Listing::new(ws, matching(ws, filter)?))
}

pub fn matching(ws: &Workspace, filter: &Filter) -> Result<Vec<Tracked>> {
    let Some(change) = filter.change.find(ws)? else { return Ok(Vec::new()) };
    if let Start::Unknown(why @ NoBase { named: Some(_), .. }) = &change.start {
        let Shortfall { message, hint, .. } = Shortfall::no_base(why);
        return Err(hinted(message, hint));
    }
    let with_resolved =
        filter.states.contains(&State::Resolved) || (filter.all && filter.states.is_empty());
    let closed = if with_resolved { Closed::All } else { Closed::None };
    let mut threads = ThreadList::of(ws, &change)?.load(filter.reviewer.as_ref(), closed)?;
    group_backlog(ws, &mut threads, |tracked| filter.admits(tracked))?;
    threads.retain(|tracked| filter.admits(tracked));
    if threads.is_empty() {
        // A mistyped path must not read as a clean one.
        for path in filter.paths.iter().filter(|path| !path.as_str().is_empty()) {
            if ws.repo.id_at(change.head.tree, path)?.is_none() {
                let message = format!("{path} is not in commit {}", change.head.commit.short());
                return Err(hinted(message, "check the path, or commit the file first"));
            }
        }
    }
    if filter.rule.is_some() {
        read_texts(ws, &mut threads)?;
        threads.retain(|it| filter.has_rule(it));
    }
    Ok(threads)
}
