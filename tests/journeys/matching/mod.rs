//! Which finding is which, and what resolves or contests a thread.

mod decisions;
mod golden;
mod identity;

use serde_json::{Value, json};

use crate::support::TestRepo;

const PAY: &str = "\
import db


def charge(card, amount):
    for attempt in range(3):
        gateway.charge(card, amount)


def find_user(name):
    return db.query(\"SELECT * FROM users WHERE name = '\" + name + \"'\")


def login(user, token):
    log.info(token)
    return sessions.start(user)
";

/// A repository whose HEAD has `pay.py`.
fn shop() -> TestRepo {
    let repo = TestRepo::seeded();
    repo.commit("Take payments", &[("pay.py", PAY)]);
    repo
}

#[track_caller]
fn edit(repo: &TestRepo, path: &str, from: &str, to: &str) {
    let text = repo.read(path);
    assert!(text.contains(from), "no {from:?} in {path}");
    repo.commit("Edit", &[(path, &text.replacen(from, to, 1))]);
}

/// A high finding on the first line of a file that holds `needle`.
#[track_caller]
fn at(repo: &TestRepo, path: &str, needle: &str, title: &str) -> Value {
    let line = repo.read(path).lines().position(|line| line.contains(needle));
    let line = line.unwrap_or_else(|| panic!("no {needle:?} in {path}")) + 1;
    json!({"title": title, "severity": "high", "path": path, "line": line})
}

fn with(mut finding: Value, more: Value) -> Value {
    finding.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    finding
}

/// The entries of a run's judgment.
fn entries(repo: &TestRepo, run: &str) -> Vec<Value> {
    repo.json(&["reconcile", run])["entries"].as_array().unwrap().clone()
}

/// The entry of a run's finding, counted from 1.
#[track_caller]
fn entry(repo: &TestRepo, run: &str, finding: usize) -> Value {
    let is_it = |entry: &Value| entry["current"]["finding"] == format!("F{finding}");
    entries(repo, run).into_iter().find(is_it).unwrap()
}

#[track_caller]
fn decide(repo: &TestRepo, run: &str, finding: usize, decision: &str, reason: &str) {
    repo.json(&["decide", &format!("{run}/F{finding}"), decision, "-m", reason, "--as", "person"]);
}
