//! What a sync keeps from the remote.

use serde_json::json;

use super::{PAY, Sharing, finding, retry, shop};
use crate::support::TestRepo;

const DRAFT: &str = "def launch():\n    return start('project_nightjar')\n";

/// A branch that adds a line to `pay.py`, and a file that is then amended away. Both have findings.
fn amended(repo: &TestRepo) -> String {
    repo.git(&["switch", "-q", "-c", "feature"]);
    repo.commit("Draft", &[("pay.py", &format!("{PAY}\n# Retries\n")), ("draft.py", DRAFT)]);
    let run = repo.sampled(json!([finding("Nightjar starts early", "draft.py", 2), retry()[0]]));
    repo.git(&["rm", "-q", "draft.py"]);
    repo.git(&["commit", "-q", "--amend", "--no-edit"]);
    repo.sampled(json!([]));
    repo.git(&["push", "-q", "origin", "feature"]);
    run
}

#[test]
fn a_private_branch_stays_home_until_it_is_pushed() {
    let (repo, origin) = shop();
    repo.git(&["switch", "-q", "-c", "secret"]);
    repo.commit("Draft", &[("draft.py", DRAFT)]);
    let run = repo.sampled(json!([finding("Nightjar starts early", "draft.py", 2)]));
    repo.decide(&run, "deferred", "after the announcement");
    repo.review(&["sync"]).success().says("Kept here: 1 run and 1 decision");
    assert_eq!((origin.heads().len(), &repo.json(&[])["unsynced"]), (0, &json!(0)));

    repo.commit("More", &[]);
    repo.git(&["push", "-q", "origin", "secret"]);
    assert_eq!(repo.json(&[])["unsynced"], 1);
    repo.review(&["sync"]).success().says("published 1 run and 1 decision");
    assert_eq!(repo.json(&[])["unsynced"], 0);
    let other = origin.clone_as("other", &["-b", "secret"]);
    other.sync();
    assert_eq!(other.states(), ["deferred Nightjar starts early"]);
}

#[test]
fn everything_overrides_the_filter() {
    let (repo, origin) = shop();
    repo.commit("Draft", &[("draft.py", DRAFT)]);
    repo.sampled(json!([finding("Nightjar starts early", "draft.py", 2)]));
    repo.json(&["sync", "--fetch-only"]);
    repo.sync();
    assert!(!origin.holds("Nightjar"));
    repo.json(&["sync", "--everything"]);
    assert!(origin.holds("Nightjar") && !origin.holds("Draft"));
}

#[test]
fn only_threads_that_live_on_take_their_text_from_an_amended_commit() {
    let (repo, origin) = shop();
    let run = amended(&repo);
    repo.decide(&run, "confirmed", "nightjar is not announced");
    repo.sync();
    assert!(!origin.holds("ightjar"));
    let other = origin.clone_as("other", &["-b", "feature"]);
    other.sync();
    assert_eq!(
        other.states(),
        ["open Retry can charge twice", "resolved (the text is not in this clone)"]
    );
    other.json(&["show", &format!("{run}/F1")]);
    other.assert_sound();

    let heads = origin.heads();
    repo.forget_index();
    repo.sync();
    assert_eq!(origin.heads(), heads);
}

#[test]
fn a_decision_on_an_amended_commits_finding_follows_its_thread() {
    let (repo, origin) = shop();
    let run = amended(&repo);
    repo.sync();
    repo.json(&["decide", &format!("{run}/F2"), "accepted-risk", "-m", "rare", "--as", "person"]);
    assert_eq!(repo.sync()["published"]["decisions"], 1);
    let other = origin.clone_as("other", &["-b", "feature"]);
    other.sync();
    assert_eq!(other.states()[0], "dismissed Retry can charge twice");
}

