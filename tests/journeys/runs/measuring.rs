//! Exhaustive commands, which we run on the base to learn what the change brought.

use serde_json::Value;

use crate::support::TestRepo;

/// Like a type checker, it blames the caller for what changed in the callee.
const CHECKER: &str = r#"#!/bin/sh
if grep -q 'currency):' pay.py; then
    echo 'shop.py:4: error: Missing argument "currency"  [call-arg]'
    exit 1
fi
echo '{"findings": []}'
"#;

fn checked_by(script: &str) -> TestRepo {
    let repo = TestRepo::empty();
    let pay = ("pay.py", "def charge(amount):\n    print(amount)\n");
    repo.commit("Start", &[pay, ("shop.py", "import pay\n\ndef buy():\n    pay.charge(5)\n")]);
    repo.write_program("../installed/checker", script);
    repo.json(&["reviewers", "add", "types", "--exhaustive", "--", "checker"]);
    repo.git(&["checkout", "-q", "-b", "feat"]);
    repo
}

fn charge(repo: &TestRepo, parameters: &str) {
    let code = format!("def charge({parameters}):\n    print(amount)\n");
    repo.commit(parameters, &[("pay.py", &code)]);
    repo.review(&["run"]).success();
}

#[test]
fn a_broken_caller_blocks_until_the_callee_is_fixed() {
    let repo = checked_by(CHECKER);
    charge(&repo, "amount, currency");
    repo.review(&["check"]).exits(1).says("shop.py:4");
    charge(&repo, "amount, currency=None");
    let gate = repo.json(&["check"]);
    assert_eq!((&gate["fixed"][0]["path"], gate["waivers"].get(0)), (&"shop.py".into(), None));
}

#[test]
fn an_upgrade_needs_a_new_run_and_blames_nobody() {
    let repo = checked_by(CHECKER);
    charge(&repo, "amount, tip=0");
    repo.review(&["check"]).success();

    let stricter = "#!/bin/sh\necho 'shop.py:3: error: No annotation  [no-untyped-def]'\nexit 1\n";
    repo.write_program("../installed/checker", stricter);
    repo.review(&["check"]).exits(3);
    repo.review(&["run"]).success();
    repo.review(&["check"]).success();
    assert_eq!(repo.json(&["findings"])[0]["own"], Value::Bool(false));
}

#[test]
fn a_command_that_examined_only_some_files_resolves_nothing_in_others() {
    let only_paths = r#"#!/bin/sh
if grep -q '"paths":\[[^]]*"shop.py"'; then
    echo '{"findings": [{"title": "No docstring", "path": "shop.py", "line": 3}], "covered": ["shop.py"]}'
else
    echo '{"findings": [], "covered": ["pay.py"]}'
fi
"#;
    let repo = checked_by(only_paths);
    repo.commit("Buy more", &[("shop.py", "import pay\n\ndef buy():\n    pay.charge(6)\n")]);
    repo.review(&["run"]);
    repo.git(&["branch", "-f", "main"]);
    repo.commit("Tip", &[("pay.py", "def charge(amount, tip=0):\n    print(amount)\n")]);
    repo.review(&["run"]);
    assert_eq!(repo.states(), ["open No docstring"]);
}

#[test]
fn what_a_dropped_commit_broke_is_no_doubt_when_its_caller_moves() {
    let repo = checked_by(CHECKER);
    repo.commit("Notes", &[("notes.txt", "Notes\n")]);
    charge(&repo, "amount, currency");
    repo.git(&["reset", "-q", "--hard", "HEAD~1"]);
    repo.review(&["run"]).success();
    repo.git(&["mv", "shop.py", "store.py"]);
    repo.commit("Move", &[]);
    repo.review(&["run"]).success();
    repo.review(&["check"]).success();
    assert_eq!(repo.json(&["findings"]), serde_json::json!([]));
}
