//! Reviews that git's hooks start.

use std::os::unix::process::CommandExt;

use super::model::{Reviewed, numbered};
use crate::support::output;

/// No quiet period ends before `wait` ends it.
const PATIENT: &str = "quiet-seconds = 3600";
const EAGER: &str = "quiet-seconds = 0";

fn hooked(settings: &str) -> Reviewed {
    let repo = Reviewed::on_branch();
    repo.configure(settings);
    repo.with_hooks()
}

#[test]
fn h1_two_work_trees_commit_at_once_and_each_run_sees_its_own() {
    let repo = hooked(EAGER);
    repo.habit("echo junk >junk; git add --all; git rev-parse HEAD >\"$here/$run.head\"");
    let linked = repo.at(repo.outside("linked"));
    repo.git(&["worktree", "add", "-q", "-b", "other", linked.dir.to_str().unwrap(), "main"]);
    std::thread::scope(|scope| {
        scope.spawn(|| linked.commit("B", &[("b", "b")]));
        repo.commit("A", &[("a", "a")]);
    });
    repo.wait();
    assert_eq!(repo.requests().len(), 2);
    for request in repo.requests() {
        let seen = repo.read(&format!("../model/{}.head", request["run"].as_str().unwrap()));
        assert_eq!(seen.trim(), request["head"]);
    }
    for tree in [&*repo, &linked] {
        assert_eq!(tree.git(&["status", "--porcelain"]), "");
        tree.review(&["check"]).success();
    }
}

#[test]
fn h5_the_user_switches_branch_and_the_reviewer_commits() {
    let repo = hooked(EAGER);
    let identity = "-c user.name=R -c user.email=r@example.invalid";
    repo.habit(&format!("cp a.txt \"$here/read\"; git reset -q --hard HEAD~1; git {identity} commit -q --allow-empty -m Own"));
    let commit = repo.commit("Slow", &[("a.txt", "HOLD\n")]);
    let held = repo.held();
    repo.git(&["checkout", "-q", "main"]);
    repo.write("a.txt", "unsaved work\n");
    held.release();
    repo.wait();
    assert_eq!(repo.read("../model/read"), "HOLD\n");
    assert_eq!(repo.read("a.txt"), "unsaved work\n");
    assert_eq!(repo.git(&["rev-parse", "feat"]), commit);
    assert_eq!(repo.statuses(), ["completed"]);
}

#[test]
fn h6_only_what_is_new_gets_reviewed() {
    let repo = hooked(PATIENT);
    let then_calls = |expected: &[&str]| {
        repo.wait();
        assert_eq!(repo.calls(), expected);
        repo.review(&["check"]).success();
    };
    repo.commit("Edit", &[("long.txt", &numbered(40).replace("line 5\n", "ours\n"))]);
    then_calls(&["long.txt"]);
    repo.upstream("other.txt", "other\n");
    repo.git(&["merge", "-q", "main"]);
    then_calls(&["long.txt"]);

    let mail = "From: A <a@example.invalid>\nSubject: Mailed\n\n---\ndiff --git a/m b/m\n\
                new file mode 100644\n--- /dev/null\n+++ b/m\n@@ -0,0 +1 @@\n+m\n";
    output(repo.command("git").arg("am"), mail).success();
    then_calls(&["long.txt", "m"]);

    repo.git(&["reset", "-q", "--soft", "main"]);
    repo.git(&["commit", "-q", "-m", "Squashed"]);
    then_calls(&["long.txt", "m"]);

    repo.upstream("long.txt", &numbered(40).replace("line 5\n", "theirs\n"));
    repo.try_git(&["rebase", "-q", "main"]).exits(1);
    repo.write("long.txt", numbered(40).replace("line 5\n", "both\n"));
    repo.git(&["add", "--all"]);
    repo.git(&["rebase", "--continue"]);
    then_calls(&["long.txt", "m", "long.txt m"]);
}

