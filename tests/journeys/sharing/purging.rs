//! Taking out what should never have been stored.

use serde_json::json;

use super::{Sharing, finding, retry, shop};
use crate::support::TestRepo;

const PURGED: &str = "open (the text is not in this clone)";

fn leak(repo: &TestRepo) -> String {
    repo.sampled(json!([finding("The door code is tulip4", "pay.py", 1), retry()[0]]))
}

#[test]
fn a_purge_reaches_the_remote_and_an_older_clone_does_not_bring_it_back() {
    let (repo, origin) = shop();
    let run = leak(&repo);
    repo.sync();
    let older = origin.clone_as("older", &[]);
    older.sync();
    let later = older.report_as("later", json!([]));

    let target = format!("{run}/F1");
    repo.review(&["purge", &target]).success().says("add --yes");
    assert!(repo.reaches("tulip4"));
    repo.review(&["purge", &target, "--yes"]).success().says("here and on origin");
    assert!(!repo.reaches("tulip4") && !origin.reaches("tulip4"));

    older.sync();
    repo.sync();
    for clone in [&repo, &older, &origin] {
        clone.git(&["gc", "-q", "--prune=now"]);
        assert!(!clone.holds("tulip4") && clone.run_ids().contains(&later));
        assert_eq!(clone.states(), [PURGED, "open Retry can charge twice"]);
        clone.assert_sound();
    }
    let index = std::fs::read(repo.dir.join(".git/review/index-3.sqlite")).unwrap();
    assert!(!String::from_utf8_lossy(&index).contains("tulip4"));
}

#[test]
fn what_a_plain_push_brings_back_is_hidden_and_goes_with_the_next_sync() {
    let (repo, origin) = shop();
    leak(&repo);
    repo.sync();
    let older = origin.clone_as("older", &[]);
    older.sync();
    repo.piped(&["purge", "--containing", "--yes"], "tulip4\r\n").success();
    older.git(&["push", "-q", "origin", "refs/reviews/*"]);
    assert!(origin.reaches("tulip4"));
    assert_eq!(origin.states()[0], PURGED);
    repo.sync();
    assert!(!repo.reaches("tulip4") && !origin.reaches("tulip4"));
    assert_eq!(origin.heads().len(), 1);
}

#[test]
fn a_purged_decision_loses_its_reason_and_still_holds() {
    let (repo, origin) = shop();
    let run = repo.sampled(retry());
    repo.decide(&run, "confirmed", "seen");
    repo.decide(&run, "accepted-risk", "ask for \"tulip4\"");
    repo.sync();
    repo.piped(&["purge", "--containing", "--yes"], "\"tulip4\"").success();
    for clone in [&repo, &origin] {
        assert!(!clone.reaches("tulip4"));
        assert_eq!(clone.states(), ["dismissed Retry can charge twice"]);
    }
    let (name, _) = &repo.records("decision")[0];
    repo.json(&["purge", &name[..12], "--yes"]);
    assert!(!origin.reaches("\"reason\":\"seen\""));
    repo.decide(&run, "reopened", "look again");
    assert_eq!(repo.states(), ["open Retry can charge twice"]);
}

#[test]
fn purges_made_apart_from_each_other_both_hold() {
    let (repo, origin) = shop();
    let run = leak(&repo);
    repo.sync();
    let other = origin.clone_as("other", &[]);
    other.git(&["fetch", "-q", "origin", super::REVIEWS]);
    other.json(&["purge", &format!("{run}/F2"), "--yes"]);
    repo.json(&["purge", &format!("{run}/F1"), "--yes"]);
    other.sync();
    repo.sync();
    for clone in [&repo, &other, &origin] {
        assert!(!clone.reaches("tulip4") && !clone.reaches("charge twice"));
    }
}

#[test]
fn a_purge_publishes_nothing_private() {
    let (repo, origin) = shop();
    repo.sync();
    repo.commit("Draft", &[]);
    let run = leak(&repo);
    repo.json(&["purge", &format!("{run}/F1"), "--yes"]);
    assert!(!origin.holds("charge twice") && origin.run_ids().is_empty());
}

#[test]
fn a_remote_that_keeps_the_old_heads_is_reported() {
    let (repo, origin) = shop();
    let run = leak(&repo);
    repo.sync();
    origin.script("hooks/update", "case $3 in *[!0]*) ;; *) exit 1 ;; esac");
    repo.review(&["purge", &run, "--yes"])
        .exits(2)
        .says("not yet on the remote")
        .says("delete refs/reviews/heads/");
    assert!(!repo.reaches("tulip4"));
    repo.review(&["sync"]).exits(2).says("purged text");
}

#[test]
fn only_words_are_searched_and_not_the_json_around_them() {
    let (repo, _origin) = shop();
    let run = repo.sampled(json!([finding("The title is wrong", "pay.py", 1), retry()[0]]));
    repo.decide(&run, "confirmed", "seen");
    repo.piped(&["purge", "--containing", "--yes"], "confirmed").exits(2).says("nothing");
    repo.piped(&["purge", "--containing", "--yes"], "title").success();
    assert_eq!(repo.states(), [PURGED, "open Retry can charge twice"]);
}

#[test]
fn a_wrong_target_changes_nothing() {
    let (repo, _origin) = shop();
    let run = leak(&repo);
    let before = repo.ledger_refs();
    for target in ["ffffffff", "", "é", &format!("{run}/F9"), &format!("{run}/x")] {
        repo.review(&["purge", target, "--yes"]).exits(2);
    }
    repo.piped(&["purge", "--containing", "--yes"], "e\n").exits(2).says("too short");
    repo.piped(&["purge", "--containing", "--yes"], "absent\n").exits(2).says("nothing");
    assert_eq!(repo.ledger_refs(), before);
}
