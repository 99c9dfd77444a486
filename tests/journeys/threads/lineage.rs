//! Threads and decisions follow the code through every way that git rewrites and joins it.

use super::*;
use crate::support::output;

/// `feat` with one dismissed finding and one open one.
fn decided_shop() -> TestRepo {
    let repo = shop();
    decide(&repo, &repo.sampled(json!([retry(), token()])), "F1", "false-positive");
    repo
}

/// The threads are there before any new run, and the next run continues them.
#[track_caller]
fn assert_followed(repo: &TestRepo) {
    assert_states(repo, &[("dismissed", RETRY), ("open", TOKEN)]);
    let again = repo.sampled(json!([token(), retry()]));
    assert_eq!(repo.relations(&again), ["continuing", "continuing"]);
    assert_states(repo, &[("dismissed", RETRY), ("open", TOKEN)]);
}

fn advance_main(repo: &TestRepo) {
    repo.git(&["checkout", "-q", "main"]);
    repo.commit("Elsewhere", &[("notes.txt", "more\n")]);
}

fn amend(repo: &TestRepo) {
    edit(repo, "src/pay.py", "gateway.open(session)", "gateway.open(session, timeout=5)");
    repo.git(&["commit", "-q", "--all", "--amend", "--no-edit"]);
}

#[test]
fn an_amend_even_after_the_old_commit_is_gone() {
    let repo = decided_shop();
    amend(&repo);
    repo.git(&["reflog", "expire", "--expire=now", "--all"]);
    repo.git(&["gc", "-q", "--prune=now"]);
    assert_followed(&repo);
}

#[test]
fn a_rebase() {
    let repo = decided_shop();
    advance_main(&repo);
    repo.git(&["rebase", "-q", "main", "feat"]);
    assert_followed(&repo);
}

#[test]
fn a_force_push_in_a_fresh_clone() {
    let repo = decided_shop();
    amend(&repo);
    let clone = repo.clone_as("clone", &[]);
    fetch_ledger(&clone, &repo);
    assert_followed(&clone);
}

#[test]
fn a_merge() {
    let repo = decided_shop();
    advance_main(&repo);
    repo.sampled(json!([]));
    repo.git(&["merge", "-q", "--no-edit", "feat"]);
    assert_followed(&repo);
}

#[test]
fn a_cherry_pick_brings_only_its_own_threads() {
    let repo = shop();
    let picked = repo.git(&["rev-parse", "HEAD"]);
    decide(&repo, &repo.sampled(json!([retry(), token()])), "F1", "false-positive");
    repo.commit("Not picked", &[("src/extra.py", "eval(input())\n")]);
    repo.sampled(json!([{"title": "Input is evaluated", "path": "src/extra.py", "line": 1}]));
    advance_main(&repo);
    repo.git(&["checkout", "-q", "-b", "release"]);
    repo.git(&["cherry-pick", &picked]);
    assert_followed(&repo);
}

#[test]
fn d2_a_squash_merge_in_another_clone_keeps_decisions_and_a_late_finding() {
    let repo = shop();
    let first = repo.git(&["rev-parse", "HEAD"]);
    repo.commit("Second", &[("src/extra.py", "eval(input())\n")]);
    let run = repo.sampled(json!([retry(), token()]));
    decide(&repo, &run, "F1", "false-positive");
    decide(&repo, &run, "F2", "deferred");

    let forge = repo.clone_as("forge", &["--branch", "main"]);
    forge.commit("Elsewhere", &[("notes.txt", "more\n")]);
    forge.git(&["merge", "-q", "--squash", "origin/feat"]);
    forge.commit("Squashed", &[]);
    let fresh = forge.clone_as("fresh", &[]);
    fetch_ledger(&fresh, &repo);
    fresh.sampled(json!([]));

    let late =
        json!({"title": "Gateway is opened without a timeout", "path": "src/pay.py", "line": 12});
    repo.import(&["--reviewer", "model", "--commit", &first], &json!({"findings": [late]}));
    fetch_ledger(&fresh, &repo);
    let expected = [
        ("dismissed", RETRY),
        ("deferred", TOKEN),
        ("open", "Gateway is opened without a timeout"),
    ];
    assert_states(&fresh, &expected);
    let newest = fresh.clone_as("newest", &[]);
    fetch_ledger(&newest, &fresh);
    assert_states(&newest, &expected);
}

