//! The second look, with a script for the judge.

use super::*;

const CODE: &str = "def pay(card):\n    key = make_key()\n    charge(card, key)\n\n\ndef login(user):\n    log(user.token)\n\n\ndef make_key():\n    return 1\n";

/// The judge keeps its requests, and says the same to every question.
fn set_judge(repo: &TestRepo, settings: &str) {
    let script = r#"cat > ~/request; cat ~/request >> ~/requests; echo >> ~/requests
verdicts=$(grep -o '"id":"[0-9a-f+]*","findings"' ~/request | cut -d'"' -f4 |
    sed "s/.*/{\"thread\": \"&\", \"verdict\": \"$(cat ~/verdict)\", \"reason\": \"I looked\"}/" | paste -sd, -)
echo "{\"findings\": [], \"verdicts\": [$verdicts], \"usage\": {\"cost_usd\": 0.01}}""#;
    let command = json!(["sh", "-c", script]);
    let table = format!("[reviewers.sage]\ncommand = {command}\noptional = true\n{settings}");
    repo.write(".git/reviews.toml", format!("judge = 'sage'\n{table}"));
}

fn recheck(repo: &TestRepo, verdict: &str, addresses: &[&str]) -> Value {
    std::fs::write(repo.outside("home/verdict"), verdict).unwrap();
    repo.json(&[&["recheck"], addresses].concat())
}

fn reviewed() -> (TestRepo, String) {
    let repo = TestRepo::seeded();
    repo.commit("Pay", &[("pay.py", CODE)]);
    let finding =
        |title, line| json!({"title": title, "severity": "high", "path": "pay.py", "line": line});
    let run = repo.sampled(json!([finding(RETRY, 3), finding(TOKEN, 7)]));
    set_judge(&repo, "");
    (repo, run)
}

fn commit_edit(repo: &TestRepo, from: &str, to: &str) {
    edit(repo, "pay.py", from, to);
    repo.commit("Edit", &[]);
}

#[test]
fn a_fix_is_resolved_in_the_judges_name_and_comes_back_when_it_is_reverted() {
    let (repo, run) = reviewed();
    commit_edit(&repo, "user.token", "user.name");
    repo.sampled(json!([]));
    assert_states(&repo, &[("open", RETRY), ("uncertain", TOKEN)]);
    let rechecked = recheck(&repo, "fixed", &[]);
    assert_eq!(
        (&rechecked["calls"], &rechecked["usage"]["cost_micros"]),
        (&json!(1), &json!(10_000))
    );
    assert_states(&repo, &[("open", RETRY), ("resolved", TOKEN)]);
    repo.review(&["show", &format!("{run}/F2")]).says("rechecked by sage: fixed").says("I looked");

    let request: Value =
        serde_json::from_slice(&std::fs::read(repo.outside("home/request")).unwrap()).unwrap();
    assert_eq!(
        (&request["open"][0]["title"], &request["paths"]),
        (&json!(TOKEN), &json!(["pay.py"]))
    );
    let code = |side: &str| request["questions"][0]["findings"][0][side]["code"].clone();
    assert_eq!(code("then"), "6|def login(user):\n7|    log(user.token)\n");
    assert_eq!(code("now"), "6|def login(user):\n7|    log(user.name)\n");

    repo.git(&["revert", "--no-edit", "HEAD"]);
    assert_states(&repo, &[("open", RETRY), ("open", TOKEN)]);
}

#[test]
fn a_confirmed_thread_stays_open_at_todays_code_until_that_changes_again() {
    let (repo, run) = reviewed();
    commit_edit(&repo, "log(user.token)", "audit(user)\n    log(user.token, level=2)");
    repo.sampled(json!([]));
    recheck(&repo, "present", &[]);
    repo.commit("Other", &[("other.py", "x = 1\n")]);
    repo.sampled(json!([]));
    assert_states(&repo, &[("open", RETRY), ("open", TOKEN)]);
    assert_eq!(recheck(&repo, "fixed", &[])["calls"], 0);
    let listed = repo.json(&["findings"]);
    assert!(
        listed[1]["line"] == 8 && listed[1]["excerpt"].to_string().contains("level=2"),
        "{listed}"
    );

    repo.review(&["purge", &format!("{run}/F2"), "--yes"]).success();
    assert!(!repo.json(&["findings"]).to_string().contains(TOKEN));
}

