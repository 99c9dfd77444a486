//! What is said without being asked for, and what stays out of the way.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::*;
use crate::runs::model::Reviewed;
use crate::support::BINARY;

/// Commits a file, waits for its review, and returns what the commit said.
fn commit(repo: &TestRepo, git_options: &[&str], path: &str, content: &str) -> String {
    repo.write(path, content);
    repo.git(&["add", "--all"]);
    let said = repo.try_git(&[git_options, &["commit", "-qm", path]].concat()).success().stderr;
    repo.review(&["wait"]);
    said
}

#[test]
fn the_next_commit_mentions_a_new_blocker_once_unless_it_is_settled() {
    let repo = with_builtin();
    repo.review(&["init"]).success();
    assert_eq!(commit(&repo, &[], "a.txt", CONFLICT), "");
    let said = commit(&repo, &[], "b.txt", CONFLICT);
    assert!(
        said.lines().count() == 1 && said.contains("1 blocker") && said.contains("a.txt:1"),
        "{said}"
    );

    let second = &repo.json(&["findings", "b.txt"])[0];
    let address =
        format!("{}/{}", second["run"].as_str().unwrap(), second["finding"].as_str().unwrap());
    repo.json(&["decide", &address, "false-positive", "-m", "A sample", "--as", "person"]);
    assert_eq!(commit(&repo, &[], "c.txt", "c\n"), "");
    assert_eq!(commit(&repo, &[], "d.txt", "d\n"), "");
}

#[test]
fn one_commit_can_skip_its_hook_and_the_next_review_includes_it() {
    let repo = Reviewed::on_branch().with_hooks();
    commit(&repo, &["-c", "review.hooks=false"], "a", "a");
    repo.commit("Draft [skip review]", &[("b", "b")]);
    repo.review(&["wait"]);
    assert_eq!(repo.calls(), [""; 0]);
    repo.review(&["check"]).exits(3);
    commit(&repo, &["-c", "review.hooks=yes"], "c", "c");
    assert_eq!(repo.calls(), ["a b c"]);
}

#[test]
fn under_jj_init_and_doctor_say_that_no_hook_runs() {
    let repo = TestRepo::seeded();
    repo.write(".jj/.gitignore", "/*\n");
    for command in ["doctor", "init", "doctor"] {
        repo.review(&[command]).says("jj runs no git hooks");
    }
}

#[test]
fn wait_names_who_is_working_and_ends_with_the_findings() {
    let repo = Reviewed::on_branch();
    repo.commit("Slow", &[("a", "HOLD\nBUG in the sums\n")]);
    let held = repo.start(&[]);
    let mut wait = repo.command(BINARY);
    let mut wait = wait.arg("wait").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(wait.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let age = line.strip_prefix("Reviewing: model ").unwrap();
    assert!(age.starts_with(|c: char| c.is_ascii_digit()), "{line}");
    held.release();
    let printed = String::from_utf8(wait.wait_with_output().unwrap().stdout).unwrap();
    assert!(printed.lines().last().unwrap().contains("BUG in the sums"), "{printed}");
}

#[test]
fn a_watched_status_follows_the_ledger_and_ends_with_its_reader() {
    let (repo, run) = linted();
    let mut watch = repo.command(BINARY);
    let mut watch =
        watch.args(["status", "--watch", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut open = BufReader::new(watch.stdout.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()["open"].clone());
    let dismiss = |id| {
        repo.json(&["decide", &format!("{run}/{id}"), "deferred", "-m", "Later", "--as", "person"])
    };
    assert_eq!(open.next().unwrap(), 3);
    dismiss("F1");
    assert_eq!(open.next().unwrap(), 2);
    drop(open);
    dismiss("F2");
    assert!(watch.wait().unwrap().success());
}

#[test]
fn lines_are_from_the_current_folder_and_always_have_every_part() {
    let repo = TestRepo::seeded();
    repo.commit("Add", &[("src/a.py", "first()\nsecond()\n")]);
    let location = json!({"path": "src/a.py", "range": {"start": {"line": 2, "column": 3}}});
    let placed = json!({"message": "Unused", "severity": "ERROR", "location": location});
    repo.import(&["--reviewer", "lint"], &json!({"diagnostics": [placed]}));
    repo.sampled(json!([{"title": "Muddled\u{1b}[2J", "severity": "low"}]));
    let lines = repo.review(&["-C", "src", "export", "--format", "lines"]).success().stdout;
    assert_eq!(lines, "a.py:2:3: high: Unused\n.:1:1: low: Muddled\\u{1b}[2J\n");
}

#[test]
fn the_ledger_comes_last_in_the_log_and_credits_no_person() {
    let (repo, run) = linted();
    repo.with_origin();
    repo.json(&["decide", &format!("{run}/F1"), "confirmed", "-m", "Yes"]);
    repo.json(&["sync"]);
    let log = repo.git(&["log", "--all", "--format=%an"]);
    assert_eq!(log.lines().take(3).collect::<Vec<_>>(), ["Test", "Test", "git-review"]);
    assert!(repo.git(&["shortlog", "-s", "--all"]).contains("2\tTest"));
    // With equal dates, git would walk the whole ledger on every fetch.
    let dates = repo.git(&["log", "--first-parent", "--format=%ct", "refs/review-local/anchor"]);
    let dates: Vec<i64> = dates.lines().map(|it| it.parse().unwrap()).collect();
    assert!(dates.len() > 1 && dates.is_sorted_by(|newer, older| newer > older), "{dates:?}");
}
