//! The threads at a snapshot, with their decisions weighed.

use std::cmp::Reverse;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::predecessors::predecessors;
use super::standpoint::Standpoint;
use super::state::{Closed, State as Loaded};
use crate::model::{
    CommitId, Decision, ListedThread, RepoPath, ReviewerName, Scope, Severity, Source, State,
    Stored, Thread, ThreadId,
};
use crate::policy::decisions::{Weight, is_fix_disputed, split_superseded, weigh};
use crate::reconcile;
use crate::service::Workspace;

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

pub(super) struct Tracked {
    pub reviewer: ReviewerName,
    pub id: ThreadId,
    pub thread: Thread,
    pub weight: Weight,
    pub decisions: Vec<Stored<Decision>>,
    pub superseded: Vec<Stored<Decision>>,
}

impl Tracked {
    pub fn weigh_all(
        ws: &Workspace,
        reviewer: &ReviewerName,
        threads: Vec<Thread>,
    ) -> Result<Vec<Self>> {
        let own_ids = threads.iter().map(Thread::id).collect_vec();
        let aliases = threads.iter().flat_map(|thread| &thread.aliases);
        let decisions =
            ws.ledger()?.decisions(&own_ids.iter().chain(aliases).copied().collect_vec())?;
        let mut by_thread: FxHashMap<ThreadId, Vec<_>> = FxHashMap::default();
        for decision in decisions {
            by_thread.entry(decision.thread).or_default().push(decision);
        }
        let weighed = own_ids.into_iter().zip(threads).map(|(id, mut thread)| {
            // Whoever brought it back has made it their own.
            thread.inherited &= thread.returns == 0;
            let own = [&id].into_iter().chain(&thread.aliases).filter_map(|id| by_thread.get(id));
            let own = own.flatten().cloned().sorted_by_key(|decision| (decision.at, decision.id));
            let (decisions, superseded) = split_superseded(own.collect());
            let weight = weigh(&thread, &decisions);
            Self { reviewer: reviewer.clone(), id, thread, weight, decisions, superseded }
        });
        Ok(weighed.collect())
    }

    pub fn weigh_one(ws: &Workspace, reviewer: ReviewerName, thread: Thread) -> Result<Self> {
        Ok(Self::weigh_all(ws, &reviewer, vec![thread])?.swap_remove(0))
    }

    pub fn needs_person(&self) -> bool {
        self.weight.needs_person || self.weight.state == State::Contested
    }

    pub fn listed(&self) -> ListedThread {
        let Self { reviewer, id, thread, weight, decisions, .. } = self;
        let claim = thread.text.claim();
        let span = thread.place.as_ref().and_then(|place| place.span);
        ListedThread {
            thread: *id,
            run: thread.seen.run,
            finding: thread.seen.finding,
            state: weight.state,
            severity: thread.severity,
            title: claim.title.clone(),
            path: thread.path().cloned(),
            line: thread.line(),
            end_line: span.map(|span| span.end_line),
            column: span.and_then(|span| span.column),
            end_column: span.and_then(|span| span.end_column),
            reviewer: reviewer.clone(),
            rule: claim.rule.clone(),
            body: claim.body.clone(),
            scope: claim.scope.clone(),
            excerpt: claim.excerpt.clone(),
            anchored: thread.place.as_ref().is_some_and(|place| place.source != Source::Missing),
            inherited: thread.inherited,
            first_sighting: thread.first == thread.seen,
            needs_person: weight.needs_person,
            decisions: decisions.clone(),
            grounds: weight.grounds.map(|grounds| grounds.to_string()),
            aliases: thread.aliases.clone(),
            rivals: thread.rivals().to_vec(),
            also: Vec::new(),
        }
    }
}

/// Every reviewer that has judgments on this line, with its threads. Texts are not read yet.
pub(super) struct Line {
    pub reviewers: Vec<ReviewerName>,
    pub threads: Vec<Tracked>,
}

impl Line {
    pub fn at(
        ws: &Workspace,
        at: &Standpoint,
        with_resolved: bool,
        only: Option<&ReviewerName>,
    ) -> Result<Self> {
        let mut line = Self { reviewers: Vec::new(), threads: Vec::new() };
        let names = ws.names()?;
        let rivals = ws.ledger()?.rival_decisions()?.into_iter().into_group_map_by(|it| it.thread);
        let has_disputed_fix = rivals.values().any(|decisions| is_fix_disputed(decisions));
        for (reviewer, from) in predecessors(ws, at)? {
            if only.is_none_or(|only| *names.current(only) == reviewer) {
                let closed =
                    if with_resolved || has_disputed_fix { Closed::All } else { Closed::None };
                let threads =
                    match Loaded::load(ws, at, from, closed).and_then(Loaded::into_projected) {
                        Ok(threads) => threads,
                        Err(error) => {
                            ws.note_problem(error.downcast()?);
                            Vec::new()
                        }
                    };
                let tracked = Tracked::weigh_all(ws, &reviewer, threads)?.into_iter();
                line.threads.extend(
                    tracked.filter(|it| with_resolved || it.weight.state != State::Resolved),
                );
                line.reviewers.push(reviewer);
            }
        }
        Ok(line)
    }
}

/// The worst first, and the change's own before the inherited.
pub fn findings(ws: &Workspace, filter: &Filter) -> Result<Vec<ListedThread>> {
    list(ws, &mut matching(ws, filter)?)
}

pub(super) fn matching(ws: &Workspace, filter: &Filter) -> Result<Vec<Tracked>> {
    let Some(at) = Standpoint::find(ws, filter.at, filter.change.as_deref())? else {
        return Ok(Vec::new());
    };
    let with_resolved =
        filter.states.contains(&State::Resolved) || (filter.all && filter.states.is_empty());
    let mut threads = Line::at(ws, &at, with_resolved, filter.reviewer.as_ref())?.threads;
    threads.retain(|tracked| filter.admits(tracked));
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
    list(ws, &mut Line::at(ws, &Standpoint::of(scope), false, Some(reviewer))?.threads)
}

pub(super) fn read_texts(ws: &Workspace, threads: &mut [Tracked]) -> Result<()> {
    ws.ledger()?.read_texts(threads.iter_mut().map(|tracked| &mut tracked.thread.text))
}

pub(super) fn sort(threads: &mut [Tracked]) {
    fn key(Tracked { thread, weight, .. }: &Tracked) -> impl Ord {
        let urgency = (!weight.state.is_active(), thread.inherited, Reverse(thread.severity));
        (urgency, thread.path(), thread.line(), thread.seen)
    }
    threads.sort_by(|a, b| key(a).cmp(&key(b)));
}

/// Sorts the threads, and lists them in that order.
pub(super) fn list(ws: &Workspace, threads: &mut [Tracked]) -> Result<Vec<ListedThread>> {
    sort(threads);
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

pub(super) fn list_one(ws: &Workspace, mut tracked: Tracked) -> Result<ListedThread> {
    read_texts(ws, std::slice::from_mut(&mut tracked))?;
    Ok(tracked.listed())
}
