//! Setting reviewers up, and what counts as their review.

mod acp;
mod changed_files;
mod commands;
mod linters;
mod names;
mod settings;
mod trust;

use serde_json::Value;

use crate::support::{BINARY, TestRepo, output};

const CLEAN: &str = r#"echo '{"findings": []}'"#;
const FINDING: &str = r#"{"findings": [{"title": "Charges twice", "severity": "high", "path": "pay.py", "line": 1}]}"#;

/// A repository on the branch `topic`, with one commit to review.
fn on_a_branch() -> TestRepo {
    let repo = TestRepo::seeded();
    start_branch(&repo);
    repo
}

fn start_branch(repo: &TestRepo) {
    repo.git(&["switch", "-qc", "topic"]);
    repo.commit("Pay", &[("pay.py", "charge(card)\n")]);
}

fn add(repo: &TestRepo, name_and_options: &[&str], script: &str) {
    repo.review(&[&["reviewers", "add"], name_and_options, &["--", "sh", "-c", script]].concat())
        .success();
}

/// Reviews what is unreviewed, and returns the run once it has ended.
fn run(repo: &TestRepo) -> Value {
    run_with(repo, &[])
}

fn run_with(repo: &TestRepo, variables: &[(&str, &str)]) -> Value {
    let mut command = repo.command(BINARY);
    command.args(["run", "--json"]).envs(variables.iter().copied());
    output(&mut command, "").json()[0].clone()
}

#[track_caller]
fn assert_failed(run: &Value, cause: &str) {
    assert_eq!(run["status"], "failed", "{run}");
    assert!(run["reason"].as_str().unwrap().contains(cause), "no {cause:?} in {run}");
}

/// A file that a reviewer left in its home folder.
fn left(repo: &TestRepo, name: &str) -> String {
    std::fs::read_to_string(repo.outside("home").join(name)).unwrap()
}

fn names(repo: &TestRepo) -> Vec<String> {
    let all = repo.json(&["reviewers"]);
    all.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect()
}
