//! What each reviewer has cost, and what it has been good for.

use anyhow::Result;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use crate::history::change::Selector;
use crate::history::{Closed, ThreadList, Tracked};
use crate::model::{Amount, ReviewerName, Run, Spend, State, Status, Trigger};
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
    /// Its threads at HEAD, in any state.
    pub findings: usize,
    pub fixed: usize,
    pub dismissed: usize,
}

pub fn stats(ws: &Workspace) -> Result<Vec<ReviewerStats>> {
    let (names, settings) = (ws.names()?, ws.settings()?);
    let runs = ws.ledger()?.runs(None, None)?;
    let threads = Selector::default()
        .find(ws)?
        .map_or(Ok(Vec::new()), |change| ThreadList::of(ws, &change)?.load(None, Closed::All))?;
    let threads = threads.iter().into_group_map_by(|thread| &thread.reviewer);
    let groups = runs.iter().into_group_map_by(|run| names.current(&run.reviewer));
    let row = |(name, runs): (&ReviewerName, Vec<&Run>)| {
        let free = settings.all().any(|it| it.name == *name && !it.paid);
        ReviewerStats::of(name, free, &runs, threads.get(name).map_or(&[], Vec::as_slice))
    };
    Ok(groups.into_iter().sorted_by_key(|(name, _)| *name).map(row).collect())
}

impl ReviewerStats {
    fn of(reviewer: &ReviewerName, free: bool, runs: &[&Run], threads: &[&Tracked]) -> Self {
        let calls = runs.iter().filter(|run| run.was_called());
        let spend = Spend::of(&calls.map(|run| run.usage).collect::<Vec<_>>());
        let ended = |status| runs.iter().filter(move |run| run.ending.status() == status);
        let in_state = |state| threads.iter().filter(|thread| thread.weight.state == state).count();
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
            findings: threads.len(),
            fixed: in_state(State::Resolved),
            dismissed: in_state(State::Dismissed),
        }
    }
}
