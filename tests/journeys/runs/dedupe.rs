//! What is never paid for twice, and what always is.

use super::model::{Reviewed, numbered};

#[track_caller]
fn assert_free(repo: &Reviewed) -> serde_json::Value {
    let before = repo.calls();
    assert_ne!(repo.review(&["check"]).code, 3, "the gate needs no new row to see it");
    let run = repo.run(&[]);
    assert_eq!((&run["status"], &run["outcome"]), (&"skipped".into(), &().into()));
    assert_eq!(repo.calls(), before);
    run
}

#[test]
fn a_reworded_commit_is_a_duplicate_that_shows_the_findings() {
    let repo = Reviewed::on_branch();
    let original = repo.reviewed("a.txt", "BUG one\n");
    repo.git(&["commit", "-q", "--amend", "-m", "Reworded"]);
    let duplicate = assert_free(&repo);
    assert_eq!(duplicate["duplicate_of"], original["run"]);
    assert_eq!(duplicate["key"], original["snapshot_key"]);
    assert_eq!(repo.states(), ["open BUG one"]);
    repo.review(&["check"]).exits(1);
}

#[test]
fn a_rebase_over_other_files_or_distant_lines_is_free() {
    let repo = Reviewed::on_branch();
    let original = repo.reviewed("long.txt", &numbered(40).replace("line 30\n", "BUG deep\n"));
    repo.upstream("other.txt", "other\n");
    repo.git(&["rebase", "-q", "main"]);
    assert_eq!(assert_free(&repo)["key"], original["diff_key"]);
    repo.upstream("long.txt", &format!("top\n{}", numbered(40)));
    repo.git(&["rebase", "-q", "main"]);
    assert_eq!(assert_free(&repo)["duplicate_of"], original["run"]);
    assert_eq!(repo.json(&["findings"])[0]["line"], 31);
}

#[test]
fn reordering_squashing_and_picking_are_free() {
    let repo = Reviewed::on_branch();
    let commits = ["a", "b", "c"]
        .map(|name| repo.reviewed(name, name)["commit"].as_str().unwrap().to_owned());
    repo.git(&["checkout", "-q", "-b", "picked", "main"]);
    repo.git(&["cherry-pick", &commits[2]]);
    assert_free(&repo);
    repo.git(&["cherry-pick", &commits[0]]);
    assert_free(&repo);
    repo.git(&["checkout", "-q", "feat"]);
    repo.git(&["reset", "-q", "--soft", "main"]);
    repo.git(&["commit", "-q", "-m", "Squashed"]);
    repo.upstream("other.txt", "other\n");
    repo.git(&["rebase", "-q", "main"]);
    assert_free(&repo);
}

#[test]
fn commits_that_were_reviewed_together_are_covered_only_together() {
    let repo = Reviewed::on_branch();
    let hidden = repo.commit("Draft", &[("a.txt", "never seen\n")]);
    repo.commit("Rewrite", &[("a.txt", "seen\n")]);
    let seen = repo.commit("Other", &[("b.txt", "b\n")]);
    repo.run(&[]);
    repo.upstream("other.txt", "other\n");
    repo.git(&["rebase", "-q", "main"]);
    repo.reviewed("c.txt", "c\n");
    repo.git(&["checkout", "-q", "-b", "picked", "main"]);
    repo.git(&["cherry-pick", &seen]);
    repo.review(&["check"]).exits(3);
    repo.run(&[]);
    repo.git(&["cherry-pick", &hidden]);
    repo.run(&[]);
    assert_eq!(repo.calls(), ["a.txt b.txt", "c.txt", "b.txt", "a.txt"]);
}

#[test]
fn squashing_in_an_unreviewed_commit_does_not_hide_it() {
    let repo = Reviewed::on_branch();
    repo.commit("Missed", &[("a.txt", "a\n")]);
    repo.commit("Seen", &[("b.txt", "b\n")]);
    repo.run(&["HEAD"]);
    repo.review(&["check"]).exits(3);
    repo.git(&["reset", "-q", "--soft", "main"]);
    repo.git(&["commit", "-q", "-m", "Squashed"]);
    repo.review(&["check"]).exits(3);
    repo.run(&[]);
    assert_eq!(repo.calls(), ["b.txt", "a.txt b.txt"]);
}

