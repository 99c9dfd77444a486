//! A thread keeps its identity, and is resolved only on evidence.

use super::*;

const INJECTION: &str = "SQL injection: the name is concatenated into the query";

fn lint(repo: &TestRepo, path: &str, needle: &str, rule: &str) -> Value {
    with(at(repo, path, needle, &format!("Breaks {rule}")), json!({ "rule": rule }))
}

fn import_lint(repo: &TestRepo, report: Value) -> String {
    repo.import(&["--reviewer", "lint", "--exhaustive"], &report)
}

#[test]
fn i1_findings_outside_the_one_analysed_file_are_carried() {
    let repo = shop();
    repo.commit("Add", &[("cart.py", "eval(total)\n")]);
    repo.linted(json!([
        lint(&repo, "pay.py", "SELECT", "S608"),
        lint(&repo, "cart.py", "eval", "S307")
    ]));
    edit(&repo, "cart.py", "eval", "int");
    let run = repo.linted(json!([]));
    assert_eq!(repo.relations(&run), ["carried", "resolved"]);
    assert_eq!(repo.states(), ["open Breaks S608", "resolved Breaks S307"]);
}

#[test]
fn i2_one_verdict_resolves_one_thread_and_silence_resolves_none() {
    let repo = shop();
    repo.git(&["switch", "-qc", "work", "HEAD~"]);
    repo.git(&["branch", "-f", "main", "HEAD"]);
    repo.commit("Take payments", &[("pay.py", PAY)]);
    let first = repo.sampled(json!([
        at(&repo, "pay.py", "gateway", "Retry charges twice"),
        at(&repo, "pay.py", "SELECT", INJECTION),
        at(&repo, "pay.py", "log.info", "Token is logged"),
    ]));
    edit(&repo, "pay.py", "charge(card, amount)\n\n", "charge(card, amount, key=attempt_key)\n\n");
    let verdict = json!({
        "thread": entry(&repo, &first, 1)["thread"], "verdict": "fixed", "reason": "It has a key",
        "path": "pay.py", "quote": "gateway.charge(card, amount, key=attempt_key)",
    });
    repo.import(&["--reviewer", "model"], &json!({"findings": [], "verdicts": [verdict]}));
    for round in ["os", "sys"] {
        edit(&repo, "pay.py", "import db\n", &format!("import db\nimport {round}\n"));
        assert_eq!(repo.relations(&repo.sampled(json!([]))), ["carried"; 2]);
    }
    assert_eq!(repo.states()[2], "resolved Retry charges twice");
    repo.review(&["check"]).exits(1).says("Token is logged").says("SQL injection");
}

