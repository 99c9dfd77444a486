//! Our hooks beside those of Git LFS, whichever came first.

use super::hooked::{CONFLICT, commit_is_reviewed, remedy};
use super::tool;
use crate::support::{BINARY, TestRepo, output};

const PRE_PUSH: &str = ".git/hooks/pre-push";

/// A clone on a machine that has LFS, and that does not use it yet.
fn with_lfs() -> TestRepo {
    let repo = TestRepo::seeded();
    let origin = repo.with_origin();
    repo.git(&["remote", "set-url", "origin", &format!("file://{}", origin.dir.display())]);
    repo.install(&tool("lfs/bin/git-lfs"));
    repo.git(&["lfs", "install", "--skip-repo"]);
    repo
}

/// Commits a large file while no hook fires.
fn commit_unseen(repo: &TestRepo) {
    repo.git(&["lfs", "track", "*.bin"]);
    repo.write("a.bin", "large");
    repo.git(&["add", "--all"]);
    repo.git(&["-c", "core.hooksPath=/dev/null", "commit", "-qm", "Add a large file"]);
}

#[track_caller]
fn assert_push_runs_lfs_once(repo: &TestRepo) {
    let push = output(repo.command("git").arg("push").env("GIT_TRACE", "1"), "").success();
    assert_eq!(push.stderr.matches("trace: exec: git-lfs pre-push").count(), 1, "{push}");
    let stored = repo.outside("origin.git/lfs/objects").read_dir().map_or(0, Iterator::count);
    assert_eq!(stored, 1);
}

#[test]
fn content_is_pushed_once_whichever_came_first_and_all_of_the_hooks_of_lfs_outlive_ours() {
    for lfs_is_first in [true, false] {
        let repo = with_lfs();
        if lfs_is_first {
            repo.git(&["lfs", "install"]);
        }
        repo.review(&["init", "--gate"]).success();
        repo.git(&["lfs", "track", "--lockable", "*.bin"]);
        assert!(commit_is_reviewed(&repo, "a.bin"));
        assert_push_runs_lfs_once(&repo);
        repo.review(&["doctor"]).success();

        repo.commit("Leave a conflict", &[("a.txt", CONFLICT), ("b.bin", "b")]);
        assert!(repo.dir.join("b.bin").metadata().unwrap().permissions().readonly());
        repo.try_git(&["push"]).exits(1).says("a.txt:1");

        repo.review(&["uninstall"]).success();
        let hooks = ["pre-push", "post-checkout", "post-commit", "post-merge"];
        let texts = || hooks.map(|name| repo.read(&format!(".git/hooks/{name}")));
        let left = texts();
        repo.git(&["lfs", "update", "--force"]);
        assert_eq!(left, texts());
    }
}

#[test]
fn the_script_runs_lfs_by_itself_even_after_the_binary_has_gone() {
    let repo = with_lfs();
    repo.git(&["config", "lfs.storage", "elsewhere"]);
    repo.review(&["init", "--remote", "origin"]).success();
    repo.write(PRE_PUSH, repo.read(PRE_PUSH).replace(BINARY, "/gone/git-review"));
    commit_unseen(&repo);
    assert_push_runs_lfs_once(&repo);
}

#[test]
fn lines_that_the_user_adds_for_lfs_do_not_make_it_run_twice() {
    let repo = with_lfs();
    repo.review(&["init", "--gate"]).success();
    repo.write(PRE_PUSH, repo.read(PRE_PUSH) + "git lfs pre-push \"$@\"\n");
    repo.git(&["lfs", "track", "*.bin"]);
    assert!(commit_is_reviewed(&repo, "a.bin"));
    assert_push_runs_lfs_once(&repo);
}

#[test]
fn a_repository_that_does_not_use_lfs_never_starts_it() {
    let repo = with_lfs();
    repo.git(&["lfs", "env"]);
    repo.review(&["init", "--gate"]).success();
    assert!(commit_is_reviewed(&repo, "a.txt"));
    let push = output(repo.command("git").arg("push").env("GIT_TRACE", "1"), "").success();
    assert!(
        !push.stderr.contains("git-lfs") && !repo.read(".git/hooks/post-commit").contains("lfs")
    );
}

#[test]
fn a_hook_of_the_first_release_is_named_and_loses_no_content() {
    let repo = with_lfs();
    repo.review(&["init", "--remote", "origin"]).success();
    let first_release = include_str!("pre-push-0.1").replace("/path/to/git-review", BINARY);
    repo.write(PRE_PUSH, first_release);
    assert_eq!(remedy(&repo.json(&["doctor"]), "would keep Git LFS"), "git review init");

    commit_unseen(&repo);
    repo.review(&["doctor"]).exits(1).says("leave its content behind").says("git lfs push --all");
    repo.try_git(&["push"]).exits(1).says("git review init");
    repo.review(&["init"]).success();
    repo.review(&["doctor"]).success();
    assert_push_runs_lfs_once(&repo);
}
