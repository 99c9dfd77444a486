use super::*;

#[test]
fn nothing_passes_unreviewed() {
    TestRepo::empty().review(&["check"]).exits(3);
    let repo = shop();
    repo.review(&["check"]).exits(3).says("git review init");
    repo.review(&[]).success().says("not reviewed");
    repo.linted(json!([]));
    repo.review(&["check"]).success();
    repo.commit("Go on", &[("notes.txt", "more\n")]);
    repo.review(&["check"]).exits(3).says("lint has not reviewed");
    repo.review(&["findings"]).success().says("Not reviewed");
}

#[test]
fn a_reviewer_whose_only_run_failed_is_still_required() {
    let repo = shop();
    repo.review(&["import", "-", "--reviewer", "broken"]).exits(3);
    for _ in 0..2 {
        repo.linted(json!([]));
        repo.review(&["check"]).exits(3).says("broken");
        repo.commit("Go on", &[("notes.txt", "more\n")]);
    }
}

#[test]
fn a_blocker_outranks_a_missing_review_and_follows_the_threshold() {
    let repo = shop();
    repo.sampled(json!([token()]));
    repo.review(&["check"]).success();
    repo.commit("Go on", &[("notes.txt", "more\n")]);
    let gate = repo.review(&["check", "--fail-on", "medium", "--json"]).exits(1).json();
    assert_eq!(gate["blockers"][0]["title"], TOKEN);
}

#[test]
fn what_the_first_run_finds_in_untouched_code_is_inherited() {
    let repo = shop();
    repo.linted(json!([injection(), token()]));
    assert_eq!(repo.json(&["findings", "--inherited"])[0]["title"], INJECTION);
    repo.review(&["check"]).success();
    repo.review(&[]).success().says("1 open on this branch").says("Backlog: 1");

    repo.git(&["checkout", "-q", "main"]);
    repo.git(&["merge", "-q", "feat"]);
    repo.review(&["check"]).success();
    repo.review(&["check", "--fail-on", "medium"]).exits(1);
}

#[test]
fn an_import_with_no_report_of_its_base_is_judged_by_its_lines() {
    let before = "import os\n\n\ndef run(x):\n    x = 1\n    y = 2\n    return eval(x)\n\n\nprint(os.name)\n";
    for (kind, title, path, line, inherited) in [
        ("--exhaustive", "Undefined name `os`", "a.py", 9, true),
        ("--exhaustive", "Use of `print`", "a.py", 9, true),
        ("--exhaustive", "Use of `eval`", "a.py", 6, true),
        ("--exhaustive", "Use of `os`", "c.py", 1, true),
        ("--sampled", "Input is evaluated", "a.py", 6, false),
        ("--sampled", "Past the end", "a.py", 99, false),
        ("--exhaustive", "In a new binary file", "new.bin", 1, false),
    ] {
        let repo = TestRepo::empty();
        repo.commit(
            "Start",
            &[("a.py", before), ("b.py", "def pay(a): ...\n"), ("c.py", "pay(1)\n")],
        );
        let after = before.replace("import os\n", "").replace("x = 1", "x = input()");
        repo.commit(
            "Change",
            &[("a.py", &after), ("b.py", "def pay(a, b): ...\n"), ("new.bin", "\0")],
        );
        repo.import(&[kind], &json!({"findings": [{"title": title, "path": path, "line": line}]}));
        assert_eq!(repo.json(&["findings"])[0]["inherited"], inherited, "{title}");
    }
}

#[test]
fn what_was_active_at_the_base_blocks_only_there() {
    let repo = shop();
    repo.git(&["checkout", "-q", "main"]);
    repo.linted(json!([injection()]));
    repo.review(&["check"]).exits(1);
    repo.git(&["checkout", "-q", "feat"]);
    repo.linted(json!([injection()]));
    repo.review(&["check"]).success();
    repo.review(&[]).success().says("Backlog: 1");
}

#[test]
fn what_a_linter_finds_in_other_peoples_new_code_does_not_block_a_rebased_branch() {
    let repo = shop();
    repo.linted(json!([]));
    repo.git(&["checkout", "-q", "main"]);
    repo.commit("Theirs", &[("src/theirs.py", "eval(input())\n")]);
    repo.git(&["rebase", "-q", "main", "feat"]);
    repo.linted(json!([{"title": "eval", "severity": "high", "path": "src/theirs.py", "line": 1}]));
    repo.review(&["check"]).success();
}

#[test]
fn reverting_a_fix_blocks_before_any_new_run() {
    for (fixed, something_between) in
        [("src/pay.py", false), ("src/pay.py", true), ("src/db.py", false)]
    {
        let repo = shop();
        repo.linted(json!([retry()]));
        repo.git(&["rm", "-q", fixed]);
        let fix = repo.commit("Fix", &[]);
        repo.import(
            &["--reviewer", "lint", "--exhaustive", "--covered", "."],
            &json!({"findings": []}),
        );
        repo.review(&["check"]).success();
        if something_between {
            repo.commit("Go on", &[("notes.txt", "more\n")]);
            repo.linted(json!([]));
        }
        repo.git(&["revert", "--no-edit", &fix]);
        repo.review(&["check"]).exits(1);
        assert_eq!(repo.relations(&repo.linted(json!([retry()]))), ["recurred"]);
    }
}

