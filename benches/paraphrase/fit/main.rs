//! Chooses the signals, weights and bars that pair reworded findings, and cross-validates by project.
//!
//! Usage: `fit CASES.jsonl | python3 -m benches.paraphrase --judged`
//!
//! The projects are dealt into folds. Each fold's cases go to stdout as judged and grouped with a
//! tuning that saw only the other folds. Each tuning goes to stderr. The last, from all cases, is
//! the one to ship.

mod bars;
mod cases;
mod learn;
mod staging;
mod tuning;

use anyhow::{Context, Result};
use git_review::reconcile::{Trial, Tuning};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use cases::Case;
use learn::Lesson;
use staging::Staged;

/// The unlocated cases come from three projects.
const FOLDS: usize = 3;

struct Sample {
    case: Case,
    staged: Staged,
    lesson: Lesson,
    fold: usize,
}

fn main() -> Result<()> {
    let file = std::env::args().nth(1).context("usage: fit CASES.jsonl")?;
    let text = std::fs::read_to_string(&file).with_context(|| format!("cannot read {file}"))?;
    let samples = deal(text.lines().map(serde_json::from_str).try_collect()?)?;
    let without = |fold: Option<usize>| {
        tuning::choose(&samples.iter().filter(|it| Some(it.fold) != fold).collect_vec())
    };
    let left_out = (0..FOLDS).map(Some).chain([None]).collect_vec();
    let tunings: Vec<Tuning> = left_out.into_par_iter().map(without).collect();
    for Sample { case, staged, fold, .. } in &samples {
        let tuning = tunings[*fold];
        let groups = case.has_two_reviewers().then(|| entries(case, &staged.group(tuning)));
        let entries = entries(case, &staged.judge(tuning));
        println!("{}", json!({"case": case, "entries": entries, "groups": groups}));
    }
    tunings.iter().for_each(|tuning| eprintln!("{tuning:.3?}"));
    Ok(())
}

fn deal(cases: Vec<Case>) -> Result<Vec<Sample>> {
    let projects = cases.iter().map(|it| (it.is_unlocated(), it.project().to_owned())).sorted();
    let projects = projects.map(|it| it.1).unique().collect_vec();
    let sample = |case: Case| {
        let staged = Staged::new(&case)?;
        // Signals do not depend on the weights.
        let lesson = Lesson::new(&case, staged.judge(Tuning::FITTED).weighed);
        let fold = projects.iter().take_while(|it| *it != case.project()).count() % FOLDS;
        Ok(Sample { case, staged, lesson, fold })
    };
    cases::with_variations(cases).into_iter().map(sample).collect()
}

/// The entries that `git review reconcile --json` would give the findings of a case.
fn entries(case: &Case, trial: &Trial) -> Vec<Value> {
    let side = |at: usize| json!({"finding": format!("F{}", at + 1)});
    let entry = |finding: usize| {
        let prior = trial.links.iter().find(|link| link.1 == finding).map(|link| side(link.0));
        let relation = match prior {
            Some(_) => "continuing",
            None if trial.doubts.iter().any(|doubt| doubt.1 == finding) => "uncertain",
            None => "new",
        };
        json!({"relation": relation, "prior": prior, "current": side(finding)})
    };
    (0..case.current.len()).map(entry).collect()
}
