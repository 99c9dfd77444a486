//! What real tools do with their reports: several in a row, text beside them, and odd places.

use serde_json::Value;

use super::*;

fn result(rule: &str, uri: &str, line: u32, text: &str) -> Value {
    let place = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line}});
    json!({"ruleId": rule, "message": {"text": text}, "locations": [{"physicalLocation": place}]})
}

fn log(tool: &str, results: &[Value], mut run: Value) -> String {
    run["tool"]["driver"]["name"] = tool.into();
    run["results"] = results.into();
    json!({"version": "2.1.0", "runs": [run]}).to_string()
}

fn only(tool: &str, result: Value) -> String {
    summary(&parse(log(tool, &[result], json!({}))).unwrap()).concat()
}

#[test]
fn every_xml_report_is_read_in_its_own_encoding() {
    let report =
        |files: &str| format!("<?xml version=\"1.0\"?>\n<checkstyle>{files}</checkstyle>\n");
    let faulty = report(r#"<file name="api.py"><error line="3" message="Bad"/></file>"#);
    let both = parse(format!("> gradle lint\n{}{faulty}", report(""))).unwrap();
    assert_eq!((summary(&both), both.gaps), (vec!["medium api.py:3 Bad".into()], vec![]));
    assert_eq!(parse(format!("{faulty}<?xml version=\"1.0\"?><pmd/>")).unwrap().gaps.len(), 1);

    let latin = b"<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?><checkstyle><file name=\"a\">\
        <error message=\"f\xfcr\"/></file></checkstyle>";
    assert_eq!(parse(latin).unwrap().findings[0].title, "für");
}

#[test]
fn text_beside_a_report_is_a_gap_if_it_may_stand_for_findings() {
    let (empty, faulty) =
        (log("a", &[], json!({})), log("a", &[result("R", "api.py", 1, "Bad")], json!({})));
    for (text, gaps) in [
        (format!("{empty}\nNo rule could be loaded"), 1),
        (format!("error: no rule could be loaded\n{empty}"), 1),
        (format!("{faulty}\npanic: index out of range"), 1),
        (format!("{faulty}\napi.py:3: error: More"), 1),
        (format!("{faulty}\n{{\"message\": \"More\", \"at\": 3}}"), 1),
        (format!("lint --format sarif\n{empty}\n0 issues."), 0),
        (format!("{faulty}\n1 problem"), 0),
    ] {
        assert_eq!(parse(&text).unwrap().gaps.len(), gaps, "{text}");
    }
}

#[test]
fn rdjson_needs_neither_a_location_nor_a_list() {
    let lines =
        "{\"message\": \"A\", \"severity\": \"ERROR\"}\n{\"message\": \"B\", \"location\": {}}";
    assert_eq!(summary(&parse(lines).unwrap()), ["high -:0 A", "medium -:0 B"]);
    assert_eq!(parse(r#"{"source": {"name": "lint"}}"#).unwrap().findings, []);
}

#[test]
fn a_tools_own_json_is_read_by_its_shape() {
    let eslint = json!([
        {"filePath": "/ci/src/api.py", "messages": [{"ruleId": "a", "severity": 2.0, "message": "Bad", "line": 3}]},
        {"filePath": "/ci/src/pay.py", "messages": []},
    ]);
    let report = parse(eslint.to_string()).unwrap();
    assert_eq!(summary(&report), ["high src/api.py:3 Bad"]);
    assert_eq!((&*report.tool.unwrap().name, report.covered.unwrap().len()), ("eslint", 2));

    let start = json!({"start": {"line": 2, "character": 0}});
    let found = json!({"file": "api.py", "severity": "warning", "message": "Bad", "range": start, "rule": "a"});
    let pyright = json!({"generalDiagnostics": [found], "summary": {}});
    assert_eq!(summary(&parse(pyright.to_string()).unwrap()), ["medium api.py:3 Bad"]);
    assert!(refusal(json!([eslint[0], {"other": 1}]).to_string()).contains("item 2"));
}

#[test]
fn a_notebooks_lines_of_code_become_lines_of_its_file() {
    let file = String::from_utf8(Shop.read(&"n.ipynb".into()).unwrap()).unwrap();
    let line = file.lines().position(|line| line.contains("nope")).unwrap() + 1;
    let expected = format!("high n.ipynb:{line} Bad");
    assert_eq!(only("ruff", result("F821", "n.ipynb", 4, "Bad")), expected);
    assert_eq!(summary(&parse("n.ipynb:cell 4:2:7: error: Bad").unwrap()), [expected]);
    assert_eq!(only("typos", result("R", "n.ipynb", 4, "Bad")), "medium n.ipynb:4 Bad");
}

#[test]
fn a_place_that_is_not_the_codes_is_corrected_or_left_out() {
    let compile_error = result("typecheck", "p.go", 1, ": # shop\n./p.go:5:9: undefined: x");
    assert_eq!(only("golangci-lint", compile_error), "high p.go:5 undefined: x");
    let mut leak = result("generic-api-key", "api.py", 3, "Bad");
    assert_eq!(only("Gitleaks", leak.clone()), "high api.py:3 Bad");
    leak["partialFingerprints"] = json!({"commitSha": "9f31c2a"});
    assert_eq!(only("Gitleaks", leak), "high api.py:0 Bad");
    for (written, read) in [
        ("Makefile", "Makefile:0"),
        ("registry:5000/shop/app:1.2 (debian 12.1)", "registry/shop/app:0"),
        ("shop/app@sha256:9f31", "shop/app:0"),
        ("lib/log-core-2.14.1.jar", "lib/log-core.jar:0"),
        ("file:/", "-:0"),
    ] {
        assert_eq!(
            only("Trivy", result("CVE-2030-1", written, 1, "Bad")),
            format!("medium {read} Bad")
        );
    }
}

#[test]
fn a_path_may_count_from_a_working_directory_a_scanned_folder_or_a_source_root() {
    assert_eq!(
        only("a", result("R", "org/Cart.java", 2, "Bad")),
        "medium core/java/org/Cart.java:2 Bad"
    );
    let (results, expected) = ([result("R", "main.tf", 2, "Bad")], ["medium infra/main.tf:2 Bad"]);
    let started = json!({"invocations": [{"workingDirectory": {"uri": "file:///ci/shop/infra/"}}]});
    assert_eq!(summary(&parse(log("a", &results, started)).unwrap()), expected);
    let scanned = Root { scanned: &["infra".into()], ..root("") };
    assert_eq!(
        summary(&read(log("a", &results, json!({})).as_bytes(), &scanned).unwrap()),
        expected
    );
}

#[test]
fn a_log_tells_its_module_its_rules_and_its_commit() {
    let of = |run: Value| parse(log("a", &[result("R", "api.py", 1, "Bad")], run)).unwrap();
    let category = |id: &str| of(json!({"automationDetails": {"id": id}}));
    assert_eq!(category("lint/infra/7").covered, Some(vec!["infra".into()]));
    assert_ne!(category("/language:go/").tool, category("/language:python/").tool);
    assert_eq!(category("scan/2030-01-01/").tool, category("scan/2030-01-02/").tool);

    let rules = |ids: Value| {
        of(json!({"tool": {"driver": {"rules": ids}}})).limits.rules.map(|it| it.len())
    };
    assert_eq!(
        [rules(json!([{"id": "R"}])), rules(json!([{"id": "R"}, {"id": "S"}]))],
        [None, Some(2)]
    );
    assert_eq!(
        of(json!({"versionControlProvenance": [{"revisionId": "9f31c2a"}]})).commits,
        ["9f31c2a"]
    );
}

#[test]
fn errors_in_a_run_of_their_own_are_a_gap() {
    let errors =
        log("tflint-errors", &[result("application_error", "main.tf", 2, "Bad")], json!({}));
    let report = parse(format!("{errors}\n{}", log("tflint", &[], json!({})))).unwrap();
    assert_eq!((&*report.tool.unwrap().name, &report.gaps[0].path), ("tflint", &None));
}

#[test]
fn a_rules_index_wins_over_a_shared_id_and_sparse_is_not_parse() {
    let rule = |level| json!({"id": "R", "defaultConfiguration": {"level": level}});
    let warning = json!({"message": {"text": "Option --sparse is deprecated"}});
    let run = json!({
        "tool": {"driver": {"rules": [rule("error"), rule("note")]}},
        "invocations": [{"toolExecutionNotifications": [warning]}],
    });
    let mut first = result("R", "api.py", 1, "Bad");
    first["ruleIndex"] = 0.into();
    let report = parse(log("a", &[first], run)).unwrap();
    assert_eq!((report.findings[0].severity, report.gaps), (Severity::High, vec![]));
}
