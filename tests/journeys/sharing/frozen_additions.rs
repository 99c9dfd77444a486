//! A ledger that release 0.2.0 wrote, with the fields that it added to format 1. When this fails,
//! change the program and never the fixture. fixtures-repos/release-0.2.sh shows what is in it.

use git_review::ledger::By;
use git_review::workspace::Workspace;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{REVIEWS, Sharing};
use crate::support::TestRepo;

const BUNDLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures-repos/release-0.2.bundle");

fn frozen() -> TestRepo {
    let repo = TestRepo::empty();
    repo.git(&["pull", "-q", BUNDLE, "main"]);
    repo.git(&["fetch", "-q", BUNDLE, REVIEWS, "feat:feat", "other:other"]);
    repo.git(&["switch", "-q", "feat"]);
    repo
}

#[test]
fn it_says_what_it_said_when_it_was_written() {
    let repo = frozen();
    repo.assert_sound();
    let expected = [
        "deferred Retry can charge twice",
        "dismissed Compares with ==",
        "open This refunds too much",
        "open Unused import",
        "resolved The token is logged",
        "suppressed Line too long",
    ];
    assert_eq!(repo.states(), expected);
    let threads = repo.json(&["findings", "--all"]);
    let thread = |title: &str| -> &Value {
        threads.as_array().unwrap().iter().find(|it| it["title"] == title).unwrap()
    };
    assert_eq!(thread("Retry can charge twice")["decisions"][0]["until"], "2999-01-01T00:00:00Z");
    let (styled, comment) =
        (thread("Compares with =="), &thread("This refunds too much")["comment"]);
    assert_eq!(styled["edits"][0]["new"], "    if card is None:\n");
    assert_eq!(styled["decisions"][0]["comment"]["id"], "general-3000000002");
    assert_eq!((&comment["author"], &comment["outsider"]), (&json!("stranger"), &json!(true)));
    let judged = repo.review(&["show", "b73020c4/F3"]).success();
    judged.says("rechecked by sage: fixed").says("Only the name is logged now");
    repo.review(&["runs"]).says("1 finding, 1 suppressed");
}

#[test]
fn what_no_command_shows_is_read_too() {
    let repo = frozen();
    let ws = Workspace::at(&repo.dir).unwrap();
    let ledger = ws.ledger().unwrap();
    let linted = ledger.runs(Some(&"lint".parse().unwrap()), None).unwrap();
    assert!(linted.iter().map(|run| run.keys.setup).all_equal_value().unwrap().is_some());
    assert_eq!(linted.iter().filter(|run| run.coverage.whole).count(), 2);

    let judgments = ledger.judgments(By::After(0)).unwrap();
    let rechecked = judgments.iter().find(|it| it.recheck.is_some()).unwrap();
    let usage = json!({"cost_micros": 10_000, "input_tokens": 900, "output_tokens": 50});
    assert_eq!(
        json!(rechecked.recheck),
        json!({"answers": [["c2f48293517d96a3", "fixed"]], "judge": "sage", "usage": usage})
    );
    assert_eq!(json!(rechecked.lineage.lines), json!(["d17cc4ac3c06eea4", "ffb155c28aba9c82"]));
    assert_eq!(json!(rechecked.lineage.base), repo.git(&["rev-parse", "main"]));
    assert_eq!(
        rechecked.passed_over.iter().map(|it| it.short().to_string()).collect_vec(),
        ["082a2114"]
    );
}
