//! What a reviewer is sent.

use super::model::{Reviewed, numbered};
use crate::support::TestRepo;

#[test]
fn the_default_scope_is_what_is_not_yet_covered() {
    let repo = Reviewed::on_branch();
    assert_eq!(repo.state(), "unreviewed");
    repo.review(&["check"]).exits(3);
    repo.commit("A", &[("a", "a")]);
    repo.reviewed("b", "b");
    repo.commit("C", &[("c", "c")]);
    repo.commit("D", &[("d", "d")]);
    repo.review(&[]).says("unreviewed: 2 commits");
    repo.run(&[]);
    assert_eq!(repo.calls(), ["a b", "c d"]);
    assert_eq!(repo.state(), "current");
    repo.review(&["check"]).success();
}

#[test]
fn each_named_scope_sends_what_it_names() {
    let repo = Reviewed::on_branch();
    for name in ["a", "b", "c"] {
        repo.commit(name, &[(name, name)]);
    }
    for scope in ["HEAD~1", "HEAD~2..", "--branch", "--tree"] {
        repo.run(&[scope]);
    }
    assert_eq!(repo.calls(), ["b", "b c", "a b c", "README.md a b c long.txt"]);
    assert_eq!(repo.run(&["--tree"])["status"], "skipped");
    assert_eq!(repo.run(&["--dirty"])["outcome"], "nothing-to-review");
}

#[test]
fn a_bad_request_changes_nothing() {
    let repo = Reviewed::on_main();
    repo.review(&["run", "nonesuch"]).exits(2).says("does not name one commit");
    repo.review(&["run", "--reviewer", "nobody"]).exits(2).says("no reviewer is called");
    repo.review(&["run", "--branch"]).exits(2).says("name a range");
    repo.review(&["run", "HEAD", "--tree"]).exits(2);
    repo.review(&["wait", "abcd"]).exits(2).says("no run has the id");
    repo.review(&["cancel", ""]).exits(2);
    assert_eq!(repo.ledger_refs(), "");
    TestRepo::empty().review(&["run"]).exits(2).says("no commit");
}

#[test]
fn with_no_reviewer_set_up_builtin_reviews() {
    let repo = TestRepo::seeded();
    assert_eq!(repo.json(&["run"])[0]["reviewer"], "builtin");
}

#[test]
fn on_the_default_branch_a_push_is_reviewed_and_a_pull_is_not() {
    let theirs = TestRepo::seeded();
    theirs.commit("Old", &[("old", "old")]);
    let origin = theirs.with_origin();
    let repo = Reviewed::of(origin.clone_as("ours", &[]));
    repo.reviewed("a", "a");
    repo.commit("B", &[("b", "b")]);
    repo.commit("C", &[("c", "c")]);
    repo.git(&["push", "-q"]);
    repo.run(&[]);
    for (name, how) in [("d", "--ff-only"), ("e", "--rebase"), ("f", "--no-rebase")] {
        theirs.git(&["pull", "-q", "--rebase"]);
        theirs.commit("Theirs", &[(&format!("their-{name}"), name)]);
        theirs.git(&["push", "-q"]);
        repo.git(&["pull", "-q", how]);
        repo.reviewed(name, name);
    }
    assert_eq!(repo.calls(), ["a", "b c", "d", "e", "f"]);
}

#[test]
fn amending_the_end_of_a_burst_on_main_reviews_what_the_burst_hid() {
    let repo = Reviewed::on_main();
    repo.reviewed("a", "a");
    repo.commit("Draft", &[("b", "BUG hidden\n")]);
    repo.reviewed("b", "fine\n");
    repo.git(&["reset", "-q", "--hard", "HEAD~1"]);
    repo.reviewed("c", "c");
    assert_eq!(repo.calls(), ["a", "b", "b c"]);
}

#[test]
fn a_merge_of_the_default_branch_sends_none_of_its_history() {
    let repo = Reviewed::on_branch();
    repo.reviewed("long.txt", &numbered(40).replace("line 5\n", "ours\n"));
    repo.upstream("other.txt", "other\n");
    repo.git(&["merge", "-q", "main"]);
    assert_eq!(repo.run(&[])["status"], "skipped");
    repo.upstream("more.txt", "more\n");
    repo.upstream("long.txt", &numbered(40).replace("line 5\n", "theirs\n"));
    repo.try_git(&["merge", "-q", "main"]).exits(1);
    repo.reviewed("long.txt", &numbered(40).replace("line 5\n", "both\n"));
    assert_eq!(repo.calls(), ["long.txt", "long.txt"]);
    repo.review(&["check"]).success();
}

