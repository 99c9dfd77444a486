//! Pairs a sampled reviewer's findings, which come back in other words and on other lines.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::by_key::{Face, Key, key};
use super::prose::{Concordance, Prose};
use super::settle::Bar;
use super::shelf::Shelf;
use super::{Pair, Pairing, Prior};
use crate::model::{Evidence, Text};
use crate::reconcile::per_mille;
use crate::reconcile::trace::Course;

const BAR: Bar = Bar { link: 0.39, margin: 0.02, doubt: 0.18 };
/// Nearness moves scores more than words do, so findings with lines need a wider lead.
const MARGIN_WITH_LINES: f32 = 0.06;
/// The most that a pair scores if something rules out a link.
const UNSURE: f32 = 0.35;
/// Place alone never links: the words must be this alike, and more so to pass on a decision.
const LEAST_LIKENESS: f32 = 0.14;
const LEAST_TO_INHERIT: f32 = 0.25;
/// On the same lines, words that are this alike are enough for a doubt.
const LEAST_TO_DOUBT: f32 = 0.07;
/// How alike a finding must be to speak against a deletion, or the reviewer's own `fixed`.
const LEAST_TO_CONTRADICT: f32 = 0.5;
/// Nearness falls by a factor of e over this many lines.
const NEAR_LINES: f32 = 2.5;
/// What it costs that the two are far apart in one file, in different functions, or in two files.
const APART: f32 = 0.06;
const OTHER_SCOPE: f32 = 0.12;
const OTHER_FILE: f32 = 0.36;
/// What nearness earns in a run that rewords many threads where they stand.
const NEAR_IN_A_RERUN: f32 = 0.45;
/// How alike, and how near, a pair must be to show that the run is such a one.
const SURE_REWORDING: (f32, f32) = (0.38, 0.15);
const NAMED: f32 = 0.3;
const OTHER_RULE: f32 = 0.08;

/// A thread and a finding, before the run as a whole is taken into account.
struct Comparison {
    prior: usize,
    finding: usize,
    likeness: f32,
    /// From 0 to 1, or `None` unless both have lines in one file.
    nearness: Option<f32>,
}

