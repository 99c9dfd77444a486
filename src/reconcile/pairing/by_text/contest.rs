//! The chance of each pair, given that a thread has one partner at most, and so has a finding.
//!
//! A rival counts only as far as it has nowhere better to go. So two like findings on two like
//! threads are told apart if one way round fits clearly better than the other. The method is
//! belief propagation over matchings.

use rustc_hash::FxHashMap;

use crate::reconcile::pairing::Pair;

/// How many steps along a chain of rivals are taken into account.
const ROUNDS: usize = 4;

/// A pair, and the odds that it is right if it had no rivals.
pub struct Contender {
    pub prior: usize,
    pub finding: usize,
    pub odds: f64,
    /// If not, it is still a rival. Otherwise a worse pair would win in its place.
    pub may_link: bool,
}

impl Contender {
    pub fn with_chance(&self, chance: f64) -> Pair {
        let score = if self.may_link { chance } else { chance.min(0.5) } as f32;
        Pair { prior: self.prior, finding: self.finding, score }
    }
}

pub fn chances(contenders: &[Contender]) -> Vec<f64> {
    // Each pair's odds, less what other threads claim of its finding.
    let mut for_prior: Vec<f64> = contenders.iter().map(|it| it.odds).collect();
    for _ in 0..ROUNDS {
        let for_finding = discounted(contenders, &for_prior, |it| it.prior);
        for_prior = discounted(contenders, &for_finding, |it| it.finding);
    }
    let totals = totals(contenders, &for_prior, |it| it.prior);
    contenders.iter().zip(for_prior).map(|(it, odds)| odds / (1.0 + totals[&it.prior])).collect()
}

/// Each pair's odds against both having no partner and the `claims` of the other pairs on `side`.
fn discounted(contenders: &[Contender], claims: &[f64], side: fn(&Contender) -> usize) -> Vec<f64> {
    let totals = totals(contenders, claims, side);
    let against = |it, own: f64| 1.0 + (totals[&side(it)] - own).max(0.0);
    contenders.iter().zip(claims).map(|(it, &own)| it.odds / against(it, own)).collect()
}

fn totals(
    contenders: &[Contender],
    claims: &[f64],
    side: fn(&Contender) -> usize,
) -> FxHashMap<usize, f64> {
    let mut totals = FxHashMap::default();
    for (contender, claim) in contenders.iter().zip(claims) {
        *totals.entry(side(contender)).or_default() += claim;
    }
    totals
}

#[cfg(test)]
mod tests {
    use super::*;

    fn percents(pairs: &[(usize, usize, f64)]) -> Vec<u32> {
        let contender =
            |&(prior, finding, odds): &_| Contender { prior, finding, odds, may_link: true };
        let chances = chances(&pairs.iter().map(contender).collect::<Vec<_>>());
        chances.iter().map(|chance| (chance * 100.0).round() as u32).collect()
    }

    #[test]
    fn equal_rivals_share_the_chance() {
        assert_eq!(percents(&[(0, 0, 9.0)]), [90]);
        assert_eq!(percents(&[(0, 0, 1e4), (0, 1, 1e4)]), [50, 50]);
        assert_eq!(percents(&[(0, 0, 1e4), (1, 0, 1e4)]), [50, 50]);
    }

    #[test]
    fn a_rival_with_a_better_partner_takes_nothing() {
        assert_eq!(percents(&[(0, 0, 1e3), (0, 1, 1e3), (1, 1, 1e8)]), [100, 0, 100]);
    }
}