#[test]
fn withheld_text_follows_when_its_commit_is_pushed() {
    let (repo, origin) = shop();
    amended(&repo);
    repo.sync();
    let other = origin.clone_as("other", &["-b", "feature"]);
    other.sync();
    repo.git(&["push", "-q", "origin", "feature@{1}:refs/heads/draft"]);
    repo.sync();
    other.sync();
    assert_eq!(other.states(), repo.states());
}

#[test]
fn uncommitted_work_stays_home() {
    let (repo, origin) = shop();
    repo.script(
        "../review",
        r#"echo '{"findings":[{"title":"Nightjar starts early","path":"pay.py","line":2}]}'"#,
    );
    repo.json(&["reviewers", "add", "own", "--", repo.outside("review").to_str().unwrap()]);
    repo.write("pay.py", DRAFT);
    repo.json(&["run", "--dirty", "--reviewer", "own"]);
    repo.json(&["wait"]);
    assert_eq!(repo.sync()["withheld"]["runs"], 1);
    assert!(repo.holds("Nightjar") && !origin.holds("ightjar"));
}

#[test]
fn s7_a_key_that_was_amended_away_is_in_no_object_on_the_remote() {
    let (repo, origin) = shop();
    let key = ["AKIA", "Q7X2M9KD4RT8LW3Z"].concat();
    repo.git(&["switch", "-q", "-c", "feature"]);
    let leaked =
        repo.commit("Configure", &[("config.py", &format!("KEY = '{key}'\nDEBUG = True\n"))]);
    let blob = repo.git(&["rev-parse", "HEAD:config.py"]);
    let findings = json!([
        {"title": format!("Key {key} is committed in {leaked}"), "path": "config.py", "line": 1},
        {"title": "Debugging is on", "path": "config.py", "line": 2},
    ]);
    let script = format!("echo 'saw {key}' >&2; echo '{}'", json!({ "findings": findings }));
    repo.script("../review", &script);
    repo.script("../broken", &format!("echo 'saw {key}' >&2; exit 1"));
    for (name, script) in [("own", "review"), ("broken", "broken")] {
        repo.json(&["reviewers", "add", name, "--", repo.outside(script).to_str().unwrap()]);
    }
    repo.review(&["run"]);
    repo.review(&["wait"]);
    assert!(repo.review(&["findings"]).says("Debugging").stdout.contains("is committed in"));
    repo.write("config.py", "KEY = env('KEY')\nDEBUG = True\n");
    repo.git(&["commit", "-q", "-a", "--amend", "--no-edit"]);
    repo.git(&["push", "-q", "origin", "feature"]);
    repo.json(&["sync", "--everything"]);
    repo.git(&["push", "-q", "origin", "refs/reviews/*"]);
    assert!(origin.holds(&format!("is committed in {leaked}")) && origin.holds("Debugging is on"));
    assert!(!origin.holds(&key) && !origin.holds(&blob));
}

#[test]
fn a_push_address_is_the_only_place_that_is_asked() {
    let (repo, private) = shop();
    let public = private.clone_as("public.git", &["--bare"]);
    let other = private.clone_as("other", &[]);
    other.commit("Draft", &[("draft.py", DRAFT)]);
    other.git(&["push", "-q"]);
    other.sampled(json!([finding("Nightjar starts early", "draft.py", 2)]));
    other.sync();
    let own = repo.report_as("own", retry());
    repo.sync();
    repo.git(&["pull", "-q"]);
    repo.git(&["config", "remote.origin.pushurl", public.dir.to_str().unwrap()]);
    repo.sync();
    assert_eq!(public.run_ids(), [own]);
    assert!(!public.holds("ightjar"));
}

#[test]
fn a_branch_that_was_seen_on_the_remote_stays_publishable() {
    let (repo, origin) = shop();
    repo.sampled(retry());
    repo.git(&["switch", "-q", "-c", "feature"]);
    repo.commit("Draft", &[("draft.py", DRAFT)]);
    repo.git(&["push", "-q", "origin", "feature"]);
    repo.sync();
    origin.git(&["branch", "-q", "-D", "feature"]);
    repo.report_as("late", retry());
    assert_eq!(repo.sync()["published"]["runs"], 1);
}

