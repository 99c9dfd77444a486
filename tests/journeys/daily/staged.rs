//! Reviews of work that is not committed yet.

use super::*;
use crate::runs::model::Reviewed;

fn stage(repo: &TestRepo, path: &str, content: &str) {
    repo.write(path, content);
    repo.git(&["add", path]);
}

#[test]
fn the_index_is_judged_as_it_is_now_on_any_kind_of_head() {
    for switch in [&["switch", "-q", "feat"][..], &["switch", "-q", "main"], &["switch", "-qd"]] {
        let repo = with_builtin();
        repo.git(switch);
        for (content, code) in [(CONFLICT, 1), ("a\n", 0), (CONFLICT, 1), ("a\n", 0)] {
            stage(&repo, "a.txt", content);
            repo.write("a.txt", if code == 0 { CONFLICT } else { "not staged\n" });
            repo.review(&["check", "--staged"]).exits(code);
        }
    }
}

#[test]
fn as_a_pre_commit_hook_it_gates_the_first_commit_and_commit_all() {
    let repo = TestRepo::empty();
    repo.review(&["init"]).success();
    repo.write_program(".git/hooks/pre-commit", "#!/bin/sh\nexec git review check --staged\n");
    stage(&repo, "a.txt", CONFLICT);
    repo.try_git(&["commit", "-m", "First"]).exits(1).says("a.txt:1");
    repo.commit("First", &[("a.txt", "a\n")]);
    repo.write("a.txt", CONFLICT);
    repo.try_git(&["commit", "-am", "Second"]).exits(1).says("a.txt:1");
    repo.write("a.txt", "b\n");
    repo.git(&["commit", "-am", "Second"]);
    repo.review(&["wait"]).success();
    repo.review(&["check"]).success();
}

#[test]
fn it_reviews_earlier_commits_too_and_the_commit_reuses_its_review() {
    let repo = Reviewed::on_branch();
    repo.commit("Unreviewed", &[("a", "BUG of the first kind\n")]);
    stage(&repo, "b", "fine\n");
    repo.review(&["check", "--staged"]).exits(1).says("BUG of the first kind");
    repo.review(&["check", "--staged", "--base", "HEAD"]).success();
    repo.git(&["commit", "-qm", "Fine"]);
    repo.run(&[]);
    assert_eq!(repo.calls(), ["a", "b"]);

    repo.git(&["rm", "-q", "a"]);
    repo.review(&["check", "--staged"]).success();
    repo.review(&["check"]).exits(1);
}

#[test]
fn a_review_that_fails_does_not_pass_the_index() {
    let repo = Reviewed::on_branch();
    repo.habit("exit 9");
    stage(&repo, "b", "fine\n");
    repo.review(&["check", "--staged"]).exits(3).says("--staged");
}

#[test]
fn status_shows_what_was_found_until_the_work_is_put_away() {
    let repo = with_builtin();
    repo.commit("Add", &[("a.txt", "a\n")]);
    repo.review(&["run"]).success();
    stage(&repo, "a.txt", CONFLICT);
    repo.review(&["run", "--staged"]).success().says("a.txt:1");
    let status = repo.json(&[]);
    assert_eq!([&status["blocking"], &status["uncommitted"]["blocking"]], [0, 1]);
    repo.review(&[]).says("Uncommitted work").says("a.txt:1");
    repo.git(&["stash", "-q"]);
    assert!(repo.json(&[])["uncommitted"].is_null());
}
