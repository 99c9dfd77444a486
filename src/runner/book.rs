//! What this clone remembers about one reviewer: its spending, its pause, and where it got to.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{RunId, Snapshot, Usage};
use crate::rules::runs::Spend;

const FLOORS_KEPT: usize = 16;
const SECONDS_PER_DAY: i64 = 24 * 60 * 60;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewerState {
    /// The paid run whose failure keeps hooks from starting another.
    pub paused_by: Option<RunId>,
    /// For a branch with no fork point: the first use, then each commit up to which all was
    /// reviewed. Oldest first. `None` is the empty tree before the first commit.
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

impl ReviewerState {
    pub fn floors(&self, branch: &str) -> &[Option<Snapshot>] {
        self.floors.get(branch).map_or(&[], Vec::as_slice)
    }

    /// Adds a floor after the first `kept` ones. The others were on commits since rewritten.
    pub fn raise_floor(&mut self, branch: &str, kept: usize, floor: Option<Snapshot>) {
        let floors = self.floors.entry(branch.to_owned()).or_default();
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
        let mut book = ReviewerState::default();
        book.note(RunId::of(["a"]), Usage::default(), at("2030-05-01T23:00:00Z"));
        assert_eq!(book.spent_today(at("2030-05-01T23:59:59Z")).runs, 1);
        assert_eq!(book.spent_today(at("2030-04-20T00:00:00Z")).runs, 1);
        assert_eq!(book.spent_today(at("2030-05-02T00:00:00Z")).runs, 0);
    }
}
