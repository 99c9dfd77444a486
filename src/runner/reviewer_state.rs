//! What this clone remembers about one reviewer: its spending, its pause, and where it got to.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::files::{self, Durability};
use super::log;
use super::queue::{Queue, QueueGuard};
use crate::history::commits::Floors;
use crate::model::Spend;
use crate::model::{Change, ReviewerName, RunId, Snapshot, Usage};
use crate::workspace::Workspace;

const FLOORS_KEPT: usize = 16;
const SECONDS_PER_DAY: i64 = 24 * 60 * 60;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewerState {
    /// The paid run whose failure keeps hooks from starting another.
    pub paused_by: Option<RunId>,
    /// By the name of the branch.
    floors: BTreeMap<String, Vec<Option<Snapshot>>>,
    /// Kept here and not read from the ledger, which also holds other people's runs.
    attempts: BTreeMap<RunId, Attempt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Attempt {
    /// Days since 1970, in UTC.
    day: i64,
    usage: Usage,
}

fn day_of(time: Timestamp) -> i64 {
    time.as_second().div_euclid(SECONDS_PER_DAY)
}

fn branch_of(change: &Change) -> &str {
    change.name.as_deref().unwrap_or("HEAD")
}

fn file(ws: &Workspace, reviewer: &ReviewerName) -> PathBuf {
    ws.repo.state_dir().join("books").join(format!("{reviewer}.json"))
}

impl ReviewerState {
    pub fn load(ws: &Workspace, reviewer: &ReviewerName) -> Result<Self> {
        match files::try_read(&file(ws, reviewer)) {
            Ok(state) => Ok(state.unwrap_or_default()),
            Err(_) => Self::from_ledger(ws, reviewer),
        }
    }

    /// Writes only if `edit` changes something, or the file is damaged.
    pub(super) fn edit(
        ws: &Workspace,
        _: &QueueGuard,
        reviewer: &ReviewerName,
        edit: impl FnOnce(&mut Self),
    ) -> Result<Self> {
        let path = file(ws, reviewer);
        let stored = log::or_note(
            &ws.repo,
            "read what a reviewer has spent, and counted it again",
            files::try_read(&path),
        );
        let stored: Option<Self> = stored.map(Option::unwrap_or_default);
        let mut state = stored.clone().map_or_else(|| Self::from_ledger(ws, reviewer), Ok)?;
        edit(&mut state);
        if Some(&state) != stored.as_ref() {
            files::write(&path, &state, Durability::Synced)?;
        }
        Ok(state)
    }

    /// Writes down a call's total so far, and returns the day's.
    pub(super) fn note_spending(
        ws: &Workspace,
        queue: &Queue,
        reviewer: &ReviewerName,
        run: RunId,
        total: Usage,
    ) -> Result<Spend> {
        let now = Timestamp::now();
        Ok(Self::edit(ws, &queue.lock()?, reviewer, |state| state.note(run, total, now))?
            .spent_today(now))
    }

    /// For a damaged file. Other people's runs may count too, which errs on the side of spending less.
    fn from_ledger(ws: &Workspace, reviewer: &ReviewerName) -> Result<Self> {
        let (mut state, today) = (Self::default(), day_of(Timestamp::now()));
        for run in ws
            .ledger()?
            .runs(Some(reviewer), None)?
            .iter()
            .filter(|run| run.was_called() && day_of(run.started) >= today)
        {
            state.note(run.id, run.usage, run.started);
        }
        Ok(state)
    }

    pub fn floors(&self, change: &Change) -> Floors<'_> {
        self.floors.get(branch_of(change)).map_or(&[], Vec::as_slice)
    }

    /// Adds a floor after the first `kept` ones. The others were on commits since rewritten.
    pub fn raise_floor(&mut self, change: &Change, kept: usize, floor: Option<Snapshot>) {
        let floors = self.floors.entry(branch_of(change).to_owned()).or_default();
        floors.truncate(kept);
        floors.push(floor);
        floors.dedup();
        floors.drain(..floors.len().saturating_sub(FLOORS_KEPT));
    }

    /// Notes a run's total so far. It counts for the day on which it was last heard of.
    pub fn note(&mut self, run: RunId, usage: Usage, now: Timestamp) {
        let day = day_of(now);
        self.attempts.retain(|_, attempt| attempt.day >= day - 1);
        self.attempts.insert(run, Attempt { day, usage });
    }

    pub fn usage(&self, run: RunId) -> Usage {
        self.attempts.get(&run).map(|attempt| attempt.usage).unwrap_or_default()
    }

    /// Setting the clock back gives nothing back.
    pub fn spent_today(&self, now: Timestamp) -> Spend {
        let today = self.attempts.values().filter(|attempt| attempt.day >= day_of(now));
        Spend::of(&today.map(|attempt| attempt.usage).collect::<Vec<_>>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spending_starts_afresh_at_midnight_only() {
        let at = |time: &str| time.parse::<Timestamp>().unwrap();
        let mut state = ReviewerState::default();
        state.note(RunId::of(["a"]), Usage::default(), at("2030-05-01T23:00:00Z"));
        assert_eq!(state.spent_today(at("2030-05-01T23:59:59Z")).runs, 1);
        assert_eq!(state.spent_today(at("2030-04-20T00:00:00Z")).runs, 1);
        assert_eq!(state.spent_today(at("2030-05-02T00:00:00Z")).runs, 0);
    }
}