#[test]
fn a_squash_merge_beside_lines_that_have_changed_since() {
    let repo = shop();
    edit(&repo, "src/db.py", "    query =", "    name = name.strip()\n    query =");
    repo.commit("Second", &[]);
    decide(&repo, &repo.sampled(json!([retry(), token()])), "F1", "false-positive");
    repo.git(&["checkout", "-q", "main"]);
    edit(&repo, "src/db.py", "(query).fetchone()", "(query).fetchall()");
    repo.commit("Nearby", &[]);
    repo.git(&["merge", "-q", "--squash", "feat"]);
    repo.commit("Squashed", &[]);
    assert_followed(&repo);
}

#[test]
fn a_squash_merge_of_a_branch_whose_last_commit_only_another_reviewer_saw() {
    let repo = decided_shop();
    repo.commit("Second", &[("src/extra.py", "pass\n")]);
    repo.linted(json!([]));
    advance_main(&repo);
    repo.git(&["merge", "-q", "--squash", "feat"]);
    repo.commit("Squashed", &[]);
    assert_followed(&repo);
}

#[test]
fn a_copy_with_a_conflict_is_known_by_gits_own_message() {
    let copies: [&[&str]; 2] = [&["merge", "--squash", "feat"], &["cherry-pick", "-x", "feat"]];
    for copy in copies {
        let repo = decided_shop();
        let ours = repo.read("src/pay.py");
        repo.git(&["checkout", "-q", "main"]);
        repo.commit("Theirs", &[("src/pay.py", "import os\n")]);
        repo.try_git(copy).exits(1);
        repo.write("src/pay.py", ours.replace("import logging", "import logging, os"));
        repo.git(&["commit", "-q", "--all"]);
        assert_followed(&repo);
    }
}

#[test]
fn what_a_later_commit_fixed_stays_fixed_when_both_are_picked() {
    let repo = shop();
    repo.linted(json!([retry(), token()]));
    edit(&repo, "src/pay.py", "\"connecting with %s\", session.token", "\"connecting\"");
    repo.commit("Fix", &[]);
    repo.linted(json!([retry()]));
    advance_main(&repo);
    repo.git(&["cherry-pick", "main..feat"]);
    assert_states(&repo, &[("open", RETRY), ("resolved", TOKEN)]);
}

#[test]
fn a_long_unreviewed_history_in_between() {
    let repo = decided_shop();
    let commit =
        "commit refs/heads/feat\ncommitter T <t@example.invalid> 1800000000 +0000\ndata 0\n";
    let first = format!("{commit}from refs/heads/feat^0\nM 644 inline notes.txt\ndata 0\n");
    output(repo.command("git").args(["fast-import", "--quiet"]), &(first + &commit.repeat(400)))
        .success();
    let clone = repo.clone_as("clone", &[]);
    clone.git(&["checkout", "-q", "--detach"]);
    fetch_ledger(&clone, &repo);
    assert_followed(&clone);
}

#[test]
fn sibling_branches_do_not_see_each_other() {
    let repo = decided_shop();
    repo.git(&["checkout", "-q", "-b", "other", "main"]);
    repo.commit("Other", &[("src/pay.py", "pass\n")]);
    assert_states(&repo, &[]);
    assert!(repo.relations(&repo.sampled(json!([]))).is_empty());
    repo.git(&["checkout", "-q", "feat"]);
    assert_states(&repo, &[("dismissed", RETRY), ("open", TOKEN)]);
}

#[test]
fn a_ledger_that_is_ahead_of_the_code_adds_nothing_to_it() {
    let repo = shop();
    repo.git(&["checkout", "-q", "main"]);
    let behind = repo.clone_as("behind", &["--single-branch"]);
    behind.commit("Mine", &[("mine.txt", "mine\n")]);
    repo.git(&["merge", "-q", "feat"]);
    repo.sampled(json!([retry(), {"title": "The design is muddled", "severity": "high"}]));
    fetch_ledger(&behind, &repo);
    assert_states(&behind, &[]);
    behind.sampled(json!([]));
    behind.git(&["pull", "-q", "--no-rebase", "--no-edit"]);
    assert_states(&behind, &[("open", RETRY), ("open", "The design is muddled")]);
}

