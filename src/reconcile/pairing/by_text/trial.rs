//! Runs the pairing with other weights, so that a benchmark can fit and cross-validate them.

use super::Signals;
use super::comparison::Distance;
use crate::model::{Finding, Thread};
use crate::reconcile::Code;
use crate::reconcile::pairing::{Pairing, Said};
use crate::reconcile::tracker::CodeTracker;

/// What became of some threads and findings, by their positions.
pub struct Trial {
    /// Each thread and finding that the weights decide on, with what was measured.
    pub weighed: Vec<(usize, usize, Signals)>,
    pub links: Vec<(usize, usize)>,
    pub uncertain_findings: Vec<usize>,
}

pub fn try_weights(
    threads: &[&Thread],
    findings: &[Finding],
    code: &dyn Code,
    weights: Signals,
) -> Trial {
    let tracker = CodeTracker::new(code);
    let mut pairing = Pairing::new(&tracker, findings);
    pairing.add(threads, &Said::default());
    let comparisons = pairing.compare();
    pairing.link_compared(&comparisons, weights);
    let weighed = comparisons.iter().filter(|it| it.distance < Distance::OtherScope);
    Trial {
        weighed: weighed.map(|it| (it.prior, it.finding, it.signals)).collect(),
        links: pairing.links.iter().map(|it| (it.pair.prior, it.pair.finding)).collect(),
        uncertain_findings: pairing.doubts.iter().map(|it| it.pair.finding).collect(),
    }
}
