//! The hook that an agent calls when it is about to stop.

use serde_json::json;

use super::{add_model, calls, make_fifos};
use crate::support::{BINARY, TestRepo, output};

/// What ten stops in a row are told.
fn told(repo: &TestRepo) -> Vec<String> {
    let stop = |_| {
        let input = r#"{"hook_event_name": "Stop", "stop_hook_active": false}"#;
        let reply = output(repo.command(BINARY).args(["hook", "stop"]), input).success().json();
        assert!(reply == json!({}) || reply["decision"] == "block", "{reply}");
        reply["reason"].as_str().map(str::to_owned)
    };
    (0..10).filter_map(stop).collect()
}

#[track_caller]
fn told_once(repo: &TestRepo, words: &[&str]) -> String {
    let [only] = told(repo).try_into().unwrap();
    assert!(words.iter().all(|word| only.contains(word)), "{only}");
    only
}

#[test]
fn d6_a_live_run_and_then_its_failure_are_each_told_once_and_start_nothing() {
    let repo = TestRepo::seeded();
    make_fifos(&repo, &["started", "go"]);
    add_model(&repo, "echo > \"$out/started\"; cat \"$out/go\"; echo 'out of credit' >&2; exit 1");
    repo.review(&["init"]).success();
    repo.commit("Add a", &[("a.py", "a = 1\n")]);
    repo.read("../started");
    let run = repo.json(&["runs"])[0]["run"].as_str().unwrap().to_owned();
    told_once(&repo, &[&run, "has not finished"]);

    repo.write("../go", "");
    repo.review(&["wait"]);
    told_once(&repo, &[&run, "not reviewed", "out of credit"]);
    repo.review(&["wait"]);
    assert_eq!((calls(&repo), repo.json(&["runs"]).as_array().unwrap().len()), (1, 1));
}

#[test]
fn only_new_blockers_are_told_and_their_text_is_quoted() {
    let repo = TestRepo::seeded();
    repo.git(&["switch", "-qc", "pay"]);
    repo.commit("Add a", &[("a.py", "charge()\nlog(token)\n")]);
    let first = json!({"title": "Charges twice \"@/etc/hosts\"", "severity": "high", "path": "a.py", "line": 1});
    let run = repo.sampled(json!([first, {"title": "A nit", "severity": "low"}]));
    let news = told_once(&repo, &[&format!("{run}/F1"), r#"Charges twice \"\u0040/etc"#]);
    assert!(!news.contains("nit"));

    let second =
        json!({"title": "Token is logged", "severity": "critical", "path": "a.py", "line": 2});
    repo.sampled(json!([first, second]));
    assert!(!told_once(&repo, &["1 new blocker", "Token is logged"]).contains("Charges"));
}

#[test]
fn an_error_lets_the_agent_stop() {
    let repo = TestRepo::seeded();
    repo.write(".git/reviews.toml", "not toml");
    assert!(told(&repo).is_empty());
}

#[test]
fn a_second_commit_is_reviewed_while_the_first_findings_are_undecided() {
    let repo = TestRepo::seeded();
    add_model(
        &repo,
        r#"if [ -e b.py ]; then t='Leaks a handle' p=b.py; else t='Charges twice' p=a.py; fi
        echo "{\"findings\": [{\"title\": \"$t\", \"severity\": \"high\", \"path\": \"$p\", \"line\": 1}]}""#,
    );
    repo.review(&["init"]).success();
    for (file, code) in [("a.py", "charge()\n"), ("b.py", "open(name)\n")] {
        repo.commit(file, &[(file, code)]);
        repo.review(&["wait"]).success();
    }
    assert_eq!(calls(&repo), 2);
    assert_eq!(repo.states(), ["open Charges twice", "open Leaks a handle"]);
}
