//! The HTML page in Chromium. `page.cjs` holds what is expected of it.

use super::*;

fn browse(repo: &TestRepo, scenario: &str, options: &[&str], facts: &Value) {
    let mut node = repo.command("node");
    let tools = PathBuf::from(std::env::var_os("TOOLS").unwrap());
    node.env("NODE_PATH", tools.join("interchange/node_modules"));
    node.arg(project("tests/external/interchange/page.cjs"));
    node.arg(which::which("chromium").unwrap()).arg(scenario).arg(export(repo, "html", options));
    output(node.arg(facts.to_string()), "").success();
}

#[test]
fn the_page_works_with_ten_thousand_threads() {
    let repo = TestRepo::seeded();
    let source: String = (1..=10_000).map(|line| format!("step_{line}()\n")).collect();
    repo.commit("Add", &[("a.py", &source)]);
    let slight = |line| json!({"title": format!("Call step_{line}.go is slow"), "severity": "low", "path": "a.py", "line": line});
    repo.linted((2..=10_000).map(slight).collect());
    let hostile = "</script><img src=x onerror=\"window.ran=1\">";
    let finding =
        json!({"title": hostile, "body": hostile, "severity": "high", "path": "a.py", "line": 1});
    let run = repo.import(
        &["--reviewer", "model"],
        &json!({"findings": [finding], "usage": {"cost_usd": 1.5}}),
    );
    repo.json(&["decide", &format!("{run}/F1"), "confirmed", "-m", "Seen it happen"]);
    browse(&repo, "large", &[], &json!({"hostile": hostile}));
}

/// It has a backlog, a blocker that was reworded, a waiver, a fix, a doubt, and a reviewer
/// that has not run.
fn busy_branch() -> TestRepo {
    let repo = TestRepo::from_script("shop.sh");
    let long = "very_long_name_".repeat(12);
    let at = |title: &str, severity: &str, path: &str, line: u32| json!({"title": title, "severity": severity, "path": path, "line": line});
    let (old, wide) =
        (at("Query is built by hand", "critical", "src/db.py", 2), format!("{long}.py"));
    repo.git(&["switch", "-q", "main"]);
    repo.linted(json!([old]));
    repo.git(&["switch", "-q", "-"]);
    repo.git(&["branch", "-m", &long]);
    repo.commit("Widen", &[(&wide, &format!("{long}({long})\n"))]);
    let slight = at(&long, "low", &wide, 1);
    repo.linted(json!([old, slight, at("Token is logged", "medium", "src/pay.py", 11)]));
    let again = at("Charged again after a timeout", "high", "src/pay.py", 4);
    let first = repo
        .sampled(json!([at("Retry can charge the card twice", "high", "src/pay.py", 6), again]));
    let [original, duplicate] = ["F1", "F2"].map(|it| format!("{first}/{it}"));
    repo.json(&[
        "decide",
        &duplicate,
        "duplicate",
        "--of",
        &original,
        "-m",
        "One cause",
        "--as",
        "person",
    ]);

    repo.commit(
        "Log less",
        &[("src/pay.py", &repo.read("src/pay.py").replace("session.token", "session.name"))],
    );
    repo.linted(json!([old, slight]));
    let mut reworded = at("Retry may charge a card twice", "high", "src/pay.py", 6);
    reworded["body"] = "Return early:\n```python\nif paid:\n    return\n```\nThat is all.".into();
    reworded["edits"] =
        json!([{"old": "gateway.charge(card, amount)", "new": "gateway.charge_once(card)"}]);
    repo.import(
        &["--reviewer", "model"],
        &json!({"findings": [reworded], "usage": {"cost_usd": 0.004}}),
    );
    for title in [
        "Errors from the gateway are swallowed and never reach the caller",
        "Gateway errors are not reported",
    ] {
        repo.import(&["--reviewer", "prose"], &json!({"findings": [{"title": title}]}));
    }
    repo.review(&["reviewers", "add", "slow-reviewer-with-a-very-long-name", "--", "true"])
        .success();
    repo
}

#[test]
fn the_page_says_what_status_and_check_say_with_any_filter() {
    let repo = busy_branch();
    let facts = json!({"status": repo.json(&[]), "check": repo.review(&["check", "--json"]).exits(1).json()});
    browse(&repo, "branch", &[], &facts);
    browse(&repo, "filtered", &["--reviewer", "lint"], &facts);
}