#[test]
fn fixed_resolves_only_where_something_that_bears_on_the_thread_has_changed() {
    let (repo, run) = reviewed();
    let both = ["F1", "F2"].map(|it| format!("{run}/{it}"));
    let both = both.each_ref().map(String::as_str);
    commit_edit(&repo, "    log(", "    # This is safe now.\n    log(");
    assert_eq!(recheck(&repo, "fixed", &[])["calls"], 0);
    assert_eq!(recheck(&repo, "fixed", &both)["answers"][0]["effect"], "nothing-changed");
    assert_states(&repo, &[("open", RETRY), ("open", TOKEN)]);

    repo.commit("Once", &[("gateway.py", "def charge(card, key):\n    once(card, key)\n")]);
    recheck(&repo, "fixed", &both);
    assert_states(&repo, &[("resolved", RETRY), ("open", TOKEN)]);
}

#[test]
fn no_clone_pays_twice_and_an_old_answer_does_not_overrule_a_person() {
    let (repo, run) = reviewed();
    commit_edit(&repo, "make_key()\n    charge", "card.key\n    charge");
    assert_eq!(recheck(&repo, "unsure", &[])["calls"], 1);
    commit_edit(&repo, "def pay", "import os\n\n\ndef pay");
    let origin = repo.with_origin();
    repo.review(&["sync"]).success();
    let clone = origin.clone_as("clone", &[]);
    clone.review(&["sync"]).success();
    set_judge(&clone, "");
    let (refs, again) = (clone.ledger_refs(), recheck(&clone, "fixed", &[]));
    assert_eq!((&again["calls"], &again["answers"][0]["reused"]), (&json!(0), &json!(true)));
    assert_eq!(clone.ledger_refs(), refs);

    commit_edit(&repo, "card.key", "card.nonce");
    recheck(&repo, "fixed", &[]);
    decide(&repo, &run, "F1", "reopened");
    assert_eq!(recheck(&repo, "fixed", &[])["calls"], 0);
    assert_states(&repo, &[("open", RETRY), ("open", TOKEN)]);
}

#[test]
fn nothing_is_sent_without_a_judge_or_a_budget_or_about_excluded_files() {
    let (repo, run) = reviewed();
    commit_edit(&repo, "user.token", "user.name");
    repo.write(".git/reviews.toml", repo.read(".git/reviews.toml").replace("judge = 'sage'", ""));
    assert_eq!(recheck(&repo, "fixed", &[])["without_judge"], 1);
    repo.review(&["recheck", &format!("{run}/F2")]).exits(2).says("no judge");
    set_judge(&repo, "exclude = ['pay.py']");
    assert_eq!(recheck(&repo, "fixed", &[])["without_judge"], 1);
    assert!(!repo.outside("home/requests").exists());

    set_judge(&repo, "budget.runs = 1");
    recheck(&repo, "unsure", &[]);
    commit_edit(&repo, "user.name", "user.id");
    repo.review(&["recheck"]).exits(3).says("budget");
}

#[test]
fn the_worker_rechecks_after_a_run() {
    let (repo, _) = reviewed();
    commit_edit(&repo, "user.token", "user.name");
    std::fs::write(repo.outside("home/verdict"), "fixed").unwrap();
    repo.json(&["run"]);
    assert_states(&repo, &[("open", RETRY), ("resolved", TOKEN)]);
}

#[test]
fn a_doubtful_pair_becomes_one_thread_or_two_and_no_blocker_inherits_a_dismissal() {
    let (first, second) = (
        "The retry loop can charge a card twice",
        "A card is charged again when the gateway times out",
    );
    for (verdict, is_dismissed, expected) in [
        ("same", false, vec![("open", second)]),
        ("different", false, vec![("open", first), ("open", second)]),
        ("same", true, vec![("dismissed", first), ("uncertain", second)]),
    ] {
        let repo = shop();
        let finding =
            |title| json!([{"title": title, "severity": "high", "path": "src/pay.py", "line": 6}]);
        let run = repo.sampled(finding(first));
        if is_dismissed {
            decide(&repo, &run, "F1", "false-positive");
        }
        repo.sampled(finding(second));
        assert!(repo.states().contains(&format!("uncertain {second}")), "{:?}", repo.states());
        set_judge(&repo, "");
        recheck(&repo, verdict, &[]);
        assert_states(&repo, &expected);
    }
}
