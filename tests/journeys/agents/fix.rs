//! The fix loop, and each way in which it ends.

use std::process::Stdio;

use serde_json::{Value, json};

use super::{add_model, calls, make_fifos};
use crate::support::{BINARY, Output, TestRepo};

/// `report TITLE SEVERITY PATH` prints one finding, at a cost of 25 cents.
const REPORT: &str = r#"report() {
    echo "{\"findings\": [{\"title\": \"$1\", \"severity\": \"$2\", \"path\": \"$3\", \"line\": 1}],
           \"usage\": {\"cost_usd\": 0.25, \"input_tokens\": 90, \"output_tokens\": 10}}"
}
"#;

/// Whichever `bugN.py` there is has a finding, unlike any before it.
const ENDLESS: &str = r#"file=$(ls bug*.py); word=$(cksum < "$file" | tr -d ' ')
report "Fault$word" "$([ "$file" = bug0.py ] && echo high || echo "$later")" "$file""#;
/// Deletes the faulty file, and writes the next.
const NEXT_BUG: &str = r#"n=$(ls bug*.py | tr -dc 0-9); rm bug*.py; n=$((n + 1))
echo "step_$n$n$n = $((n * 7919))" > "bug$n.py"; echo '{"usage": {"cost_usd": 0.5}}'"#;

fn project(branch: &str, reviewer: &str) -> TestRepo {
    let repo = TestRepo::seeded();
    repo.git(&["switch", "-qC", branch]);
    repo.commit("Add a bug", &[("bug0.py", "charge(card, amount)\n")]);
    add_model(&repo, &format!("{REPORT}{reviewer}"));
    repo
}

fn fix(repo: &TestRepo, options: &[&str], fixer: &str) -> Output {
    repo.review(&[&["fix"], options, &["--", "sh", "-c", fixer]].concat())
}

/// The reason in the ledger, and the number of rounds.
fn ending(repo: &TestRepo) -> (Value, usize) {
    let latest = &repo.json(&["fix", "--history"])[0];
    (latest["ending"]["reason"].clone(), latest["rounds"].as_array().unwrap().len())
}

#[test]
fn d4_the_gate_passes_with_a_nit_left_and_the_users_work_is_untouched() {
    for branch in ["feat/pay", "main"] {
        let repo = project(branch, &format!("later=low\n{ENDLESS}"));
        repo.write("bug0.py", "my draft\n");
        repo.git(&["add", "bug0.py"]);
        let mine = || {
            [
                repo.git(&["rev-parse", "HEAD"]),
                repo.git(&["diff", "--cached"]),
                repo.git(&["status", "-s"]),
            ]
        };
        let before = mine();
        let fixer = format!(
            "grep -q bug0.py || exit 9\n{NEXT_BUG}\ngit add -A; git -c user.name=a -c user.email=a@b commit -qm mine"
        );
        let done = fix(&repo, &[], &fixer).success().says("1 new, 1 resolved, 0 came back, $0.75");
        let done = done.says("Starting round 1 on 1 blocker");
        let message = repo.git(&["log", "-1", "--format=%B", "--branches=review-fix/*"]);
        assert!(message.starts_with("Fix \"") && message.contains("- bug0.py"), "{message}");
        assert_eq!((mine(), calls(&repo)), (before, 2));
        assert_eq!(ending(&repo), (json!("gate-passed"), 1));
        assert_eq!(repo.json(&["findings"]).as_array().unwrap().len(), 1);
        repo.review(&["check"]).exits(1);

        repo.git(&["reset", "-q", "--hard"]);
        repo.git(&["merge", "--ff-only", done.stdout.split_whitespace().last().unwrap()]);
        repo.review(&["check"]).success();
        assert_eq!(repo.json(&["findings"])[0]["severity"], "low");
    }
}

#[test]
fn d4_endless_high_findings_use_up_a_budget_that_spans_restarts_and_commits() {
    let repo = project("pay", &format!("later=high\n{ENDLESS}"));
    fix(&repo, &["--rounds", "2"], NEXT_BUG).exits(1).says("needs a person");
    assert_eq!((ending(&repo), calls(&repo)), ((json!("out-of-rounds"), 2), 3));
    fix(&repo, &["--rounds", "2"], NEXT_BUG).exits(1).says("--reset");
    assert_eq!(calls(&repo), 3);
    fix(&repo, &["--rounds", "3"], NEXT_BUG).exits(1).says("round 3: ");
    assert_eq!(calls(&repo), 4);

    repo.commit("Go on by hand", &[("notes.txt", "more\n")]);
    fix(&repo, &["--rounds", "3"], "exit 9").exits(1);
    assert_eq!(ending(&repo), (json!("out-of-rounds"), 3));
    fix(&repo, &["--rounds", "1", "--reset"], NEXT_BUG).exits(1).says("round 1: ");
}

