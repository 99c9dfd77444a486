//! The rules on plain values. A tree here is a set of edits, one bit each.

use crate::model::Spend;
use crate::rules::fixtures::snapshot;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::model::{Budget, CommitId, Key, RunId, TreeId, Usage};

fn edits(tree: TreeId) -> u8 {
    tree.0.as_bytes()[0]
}

fn line(floor: u8, steps: &[u8]) -> Line {
    let steps = steps.iter().map(|&it| Step { snapshot: snapshot(it), upstream: None });
    Line { floor: Some(snapshot(floor)), steps: steps.collect(), settled: Vec::new() }
}

fn id((base, head): (u8, u8)) -> RunId {
    RunId::of([[base, head]])
}

/// Completed runs, each from a base to a head.
struct Runs {
    scopes: Vec<(u8, u8)>,
    sampled: bool,
}

impl Runs {
    fn sampled(scopes: &[(u8, u8)]) -> Self {
        Self { scopes: scopes.to_vec(), sampled: true }
    }

    fn matching(&self, wanted: impl Fn(u8, u8) -> bool) -> Result<Vec<CoveringRun>> {
        let run = |&(base, head): &(u8, u8)| CoveringRun {
            runs: vec![id((base, head))],
            live: false,
            base: Some(snapshot(base)),
            head: snapshot(head),
            commits: 1,
            examined: true,
        };
        Ok(self.scopes.iter().filter(|&&(base, head)| wanted(base, head)).map(run).collect())
    }
}

fn key(from: u8, to: u8) -> Key {
    Key::of([[to & !from, from & !to]])
}

impl PastRuns for Runs {
    fn at_tree(&self, tree: TreeId) -> Result<Vec<CoveringRun>> {
        self.matching(|_, head| head == edits(tree))
    }

    fn with_key(&self, wanted: Key) -> Result<Vec<CoveringRun>> {
        self.matching(|base, head| key(base, head) == wanted)
    }

    fn is_sampled(&self) -> bool {
        self.sampled
    }

    fn diff_key(&self, from: TreeId, to: TreeId) -> Result<Key> {
        Ok(key(edits(from), edits(to)))
    }

    fn patch_key(&self, from: TreeId, to: TreeId) -> Result<Key> {
        self.diff_key(from, to)
    }

    fn is_ancestor(&self, ancestor: CommitId, of: CommitId) -> Result<bool> {
        Ok(ancestor == of)
    }
}

#[test]
fn a_gap_leaves_everything_after_it_uncovered() {
    let (line, runs) = (line(0, &[0b1, 0b11, 0b111]), Runs::sampled(&[(0, 0b1), (0b11, 0b111)]));
    let reach = Reach::of(&line, &runs).unwrap();
    assert_eq!(reach.next_base(), Some(snapshot(0b1)));
    assert_eq!(reach.uncovered().len(), 2);
}

#[test]
fn a_duplicate_names_only_the_runs_since_the_last_commit_with_its_own() {
    let (line, runs) = (line(0, &[0b1, 0b111]), [(0, 0b1), (0b1, 0b11), (0b11, 0b111)]);
    let reuse = Reach::of(&line, &Runs::sampled(&runs)).unwrap().reuse().unwrap();
    let originals = vec![id(runs[2]), id(runs[1])];
    assert_eq!(reuse, Reuse { base: Some(snapshot(0b1)), originals, key: None });
}

#[test]
fn only_a_sampled_review_holds_on_other_code() {
    let rebased = line(0b100, &[0b101]);
    for sampled in [true, false] {
        let runs = Runs { scopes: vec![(0, 0b1)], sampled };
        assert_eq!(Reach::of(&rebased, &runs).unwrap().is_complete(), sampled);
    }
}

#[test]
fn undoing_a_commit_is_covered_only_if_it_was_reviewed_by_itself() {
    let line = line(0, &[0b1, 0b11, 0b10]);
    for (scopes, is_covered) in [(&[(0, 0b1), (0b1, 0b11)][..], true), (&[(0, 0b11)], false)] {
        let runs = Runs::sampled(scopes);
        assert_eq!(Reach::of(&line, &runs).unwrap().is_complete(), is_covered);
    }
}

#[test]
fn runs_that_go_in_a_circle_cover_nothing() {
    let runs = Runs::sampled(&[(0b11, 0b111), (0b111, 0b11)]);
    assert!(!Reach::of(&line(0, &[0b111]), &runs).unwrap().is_complete());
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    #[test]
    fn what_is_reached_holds_no_edit_that_no_run_saw(
        steps in prop::collection::vec(0..16u8, 1..3),
        scopes in prop::collection::vec((0..16u8, 0..16u8), 0..8),
    ) {
        let (line, runs) = (line(0, &steps), Runs::sampled(&scopes));
        let reach = Reach::of(&line, &runs).unwrap();
        let seen = scopes.iter().fold(0, |seen, (base, head)| seen | head & !base);
        prop_assert_eq!(edits(reach.frontier().unwrap().tree) & !seen, 0);
    }

    #[test]
    fn a_review_of_the_next_scope_always_completes_the_line(
        steps in prop::collection::vec(0..16u8, 1..6),
        mut scopes in prop::collection::vec((0..16u8, 0..16u8), 0..8),
    ) {
        let line = line(0, &steps);
        let base = Reach::of(&line, &Runs::sampled(&scopes)).unwrap().next_base().unwrap();
        scopes.push((edits(base.tree), edits(line.head().unwrap().tree)));
        prop_assert!(Reach::of(&line, &Runs::sampled(&scopes)).unwrap().is_complete());
    }
}

#[test]
fn an_unknown_cost_is_not_zero() {
    let budget = Budget { cost_micros: Some(1000), ..Budget::default() };
    let (known, unknown) = (Usage { cost_micros: Some(400), ..Usage::default() }, Usage::default());
    assert_eq!(Spend::of(&[unknown; 19]).forbids_start(&budget), None);
    assert_eq!(Spend::of(&[unknown; 20]).forbids_start(&budget), Some(Limit::Money));
    let spend = Spend::of(&[known, unknown, unknown]);
    assert_eq!(spend.forbids_start(&budget), Some(Limit::Money));
    assert_eq!(spend.forbids_going_on(&budget), None);
}

#[test]
fn a_hooks_run_waits_for_quiet_and_every_run_for_a_slot() {
    let at = |seconds| Timestamp::from_second(seconds).unwrap();
    let quiet = SignedDuration::from_secs(10);
    let wait = Wait { quiet_since: Some(at(100)), quiet, sibling_started: None, free_slots: 1 };
    assert_eq!([99, 100, 109, 110].map(|now| wait.is_over(at(now))), [true, false, false, true]);
    let behind = Wait { sibling_started: Some(at(108)), ..wait };
    assert_eq!([112, 113].map(|now| behind.is_over(at(now))), [false, true]);
    assert!(Wait { quiet_since: None, ..behind }.is_over(at(109)));
    assert!(!Wait { quiet_since: None, free_slots: 0, ..wait }.is_over(at(999)));
}

#[test]
fn a_run_shows_as_inactive_well_before_it_is_cancelled() {
    let minutes = |count: u64| Duration::from_secs(count * 60);
    let state =
        |silent| (is_idle(minutes(silent), minutes(30)), is_hung(minutes(silent), minutes(30)));
    assert_eq!([4, 5, 30].map(state), [(false, false), (true, false), (true, true)]);
}
