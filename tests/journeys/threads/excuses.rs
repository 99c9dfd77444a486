//! Ways in which a change's own blocker could pass for one that was there before, or get lost.

use super::*;

const MUDDLED: &str = "The design is muddled";

fn placeless() -> Value {
    json!({"title": MUDDLED, "severity": "high"})
}

fn lint_at(repo: &TestRepo, commit: &str, findings: Value) {
    let options = ["--reviewer", "lint", "--exhaustive", "--commit", commit];
    repo.import(&options, &json!({ "findings": findings }));
}

#[test]
fn a_review_of_the_base_shows_what_the_change_caused_from_a_distance() {
    for (at_base, exit) in [(json!([]), 1), (json!([injection()]), 0)] {
        let repo = shop();
        repo.linted(json!([injection()]));
        repo.review(&["check"]).success();
        lint_at(&repo, "main", at_base);
        repo.review(&["check"]).exits(exit);
    }
}

#[test]
fn what_a_rebased_change_breaks_in_other_peoples_new_code_blocks() {
    let repo = shop();
    repo.linted(json!([]));
    repo.git(&["checkout", "-q", "main"]);
    repo.commit("Theirs", &[("src/theirs.py", "charge(card)\n")]);
    repo.linted(json!([]));
    repo.git(&["rebase", "-q", "main", "feat"]);
    repo.linted(
        json!([{"title": "Bad call", "severity": "high", "path": "src/theirs.py", "line": 1}]),
    );
    repo.review(&["check"]).exits(1);
}

#[test]
fn confirming_a_dismissed_thread_that_the_change_made_worse_keeps_it_blocking() {
    let repo = shop();
    repo.git(&["checkout", "-q", "main"]);
    decide(&repo, &repo.linted(json!([injection()])), "F1", "false-positive");
    repo.git(&["checkout", "-q", "feat"]);
    edit(&repo, "src/db.py", "+ name +", "+ name + request.suffix() +");
    repo.commit("Worse", &[]);
    let run = repo.linted(json!([injection()]));
    assert_states(&repo, &[("contested", INJECTION)]);
    repo.review(&["check"]).exits(1);

    decide(&repo, &run, "F1", "accepted-risk");
    repo.review(&["check"]).success();
    repo.git(&["checkout", "-q", "main"]);
    assert_states(&repo, &[("dismissed", INJECTION)]);

    repo.git(&["checkout", "-q", "feat"]);
    decide(&repo, &run, "F1", "confirmed");
    repo.review(&["check"]).exits(1);
}

#[test]
fn only_a_person_unblocks_a_finding_by_linking_it_to_one_of_the_base() {
    for (role, exit) in [("agent", 1), ("person", 0)] {
        let repo = shop();
        repo.git(&["checkout", "-q", "main"]);
        let old = json!([{"title": INJECTION, "severity": "high", "path": "src/db.py", "line": 2}]);
        let old = format!("{}/F1", repo.sampled(old));
        repo.git(&["checkout", "-q", "feat"]);
        let new = format!("{}/F1", repo.sampled(json!([retry()])));
        repo.review(&["link", &old, &new, "-m", "The same", "--as", role]).success();
        repo.review(&["check"]).exits(exit);
    }
}

#[test]
fn a_branch_that_once_took_everything_back_lends_the_base_no_threads() {
    let repo = shop();
    repo.sampled(json!([placeless()]));
    for _ in 0..2 {
        repo.git(&["revert", "--no-edit", "HEAD"]);
        repo.sampled(json!([]));
    }
    repo.review(&["check"]).exits(1).says(MUDDLED);
}

#[test]
fn a_review_that_counts_for_a_copy_brings_its_findings_without_a_place() {
    let copies: [&[&str]; 3] = [
        &["rebase", "-q", "main", "feat"],
        &["cherry-pick", "main..feat"],
        &["merge", "-q", "--squash", "feat"],
    ];
    for (copy, commits) in copies.into_iter().flat_map(|copy| [(copy, 1), (copy, 2)]) {
        let repo = shop();
        if commits == 2 {
            repo.commit("Second", &[("src/extra.py", "pass\n")]);
        }
        repo.sampled(json!([placeless()]));
        repo.git(&["checkout", "-q", "main"]);
        repo.commit("Elsewhere", &[("notes.txt", "more\n")]);
        repo.git(&["checkout", "-q", "-b", "copy"]);
        repo.git(copy);
        repo.commit("Copied", &[]);
        repo.review(&["check"]).exits(1).says(MUDDLED);
    }
}