#[test]
fn i3_dozens_of_equal_results_keep_their_threads_in_any_order() {
    let repo = TestRepo::seeded();
    let code = |names: std::ops::Range<usize>| -> String {
        names.map(|name| format!("def f{name}(x):\n    assert x\n")).collect()
    };
    let sarif = |lines: Vec<usize>| {
        let result = |line: usize| {
            json!({
                "ruleId": "S101", "message": {"text": "Use of assert"},
                "partialFingerprints": {"hash/v1": "same"},
                "locations": [{"physicalLocation": {
                    "artifactLocation": {"uri": "a.py"}, "region": {"startLine": line},
                }}],
            })
        };
        let results: Vec<Value> = lines.into_iter().map(result).collect();
        json!({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": results}]})
    };
    let threads = || {
        let mut listed = repo.json(&["findings", "--all"]).as_array().unwrap().clone();
        listed.sort_by_key(|thread| thread["line"].as_u64());
        listed.iter().map(|it| (it["thread"].clone(), it["state"].clone())).collect::<Vec<_>>()
    };
    repo.commit("Add", &[("a.py", &code(1..41))]);
    let first = repo.import(&[], &sarif((1..=40).map(|n| 2 * n).collect()));
    decide(&repo, &first, 7, "false-positive", "a test helper");
    let before = threads();
    assert_eq!(before[6].1, "dismissed");

    repo.commit("Add one", &[("a.py", &code(0..41))]);
    let mut lines: Vec<usize> = (1..=41).map(|n| 2 * n).collect();
    fastrand::Rng::with_seed(3).shuffle(&mut lines);
    repo.import(&[], &sarif(lines));
    let after = threads();
    assert_eq!((&after[0].1, &after[1..]), (&json!("open"), &before[..]));
}

#[test]
fn i4_of_two_identical_findings_the_filtered_one_keeps_its_own_fate() {
    let repo = shop();
    let plain = lint(&repo, "pay.py", "SELECT", "S608");
    let filtered = with(plain.clone(), json!({"suppressed": "in the baseline"}));
    let mut story = Vec::new();
    let mut threads = Vec::new();
    for findings in [json!([plain, filtered]), json!([filtered, plain]), json!([plain])] {
        repo.commit("Go on", &[("notes.txt", &story.len().to_string())]);
        for entry in entries(&repo, &repo.linted(findings)) {
            if !threads.contains(&entry["thread"]) {
                threads.push(entry["thread"].clone());
            }
            let thread = threads.iter().position(|it| *it == entry["thread"]).unwrap() + 1;
            let [prior, current] =
                ["prior", "current"].map(|it| entry[it]["finding"].as_str().unwrap_or("--"));
            story.push(format!("thread {thread}: {prior} > {current} {}", entry["relation"]));
        }
    }
    insta::assert_snapshot!(story.join("\n"), @r#"
    thread 1: -- > F1 "new"
    thread 2: -- > F2 "suppressed"
    thread 2: F2 > F1 "suppressed"
    thread 1: F1 > F2 "continuing"
    thread 1: F2 > F1 "continuing"
    "#);
    assert_eq!(repo.states(), ["open Breaks S608", "suppressed Breaks S608"]);
}

#[test]
fn i5_a_rewording_with_a_wider_range_links_and_another_bug_on_its_line_does_not() {
    let repo = shop();
    let first = repo.sampled(json!([at(&repo, "pay.py", "SELECT", INJECTION)]));
    let reworded = "find_user builds its SQL query by concatenation, which allows injection";
    let second = repo.sampled(json!([
        at(&repo, "pay.py", "SELECT", "Selecting every column loads password hashes needlessly"),
        with(at(&repo, "pay.py", "def find_user", reworded), json!({"end_line": 10})),
    ]));
    assert_eq!(entry(&repo, &second, 1)["relation"], "new");
    assert_eq!(entry(&repo, &second, 2)["thread"], entry(&repo, &first, 1)["thread"]);
}

#[test]
fn i6_a_dismissal_does_not_cover_rewritten_code() {
    let repo = TestRepo::seeded();
    repo.commit("Add", &[("a.py", "def run(request):\n    return eval(DEFAULTS)\n")]);
    let first = repo.linted(json!([lint(&repo, "a.py", "eval", "S307")]));
    decide(&repo, &first, 1, "false-positive", "only our own constant");
    edit(
        &repo,
        "a.py",
        "return eval(DEFAULTS)",
        "code = request.body\n    print(eval(code.text, {}))",
    );
    repo.linted(json!([lint(&repo, "a.py", "eval", "S307")]));
    assert_eq!(repo.states(), ["contested Breaks S307"]);
    let thread = entry(&repo, &first, 1)["thread"].clone();
    repo.review(&["show", thread.as_str().unwrap()]).says("only our own constant");
}

#[test]
fn i7_a_fix_in_another_file_resolves_by_a_verdict_or_by_known_coverage() {
    let repo = shop();
    repo.commit("Add", &[("db.py", "def query(sql):\n    return run(sql)\n")]);
    let sampled = repo.sampled(json!([at(&repo, "pay.py", "SELECT", INJECTION)]));
    repo.linted(json!([lint(&repo, "pay.py", "SELECT", "taint")]));
    edit(&repo, "db.py", "run(sql)", "run(escaped(sql))");

    assert_eq!(repo.relations(&repo.linted(json!([]))), ["carried"]);
    let covering = import_lint(&repo, json!({"findings": [], "covered": ["pay.py", "db.py"]}));
    assert_eq!(repo.relations(&covering), ["resolved"]);
    let verdict = json!({
        "thread": entry(&repo, &sampled, 1)["thread"], "verdict": "fixed", "reason": "Escaped",
        "path": "db.py", "quote": "return run(escaped(sql))",
    });
    let run =
        repo.import(&["--reviewer", "model"], &json!({"findings": [], "verdicts": [verdict]}));
    assert_eq!(repo.relations(&run), ["resolved"]);
}

#[test]
fn i8_a_rule_switched_off_or_a_noqa_beside_an_edit_resolves_nothing() {
    for (silencing, state) in [("ruff.toml", "uncertain"), ("noqa", "suppressed")] {
        let repo = shop();
        repo.linted(json!([lint(&repo, "pay.py", "log.info", "G004")]));
        let mut text = PAY.replace("start(user)", "start(user, fresh=True)");
        match silencing {
            "noqa" => text = text.replace("info(token)", "info(token)  # noqa: G004"),
            file => repo.write(file, "lint.ignore = [\"G004\"]\n"),
        }
        repo.commit("Quieten", &[("pay.py", &text)]);
        assert_eq!(repo.relations(&repo.linted(json!([]))), [state]);
        edit(&repo, "pay.py", "fresh=True", "fresh=False");
        import_lint(&repo, json!({"findings": [], "covered": ["pay.py"]}));
        assert_eq!(repo.states(), [format!("{state} Breaks G004")]);
    }
}

#[test]
fn c7_a_quotation_anchors_a_finding_and_one_without_code_is_kept() {
    let repo = shop();
    let findings = json!([
        {"title": "Token is logged", "path": "pay.py", "line": 2, "quote": "log.info(token)"},
        {"title": "No tests at all"},
        {"title": "Weak cipher", "path": "crypto.py", "line": 3},
    ]);
    repo.sampled(findings.clone());
    edit(&repo, "pay.py", "import db\n", "import db\nimport os\n");
    assert_eq!(repo.relations(&repo.sampled(findings)), ["continuing"; 3]);
    let listed = repo.json(&["findings"]);
    let place = |title: &str| {
        let thread = listed.as_array().unwrap().iter().find(|it| it["title"] == title).unwrap();
        json!([thread["path"], thread["line"], thread["anchored"]])
    };
    assert_eq!(place("Token is logged"), json!(["pay.py", 15, true]));
    assert_eq!(place("No tests at all"), json!([null, null, false]));
    assert_eq!(place("Weak cipher"), json!(["crypto.py", 3, false]));
}

#[test]
fn threads_survive_an_amend_whose_old_commit_is_pruned() {
    let repo = TestRepo::seeded();
    repo.git(&["switch", "-qc", "work"]);
    repo.commit("Take payments", &[("pay.py", PAY)]);
    let findings = || {
        json!([lint(&repo, "pay.py", "SELECT", "S608"), lint(&repo, "pay.py", "log.info", "G004")])
    };
    decide(&repo, &repo.linted(findings()), 1, "accepted-risk", "names are ours");
    repo.write("pay.py", format!("# Payments\n\n{PAY}"));
    repo.git(&["commit", "-qa", "--amend", "--no-edit"]);
    repo.git(&["reflog", "expire", "--expire=now", "--all"]);
    repo.git(&["gc", "-q", "--prune=now"]);
    assert_eq!(repo.relations(&repo.linted(findings())), ["continuing"; 2]);
    assert_eq!(repo.states(), ["dismissed Breaks S608", "open Breaks G004"]);
}