#[test]
fn undoing_a_fix_in_another_file_brings_the_thread_back() {
    let repo = shop();
    repo.commit(
        "Gateway",
        &[("src/gateway.py", "def charge(card, amount):\n    send(card, amount)\n")],
    );
    repo.sampled(json!([retry()]));
    let thread = repo.json(&["findings"])[0]["thread"].clone();
    let quote = "send(card, amount, key=retry_key(card))";
    edit(&repo, "src/gateway.py", "send(card, amount)", quote);
    let fix = repo.commit("Fix", &[]);
    let reason = "A retry of the charge now reuses its key";
    let verdict = json!({"thread": thread, "verdict": "fixed", "reason": reason, "path": "src/gateway.py", "quote": quote});
    repo.import(&["--reviewer", "model"], &json!({"findings": [], "verdicts": [verdict]}));
    assert_states(&repo, &[("resolved", RETRY)]);
    repo.commit("Go on", &[("notes.txt", "more\n")]);
    repo.git(&["revert", "--no-edit", &fix]);
    repo.review(&["check"]).exits(1);
    repo.sampled(json!([]));
    assert_states(&repo, &[("uncertain", RETRY)]);
}

#[test]
fn a_discarded_experiment_leaves_nothing_behind() {
    let repo = shop();
    repo.sampled(json!([]));
    edit(&repo, "src/pay.py", "return amount", "return eval(input())");
    repo.commit("Experiment", &[]);
    repo.sampled(json!([{"title": "Input is evaluated", "severity": "high", "path": "src/pay.py", "line": 7}]));
    repo.git(&["reset", "-q", "--hard", "HEAD~"]);
    repo.commit("Go on", &[("notes.txt", "more\n")]);
    repo.sampled(json!([]));
    repo.review(&["check"]).success();
}

#[test]
fn an_inherited_thread_that_comes_back_after_its_fix_blocks() {
    let repo = shop();
    repo.git(&["checkout", "-q", "main"]);
    repo.git(&["merge", "-q", "feat"]);
    repo.linted(json!([injection()]));
    repo.review(&["check"]).success();
    repo.git(&["rm", "-q", "src/db.py"]);
    repo.commit("Fix", &[]);
    repo.linted(json!([]));
    repo.git(&["revert", "--no-edit", "HEAD"]);
    repo.linted(json!([injection()]));
    repo.review(&["check"]).exits(1);
}

#[test]
fn declared_coverage_must_take_in_every_changed_file_of_the_reviewers_kind() {
    let repo = shop();
    repo.commit("More", &[("src/more.py", "pass\n"), ("notes.txt", "more\n")]);
    let import = |reviewer, kind, covered| {
        repo.import(&["--reviewer", reviewer, kind, "--covered", covered], &json!({"findings": []}))
    };
    for _ in 0..2 {
        let run = import("lint", "--exhaustive", "src/pay.py");
        repo.review(&["show", &run]).success().says("Not examined: src/more.py");
        repo.review(&["check"]).exits(3);
    }
    import("lint", "--exhaustive", "src/more.py");
    repo.review(&["check"]).success();
    import("model", "--sampled", "src");
    repo.review(&["check"]).exits(3);
    import("model", "--sampled", "notes.txt");
    repo.review(&["check"]).success();
}

#[test]
fn a_base_that_cannot_be_found_is_not_a_pass() {
    let repo = shop();
    repo.linted(json!([]));
    repo.review(&["check", "--base", "nowhere"]).exits(3).says("nowhere");
    repo.git(&["checkout", "-q", "--orphan", "apart"]);
    repo.commit("Apart", &[]);
    repo.linted(json!([]));
    repo.review(&["check"]).exits(3).says("--base");
}

#[test]
fn a_reviewer_that_setting_up_another_made_optional_is_named() {
    let repo = shop();
    repo.linted(json!([]));
    repo.review(&["reviewers", "add", "builtin"]).success();
    repo.write("notes.txt", "more\n");
    repo.git(&["add", "."]);
    let mut commit = repo.command("git");
    commit.args(["commit", "-qm", "Go on"]).env("GIT_COMMITTER_DATE", "2026-01-02T12:00:00Z");
    crate::support::output(&mut commit, "").success();
    repo.review(&["run"]).success();
    repo.review(&["check"]).success().says("lint has reviewed earlier commits but not this one");
}

#[test]
fn a_model_that_repeats_a_finding_at_a_lower_severity_does_not_unblock_it() {
    let milder = json!([{"title": RETRY, "severity": "low", "path": "src/pay.py", "line": 6}]);
    for (kind, exit) in [("--sampled", 1), ("--exhaustive", 0)] {
        let repo = shop();
        repo.import(&[kind], &json!({"findings": [retry()]}));
        repo.import(&[kind], &json!({ "findings": milder }));
        repo.review(&["check"]).exits(exit);
    }
}
