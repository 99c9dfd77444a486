//! SARIF's defaults, references and ways to say that it did not analyse.

use serde_json::Value;

use super::*;

fn log(runs: Value) -> String {
    json!({"version": "2.1.0", "runs": runs}).to_string()
}

fn run(tool: &str, results: Value) -> Value {
    json!({"tool": {"driver": {"name": tool}}, "results": results})
}

fn at(uri: &str) -> Value {
    json!([{"physicalLocation": {"artifactLocation": {"uri": uri}}}])
}

fn said(text: &str, mut rest: Value) -> Value {
    rest["message"] = json!({"text": text});
    rest
}

#[test]
fn only_an_empty_list_of_results_is_clean() {
    assert_eq!(parse(log(json!([run("a", json!([]))]))).unwrap().gaps, []);
    for runs in [json!(null), json!([]), json!([run("a", json!(null))]), json!([{}])] {
        failure(&log(runs));
    }
    failure(r#"{"version": "2.1.0"}"#);
    assert!(refusal(r#"{"version": "1.0.0", "runs": []}"#).contains("SARIF 1.0.0"));
}

#[test]
fn a_breakdown_is_a_failure_or_with_findings_a_gap() {
    let error = json!([said("Out of memory", json!({"level": "error"}))]);
    for invocation in
        [json!({"executionSuccessful": false}), json!({"toolExecutionNotifications": error})]
    {
        let mut run = run("a", json!([]));
        run["invocations"] = json!([invocation]);
        failure(&log(json!([run])));
        run["results"] = json!([said("Bug", json!({}))]);
        assert_eq!(parse(log(json!([run]))).unwrap().gaps[0].path, None);
    }
}

#[test]
fn an_error_about_one_file_is_a_gap_there() {
    let mut run = run("ESLint", json!([]));
    let error = said("Parsing error", json!({"level": "error", "locations": at("src/api.py")}));
    run["invocations"] =
        json!([{"executionSuccessful": false, "toolConfigurationNotifications": [error]}]);
    let gaps = parse(log(json!([run]))).unwrap().gaps;
    assert_eq!(
        gaps.iter().map(|gap| gap.path.clone()).collect::<Vec<_>>(),
        [Some("src/api.py".into())]
    );
}

#[test]
fn c6_a_warning_is_a_gap_only_if_it_says_that_the_tool_gave_up() {
    let gaps = |warning: Value| {
        let mut run = run("a", json!([]));
        run["invocations"] =
            json!([{"executionSuccessful": true, "toolExecutionNotifications": [warning]}]);
        parse(log(json!([run]))).unwrap().gaps.into_iter().map(|gap| gap.path).collect::<Vec<_>>()
    };
    let there = [Some("api.py".into())];
    assert_eq!(gaps(said("Could not parse it", json!({"locations": at("api.py")}))), there);
    assert_eq!(
        gaps(said("Syntax error at line api.py:1:\n `(`", json!({"level": "warning"}))),
        there
    );
    assert_eq!(gaps(said("Rule A is deprecated", json!({}))), []);
    assert_eq!(gaps(said("Parsed", json!({"level": "note", "locations": at("api.py")}))), []);
}

#[test]
fn what_is_no_problem_is_left_out_and_what_is_silenced_is_marked() {
    let results = json!([
        said("passed", json!({"kind": "pass"})),
        said("gone", json!({"baselineState": "absent"})),
        said("undecided", json!({"kind": "review"})),
        said("live", json!({"suppressions": [{"kind": "external", "status": "underReview"}]})),
        said("silenced", json!({"suppressions": [{"kind": "inSource", "justification": "Safe"}]})),
    ]);
    let report = parse(log(json!([run("a", results)]))).unwrap();
    assert_eq!(summary(&report), ["low -:0 undecided", "medium -:0 live", "medium -:0 silenced"]);
    let reasons: Vec<_> = report.findings.iter().map(|it| it.suppressed.as_deref()).collect();
    assert_eq!(reasons, [None, None, Some("Safe")]);
}

#[test]
fn a_level_comes_from_the_score_the_result_the_override_or_the_rule() {
    let rule = |id| json!({"id": id, "defaultConfiguration": {"level": "note"}});
    let scored = json!({"id": "S", "properties": {"security-severity": "9.1"}});
    let run = json!({
        "tool": {"driver": {"name": "a", "rules": [rule("A"), rule("B")]}, "extensions": [{"rules": [scored]}]},
        "invocations": [{"ruleConfigurationOverrides": [
            {"descriptor": {"index": 1}, "configuration": {"level": "error"}},
        ]}],
        "results": [
            said("score", json!({"rule": {"index": 0, "toolComponent": {"index": 0}}})),
            said("own", json!({"ruleId": "B", "level": "none"})),
            said("override", json!({"ruleId": "B"})),
            said("rule", json!({"ruleId": "A/sub", "ruleIndex": -1})),
        ],
    });
    let expected = ["critical -:0 score", "info -:0 own", "high -:0 override", "low -:0 rule"];
    assert_eq!(summary(&parse(log(json!([run]))).unwrap()), expected);
}

#[test]
fn ruffs_errors_are_graded_by_rule() {
    let rules = ["F821", "B006", "E501", "invalid-syntax"];
    let results = rules
        .map(|id| said(id, json!({"ruleId": id, "level": "error", "locations": at("api.py")})));
    let report = parse(log(json!([run("ruff", json!(results))]))).unwrap();
    let severities: Vec<_> = report.findings.iter().map(|it| it.severity.as_str()).collect();
    assert_eq!(severities, ["high", "medium", "low", "high"]);
    assert_eq!(report.gaps.len(), 1);
}

#[test]
fn templates_are_filled_once() {
    let message = json!({"text": "{{{0}}} {1} {9} {", "arguments": ["{1}", "b"]});
    let report = parse(log(json!([run("a", json!([{"message": message}]))]))).unwrap();
    assert_eq!(report.findings[0].title, "{{1}} b {9} {");
}

#[test]
fn artifacts_declare_coverage_only_if_they_include_clean_files() {
    let covered = |uris: &[&str]| {
        let mut run = run("a", json!([said("Bug", json!({"locations": at("api.py")}))]));
        run["artifacts"] = uris.iter().map(|uri| json!({"location": {"uri": uri}})).collect();
        parse(log(json!([run]))).unwrap().covered
    };
    assert_eq!(covered(&["api.py"]), None);
    assert_eq!(covered(&["api.py", "a%20b.py"]), Some(vec!["api.py".into(), "a b.py".into()]));
}

#[test]
fn several_runs_keep_their_order_and_one_without_results_is_a_gap() {
    let one = |tool, text| run(tool, json!([said(text, json!({}))]));
    let report =
        parse(log(json!([one("b", "First"), run("c", json!(null)), one("a", "Second")]))).unwrap();
    assert_eq!(summary(&report), ["medium -:0 First", "medium -:0 Second"]);
    let tool = report.tool.unwrap();
    assert_eq!((&*tool.name, &*tool.version.unwrap()), ("a", "+ b + c"));
    assert_eq!(report.gaps.len(), 1);
}
