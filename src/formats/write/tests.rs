//! Each format with text that tries to break out of it, and with nothing to list.

use std::path::Path;

use super::*;
use crate::formats::{ReadError, Root, read};
use crate::model::{FindingId, FindingRef, Report, RunId, State};

const HOSTILE: &str = "</script><img src=x> | [a](https://b.c) @ann 100%\n::error::x\x1b[2J";

fn thread(ordinal: u32, title: &str, state: State) -> ListedThread {
    let address = FindingRef { run: RunId::of(["run"]), finding: FindingId::Reported(ordinal) };
    ListedThread {
        state,
        severity: Severity::High,
        path: Some("src/a b,é.py".into()),
        line: Some(3),
        end_line: Some(4),
        reviewer: "lint".parse().unwrap(),
        rule: Some("R1".into()),
        ..ListedThread::example(address, title)
    }
}

fn export(threads: Vec<ListedThread>) -> Export {
    let (unreviewed, blockers, new) = Default::default();
    Export {
        waivers: Vec::new(),
        fixed: Vec::new(),
        commit: None,
        change: None,
        filter: None,
        unreviewed,
        blockers,
        threads,
        new,
    }
}

type Format = fn(&mut dyn Write, &Export) -> io::Result<()>;

const MARKDOWN: Format = |out, export| markdown(out, export, 2);
const HTML: Format = |out, export| {
    let detail = |listed: &ListedThread| crate::model::ThreadDetail {
        listed: listed.clone(),
        history: Vec::new(),
        superseded_decisions: Vec::new(),
    };
    let rows = Box::new(std::iter::once(Ok(export.rows().map(detail).collect())));
    let gate = Gate::not_reviewed(None, Severity::High);
    let summary = Summary { gate, counts: Counts::default(), reviewers: Vec::new() };
    html(out, export, Page { summary, runs: Vec::new(), has_active: true, rows })
};

fn written(format: Format, export: &Export) -> String {
    let mut text = Vec::new();
    format(&mut text, export).unwrap();
    String::from_utf8(text).unwrap()
}

fn read_back(text: &str) -> Result<Report, ReadError> {
    read(text.as_bytes(), &Root::new(Path::new("/repo"), &|_: &crate::model::RepoPath| false))
}

#[test]
fn what_is_written_reads_back_without_the_resolved() {
    let export = export(vec![thread(1, "Open", State::Open), thread(2, "Gone", State::Resolved)]);
    for format in [sarif, rdjson, gitlab] {
        let findings = read_back(&written(format, &export)).unwrap().findings;
        let [finding] = &findings[..] else { panic!("{findings:?}") };
        assert_eq!((finding.title.as_str(), finding.severity), ("Open", Severity::High));
        assert_eq!(finding.path, export.threads[0].path);
        assert_eq!(finding.span.map(|span| (span.line, span.end_line)), Some((3, 4)));
    }
}

#[test]
fn no_format_looks_clean_without_a_review() {
    let export = Export { unreviewed: vec!["lint has not run".into()], ..export(Vec::new()) };
    let plain: Format = |out, export| json(out, export);
    for format in [sarif, rdjson, gitlab, github, plain, MARKDOWN, HTML] {
        assert!(written(format, &export).contains("lint has not run"));
    }
    assert!(matches!(read_back(&written(sarif, &export)), Err(ReadError::NotAReview(_))));
}

#[test]
fn an_annotation_is_one_command() {
    let text = written(github, &export(vec![thread(1, HOSTILE, State::Open)]));
    assert_eq!(text.lines().count(), 1);
    assert!(
        text.starts_with("::error file=src/a b%2Cé.py,line=3,endLine=4,title=lint R1 (high)::")
    );
    assert!(text.contains("100%25%0A::error::x\\u{1b}"), "{text}");
}

#[test]
fn markdown_keeps_outside_text_in_its_cell_and_counts_what_it_leaves_out() {
    let threads = (1..=5).map(|ordinal| thread(ordinal, HOSTILE, State::Open)).collect();
    let text = written(MARKDOWN, &export(threads));
    for markup in ["<", " | [a]", "https://", "@ann", "\x1b", "\n::"] {
        assert!(!text.contains(markup), "{markup:?} in {text}");
    }
    assert!(text.contains("And 3 more threads"));
    let code = written(MARKDOWN, &export(vec![thread(1, "`a[0]` is *unused*", State::Open)]));
    assert!(code.contains(r"| `a[0]` is \*unused\* |"), "{code}");
}

#[test]
fn outside_text_cannot_end_the_pages_script() {
    let ends =
        |title| written(HTML, &export(vec![thread(1, title, State::Open)])).matches('<').count();
    assert_eq!(ends(HOSTILE), ends("Plain"));
}