impl Pairing<'_> {
    pub(super) fn link_by_text(&mut self) {
        let comparisons = self.compare();
        let sure = comparisons.iter().filter(|it| it.is_sure_rewording());
        let rewordings = sure
            .clone()
            .unique_by(|it| it.prior)
            .count()
            .min(sure.unique_by(|it| it.finding).count());
        let stock = self.stock_phrases();
        let pair = |it: &Comparison| {
            // A quarter of real findings have a different one within three lines. So nearness
            // counts for little, unless the other findings show that this is a re-run.
            let others = rewordings.saturating_sub(it.is_sure_rewording().into()) as f32;
            let score = self.score(it, others / (others + 3.0), &stock);
            Pair { prior: it.prior, finding: it.finding, score }
        };
        let pairs = comparisons.iter().map(pair).collect();
        let has_lines = comparisons.iter().any(|it| it.nearness.is_some());
        let bar = if has_lines { Bar { margin: MARGIN_WITH_LINES, ..BAR } } else { BAR };
        self.settle(pairs, &bar, |pair| {
            Some(Evidence::SimilarText { score: per_mille(pair.score) })
        });
    }

    /// Each free thread with the free findings that are like it, near it, or name it.
    fn compare(&self) -> Vec<Comparison> {
        // Terms are numbered as they are met, so the order must not be the input's.
        let priors = self.priors.iter().enumerate().sorted_by_key(|(_, it)| it.thread.first);
        let findings = self
            .findings
            .iter()
            .enumerate()
            .sorted_by_cached_key(|(_, it)| Face::of_finding(it).rank());
        let (priors, findings): (Vec<_>, Vec<_>) = (priors.collect(), findings.collect());
        let claims = priors
            .iter()
            .map(|(_, it)| it.claim())
            .chain(findings.iter().map(|(_, it)| it.text.claim()));
        let mut texts = Prose::of_all(&claims.collect::<Vec<_>>());
        let reported = texts.split_off(priors.len());

        let (mut concordance, mut rank_of) = (Concordance::default(), vec![0; findings.len()]);
        for (rank, &(at, _)) in
            findings.iter().enumerate().filter(|(_, it)| !self.finding_is_linked[it.0])
        {
            concordance.add(rank, &reported[rank]);
            rank_of[at] = rank;
        }
        let shelf = Shelf::new(self, |it| key(it.path));
        let namers = self.named.iter().map(|(&finding, &prior)| (prior, finding)).into_group_map();
        let mut comparisons = Vec::new();
        for (&(at, prior), text) in
            priors.iter().zip(&texts).filter(|(it, _)| !self.prior_is_linked[it.0])
        {
            let was = Face::of_prior(prior);
            let alike = concordance.like(text).map(|rank| findings[rank].0);
            let near = shelf.near(key(was.path), was.line());
            let named = namers
                .get(&at)
                .into_iter()
                .flatten()
                .copied()
                .filter(|&it| !self.finding_is_linked[it]);
            comparisons.extend(alike.chain(near).chain(named).unique().map(|finding| Comparison {
                prior: at,
                finding,
                likeness: text.likeness(&reported[rank_of[finding]]),
                nearness: nearness(was, Face::of_finding(&self.findings[finding])),
            }));
        }
        comparisons
    }

    /// The wordings that several threads or findings have, and which therefore identify none.
    fn stock_phrases(&self) -> FxHashSet<Key> {
        let live = self.priors.iter().filter(|prior| !prior.is_closed());
        let of_priors = live.map(|it| key(Face::of_prior(it).words())).duplicates();
        of_priors
            .chain(self.findings.iter().map(|it| key(Face::of_finding(it).words())).duplicates())
            .collect()
    }

    /// `rerun` says from 0 to 1 how plainly the run rewords earlier findings.
    fn score(&self, it: &Comparison, rerun: f32, stock: &FxHashSet<Key>) -> f32 {
        let prior = &self.priors[it.prior];
        let (was, now) = (Face::of_prior(prior), Face::of_finding(&self.findings[it.finding]));
        let is_near = it.nearness.is_some_and(|nearness| nearness > SURE_REWORDING.1);
        let in_other_file = was.path.zip(now.path).is_some_and(|(a, b)| a != b);
        let scopes = was.claim.scope.as_ref().zip(now.claim.scope.as_ref());
        let in_other_scope = !is_near && !prior.trace.moved && scopes.is_some_and(|(a, b)| a != b);
        let is_unchanged = prior.trace.course.is_same_in_substance();
        let for_place = match it.nearness {
            _ if in_other_file => -OTHER_FILE,
            Some(_) if in_other_scope => -APART - OTHER_SCOPE,
            Some(nearness) if is_unchanged => nearness * (APART + NEAR_IN_A_RERUN * rerun) - APART,
            Some(nearness) => (nearness - 1.0) * APART,
            None => 0.0,
        };
        let rules = was.claim.rule.as_ref().zip(now.claim.rule.as_ref());
        let for_rule =
            rules.map_or(0.0, |(a, b)| if a == b { OTHER_RULE / 2.0 } else { -OTHER_RULE });
        let score = it.likeness + for_place + for_rule;

        let is_elsewhere = in_other_file || in_other_scope;
        match self.named.get(&it.finding) {
            Some(&named) if named == it.prior => {
                let is_there = is_near || !in_other_file && scopes.is_some() && !in_other_scope;
                (score + if is_there { 2.0 * NAMED } else { NAMED }).max(BAR.doubt)
            }
            Some(_) => score - NAMED,
            None if matches!(prior.thread.text, Text::Unread(_)) => {
                if is_near {
                    BAR.doubt
                } else {
                    0.0
                }
            }
            None if is_gone(prior) && it.likeness + for_place.min(0.0) < LEAST_TO_CONTRADICT => 0.0,
            None => {
                let is_faint = it.likeness >= LEAST_TO_DOUBT && was.overlaps(now);
                let score = if is_faint { score.max(BAR.doubt) } else { score };
                let least = if prior.is_decided { LEAST_TO_INHERIT } else { LEAST_LIKENESS };
                let is_stock = !is_near && stock.contains(&key(now.words())) && now.span.is_some();
                // Its own code is still there, so the like said of other code may be a second case.
                let is_second_case = is_unchanged
                    && was.span.is_some()
                    && is_elsewhere
                    && (in_other_file || prior.is_decided || was.words() == now.words());
                if it.likeness < least || is_stock || is_second_case {
                    score.min(UNSURE)
                } else {
                    score
                }
            }
        }
    }
}

impl Comparison {
    fn is_sure_rewording(&self) -> bool {
        let (likeness, nearness) = SURE_REWORDING;
        self.likeness >= likeness && self.nearness.is_some_and(|it| it > nearness)
    }
}

fn is_gone(prior: &Prior) -> bool {
    prior.is_called_fixed || prior.trace.course == Course::Deleted && !prior.is_closed()
}

fn nearness(was: Face, now: Face) -> Option<f32> {
    let (a, b) = was.span.zip(now.span).filter(|_| was.path == now.path)?;
    let (starts, between) =
        (a.line.abs_diff(b.line), a.line.max(b.line).saturating_sub(a.end_line.min(b.end_line)));
    let lines = if between == 0 { (starts as f32 / 4.0).min(1.0) } else { between as f32 };
    Some((-lines / NEAR_LINES).exp())
}