#[test]
fn c1_a_clone_too_shallow_to_tell_says_how_to_deepen() {
    let repo = Reviewed::on_branch();
    repo.commit("A", &[("a", "a")]);
    repo.commit("B", &[("b", "b")]);
    let only = Reviewed::of(repo.clone_as("only", &["--depth=1"]));
    only.review(&["run"]).exits(2).says("git fetch --deepen");
    repo.git(&["checkout", "-q", "main"]);
    let both =
        Reviewed::of(repo.clone_as("both", &["--depth=1", "--no-single-branch", "-b", "feat"]));
    both.review(&["run"]).exits(2).says("git fetch --deepen");
    both.review(&[]).success().says("too shallow");
    both.review(&["check"]).exits(3);
    both.git(&["fetch", "-q", "--deepen=100"]);
    both.run(&[]);
    assert_eq!(repo.calls(), ["a b"]);
}

#[test]
fn c1_a_change_to_excluded_files_is_nothing_to_review() {
    let repo = Reviewed::on_branch();
    let run = repo.reviewed("Cargo.lock", "BUG\n");
    assert_eq!(
        (&run["outcome"], &run["excluded"][0]),
        (&"nothing-to-review".into(), &"Cargo.lock".into())
    );
    assert!(repo.calls().is_empty());
    repo.review(&["check"]).success();
}

#[test]
fn c2_a_huge_line_hides_no_bug_and_hangs_no_reviewer_that_ignores_its_input() {
    let repo = Reviewed::on_branch();
    let answer = r#"exec <&-; echo '{"findings":[{"title":"Real","path":"a.py","line":1}]}'"#;
    repo.configure_all(&format!("[reviewers.model]\ncommand = [\"sh\", \"-c\", {answer:?}]\n"));
    repo.commit("Add", &[("data.json", &"x".repeat(5 << 20)), ("a.py", "charge()\n")]);
    assert_eq!(repo.run(&[])["outcome"], "findings");
    assert_eq!(repo.states(), ["open Real"]);
}

#[test]
fn c3_the_users_diff_settings_and_folder_change_nothing() {
    let repo = Reviewed::on_branch();
    let plain = repo.reviewed("dir/café menu.txt", "soup\n");
    for setting in [["diff.external", "false"], ["diff.noprefix", "true"], ["color.ui", "always"]] {
        repo.git(&["config", setting[0], setting[1]]);
    }
    let inside = repo.at(repo.dir.join("dir"));
    assert_eq!(inside.json(&["run"])[0]["duplicate_of"], plain["run"]);
    assert_eq!(inside.json(&["run", "--force"])[0]["diff_key"], plain["diff_key"]);
    let requests = repo.requests();
    assert_eq!(requests[0]["diff"], requests[1]["diff"]);
    assert!(requests[0]["diff"].as_str().unwrap().contains("+++ b/dir/café menu.txt"));
}

#[test]
fn c2_a_file_that_the_reviewer_says_it_left_out_is_named_and_stays_unreviewed() {
    let repo = Reviewed::on_branch();
    repo.commit("Add", &[("src/a.py", "a\n"), ("b.py", "b\n"), ("Cargo.lock", "")]);
    repo.habit(r#"usage=',"covered":["src"]'"#);
    repo.review(&["run"]).exits(3).says("partial").says("Not examined: b.py");
    repo.review(&["check"]).exits(3);
    repo.habit(r#"usage=',"covered":["src","b.py"]'"#);
    assert_eq!(repo.run(&[])["outcome"], "clean");
}

#[test]
fn an_import_covers_all_that_came_before_it() {
    let repo = TestRepo::seeded();
    repo.commit("A", &[("a", "a")]);
    repo.commit("B", &[("b", "b")]);
    repo.sampled(serde_json::json!([]));
    repo.review(&["check", "--base", "HEAD~2"]).success();
}

#[test]
fn a_dismissed_thread_is_put_up_for_a_verdict_when_its_line_is_edited() {
    let repo = Reviewed::on_branch();
    let run = repo.reviewed("a.txt", "first\nBUG in one place\nlast\n");
    let finding = format!("{}/F1", run["run"].as_str().unwrap());
    repo.json(&["decide", &finding, "accepted-risk", "-m", "For now", "--as", "person"]);
    let shown_with = |text: &str| {
        repo.reviewed("a.txt", text);
        let request = repo.requests().pop().unwrap();
        ["open", "decided"].map(|list| request[list].as_array().unwrap().len())
    };
    assert_eq!(shown_with("first\nBUG in one place\nlast\nmore\n"), [0, 1]);
    assert_eq!(shown_with("first\nmended(in, one + place)\nlast\nmore\n"), [1, 1]);
}
