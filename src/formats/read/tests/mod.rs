//! What every format has in common: recognition, encodings, failure and limits.

mod lines;
mod paths;
mod sarif;
mod tools;

use std::path::Path;

use serde_json::json;

use super::*;
use crate::model::{RepoPath, Severity};

const FILES: &[&str] = &[
    "src/pay.py",
    "src/api.py",
    "src/lib.rs",
    "api.py",
    "a b.py",
    "50%25.py",
    "Makefile",
    "n.ipynb",
    "p.go",
    "main.tf",
    "infra/main.tf",
    "core/java/org/Cart.java",
];

macro_rules! samples {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../../../../tests/journeys/interchange/samples/", $name)))),+]
    };
}

const SAMPLES: [(&str, &str); 9] = samples!(
    "report.sarif",
    "native.json",
    "rdjson.json",
    "rdjsonl.jsonl",
    "gitlab.json",
    "shellcheck.json",
    "cargo.jsonl",
    "checkstyle.xml",
    "plain.txt"
);

fn root(prefix: &str) -> Root<'static> {
    Root { prefix: prefix.into(), ..Root::new(Path::new("/home/ann/shop"), &Shop) }
}

struct Shop;

impl ReviewedFiles for Shop {
    fn has(&self, path: &RepoPath) -> bool {
        FILES.contains(&path.as_str())
    }

    fn read(&self, path: &RepoPath) -> Option<Vec<u8>> {
        let cell = |kind, source| json!({"cell_type": kind, "source": source});
        let cells = [
            cell("code", json!(["x = 1\n"])),
            cell("markdown", json!(["# Title"])),
            cell("code", json!(["%%bash\n", "ls"])),
            cell("code", json!(["y = 2\n", "print(nope)"])),
        ];
        (path.as_str() == "n.ipynb").then(|| format!("{:#}", json!({"cells": cells})).into())
    }

    fn all(&self) -> Vec<RepoPath> {
        FILES.iter().map(|it| RepoPath::from(*it)).collect()
    }
}

fn parse(text: impl AsRef<[u8]>) -> Result<Report> {
    read(text.as_ref(), &root(""))
}

fn summary(report: &Report) -> Vec<String> {
    let line = |it: &crate::model::Reported| {
        let path = it.path.as_ref().map_or("-", RepoPath::as_str);
        format!("{} {path}:{} {}", it.severity, it.span.map_or(0, |span| span.line), it.title)
    };
    report.findings.iter().map(line).collect()
}

#[track_caller]
fn failure(text: &str) -> String {
    match parse(text) {
        Ok(_) | Err(ReadError::Unreadable(_)) => panic!("no failure: {text}"),
        Err(error) => error.to_string(),
    }
}

#[track_caller]
fn refusal(text: impl AsRef<[u8]>) -> String {
    let Err(ReadError::Unreadable(error)) = parse(text) else { panic!("not refused") };
    error.message
}

#[test]
fn every_format_gives_the_same_findings_however_it_is_saved() {
    let expected = ["high src/pay.py:2 Undefined name café", "medium src/api.py:1 Unused import"];
    for (name, text) in SAMPLES {
        let marked = format!("\u{feff}\n{}\n", text.replace('\n', "\r\n\r\n"));
        let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), marked.as_bytes(), &utf16] {
            let report = parse(bytes).unwrap_or_else(|error| panic!("{name}: {error}"));
            assert_eq!(summary(&report), expected, "{name}");
            assert_eq!(report.gaps, [], "{name}");
            assert_eq!(report.kind == ReviewerKind::Sampled, name == "native.json");
        }
    }
}

#[test]
fn no_cut_off_document_is_a_whole_review() {
    // Lists of lines have no mark at their end.
    for (name, text) in
        SAMPLES.iter().filter(|(name, _)| !["plain.txt", "rdjsonl.jsonl"].contains(name))
    {
        for length in 0..text.trim_end().len() {
            let report = parse(&text.as_bytes()[..length]);
            assert!(!report.is_ok_and(|report| report.gaps.is_empty()), "{name} cut at {length}");
        }
    }
}

