//! Runs under way: adopting them, losing them, cancelling them, and how fresh they are.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::model::Reviewed;
use crate::support::{BINARY, Output, output};

fn holding() -> Reviewed {
    let repo = Reviewed::on_branch();
    repo.commit("Slow", &[("a.txt", "HOLD\n")]);
    repo
}

fn job_lock(repo: &Reviewed, run: &str) -> File {
    File::open(repo.dir.join(format!(".git/review/jobs/{run}.lock"))).unwrap()
}

/// Waits for a run, and asserts that it was cancelled.
#[track_caller]
fn reason_for_cancelling(repo: &Reviewed, run: &str) -> String {
    let ended = repo.review(&["wait", run, "--json"]).exits(3).json()[0].clone();
    assert_eq!(ended["status"], "cancelled");
    ended["reason"].as_str().unwrap().into()
}

fn kill_worker(repo: &Reviewed, run: &str, worker: &str) {
    let lock = job_lock(repo, run);
    output(repo.command("sh").args(["-c", "kill -9 \"$0\"", worker]), "").success();
    lock.lock_shared().unwrap();
}

/// Makes eight requests at once and one more while the review is held, then lets it end.
fn eight_at_once(repo: &Reviewed) -> Vec<Output> {
    std::thread::scope(|scope| {
        let clients = [(); 8].map(|()| scope.spawn(|| repo.review(&["run", "--json"])));
        let held = repo.held();
        let late = scope.spawn(|| repo.review(&["run", "--json"]));
        while repo.statuses().len() < 2 {}
        held.release();
        clients.into_iter().chain([late]).map(|client| client.join().unwrap()).collect()
    })
}

#[test]
fn l1_eight_requests_make_one_call() {
    let repo = holding();
    for result in eight_at_once(&repo) {
        let run = result.success().json()[0].clone();
        assert_eq!(run["outcome"].is_null(), run["status"] == "skipped");
    }
    assert_eq!(repo.calls().len(), 1);
}

#[test]
fn l1_a_duplicate_of_a_run_in_flight_is_not_clean_and_shares_its_failure() {
    let repo = holding().with_hooks();
    repo.habit("echo quota exceeded >&2; exit 7");
    let held = repo.start(&[]);
    for round in 0..8 {
        repo.git(&["commit", "-q", "--amend", "-m", &format!("Wording {round}")]);
    }
    repo.review(&["wait", "--timeout", "0"]).exits(3);
    let newest = repo.json(&["runs"])[0].clone();
    assert_eq!((&newest["status"], &newest["reviewed"]), (&"skipped".into(), &false.into()));
    assert_eq!(repo.state(), "reviewing");
    repo.review(&["check"]).exits(3);
    held.release();
    repo.review(&["wait", newest["run"].as_str().unwrap()]).exits(3).says("quota exceeded");
    repo.review(&["check"]).exits(3);
    assert_eq!(repo.calls().len(), 1);
}

#[test]
fn l4_a_killed_worker_leaves_a_lost_run_that_can_be_retried() {
    let repo = holding();
    let held = repo.start(&[]);
    kill_worker(&repo, &held.run, &held.worker);
    assert_eq!(repo.statuses(), ["lost"]);
    assert_eq!((repo.state().as_str(), repo.ledger_refs().as_str()), ("paused", ""));
    repo.review(&["wait"]).exits(3).says("process-lost");
    let lost = held.await_death();
    assert_eq!(repo.look(&lost)["reason"], "process-lost");
    repo.start(&[]).release();
    repo.wait();
    assert_eq!(repo.statuses(), ["completed", "lost"]);
    assert_eq!(repo.state(), "current");
}

#[test]
fn wait_gives_the_result_at_head_however_early_it_came() {
    let repo = Reviewed::on_branch();
    repo.configure("paid = false");
    repo.habit("exit 7");
    repo.commit("A", &[("a", "a")]);
    let failed = repo.review(&["run", "--json"]).exits(3).json();
    assert_eq!(repo.review(&["wait", "--json"]).exits(3).json(), failed);
    repo.habit("");
    let reviewed = repo.run(&[]);
    assert_eq!(repo.json(&["wait"]), serde_json::json!([reviewed]));
}

