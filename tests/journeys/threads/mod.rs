//! Findings in and threads out: importing, deciding, following rewrites, and the gate.

mod decisions;
mod docs;
mod excuses;
mod gate;
mod importing;
mod layers;
mod lineage;
mod recheck;
mod suggestions;
mod unreviewed_copies;
mod views;
mod waivers;

use serde_json::{Value, json};

use crate::support::TestRepo;

const RETRY: &str = "Retry can charge the card twice";
const TOKEN: &str = "Session token is written to the log";
const INJECTION: &str = "SQL injection through the user name";

fn shop() -> TestRepo {
    TestRepo::from_script("shop.sh")
}

fn retry() -> Value {
    json!({"title": RETRY, "severity": "high", "path": "src/pay.py", "line": 6})
}

fn token() -> Value {
    json!({"title": TOKEN, "severity": "medium", "path": "src/pay.py", "line": 11})
}

fn injection() -> Value {
    json!({"title": INJECTION, "severity": "critical", "path": "src/db.py", "line": 2})
}

/// Queries with different names look alike, but are different defects.
fn query(name: &str) -> String {
    format!("db.execute(\"SELECT * FROM t WHERE k = \" + {name})")
}

fn query_line(name: &str) -> String {
    format!("    {}\n", query(name))
}

/// A function that has this as its third line.
fn load_with(line: &str) -> String {
    format!("def load(request):\n    a = store(1)\n{line}    b = check(2)\n")
}

#[track_caller]
fn decide(repo: &TestRepo, run: &str, finding: &str, decision: &str) -> Value {
    repo.json(&[
        "decide",
        &format!("{run}/{finding}"),
        decision,
        "-m",
        "We looked",
        "--as",
        "person",
    ])
}

#[track_caller]
fn assert_states(repo: &TestRepo, expected: &[(&str, &str)]) {
    let mut expected: Vec<_> =
        expected.iter().map(|(state, title)| format!("{state} {title}")).collect();
    expected.sort();
    assert_eq!(repo.states(), expected);
}

#[track_caller]
fn edit(repo: &TestRepo, path: &str, from: &str, to: &str) {
    let text = repo.read(path);
    assert!(text.contains(from), "{path} lacks {from:?}");
    repo.write(path, text.replace(from, to));
}

/// Takes the other clone's ledger with plain git.
fn fetch_ledger(into: &TestRepo, from: &TestRepo) {
    into.git(&["fetch", "-q", from.dir.to_str().unwrap(), "refs/reviews/*:refs/reviews/*"]);
}
