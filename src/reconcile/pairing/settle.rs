//! From scored pairs to links and doubts: a link needs one best partner, clearly ahead.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::by_key::Face;
use super::{Doubt, Pair, Pairing};
use crate::model::Evidence;

/// How many candidates an uncertain finding or thread lists.
const MOST_CANDIDATES: usize = 4;

pub struct Bar {
    /// The score from which a pair is linked.
    pub link: f32,
    /// How far a pair must be ahead of its rivals.
    pub margin: f32,
    /// The score from which a pair that is not linked is uncertain.
    pub doubt: f32,
}

impl Pairing<'_> {
    pub(super) fn settle(
        &mut self,
        mut pairs: Vec<Pair>,
        bar: &Bar,
        signal: fn(Pair) -> Option<Evidence>,
    ) {
        pairs.retain(|pair| pair.score >= bar.doubt);
        pairs.sort_by_cached_key(|pair| {
            let finding = Face::of_finding(&self.findings[pair.finding]).rank();
            let score = std::cmp::Reverse(pair.score.to_bits());
            (score, self.priors[pair.prior].thread.first, finding, pair.finding)
        });
        pairs.dedup_by_key(|pair| (pair.prior, pair.finding));
        let by_prior = pairs.iter().copied().into_group_map_by(|pair| pair.prior);
        let by_finding = pairs.iter().copied().into_group_map_by(|pair| pair.finding);
        for &pair in pairs.iter().take_while(|pair| pair.score >= bar.link) {
            let is_close = |other: &&Pair| other.score > pair.score - bar.margin;
            let sides = [&by_prior[&pair.prior], &by_finding[&pair.finding]];
            let mut others = sides.into_iter().flat_map(|side| side.iter().take_while(is_close));
            if self.is_free(pair) && !others.any(|&other| self.rivals(other, pair)) {
                self.link(pair, signal(pair));
            }
        }
        for &pair in &pairs {
            if self.is_free(pair) && self.repeats_doubt(pair, &by_finding[&pair.finding]) {
                self.link(pair, Some(Evidence::WeakPartner));
            }
        }
        self.doubt(&pairs, bar);
    }

    fn rivals(&self, other: Pair, pair: Pair) -> bool {
        let (prior, other_prior) = (&self.priors[pair.prior], &self.priors[other.prior]);
        let is_same = (other.prior, other.finding) == (pair.prior, pair.finding);
        // Of two threads that may be one, the better fit will do if it passes on no decision.
        let may_be_one = !prior.is_decided && self.may_be(pair.prior, other.prior);
        let is_outranked = other_prior.is_closed() && !prior.is_closed();
        self.is_free(other) && !is_same && !may_be_one && !is_outranked
    }

    fn may_be(&self, prior: usize, other: usize) -> bool {
        let rivals = self.priors[prior].thread.rivals();
        !rivals.is_empty() && self.priors[other].thread.ids().any(|id| rivals.contains(&id))
    }

    /// Whether a finding raises the very doubt that a thread already stands for. It then joins
    /// that thread, which stays uncertain, so that re-runs do not pile such threads up.
    fn repeats_doubt(&self, pair: Pair, candidates: &[Pair]) -> bool {
        let is_shared = |other: &Pair| self.is_free(*other) && self.may_be(pair.prior, other.prior);
        !self.priors[pair.prior].is_decided && candidates.iter().any(is_shared)
    }

    fn doubt(&mut self, pairs: &[Pair], bar: &Bar) {
        let (mut of_prior, mut of_finding) = (FxHashMap::default(), FxHashMap::default());
        for &pair in pairs {
            if !self.is_free(pair) || self.priors[pair.prior].is_closed() {
                continue;
            }
            let of_prior: &mut usize = of_prior.entry(pair.prior).or_default();
            let of_finding: &mut usize = of_finding.entry(pair.finding).or_default();
            if *of_prior == 0 || *of_finding == 0 || (*of_prior).max(*of_finding) < MOST_CANDIDATES
            {
                (*of_prior, *of_finding) = (*of_prior + 1, *of_finding + 1);
                self.doubts.push(Doubt { pair, is_rivalled: pair.score >= bar.link });
            }
        }
    }
}