#[test]
fn cancelling_a_run_whose_worker_has_died_says_so() {
    let repo = holding();
    let held = repo.start(&[]);
    kill_worker(&repo, &held.run, &held.worker);
    repo.json(&["cancel", &held.run]);
    assert_eq!(reason_for_cancelling(&repo, &held.await_death()), "process-lost");
}

#[test]
fn l4_cancelling_ends_the_whole_process_tree() {
    let repo = holding();
    let held = repo.start(&[]);
    assert_eq!(repo.json(&["cancel", &held.run[..8], "-m", "Wrong model"])["note"], "Wrong model");
    let run = held.await_death();
    assert_eq!(reason_for_cancelling(&repo, &run), "user-stop");
    repo.review(&["cancel", &run]).exits(2).says("already ended");
    assert_eq!(fs::read_dir(repo.dir.join(".git/review/jobs")).unwrap().count(), 0);
}

#[test]
fn l5_a_new_commit_cancels_nothing_and_a_late_result_clears_nothing() {
    let repo = holding();
    let slow = repo.start(&[]);
    repo.reviewed("b.txt", "BUG new\n");
    assert_eq!(repo.look(&slow.run)["status"], "reviewing");
    let slow = slow.release();
    repo.review(&["wait", &slow]).success();
    assert_eq!(repo.calls(), ["a.txt", "b.txt"]);
    assert_eq!(repo.look(&slow)["freshness"], "behind");
    assert_eq!(repo.states(), ["open BUG new"]);
    repo.review(&["check"]).exits(1);
}

#[test]
fn a_run_whose_code_has_gone_is_cancelled_as_obsolete() {
    let repo = holding();
    let held = repo.start(&[]);
    repo.git(&["reset", "-q", "--hard", "main"]);
    assert_eq!(reason_for_cancelling(&repo, &held.run), "obsolete");
    held.await_death();
}

#[test]
fn a_run_is_cancelled_when_a_newer_one_covers_its_scope() {
    let repo = holding();
    let held = repo.start(&[]);
    repo.commit("Quick", &[("a.txt", "quick\n")]);
    repo.run(&["--branch"]);
    assert_eq!(reason_for_cancelling(&repo, &held.run), "superseded");
}

#[test]
fn a_run_is_cancelled_when_the_same_review_arrives_from_another_clone() {
    let repo = holding();
    repo.git(&["checkout", "-q", "main"]);
    let other = Reviewed::of(repo.clone_as("other", &["-b", "feat"]));
    repo.git(&["checkout", "-q", "feat"]);
    other.start(&[]).release();
    other.wait();
    let held = repo.start(&[]);
    repo.git(&["fetch", "-q", other.dir.to_str().unwrap(), "refs/reviews/*:refs/reviews/*"]);
    assert_eq!(reason_for_cancelling(&repo, &held.run), "duplicate");
    repo.review(&["check"]).success();
}

#[test]
fn a_silent_run_shows_as_inactive_and_is_cancelled_by_policy() {
    let repo = holding();
    let held = repo.start(&[]);
    assert_eq!(repo.look(&held.run)["freshness"], "current");
    // The lock's time is that of the last sign of life. The reviewer's own start may still move it.
    let is_inactive = |_| {
        let hour_ago = SystemTime::now() - Duration::from_secs(3600);
        job_lock(&repo, &held.run).set_modified(hour_ago).unwrap();
        repo.look(&held.run)["freshness"] == "inactive"
    };
    assert!((0..3).any(is_inactive));
    repo.json(&["cancel", &held.run]);
    repo.configure("inactive-seconds = 2");
    let held = repo.start(&[]);
    assert_eq!(reason_for_cancelling(&repo, &held.run), "inactive");
}

