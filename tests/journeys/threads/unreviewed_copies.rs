//! Code that is copied or rewritten, and then changes before any run has seen it there.

use super::*;
use crate::support::output;

const EVAL: &str = "def total(cart):\n    count = len(cart.items)\n    return eval(cart.sum)\n";

fn unescaped(path: &str) -> Value {
    json!([{"title": INJECTION, "severity": "high", "path": path, "line": 3}])
}

/// `feat`, on which a reviewed commit has put a query in place of a line of `a.py`.
fn with_query() -> TestRepo {
    let repo = TestRepo::seeded();
    repo.commit("Start", &[("a.py", &load_with("    cart = rank(cart)\n"))]);
    repo.git(&["checkout", "-q", "-b", "feat"]);
    repo.commit("Query", &[("a.py", &load_with(&query_line("name")))]);
    repo.sampled(unescaped("a.py"));
    repo
}

fn squash(repo: &TestRepo, branch: &str) {
    repo.git(&["checkout", "-q", "main"]);
    repo.git(&["merge", "-q", "--squash", branch]);
    repo.commit("Squashed", &[]);
}

#[test]
fn a_thread_that_only_squashes_brought_returns_when_its_fix_is_dropped() {
    let repo = with_query();
    repo.git(&["checkout", "-q", "-b", "move"]);
    repo.git(&["mv", "a.py", "b.py"]);
    repo.commit("Move", &[]);
    repo.sampled(json!([]));
    squash(&repo, "move");
    repo.git(&["checkout", "-q", "-b", "second"]);
    repo.commit("Notes", &[("notes.txt", "1\n2\n3\n4\n")]);
    repo.sampled(json!([]));
    squash(&repo, "second");
    let clone = repo.clone_as("clone", &["--single-branch"]);
    fetch_ledger(&clone, &repo);

    clone.git(&["checkout", "-q", "-b", "fix"]);
    clone.commit("Fix", &[("b.py", &load_with(""))]);
    clone.sampled(json!([]));
    assert_states(&clone, &[("resolved", INJECTION)]);
    clone.commit("More", &[("more.txt", "more\n")]);
    clone.sampled(json!([]));
    clone.git(&["rebase", "-q", "--onto", "HEAD~2", "HEAD~1"]);
    clone.sampled(json!([]));
    assert_eq!(clone.json(&["findings"])[0]["title"], INJECTION);
}

#[test]
fn a_squash_with_a_slow_clock_still_brings_its_threads_to_the_base() {
    let repo = with_query();
    repo.git(&["checkout", "-q", "main"]);
    repo.write("a.py", load_with(&query_line("name")));
    repo.write("conflict.txt", "Settled by hand\n");
    repo.git(&["add", "--all"]);
    let mut commit = repo.command("git");
    commit.args(["commit", "-qm", "Squashed"]).env("GIT_COMMITTER_DATE", "1000000000 +0000");
    output(&mut commit, "").success();
    repo.git(&["checkout", "-q", "-b", "next"]);
    repo.commit("More", &[("more.txt", "more\n")]);
    repo.sampled(json!([]));

    let clone = repo.clone_as("clone", &["--branch", "main", "--single-branch"]);
    fetch_ledger(&clone, &repo);
    assert_states(&clone, &[("open", INJECTION)]);
}

#[test]
fn a_revert_ends_a_thread_that_was_reviewed_again_after_a_rebase() {
    let repo = with_query();
    repo.git(&["checkout", "-q", "main"]);
    repo.commit("Elsewhere", &[("notes.txt", "more\n")]);
    repo.git(&["rebase", "-q", "main", "feat"]);
    repo.sampled(unescaped("a.py"));
    repo.git(&["revert", "--no-edit", "HEAD"]);

    let clone = repo.clone_as("clone", &[]);
    fetch_ledger(&clone, &repo);
    clone.sampled(json!([]));
    assert_states(&clone, &[("resolved", INJECTION)]);
}

#[test]
fn a_verdict_counts_on_code_that_was_amended_away_before_the_push() {
    let fix = "db.execute(\"SELECT * FROM t WHERE k = ?\", [name])";
    for (quote, expected) in [(fix, "resolved"), ("b = check(2)", "uncertain")] {
        let repo = with_query();
        let origin = repo.with_origin();
        repo.write("a.py", load_with(&format!("    {fix}\n")));
        repo.git(&["commit", "-q", "--all", "--amend", "--no-edit"]);
        repo.git(&["push", "-q", "--force", "origin", "feat"]);
        repo.review(&["sync", "origin"]).success();

        origin.git(&["symbolic-ref", "HEAD", "refs/heads/main"]);
        let clone = origin.clone_as("ci", &["--branch", "feat"]);
        fetch_ledger(&clone, &origin);
        let thread = &clone.json(&["findings"])[0];
        assert_eq!(thread["excerpt"], Value::Null);
        let verdict = json!({"thread": thread["thread"], "verdict": "fixed", "quote": quote});
        clone.import(&["--reviewer", "model"], &json!({"findings": [], "verdicts": [verdict]}));
        assert_states(&clone, &[(expected, INJECTION)]);
    }
}

