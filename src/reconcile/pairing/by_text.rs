//! Pairs a sampled reviewer's findings, which come back in other words and on other lines.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::by_key::Face;
use super::settle::Bar;
use super::{Pair, Pairing, Vocabulary};
use crate::model::Evidence;
use crate::reconcile::per_mille;

const BAR: Bar = Bar { link: 0.4, margin: 0.03, doubt: 0.2 };

impl Pairing<'_> {
    pub(super) fn link_by_text(&mut self) {
        let mut vocabulary = Vocabulary::new();
        let mut read = |it: Face| {
            vocabulary.terms(&format!("{} {}", it.claim.title, it.claim.body)).into_iter().counts()
        };
        let priors: Vec<_> =
            self.free_priors().map(|(at, it)| (at, read(Face::of_prior(it)))).collect();
        let findings: Vec<_> =
            self.free_findings().map(|(at, it)| (at, read(Face::of_finding(it)))).collect();
        let mut seen = vec![0.0_f32; vocabulary.count()];
        priors
            .iter()
            .chain(&findings)
            .flat_map(|it| it.1.keys())
            .for_each(|&it| seen[it as usize] += 1.0);
        let total = (priors.len() + findings.len()) as f32;
        let vector = |counts: &std::collections::HashMap<u32, usize>| {
            let weights: Vec<_> = counts
                .iter()
                .sorted()
                .map(|(&term, &count)| {
                    (
                        term,
                        (1.0 + (count as f32).ln())
                            * (((1.0 + total) / (1.0 + seen[term as usize])).ln() + 1.0),
                    )
                })
                .collect();
            let norm = weights.iter().map(|it| it.1 * it.1).sum::<f32>().sqrt();
            weights.into_iter().map(move |(term, weight)| (term, weight / norm))
        };
        let mut holders = FxHashMap::<u32, Vec<(usize, f32)>>::default();
        for (at, counts) in &priors {
            vector(counts)
                .for_each(|(term, weight)| holders.entry(term).or_default().push((*at, weight)));
        }
        let mut pairs = Vec::new();
        for (finding, counts) in &findings {
            let mut scores = FxHashMap::<usize, f32>::default();
            for (term, weight) in vector(counts) {
                for (prior, other) in holders.get(&term).into_iter().flatten().take(200) {
                    *scores.entry(*prior).or_default() += weight * other;
                }
            }
            for (prior, text) in scores {
                let (was, now) = (
                    Face::of_prior(&self.priors[prior]),
                    Face::of_finding(&self.findings[*finding]),
                );
                let place = match was.span.zip(now.span) {
                    _ if was.path != now.path => -0.38,
                    Some((a, b)) => 0.14 * (-(a.line.abs_diff(b.line) as f32) / 3.0).exp(),
                    None => 0.0,
                };
                let named = if self.named.get(finding) == Some(&prior) { 0.3 } else { 0.0 };
                pairs.push(Pair { prior, finding: *finding, score: text + place + named });
            }
        }
        self.settle(pairs, &BAR, |pair| {
            Some(Evidence::SimilarText { score: per_mille(pair.score) })
        });
    }
}
