//! What was paid for survives the loss of local files.

use std::fs;

use super::model::Reviewed;

#[test]
fn removing_a_work_tree_keeps_its_review() {
    let repo = Reviewed::on_main();
    repo.configure("quiet-seconds = 0");
    let repo = repo.with_hooks();
    let linked = repo.at(repo.outside("linked"));
    repo.git(&["worktree", "add", "-q", "-b", "task", linked.dir.to_str().unwrap()]);
    linked.commit("Slow", &[("a.txt", "HOLD\nBUG\n")]);
    let held = repo.held();
    repo.git(&["worktree", "remove", linked.dir.to_str().unwrap()]);
    held.release();
    repo.wait();
    repo.git(&["checkout", "-q", "task"]);
    repo.review(&["check"]).exits(1);
    assert_eq!(repo.calls(), ["a.txt"]);
}

#[test]
fn emptied_state_files_do_not_reset_the_budget() {
    let repo = Reviewed::on_branch();
    repo.configure("budget.runs = 1");
    repo.reviewed("a", "a");
    let mut folders = vec![repo.dir.join(".git/review")];
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|it| it == "json") {
                fs::write(path, "").unwrap();
            }
        }
    }
    repo.commit("B", &[("b", "b")]);
    repo.review(&["run"]).exits(3).says("budget-exhausted");
    assert_eq!(repo.calls(), ["a"]);
    repo.review(&["doctor"]).says("could not read");
}

#[test]
fn the_checkout_of_a_deleted_repository_leaves_the_cache() {
    let repo = Reviewed::on_branch();
    let other = Reviewed::of(repo.clone_as("other", &[]));
    repo.reviewed("a", "a");
    other.reviewed("b", "b");
    let checkouts =
        || fs::read_dir(repo.outside("home/.cache/git-review/checkouts")).unwrap().count();
    assert_eq!(checkouts(), 2);
    fs::remove_dir_all(&other.dir).unwrap();
    repo.commit("C", &[("c", "c")]);
    run_until_idle(&repo);
    assert_eq!(checkouts(), 1);
}

/// A worker tidies up after its last review, and holds this pipe open until it has ended.
fn run_until_idle(repo: &Reviewed) {
    let script = "git-review run 3>&1 >/dev/null | cat";
    crate::support::output(repo.command("sh").args(["-c", script]), "").success();
}

#[test]
fn a_worker_lets_git_pack_loose_objects_unless_maintenance_is_off() {
    let repo = Reviewed::on_branch();
    repo.git(&["config", "maintenance.loose-objects.enabled", "true"]);
    repo.git(&["config", "maintenance.loose-objects.auto", "1"]);
    repo.git(&["config", "gc.autoDetach", "false"]);
    let has_no_pack = || repo.git(&["count-objects", "-v"]).contains("packs: 0");
    repo.commit("A", &[("a", "a")]);
    run_until_idle(&repo);
    assert!(has_no_pack());
    repo.commit("B", &[("b", "b")]);
    repo.git(&["config", "maintenance.auto", "true"]);
    run_until_idle(&repo);
    assert!(!has_no_pack());
}

#[cfg(unix)]
#[test]
fn a_repository_that_is_moved_during_a_review_is_reviewed_at_its_new_place() {
    let repo = Reviewed::on_branch();
    repo.commit("Slow", &[("a.txt", "HOLD\nBUG\n")]);
    let held = repo.start(&[]);
    let moved = repo.at(repo.outside("moved"));
    fs::rename(&repo.dir, &moved.dir).unwrap();
    held.release();
    assert_ne!(moved.review(&["wait"]).code, 2);
    assert!(!repo.dir.exists());
    assert_ne!(moved.json(&["status"])["verdict"], "passed");
    moved.commit("Quick", &[("a.txt", "BUG\n")]);
    moved.review(&["run"]).success();
    moved.review(&["check"]).exits(1);
}

#[cfg(target_os = "linux")]
#[test]
fn cancelling_ends_a_process_that_left_its_session_its_parent_and_its_environment() {
    let repo = Reviewed::on_branch();
    repo.habit(
        r#"mkfifo "$here/$run.release" "$here/$run.alive" "$here/never"
        env -i PATH="$PATH" setsid sh -c 'cat "$0.release" 3<>"$0.alive" &' "$here/$run"
        echo "$run $PPID" >"$here/started"
        cat "$here/never""#,
    );
    repo.commit("A", &[("a", "a")]);
    let held = repo.start(&[]);
    repo.json(&["cancel", &held.run]);
    let run = held.await_death();
    assert_eq!(repo.look(&run)["reason"], "user-stop");
}
