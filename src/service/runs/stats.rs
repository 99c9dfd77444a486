//! What each reviewer has cost, and what it has been good for.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::history::change::Selector;
use crate::history::in_batches;
use crate::history::{Closed, ThreadList, Tracked, read_texts};
use crate::model::{
    Amount, Cause, RelationKind, RepoPath, ReviewerName, Run, RunId, Spend, State, Status, Trigger,
    Usage,
};
use crate::workspace::Workspace;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ReviewerStats {
    pub reviewer: ReviewerName,
    /// Whether this clone's settings say that it costs nothing.
    pub free: bool,
    /// Every row of `runs`, from any clone.
    pub runs: usize,
    /// The runs that started a reviewer or brought its report.
    pub calls: u64,
    pub failed: usize,
    /// The duplicates that would each have been a call.
    pub calls_saved: usize,
    pub milliseconds: u64,
    pub tokens: Amount,
    /// Millionths of a US dollar.
    pub cost_micros: Amount,
    /// The known cost, divided by the threads that were fixed.
    pub cost_per_fix_micros: Option<u64>,
    /// Its threads at HEAD that were on the list at some time in the period.
    pub findings: usize,
    /// Of the waived ones, those that were dismissed.
    pub dismissed: usize,
    #[serde(flatten)]
    pub trend: Trend,
    /// The same counts for each rule, and for each folder. Those with the most open come first.
    pub rules: Vec<Part>,
    pub folders: Vec<Part>,
}

/// What became of some threads in the period: `open_before + added - fixed - waived = open`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Trend {
    pub open_before: usize,
    pub added: usize,
    pub fixed: usize,
    /// Dismissed, deferred or suppressed.
    pub waived: usize,
    pub open: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Part {
    /// `None` for the threads that have no rule, or no file.
    pub name: Option<String>,
    #[serde(flatten)]
    pub trend: Trend,
}

/// A thread that was on the list at some time in the period.
struct Counted {
    reviewer: ReviewerName,
    state: State,
    rule: Option<String>,
    path: Option<RepoPath>,
    was_open_before: bool,
}

/// As much of a run as is counted.
struct CountedRun {
    id: RunId,
    reviewer: ReviewerName,
    started: Timestamp,
    milliseconds: u64,
    /// `None` if it made no call.
    usage: Option<Usage>,
    status: Status,
    trigger: Trigger,
}

impl CountedRun {
    fn of(run: Run) -> Self {
        let (usage, status) = (run.was_called().then_some(run.usage), run.ending.status());
        let Run { id, reviewer, started, milliseconds, trigger, .. } = run;
        Self { id, reviewer, started, milliseconds, usage, status, trigger }
    }
}

/// The period runs from `since`, or from the first run, until now.
pub fn stats(ws: &Workspace, since: Option<Timestamp>) -> Result<Vec<ReviewerStats>> {
    let (names, settings) = (ws.names()?, ws.settings()?);
    let runs = ws.ledger()?.map_runs(CountedRun::of)?;
    let threads = threads_of_period(ws, &runs, since)?;
    let threads = threads.iter().into_group_map_by(|it| &it.reviewer);
    let groups = runs.iter().into_group_map_by(|run| names.current(&run.reviewer));
    let row = |(name, mut runs): (&ReviewerName, Vec<&CountedRun>)| {
        let free = settings.all().any(|it| it.name == *name && !it.paid);
        runs.retain(|run| Some(run.started) >= since);
        ReviewerStats::of(name, free, &runs, threads.get(name).map_or(&[], Vec::as_slice))
    };
    let rows = groups.into_iter().sorted_by_key(|(name, _)| *name).map(row);
    Ok(rows.filter(|row| row.runs > 0 || row.findings > 0).collect())
}

fn threads_of_period(
    ws: &Workspace,
    runs: &[CountedRun],
    since: Option<Timestamp>,
) -> Result<Vec<Counted>> {
    let Some(change) = Selector::default().find(ws)? else { return Ok(Vec::new()) };
    let mut threads = ThreadList::of(ws, &change)?.load(None, Closed::All)?;
    let starts: FxHashMap<_, _> = runs.iter().map(|run| (run.id, run.started)).collect();
    if since.is_some() {
        let (mut active, left): (Vec<_>, Vec<_>) =
            threads.into_iter().partition(|it| it.weight.state.is_active());
        let times = times_of_leaving(ws, &left, &starts)?;
        active.extend(left.into_iter().zip(times).filter(|(_, at)| *at >= since).map(|(it, _)| it));
        threads = active;
    }
    let mut counted = Vec::with_capacity(threads.len());
    for mut batch in in_batches(threads) {
        read_texts(ws, &mut batch)?;
        counted.extend(batch.into_iter().map(|Tracked { reviewer, thread, weight, .. }| Counted {
            reviewer,
            state: weight.state,
            rule: thread.text.claim().rule.clone(),
            path: thread.path().cloned(),
            was_open_before: starts.get(&thread.first.run).copied() < since,
        }));
    }
    Ok(counted)
}

