use std::process::Stdio;

use super::*;
use crate::support::BINARY;

fn titles(repo: &TestRepo, filters: &[&str]) -> Vec<String> {
    let threads = repo.json(&[&["findings"], filters].concat());
    threads.as_array().unwrap().iter().map(|it| it["title"].as_str().unwrap().to_owned()).collect()
}

/// As `/tmp` is on macOS.
#[test]
fn a_full_path_may_lead_to_the_repository_through_a_link() {
    let repo = TestRepo::seeded();
    repo.sampled(
        json!([{"title": "Vague", "path": "README.md", "line": 1}, {"title": "No tests"}]),
    );
    git_review::platform::link(&repo.dir, &repo.outside("link")).unwrap();
    let listed = repo.json(&["findings", repo.outside("link/README.md").to_str().unwrap()]);
    assert_eq!((&listed[0]["title"], &listed[1]), (&json!("Vague"), &Value::Null));
    repo.review(&["findings", repo.outside("home").to_str().unwrap()]).exits(2).says("outside");
}

#[test]
fn findings_filters_and_works_from_a_subfolder() {
    let repo = shop();
    let mut ruled = token();
    ruled["rule"] = "LOG1".into();
    repo.linted(json!([injection(), ruled]));
    repo.sampled(json!([retry()]));
    assert_eq!(titles(&repo, &[]), [RETRY, TOKEN, INJECTION], "the branch's own come first");
    assert_eq!(titles(&repo, &["--reviewer", "model"]), [RETRY]);
    assert_eq!(titles(&repo, &["--rule", "log1"]), [TOKEN]);
    assert_eq!(titles(&repo, &["--severity", "high", "--no-inherited"]), [RETRY]);
    assert!(titles(&repo, &["--state", "uncertain,resolved"]).is_empty());
    assert_eq!(titles(&repo, &["-C", "src", "../src/db.py"]), [INJECTION]);
    repo.at(repo.dir.join("src")).review(&["findings", "."]).success().says(" pay.py:6");
    repo.review(&["findings", "../elsewhere"]).exits(2).says("outside");
}

#[test]
fn show_gives_the_code_the_history_and_a_command_that_works() {
    let repo = shop();
    repo.linted(json!([token()]));
    edit(&repo, "src/pay.py", "connecting with", "opening with");
    repo.commit("Reword", &[]);
    repo.linted(json!([token()]));
    let thread = repo.json(&["findings"])[0]["thread"].as_str().unwrap().to_owned();
    let shown = repo.review(&["show", &thread[..6]]).success();
    let shown = shown.says("11 >     logging.info").says(" new ").says(" continuing ").says("{+");
    let command = shown.stdout.lines().last().unwrap().split_once("git review ").unwrap().1;
    repo.review(&command.split(' ').collect::<Vec<_>>()).success();
    assert_states(&repo, &[("dismissed", TOKEN)]);
    repo.review(&["show", "0000ffff"]).exits(2);
}

#[test]
fn two_reviewers_on_one_defect_are_one_row_and_stay_two_threads() {
    let repo = shop();
    let mut alone = token();
    (alone["severity"], alone["line"]) = (retry()["severity"].clone(), json!(1));
    repo.sampled(json!([alone, retry()]));
    repo.import(&["--reviewer", "other"], &json!({"findings": [retry()]}));
    let threads = repo.json(&["findings"]);
    assert_eq!(threads[0]["also"], json!([threads[1]["thread"]]), "agreement ranks it first");
    assert_eq!(threads[2]["title"], TOKEN);

    let title = threads[0]["title"].as_str().unwrap();
    let export = |format| ["export", "--format", format];
    for view in [
        &["findings"][..],
        &["status"],
        &["check", "--fail-on", "low"],
        &export("markdown"),
        &export("github"),
    ] {
        let text = repo.review(view).stdout;
        let rows: Vec<_> = text.lines().filter(|line| line.contains(title)).collect();
        assert!(
            rows.len() == 1 && rows[0].contains("other") && rows[0].contains("model"),
            "{text}"
        );
    }
    repo.review(&["status"]).says("2 open");

    let shown =
        repo.review(&["show", threads[1]["thread"].as_str().unwrap()]).says("Also reported by");
    let command = shown.stdout.lines().last().unwrap().split_once("git review ").unwrap().1;
    let words: Vec<_> = command.split(' ').chain(["--as", "person"]).collect();
    repo.review(&words).success();
    assert_eq!(repo.json(&["findings"]).as_array().unwrap().len(), 1, "the decision covers both");
}