#[test]
fn money_and_tokens_count_the_fixer_and_the_reviews() {
    let repo = project("pay", &format!("later=high\n{ENDLESS}"));
    fix(&repo, &["--max-cost", "1.50"], NEXT_BUG).exits(1);
    assert_eq!(ending(&repo), (json!("out-of-money"), 2));
    fix(&repo, &["--max-tokens", "200", "--reset"], NEXT_BUG).exits(1);
    assert_eq!(ending(&repo).0, "out-of-tokens");
    fix(&repo, &["--max-cost", "NaN"], NEXT_BUG).exits(2);
}

#[test]
fn a_review_that_would_pass_the_cap_does_not_start() {
    let repo = project("pay", &format!("later=high\n{ENDLESS}"));
    let cheap = NEXT_BUG.replace("0.5", "0.06");
    let done = fix(&repo, &["--max-cost", "0.55"], &cheap).exits(1);
    done.says("money is used up (1 round, $0.31)");
    assert_eq!(calls(&repo), 1);
}

#[test]
fn d5_a_reversal_is_flagged_with_both_findings_and_going_back_costs_no_review() {
    let repo = project(
        "pay",
        "if grep -q retry bug0.py; then report 'Do not retry a charge' high bug0.py
         else report 'Retry a failed charge' high bug0.py; fi",
    );
    let flip = "if grep -q retry bug0.py; then echo 'charge(card, amount)'
                else echo 'retry(charge, card, amount)'; fi > next; mv next bug0.py";
    let outcome = fix(&repo, &["--json"], flip).exits(1).json();
    assert_eq!((ending(&repo), calls(&repo)), ((json!("reversal"), 2), 2));
    let title = |side: &str| {
        let [run, finding] =
            ["run", "finding"].map(|it| outcome["ending"][side][it].as_str().unwrap());
        repo.json(&["show", &format!("{run}/{finding}")])["title"].clone()
    };
    assert_eq!(
        [title("first"), title("second")],
        ["Retry a failed charge", "Do not retry a charge"]
    );
    assert_eq!(repo.json(&["runs"])[0]["status"], "skipped");
}

#[test]
fn a_fixer_that_gets_nowhere_ends_the_loop() {
    let cases = [
        ("true", "already-reviewed", 1, 1),
        ("echo more >> notes.txt", "no-progress", 2, 3),
        ("echo half > bug0.py; echo 'no credit' >&2; exit 1", "fixer-failed", 1, 1),
    ];
    for (fixer, reason, rounds, reviews) in cases {
        let repo = project("pay", "report 'Charges twice' high bug0.py");
        fix(&repo, &[], fixer).exits(1);
        assert_eq!((ending(&repo), calls(&repo)), ((json!(reason), rounds), reviews));
    }
}

#[test]
fn a_failed_review_of_a_fix_is_never_a_pass() {
    let repo = project("pay", "[ -e bug0.py ] || exit 1\nreport 'Charges twice' high bug0.py");
    let done = fix(&repo, &[], NEXT_BUG).says("a review did not complete");
    assert_ne!(done.code, 0);
    assert_eq!(ending(&repo), (json!("not-reviewed"), 1));
}

#[test]
fn findings_that_wait_for_a_person_are_not_handed_over() {
    let repo = project("pay", "report 'Charges twice' high bug0.py");
    let run = repo.review(&["run", "--json"]).json()[0]["run"].as_str().unwrap().to_owned();
    repo.review(&["wait"]);
    repo.json(&["decide", &format!("{run}/F1"), "false-positive", "-m", "It is idempotent"]);
    fix(&repo, &[], "exit 9").exits(1).says("git review triage").says("0 rounds");
}

#[test]
fn one_loop_runs_at_a_time_and_a_stopped_round_still_counts() {
    for (signal, reason) in [("-TERM", "interrupted"), ("-KILL", "out-of-rounds")] {
        let repo = project("pay", "report 'Charges twice' high bug0.py");
        make_fifos(&repo, &["started", "never"]);
        let fixer = format!("cd '{}'; echo > started; cat never", repo.outside("").display());
        let mut command = repo.command(BINARY);
        let mut first =
            command.args(["fix", "--", "sh", "-c", &fixer]).stdout(Stdio::null()).spawn().unwrap();
        repo.read("../started");
        fix(&repo, &[], "true").exits(2).says("already working on pay");

        let kill = format!("kill {signal} {}", first.id());
        assert!(repo.command("sh").args(["-c", &kill]).status().unwrap().success());
        first.wait().unwrap();
        if signal == "-KILL" {
            fix(&repo, &["--rounds", "1"], "true").exits(1);
        }
        assert_eq!(ending(&repo), (json!(reason), 1));
    }
}
