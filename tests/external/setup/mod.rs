//! Our hooks beside the real husky, lefthook and pre-commit, and in a git that has config hooks.

#[path = "../../journeys/setup/hooked.rs"]
pub mod hooked;
mod lfs;
mod old_git;
mod terminal;

use std::path::PathBuf;

use hooked::{CONFLICT, commit_is_reviewed, head_was_reviewed, remedy};

use crate::support::{BINARY, TestRepo, output};

fn tool(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("TOOLS").expect("TOOLS names the installed tools")).join(path)
}

#[track_caller]
fn run(repo: &TestRepo, program: &str, arguments: &[&str]) {
    output(repo.command(program).args(arguments), "").success();
}

#[test]
fn h2_our_hooks_survive_husky_and_doctor_names_the_work_tree_that_lacks_it() {
    let repo = TestRepo::seeded();
    repo.commit("Use husky", &[(".husky/pre-commit", "echo ran >> ../log\n")]);
    run(&repo, "husky", &[]);
    repo.review(&["init"]).success();
    run(&repo, "husky", &[]);
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    assert!(commit_is_reviewed(&repo, "a"));
    assert_eq!(repo.read("../log"), "ran\n");

    let linked = repo.at(repo.outside("linked"));
    repo.git(&["worktree", "add", "-q", "-b", "side", linked.dir.to_str().unwrap()]);
    repo.review(&["doctor"]).exits(1).says("linked, as husky is not set up there");
    run(&linked, "husky", &[]);
    linked.review(&["init"]).success();
    assert!(commit_is_reviewed(&linked, "b"));

    repo.review(&["uninstall"]).success();
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "!! .husky/_/");
}

#[test]
fn h2_lefthook_runs_us_at_once_and_for_good_after_the_printed_lines_are_added() {
    let repo = TestRepo::seeded();
    let job =
        |event| format!("{event}:\n  commands:\n    mine:\n      run: echo {event} >> ../log\n");
    repo.commit("Use lefthook", &[("lefthook.yml", &(job("post-commit") + &job("post-rewrite")))]);
    run(&repo, "lefthook", &["install"]);
    let report = repo.json(&["init"]);
    assert!(commit_is_reviewed(&repo, "a"));
    assert_eq!(repo.read("../log"), "post-commit\n");

    run(&repo, "lefthook", &["install", "--force"]);
    repo.review(&["doctor"]).exits(1).says("post-commit does not call git review");
    let lines = |about| remedy(&report, about).split_once('\n').unwrap().1.to_owned() + "\n";
    repo.write("lefthook-local.yml", lines("owns post-commit") + &lines("owns post-rewrite"));
    run(&repo, "lefthook", &["install"]);
    repo.review(&["doctor"]).success();
    assert!(commit_is_reviewed(&repo, "b"));

    repo.git(&["switch", "-qc", "side", "HEAD~"]);
    repo.git(&["restore", "--source=main", "lefthook-local.yml"]);
    assert!(commit_is_reviewed(&repo, "c"));
    repo.git(&["rebase", "-q", "main"]);
    assert!(head_was_reviewed(&repo));
}

#[test]
fn h2_pre_commit_keeps_running_us_whichever_was_installed_first() {
    let config = "repos:\n- repo: local\n  hooks:\n  - {id: mine, name: mine, language: system, \
                  entry: sh -c 'echo ran >> ../log', stages: [post-commit], always_run: true}\n";
    let manager = ("pre-commit", &["install", "-t", "post-commit"][..]);
    let ours = (BINARY, &["init"][..]);
    for order in [[manager, ours, manager], [ours, manager, manager]] {
        let repo = TestRepo::seeded();
        repo.commit("Use pre-commit", &[(".pre-commit-config.yaml", config)]);
        for (program, arguments) in order {
            run(&repo, program, arguments);
        }
        repo.review(&["doctor"]).success();
        assert!(commit_is_reviewed(&repo, "a"));
        repo.review(&["uninstall"]).success();
        assert!(!repo.dir.join(".git/hooks/post-commit.legacy").exists());
        assert!(!commit_is_reviewed(&repo, "b"));
        assert_eq!(repo.read("../log"), "ran\nran\n");
    }
}

#[test]
fn config_hooks_replace_our_scripts_and_fire_whoever_owns_the_hooks() {
    let repo = TestRepo::seeded();
    repo.with_origin();
    let config = repo.read(".git/config");
    repo.review(&["init"]).success();
    let with_new_git = |program: &str, arguments: &[&str]| {
        let path = format!("{}:{}", tool("new-git/bin").display(), std::env::var("PATH").unwrap());
        output(repo.command(program).env("PATH", path).args(arguments), "")
    };
    with_new_git(BINARY, &["init", "--gate"]).success();
    assert!(!repo.dir.join(".git/hooks/post-commit").exists());
    repo.write_program(".git/hooks/post-commit", "#!/usr/bin/env python3\nprint('mine')\n");
    with_new_git(BINARY, &["doctor"]).success();

    repo.write("a.txt", CONFLICT);
    repo.git(&["add", "a.txt"]);
    with_new_git("git", &["commit", "-qm", "Leave a conflict"]).success().says("mine");
    assert!(head_was_reviewed(&repo));
    with_new_git("git", &["push"]).exits(1).says("a.txt:1");

    repo.git(&["config", "--global", "hook.git-review-post-commit.enabled", "false"]);
    with_new_git(BINARY, &["doctor"]).exits(1).says("is switched off");
    with_new_git(BINARY, &["uninstall"]).success();
    assert_eq!(repo.read(".git/config"), config);
}
