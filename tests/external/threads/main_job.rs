use std::path::Path;

use serde_json::Value;

use crate::support::{TestRepo, output};

pub fn requests() -> TestRepo {
    let repo = TestRepo::empty();
    let package = Path::new(&std::env::var("TOOLS").unwrap()).join("packages/requests");
    output(repo.command("cp").arg("-r").arg(package).arg("."), "").success();
    repo.commit("Import requests", &[]);
    repo
}

/// Commits, waits for the review that the hook starts, and returns the entries that are not `continuing`.
fn commit_and_judge(repo: &TestRepo, message: &str) -> Vec<Value> {
    let commit = repo.commit(message, &[]);
    repo.review(&["wait"]).success();
    let judged = repo.json(&["reconcile"]);
    assert_eq!(judged["commit"], commit);
    let entries = judged["entries"].as_array().unwrap();
    assert!(entries.len() > 50, "ruff has much to say about this package");
    entries.iter().filter(|entry| entry["relation"] != "continuing").cloned().collect()
}

#[test]
fn a_fix_an_insertion_and_a_rename_reconcile_and_travel() {
    let repo = requests();
    let origin = repo.with_origin();
    let ruff = [
        "ruff",
        "check",
        "--isolated",
        "--no-cache",
        "--select",
        "B,F,UP",
        "--output-format",
        "sarif",
    ];
    repo.review(&[&["reviewers", "add", "ruff", "--exhaustive", "--"][..], &ruff].concat())
        .success();
    repo.review(&["init"]).success();
    repo.write("requests/extra.py", "import os\n");
    commit_and_judge(&repo, "First review");

    let utils = repo.read("requests/utils.py");
    let raised = "raise InvalidURL(f\"Invalid percent-escape sequence: '{h}'\")";
    repo.write("requests/utils.py", utils.replace(raised, &format!("{raised} from None")));
    let fixed = commit_and_judge(&repo, "Fix one");
    assert_eq!(fixed.len(), 1, "{fixed:#?}");
    assert_eq!(
        (&fixed[0]["relation"], &fixed[0]["before"]["path"]),
        (&"resolved".into(), &"requests/utils.py".into())
    );

    let block = "def _unused():\n    return None\n\n\nclass RequestHooksMixin:";
    repo.write(
        "requests/models.py",
        repo.read("requests/models.py").replace("class RequestHooksMixin:", block),
    );
    assert_eq!(commit_and_judge(&repo, "Insert a block"), [Value::Null; 0]);

    repo.git(&["mv", "requests/adapters.py", "requests/transport.py"]);
    assert_eq!(commit_and_judge(&repo, "Rename a file"), [Value::Null; 0]);

    repo.git(&["push", "-q", "origin", "main"]);
    repo.review(&["sync", "origin"]).success();
    let synced = origin.clone_as("synced", &[]);
    synced.review(&["sync", "origin"]).success();
    repo.git(&["push", "-q", "origin", "refs/reviews/*"]);
    let fetched = origin.clone_as("fetched", &[]);
    fetched.git(&["fetch", "-q", "origin", "refs/reviews/*:refs/reviews/*"]);
    for clone in [synced, fetched] {
        assert_eq!(clone.json(&["findings", "--all"]), repo.json(&["findings", "--all"]));
        for run in repo.json(&["runs"]).as_array().unwrap() {
            let judgment = ["reconcile", run["run"].as_str().unwrap()];
            assert_eq!(clone.json(&judgment), repo.json(&judgment));
        }
    }
}
