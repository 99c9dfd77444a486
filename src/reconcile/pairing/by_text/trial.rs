//! Runs the pairing with another tuning, so that a benchmark can fit and cross-validate it.

use super::comparison::Distance;
use super::prose::Part;
use super::{Signals, Tuning};
use crate::model::{Finding, Thread};
use crate::reconcile::Code;
use crate::reconcile::pairing::{Pair, Pairing, Reviewers, Said};
use crate::reconcile::tracker::CodeTracker;

/// What became of some threads and findings, by their positions.
pub struct Trial {
    /// Each thread and finding that the weights decide on, with what was measured.
    pub weighed: Vec<(usize, usize, Signals)>,
    /// Each thread and finding that are linked, with the chance that they are one defect.
    pub links: Vec<(usize, usize, f32)>,
    pub doubts: Vec<(usize, usize, f32)>,
}

pub fn try_tuning(
    threads: &[&Thread],
    findings: &[Finding],
    code: &dyn Code,
    tuning: Tuning,
) -> Trial {
    let tracker = CodeTracker::new(code);
    let mut pairing = Pairing::new(&tracker, findings);
    pairing.add(threads, &Said::default());
    let comparisons = pairing.compare(Part::Whole);
    pairing.link_compared(&comparisons, tuning);
    let weighed = comparisons.iter().filter(|it| it.distance < Distance::OtherScope);
    Trial {
        weighed: weighed.map(|it| (it.prior, it.finding, it.signals)).collect(),
        links: pairing.links.iter().map(|it| scored(it.pair)).collect(),
        doubts: pairing.doubts.iter().map(|it| scored(it.pair)).collect(),
    }
}

/// The same, if the threads are one model's and the findings another's. A link is a shared row.
pub fn try_grouping(
    threads: &[&Thread],
    findings: &[Finding],
    code: &dyn Code,
    tuning: Tuning,
) -> Trial {
    let tracker = CodeTracker::new(code);
    let pairing = Pairing::across(&tracker, threads, findings, Reviewers::TwoModels, tuning);
    let links = pairing.links.iter().map(|it| scored(it.pair)).collect();
    Trial { weighed: Vec::new(), links, doubts: Vec::new() }
}

fn scored(pair: Pair) -> (usize, usize, f32) {
    (pair.prior, pair.finding, pair.score)
}
