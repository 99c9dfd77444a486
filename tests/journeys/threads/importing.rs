use super::*;
use crate::support::{BINARY, output};

#[test]
fn a_fix_a_shift_and_a_return_are_each_judged() {
    let repo = shop();
    let first = repo.linted(json!([retry(), token()]));
    assert_eq!(repo.relations(&first), ["new", "new"]);

    edit(&repo, "src/pay.py", "import logging\n", "import logging\nimport time\n");
    edit(&repo, "src/pay.py", "    logging.info(\"connecting with %s\", session.token)\n", "");
    repo.commit("Stop logging the token", &[]);
    assert_eq!(repo.json(&["findings"])[0]["line"], 7, "places follow the code before any run");
    let mut shifted = retry();
    shifted["line"] = 7.into();
    let second = repo.linted(json!([shifted]));
    assert_eq!(repo.relations(&second), ["continuing", "resolved"]);
    assert_states(&repo, &[("open", RETRY), ("resolved", TOKEN)]);

    repo.git(&["revert", "--no-edit", "HEAD"]);
    let third = repo.linted(json!([retry(), token()]));
    assert_eq!(repo.relations(&third), ["continuing", "recurred"]);
    let entries = repo.json(&["reconcile", &third])["entries"].clone();
    assert_eq!(entries[1]["prior"], json!({"run": first, "finding": "F2"}));
    assert_eq!(repo.relations(&second), ["continuing", "resolved"], "a judgment never changes");
}

#[test]
fn the_same_report_for_the_same_snapshot_is_a_duplicate_and_never_clean() {
    let repo = shop();
    let first = repo.sampled(json!([retry()]));
    repo.git(&["commit", "-q", "--amend", "-m", "Reworded"]);
    let again = repo.sampled(json!([retry()]));
    let row = repo.json(&["show", &again]);
    assert_eq!((&row["status"], &row["outcome"]), (&json!("skipped"), &Value::Null));
    assert_eq!(
        (&row["duplicate_of"], &row["findings"][0]["title"]),
        (&json!(first), &json!(RETRY))
    );
    repo.review(&["check"]).exits(1);

    let different = repo.sampled(json!([token()]));
    assert_eq!(repo.json(&["show", &different])["status"], "completed");
    assert_eq!(repo.relations(&different), ["carried", "new"]);
}

#[test]
fn a_log_that_did_not_analyse_is_a_failed_run() {
    let repo = shop();
    repo.linted(json!([token()]));
    repo.commit("Go on", &[("src/pay.py", "pass\n")]);
    let log = json!({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}}]});
    let mut import = repo.command(BINARY);
    import.args(["import", "-", "--reviewer", "lint", "--json"]);
    let run = output(&mut import, &log.to_string()).exits(3).json();
    assert_eq!(run["status"], "failed");
    repo.review(&["reconcile", run["run"].as_str().unwrap()]).exits(3);
    assert_states(&repo, &[("open", TOKEN)]);
    repo.review(&["check"]).exits(3);
}

