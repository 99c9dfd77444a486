//! What has been spent, and whether more may be.

use crate::model::{Amount, Budget, Spend, Usage, words};

/// With no cap on runs, one of unknown cost counts as at least this fraction of the budget.
const ASSUMED_RUNS: u64 = 20;

words! {
    Limit, "a limit" {
        Runs = "runs",
        Tokens = "tokens",
        Money = "money",
    }
}

impl Amount {
    fn of(amounts: impl Iterator<Item = Option<u64>>) -> Self {
        let mut total = Self::default();
        for amount in amounts {
            match amount {
                Some(amount) => {
                    total.known = Some(total.known.unwrap_or(0).saturating_add(amount));
                    total.largest = total.largest.max(amount);
                }
                None => total.unknown_runs += 1,
            }
        }
        Self { known: total.known.or((total.unknown_runs == 0).then_some(0)), ..total }
    }

    /// Whether one more run of average size fits. Many reviewers report only at the end, too late
    /// to be stopped. A run that did not say counts as the dearest that did, and at least as its
    /// fair share.
    fn has_room(&self, runs: u64, cap: u64, run_cap: Option<u64>) -> bool {
        let share = cap / run_cap.unwrap_or(ASSUMED_RUNS).max(1);
        let assumed = self.unknown_runs.saturating_mul(self.largest.max(share));
        let spent = self.known.unwrap_or(0).saturating_add(assumed);
        spent < cap && spent / runs.max(1) <= cap - spent
    }
}

impl Spend {
    pub fn of(usages: &[Usage]) -> Self {
        let tokens = |usage: &Usage| {
            [usage.input_tokens, usage.output_tokens]
                .into_iter()
                .flatten()
                .reduce(u64::saturating_add)
        };
        Self {
            runs: usages.len() as u64,
            tokens: Amount::of(usages.iter().map(tokens)),
            cost_micros: Amount::of(usages.iter().map(|usage| usage.cost_micros)),
        }
    }

    /// The limit that forbids starting another run.
    pub fn forbids_start(&self, budget: &Budget) -> Option<Limit> {
        if budget.runs.is_some_and(|cap| self.runs >= cap) {
            return Some(Limit::Runs);
        }
        self.first_limit(budget, |amount, cap| !amount.has_room(self.runs, cap, budget.runs))
    }

    /// The limit that stops a run under way. Only what is known to be spent does.
    pub fn forbids_going_on(&self, budget: &Budget) -> Option<Limit> {
        self.first_limit(budget, |amount, cap| amount.known.is_some_and(|known| known >= cap))
    }

    fn first_limit(&self, budget: &Budget, hit: impl Fn(&Amount, u64) -> bool) -> Option<Limit> {
        let limits = [
            (Limit::Tokens, self.tokens, budget.tokens),
            (Limit::Money, self.cost_micros, budget.cost_micros),
        ];
        let is_hit =
            |(_, amount, cap): &(_, Amount, Option<u64>)| cap.is_some_and(|cap| hit(amount, cap));
        limits.into_iter().find(is_hit).map(|(limit, ..)| limit)
    }
}
