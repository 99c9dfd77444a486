//! A ledger that format version 1 wrote. Every later version must open it whole: when this fails,
//! change the program and never the bundle. fixtures-repos/version-1.sh shows what is in it.

use git_review::ledger::{By, Kind};
use git_review::service::Workspace;
use itertools::Itertools;
use serde_json::json;

use super::{REVIEWS, Sharing};
use crate::support::TestRepo;

const BUNDLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures-repos/version-1.bundle");

fn frozen() -> TestRepo {
    let repo = TestRepo::empty();
    repo.git(&["pull", "-q", BUNDLE, "main"]);
    repo.git(&["fetch", "-q", BUNDLE, REVIEWS]);
    repo
}

#[test]
fn it_has_every_kind_of_record_and_all_of_them_can_be_read() {
    let repo = frozen();
    let absent = Kind::ALL.iter().filter(|kind| repo.records(kind.as_str()).is_empty());
    assert_eq!(absent.collect_vec(), [] as [&Kind; 0]);
    repo.assert_sound();

    let ws = Workspace::at(&repo.dir).unwrap();
    let ledger = ws.ledger().unwrap();
    let judgments = ledger.judgments(By::After(0)).unwrap();
    let entries = judgments.iter().flat_map(|judgment| ledger.entries(judgment.id).unwrap());
    let relations = entries.counts_by(|entry| entry.relation.name()).into_iter().sorted();
    let expected = [
        ("carried", 3),
        ("continuing", 541),
        ("new", 304),
        ("resolved", 30),
        ("suppressed", 1),
        ("uncertain", 2),
    ];
    assert_eq!(relations.collect_vec(), expected);
}

#[test]
fn it_says_what_it_said_when_it_was_written() {
    let repo = frozen();
    let (lint, rest): (Vec<_>, Vec<_>) =
        repo.states().into_iter().partition(|it| it.contains("Unused"));
    let expected = [
        "dismissed Retry can charge twice",
        "open (the text is not in this clone)",
        "open Card numbers reach the journal",
        "open No refunds",
        "suppressed Three is a magic number",
    ];
    assert_eq!(rest, expected);
    let state = |file| if file < 10 { "resolved" } else { "open" };
    let imports = (0..100).cartesian_product(1..=3);
    let expected =
        imports.map(|(file, line)| format!("{} Unused import {file}.{line}", state(file)));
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
fn it_can_be_written_to() {
    let repo = frozen();
    repo.git(&["rm", "-q", "lib/m10.py"]);
    repo.commit("Drop a module", &[]);
    let run = repo.import(&["--reviewer", "lint", "--exhaustive"], &json!({"findings": []}));
    let relations = repo.relations(&run).into_iter().counts();
    assert_eq!((relations["carried"], relations["resolved"]), (267, 3));
}