#[test]
fn l5_a_slow_run_neither_clears_nor_hides_behind_a_newer_one() {
    let repo = shop();
    let a = repo.git(&["rev-parse", "HEAD"]);
    repo.commit("B", &[("src/extra.py", "eval(input())\n")]);
    let evaluated = "Input is evaluated";
    repo.sampled(
        json!([{"title": evaluated, "severity": "high", "path": "src/extra.py", "line": 1}]),
    );
    let late = |findings| {
        repo.import(&["--reviewer", "model", "--commit", &a], &json!({"findings": findings}))
    };
    late(json!([]));
    assert_states(&repo, &[("open", evaluated)]);
    let slow = late(json!([token()]));
    assert_states(&repo, &[("open", evaluated), ("open", TOKEN)]);
    decide(&repo, &slow, "F1", "false-positive");
    assert_states(&repo, &[("open", evaluated), ("dismissed", TOKEN)]);
}

#[test]
fn a_late_finding_whose_code_is_already_gone_is_resolved() {
    for kind in ["--exhaustive", "--sampled"] {
        let repo = shop();
        let a = repo.git(&["rev-parse", "HEAD"]);
        repo.git(&["rm", "-q", "src/pay.py"]);
        repo.commit("B", &[]);
        repo.import(&[kind], &json!({"findings": []}));
        repo.import(&[kind, "--commit", &a], &json!({"findings": [retry()]}));
        assert_states(&repo, &[("resolved", RETRY)]);
    }
}

#[test]
fn d7_a_dismissal_on_a_forges_trial_merge_reaches_the_branch() {
    let repo = shop();
    repo.commit("Second", &[("src/extra.py", "pass\n")]);
    repo.sampled(json!([retry()]));
    let forge = repo.clone_as("forge", &[]);
    forge.git(&["remote", "set-head", "origin", "main"]);
    advance_main(&forge);
    forge.git(&["checkout", "-q", "--detach"]);
    let mut merge = forge.command("git");
    merge
        .args(["merge", "-q", "--no-edit", "feat"])
        .env("GIT_COMMITTER_DATE", "2099-01-01T00:00:00Z");
    output(&mut merge, "").success();
    let run = forge.import(
        &["--reviewer", "model", "--change", "pr-1"],
        &json!({"findings": [retry(), token()]}),
    );
    decide(&forge, &run, "F1", "false-positive");
    fetch_ledger(&repo, &forge);
    assert_followed(&repo);
}

#[test]
fn two_clones_that_judged_apart_make_the_same_join_once() {
    let here = shop();
    let there = here.clone_as("there", &[]);
    decide(&here, &here.sampled(json!([retry()])), "F1", "false-positive");
    there.sampled(json!([token(), retry()]));
    fetch_ledger(&here, &there);
    fetch_ledger(&there, &here);
    let unread = here.ledger_refs();
    assert_states(&here, &[("dismissed", RETRY), ("open", TOKEN)]);
    assert_eq!(here.ledger_refs(), unread, "a read stores nothing");

    assert_eq!([&here, &there].map(|clone| clone.json(&["reconcile"])["joins"].clone()), [1, 1]);
    let heads = |clone: &TestRepo| clone.git(&["for-each-ref", "refs/reviews"]);
    assert_eq!(heads(&here), heads(&there));
    assert_eq!(here.json(&["findings", "--all"]), there.json(&["findings", "--all"]));
    assert_eq!(here.json(&["reconcile"])["joins"], 0);
}

#[test]
fn a_resolution_holds_at_a_merge_only_if_its_fix_is_in_the_merged_tree() {
    for (strategy, state) in [("ort", "resolved"), ("ours", "open")] {
        let repo = shop();
        repo.linted(json!([token()]));
        repo.git(&["checkout", "-q", "-b", "fix"]);
        edit(&repo, "src/pay.py", "\"connecting with %s\", session.token", "\"connecting\"");
        repo.commit("Fix", &[]);
        repo.linted(json!([]));
        repo.git(&["checkout", "-q", "feat"]);
        repo.commit("Go on", &[("notes.txt", "more\n")]);
        repo.linted(json!([token()]));
        repo.git(&["merge", "-q", "--no-edit", "--strategy", strategy, "fix"]);
        assert_states(&repo, &[(state, TOKEN)]);
        repo.review(&["reconcile"]).success();
        assert_states(&repo, &[(state, TOKEN)]);
    }
}

