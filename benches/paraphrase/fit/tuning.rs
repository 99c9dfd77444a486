//! Chooses the signals, their weights and the bars from some folds, by cross-validation among them.

use git_review::reconcile::{Signals, Tuning};
use itertools::Itertools;

use crate::learn::{self, Selection};
use crate::{FOLDS, Sample, bars};

pub fn choose(samples: &[&Sample]) -> Tuning {
    let selection = select(samples);
    let weights = learn::fit(&samples.iter().map(|it| &it.lesson).collect_vec(), selection);
    bars::choose(weights, &held_out(samples, selection))
}

/// Drops one signal after another, as long as every fold is then predicted better by the others.
/// A gain in the sum alone is mostly chance.
fn select(samples: &[&Sample]) -> Selection {
    let with_losses = |selection: Selection| {
        let mut losses = [0.0; FOLDS];
        for (sample, weights) in held_out(samples, selection) {
            losses[sample.fold] += sample.lesson.loss(weights);
        }
        (selection, losses)
    };
    let (mut selection, mut losses) = with_losses([true; Signals::COUNT]);
    loop {
        let without = |dropped| std::array::from_fn(|at| selection[at] && at != dropped);
        let smaller = selection.iter().positions(|&it| it).map(without).map(with_losses);
        let better = smaller.filter(|it| it.1.iter().zip(&losses).all(|(now, was)| now <= was));
        match better.min_by(|a, b| f32::total_cmp(&a.1.iter().sum(), &b.1.iter().sum())) {
            Some(best) => (selection, losses) = best,
            None => return selection,
        }
    }
}

/// Each sample, with the weights that the other folds give.
fn held_out<'a>(samples: &[&'a Sample], selection: Selection) -> Vec<(&'a Sample, Signals)> {
    let of_fold = |fold: usize| {
        let others = samples.iter().filter(|it| it.fold != fold).map(|it| &it.lesson);
        let weights = learn::fit(&others.collect_vec(), selection);
        samples.iter().filter(move |it| it.fold == fold).map(move |&it| (it, weights))
    };
    samples.iter().map(|it| it.fold).unique().flat_map(of_fold).collect()
}
