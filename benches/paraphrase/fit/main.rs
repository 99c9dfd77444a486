//! Fits the weights and bars that pair reworded findings, and cross-validates both by project.
//!
//! Usage: `fit CASES.jsonl | python3 -m benches.paraphrase --judged`
//!
//! The projects are dealt into folds. Each fold's cases go to stdout as judged with a tuning that
//! saw only the other folds. The tuning from all cases, which is the one to ship, goes to stderr.

mod bars;
mod cases;
mod learn;
mod staging;

use anyhow::{Context, Result};
use git_review::reconcile::Tuning;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use cases::Case;
use learn::Lesson;
use staging::Staged;

/// The unlocated cases come from three projects.
const FOLDS: usize = 3;

fn main() -> Result<()> {
    let file = std::env::args().nth(1).context("usage: fit CASES.jsonl")?;
    let text = std::fs::read_to_string(&file).with_context(|| format!("cannot read {file}"))?;
    let cases = cases::with_variations(text.lines().map(serde_json::from_str).try_collect()?);
    let staged: Vec<Staged> = cases.iter().map(Staged::new).try_collect()?;
    // Signals do not depend on the weights.
    let lesson =
        |(case, staged): (&Case, &Staged)| Lesson::new(case, staged.judge(Tuning::FITTED).weighed);
    let lessons = cases.iter().zip(&staged).map(lesson).collect_vec();

    let tune = |training: &[usize]| {
        let weights = learn::fit(&training.iter().map(|&at| &lessons[at]).collect_vec());
        bars::choose(weights, &training.iter().map(|&at| (&cases[at], &staged[at])).collect_vec())
    };
    let projects = cases.iter().map(|it| (it.is_unlocated(), it.project())).sorted();
    let projects = projects.map(|it| it.1).unique().collect_vec();
    let fold_of =
        |case: &Case| projects.iter().position(|it| *it == case.project()).map(|at| at % FOLDS);
    let held_out = |fold: usize| -> Vec<Value> {
        let (own, others): (Vec<_>, Vec<_>) =
            (0..cases.len()).partition(|&at| fold_of(&cases[at]) == Some(fold));
        let tuning = tune(&others);
        own.iter().map(|&at| judged(&cases[at], &staged[at], tuning)).collect()
    };
    for case in (0..FOLDS).into_par_iter().flat_map(held_out).collect::<Vec<_>>() {
        println!("{case}");
    }
    eprintln!("{:#.3?}", tune(&(0..cases.len()).collect_vec()));
    Ok(())
}

/// The case with the entries that `git review reconcile --json` would give its findings.
fn judged(case: &Case, staged: &Staged, tuning: Tuning) -> Value {
    let trial = staged.judge(tuning);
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
    json!({"case": case, "entries": (0..case.current.len()).map(entry).collect_vec()})
}
