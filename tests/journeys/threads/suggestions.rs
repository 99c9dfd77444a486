//! Suggested edits: kept, shown, exported and applied.

use super::*;
use crate::support::{BINARY, output};

const CODE: &str =
    "def total(items):\n    if items == None:\n        return 0\n    return sum(items)\n";

fn finding(old: &str, new: &str) -> Value {
    json!({"title": "Compares with ==", "path": "cart.py", "line": 2, "edits": [{"old": old, "new": new}]})
}

fn with_suggestion(code: &str) -> (TestRepo, String) {
    let repo = TestRepo::seeded();
    repo.commit("Cart", &[("cart.py", code)]);
    let run = repo.sampled(json!([finding("== None", "is None"), {"title": "No tests"}]));
    (repo, run)
}

#[test]
fn an_edit_follows_its_code_through_commits_and_uncommitted_work() {
    let (repo, run) = with_suggestion(CODE);
    let address = format!("{run}/F1");
    repo.review(&["show", &address])
        .says("-     if items == None:")
        .says("+     if items is None:");
    repo.git(&["mv", "cart.py", "shop.py"]);
    repo.commit("Move", &[("shop.py", &format!("import os\n{CODE}"))]);
    let listed = repo.json(&["findings", "shop.py"]);
    let (old, new) = ("    if items == None:\n", "    if items is None:\n");
    assert_eq!(listed[0]["edits"], json!([{"line": 3, "end_line": 3, "old": old, "new": new}]));

    let unsaved = format!("import os\nimport sys\n{CODE}").replace('\n', "\r\n");
    repo.write("shop.py", &unsaved);
    assert_eq!(repo.json(&["apply", &address])[0]["edits"][0]["line"], 4);
    assert_eq!(repo.read("shop.py"), unsaved.replace("==", "is"));
    repo.review(&["apply", &address]).exits(2).says("has changed");
}

#[test]
fn nothing_is_edited_unless_every_edit_fits() {
    let twice = format!("{CODE}\n{}", CODE.replace("total", "other"));
    let (repo, run) = with_suggestion(&twice);
    let [first, second] = ["F1", "F2"].map(|it| format!("{run}/{it}"));
    repo.review(&["apply", &first, &second]).exits(2).says("suggests no edit");
    assert_eq!(repo.read("cart.py"), twice);

    let changed = twice.replacen("items == None", "items == None or closed", 1);
    repo.commit("Closed", &[("cart.py", &changed)]);
    repo.review(&["apply", &first]).exits(2).says("has changed");
    assert_eq!(repo.read("cart.py"), changed);
    assert!(!repo.json(&["findings"]).to_string().contains("edits"));
}

#[test]
fn an_edit_with_a_secret_is_not_kept_and_purge_finds_the_others() {
    let token = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6");
    let repo = TestRepo::seeded();
    repo.commit("Cart", &[("cart.py", &format!("{CODE}key = '{token}'\n"))]);
    let findings = [
        finding("None", &format!("'{token}'")),
        finding("key =", "KEY ="),
        finding("None", "hunter_two"),
    ];
    let run = repo.sampled(json!(findings));
    let kept = || {
        let shown = repo.json(&["show", &run]);
        shown["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["edits"].is_array())
            .collect::<Vec<_>>()
    };
    assert_eq!(kept(), [false, false, true]);
    output(repo.command(BINARY).args(["purge", "--containing", "--yes"]), "hunter_two").success();
    assert_eq!(kept(), [false; 3]);
}

#[test]
fn every_format_gives_its_edits_and_our_exports_give_them_back() {
    let code = "first\n😀 == None\n";
    let region =
        |column: u32| json!({"startLine": 2, "startColumn": column, "endColumn": column + 2});
    let sarif = |kind: &str, region: Value| {
        let file = json!({"uri": "a.py"});
        let replacement = json!({"deletedRegion": region, "insertedContent": {"text": "is"}});
        json!({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "x"}}, "columnKind": kind, "results": [{
            "message": {"text": "Use is"},
            "locations": [{"physicalLocation": {"artifactLocation": file, "region": {"startLine": 2}}}],
            "fixes": [{"artifactChanges": [{"artifactLocation": file, "replacements": [replacement]}]}],
        }]}]})
    };
    let rdjson = |tool: &str, column: u32| {
        let range = json!({"start": {"line": 2, "column": column}, "end": {"line": 2, "column": column + 2}});
        json!({"source": {"name": tool}, "diagnostics": [{
            "message": "Use is", "location": {"path": "a.py", "range": range},
            "suggestions": [{"range": range, "text": "is"}],
        }]})
    };
    let at = |column| json!({"row": 2, "column": column});
    let ruff = json!([{
        "filename": "a.py", "location": at(3), "noqa_row": 2, "code": "E711", "message": "Use is",
        "fix": {"edits": [{"content": "is", "location": at(3), "end_location": at(5)}]},
    }]);
    let eslint = json!([{"filePath": "a.py", "messages": [{
        "ruleId": "eqeqeq", "severity": 1, "message": "Use is", "line": 2, "column": 4,
        "suggestions": [{"fix": {"range": [9, 11], "text": "is"}}],
    }]}]);
    let mut reports = vec![
        sarif("unicodeCodePoints", region(3)),
        sarif("utf16CodeUnits", region(4)),
        sarif("utf16CodeUnits", json!({"byteOffset": 11, "byteLength": 2})),
        rdjson("other", 6),
        rdjson("ruff", 3),
        ruff,
        eslint,
    ];
    let repo = TestRepo::seeded();
    repo.commit("Code", &[("a.py", code)]);
    repo.import(&[], &reports[0]);
    reports.extend(
        ["sarif", "rdjson"].map(|format| repo.review(&["export", "--format", format]).json()),
    );
    for (number, report) in reports.iter().enumerate() {
        let run = repo.import(&["--reviewer", &format!("r{number}")], report);
        repo.review(&["apply", &format!("{run}/F1")]).success();
        assert_eq!(repo.read("a.py"), code.replace("==", "is"), "{report}");
        repo.write("a.py", code);
    }
}
