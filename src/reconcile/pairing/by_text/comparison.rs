//! Chooses the threads and findings that are worth comparing, and measures each such pair.

use itertools::Itertools;

use super::Signals;
use super::prose::{Concordance, Part, Prose};
use crate::reconcile::pairing::by_key::{Face, key};
use crate::reconcile::pairing::lookup::FindingLookup;
use crate::reconcile::pairing::{Pairing, Prior};

/// Places that are fewer lines apart than this are near.
const NEAR: f32 = 5.0;
/// Within one function, or where the code has changed, further lines than these say nothing.
const FARTHEST_THAT_TELLS: f32 = 2.0;
/// In a re-run, nearness falls by a factor of e over this many lines.
const NEARNESS_IN_RERUN: f32 = 10.0;
/// How alike the terms of a near pair must be to show that the run rewords threads.
const SURE_REWORDING: f32 = 0.4;

pub struct Comparison {
    pub prior: usize,
    pub finding: usize,
    pub distance: Distance,
    pub share_too_little: bool,
    pub name_the_same: bool,

    /// What the texts alone give.
    pub of_texts: Signals,
    /// What the texts and the places give.
    pub signals: Signals,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    Near,
    SameScope,
    /// Outside any function, or without lines.
    Unknown,
    OtherScope,
    OtherFile,
}

impl Pairing<'_> {
    pub(super) fn compare(&self, part: Part) -> Vec<Comparison> {
        // Terms are numbered as they are met, so the order must not be the input's.
        let priors = (0..self.priors.len()).sorted_by_key(|&at| self.priors[at].thread.first);
        let findings = (0..self.findings.len())
            .sorted_by_cached_key(|&at| Face::of_finding(&self.findings[at]).rank());
        let (priors, findings) = (priors.collect_vec(), findings.collect_vec());
        let claims = (priors.iter().map(|&at| self.priors[at].claim()))
            .chain(findings.iter().map(|&at| self.findings[at].text.claim()));
        let texts = Prose::of_all(&claims.collect_vec(), part);
        let (earlier, reported) = texts.split_at(priors.len());

        let (mut concordance, mut rank_of) = (Concordance::default(), vec![0; findings.len()]);
        for (rank, &at) in findings.iter().enumerate().filter(|it| !self.finding_is_linked[*it.1]) {
            concordance.add(rank, &reported[rank]);
            rank_of[at] = rank;
        }
        let lookup = FindingLookup::new(self, |it| key(it.path));
        let namers = self.named.iter().filter(|(finding, _)| !self.finding_is_linked[**finding]);
        let namers = namers.map(|(&finding, &prior)| (prior, finding)).into_group_map();
        let mut pairs = Vec::new();
        for (&prior, text) in priors.iter().zip(earlier).filter(|it| !self.prior_is_linked[*it.0]) {
            let was = Face::of_prior(&self.priors[prior]);
            let alike = concordance.like(text).map(|rank| findings[rank]);
            let near = lookup.near(key(was.path), was.line());
            let named = namers.get(&prior).into_iter().flatten().copied();
            for finding in alike.chain(near).chain(named).unique() {
                let other = &reported[rank_of[finding]];
                pairs.push((self.compare_texts(prior, finding, text, other), text, other));
            }
        }

        // A linter reports many things on one line, however far the other reviewer agrees with it.
        let rewordings = match self.reviewers.include_a_linter() {
            true => 0,
            false => count_rewordings(pairs.iter().map(|(it, ..)| it)),
        };
        let with_place = |(mut it, text, other): (Comparison, &Prose, &Prose)| {
            // A quarter of real findings have a different one within three lines. So nearness
            // earns nothing, unless the other findings show that this is a re-run.
            let others = rewordings.saturating_sub(it.is_sure_rewording().into()) as f32;
            self.add_place(&mut it, others / (others + 3.0), || text.overlap(other));
            it
        };
        pairs.into_iter().map(with_place).collect()
    }

    fn compare_texts(&self, prior: usize, finding: usize, was: &Prose, now: &Prose) -> Comparison {
        let (of_texts, share_too_little) = (was.compare(now), was.share_too_little(now));
        let distance = Distance::of(&self.priors[prior], Face::of_finding(&self.findings[finding]));
        Comparison {
            prior,
            finding,
            distance,
            share_too_little,
            name_the_same: was.names_the_same(now),
            of_texts,
            signals: of_texts,
        }
    }

    /// `rerun` says from 0 to 1 how plainly the run rewords earlier findings.
    fn add_place(&self, it: &mut Comparison, rerun: f32, overlap: impl Fn() -> f32) {
        let prior = &self.priors[it.prior];
        let now = Face::of_finding(&self.findings[it.finding]);
        let Some(lines) = lines_apart(Face::of_prior(prior), now) else { return };
        let is_unchanged = prior.trace.change.is_same_code();
        let says_little = !is_unchanged || is_in_same_scope(prior, now) == Some(true);
        let telling = if says_little { lines.min(FARTHEST_THAT_TELLS) } else { lines };
        it.signals.distance = telling.ln_1p();
        if is_unchanged {
            it.signals.rerun = rerun;
            it.signals.near_in_rerun = rerun * (-lines / NEARNESS_IN_RERUN).exp();
            if lines < 1.0 {
                it.signals.same_line_in_rerun = rerun * (1.0 - lines) * overlap();
            }
        }
    }
}

impl Comparison {
    fn is_sure_rewording(&self) -> bool {
        self.of_texts.terms >= SURE_REWORDING && self.distance == Distance::Near
    }
}

fn count_rewordings<'a>(comparisons: impl Iterator<Item = &'a Comparison> + Clone) -> usize {
    let sure = comparisons.filter(|it| it.is_sure_rewording());
    sure.clone().unique_by(|it| it.prior).count().min(sure.unique_by(|it| it.finding).count())
}

impl Distance {
    fn of(prior: &Prior, now: Face) -> Self {
        let was = Face::of_prior(prior);
        match is_in_same_scope(prior, now) {
            _ if was.path.zip(now.path).is_some_and(|(a, b)| a != b) => Self::OtherFile,
            _ if lines_apart(was, now).is_some_and(|lines| lines < NEAR) => Self::Near,
            Some(true) => Self::SameScope,
            Some(false) if !prior.trace.moved => Self::OtherScope,
            _ => Self::Unknown,
        }
    }
}

/// `None` unless both are inside a function or the like.
fn is_in_same_scope(prior: &Prior, now: Face) -> Option<bool> {
    Some(prior.claim().scope.as_ref()? == now.claim.scope.as_ref()?)
}

/// `None` unless both have lines in one file. Ranges that overlap are at most one line apart.
fn lines_apart(was: Face, now: Face) -> Option<f32> {
    let (a, b) = was.span.zip(now.span).filter(|_| was.path == now.path)?;
    let between = a.line.max(b.line).saturating_sub(a.end_line.min(b.end_line));
    Some(if between == 0 {
        (a.line.abs_diff(b.line) as f32 / 4.0).min(1.0)
    } else {
        between as f32
    })
}