#[test]
fn a_branch_that_others_have_moved_on_still_has_our_commit() {
    let (repo, origin) = shop();
    let other = origin.clone_as("other", &[]);
    other.commit("Theirs", &[]);
    other.git(&["push", "-q"]);
    repo.sampled(retry());
    assert_eq!(repo.sync()["published"]["runs"], 1);
}

#[test]
fn a_decision_on_a_private_branch_waits_for_it_though_its_thread_is_public() {
    let (repo, origin) = shop();
    let public = repo.sampled(retry());
    repo.decide(&public, "confirmed", "seen");
    repo.git(&["switch", "-q", "-c", "nightjar"]);
    repo.commit("Draft", &[("nightjar.py", DRAFT)]);
    let private = repo.sampled(retry());
    repo.decide(&private, "deferred", "until nightjar ships");
    repo.sync();
    assert!(!origin.holds("ightjar"));

    repo.git(&["switch", "-q", "main"]);
    repo.decide(&public, "accepted-risk", "rare");
    repo.sync();
    assert!(!origin.holds("ightjar"));
    assert_eq!(origin.states(), ["dismissed Retry can charge twice"]);

    repo.git(&["push", "-q", "origin", "nightjar"]);
    repo.sync();
    assert!(origin.holds("until nightjar ships"));
}

#[test]
fn a_run_that_is_only_rested_on_names_no_file_that_it_found_nothing_in() {
    let (repo, origin) = shop();
    repo.git(&["switch", "-q", "-c", "feature"]);
    repo.commit("Draft", &[("pay.py", &format!("{PAY}\n# Retries\n")), ("nightjar.py", DRAFT)]);
    let private = repo.sampled(retry());
    repo.decide(&private, "fixed", "made idempotent");
    repo.sync();
    repo.git(&["rm", "-q", "nightjar.py"]);
    repo.git(&["commit", "-q", "--amend", "--no-edit"]);
    repo.sampled(json!([]));
    repo.git(&["push", "-q", "origin", "feature"]);
    repo.sync();
    assert!(origin.run_ids().contains(&private) && !origin.holds("ightjar"));
}

#[test]
fn code_that_was_thrown_away_stays_home_though_its_thread_is_uncertain() {
    for is_committed in [false, true] {
        let (repo, origin) = shop();
        let mut report = json!({"findings": [finding("Input is evaluated", "pay.py", 3)]});
        report["findings"][0]["edits"] = json!([{"old": "eval(", "new": "float("}]);
        repo.script(
            "../review",
            &format!("grep -q eval pay.py && echo '{report}' || echo '{{\"findings\":[]}}'"),
        );
        repo.json(&["reviewers", "add", "own", "--", repo.outside("review").to_str().unwrap()]);
        repo.git(&["switch", "-q", "-c", "feature"]);
        repo.write(
            "pay.py",
            PAY.replace("card, amount)\n    return", "card, eval(nightjar))\n    return"),
        );
        if is_committed {
            repo.commit("Try", &[]);
        }
        let run = repo.json(&["run", if is_committed { "--branch" } else { "--dirty" }])[0]["run"]
            .clone();
        repo.write(
            "pay.py",
            PAY.replace("card, amount)\n    return", "card, int(amount))\n    return"),
        );
        repo.git(
            &[&["commit", "-q", "-a", "-m", "Convert"][..], &["--amend"][..is_committed.into()]]
                .concat(),
        );
        repo.json(&["run"]);
        assert_eq!(repo.states(), ["uncertain Input is evaluated"]);
        repo.git(&["push", "-q", "origin", "feature"]);
        repo.sync();
        assert_eq!(origin.holds("Input is evaluated"), is_committed);

        repo.decide(run.as_str().unwrap(), "false-positive", "gone");
        assert_eq!(repo.sync()["published"]["decisions"], 1);
        assert!(!origin.holds("nightjar"));
    }
}
