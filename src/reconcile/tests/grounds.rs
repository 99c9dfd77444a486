//! What changes a thread's code hash, and so contests a dismissal.

use super::*;

fn contests(text: &str, from: &str, to: &str) -> bool {
    let mut project = Project::with(&[("a.py", text)]);
    project.lint("eval");
    let code_hash = project.threads[0].code_hash;
    project.write("a.py", &text.replace(from, to));
    assert_eq!(project.lint("eval"), ["continuing"], "{to}");
    let has_grounds = project.evidence().iter().any(|evidence| {
        matches!(
            evidence,
            Evidence::CodeChanged
                | Evidence::RedactedLineChanged
                | Evidence::SeverityRose { .. }
                | Evidence::NewEvidence
        )
    });
    assert_eq!(has_grounds, project.threads[0].code_hash != code_hash);
    has_grounds
}

#[test]
fn trivial_edits_contest_nothing() {
    assert!(!contests(LOAD, "body", "payload"));
    assert!(!contests(LOAD, "strip())", "strip())  # as it came"));
    assert!(!contests(LOAD, "    return order", "    return order or {}"));
    assert!(!contests("eval(get('lib-1.2.3.py'))\n", "1.2.3", "1.3.0"));
}

#[test]
fn edits_of_substance_do() {
    assert!(contests(LOAD, "body.strip()", "request.query"));
    assert!(contests("def f(given):\n    eval(DEFAULT)\n", "DEFAULT", "given"));
    assert!(contests("def f():\n    eval(DEFAULT)\n", "DEFAULT", "user_input"));
    assert!(contests("eval('x')\n", "'x'", "x"));
    assert!(contests("eval(get('127.0.0.1'))\n", "127.0.0.1", "0.0.0.0"));
}

#[test]
fn a_redacted_line_contests_when_it_changes_at_all() {
    let key = |last: char| format!("AKIA{}Q7ZP4RTX2MWB5KC{last}", "");
    let text = format!("import os\neval(login('{}'))\n", key('D'));
    assert!(!contests(&text, "import os", "import sys\nimport os"));
    assert!(contests(&text, &key('D'), &key('E')));
}

#[test]
fn one_change_contests_once_whether_or_not_it_is_reported() {
    let mut project = sampled_shop();
    project.edit("shop.py", "body.strip()", "body.strip() + request.query");
    assert_eq!(project.sampled(vec![]), ["uncertain"]);
    assert_eq!(project.evidence(), [&Evidence::CodeChanged]);
    let code_hash = project.threads[0].code_hash;
    assert_eq!(project.sampled(vec![project.remark("eval", INJECTION)]), ["continuing"]);
    assert_eq!(project.threads[0].code_hash, code_hash);
}

#[test]
fn a_quotation_of_other_code_is_new_evidence_and_a_rewording_is_not() {
    let mut project = sampled_shop();
    project.dismiss(0);
    let reworded = project.remark("eval", "Code injection: eval runs the body of the request");
    project
        .sampled(vec![Reported { quote: Some("eval(body.strip())".into()), ..reworded.clone() }]);
    assert_eq!(project.threads[0].code_hash, project.decisions[0].code_hash);

    let (same_as, quote) = (Some(project.threads[0].id().to_string()), "line.price * line.count");
    let insisting = Reported { same_as, quote: Some(quote.into()), ..reworded };
    assert_eq!(project.sampled(vec![insisting]), ["continuing"]);
    assert!(project.evidence().contains(&&Evidence::NewEvidence));
    assert_eq!(project.entries[0].detail.as_ref().unwrap().decisions, [project.decisions[0].id]);
}

#[test]
fn a_model_lowers_a_severity_only_once_the_code_has_changed() {
    let mut project = sampled_shop();
    let mild = |project: &Project| {
        vec![Reported { severity: Severity::Low, ..project.remark("eval", INJECTION) }]
    };
    let mut linted = project.clone();
    linted.linted(mild(&linted));
    assert_eq!(linted.threads[0].severity, Severity::Low);

    project.sampled(mild(&project));
    assert_eq!(project.threads[0].severity, Severity::High);
    assert!(project.evidence().contains(&&Evidence::SeverityKept { reported: Severity::Low }));
    project.edit("shop.py", "body.strip()", "body.strip(), {}");
    project.sampled(mild(&project));
    assert_eq!(project.threads[0].severity, Severity::Low);
}
