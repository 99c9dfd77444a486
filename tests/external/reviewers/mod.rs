//! Ready-made reviewers against the real programs.

mod acp;
mod agents;
mod endpoint;
pub mod harness;
mod linters;
pub mod mock;
mod quality;
mod suggestions;
mod table;

use serde_json::{Value, json};

use crate::support::{BINARY, TestRepo, output};

const BUG: &str = "def pay(card):\n    for attempt in range(3):\n        charge(card)\n";

/// Reviews the branch, whether or not that was done before, and returns the run once it has ended.
fn run(repo: &TestRepo, variables: &[(&str, String)]) -> Value {
    let mut command = repo.command(BINARY);
    command.args(["run", "--branch", "--force", "--json"]).envs(variables.iter().cloned());
    output(&mut command, "").json()[0].clone()
}

/// Adds lines to the reviewer that was added last.
fn configure(repo: &TestRepo, lines: &str) {
    repo.write(".git/reviews.toml", repo.read(".git/reviews.toml") + lines);
}

fn answer(findings: &[&str]) -> Value {
    let finding = |title| {
        json!({
            "title": title, "body": "", "severity": "high", "path": "pay.py", "line": 1, "end_line": null,
             "quote": "charge(card)", "same_as": null, "edits": [],
        })
    };
    json!({"findings": findings.iter().map(finding).collect::<Vec<_>>(), "verdicts": [], "complete": true})
}

#[track_caller]
fn assert_failed(run: &Value, cause: &str) {
    assert_eq!(run["status"], "failed", "expected {cause:?}: {run}");
    assert!(run["reason"].as_str().unwrap().contains(cause), "no {cause:?} in {run}");
}