#[test]
fn a_reused_review_neither_reopens_nor_resolves_what_was_in_doubt() {
    let repo = shop();
    let report = repo.outside("report.json");
    repo.review(&["reviewers", "add", "model", "--", "cat", report.to_str().unwrap()]).success();
    let review = |findings: Value| {
        std::fs::write(&report, json!({ "findings": findings }).to_string()).unwrap();
        let status = repo.json(&["run"])[0]["status"].clone();
        (status.as_str().unwrap().to_owned(), repo.states().concat())
    };
    let in_doubt = |status: &str| (status.to_owned(), format!("uncertain {TOKEN}"));
    review(json!([token()]));
    edit(&repo, "src/pay.py", "session.token", "session.name");
    repo.commit("Perhaps a fix", &[]);
    assert_eq!(review(json!([])), in_doubt("completed"));

    advance_main(&repo);
    repo.git(&["rebase", "-q", "main", "feat"]);
    assert_eq!(review(json!([])), in_doubt("skipped"));

    repo.git(&["rm", "-q", "src/pay.py"]);
    repo.commit("Drop it", &[("notes.txt", "gone\n")]);
    assert_eq!(review(json!([])).1, format!("resolved {TOKEN}"));
    repo.git(&["revert", "--no-edit", "HEAD"]);
    assert_eq!(review(json!([])), in_doubt("skipped"));
}

#[test]
fn a_function_that_is_deleted_and_rebased_before_any_review_takes_its_thread_along() {
    let repo = shop();
    let count = "    return cursor.execute(\"SELECT COUNT(*) FROM users\").fetchone()[0]\n";
    edit(&repo, "src/db.py", count, &format!("    audit(cursor, secret)\n{count}"));
    repo.commit("Audit", &[]);
    repo.sampled(json!([{"title": TOKEN, "severity": "high", "path": "src/db.py", "line": 7}]));
    repo.git(&["checkout", "-q", "main"]);
    repo.commit("Theirs", &[("notes.txt", "Notes\n")]);
    repo.sampled(json!([]));
    repo.git(&["checkout", "-q", "feat"]);
    let code = repo.read("src/db.py");
    repo.commit("Delete", &[("src/db.py", code.split("\n\ndef count_users").next().unwrap())]);
    repo.git(&["rebase", "-q", "main"]);
    repo.sampled(json!([]));
    assert_eq!(repo.json(&["findings"]), json!([]));
}

#[test]
fn a_line_that_came_in_a_copy_and_was_reverted_is_resolved_without_its_first_commit() {
    let repo = shop();
    edit(&repo, "src/db.py", "\"SELECT COUNT(*) FROM users\"", "\"SELECT COUNT(*) FROM \" + table");
    repo.commit("Count any table", &[]);
    repo.sampled(json!([{"title": INJECTION, "severity": "high", "path": "src/db.py", "line": 7}]));
    advance_main(&repo);
    repo.git(&["rebase", "-q", "main", "feat"]);
    repo.git(&["revert", "--no-edit", "HEAD"]);
    repo.git(&["checkout", "-q", "-b", "later"]);
    repo.commit("More", &[("more.txt", "more\n")]);

    let url = format!("file://{}", repo.dir.display());
    let clone = repo.at(repo.outside("fresh"));
    repo.git(&["clone", "-q", &url, clone.dir.to_str().unwrap()]);
    fetch_ledger(&clone, &repo);
    assert_eq!(clone.json(&["findings"]), json!([]));
}

