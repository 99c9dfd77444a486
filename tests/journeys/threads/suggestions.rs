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