/// When each thread left the list. Judgments hold no time, so each is dated by its cause.
fn times_of_leaving(
    ws: &Workspace,
    threads: &[Tracked],
    starts: &FxHashMap<RunId, Timestamp>,
) -> Result<Vec<Option<Timestamp>>> {
    let ledger = ws.ledger()?;
    let histories = ledger.history(&threads.iter().map(|it| &it.thread).collect_vec())?;
    let mut times = Vec::new();
    for (tracked, history) in threads.iter().zip(histories) {
        let leaving = history.iter().find(|(_, entry)| {
            matches!(entry.relation.kind(), RelationKind::Resolved | RelationKind::Suppressed)
        });
        times.push(match (tracked.weight.state, leaving.map(|(judgment, _)| judgment)) {
            (State::Dismissed | State::Deferred, _) => tracked.decisions.last().map(|it| it.at),
            (_, None) => starts.get(&tracked.thread.first.run).copied(),
            (_, Some(judgment)) => match judgment.cause {
                Cause::Run(run) => starts.get(&run).copied(),
                Cause::Decision(id) => ledger.decision(id)?.map(|it| it.at),
                Cause::Addition(_) | Cause::Correction(_) | Cause::Join => {
                    Timestamp::from_second(judgment.lineage.commit_time).ok()
                }
            },
        });
    }
    Ok(times)
}

impl ReviewerStats {
    fn of(reviewer: &ReviewerName, free: bool, runs: &[&CountedRun], threads: &[&Counted]) -> Self {
        let spend = Spend::of(&runs.iter().filter_map(|run| run.usage).collect_vec());
        let ended = |status| runs.iter().filter(move |run| run.status == status);
        let trend: Trend = threads.iter().map(|it| it.trend()).sum();
        let split = |name: fn(&Counted) -> Option<&str>| {
            Part::merged(threads.iter().map(|it| (name(it), it.trend())))
        };
        Self {
            reviewer: reviewer.clone(),
            free,
            runs: runs.len(),
            calls: spend.runs,
            failed: ended(Status::Failed).chain(ended(Status::Lost)).count(),
            calls_saved: ended(Status::Skipped)
                .filter(|run| run.trigger != Trigger::Import)
                .count(),
            milliseconds: runs.iter().map(|run| run.milliseconds).fold(0, u64::saturating_add),
            tokens: spend.tokens,
            cost_micros: spend.cost_micros,
            cost_per_fix_micros: spend
                .cost_micros
                .known
                .and_then(|it| it.checked_div(trend.fixed as u64)),
            findings: threads.len(),
            dismissed: threads.iter().filter(|it| it.state == State::Dismissed).count(),
            trend,
            rules: split(|it| it.rule.as_deref()),
            folders: split(|it| {
                it.path
                    .as_ref()
                    .map(|path| if path.folder().is_empty() { "." } else { path.folder() })
            }),
        }
    }
}

impl Counted {
    fn trend(&self) -> Trend {
        let state = self.state;
        Trend {
            open_before: self.was_open_before.into(),
            added: (!self.was_open_before).into(),
            fixed: (state == State::Resolved).into(),
            waived: (state != State::Resolved && !state.is_active()).into(),
            open: state.is_active().into(),
        }
    }
}

impl Part {
    /// One for each name, those with the most open first.
    pub fn merged<'a>(trends: impl Iterator<Item = (Option<&'a str>, Trend)>) -> Vec<Self> {
        let mut sums: BTreeMap<_, Trend> = BTreeMap::new();
        for (name, trend) in trends {
            let sum = sums.entry(name).or_default();
            *sum = [*sum, trend].into_iter().sum();
        }
        let parts =
            sums.into_iter().map(|(name, trend)| Self { name: name.map(Into::into), trend });
        parts
            .sorted_by_key(|it| Reverse((it.trend.open, it.trend.fixed + it.trend.waived)))
            .collect()
    }
}

impl std::iter::Sum for Trend {
    fn sum<I: Iterator<Item = Self>>(trends: I) -> Self {
        trends.fold(Self::default(), |a, b| Self {
            open_before: a.open_before + b.open_before,
            added: a.added + b.added,
            fixed: a.fixed + b.fixed,
            waived: a.waived + b.waived,
            open: a.open + b.open,
        })
    }
}
