//! The threads at a snapshot, with their decisions weighed.

use std::cmp::{Ordering, Reverse};

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::{Decision, ListedThread, ReviewerName, Source, State, Stored, Thread, ThreadId};
use crate::rules::decisions::{Weight, is_fix_disputed, split_superseded, weigh};
use crate::service::threads::inventory::{Closed, Inventory};
use crate::service::threads::predecessors::{ByReviewer, Standpoint};
use crate::workspace::Workspace;

/// A thread with its decisions. Its text is read only when it is listed.
pub struct Tracked {
    pub reviewer: ReviewerName,
    pub id: ThreadId,
    pub thread: Thread,
    pub weight: Weight,
    pub decisions: Vec<Stored<Decision>>,
    pub superseded: Vec<Stored<Decision>>,
}

/// These reviewers' threads at a snapshot. They are weighed one at a time, since a caller may only
/// count most of them. A judgment that cannot be read is noted among the workspace's problems.
pub fn tracked_at(
    ws: &Workspace,
    at: &Standpoint,
    reviewers: ByReviewer,
    mut closed: Closed,
) -> Result<impl Iterator<Item = Tracked> + use<>> {
    let with_resolved = !matches!(closed, Closed::None);
    // A disputed `fixed` puts a resolved thread back on the list.
    if !reviewers.is_empty() && has_disputed_fix(ws)? {
        closed = Closed::All;
    }
    let mut tracked = Vec::new();
    for (reviewer, from) in reviewers {
        let inventory = Inventory::load(ws, at, reviewer.clone(), from, closed.clone());
        match inventory.and_then(Inventory::into_projected) {
            Ok(threads) => tracked.push(Tracked::weigh_all(ws, reviewer, threads)?),
            Err(error) => ws.note_problem(error.downcast()?),
        }
    }
    let is_wanted = move |it: &Tracked| with_resolved || it.weight.state != State::Resolved;
    Ok(tracked.into_iter().flatten().filter(is_wanted))
}

fn has_disputed_fix(ws: &Workspace) -> Result<bool> {
    let rivals = ws.ledger()?.rival_decisions()?.into_iter().into_group_map_by(|it| it.thread);
    Ok(rivals.values().any(|decisions| is_fix_disputed(decisions)))
}

pub fn read_texts(ws: &Workspace, threads: &mut [Tracked]) -> Result<()> {
    ws.ledger()?.read_texts(threads.iter_mut().map(|tracked| &mut tracked.thread.text))
}

impl Tracked {
    pub fn weigh_all(
        ws: &Workspace,
        reviewer: ReviewerName,
        threads: Vec<Thread>,
    ) -> Result<impl Iterator<Item = Self> + use<>> {
        let own_ids = threads.iter().map(Thread::id).collect_vec();
        let aliases = threads.iter().flat_map(|thread| &thread.aliases);
        let all_ids = own_ids.iter().chain(aliases).copied().collect_vec();
        let mut by_thread: FxHashMap<ThreadId, Vec<_>> = FxHashMap::default();
        for decision in ws.ledger()?.decisions(&all_ids)? {
            by_thread.entry(decision.thread).or_default().push(decision);
        }
        Ok(own_ids.into_iter().zip(threads).map(move |(id, thread)| {
            let own = [&id].into_iter().chain(&thread.aliases).filter_map(|id| by_thread.get(id));
            let decisions = own.flatten().cloned().collect();
            Self::new(reviewer.clone(), id, thread, decisions)
        }))
    }

    pub fn weigh_one(ws: &Workspace, reviewer: ReviewerName, thread: Thread) -> Result<Self> {
        let decisions = ws.ledger()?.decisions(&thread.ids().collect_vec())?;
        Ok(Self::new(reviewer, thread.id(), thread, decisions))
    }

    fn new(
        reviewer: ReviewerName,
        id: ThreadId,
        mut thread: Thread,
        mut decisions: Vec<Stored<Decision>>,
    ) -> Self {
        // Whoever brought it back has made it their own.
        thread.inherited &= thread.returns == 0;
        decisions.sort_by_key(|decision| (decision.at, decision.id));
        let (decisions, superseded) = split_superseded(decisions);
        let weight = weigh(&thread, &decisions, &superseded);
        Self { reviewer, id, thread, weight, decisions, superseded }
    }

    /// Like `Thread::ids`, without working out its id again.
    pub fn ids(&self) -> impl Iterator<Item = ThreadId> {
        [self.id].into_iter().chain(self.thread.aliases.iter().copied())
    }

    /// The worst first, and the change's own before the inherited.
    pub fn by_urgency(&self, other: &Self) -> Ordering {
        fn key(Tracked { thread, weight, .. }: &Tracked) -> impl Ord {
            let urgency = (!weight.state.is_active(), thread.inherited, Reverse(thread.severity));
            (urgency, thread.path(), thread.line(), thread.seen)
        }
        key(self).cmp(&key(other))
    }

    pub fn needs_person(&self) -> bool {
        self.weight.needs_person || self.weight.state == State::Contested
    }

    /// Its text must have been read.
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
