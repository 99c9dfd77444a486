//! Plays seeded team histories against the real binary. See the README beside this file.

mod author;
mod code;
mod forge;
mod late;
mod plan;
mod reviewers;
mod shell;
mod team;
mod truth;
mod unit;
mod verify;
mod work;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc::{self, Sender};

use clap::{Parser, ValueEnum};
use itertools::Itertools;
use libtest_mimic::Trial;

use crate::plan::Feature::{self, *};
use crate::plan::{Plan, draw_features, spelling};
use crate::team::Team;
use crate::truth::Fault;

/// The seeds, steps and features of a plain `cargo test`. Together they play every feature.
const QUICK: [(u64, usize, &[Feature]); 4] = [
    (4, 25, &[]),
    (9, 25, &[Versions, Settings, TrialMerges]),
    (22, 25, &[Late, Flaky, Partial]),
    (30, 25, &[Imports, Stacks, Worktrees, Hooks]),
];

#[derive(Parser)]
struct Options {
    /// Play from this seed, instead of the quick histories
    #[arg(long, value_name = "SEED")]
    first: Option<u64>,
    /// How many seeds to play
    #[arg(long, default_value_t = 1, requires = "first")]
    count: u64,
    #[arg(long, default_value_t = 50, requires = "first")]
    steps: usize,
    /// Play these features, or none if none is given, instead of those that each seed draws
    #[arg(long, value_name = "FEATURES", num_args = 0..=1, value_delimiter = ',', requires = "first")]
    with: Option<Vec<Feature>>,
    /// Play one history in this new folder, and print its story up to the first fault
    #[arg(long, value_name = "FOLDER", requires = "first", conflicts_with = "count")]
    keep: Option<PathBuf>,
    /// With --keep: go on until a fault of one of these kinds
    #[arg(long, value_delimiter = ',', requires = "keep")]
    kind: Vec<Fault>,
    /// The git-review to test
    #[arg(long, default_value = env!("CARGO_BIN_EXE_git-review"))]
    binary: PathBuf,
    #[command(flatten)]
    libtest: libtest_mimic::Arguments,
}

fn main() -> ExitCode {
    let words = std::env::args().collect_vec();
    if let [_, reviewers::FLAG, words @ ..] = &words.iter().map(String::as_str).collect_vec()[..] {
        reviewers::main(words);
        return ExitCode::SUCCESS;
    }
    let options = Options::parse();
    let binary = dunce::canonicalize(&options.binary).expect("--binary names no file");
    let plan = |seed, steps, features| Plan {
        binary: binary.clone(),
        seed,
        steps,
        features,
        stop_at: Vec::new(),
    };
    let (sender, results) = mpsc::channel();
    let Some(first) = options.first else {
        let quick = QUICK.map(|(seed, steps, features)| plan(seed, steps, features.into()));
        let mut trials = unit::trials();
        trials.push(same_story(plan(5, 8, Feature::value_variants().into())));
        trials.extend(quick.map(|plan| history(plan, sender.clone())));
        return libtest_mimic::run(&options.libtest, trials).exit_code();
    };

    let features = |seed| options.with.clone().unwrap_or_else(|| draw_features(seed));
    let plan = |seed| plan(seed, options.steps, features(seed));
    if let Some(folder) = &options.keep {
        let stop_at = if options.kind.is_empty() { Fault::value_variants() } else { &options.kind };
        return keep(Plan { stop_at: stop_at.into(), ..plan(first) }, folder);
    }
    let trials = (first..first + options.count).map(|seed| history(plan(seed), sender.clone()));
    let conclusion = libtest_mimic::run(&options.libtest, trials.collect());
    let (checks, faults): (Vec<_>, Vec<_>) = results.try_iter().unzip();
    if !checks.is_empty() {
        println!("{} histories, {} checks", checks.len(), checks.iter().sum::<usize>());
    }
    for (count, fault) in faults.concat().into_iter().sorted().dedup_with_count() {
        println!("{count:5} with {}", spelling(&fault));
    }
    conclusion.exit_code()
}

fn play(plan: Plan) -> Team {
    Team::play(plan, tempfile::tempdir().unwrap().path())
}

/// One history as a test. It sends its number of checks, and its kinds of fault.
fn history(plan: Plan, results: Sender<(usize, Vec<Fault>)>) -> Trial {
    let features = plan.features.iter().map(spelling).join(",");
    let again = format!("--first {} --steps {} --with {features}", plan.seed, plan.steps);
    Trial::test(format!("history::seed_{}", plan.seed), move || {
        let team = play(plan);
        results.send((team.checks, team.faults.keys().copied().collect()))?;
        if team.faults.is_empty() {
            return Ok(());
        }
        Err(format!("{}To see the story: {again} --keep FOLDER", describe(&team)).into())
    })
}

/// A program that answers nothing must be caught, and must lead to the same commits.
fn same_story(plan: Plan) -> Trial {
    unit::trial("history::the_story_does_not_depend_on_the_answers".into(), || {
        let silent = play(Plan { binary: "true".into(), ..plan.clone() });
        assert_eq!(silent.faults.keys().collect_vec(), [&Fault::Error]);
        assert_eq!(silent.story, play(plan).story);
    })
}

fn keep(plan: Plan, folder: &Path) -> ExitCode {
    std::fs::create_dir(folder).expect("--keep needs a new folder");
    println!("Features: {}", plan.features.iter().map(spelling).join(","));
    let team = Team::play(plan, folder);
    (1..).zip(&team.story).for_each(|(number, line)| println!("{number:4} {line}"));
    print!("{}", describe(&team));
    if team.faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn describe(team: &Team) -> String {
    team.faults.iter().map(|(fault, what)| format!("{} {what}\n", spelling(fault))).collect()
}
