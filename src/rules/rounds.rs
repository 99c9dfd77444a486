//! When a fix loop ends.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::schedule::Limit;
use crate::model::Spend;
use crate::model::{
    Budget, FindingRef, FixEnding, FixRound, ListedThread, RepoPath, ShortHash, ThreadId, TreeId,
    Usage,
};

/// How many rounds in a row may resolve nothing.
const PATIENCE: usize = 2;

/// A loop's budget. Tokens and money count the fixer and the reviews together.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub rounds: usize,
    pub tokens: u64,
    pub cost_micros: u64,
}

pub fn spend(other_reviews: &[Usage], rounds: &[FixRound]) -> Spend {
    let calls = other_reviews.iter().chain(rounds.iter().flat_map(|round| &round.spent));
    Spend::of(&calls.copied().collect::<Vec<_>>())
}

impl Limits {
    /// What may still be spent, as far as the earlier calls are known.
    pub fn left(&self, spend: &Spend) -> Budget {
        let less = |cap: u64, spent: Option<u64>| Some(cap.saturating_sub(spent.unwrap_or(0)));
        Budget {
            runs: None,
            tokens: less(self.tokens, spend.tokens.known),
            cost_micros: less(self.cost_micros, spend.cost_micros.known),
        }
    }

    /// Why the next calls may not start. Many programs tell their cost only at the end, too late to
    /// be stopped, so what they are `expected` to use has to fit beforehand.
    pub fn spent_out(&self, spend: &Spend, expected: &[Usage]) -> Option<FixEnding> {
        let (left, expected) = (self.left(spend), Spend::of(expected));
        let lacks_tokens = (expected.tokens.known > left.tokens).then_some(Limit::Tokens);
        let lacks_money = (expected.cost_micros.known > left.cost_micros).then_some(Limit::Money);
        let caps = self.left(&Spend::default());
        spend.forbids_start(&caps).or(lacks_tokens).or(lacks_money).map(FixEnding::from)
    }

    /// An equal share of what is left, for each of `calls` that run at once.
    pub fn share(&self, spend: &Spend, calls: usize) -> Budget {
        let left = self.left(spend);
        let share = |amount: Option<u64>| amount.map(|it| it / calls.max(1) as u64);
        Budget { tokens: share(left.tokens), cost_micros: share(left.cost_micros), ..left }
    }
}

impl From<Limit> for FixEnding {
    fn from(limit: Limit) -> Self {
        match limit {
            Limit::Runs => Self::OutOfRounds,
            Limit::Tokens => Self::OutOfTokens,
            Limit::Money => Self::OutOfMoney,
        }
    }
}

/// One state of the code, and what blocked it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stage {
    pub tree: TreeId,
    pub demands: Vec<Demand>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Demand {
    pub thread: ThreadId,
    pub finding: FindingRef,
    pub path: Option<RepoPath>,
    /// Opposite demands on one line may share a thread, so their words tell them apart.
    pub words: ShortHash,
}

impl From<&ListedThread> for Demand {
    fn from(listed: &ListedThread) -> Self {
        let (thread, finding, path) = (listed.thread, listed.address(), listed.path.clone());
        Self { thread, finding, path, words: ShortHash::of([&listed.title]) }
    }
}

impl Stage {
    fn threads(&self) -> HashSet<ThreadId> {
        self.demands.iter().map(|demand| demand.thread).collect()
    }
}

/// Why a loop whose gate still fails should not go on. `stages` ends with the present one, and
/// `recent` holds the rounds since the loop was last started.
pub fn stall_reason(stages: &[Stage], recent: &[FixRound], was_reused: bool) -> Option<FixEnding> {
    let (now, earlier) = stages.split_last().filter(|_| !recent.is_empty())?;
    let is_repeat = was_reused || earlier.iter().any(|stage| stage.tree == now.tree);
    let idle_rounds = recent.iter().rev().take_while(|round| round.resolved == 0).count();
    reversal(earlier, now)
        .or(is_repeat.then_some(FixEnding::AlreadyReviewed))
        .or((idle_rounds >= PATIENCE).then_some(FixEnding::NoProgress))
}

