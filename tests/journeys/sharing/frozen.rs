//! A ledger that format version 1 wrote. Every later version must open it whole: when this fails,
//! change the program and never the fixture. fixtures-repos/version-1.sh shows what is in it.

use git_review::ledger::{By, Kind, Ledger};
use git_review::model::ShortHash;
use git_review::model::{Entry, FindingRef, RecordId, Source, Text, Thread, View};
use git_review::workspace::Workspace;
use itertools::Itertools;
use serde_json::json;

use super::{REVIEWS, Sharing};
use crate::support::TestRepo;

const BUNDLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures-repos/version-1.bundle");
/// What version 1 read from each judgment.
const CONTENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures-repos/version-1.txt");
/// A longer list stands there as its hash.
const LINES_SHOWN: usize = 20;

fn frozen() -> TestRepo {
    let repo = TestRepo::empty();
    repo.git(&["pull", "-q", BUNDLE, "main"]);
    repo.git(&["fetch", "-q", BUNDLE, REVIEWS]);
    repo
}

fn claim(ledger: &Ledger, text: &Text) -> String {
    let mut text = text.clone();
    ledger.read_texts([&mut text]).unwrap();
    serde_json::to_string(text.claim()).unwrap()
}

fn thread_line(ledger: &Ledger, it: &Thread) -> String {
    let span = it.place.as_ref().and_then(|place| place.span);
    let span = span.map(|span| (span.line, span.column, span.end_line, span.end_column));
    let source = it.place.as_ref().map(|place| match place.source {
        Source::Blob(blob) => blob.to_string(),
        Source::Missing => "missing".into(),
        Source::Withheld => "withheld".into(),
    });
    let history = ledger.history(&[it]).unwrap().remove(0);
    let history = history.iter().map(|(judgment, _)| judgment.id.short()).collect_vec();
    let identity = (it.id(), &it.aliases, it.first.short(), it.seen.short(), history);
    let state = (
        it.severity,
        &it.standing,
        it.inherited,
        it.code_hash,
        it.setup.unwrap_or(ShortHash([0; 8])),
        it.returns,
    );
    let values = serde_json::to_string(&(identity, (it.path(), source, span), state)).unwrap();
    format!("  thread {values} {}", claim(ledger, &it.text))
}

fn entry_line(ledger: &Ledger, it: &Entry) -> String {
    let sides = [it.relation.prior(), it.relation.current()];
    let sides = sides.map(|side| side.as_ref().map(FindingRef::short));
    let view = |it: &View| (it.path.clone(), it.line, claim(ledger, &it.text));
    let detail = it.detail.as_ref().map(|it| {
        let remark = it.remark.as_ref().map(|text| claim(ledger, text));
        (it.before.as_ref().map(view), it.after.as_ref().map(view), remark, &it.decisions)
    });
    let values = serde_json::to_string(&(it.thread, sides, &it.evidence, detail)).unwrap();
    format!("  {} {values}", it.relation.kind().as_str())
}

fn contents(ledger: &Ledger) -> String {
    let mut contents = String::new();
    let judgments = ledger.judgments(By::After(0)).unwrap().into_iter();
    for it in judgments.sorted_by_key(|it| (it.reviewer.clone(), it.depth, it.id)) {
        let threads = [ledger.live(it.id).unwrap(), ledger.closed(it.id, None).unwrap()].concat();
        let entries = ledger.entries(it.id).unwrap();
        let relations = entries.iter().map(|entry| entry.relation.kind().as_str()).sorted();
        let relations =
            relations.dedup_with_count().map(|(n, name)| format!(", {n} {name}")).join("");
        contents +=
            &format!("{} {}: {} threads{relations}\n", it.reviewer, it.id.short(), threads.len());
        let threads = threads.iter().map(|thread| thread_line(ledger, thread));
        let entries = entries.iter().map(|entry| entry_line(ledger, entry));
        let lines = threads.sorted().chain(entries.sorted()).map(|line| line + "\n").collect_vec();
        contents += &match lines.len() {
            0..=LINES_SHOWN => lines.concat(),
            _ => format!("  {}\n", RecordId::of(lines)),
        };
    }
    contents
}

#[test]
fn it_has_every_kind_of_record_and_all_of_them_can_be_read() {
    let repo = frozen();
    let absent = Kind::ALL.iter().filter(|kind| repo.records(kind.as_str()).is_empty());
    assert_eq!(absent.collect_vec(), [] as [&Kind; 0]);
    repo.assert_sound();
    let ws = Workspace::at(&repo.dir).unwrap();
    let ledger = ws.ledger().unwrap();
    assert_eq!(ledger.renames().unwrap().len(), 2, "one of them is in a folder");
    let read = contents(ledger);
    assert!(read == std::fs::read_to_string(CONTENTS).unwrap(), "it now reads:\n{read}");
}

#[test]
fn it_says_what_it_said_when_it_was_written() {
    let repo = frozen();
    let (lint, rest): (Vec<_>, Vec<_>) =
        repo.states().into_iter().partition(|it| it.contains("Unused"));
    let expected = [
        "dismissed Retry can charge twice",
        "open (the text is not in this clone)",
        "open A password is in the address",
        "open Card numbers reach the journal",
        "open No refunds",
        "resolved It has no tests",
        "suppressed Three is a magic number",
    ];
    assert_eq!(rest, expected);
    let state = |file| if (1..30).contains(&file) { "resolved" } else { "open" };
    let imports = (0..100).cartesian_product(1..=3);
    let expected =
        imports.map(|(file, line)| format!("{} Unused import lib/m{file}.py:{line}", state(file)));
    assert_eq!(lint, expected.sorted().collect_vec());

    let runs = repo.json(&["runs"]);
    let statuses = runs.as_array().unwrap().iter().map(|run| run["status"].as_str().unwrap());
    assert_eq!(statuses.dedup().collect_vec(), ["failed", "completed", "skipped", "completed"]);
    assert_eq!(repo.json(&["fix", "--history"])[0]["ending"]["reason"], "already-reviewed");

    let linked = &repo.json(&["findings"])[0];
    assert_eq!((&linked["path"], &linked["line"]), (&json!("pay.py"), &json!(5)));
    repo.review(&["show", linked["aliases"][0].as_str().unwrap()])
        .says("linked by hand")
        .says("log(card)");
}

#[test]
fn it_can_be_written_to_and_published() {
    let repo = frozen();
    repo.git(&["rm", "-q", "lib/m30.py"]);
    repo.commit("Drop a module", &[]);
    let run = repo.import(&["--reviewer", "lint", "--exhaustive"], &json!({"findings": []}));
    let relations = repo.relations(&run).into_iter().counts();
    assert_eq!((relations["carried"], relations["resolved"]), (210, 3));
    let origin = repo.with_origin();
    repo.sync();
    assert_eq!(origin.states(), repo.states());
}
