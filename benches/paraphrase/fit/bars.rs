//! Chooses the chances from which findings are linked and doubted, by the errors that they make.

use git_review::reconcile::{Signals, Trial, Tuning};
use itertools::Itertools;

use crate::Sample;
use crate::cases::Case;

/// The lowest first. Above a half, a link is likelier than all its rivals together.
const LINKS: [f32; 8] = [0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9];
/// The highest first.
const DOUBTS: [f32; 5] = [0.05, 0.03, 0.02, 0.01, 0.005];

/// A wrong link is as bad as this many that are missed. A limit on the share of wrong links would
/// not do: a few wrong labels score so high that no bar keeps them out.
const COST_OF_WRONG: usize = 8;
/// The share of the same pairs without a place that may pass for new.
const SILENT_UNLOCATED: f32 = 0.01;

/// The bars for `weights` whose links cost least, and that doubt least within that share. Each
/// sample comes with weights that were fitted without its project.
pub fn choose(weights: Signals, samples: &[(&Sample, Signals)]) -> Tuning {
    let judge = |bars: Tuning, is_wanted: fn(&Case) -> bool| {
        let wanted = samples.iter().filter(|it| is_wanted(&it.0.case));
        let judged =
            wanted.map(|&(it, weights)| (&it.case, it.staged.judge(Tuning { weights, ..bars })));
        judged.collect_vec()
    };
    let (placed_link, unplaced_doubt) = (LINKS[0], DOUBTS[DOUBTS.len() - 1]);
    let lowest = Tuning { weights, placed_link, unplaced_link: placed_link, unplaced_doubt };
    let link = |is_wanted| {
        let judged = judge(lowest, is_wanted);
        LINKS.into_iter().rev().min_by_key(|&bar| cost(&judged, bar)).unwrap_or(placed_link)
    };
    let tuning = Tuning {
        placed_link: link(Case::is_located),
        unplaced_link: link(Case::is_unlocated),
        ..lowest
    };
    let unlocated = judge(tuning, Case::is_unlocated);
    let doubt = DOUBTS.into_iter().find(|&bar| silent(&unlocated, bar) <= SILENT_UNLOCATED);
    Tuning { unplaced_doubt: doubt.unwrap_or(unplaced_doubt), ..tuning }
}

fn cost(judged: &[(&Case, Trial)], bar: f32) -> usize {
    let of_case = |(case, trial): &(&Case, Trial)| {
        let links = || trial.links.iter().filter(|link| link.2 >= bar).map(|link| (link.0, link.1));
        let missed = case.same.len() - links().filter(|it| case.same.contains(it)).count();
        missed + COST_OF_WRONG * links().filter(|it| case.different.contains(it)).count()
    };
    judged.iter().map(of_case).sum()
}

fn silent(judged: &[(&Case, Trial)], bar: f32) -> f32 {
    let is_silent = judged.iter().flat_map(|(case, trial)| {
        let noticed = trial.links.iter().chain(trial.doubts.iter().filter(move |it| it.2 >= bar));
        case.same.iter().map(move |pair| noticed.clone().all(|it| it.1 != pair.1))
    });
    let is_silent = is_silent.collect_vec();
    is_silent.iter().filter(|&&it| it).count() as f32 / is_silent.len().max(1) as f32
}
