//! Logistic regression in which each pair competes with those that share its thread or finding.

use git_review::reconcile::Signals;

use crate::cases::Case;

type Vector = [f32; Signals::COUNT];
/// Which of the signals get a weight.
pub type Selection = [bool; Signals::COUNT];

const STEPS: usize = 200;
const STEP_SIZE: f32 = 0.3;
/// Keeps a weight small unless the cases call for it.
const SHRINKAGE: f32 = 0.04;
/// The share of labels that are taken to be wrong, so that none of them bends the fit.
const LABEL_NOISE: f32 = 0.01;

/// How much a pair labelled the same counts in a set, and one labelled different. A wrong link is
/// worse than a missed one, and the variations only repeat what the other sets say.
fn importance(set: &str) -> (f32, f32) {
    match set {
        "pr" | "near" => (1.0, 3.0),
        "short" => (0.3, 0.6),
        "decoy" => (0.0, 0.1),
        _ => (1.0, 1.5),
    }
}

/// What one case teaches.
pub struct Lesson {
    pairs: Vec<Example>,
    priors: usize,
    findings: usize,
}

struct Example {
    prior: usize,
    finding: usize,
    signals: Vector,
    is_same: bool,
    /// 0 for a pair without a label, which is there only as a rival.
    importance: f32,
}

impl Lesson {
    pub fn new(case: &Case, mut weighed: Vec<(usize, usize, Signals)>) -> Self {
        let (of_same, of_different) = importance(case.set());
        let labelled = || case.same.iter().chain(&case.different);
        weighed.retain(|it| labelled().any(|pair| pair.0 == it.0 || pair.1 == it.1));
        let example = |(prior, finding, signals): (_, _, Signals)| {
            let is_same = case.same.contains(&(prior, finding));
            let is_different = case.different.contains(&(prior, finding));
            let importance = f32::from(is_same) * of_same + f32::from(is_different) * of_different;
            Example { prior, finding, signals: signals.into(), is_same, importance }
        };
        let pairs = weighed.into_iter().map(example).collect();
        Self { pairs, priors: case.prior.len(), findings: case.current.len() }
    }

    /// Each pair's odds, and the sum of those of all pairs with its thread or its finding. Its
    /// chance is the first, over 1 plus the second.
    fn odds(&self, weights: Signals) -> (Vec<f32>, Vec<f32>) {
        let odds_of = |it: &Example| Signals::from(it.signals).log_odds(weights).exp();
        let odds: Vec<f32> = self.pairs.iter().map(odds_of).collect();
        let totals = self.with_rivals(&odds);
        (odds, totals)
    }

    /// How unlikely the labels are under these weights.
    pub fn loss(&self, weights: Signals) -> f32 {
        let (odds, totals) = self.odds(weights);
        let loss = |((it, odds), total): ((&Example, f32), f32)| {
            let chance = odds / (1.0 + total);
            let of_label = if it.is_same { chance } else { 1.0 - chance };
            -it.importance * ((LABEL_NOISE + of_label) / (LABEL_NOISE + 1.0)).ln()
        };
        self.pairs.iter().zip(odds).zip(totals).map(loss).sum()
    }

    /// Adds the slope of the labels' log-likelihood.
    fn add_slope(&self, weights: Signals, slope: &mut Vector) {
        let (odds, totals) = self.odds(weights);
        let pull = |((it, odds), total): ((&Example, &f32), &f32)| {
            let chance = odds / (1.0 + total);
            let (sign, of_label) = if it.is_same { (1.0, chance) } else { (-1.0, 1.0 - chance) };
            sign * it.importance * chance / (LABEL_NOISE + of_label)
        };
        let pulls: Vec<f32> = self.pairs.iter().zip(&odds).zip(&totals).map(pull).collect();
        let spread: Vec<f32> =
            pulls.iter().zip(&totals).map(|(it, all)| it / (1.0 + all)).collect();
        for (at, (it, push)) in self.pairs.iter().zip(self.with_rivals(&spread)).enumerate() {
            for (slope, signal) in slope.iter_mut().zip(it.signals) {
                *slope += (pulls[at] - odds[at] * push) * signal;
            }
        }
    }

    /// For each pair, the sum of its own value and those of its rivals.
    fn with_rivals(&self, values: &[f32]) -> Vec<f32> {
        let (mut of_prior, mut of_finding) = (vec![0.0; self.priors], vec![0.0; self.findings]);
        for (it, value) in self.pairs.iter().zip(values) {
            of_prior[it.prior] += value;
            of_finding[it.finding] += value;
        }
        let sum = |(it, own): (&Example, &f32)| of_prior[it.prior] + of_finding[it.finding] - own;
        self.pairs.iter().zip(values).map(sum).collect()
    }
}

/// Climbs from zero with Adam's steps.
pub fn fit(lessons: &[&Lesson], selection: Selection) -> Signals {
    let [mut weights, mut momentum, mut energy] = [Vector::default(); 3];
    for _ in 0..STEPS {
        let mut slope = weights.map(|weight| -SHRINKAGE * weight);
        lessons.iter().for_each(|lesson| lesson.add_slope(weights.into(), &mut slope));
        for (at, slope) in slope.into_iter().enumerate().filter(|it| selection[it.0]) {
            momentum[at] = 0.9 * momentum[at] + 0.1 * slope;
            energy[at] = 0.95 * energy[at] + 0.05 * slope * slope;
            weights[at] += STEP_SIZE * momentum[at] / (energy[at].sqrt() + 1.0);
        }
    }
    weights.into()
}
