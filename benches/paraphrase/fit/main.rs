//! Fits the weights that pair reworded findings, and cross-validates them by project.
//!
//! Usage: `fit CASES.jsonl | python3 -m benches.paraphrase --judged`
//!
//! Each project's cases go to stdout as judged with weights fitted on all other projects. The
//! weights fitted on all cases, which are those to ship, go to stderr.

mod cases;
mod learn;
mod staging;

use anyhow::{Context, Result};
use git_review::reconcile::Signals;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use cases::Case;
use learn::Lesson;
use staging::Staged;

fn main() -> Result<()> {
    let file = std::env::args().nth(1).context("usage: fit CASES.jsonl")?;
    let text = std::fs::read_to_string(&file).with_context(|| format!("cannot read {file}"))?;
    let cases = cases::with_variations(text.lines().map(serde_json::from_str).try_collect()?);
    let staged: Vec<Staged> = cases.iter().map(Staged::new).try_collect()?;
    // Signals do not depend on the weights.
    let lesson = |(case, staged): (&Case, &Staged)| {
        Lesson::new(case, staged.judge(Signals::default()).weighed)
    };
    let lessons = cases.iter().zip(&staged).map(lesson).collect_vec();

    let projects = cases.iter().map(Case::project).unique().collect_vec();
    let held_out = |project: &&str| -> Vec<Value> {
        let (own, others): (Vec<_>, Vec<_>) =
            (0..cases.len()).partition(|&at| cases[at].project() == *project);
        let weights = learn::fit(&others.iter().map(|&at| &lessons[at]).collect_vec());
        own.iter().map(|&at| judged(&cases[at], &staged[at], weights)).collect()
    };
    for case in projects.par_iter().flat_map(held_out).collect::<Vec<_>>() {
        println!("{case}");
    }
    eprintln!("{:#.1?}", learn::fit(&lessons.iter().collect_vec()));
    Ok(())
}

/// The case with the entries that `git review reconcile --json` would give its findings.
fn judged(case: &Case, staged: &Staged, weights: Signals) -> Value {
    let trial = staged.judge(weights);
    let side = |at: usize| json!({"finding": format!("F{}", at + 1)});
    let entry = |finding: usize| {
        let prior = trial.links.iter().find(|link| link.1 == finding).map(|link| side(link.0));
        let relation = match prior {
            Some(_) => "continuing",
            None if trial.uncertain_findings.contains(&finding) => "uncertain",
            None => "new",
        };
        json!({"relation": relation, "prior": prior, "current": side(finding)})
    };
    json!({"case": case, "entries": (0..case.current.len()).map(entry).collect_vec()})
}