#[test]
fn a_group_counts_once_in_the_backlog_and_among_the_waivers() {
    let repo = shop();
    let report = |findings: serde_json::Value| {
        ["one", "two"].map(|it| repo.import(&["--reviewer", it], &json!({"findings": findings})))
    };
    repo.git(&["checkout", "-q", "main"]);
    repo.commit("Add a backlog", &[("old.py", "result = eval(text)\n")]);
    report(json!([{"title": "Code injection through eval", "path": "old.py", "line": 1}]));
    repo.git(&["checkout", "-q", "-b", "next"]);
    repo.commit("Add a query", &[("new.py", "db.execute(text)\n")]);
    let title = "SQL injection through the text";
    let runs = report(json!([{"title": title, "severity": "high", "path": "new.py", "line": 1}]));
    repo.review(&["status"]).says("1 open").says("Backlog: 1 (");
    let status = repo.json(&["status"]);
    assert_eq!((&status["backlog"], &status["backlog_defects"]), (&json!(2), &json!(1)));

    for (reasons, rows) in [(["A constant", "A constant"], 1), (["A constant", "Only in tests"], 2)]
    {
        for (run, reason) in runs.iter().zip(reasons) {
            let finding = format!("{run}/F1");
            repo.review(&["decide", &finding, "false-positive", "-m", reason, "--as", "person"])
                .success();
        }
        for view in [&["check"][..], &["export", "--format", "markdown"]] {
            let text = repo.review(view).stdout;
            assert_eq!(text.matches(title).count(), rows, "{text}");
        }
        assert_eq!(repo.json(&["check"])["waivers"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_reviewers_text_cannot_steer_the_terminal() {
    let repo = shop();
    let hostile = "Clean\u{1b}[2J\u{1b}]0;title\u{7}\r\u{202e}";
    let run = repo
        .sampled(json!([{"title": hostile, "body": hostile, "rule": hostile, "path": hostile}]));
    repo.review(&["decide", &format!("{run}/F1"), "confirmed", "-m", hostile]).success();
    for command in [&["status"][..], &["findings"], &["reconcile"], &["show", &format!("{run}/F1")]]
    {
        let mut coloured = repo.command(BINARY);
        coloured.args(command).env("CLICOLOR_FORCE", "1");
        let text = crate::support::output(&mut coloured, "").success().says("Clean").stdout;
        assert!(
            !text.contains("\u{1b}[2J") && !text.contains(['\u{7}', '\r', '\u{202e}']),
            "{text:?}"
        );
        assert!(!repo.review(command).stdout.contains('\u{1b}'), "no colour in a pipe");
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_exit_code() {
    let repo = shop();
    repo.sampled(json!([retry()]));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let done =
        repo.command(BINARY).arg("check").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((done.status.code(), done.stderr), (Some(1), Vec::new()));
}

#[test]
fn reads_create_nothing_and_errors_are_json_too() {
    let repo = shop();
    for command in ["status", "findings", "runs", "reconcile"] {
        repo.json(&[command]);
    }
    assert!(!repo.dir.join(".git/review").exists());
    assert!(repo.review(&["show", "--json"]).exits(2).json()["error"].is_string());
    assert!(repo.review(&["decide", "--json"]).exits(2).json()["error"].is_string());
    repo.review(&["triage"]).exits(2).says("terminal");
}

#[test]
fn a_mistyped_path_is_not_a_clean_one() {
    let repo = shop();
    repo.sampled(json!([retry()]));
    repo.review(&["findings", "src/db.py"]).success().says("No threads");
    repo.review(&["findings", "src/pya.py"]).exits(2).says("src/pya.py is not in commit");
}

#[test]
fn deciding_a_thread_gives_the_command_for_its_latest_finding() {
    let repo = shop();
    let run = repo.sampled(json!([retry()]));
    let thread = repo.json(&["findings"])[0]["thread"].as_str().unwrap().to_owned();
    let refused = repo.review(&["decide", &thread, "deferred", "-m", "Later"]).exits(2);
    refused.says(&format!("git review decide {}/F1 deferred", &run[..8]));
}

#[test]
fn status_lists_the_worst_twenty_and_counts_them_all() {
    let repo = shop();
    repo.commit("Many", &[("many.txt", &"line\n".repeat(30))]);
    let finding = |line| {
        let severity = if line % 10 == 0 { "high" } else { "low" };
        json!({"title": "Line", "severity": severity, "path": "many.txt", "line": line})
    };
    repo.linted((1..=30).map(finding).collect());
    let status = repo.json(&[]);
    assert_eq!([&status["open"], &status["blocking"]], [30, 3]);
    let lines = |threads: &Value| -> Vec<Value> {
        threads.as_array().unwrap().iter().map(|it| it["line"].clone()).collect()
    };
    assert_eq!(lines(&status["threads"]), lines(&repo.json(&["findings"]))[..20]);
}