#[test]
fn bad_input_changes_nothing() {
    let repo = shop();
    repo.write("report.json", r#"{"findings": 3}"#);
    repo.review(&["import", "report.json"]).exits(2);
    repo.review(&["import", "absent.json"]).exits(2).says("absent.json");
    repo.write("report.json", r#"{"findings": []}"#);
    repo.review(&["import", "report.json", "--commit", "nowhere"]).exits(2).says("nowhere");
    assert_eq!(repo.ledger_refs(), "");
}

#[test]
fn code_that_is_moved_and_rewritten_at_once_is_not_resolved() {
    let repo = TestRepo::seeded();
    let unbraced = |path, line| json!([{"title": "Put braces around variables", "rule": "SC2250", "path": path, "line": line}]);
    repo.commit("Add", &[("report.sh", "echo start\nBASE_PATH=\"$BASE_PATH/\"\necho end\n")]);
    repo.linted(unbraced("report.sh", 2));
    let extracted = "normalize() {\n  base_path=\"$base_path/\"\n}\n";
    repo.commit("Extract", &[("report.sh", "echo start\necho end\n"), ("lib.sh", extracted)]);
    assert_eq!(repo.relations(&repo.linted(unbraced("lib.sh", 2))), ["continuing"]);
}

#[test]
fn a_renamed_file_keeps_its_threads() {
    let repo = shop();
    let first = repo.linted(json!([retry()]));
    repo.git(&["mv", "src/pay.py", "src/billing.py"]);
    repo.commit("Rename", &[]);
    assert_eq!(repo.json(&["findings"])[0]["path"], "src/billing.py");
    let mut moved = retry();
    moved["path"] = "src/billing.py".into();
    let entry = repo.json(&["reconcile", &repo.linted(json!([moved]))])["entries"][0].clone();
    assert_eq!((&entry["relation"], &entry["prior"]["run"]), (&json!("continuing"), &json!(first)));
}

#[test]
fn a_thread_that_only_stays_uncertain_is_counted() {
    let repo = shop();
    let mut serious = token();
    serious["severity"] = "high".into();
    repo.linted(json!([serious]));
    let judge = |round: &str| {
        let code = format!("{}# {round}\n", repo.read("src/pay.py").replace("token)", "token, 1)"));
        repo.commit("Configure", &[("ruff.toml", round), ("src/pay.py", &code)]);
        repo.review(&["reconcile", &repo.linted(json!([]))]).success()
    };
    judge("a = 1").says(TOKEN);
    let again = judge("a = 2").says("1 still uncertain");
    assert!(!again.stdout.contains("  uncertain"), "{again}");
}

#[test]
fn a_reverted_line_is_not_taken_for_a_look_alike_that_came_later() {
    let repo = TestRepo::seeded();
    let file = |first: &str, second: &str| {
        let between = "a = store(1)\n    b = check(2)";
        format!("def load(request):\n    {first}\n    {between}\n    {second}\n    c = send(3)\n")
    };
    repo.commit("Load", &[("a.py", &file("x = open(0)", "y = close(4)"))]);
    repo.git(&["checkout", "-q", "-b", "feat"]);
    repo.commit("Query", &[("a.py", &file("x = open(0)", &query("old")))]);
    repo.sampled(json!([{"title": INJECTION, "path": "a.py", "line": 5}]));
    repo.commit("Another", &[("a.py", &file(&query("new"), &query("old")))]);
    repo.sampled(json!([]));
    repo.commit("Take it back", &[("a.py", &file(&query("new"), "y = close(4)"))]);
    repo.sampled(json!([]));
    assert_states(&repo, &[("resolved", INJECTION)]);
}

#[test]
fn a_line_that_an_amend_deletes_has_not_moved_to_a_look_alike_that_was_there_before() {
    let repo = TestRepo::seeded();
    let save = |line: &str| format!("def save(order):\n    c = rank(3)\n{line}    d = send(4)\n");
    repo.commit("Start", &[("a.py", &load_with("")), ("b.py", &save(""))]);
    repo.git(&["checkout", "-q", "-b", "feat"]);
    repo.commit("Query", &[("a.py", &load_with(&query_line("old")))]);
    repo.sampled(json!([{"title": INJECTION, "path": "a.py", "line": 3}]));
    repo.commit("Another", &[("b.py", &save(&query_line("new")))]);
    repo.sampled(json!([]));
    repo.write("a.py", load_with(""));
    repo.git(&["commit", "-qa", "--amend", "--no-edit"]);
    repo.sampled(json!([]));
    assert_states(&repo, &[("resolved", INJECTION)]);
}

#[test]
fn a_fix_by_deletion_holds_beside_a_look_alike_that_came_later() {
    let repo = TestRepo::seeded();
    let file = |first: &str, second: &str| {
        format!(
            "def load(request):\n{first}    a = store(1)\n    b = check(2)\n{second}    c = send(3)\n"
        )
    };
    repo.commit("Load", &[("a.py", &file("", &query_line("old")))]);
    repo.sampled(json!([{"title": INJECTION, "path": "a.py", "line": 4}]));
    repo.commit("Another", &[("a.py", &file(&query_line("new"), &query_line("old")))]);
    repo.sampled(json!([]));
    repo.commit("Delete", &[("a.py", &file(&query_line("new"), ""))]);
    let thread = &repo.json(&["findings", "--all"])[0]["thread"];
    let verdicts = json!([{"thread": thread, "verdict": "fixed", "reason": "It is gone"}]);
    repo.import(&["--reviewer", "model"], &json!({"findings": [], "verdicts": verdicts}));
    assert_states(&repo, &[("resolved", INJECTION)]);
}