/// Meeting a later demand brought back the code, or the finding, that an earlier one was about.
fn reversal(earlier: &[Stage], now: &Stage) -> Option<FixEnding> {
    let (last, older) = earlier.split_last()?;
    let (in_last, in_now) = (last.threads(), now.threads());
    older.iter().rev().find_map(|stage| {
        let same_code = stage.tree == now.tree;
        let came_back = |it: &ThreadId| in_now.contains(it) && !in_last.contains(it);
        let undone = stage.demands.iter().filter(|it| same_code || came_back(&it.thread));
        let asked: HashSet<_> = stage.demands.iter().map(|it| (it.thread, it.words)).collect();
        let later = last.demands.iter().filter(|it| !asked.contains(&(it.thread, it.words)));
        let met: Vec<_> = later.filter(|it| same_code || !in_now.contains(&it.thread)).collect();
        let paths: HashSet<_> = met.iter().map(|it| &it.path).collect();
        let first = undone.min_by_key(|it| (!paths.contains(&it.path), !came_back(&it.thread)))?;
        let second = met.iter().min_by_key(|it| it.path != first.path)?;
        Some(FixEnding::Reversal { first: first.finding, second: second.finding })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{FindingId, RunId};

    const OPEN: Limits = Limits { rounds: 3, tokens: 1000, cost_micros: 1000 };

    fn address(title: &str) -> FindingRef {
        FindingRef { run: RunId::of([title]), finding: FindingId::Reported(1) }
    }

    /// Demands are `(thread, title)`.
    fn stage(tree: char, demands: &[(&str, &str)]) -> Stage {
        let demand = |&(thread, title): &(&str, &str)| Demand {
            thread: ThreadId::of([thread]),
            finding: address(title),
            path: Some("a.py".into()),
            words: ShortHash::of([title]),
        };
        let tree = tree.to_string().repeat(40).parse().unwrap();
        Stage { tree, demands: demands.iter().map(demand).collect() }
    }

    fn resolving(counts: &[u32]) -> Vec<FixRound> {
        counts.iter().map(|&resolved| FixRound { resolved, ..FixRound::default() }).collect()
    }

    fn using(cost_micros: Option<u64>, tokens: u64) -> Usage {
        Usage { cost_micros, input_tokens: Some(tokens), output_tokens: Some(0) }
    }

    #[test]
    fn each_cap_ends_the_loop_when_it_is_reached() {
        let spend = Spend::of(&[using(Some(40), 7), using(Some(60), 3)]);
        assert_eq!(OPEN.spent_out(&spend, &[]), None);
        let tokens = Limits { tokens: 10, ..OPEN };
        assert_eq!(tokens.spent_out(&spend, &[]), Some(FixEnding::OutOfTokens));
        let money = Limits { cost_micros: 100, ..OPEN };
        assert_eq!(money.spent_out(&spend, &[]), Some(FixEnding::OutOfMoney));
    }

    #[test]
    fn calls_that_are_expected_to_pass_a_cap_do_not_start() {
        let (spend, half) = (Spend::of(&[using(Some(100), 0)]), using(Some(450), 1));
        assert_eq!(OPEN.share(&spend, 2).cost_micros, Some(450));
        assert_eq!(OPEN.spent_out(&spend, &[half, half]), None);
        assert_eq!(OPEN.spent_out(&spend, &[half, half, half]), Some(FixEnding::OutOfMoney));
    }

    #[test]
    fn an_unknown_cost_is_not_free() {
        let spend = Spend::of(&[using(Some(50), 1), using(None, 1)]);
        assert_eq!(OPEN.spent_out(&spend, &[]), None);
        let money = Limits { cost_micros: 100, ..OPEN };
        assert_eq!(money.spent_out(&spend, &[]), Some(FixEnding::OutOfMoney));
    }

    #[test]
    fn a_reversal_is_seen_by_its_finding_or_by_its_code() {
        let expected = Some(FixEnding::Reversal { first: address("y"), second: address("x") });
        let other = ("o", "other");
        let returned = [
            stage('a', &[other, ("1", "y")]),
            stage('b', &[other, ("2", "x")]),
            stage('c', &[other, ("1", "y")]),
        ];
        assert_eq!(stall_reason(&returned, &resolving(&[1, 1]), false), expected);
        let one_thread =
            [stage('a', &[("1", "y")]), stage('b', &[("1", "x")]), stage('a', &[("1", "y")])];
        assert_eq!(stall_reason(&one_thread, &resolving(&[0, 0]), true), expected);
    }

    #[test]
    fn a_failed_fix_that_was_taken_back_is_a_repeat_and_no_reversal() {
        let stages = ['a', 'b', 'a'].map(|tree| stage(tree, &[("1", "y")]));
        assert_eq!(
            stall_reason(&stages, &resolving(&[0, 0]), true),
            Some(FixEnding::AlreadyReviewed)
        );
    }

    #[test]
    fn only_idle_rounds_in_a_row_end_the_loop() {
        let stages = ['a', 'b', 'c', 'd'].map(|tree| stage(tree, &[("1", "y")]));
        assert_eq!(stall_reason(&stages, &resolving(&[0, 1, 0]), false), None);
        assert_eq!(
            stall_reason(&stages, &resolving(&[1, 0, 0]), false),
            Some(FixEnding::NoProgress)
        );
    }
}
