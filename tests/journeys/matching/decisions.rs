//! A decision follows its thread, and gives way only on stored grounds.

use super::*;

#[test]
fn d1_a_dismissal_outlasts_repeats_and_a_false_fix_recurs() {
    let repo = shop();
    let findings = || {
        json!([
            at(&repo, "pay.py", "gateway", "Retry charges twice"),
            at(&repo, "pay.py", "log.info", "Token is logged"),
        ])
    };
    let first = repo.sampled(findings());
    decide(&repo, &first, 1, "false-positive", "the gateway dedupes");
    decide(&repo, &first, 2, "fixed", "surely");
    assert_eq!(repo.states(), ["dismissed Retry charges twice", "resolved Token is logged"]);

    for round in 0..10 {
        edit(&repo, "pay.py", "import db\n", &format!("import db\nimport part{round}\n"));
        let recurrence = entry(&repo, &repo.sampled(findings()), 2);
        if round == 0 {
            assert_eq!(recurrence["relation"], "recurred");
            assert_eq!(recurrence["evidence"], json!([{"kind": "same-code"}]));
            assert_eq!(recurrence["decisions"].as_array().unwrap().len(), 1);
        }
        assert_eq!(repo.states(), ["dismissed Retry charges twice", "open Token is logged"]);
    }

    let request = repo.outside("request.json");
    let script = format!("cat > '{}'; echo '{{\"findings\": []}}'", request.display());
    repo.json(&["reviewers", "add", "model", "--", "sh", "-c", &script]);
    edit(&repo, "pay.py", "range(3)", "range(4)");
    repo.json(&["run"]);
    let request: Value = serde_json::from_slice(&std::fs::read(request).unwrap()).unwrap();
    assert!(request["decided"].to_string().contains("the gateway dedupes"), "{request}");
}

#[test]
fn d3_an_accepted_line_keeps_its_decision_when_only_a_version_changes() {
    let repo = TestRepo::seeded();
    let sarif = |version: &str| {
        json!({"version": "2.1.0", "runs": [{
            "tool": {"driver": {"name": "pins"}},
            "results": [{
                "ruleId": "unpinned", "message": {"text": format!("tool:{version} has no digest")},
                "partialFingerprints": {"line/v1": version},
                "locations": [{"physicalLocation": {
                    "artifactLocation": {"uri": "ci.yml"}, "region": {"startLine": 2},
                }}],
            }],
        }]})
    };
    let mut runs = Vec::new();
    for version in ["1.2.3", "1.2.4", "2.0.0"] {
        repo.commit("Update", &[("ci.yml", &format!("build:\n  image: \"tool:{version}\"\n"))]);
        runs.push(repo.import(&[], &sarif(version)));
        if runs.len() == 1 {
            decide(&repo, &runs[0], 1, "accepted-risk", "our own registry");
        }
        assert_eq!(repo.states(), [format!("dismissed tool:{version} has no digest")]);
    }
}
