//! Runs of a real linter.

use crate::support::TestRepo;

#[test]
fn a_linter_reviews_the_fork_point_once_and_so_knows_what_a_branch_caused_from_afar() {
    let repo = TestRepo::seeded();
    let code = format!("{}import os\n\nprint(os, undefined)\n", "# Comment\n".repeat(30));
    let settings = ("ruff.toml", "lint.select = ['E402', 'F821']\n");
    let fork = repo.commit("Before", &[("a.py", &code), settings]);
    repo.git(&["switch", "-qc", "topic"]);
    repo.review(&["reviewers", "add", "ruff"]).success();

    let first = repo.commit("Put code above the import", &[("a.py", &format!("x = 1\n{code}"))]);
    assert_eq!(repo.json(&["run"]).as_array().unwrap().len(), 1);
    let blocked = repo.review(&["check", "--fail-on", "info"]).exits(1).says("a.py:32");
    assert!(!blocked.stdout.contains("undefined"), "{blocked}");

    let second = repo.commit("More", &[("b.py", "y = 2\n")]);
    repo.json(&["run"]);
    let runs = repo.json(&["runs"]);
    let commits: Vec<_> = runs.as_array().unwrap().iter().map(|run| &run["commit"]).collect();
    assert_eq!(commits, [&second, &first, &fork]);
}

#[test]
fn on_the_default_branch_what_a_linters_baseline_finds_is_inherited() {
    let repo = TestRepo::seeded();
    repo.commit("Before", &[("old.py", "print(undefined)\n")]);
    repo.review(&["reviewers", "add", "ruff"]).success();
    repo.commit("Harmless", &[("new.py", "y = 2\n")]);
    repo.json(&["run"]);
    assert_eq!(repo.json(&["findings"])[0]["inherited"], true);
    repo.review(&["check", "--fail-on", "info"]).success();
}