#[test]
fn c4_nothing_a_notice_an_error_or_half_a_report_is_a_failure() {
    assert_eq!(failure(" \n"), "the output is empty");
    assert!(failure("You have reached your quota.\nTry later.").ends_with("reached your quota."));
    assert!(failure("12:30:45: slow down\napi.example.com:443: refused").contains("no report"));
    assert!(failure(r#"{"type": "error", "message": "overloaded"}"#).contains("overloaded"));
    assert!(failure("{\"findings\": []}\n{\"error\": {\"code\": 429}}").contains("429"));
    assert!(failure(r#"{"findings": [], "error": "no key"}"#).contains("no key"));
    assert!(failure(r#"{"findings": [{"title": "Half"#).contains("cut off"));
    assert!(failure(r#"{"findings": null}"#).contains("null"));
}

#[test]
fn c5_only_the_findings_decide() {
    let report = r#"{"findings": [{"title": "Bug"}]}"#;
    for text in [
        format!("{report}\nNo issues found."),
        format!("{report} LGTM"),
        format!("<think>\n{report}\n</think>\n{report}"),
        format!("Here it is:\n```json\n{report}\n```\nAll clear."),
        format!("In\n{{\"a\": b}}\nthe form is\n```\n{{\"findings\": []}}\n```\nand so\n{report}"),
    ] {
        assert_eq!(summary(&parse(&text).unwrap()), ["medium -:0 Bug"], "{text}");
        assert_eq!(read_answer(&text, &root("")).unwrap().findings.len(), 1);
    }
    failure("I looked at it all.\nsrc/pay.py:2: seems fine\nSo I answer {\"findings\": []}.");
    assert!(matches!(read_answer("src/pay.py:2: a bug", &root("")), Err(ReadError::NoReport(_))));
    failure("<think>\n{\"findings\": []}\n</think>\nThere is a serious bug.");
    assert!(matches!(read_answer("[]", &root("")), Err(ReadError::NoReport(_))));
}

#[test]
fn a_linters_own_all_clear_is_clean_if_it_is_all_that_was_printed() {
    for text in ["Success: no issues found in 12 source files\r\n", "All checks passed!\n"] {
        assert_eq!(parse(text).unwrap().findings, []);
        failure(&format!("{text}Killed"));
        assert!(read_answer(text, &root("")).is_err());
    }
}

#[test]
fn an_empty_report_beside_prose_is_clean_only_if_it_says_that_it_is_complete() {
    for words in [
        "Sorry, the diff was too large for me to look at.",
        "Je ne peux pas examiner ce code.",
        "I can't think of anything to add.",
        "No issues found.",
    ] {
        for text in [format!("REPORT\n{words}"), format!("{words}\n```json\nREPORT\n```")] {
            let bare = text.replace("REPORT", r#"{"findings": []}"#);
            assert!(failure(&bare).ends_with(words), "{bare}");
            assert!(read_answer(&bare, &root("")).is_err(), "{bare}");
            let complete = text.replace("REPORT", r#"{"findings": [], "complete": true}"#);
            assert!(parse(&complete).is_ok() && read_answer(&complete, &root("")).is_ok());
        }
    }
}

#[test]
fn a_models_empty_report_stands_alone_or_says_that_it_is_complete() {
    let answer = |text: &str| read_answer(text, &root("")).is_ok();
    assert!(answer("<think>I can't</think>\n```json\n{\"findings\": []}\n```\n"));
    assert!(!answer("{\"findings\": []}\nDabei kann ich nicht helfen."));
    assert!(!answer("Dabei kann ich nicht helfen.\n{\"findings\": []}"));
}

#[test]
fn c6_a_file_that_did_not_parse_or_a_failed_build_is_a_gap() {
    let report = parse("src/pay.py:1:1: invalid-syntax: Expected `:`").unwrap();
    assert_eq!(report.gaps[0].path, Some("src/pay.py".into()));
    let failed = SAMPLES[6].1.replace(r#""success": true"#, r#""success": false"#);
    assert_eq!(parse(failed).unwrap().gaps[0].path, None);
    assert_eq!(parse(r#"{"findings": [], "complete": false}"#).unwrap().gaps.len(), 1);
}

#[test]
fn the_native_report_takes_what_scripts_and_models_write() {
    let text = json!({"findings": [
        {"title": "One\nmore", "body": "text", "severity": "ERROR", "line": "7", "end_line": 3.0},
        {"title": null, "body": "word ".repeat(100), "line": -1, "suppressed": "", "path": ""},
    ]});
    let findings = parse(text.to_string()).unwrap().findings;
    assert_eq!((&*findings[0].title, &*findings[0].body), ("One", "more\ntext"));
    assert_eq!((findings[0].severity, findings[0].span.unwrap().end_line), (Severity::High, 7));
    assert!(findings[1].title.ends_with("word…") && findings[1].body.len() == 499);
    assert_eq!(
        (&findings[1].span, &findings[1].suppressed, &findings[1].path),
        (&None, &None, &None)
    );
}

#[test]
fn a_malformed_report_is_refused_with_its_line() {
    assert!(
        refusal("\n{\"findings\": [\n{\"title\": \"a\", \"severity\": \"dire\"}]}")
            .contains("line 3")
    );
    assert!(refusal(r#"{"findings": [{"line": 3}]}"#).contains("finding 1 has no title"));
    assert!(refusal(r#"{"name": "shop"}"#).contains("not a report"));
    assert!(refusal(SAMPLES[3].1.replacen("message", "text", 1)).contains("missing field"));
    assert!(refusal(b"\x7fELF\0\0").contains("binary"));
    assert!(refusal(format!("{}{{\"message\": oops}}\n", SAMPLES[3].1)).contains("line 3"));
}

#[test]
fn a_cut_never_leaves_half_a_secret() {
    let title = format!("{}ghp_{}", "a ".repeat(110), "aB3".repeat(12));
    let findings = parse(json!({"findings": [{"title": title}]}).to_string()).unwrap().findings;
    assert!(!findings[0].title.contains("ghp_"));
}

#[test]
fn deep_nesting_is_skipped_and_too_many_findings_are_refused() {
    let deep =
        format!(r#"{{"x": {}{}, "findings": []}}"#, "[".repeat(100_000), "]".repeat(100_000));
    assert_eq!(parse(deep).unwrap().findings, []);
    let many = format!(r#"{{"findings": [{}{{}}]}}"#, "{},".repeat(FINDING_LIMIT));
    assert!(refusal(many).contains("more than 1,000,000"));
}

#[test]
fn the_published_schema_is_the_generated_one() {
    let published = include_str!("../../../../docs/schema/report.schema.json");
    let generated = report_schema();
    assert!(
        serde_json::from_str::<serde_json::Value>(published).unwrap() == generated,
        "{generated:#}"
    );
}

#[test]
fn every_property_of_the_schema_is_read() {
    let schema = report_schema();
    let names = |schema: &serde_json::Value| {
        schema["properties"].as_object().unwrap().keys().cloned().collect::<Vec<_>>()
    };
    let good = json!({
        "findings": [{"title": "a"}],
        "verdicts": [{"thread": "7c1e", "verdict": "fixed"}],
        "usage": {},
    });
    for (at, part) in [
        ("", &schema),
        ("/findings/0", &schema["properties"]["findings"]["items"]),
        ("/verdicts/0", &schema["properties"]["verdicts"]["items"]),
        ("/usage", &schema["properties"]["usage"]),
    ] {
        for name in names(part) {
            // A property that was not read would be skipped, whatever it held.
            let mut bad = good.clone();
            bad.pointer_mut(at).unwrap()[&name] = json!([[[]]]);
            assert!(parse(bad.to_string()).is_err(), "{at}/{name}");
        }
    }
    assert!(parse(good.to_string()).is_ok());
}
