//! Caps, the pause after a failure, and the account of what was spent.

use serde_json::json;

use super::model::Reviewed;

const FORTY_CENTS: &str =
    r#"usage=',"usage":{"input_tokens":900,"output_tokens":100,"cost_usd":0.4}'"#;

/// Reviews one commit after another, and returns how many the budget allowed.
fn allowed(budget: &str, habit: &str) -> usize {
    let repo = Reviewed::on_branch();
    repo.configure(&format!("budget = {{ {budget} }}"));
    repo.habit(habit);
    for name in ["a", "b", "c", "d", "e"] {
        repo.commit(name, &[(name, name)]);
        let result = repo.review(&["run"]);
        if result.code != 0 {
            result.exits(3).says("budget-exhausted");
            assert_eq!(repo.state(), "over-budget");
            repo.review(&["wait"]).exits(3).says("budget-exhausted");
            repo.review(&["check"]).exits(3);
            break;
        }
    }
    repo.calls().len()
}

#[test]
fn each_cap_is_hard() {
    assert_eq!(allowed("runs = 2", ""), 2);
    assert_eq!(allowed("tokens = 1000", FORTY_CENTS), 1);
    assert_eq!(allowed("usd = 1.0", FORTY_CENTS), 2);
}

#[test]
fn a_failed_attempt_counts_and_a_duplicate_does_not() {
    let repo = Reviewed::on_branch();
    repo.configure("budget.runs = 2");
    repo.habit("exit 7");
    repo.commit("A", &[("a", "a")]);
    repo.review(&["run"]).exits(3);
    repo.habit("");
    repo.run(&[]);
    assert_eq!(repo.run(&[])["status"], "skipped");
    repo.review(&["run", "--force"]).exits(3).says("not enough runs left for today");
    repo.review(&[]).says("2 of 2 runs today");
}

#[test]
fn a_failed_paid_run_pauses_the_hooks_until_it_is_retried() {
    let repo = Reviewed::on_branch().with_hooks();
    repo.habit("echo quota exceeded >&2; exit 7");
    for name in ["a", "b"] {
        repo.commit(name, &[(name, name)]);
        repo.review(&["wait"]).exits(3).says("quota exceeded");
    }
    repo.review(&[]).says("paused").says("quota exceeded").says("git review run --reviewer model");
    repo.habit("");
    repo.run(&[]);
    repo.commit("C", &[("c", "BUG open\n")]);
    repo.wait();
    repo.commit("D", &[("d", "d")]);
    repo.wait();
    assert_eq!(repo.calls(), ["a", "a b", "c", "d"]);
}

#[test]
fn stats_keep_an_unknown_cost_apart_from_zero() {
    let repo = Reviewed::on_branch();
    let first = repo.reviewed("a", "keep\nBUG one\nBUG two of another kind\n");
    assert_eq!(repo.json(&["stats"])[0]["cost_micros"], json!({"known": null, "unknown_runs": 1}));
    let finding = format!("{}/F1", first["run"].as_str().unwrap());
    repo.json(&["decide", &finding, "false-positive", "-m", "No", "--as", "person"]);
    repo.habit(FORTY_CENTS);
    repo.reviewed("b", "b");
    repo.run(&[]);
    let stats = repo.json(&["stats"])[0].clone();
    let counts =
        ["calls", "calls_saved", "findings", "dismissed", "fixed"].map(|it| stats[it].clone());
    assert_eq!(counts, [2, 1, 2, 1, 0]);
    repo.review(&["stats"]).says("$0.40 + 1 unknown").says("50%");
}
