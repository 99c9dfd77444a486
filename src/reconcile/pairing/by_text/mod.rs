//! Pairs a sampled reviewer's findings, which come back in other words and on other lines.
//!
//! `comparison` measures each likely pair, fitted weights turn the `signals` into odds, the rules
//! here add what is known of the code, and `contest` weighs each pair against its rivals.

mod comparison;
mod contest;
mod lines;
mod prose;
mod signals;
mod trial;

use itertools::Itertools;
use rustc_hash::FxHashSet;

pub use signals::{Signals, Tuning};
pub use trial::{Trial, try_grouping, try_tuning};

use super::by_key::{Face, Key, key};
use super::settle::Bar;
use super::terms::words;
use super::{Pair, Pairing, Prior, Reviewers};
use crate::model::Evidence;
use crate::reconcile::per_mille;
use crate::reconcile::trace::CodeChange;
use comparison::{Comparison, Distance};
use contest::Contender;
use lines::{are_about_twin_lines, are_twin_lines, is_on_other_code};
use prose::Part;

/// A score here is the chance that the two are one defect. A pair must be this far ahead of a rival.
const MARGIN: f32 = 0.5;
/// The score from which two findings with lines are doubted.
const PLACED_DOUBT: f32 = 0.05;
/// On the same lines, terms that are this alike are enough for a doubt.
const LEAST_TO_DOUBT: f32 = 0.07;

// The rest are logarithms of odds. The fitted cases have no code and no rules, so these are set by
// hand.
const RULED_OUT: f32 = f32::NEG_INFINITY;
/// The least for a pair that must at least be doubted, and the most for one that must not link.
const DOUBTFUL: f32 = -2.5;
const UNSURE: f32 = 0.0;
/// What the texts alone must give to pass on a decision.
const LEAST_TO_INHERIT: f32 = -1.5;
const LEAST_TO_INHERIT_UNPLACED: f32 = 2.0;
/// What they must give to speak against a deletion, or the reviewer's own `fixed`.
const LEAST_TO_CONTRADICT: f32 = 3.0;
const OTHER_SCOPE: f32 = -1.5;
const OTHER_FILE: f32 = -7.0;
const SAME_RULE: f32 = 0.8;
const OTHER_RULE: f32 = -1.6;
/// For the thread that the finding's `same_as` names, and against any other. Twice that nearby.
const NAMED: f32 = 7.0;

