//! `export`, over a history with a thread in each state.

use serde_json::{Value, json};

use crate::support::TestRepo;

fn finding(title: &str, line: u32) -> Value {
    json!({"title": title, "rule": title, "severity": "high", "path": "a.py", "line": line})
}

/// `Kept` is seen twice, `Fixed` is resolved, `Wrong` is dismissed and `Added` is new.
fn history() -> (TestRepo, Value) {
    let repo = TestRepo::seeded();
    repo.commit("One", &[("a.py", "kept()\nfixed()\nwrong()\n")]);
    let run = repo.linted(json!([finding("Kept", 1), finding("Fixed", 2), finding("Wrong", 3)]));
    let first = sarif(&repo, &[]);
    repo.json(&[
        "decide",
        &format!("{run}/F3"),
        "false-positive",
        "-m",
        "It is fine",
        "--as",
        "person",
    ]);
    repo.commit("Two", &[("a.py", "added()\nkept()\nwrong()\n")]);
    repo.linted(json!([finding("Added", 1), finding("Kept", 2), finding("Wrong", 3)]));
    (repo, first)
}

fn sarif(repo: &TestRepo, options: &[&str]) -> Value {
    repo.review(&[&["export", "--format", "sarif"], options].concat()).success().json()
}

fn result<'a>(log: &'a Value, rule: &str) -> &'a Value {
    let results = log["runs"][0]["results"].as_array().unwrap();
    results.iter().find(|result| result["ruleId"] == rule).unwrap_or(&Value::Null)
}

#[test]
fn sarif_keeps_a_threads_identity_and_tells_what_is_new() {
    let (repo, first) = history();
    let log = sarif(&repo, &[]);
    for key in ["correlationGuid", "partialFingerprints"] {
        assert_eq!(result(&log, "Kept")[key], result(&first, "Kept")[key]);
        assert_ne!(result(&log, "Kept")[key], result(&log, "Added")[key]);
    }
    assert_eq!(result(&log, "Kept")["baselineState"], "unchanged");
    assert_eq!(result(&log, "Added")["baselineState"], "new");
    assert!(result(&log, "Fixed").is_null() && result(&log, "Wrong").is_null());

    let all = sarif(&repo, &["--all"]);
    assert_eq!(result(&all, "Fixed")["baselineState"], "absent");
    assert_eq!(
        result(&all, "Wrong")["suppressions"][0]["justification"],
        "false-positive: It is fine"
    );
}

#[test]
fn every_format_lists_the_open_threads_and_writes_nothing() {
    let (repo, _) = history();
    let before = repo.ledger_refs();
    for format in ["sarif", "rdjson", "gitlab", "github", "markdown", "json", "html"] {
        let done =
            repo.review(&["export", "--format", format]).success().says("Kept").says("Added");
        assert_eq!(
            done.stdout.contains("It is fine"),
            ["markdown", "json", "html"].contains(&format),
            "{done}"
        );
        repo.json(&["export", "--format", format]);
    }
    assert_eq!(repo.ledger_refs(), before);
}

#[test]
fn an_unreviewed_head_never_looks_clean() {
    let repo = TestRepo::seeded();
    repo.review(&["export", "--format", "gitlab"]).exits(3).says("not-reviewed");
    repo.linted(json!([]));
    assert_eq!(repo.review(&["export", "--format", "gitlab"]).success().stdout, "[]\n");
    repo.review(&["export", "--format", "gitlab", "--reviewer", "other"]).exits(3);

    repo.commit("More", &[("a.py", "more()\n")]);
    let log = repo.review(&["export", "--format", "sarif"]).exits(3).json();
    assert_eq!(log["runs"][0]["invocations"][0]["executionSuccessful"], false);
    assert!(log["runs"][0].get("results").is_none());
}
