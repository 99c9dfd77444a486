//! Pairs a sampled reviewer's findings, which come back in other words and on other lines.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::by_key::{Face, Key, key};
use super::prose::{Concordance, Prose};
use super::settle::Bar;
use super::shelf::Shelf;
use super::terms::words;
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
/// The nearness of places that are less than five lines apart.
const NEAR: f32 = 0.15;
/// How alike a near pair must be to show that the run is such a one.
const SURE_REWORDING: f32 = 0.38;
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
        let distance = Distance::of(prior, was, now, it.nearness);
        let is_unchanged = prior.trace.course.is_same_in_substance();
        let for_place = match (distance, it.nearness) {
            (Distance::OtherFile, _) => -OTHER_FILE,
            (Distance::OtherScope, _) => -APART - OTHER_SCOPE,
            (_, Some(nearness)) if is_unchanged => {
                nearness * (APART + NEAR_IN_A_RERUN * rerun) - APART
            }
            (_, Some(nearness)) => (nearness - 1.0) * APART,
            (_, None) => 0.0,
        };
        let rules = was.claim.rule.as_ref().zip(now.claim.rule.as_ref());
        let for_rule =
            rules.map_or(0.0, |(a, b)| if a == b { OTHER_RULE / 2.0 } else { -OTHER_RULE });
        let score = it.likeness + for_place + for_rule;

        match self.named.get(&it.finding) {
            Some(&named) if named != it.prior => return score - NAMED,
            Some(_) if distance <= Distance::SameScope => return score + 2.0 * NAMED,
            Some(_) => return (score + NAMED).max(BAR.doubt),
            None => {}
        }
        if matches!(prior.thread.text, Text::Unread(_)) {
            return if distance == Distance::Near { BAR.doubt } else { 0.0 };
        }
        if is_gone(prior) && it.likeness + for_place.min(0.0) < LEAST_TO_CONTRADICT
            || self.is_second_case(prior, now, distance)
        {
            return 0.0;
        }
        let least = if prior.is_decided { LEAST_TO_INHERIT } else { LEAST_LIKENESS };
        let is_stock =
            distance > Distance::Near && now.span.is_some() && stock.contains(&key(now.words()));
        let is_elsewhere = is_unchanged && distance >= Distance::OtherScope;
        let ceiling =
            if it.likeness < least || is_stock || is_elsewhere { UNSURE } else { f32::MAX };
        let floor =
            if it.likeness >= LEAST_TO_DOUBT && was.overlaps(now) { BAR.doubt } else { f32::MIN };
        score.clamp(floor, ceiling)
    }

    /// Whether a finding is the like of a thread's, but on other code, while that is still there.
    fn is_second_case(&self, prior: &Prior, now: Face, distance: Distance) -> bool {
        let was = Face::of_prior(prior);
        let is_on_new_code = || {
            let place =
                prior.thread.place.as_ref().filter(|_| prior.trace.course != Course::Untouched)?;
            let alignment = self.atlas.alignment(&place.path, self.atlas.blob_of(place)?)?;
            let home = alignment.home().filter(|home| Some(&home.document.path) == now.path)?;
            Some(home.is_free(now.line().checked_sub(1)? as usize))
        };
        let is_repeat = was.words() == now.words() && !was.overlaps(now);
        prior.trace.course.is_same_in_substance()
            && was.claim.excerpt.is_some()
            && now.claim.excerpt.is_some()
            && match distance {
                Distance::OtherFile => true,
                Distance::OtherScope => is_repeat || names_own_scope(was) && names_own_scope(now),
                _ => is_repeat && is_on_new_code() == Some(true),
            }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Distance {
    Near,
    SameScope,
    /// Outside any function, or without lines.
    Unknown,
    OtherScope,
    OtherFile,
}

impl Distance {
    fn of(prior: &Prior, was: Face, now: Face, nearness: Option<f32>) -> Self {
        match was.claim.scope.as_ref().zip(now.claim.scope.as_ref()) {
            _ if was.path.zip(now.path).is_some_and(|(a, b)| a != b) => Self::OtherFile,
            _ if nearness.is_some_and(|nearness| nearness > NEAR) => Self::Near,
            Some((a, b)) if a == b => Self::SameScope,
            Some(_) if !prior.trace.moved => Self::OtherScope,
            _ => Self::Unknown,
        }
    }
}

impl Comparison {
    fn is_sure_rewording(&self) -> bool {
        self.likeness >= SURE_REWORDING && self.nearness.is_some_and(|nearness| nearness > NEAR)
    }
}

fn names_own_scope(face: Face) -> bool {
    let name = face.claim.scope.as_deref().and_then(|scope| scope.rsplit('.').next());
    name.is_some_and(|name| words(&face.claim.title).contains(&name))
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