#[test]
fn l6_a_burst_is_one_run_and_its_rebase_is_none() {
    for backend in ["--merge", "--apply"] {
        let repo = hooked(PATIENT);
        repo.commit("Bug", &[("bug.txt", "BUG first\n")]);
        for step in 1..10 {
            repo.commit("Step", &[("count.txt", &format!("{step}\n"))]);
        }
        assert_eq!(repo.state(), "pending");
        repo.wait();
        repo.upstream("other.txt", "other\n");
        repo.git(&["rebase", "-q", backend, "main"]);
        repo.wait();
        assert_eq!(repo.calls(), ["bug.txt count.txt"]);
        assert_eq!(repo.statuses(), ["skipped", "completed"]);
        assert_eq!(repo.states(), ["open BUG first"]);
    }
}

#[test]
fn a_burst_from_the_very_first_commit_is_reviewed_whole() {
    let repo = Reviewed::of(crate::support::TestRepo::empty());
    repo.configure(PATIENT);
    let repo = repo.with_hooks();
    repo.commit("A", &[("a", "a")]);
    repo.commit("B", &[("b", "b")]);
    repo.wait();
    assert_eq!(repo.calls(), ["a b"]);
}

#[test]
fn an_amend_leaves_one_skipped_row() {
    let repo = Reviewed::on_main().with_hooks();
    repo.commit("A", &[("a", "a")]);
    repo.wait();
    repo.git(&["commit", "-q", "--amend", "-m", "Reworded"]);
    repo.wait();
    assert_eq!(repo.statuses(), ["skipped", "completed"]);
    repo.review(&["check"]).success();
}

#[test]
fn a_commit_that_the_hook_missed_is_reviewed_with_the_next() {
    let repo = Reviewed::on_main().with_hooks();
    repo.upstream("missed", "missed");
    repo.commit("Seen", &[("seen", "seen")]);
    repo.wait();
    assert_eq!(repo.calls(), ["missed seen"]);
}

#[test]
fn nothing_starts_during_a_rebase() {
    let repo = hooked(PATIENT);
    repo.upstream("other.txt", "other\n");
    repo.commit("A", &[("a", "a")]);
    repo.try_git(&["rebase", "-q", "--exec", "false", "main"]).exits(1);
    repo.review(&["wait"]).exits(3).says("rebase");
    assert!(repo.calls().is_empty());
    repo.git(&["rebase", "--continue"]);
    repo.wait();
    assert_eq!(repo.calls(), ["a"]);
    repo.review(&["check"]).success();
}

#[test]
fn a_pending_run_whose_commit_is_dropped_or_which_is_cancelled_costs_nothing() {
    let repo = hooked(PATIENT);
    repo.commit("A", &[("a", "a")]);
    // A commit that is dropped before the worker has seen it leaves no run at all.
    assert_eq!(repo.statuses(), ["pending"]);
    repo.git(&["reset", "-q", "--hard", "main"]);
    repo.wait();
    assert_eq!(repo.json(&["runs"])[0]["reason"], "obsolete");
    repo.commit("B", &[("b", "b")]);
    let pending = repo.json(&["runs"])[0].clone();
    assert_eq!(repo.json(&["cancel", pending["run"].as_str().unwrap()])["reason"], "user-stop");
    repo.wait();
    assert!(repo.calls().is_empty());
}

#[test]
fn l4_the_review_outlives_the_shell_that_committed() {
    let repo = hooked(EAGER);
    repo.write("a.txt", "HOLD\n");
    let mut shell = repo.command("sh");
    shell.args(["-c", "git add --all && git commit -q -m Slow && kill -9 0"]).process_group(0);
    output(&mut shell, "").exits(-1);
    repo.held().release();
    repo.wait();
    assert_eq!(repo.statuses(), ["completed"]);
}