#[test]
fn a_commit_picked_out_of_a_burst_brings_its_threads() {
    let repo = shop();
    let picked = repo.git(&["rev-parse", "HEAD"]);
    repo.commit("Second", &[("src/extra.py", "pass\n")]);
    let report = repo.outside("report.json");
    std::fs::write(&report, json!({"findings": [retry()]}).to_string()).unwrap();
    repo.review(&["reviewers", "add", "model", "--", "cat", report.to_str().unwrap()]).success();
    repo.review(&["run"]).success();
    repo.git(&["checkout", "-q", "-b", "release", "main"]);
    repo.git(&["cherry-pick", "-x", &picked]);
    repo.review(&["check"]).exits(1).says(RETRY);
}

#[test]
fn a_squash_gets_its_threads_when_the_ledger_arrives_after_a_first_look() {
    let repo = shop();
    repo.commit("Second", &[("src/extra.py", "pass\n")]);
    repo.sampled(json!([retry()]));
    let clone = repo.clone_as("clone", &["--branch", "main"]);
    clone.sampled(json!([]));
    clone.git(&["merge", "-q", "--squash", "origin/feat"]);
    clone.commit("Squashed", &[]);
    clone.commit("Go on", &[("notes.txt", "more\n")]);
    assert_states(&clone, &[]);
    fetch_ledger(&clone, &repo);
    assert_states(&clone, &[("open", RETRY)]);
}

#[test]
fn deepening_a_shallow_clone_brings_the_threads_of_its_history() {
    let repo = shop();
    repo.sampled(json!([placeless()]));
    repo.commit("Go on", &[("notes.txt", "more\n")]);
    let clone = repo.clone_as("clone", &["--depth", "1"]);
    clone.git(&["checkout", "-q", "--detach"]);
    fetch_ledger(&clone, &repo);
    assert_states(&clone, &[]);
    clone.git(&["fetch", "-q", "--unshallow"]);
    assert_states(&clone, &[("open", MUDDLED)]);
}

#[test]
fn a_file_that_the_branch_puts_back_is_not_the_default_branchs_doing() {
    let repo = shop();
    edit(&repo, "src/db.py", "+ name +", "+ quote(name) +");
    repo.commit("Quote", &[]);
    repo.linted(json!([]));
    repo.git(&["checkout", "-q", "main", "--", "src/db.py"]);
    repo.commit("Put it back", &[]);
    repo.linted(json!([injection()]));
    repo.review(&["check"]).exits(1);
}

#[test]
fn an_agent_cannot_lower_a_critical_finding_by_linking_it_to_a_high_one() {
    let repo = shop();
    let critical = repo.sampled(json!([{"title": "Cards are stored", "severity": "critical"}]));
    let high = repo.sampled(json!([placeless()]));
    repo.review(&["link", &format!("{critical}/F1"), &format!("{high}/F1"), "-m", "Same"]).exits(2);
    repo.review(&["check", "--fail-on", "critical"]).exits(1);
}

#[test]
fn a_look_alike_beside_a_deleted_defect_is_the_changes_own() {
    let filler = |name: &str| format!("    {name} = rank_{name}({name}, limit=1)\n");
    let file = |above: &str, below: &str| {
        let [a, b, c, d] = ["ledger", "parcel", "price", "token"].map(filler);
        format!("def load(request):\n{a}{above}{b}{c}{below}{d}    return request\n")
    };
    let report = |name: &str, line: u32| json!([{"title": format!("`{name}` is concatenated into the query"), "severity": "high", "path": "a.py", "line": line}]);
    for is_reviewed_between in [true, false] {
        let repo = TestRepo::seeded();
        repo.commit("Start", &[("a.py", &file("", &query_line("raw_old")))]);
        repo.sampled(report("raw_old", 5));
        repo.git(&["checkout", "-q", "-b", "feat"]);
        repo.commit("Delete", &[("a.py", &file("", ""))]);
        if is_reviewed_between {
            repo.sampled(json!([]));
        }
        repo.commit("Query", &[("a.py", &file(&query_line("raw_new"), ""))]);
        repo.sampled(report("raw_new", 3));
        repo.review(&["check"]).exits(1).says("raw_new");
    }
}