#[test]
fn a_linters_thread_returns_to_its_file_when_the_rename_is_dropped_before_a_push() {
    let repo = TestRepo::seeded();
    let report = |path| json!([{"title": "Avoid eval", "rule": "eval", "path": path, "line": 2}]);
    repo.commit("Add", &[("cart.py", "def total(cart):\n    return eval(cart.sum)\n")]);
    repo.linted(report("cart.py"));
    let origin = repo.with_origin();
    repo.git(&["checkout", "-q", "-b", "feat"]);
    repo.git(&["mv", "cart.py", "basket.py"]);
    repo.commit("Rename", &[]);
    repo.commit("Note", &[("notes.txt", "more\n")]);
    repo.linted(report("basket.py"));
    repo.review(&["init"]).success();
    repo.review(&["reviewers", "remove", "builtin"]).success();
    repo.git(&["rebase", "-q", "--onto", "HEAD~2", "HEAD~1"]);
    repo.git(&["push", "-q", "origin", "feat"]);
    repo.review(&["sync", "origin"]).success();

    let (url, clone) = (format!("file://{}", origin.dir.display()), repo.at(repo.outside("ci")));
    repo.git(&["clone", "-q", "-b", "feat", &url, clone.dir.to_str().unwrap()]);
    fetch_ledger(&clone, &origin);
    assert_eq!(clone.relations(&clone.linted(report("cart.py"))), ["continuing"]);
}

#[test]
fn a_branch_that_merged_main_lends_main_none_of_its_threads() {
    let repo = TestRepo::seeded();
    let file = |line: &str| format!("def load(request):\n    a = store(1)\n    {line}\n");
    repo.commit("Load", &[("a.py", &file("b = check(2)"))]);
    repo.git(&["checkout", "-q", "-b", "feat"]);
    repo.commit("Query", &[("a.py", &file(&query("theirs")))]);
    repo.sampled(json!([{"title": INJECTION, "path": "a.py", "line": 3}]));
    advance_main(&repo);
    repo.git(&["checkout", "-q", "feat"]);
    repo.git(&["merge", "-q", "--no-edit", "main"]);
    repo.sampled(json!([]));
    repo.git(&["checkout", "-q", "main"]);
    repo.commit("A look-alike", &[("a.py", &file(&query("ours")))]);
    assert_eq!(repo.json(&["findings"]), json!([]));
}

#[test]
fn a_commit_that_two_branches_make_alike_lends_no_thread_to_a_look_alike() {
    let repo = TestRepo::seeded();
    repo.commit("Start", &[("a.py", &load_with("")), ("b.py", "limit = 1\n")]);
    let clone = repo.clone_as("clone", &[]);
    repo.git(&["checkout", "-q", "-b", "theirs"]);
    repo.commit("Query", &[("a.py", &load_with(&query_line("theirs")))]);
    repo.sampled(json!([{"title": "The query is not escaped", "path": "a.py", "line": 3}]));
    repo.commit("Raise the limit", &[("b.py", "limit = 2\n")]);
    repo.sampled(json!([]));

    clone.git(&["checkout", "-q", "-b", "ours"]);
    clone.commit("Query", &[("a.py", &load_with(&query_line("ours")))]);
    clone.commit("Raise the limit", &[("b.py", "limit = 2\n")]);
    fetch_ledger(&clone, &repo);
    assert_states(&clone, &[]);
    clone.commit("Go on", &[("c.py", "c = 1\n")]);
    assert_states(&clone, &[]);
    clone.git(&["fetch", "-q", repo.dir.to_str().unwrap(), "theirs:theirs"]);
    assert_states(&clone, &[]);
}

#[test]
fn old_code_that_moved_unreviewed_is_still_backlog_when_its_fix_is_reverted() {
    let repo = TestRepo::seeded();
    let total = "def total(cart):\n    count = len(cart.items)\n    return eval(cart.sum)\n";
    let finding = |path| json!([{"title": "Avoid eval", "rule": "eval", "severity": "high", "path": path, "line": 4}]);
    let (first, second) = ("import os\n", "import sys\n");
    repo.commit("Add", &[("a.py", &format!("{first}{total}")), ("b.py", second)]);
    repo.linted(finding("a.py"));
    repo.commit("Move", &[("a.py", first), ("b.py", &format!("{second}{total}"))]);
    repo.git(&["checkout", "-q", "-b", "feat"]);
    repo.commit("Fix", &[("b.py", &format!("{second}{}", total.replace("eval", "float")))]);
    repo.linted(json!([]));
    repo.git(&["revert", "--no-edit", "HEAD"]);
    repo.commit("More", &[("more.txt", "more\n")]);
    repo.linted(finding("b.py"));
    assert_eq!(repo.review(&["check", "--json"]).json()["blockers"], json!([]));
}
