//! Chooses the chances from which findings are linked and doubted, by the errors that they allow.

use git_review::reconcile::{Signals, Trial, Tuning};
use itertools::Itertools;

use crate::cases::Case;
use crate::staging::Staged;

/// The lowest first.
const LINKS: [f32; 8] = [0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9];
/// The highest first.
const DOUBTS: [f32; 5] = [0.05, 0.03, 0.02, 0.01, 0.005];

/// The share of labelled links that may be wrong. A part of that is wrong labels.
const WRONG_LOCATED: f32 = 0.005;
const WRONG_UNLOCATED: f32 = 0.025;
/// The share of the same pairs without a place that may pass for new.
const SILENT_UNLOCATED: f32 = 0.01;

/// The bars that link most, and doubt least, within those shares.
pub fn choose(weights: Signals, cases: &[(&Case, &Staged)]) -> Tuning {
    let judge = |tuning: Tuning, is_wanted: fn(&Case) -> bool| {
        let wanted = cases.iter().filter(|(case, _)| is_wanted(case));
        wanted.map(|&(case, staged)| (case, staged.judge(tuning))).collect_vec()
    };
    let lowest = Tuning { weights, link: LINKS[0], unplaced_doubt: DOUBTS[DOUBTS.len() - 1] };
    let (located, unlocated) = (judge(lowest, Case::is_located), judge(lowest, Case::is_unlocated));
    let is_safe = |&bar: &f32| {
        wrong(&located, bar) <= WRONG_LOCATED && wrong(&unlocated, bar) <= WRONG_UNLOCATED
    };
    let link = LINKS.into_iter().find(is_safe).unwrap_or(LINKS[LINKS.len() - 1]);
    let unlocated = judge(Tuning { link, ..lowest }, Case::is_unlocated);
    let doubt = DOUBTS.into_iter().find(|&bar| silent(&unlocated, bar) <= SILENT_UNLOCATED);
    Tuning { weights, link, unplaced_doubt: doubt.unwrap_or(lowest.unplaced_doubt) }
}

fn wrong(judged: &[(&Case, Trial)], bar: f32) -> f32 {
    let (mut right, mut wrong) = (0, 0);
    for (case, trial) in judged {
        for &(prior, finding, _) in trial.links.iter().filter(|link| link.2 >= bar) {
            right += usize::from(case.same.contains(&(prior, finding)));
            wrong += usize::from(case.different.contains(&(prior, finding)));
        }
    }
    wrong as f32 / (right + wrong).max(1) as f32
}

fn silent(judged: &[(&Case, Trial)], bar: f32) -> f32 {
    let is_silent = judged.iter().flat_map(|(case, trial)| {
        let noticed = trial.links.iter().chain(trial.doubts.iter().filter(move |it| it.2 >= bar));
        case.same.iter().map(move |pair| noticed.clone().all(|it| it.1 != pair.1))
    });
    let is_silent = is_silent.collect_vec();
    is_silent.iter().filter(|&&it| it).count() as f32 / is_silent.len().max(1) as f32
}
