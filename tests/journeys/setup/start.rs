//! The first five minutes: `init`, `doctor` and `manual`.

use serde_json::json;

use super::hooked::{CONFLICT, remedy};
use crate::support::{BINARY, Output, TestRepo, output};

/// Runs us where `ruff` and `claude` seem to be installed. Starting either leaves a trace.
fn among_tools(repo: &TestRepo, arguments: &[&str]) -> Output {
    let trace = format!("#!/bin/sh\n: > '{}'\n", repo.outside("started").display());
    for name in ["../bin/ruff", "../bin/claude"] {
        repo.write_program(name, &trace);
    }
    let _ = std::os::unix::fs::symlink(which::which("git").unwrap(), repo.outside("bin/git"));
    output(repo.command(BINARY).env("PATH", repo.outside("bin")).args(arguments), "y\ny\n")
}

fn reviewers(repo: &TestRepo) -> Vec<String> {
    let all = repo.json(&["reviewers"]);
    all.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn without_a_terminal_init_chooses_only_builtin_and_leaves_no_run() {
    let repo = TestRepo::empty();
    repo.commit("Start", &[("a.py", "x = 1\n"), ("b.txt", CONFLICT)]);
    let init = among_tools(&repo, &["init"]).success().says("git review init --reviewer ruff");
    let init = init.says("sends code to Anthropic; at most").says("To undo: git review uninstall");
    init.says("1 finding in 2 files").says("b.txt:1");
    assert_eq!(reviewers(&repo), ["builtin"]);
    assert_eq!(repo.json(&["wait"]), json!([]));
    assert_eq!((repo.json(&["runs"]), repo.ledger_refs()), (json!([]), String::new()));
    assert!(!repo.outside("started").exists());
}

#[test]
fn a_named_reviewer_is_set_up_in_place_of_builtin_with_its_terms() {
    let repo = TestRepo::empty();
    among_tools(&repo, &["init", "--reviewer", "claude"]).success().says("Anthropic").says("a day");
    among_tools(&repo, &["init"]).success();
    assert_eq!(reviewers(&repo), ["claude"]);
    assert!(!repo.outside("started").exists());
}

#[test]
fn a_refused_init_changes_nothing() {
    let repo = TestRepo::seeded();
    let config = repo.read(".git/config");
    let init =
        |more: &[&str]| repo.review(&[&["init", "--agent", "generic"], more].concat()).exits(2);
    init(&["--reviewer", "builtin", "--reviewer", "clod"]).says("use one of builtin, ruff");
    init(&["--remote", "origin"]).says("no remote called origin");
    init(&["--agent", "clod"]).says("use one of claude");
    assert_eq!(
        (repo.read(".git/config"), repo.git(&["status", "--porcelain"])),
        (config, String::new())
    );
    assert!(reviewers(&repo).is_empty() && !repo.dir.join(".git/hooks/post-commit").exists());
    TestRepo::init_with(&["--bare"]).review(&["init"]).exits(2).says("run this in a clone");
}

#[test]
fn doctor_gives_a_remedy_for_each_problem_and_one_does_not_hide_another() {
    let repo = TestRepo::seeded();
    repo.review(&["doctor"]).success().says("git review init");
    repo.with_origin();
    repo.commit(
        "Ask for a reviewer",
        &[(".reviews.toml", "[reviewers.team]\ncommand = ['true']\n")],
    );
    repo.review(&["reviewers", "add", "gone", "--", "/no/such/program"]).success();
    repo.review(&["init", "--remote", "origin"]).success();
    repo.git(&["remote", "remove", "origin"]);

    let report = repo.review(&["doctor", "--json"]).exits(1).json();
    assert!(remedy(&report, "gone cannot start").contains("git review reviewers remove gone"));
    assert_eq!(remedy(&report, "team comes from .reviews.toml"), "git review trust");
    assert_eq!(remedy(&report, "origin is gone"), "git review init --remote NAME");

    repo.write(".git/reviews.toml", "not toml");
    repo.review(&["doctor"]).exits(1).says("reviews.toml").says("origin is gone");
}

#[test]
fn the_manual_has_a_page_for_each_command_that_users_see() {
    let repo = TestRepo::empty();
    repo.review(&["manual", "--prefix", "../local"]).success();
    assert!(repo.read("../local/share/man/man1/git-review.1").contains("reconcile"));
    assert!(repo.read("../local/share/man/man1/git-review-reviewers-add.1").contains("exhaustive"));
    assert!(!repo.outside("local/share/man/man1/git-review-hook.1").exists());
    assert!(repo.read("../local/share/zsh/site-functions/_git-review").starts_with("#compdef"));
    repo.review(&["manual", "--prefix", ".git/HEAD"]).exits(2).says("--prefix ~/.local");
}