#[test]
fn a_reverted_fix_reuses_the_earlier_run() {
    for repo in [Reviewed::on_branch(), Reviewed::on_main()] {
        let original = repo.reviewed("a.txt", "keep\nBUG one\n");
        repo.reviewed("a.txt", "keep\n");
        repo.git(&["revert", "--no-edit", "HEAD"]);
        assert_eq!(assert_free(&repo)["duplicate_of"], original["run"]);
        assert_eq!(repo.states(), ["open BUG one"]);
    }
}

#[test]
fn undoing_an_earlier_commit_is_free_unless_it_is_somebody_elses() {
    let repo = Reviewed::on_branch();
    repo.reviewed("a.txt", "a\n");
    repo.reviewed("b.txt", "b\n");
    repo.git(&["revert", "--no-edit", "HEAD~1"]);
    assert_free(&repo);
    repo.git(&["revert", "--no-edit", "main"]);
    repo.run(&[]);
    assert_eq!(repo.calls(), ["a.txt", "b.txt", "long.txt"]);
}

#[test]
fn committing_what_was_reviewed_uncommitted_is_free() {
    let repo = Reviewed::on_branch();
    repo.write("staged.txt", "staged\n");
    repo.git(&["add", "staged.txt"]);
    repo.write("new.txt", "BUG new\n");
    let index = repo.git(&["ls-files", "--stage"]);
    repo.run(&["--staged"]);
    repo.git(&["commit", "-q", "-m", "Staged"]);
    assert_free(&repo);
    assert_eq!(repo.run(&["--dirty"])["dirty"], true);
    assert_eq!(repo.git(&["ls-files", "--stage"]), index);
    repo.commit("The rest", &[]);
    assert_free(&repo);
    assert_eq!(repo.calls(), ["staged.txt", "new.txt"]);
    assert_eq!(repo.states(), ["open BUG new"]);
}

#[test]
fn a_review_from_another_clone_is_reused() {
    let repo = Reviewed::on_branch();
    let origin = repo.with_origin();
    repo.reviewed("a.txt", "a\n");
    repo.git(&["push", "-q", "origin", "feat", "refs/reviews/*:refs/reviews/*"]);
    let clone = Reviewed::of(origin.clone_as("clone", &["-b", "feat"]));
    clone.git(&["fetch", "-q", "origin", "refs/reviews/*:refs/reviews/*"]);
    assert_free(&clone);
}

#[test]
fn a_reviewed_branch_merged_into_main_is_free() {
    for how in ["--no-ff", "--squash"] {
        let repo = Reviewed::on_branch();
        repo.reviewed("a.txt", "a\n");
        repo.reviewed("a.txt", "b\n");
        repo.upstream("other.txt", "other\n");
        repo.git(&["checkout", "-q", "main"]);
        repo.git(&["merge", "-q", "--no-commit", how, "feat"]);
        repo.git(&["commit", "-q", "-m", "Merge"]);
        assert_free(&repo);
    }
}

#[test]
fn l2_a_dismissal_outlives_the_commits_that_it_was_made_on() {
    let repo = Reviewed::on_branch();
    let run = repo.reviewed("a.txt", "BUG one\n");
    let finding = format!("{}/F1", run["run"].as_str().unwrap());
    repo.json(&["decide", &finding, "false-positive", "-m", "It is a test", "--as", "person"]);
    repo.upstream("other.txt", "other\n");
    repo.git(&["rebase", "-q", "main"]);
    repo.git(&["commit", "-q", "--amend", "-m", "Reworded"]);
    repo.git(&["update-ref", "-d", "ORIG_HEAD"]);
    repo.git(&["reflog", "expire", "--expire=now", "--all"]);
    repo.git(&["gc", "-q", "--prune=now"]);
    repo.try_git(&["cat-file", "-e", run["commit"].as_str().unwrap()]).exits(1);
    assert_free(&repo);
    assert_eq!(repo.states(), ["dismissed BUG one"]);
    repo.review(&["show", &finding]).success().says("It is a test").says("BUG one");
}

