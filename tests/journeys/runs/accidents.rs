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