impl Pairing<'_> {
    pub(super) fn link_by_text(&mut self) {
        self.link_compared(&self.compare(Part::Whole), Tuning::FITTED);
    }

    /// Links what two reviewers say, and raises no doubts.
    pub(super) fn group_by_text(&mut self, tuning: Tuning) {
        self.link_likely(&self.contenders(&self.compare(Part::Whole), tuning.weights), tuning);
        // A linter's few words are lost in a model's explanation, or in its own help text.
        if self.reviewers.include_a_linter() {
            let mut titles = self.compare(Part::Title);
            titles.retain(|it| {
                Face::of_prior(&self.priors[it.prior])
                    .overlaps(Face::of_finding(&self.findings[it.finding]))
            });
            self.link_likely(&self.contenders(&titles, tuning.weights), tuning);
        }
    }

    fn link_compared(&mut self, comparisons: &[Comparison], tuning: Tuning) {
        let contenders = self.contenders(comparisons, tuning.weights);
        self.link_likely(&contenders, tuning);
        // Those without a clear winner: not every rival counts, and the rest are doubts.
        let unopposed = contenders.iter().map(|it| it.with_chance(it.odds / (1.0 + it.odds)));
        let is_possible =
            |it: &Pair| it.score >= PLACED_DOUBT || !self.have_lines(it.prior, it.finding);
        let bar = Bar {
            link: tuning.placed_link.max(tuning.unplaced_link),
            margin: MARGIN,
            doubt: tuning.unplaced_doubt.min(PLACED_DOUBT),
        };
        self.settle(unopposed.filter(is_possible).collect(), &bar, evidence);
    }

    fn contenders(&self, comparisons: &[Comparison], weights: Signals) -> Vec<Contender> {
        let stock = self.stock_phrases();
        let contender = |it: &Comparison| {
            let was = Face::of_prior(&self.priors[it.prior]);
            let now = Face::of_finding(&self.findings[it.finding]);
            let is_stock = it.distance > Distance::Near
                && now.span.is_some()
                && was.words() == now.words()
                && stock.contains(&key(now.words()));
            Contender {
                prior: it.prior,
                finding: it.finding,
                odds: f64::from(self.log_odds(it, weights)).exp(),
                may_link: !is_stock || self.named.get(&it.finding) == Some(&it.prior),
            }
        };
        comparisons.iter().map(contender).collect()
    }

    fn link_likely(&mut self, contenders: &[Contender], tuning: Tuning) {
        for (contender, chance) in contenders.iter().zip(contest::chances(contenders)) {
            let pair = contender.with_chance(chance);
            let least = match self.have_lines(pair.prior, pair.finding) {
                true => tuning.placed_link,
                false => tuning.unplaced_link,
            };
            if pair.score >= least && self.is_free(pair) {
                self.link(pair, evidence(pair));
            }
        }
    }

    fn have_lines(&self, prior: usize, finding: usize) -> bool {
        let (was, now) =
            (Face::of_prior(&self.priors[prior]), Face::of_finding(&self.findings[finding]));
        was.span.is_some() && now.span.is_some()
    }

    /// The wordings that several threads or findings have, and which therefore identify none.
    fn stock_phrases(&self) -> FxHashSet<Key> {
        let live = self.priors.iter().filter(|prior| !prior.is_closed());
        let of_priors = live.map(|it| key(Face::of_prior(it).words())).duplicates();
        of_priors
            .chain(self.findings.iter().map(|it| key(Face::of_finding(it).words())).duplicates())
            .collect()
    }

    fn log_odds(&self, it: &Comparison, weights: Signals) -> f32 {
        let prior = &self.priors[it.prior];
        let (was, now) = (Face::of_prior(prior), Face::of_finding(&self.findings[it.finding]));
        let for_place = match it.distance {
            Distance::OtherFile => OTHER_FILE,
            Distance::OtherScope => OTHER_SCOPE,
            Distance::Near | Distance::SameScope | Distance::Unknown => 0.0,
        };
        let rules = was.claim.rule.as_ref().zip(now.claim.rule.as_ref());
        let for_rule = match rules {
            Some((a, b)) if a == b => SAME_RULE,
            // Two reviewers have their own names for one rule.
            Some(_) if self.reviewers == Reviewers::One => OTHER_RULE,
            _ => 0.0,
        };
        let of_texts = it.of_texts.log_odds(weights);
        let log_odds = it.signals.log_odds(weights) + for_place + for_rule;

        match self.named.get(&it.finding) {
            Some(&named) if named != it.prior => return log_odds - NAMED,
            Some(_) if it.distance <= Distance::SameScope => return log_odds + 2.0 * NAMED,
            Some(_) => return (log_odds + NAMED).max(DOUBTFUL),
            None => {}
        }
        if prior.thread.text.is_unread() {
            return if it.distance == Distance::Near { DOUBTFUL } else { RULED_OUT };
        }
        let is_on_other_code = is_on_other_code(prior, now);
        if is_gone(prior) && (is_on_other_code || of_texts + for_place < LEAST_TO_CONTRADICT)
            || self.is_second_case(prior, now, it.distance)
            || self.are_apart(was, now, it.distance)
        {
            return RULED_OUT;
        }
        // A model that repeats a remark keeps its line and severity, and names the same things.
        let is_same_remark = (was.path, was.line(), was.severity)
            == (now.path, now.line(), now.severity)
            && it.name_the_same
            && for_rule >= 0.0;
        if prior.is_reviewed_again && prior.trace.change.is_same_code() && is_same_remark {
            return log_odds + 1.5 * NAMED;
        }
        let to_inherit = if self.have_lines(it.prior, it.finding) {
            LEAST_TO_INHERIT
        } else {
            LEAST_TO_INHERIT_UNPLACED
        };
        let is_too_weak = it.share_too_little || prior.is_decided && of_texts < to_inherit;
        let is_elsewhere = prior.trace.change.is_same_code() && it.distance >= Distance::OtherScope;
        let ceiling =
            if is_too_weak || is_elsewhere || is_on_other_code { UNSURE } else { f32::MAX };
        let is_suspect = it.of_texts.terms >= LEAST_TO_DOUBT && was.overlaps(now);
        log_odds.clamp(if is_suspect { DOUBTFUL } else { RULED_OUT }, ceiling)
    }

    /// Whether two reviewers point too far apart to mean one defect. They saw the same code, so the
    /// same words or a like line elsewhere are a second case.
    fn are_apart(&self, a: Face, b: Face, distance: Distance) -> bool {
        match self.reviewers {
            Reviewers::One => false,
            Reviewers::TwoLinters => (a.path, a.line()) != (b.path, b.line()),
            _ if a.overlaps(b) || a.span.is_none() || b.span.is_none() => false,
            Reviewers::ModelAndLinter => distance != Distance::Near || are_twin_lines(a, b),
            Reviewers::TwoModels => a.words() == b.words() && are_twin_lines(a, b),
        }
    }

    /// Whether a finding is the like of a thread's, but on other code, while that is still there.
    fn is_second_case(&self, prior: &Prior, now: Face, distance: Distance) -> bool {
        let was = Face::of_prior(prior);
        let is_on_new_code = || {
            let place = prior
                .thread
                .place
                .as_ref()
                .filter(|_| prior.trace.change != CodeChange::Untouched)?;
            let alignment = self.tracker.alignment(&place.path, self.tracker.blob_of(place)?)?;
            let home = alignment.home().filter(|home| Some(&home.document.path) == now.path)?;
            Some(home.is_free(now.line().checked_sub(1)? as usize))
        };
        let is_repeat = was.words() == now.words() && !was.overlaps(now);
        prior.trace.change.is_same_code()
            && was.claim.excerpt.is_some()
            && now.claim.excerpt.is_some()
            && match distance {
                _ if !was.overlaps(now) && are_about_twin_lines(was, now) => true,
                Distance::OtherFile => true,
                Distance::OtherScope => is_repeat || names_own_scope(was) && names_own_scope(now),
                _ => is_repeat && is_on_new_code() == Some(true),
            }
    }
}

fn evidence(pair: Pair) -> Option<Evidence> {
    Some(Evidence::SimilarText { score: per_mille(pair.score) })
}

fn names_own_scope(face: Face) -> bool {
    let name = face.claim.scope.as_deref().and_then(|scope| scope.rsplit('.').next());
    name.is_some_and(|name| words(&face.claim.title).contains(&name))
}

fn is_gone(prior: &Prior) -> bool {
    prior.is_called_fixed || prior.trace.change == CodeChange::Deleted && !prior.is_closed()
}