#[test]
fn l3_indentation_another_policy_and_force_each_cost_a_call() {
    for repo in [Reviewed::on_branch(), Reviewed::on_main()] {
        repo.reviewed("a.py", "if paid:\n    log()\n    ship()\n");
        repo.write("a.py", "if paid:\n    log()\nship()\n");
        repo.git(&["commit", "-q", "-a", "--amend", "--no-edit"]);
        repo.run(&[]);
        repo.configure("guidelines = \"Mind the money\"");
        repo.review(&["check"]).exits(3);
        repo.run(&[]);
        repo.run(&["--force"]);
        assert_eq!(repo.calls(), ["a.py"; 4]);
        repo.configure("guidelines = \"Mind the money\"\nbudget.runs = 99\ninactive-seconds = 999");
        assert_free(&repo);
    }
}

#[test]
fn an_exhaustive_reviewer_is_reused_only_for_the_same_tree() {
    let repo = Reviewed::on_branch();
    repo.configure("exhaustive = true");
    repo.reviewed("a.txt", "a\n");
    repo.git(&["commit", "-q", "--amend", "-m", "Reworded"]);
    assert_free(&repo);
    repo.upstream("other.txt", "other\n");
    repo.git(&["rebase", "-q", "main"]);
    assert_eq!(repo.run(&[])["status"], "completed");
}

#[test]
fn a_partial_run_satisfies_nobody() {
    let repo = Reviewed::on_branch();
    repo.habit("usage=',\"complete\":false'");
    repo.commit("Add", &[("a.txt", "a\n")]);
    for _ in 0..2 {
        repo.review(&["run"]).exits(3).says("partial");
    }
    assert_eq!(repo.calls().len(), 2);
    repo.review(&["check"]).exits(3);
}

#[test]
fn work_can_be_reviewed_before_the_first_commit() {
    let repo = Reviewed::of(crate::support::TestRepo::empty());
    repo.write("a.txt", "BUG early\n");
    assert_eq!(repo.run(&["--dirty"])["finding_count"], 1);
    repo.commit("Start", &[]);
    assert_free(&repo);
    assert_eq!(repo.states(), ["open BUG early"]);
}

#[test]
fn going_back_to_where_reviews_began_on_main_satisfies_the_gate() {
    let repo = Reviewed::on_main();
    repo.reviewed("a.txt", "BUG one\n");
    repo.git(&["revert", "--no-edit", "HEAD"]);
    assert_eq!(repo.run(&[])["outcome"], "nothing-to-review");
    repo.review(&["check"]).success();
    assert_eq!((repo.state().as_str(), repo.calls().len()), ("current", 1));
}

#[test]
fn runs_that_repeat_each_other_are_not_read_again() {
    let repo = Reviewed::on_main();
    repo.git(&["checkout", "-q", "-b", "again"]);
    repo.commit("Add", &[("a.txt", "BUG one\n")]);
    let first = repo.run(&["--force"])["run"].as_str().unwrap().to_owned();
    for _ in 0..3 {
        repo.run(&["--force"]);
    }
    let before = repo.json(&["status"]);
    let id = format!("\"id\":\"{first}\"");
    let objects = repo.git(&["cat-file", "--batch-all-objects", "--batch-check=%(objectname)"]);
    let record =
        objects.lines().find(|it| repo.git(&["cat-file", "-p", it]).contains(&id)).unwrap();
    std::fs::remove_file(repo.dir.join(format!(".git/objects/{}/{}", &record[..2], &record[2..])))
        .unwrap();
    assert_eq!(repo.json(&["status"]), before);
    repo.review(&["doctor"]).says("missing");
}

#[test]
fn reusing_the_review_of_one_commit_brings_no_thread_from_the_rest_of_its_branch() {
    let repo = Reviewed::on_main();
    let code =
        |line: &str| format!("first = load(one)\nsecond = load(two)\n{line}last = load(three)\n");
    repo.reviewed("a.txt", &code(""));
    repo.git(&["checkout", "-q", "-b", "theirs"]);
    repo.reviewed("a.txt", &code("BUG in their line\n"));
    repo.reviewed("notes.txt", &numbered(5));

    repo.git(&["checkout", "-q", "-b", "ours", "main"]);
    repo.commit("Notes", &[("notes.txt", &numbered(5))]);
    repo.reviewed("a.txt", &code("ours = sound(code)\n"));
    assert_free(&repo);
    assert_eq!(repo.states(), Vec::<String>::new());
}
