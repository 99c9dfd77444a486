//! The series behind the page's charts. Clocks serve for display only.

use crate::model::RelationKind;
use std::collections::BTreeMap;

use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::model::{CommitId, ListedEvent, ListedThread, Run, RunId, State};

/// Judgments hold no time, so each is dated by the run that it is about.
pub struct Clock {
    runs: FxHashMap<RunId, Timestamp>,
    commits: FxHashMap<CommitId, Timestamp>,
}

impl Clock {
    /// `runs` are newest first, so that a commit gets the time of its first run.
    pub fn new(runs: &[Run]) -> Self {
        Self {
            runs: runs.iter().map(|run| (run.id, run.started)).collect(),
            commits: runs.iter().map(|run| (run.scope.head.commit, run.started)).collect(),
        }
    }

    pub fn time_of(&self, event: &ListedEvent) -> Option<Timestamp> {
        let by_run = event.entry.current.and_then(|current| self.runs.get(&current.run));
        by_run.or_else(|| self.commits.get(&event.commit)).copied()
    }
}

/// How many of the threads were open from each second on.
pub struct OpenOverTime<'a> {
    clock: &'a Clock,
    start: i64,
    changes: BTreeMap<i64, i64>,
}

impl<'a> OpenOverTime<'a> {
    pub fn new(clock: &'a Clock) -> Self {
        let changes: BTreeMap<i64, i64> =
            clock.runs.values().map(|at| (at.as_second(), 0)).collect();
        Self { clock, start: changes.keys().next().copied().unwrap_or_default(), changes }
    }

    pub fn add(&mut self, thread: &ListedThread, events: &[ListedEvent]) {
        let (clock, start, changes) = (self.clock, self.start, &mut self.changes);
        let (mut is_open, mut now) = (false, start);
        let mut step = |at: Option<Timestamp>, opens: bool| {
            now = now.max(at.map_or(now, |at| at.as_second()));
            *changes.entry(now).or_default() += i64::from(opens) - i64::from(is_open);
            is_open = opens;
        };
        for event in events {
            step(
                clock.time_of(event),
                !matches!(event.entry.relation, RelationKind::Resolved | RelationKind::Suppressed),
            );
        }
        let latest_review = match thread.state {
            State::Dismissed | State::Deferred => thread.decisions.last().map(|it| it.at),
            _ => clock.runs.get(&thread.run).copied(),
        };
        step(latest_review, thread.state.is_active());
    }

    pub fn totals(self) -> Vec<(i64, i64)> {
        let running = self.changes.into_iter().scan(0, |total, (at, change)| {
            *total += change;
            Some((at, *total))
        });
        running.collect()
    }
}

#[derive(Default, Serialize)]
pub struct Spend {
    /// The running total, in millionths of a dollar, from each second on.
    total: Vec<(i64, u64)>,
    /// Runs that used tokens at an unknown price, which is not zero.
    unpriced: usize,
}

pub fn spend(newest_first: &[Run]) -> Spend {
    let mut spend = Spend::default();
    for run in newest_first.iter().rev() {
        let so_far = spend.total.last().map_or(0, |(_, total)| *total);
        match run.usage.cost_micros {
            Some(cost) => spend.total.push((run.started.as_second(), so_far.saturating_add(cost))),
            None => spend.unpriced += usize::from(run.usage.input_tokens.is_some()),
        }
    }
    spend
}
