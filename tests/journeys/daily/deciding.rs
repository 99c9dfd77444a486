//! Decisions on many findings at once, and for a time.

use super::*;
use crate::support::Output;

fn decide(repo: &TestRepo, words: &[&str]) -> Output {
    repo.review(&[&["decide"], words, &["-m", "We looked", "--as", "person", "--json"]].concat())
}

#[test]
fn a_bulk_decision_takes_what_matches_every_filter() {
    let (repo, run) = linted();
    let decided = decide(&repo, &[&run, "--rule", "e1", "--path", "src", "accepted-risk"]);
    assert_eq!(decided.success().json().as_array().unwrap().len(), 1);
    decide(&repo, &[&run, "deferred", "--path", "src"]).success();
    assert_eq!(
        repo.states(),
        ["deferred E2 in src/a.py", "dismissed E1 in src/a.py", "open E1 in docs/b.py"]
    );
    decide(&repo, &[&run, "--state", "deferred", "reopened"]).success();
    assert_eq!(repo.json(&[])["open"], 2);
}

#[test]
fn a_bulk_decision_leaves_out_what_was_fixed_or_found_since() {
    let (repo, run) = linted();
    repo.commit("Change", &[("docs/b.py", "\n"), ("src/c.py", "fourth(4, 4)\n")]);
    repo.linted(json!([finding("E1", "src/a.py", 1), finding("E1", "src/c.py", 1)]));
    let decided = decide(&repo, &[&run, "--rule", "E1", "false-positive"]).success().json();
    assert_eq!(decided.as_array().unwrap().len(), 1);
    assert_eq!(decided[0]["run"], run);
    assert!(repo.states().contains(&"open E1 in src/c.py".into()));
}

#[test]
fn a_doubtful_request_decides_nothing_and_an_agent_only_proposes() {
    let (repo, run) = linted();
    let (before, first) = (repo.ledger_refs(), format!("{run}/F1"));
    decide(&repo, &[&run, "deferred"]).exits(2).says("--state open");
    decide(&repo, &[&run, "--rule", "E9", "deferred"]).exits(2).says("nothing was decided");
    decide(&repo, &[&first, "--rule", "E1", "deferred"]).exits(2);
    decide(&repo, &[&first, "fixed", "--until", "2w"]).exits(2).says("deferred");
    decide(&repo, &[&first, "deferred", "--until", "soon"]).exits(2).says("give a date");
    assert_eq!(repo.ledger_refs(), before);
    repo.json(&["decide", &run, "--state", "open", "false-positive", "-m", "Noise"]);
    assert_eq!(repo.json(&[])["needs_you"], 3);
    repo.review(&["check"]).exits(1);
}

#[test]
fn a_deferral_blocks_again_once_its_day_has_come() {
    let (repo, run) = linted();
    decide(&repo, &[&run, "--state", "open", "deferred", "--until", "2999-03-01"]).success();
    repo.review(&["check"]).success();
    repo.review(&["show", &format!("{run}/F1")]).says("deferred until 2999-03-01");
    decide(&repo, &[&format!("{run}/F1"), "deferred", "--until", "2020-03-01"])
        .success()
        .says("has passed");
    let gate = repo.review(&["check", "--json"]).exits(1).json();
    assert_eq!(gate["blockers"][0]["state"], "open");
    assert_eq!(gate["waivers"].as_array().unwrap().len(), 2);
}