#[test]
fn freshness_follows_the_code() {
    let repo = Reviewed::on_branch();
    let id = |run: serde_json::Value| run["run"].as_str().unwrap().to_owned();
    let first = id(repo.reviewed("a.txt", "a\n"));
    let freshness = |run: &str| repo.look(run)["freshness"].clone();
    assert_eq!(freshness(&first), "current");
    repo.git(&["commit", "-q", "--amend", "-m", "Reworded"]);
    assert_eq!(freshness(&first), "current");
    repo.upstream("other.txt", "other\n");
    repo.git(&["rebase", "-q", "main"]);
    assert_eq!(freshness(&first), "behind");
    let second = id(repo.reviewed("b.txt", "b\n"));
    repo.commit("More", &[("c.txt", "c\n")]);
    assert_eq!(freshness(&second), "behind");
    let whole = id(repo.run(&["--branch"]));
    assert_eq!(freshness(&second), "superseded");
    repo.git(&["reset", "-q", "--hard", "main"]);
    assert_eq!(freshness(&whole), "obsolete");
}

#[test]
fn reviewers_run_side_by_side_within_the_limit() {
    let repo = holding();
    let sections = ["a", "b"].map(|name| repo.section(name)).concat();
    repo.configure_all(&format!("jobs = 2\n{sections}{}", repo.section("c")));
    let first = repo.start(&["--reviewer", "a"]);
    let second = repo.start(&["--reviewer", "b"]);
    std::thread::scope(|scope| {
        let third = scope.spawn(|| repo.review(&["run", "--reviewer", "c"]));
        while repo.statuses().len() < 3 {}
        repo.review(&["wait", "--timeout", "1"]).exits(3);
        assert_eq!(repo.statuses(), ["pending", "reviewing", "reviewing"]);
        first.release();
        repo.held().release();
        third.join().unwrap().success();
    });
    second.release();
    repo.wait();
}

#[test]
fn l7_a_process_with_no_home_to_write_to_adopts_a_live_run() {
    let repo = holding();
    let held = repo.start(&[]);
    let homeless =
        |args: &[&str]| output(repo.command(BINARY).env("HOME", "/dev/null").args(args), "");
    homeless(&[]).success().says("reviewing");
    std::thread::scope(|scope| {
        let adopter = scope.spawn(|| homeless(&["run", "--json"]));
        while repo.statuses().len() < 2 {}
        let original = held.release();
        assert_eq!(adopter.join().unwrap().success().json()[0]["duplicate_of"], original);
    });
    assert_eq!(repo.calls().len(), 1);
    repo.commit("More", &[("b.txt", "b\n")]);
    homeless(&["run"]).success().says("clean");
}

#[test]
fn looking_writes_nothing() {
    fn files(dir: &Path, found: &mut Vec<(PathBuf, SystemTime)>) {
        for entry in fs::read_dir(dir).unwrap().map(Result::unwrap) {
            match entry.metadata().unwrap() {
                folder if folder.is_dir() => files(&entry.path(), found),
                file => found.push((entry.path(), file.modified().unwrap())),
            }
        }
    }
    let repo = Reviewed::on_branch();
    let state = || {
        let mut found = Vec::new();
        files(&repo.dir.join(".git"), &mut found);
        found
    };
    for _ in 0..2 {
        for command in [&[][..], &["runs"], &["wait"], &["stats"], &["check"]] {
            let written = || {
                let before = state();
                assert_ne!(repo.review(command).code, 2);
                state().into_iter().filter(move |it| !before.contains(it)).map(|(path, _)| path)
            };
            // The first look may fill the disposable index and memos.
            let is_cache = |path: PathBuf| {
                let name = path.strip_prefix(&repo.dir).unwrap().to_str().unwrap();
                name.contains(".sqlite") || name.contains("memo")
            };
            assert!(written().all(is_cache), "{command:?}");
            assert_eq!(written().next(), None, "{command:?}");
        }
        repo.commit("Add", &[("a.txt", "BUG one\n")]);
        repo.run(&[]);
        // The worker tidies up under this lock, just after its run is seen to have ended.
        fs::File::open(repo.dir.join(".git/review/queue.lock")).unwrap().lock().unwrap();
    }
}
