//! The main journeys with the oldest git that is supported.

use super::hooked::{CONFLICT, commit_is_reviewed, head_was_reviewed};
use super::tool;
use crate::support::{BINARY, TestRepo, output};

fn with_old_git() -> TestRepo {
    let repo = TestRepo::seeded();
    repo.install(&tool("old-git/bin/git"));
    assert!(repo.git(&["version"]).starts_with("git version 2.30."));
    repo
}

#[test]
fn the_demo_runs() {
    let repo = with_old_git();
    let mut demo = repo.command("sh");
    demo.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures-repos/demo.sh"));
    output(demo.env("GIT_REVIEW", BINARY), "").success().says("Both clones list the same threads.");
}

#[test]
fn hooks_are_installed_and_fire_in_every_work_tree() {
    let repo = with_old_git();
    repo.with_origin();
    repo.review(&["init", "--gate"]).success();
    repo.review(&["doctor"]).success();
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "");
    assert!(commit_is_reviewed(&repo, "a"));

    let linked = repo.at(repo.outside("linked"));
    repo.git(&["worktree", "add", "-q", "-b", "side", linked.dir.to_str().unwrap(), "HEAD~"]);
    linked.commit("Leave a conflict", &[("b.txt", CONFLICT)]);
    linked.git(&["rebase", "-q", "main"]);
    assert!(head_was_reviewed(&linked));
    linked.try_git(&["push", "origin", "side"]).exits(1).says("b.txt:1");
    repo.git(&["push", "-q"]);
}

#[test]
fn the_users_settings_do_not_reach_a_checkout() {
    let repo = with_old_git();
    // `git clean` fails if it reads this.
    repo.git(&["config", "--global", "clean.requireForce", "nonsense"]);
    let script = "grep -q Shop README.md && echo spoilt >README.md && echo '{\"findings\":[]}'";
    repo.review(&["reviewers", "add", "lint", "--", "sh", "-c", script]).success();
    for name in ["a", "b"] {
        repo.commit(name, &[(name, name)]);
        assert_eq!(repo.json(&["run"])[0]["outcome"], "clean");
    }
}

#[test]
fn reviews_are_shared_and_a_lost_record_is_fetched_again() {
    let repo = with_old_git();
    let origin = repo.with_origin();
    repo.sampled(serde_json::json!([{"title": "Vague", "path": "README.md", "line": 1}]));
    repo.review(&["sync"]).success();
    assert_eq!(origin.states(), ["open Vague"]);

    let records = repo.git(&["rev-list", "--objects", "refs/review-local/anchor"]);
    let blob = records.lines().find(|line| line.contains(".leaf.")).unwrap();
    let file = repo.dir.join(".git/objects").join(&blob[..2]).join(&blob[2..40]);
    std::fs::remove_file(file).unwrap();
    repo.review(&["doctor"]).success().says("repaired");
    assert_eq!(repo.states(), ["open Vague"]);
    assert_eq!(repo.git(&["rev-parse", "--is-shallow-repository"]), "false");
}
