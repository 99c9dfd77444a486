//! Renaming and removing a reviewer never strands its threads.

use super::{FINDING, add, names, on_a_branch, run};
use crate::support::TestRepo;

/// The reviewer `lint` reports for as long as the bug is there.
fn reviewed() -> TestRepo {
    let repo = on_a_branch();
    let script = format!(r#"grep -q key pay.py && echo '{{"findings": []}}' || echo '{FINDING}'"#);
    add(&repo, &["lint", "--exhaustive"], &script);
    run(&repo);
    repo
}

#[test]
fn i7_threads_follow_a_renamed_reviewer() {
    let repo = reviewed();
    let thread = repo.json(&["findings"])[0]["thread"].clone();
    repo.review(&["reviewers", "rename", "lint", "checker"]).success().says("1 active thread");
    assert_eq!(names(&repo), ["checker"]);

    repo.commit("More", &[("cart.py", "total = 0\n")]);
    assert_eq!(repo.relations(run(&repo)["run"].as_str().unwrap()), ["continuing"]);
    let listed = repo.json(&["findings"]);
    assert_eq!((&listed[0]["thread"], &listed[0]["reviewer"]), (&thread, &"checker".into()));

    repo.commit("Fix", &[("pay.py", "charge(card, key)\n")]);
    run(&repo);
    assert_eq!(repo.states(), ["resolved Charges twice"]);
}

#[test]
fn i7_a_removed_reviewers_threads_stay_until_they_are_retired() {
    let repo = reviewed();
    repo.review(&["reviewers", "remove", "lint"])
        .success()
        .says("1 active thread")
        .says("--retire");
    assert!(names(&repo).is_empty());
    repo.review(&["check"]).exits(1);

    let retire = ["reviewers", "remove", "lint", "--retire", "-m", "The tool is gone"];
    repo.review(&retire).success().says("Waiting for a person");
    repo.review(&["check"]).exits(1);
    repo.review(&[&retire[..], &["--as", "person"]].concat()).success();
    assert_eq!(repo.states(), ["dismissed Charges twice"]);
}

#[test]
fn i7_another_reviewer_can_take_the_threads_over() {
    let repo = reviewed();
    add(&repo, &["successor"], "true");
    repo.review(&["reviewers", "rename", "lint", "successor"]).exits(2).says("both configured");
    repo.review(&["reviewers", "remove", "lint"]).success();
    repo.review(&["reviewers", "rename", "lint", "successor"]).success();
    assert_eq!(repo.json(&["findings"])[0]["reviewer"], "successor");
}