#[test]
fn a_linters_twin_in_a_renamed_file_shows_that_the_linter_reads_that_file() {
    let repo = TestRepo::seeded();
    let report = |path| json!([{"title": "Avoid eval", "rule": "eval", "severity": "high", "path": path, "line": 3}]);
    repo.commit("Add", &[("a.py", EVAL)]);
    let other = repo.clone_as("other", &[]);
    repo.linted(report("a.py"));
    other.git(&["checkout", "-q", "-b", "rename"]);
    other.git(&["mv", "a.py", "b.py"]);
    other.commit("Rename", &[]);
    other.linted(report("b.py"));
    repo.git(&["mv", "a.py", "b.py"]);
    repo.commit("Squashed", &[]);
    fetch_ledger(&repo, &other);
    repo.review(&["reconcile"]).success();

    repo.commit("Fix", &[("b.py", &EVAL.replace("eval", "float"))]);
    repo.linted(json!([]));
    assert_states(&repo, &[("resolved", "Avoid eval")]);
}

#[test]
fn a_thread_stays_resolved_when_its_file_is_renamed_and_that_commit_amended() {
    let repo = with_query();
    repo.git(&["revert", "--no-edit", "HEAD"]);
    repo.sampled(json!([]));
    repo.write("notes.txt", "Notes\n");
    repo.git(&["add", "--all"]);
    repo.git(&["commit", "-q", "--amend", "--no-edit"]);
    repo.git(&["mv", "a.py", "b.py"]);
    repo.commit("Rename", &[]);
    repo.sampled(json!([]));
    repo.write("more.txt", "more\n");
    repo.git(&["add", "--all"]);
    repo.git(&["commit", "-q", "--amend", "--no-edit"]);
    repo.sampled(json!([]));
    assert_states(&repo, &[("resolved", INJECTION)]);
}

#[test]
fn a_revert_ends_a_thread_even_if_it_brings_a_look_alike_back() {
    for line in ["    os.system(\"convert \" + name)\n".into(), query_line("name")] {
        let repo = TestRepo::seeded();
        let body =
            "    token = price(ledger)\n    stock = count(refund)\n    cart = trim(parcel)\n";
        let file = |first: &str, last: &str| {
            format!("def load(request):\n{first}{body}{last}    return cart\n")
        };
        repo.commit("Start", &[("a.py", &file("", ""))]);
        repo.git(&["checkout", "-q", "-b", "feat"]);
        repo.commit("Old", &[("a.py", &file(&query_line("old"), ""))]);
        repo.sampled(json!([]));
        repo.commit("Convert", &[("a.py", &file("", &line))]);
        repo.sampled(json!([{"title": INJECTION, "severity": "high", "path": "a.py", "line": 5}]));
        repo.git(&["revert", "--no-edit", "HEAD"]);
        repo.sampled(json!([]));
        assert_states(&repo, &[("resolved", INJECTION)]);
    }
}

#[test]
fn a_line_that_a_squash_with_conflicts_brought_is_resolved_by_the_next_commit() {
    let repo = with_query();
    repo.git(&["checkout", "-q", "main"]);
    let files = [("a.py", &*load_with(&query_line("name"))), ("conflict.txt", "Settled by hand\n")];
    repo.commit("Squashed", &files);
    assert_states(&repo, &[("open", INJECTION)]);
    repo.git(&["checkout", "-q", "-b", "fix"]);
    repo.commit("Fix", &[("a.py", &load_with(""))]);
    assert_eq!(repo.relations(&repo.sampled(json!([]))), ["resolved"]);
}

#[test]
fn a_review_is_published_when_the_commits_after_it_have_a_slow_clock() {
    let repo = TestRepo::seeded();
    let origin = repo.with_origin();
    repo.git(&["checkout", "-q", "-b", "feat"]);
    repo.commit("Query", &[("a.py", &load_with(&query_line("name")))]);
    decide(&repo, &repo.sampled(unescaped("a.py")), "F1", "accepted-risk");
    for _ in 0..8 {
        let mut commit = repo.command("git");
        commit.args(["commit", "-qm", "More", "--allow-empty"]);
        output(commit.env("GIT_COMMITTER_DATE", "100000000 +0000"), "").success();
    }
    repo.commit("Notes", &[("notes.txt", "Notes\n")]);
    repo.git(&["push", "-q", "origin", "feat"]);
    repo.review(&["sync", "origin"]).success();

    let clone = origin.clone_as("ci", &["--branch", "feat"]);
    fetch_ledger(&clone, &origin);
    assert_states(&clone, &[("dismissed", INJECTION)]);
}