#[test]
fn hooks_leave_a_teammates_commits_on_a_shared_branch_to_an_explicit_run() {
    let theirs = Reviewed::on_branch();
    let origin = theirs.with_origin();
    theirs.commit("Theirs", &[("t1", "t1")]);
    theirs.git(&["push", "-q", "-u", "origin", "feat"]);
    origin.git(&["symbolic-ref", "HEAD", "refs/heads/main"]);
    let repo = Reviewed::of(origin.clone_as("ours", &[])).with_hooks();
    repo.git(&["checkout", "-q", "feat"]);
    for name in ["a", "b"] {
        repo.commit(name, &[(name, name)]);
        repo.git(&["push", "-q"]);
        repo.wait();
    }
    theirs.git(&["pull", "-q"]);
    theirs.commit("Theirs", &[("t2", "t2")]);
    theirs.git(&["push", "-q"]);
    repo.git(&["pull", "-q"]);
    repo.wait();
    assert_eq!(repo.calls(), ["a", "b"]);
    assert_eq!(repo.state(), "unreviewed");
    repo.run(&[]);
    repo.review(&["check"]).success();
}

#[test]
fn a_series_of_picked_commits_gets_one_review() {
    let repo = hooked(PATIENT);
    let unhooked =
        |arguments: &[&str]| repo.git(&[&["-c", "review.hooks=false"], arguments].concat());
    repo.git(&["checkout", "-q", "-b", "series"]);
    for name in ["a", "b", "c", "d"] {
        repo.write(name, name);
        repo.git(&["add", name]);
        unhooked(&["commit", "-q", "-m", name]);
    }
    repo.git(&["checkout", "-q", "feat"]);
    repo.git(&["cherry-pick", "feat..series"]);
    repo.wait();
    assert_eq!(repo.calls(), ["a b c d"]);
}

#[test]
fn a_commit_is_reviewed_even_if_the_program_that_its_hook_started_was_killed() {
    let repo = hooked(EAGER);
    repo.commit("First", &[("a", "a")]);
    repo.wait();
    // The hook's script notes the commit, and then starts a program that does nothing.
    let hook = repo.read(".git/hooks/post-commit");
    let line = hook.lines().find(|it| it.starts_with("git_review=")).unwrap();
    repo.write_program("../idle", "#!/bin/sh\n");
    repo.write(".git/hooks/post-commit", hook.replace(line, "git_review=../idle"));
    repo.commit("Second", &[("b", "b")]);
    repo.wait();
    assert_eq!(repo.calls(), ["a", "b"]);
}

#[test]
fn the_late_note_of_an_old_commit_does_not_take_the_place_of_the_tips() {
    let repo = hooked(EAGER);
    repo.commit("First", &[("a", "a")]);
    repo.wait();
    let reviewed = repo.git(&["rev-parse", "HEAD"]);
    let branch = repo.git(&["symbolic-ref", "HEAD"]);
    let note = ".git/review/markers/1.commit";
    repo.write(note, format!("{} {}\n", reviewed.trim(), branch.trim()));
    let note = std::fs::File::options().write(true).open(repo.dir.join(note)).unwrap();
    note.set_modified(std::time::UNIX_EPOCH).unwrap();
    repo.commit("Second", &[("b", "b")]);
    repo.wait();
    assert_eq!(repo.calls(), ["a", "b"]);
}

#[test]
fn a_commit_on_another_name_for_a_branch_is_reviewed() {
    let repo = hooked(EAGER);
    repo.commit("First", &[("a", "a")]);
    repo.wait();
    let branch = repo.git(&["symbolic-ref", "HEAD"]);
    repo.git(&["symbolic-ref", "refs/heads/short", branch.trim()]);
    repo.git(&["symbolic-ref", "HEAD", "refs/heads/short"]);
    repo.commit("Second", &[("b", "b")]);
    repo.wait();
    assert_eq!(repo.calls(), ["a", "b"]);
}
