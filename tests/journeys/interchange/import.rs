//! Reports of each format through `import`, and what must not come along with them.

use std::path::Path;

use serde_json::json;

use crate::support::TestRepo;

fn shop() -> TestRepo {
    let repo = TestRepo::seeded();
    repo.commit(
        "Pay",
        &[("src/pay.py", "def pay():\n    café()\n"), ("src/api.py", "import os\n")],
    );
    repo
}

#[test]
fn every_format_is_recognised_and_anchored() {
    let repo = shop();
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/journeys/interchange/samples");
    let mut imported = 0;
    for sample in std::fs::read_dir(samples).unwrap().map(|entry| entry.unwrap().path()) {
        let name = sample.file_name().unwrap().to_str().unwrap();
        repo.json(&["import", sample.to_str().unwrap(), "--reviewer", name]);
        let found = repo.json(&["findings", "--reviewer", name]);
        let row =
            |it: &serde_json::Value| json!([it["finding"], it["path"], it["line"], it["anchored"]]);
        let rows: Vec<_> = found.as_array().unwrap().iter().map(row).collect();
        assert_eq!(
            rows,
            [json!(["F1", "src/pay.py", 2, true]), json!(["F2", "src/api.py", 1, true])],
            "{name}"
        );
        imported += 1;
    }
    assert_eq!(imported, 9);
}

#[test]
fn c4_output_that_is_no_review_fails_and_resolves_nothing() {
    let repo = shop();
    repo.linted(json!([{"title": "Undefined", "path": "src/pay.py", "line": 2}]));
    repo.commit("Edit", &[("src/pay.py", "def pay():\n    café()\n    return 1\n")]);
    for (text, cause) in [
        ("", "empty"),
        ("You have reached your quota.", "quota"),
        (r#"{"type": "error", "error": {"message": "Overloaded"}}"#, "Overloaded"),
        (r#"{"findings": [{"title": "Undef"#, "cut off"),
        (
            r#"{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}}]}"#,
            "did not analyse",
        ),
    ] {
        repo.write("report", text);
        let done = repo.review(&["import", "report", "--reviewer", "lint", "--json"]);
        assert_eq!(done.exits(3).says(cause).json()["status"], "failed");
        assert_eq!(repo.states(), ["open Undefined"]);
        repo.review(&["check"]).exits(3);
    }
}

#[test]
fn c6_a_file_that_did_not_parse_makes_the_run_partial() {
    let repo = shop();
    repo.write("report", "src/pay.py:1:1: E999 SyntaxError: invalid syntax\n");
    assert_eq!(repo.review(&["import", "report", "--json"]).exits(3).json()["outcome"], "partial");
}

#[test]
fn a_malformed_report_changes_nothing() {
    let repo = shop();
    repo.write("report", "{\"findings\": [\n  {\"title\": \"a\", \"line\": []}]}");
    repo.review(&["import", "report"]).exits(2).says("line 2").says("hint:");
    assert_eq!(repo.ledger_refs(), "");
}

#[test]
fn a_password_that_one_finding_points_at_is_in_no_record() {
    let (repo, password) = (TestRepo::seeded(), "q7Zp1xLw");
    repo.commit(
        "Log in",
        &[("a.py", &format!("import os\nlogin('ann', '{password}')\nprint(1)\n"))],
    );
    repo.linted(json!([
        {"title": "Print", "rule": "T201", "path": "a.py", "line": 3},
        {"title": format!("Found {password}"), "rule": "generic-secret", "path": "a.py", "line": 2},
    ]));
    let objects = repo.git(&["rev-list", "--objects", "--no-object-names", "--glob=refs/reviews"]);
    let stored: String = objects.lines().map(|id| repo.git(&["cat-file", "-p", id])).collect();
    assert!(stored.contains("print(1)") && !stored.contains(password), "{stored}");
}
