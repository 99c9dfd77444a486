//! What is flagged is put together at run time, so that this file is itself clean.

use super::*;

fn found(path: &str, content: impl Into<Vec<u8>>) -> Vec<Reported> {
    review([(path.into(), content.into())].into_iter()).findings
}

fn summary(path: &str, content: &str) -> Vec<String> {
    let line =
        |it: Reported| format!("{} {} {}", it.span.unwrap().line, it.severity, it.rule.unwrap());
    found(path, content).into_iter().map(line).collect()
}

fn random(length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..length).map(|_| rng.alphanumeric()).collect()
}

#[test]
fn a_conflict_needs_all_three_markers() {
    let (ours, middle, theirs) = ("<".repeat(7), "=".repeat(7), ">".repeat(7));
    let conflict = format!("a\r\n{ours} HEAD\r\nb\r\n{middle}\r\nc\r\n{theirs} topic\r\n");
    assert_eq!(summary("a.py", &conflict), ["2 high conflict-marker"]);
    assert_eq!(summary("a.md", &format!("```\n{conflict}```\n")), ["3 low conflict-marker"]);
    assert!(found("a.rst", format!("Heading\n{middle}\n{theirs} quoted\n")).is_empty());
}

#[test]
fn a_conflict_that_a_manual_or_a_test_quotes_does_not_block() {
    let conflict = format!("{} a\nb\n{}\nc\n{} d\n", "<".repeat(7), "=".repeat(7), ">".repeat(7));
    for (path, before, after, expected) in [
        ("a.md", "~~~text\n", "~~~\n", Severity::Low),
        ("a.md", "````\n```\n", "```\n````\n", Severity::Low),
        ("a.md", "```\ncode\n```\n", "```\ncode\n```\n", Severity::High),
        ("a.adoc", "Title\n-----\n\n------------\r\n", "------------\r\n", Severity::Low),
        ("a.adoc", "Title\n-----\n", "Other\n-----\n", Severity::High),
        ("t/t1-merge.sh", "cat >expect <<-\\EOF &&\n", "\tEOF\n", Severity::Low),
        ("t/t1-merge.sh", "cat <<EOF\nEOF\n", "cat <<EOF\nEOF\n", Severity::High),
        ("deploy.sh", "cat <<EOF\n", "EOF\n", Severity::High),
        ("tests/test_a.py", "text = '''\n", "'''\n", Severity::Low),
        ("tests/test_a.py", "mask = 1 << BITS\n", "", Severity::High),
        ("merge/testdata/a.go", "", "", Severity::Low),
    ] {
        let findings = found(path, format!("{before}{conflict}{after}"));
        let severities: Vec<_> = findings.iter().map(|it| it.severity).collect();
        assert_eq!(severities, [expected], "{path}: {before}");
    }
}

#[test]
fn a_token_is_critical_and_is_not_in_its_finding() {
    let token = format!("ghp_{}", random(36));
    let source = format!("import os\nTOKEN = '{token}'\n");
    assert_eq!(summary("tests/a.py", &source), ["2 critical committed-secret"]);
    assert!(!format!("{:?}", found("a.py", source.clone())).contains(&token[4..]));
    let utf16: Vec<_> =
        format!("\u{feff}{source}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(found("a.ps1", utf16).len(), 1);
    assert_eq!(found("a.js", format!("// \0\n{source}")).len(), 1);
    let allowed = found("a.py", format!("'{token}' # git-review:allow"));
    assert!(allowed[0].suppressed.is_some());
}

#[test]
fn examples_and_mere_names_raise_no_alarm() {
    let text = format!("AKIAIOSFODNN7EXAMPLE ghp_{} password = 'hunter2'", "x".repeat(36));
    assert_eq!(found("README.md", text), []);
}

#[test]
fn a_private_key_blocks_unless_it_is_test_data() {
    let key = format!("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n", random(64));
    assert_eq!(summary("deploy/id", &key), ["2 critical committed-secret"]);
    for path in ["tests/id", "t/lib-gpg/keyring.gpg"] {
        assert_eq!(summary(path, &key), ["2 low committed-secret"]);
    }
}

#[test]
fn hidden_characters_are_told_from_scripts_and_emoji() {
    for line in
        ["if role != 'user\u{202e} \u{2066}' {", "is_\u{200b}admin = 1", &"\u{e0041}".repeat(9)]
    {
        assert_eq!(summary("a.js", line), ["1 high hidden-unicode"], "{line:?}");
    }
    for line in ["\u{feff}a", "'\u{202b}שלום\u{202c}'", "👩\u{200d}💻 ❤\u{fe0f}", "می\u{200c}خواهم"]
    {
        assert_eq!(found("a.js", line), [], "{line:?}");
    }
}
