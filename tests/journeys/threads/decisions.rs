use super::*;

#[test]
fn a_write_lands_on_the_run_that_it_names() {
    let repo = shop();
    let older = repo.sampled(json!([retry()]));
    repo.commit("Go on", &[("notes.txt", "more\n")]);
    let newer = repo.sampled(json!([token()]));

    assert_eq!(decide(&repo, &older[..8], "F1", "false-positive")["run"], older);
    assert_states(&repo, &[("dismissed", RETRY), ("open", TOKEN)]);

    let title = "Amount is never validated";
    let added =
        repo.json(&["add", &older, "--title", title, "--path", "src/pay.py", "--line", "4"]);
    let count = |run: &str| repo.json(&["show", run])["findings"].as_array().unwrap().len();
    assert_eq!((count(&older), count(&newer)), (2, 1));
    assert_states(&repo, &[("dismissed", RETRY), ("open", TOKEN), ("open", title)]);
    decide(&repo, &older, added["finding"].as_str().unwrap(), "deferred");
    assert_states(&repo, &[("dismissed", RETRY), ("open", TOKEN), ("deferred", title)]);
}

#[test]
fn a_wrong_address_exits_2_and_changes_nothing() {
    let repo = shop();
    let run = repo.sampled(json!([retry()]));
    let before = repo.ledger_refs();
    let good = format!("{run}/F1");
    let beyond = format!("{run}/F2");
    for address in ["F1", "/F1", "latest/F1", "0000ffff/F1", &run, &beyond, &format!("{run}/x")] {
        repo.review(&["decide", address, "confirmed", "-m", "why"]).exits(2);
        repo.review(&["decide", &good, address, "confirmed", "-m", "why"]).exits(2);
    }
    repo.review(&["decide", &good, "confirmed"]).exits(2);
    repo.review(&["decide", &good, "confirmed", "-m", " "]).exits(2);
    repo.review(&["decide", &good, "maybe", "-m", "why"]).exits(2).says("false-positive");
    repo.review(&["add", "--title", "No run"]).exits(2);
    repo.review(&["add", "0000ffff", "--title", "No such run"]).exits(2);
    assert_eq!(repo.ledger_refs(), before);
}

#[test]
fn a_secret_that_a_finding_pointed_at_stays_out_of_later_records() {
    let repo = shop();
    repo.commit("Oops", &[("conf.py", "debug = True\nweird = \"plainvalueXYZ77\"\n")]);
    let run = repo.linted(json!([{"title": "Hard-coded secret", "rule": "hardcoded-secret", "path": "conf.py", "line": 2}]));
    repo.review(&["add", &run, "--title", "Debug is on", "--path", "conf.py", "--line", "1"])
        .success();
    repo.review(&["decide", &format!("{run}/F1"), "deferred", "-m", "plainvalueXYZ77 is a dummy"])
        .success();
    repo.sampled(
        json!([{"title": "Debugging next to plainvalueXYZ77", "path": "conf.py", "line": 1}]),
    );
    let ledger = repo.git(&["log", "--patch", "--glob=refs/reviews"]);
    assert!(ledger.contains("is a dummy") && !ledger.contains("plainvalueXYZ77"), "{ledger}");
}

#[test]
fn two_findings_cannot_be_duplicates_of_each_other() {
    let repo = shop();
    let run = repo.sampled(json!([retry(), token()]));
    let (a, b) = (format!("{run}/F1"), format!("{run}/F2"));
    repo.review(&["decide", &b, "duplicate", "--of", &a, "-m", "Same", "--as", "person"]).success();
    repo.review(&["decide", &a, "duplicate", "--of", &b, "-m", "Same", "--as", "person"]).exits(2);
}

#[test]
fn decisions_append_and_the_claim_stays() {
    let repo = shop();
    let run = repo.sampled(json!([retry(), token()]));
    let both = [format!("{run}/F1"), format!("{run}/F2")];
    repo.review(&["decide", &both[0], &both[1], "accepted-risk", "-m", "Later", "--as", "person"])
        .success();
    decide(&repo, &run, "F1", "reopened");
    assert_states(&repo, &[("open", RETRY), ("dismissed", TOKEN)]);
    let shown = repo.json(&["show", &both[0]]);
    assert_eq!(shown["decisions"][0]["decision"], "reopened");
    assert_eq!(shown["superseded_decisions"][0]["reason"], "Later");
    assert_eq!(shown["title"], RETRY);
}

#[test]
fn an_agent_needs_a_person_to_unblock_a_high_finding() {
    let repo = shop();
    let run = repo.sampled(json!([retry(), token()]));
    for (finding, decision) in [("F1", "false-positive"), ("F1", "fixed"), ("F2", "false-positive")]
    {
        repo.review(&["decide", &format!("{run}/{finding}"), decision, "-m", "It is fine"])
            .success();
    }
    assert_states(&repo, &[("open", RETRY), ("dismissed", TOKEN)]);
    repo.review(&["check"]).exits(1);
    repo.review(&[]).success().says("Needs you: 1 thread");
    assert_eq!(repo.json(&["findings", "--needs-me"])[0]["title"], RETRY);

    decide(&repo, &run, "F1", "false-positive");
    repo.review(&["check"]).success();
    assert_eq!(repo.json(&["findings", "--needs-me"]), json!([]));
}

#[test]
fn fixed_holds_only_after_its_snapshot_and_until_it_is_seen_again() {
    let repo = shop();
    let run = repo.sampled(json!([retry()]));
    repo.git(&["branch", "sibling"]);
    repo.commit("Guard it elsewhere", &[("gateway.py", "IDEMPOTENT = True\n")]);
    assert_eq!(decide(&repo, &run, "F1", "fixed")["state"], "resolved");
    assert_states(&repo, &[("resolved", RETRY)]);
    repo.git(&["checkout", "-q", "sibling"]);
    assert_states(&repo, &[("open", RETRY)]);

    repo.git(&["checkout", "-q", "feat"]);
    assert_eq!(repo.relations(&repo.sampled(json!([retry()]))), ["recurred"]);
    assert_eq!(decide(&repo, &run, "F1", "fixed")["state"], "open", "it has been seen since");
}

#[test]
fn a_duplicate_is_no_new_sighting_that_would_outweigh_fixed() {
    let repo = shop();
    let run = repo.sampled(json!([retry()]));
    repo.sampled(json!([retry()]));
    assert_eq!(decide(&repo, &run, "F1", "fixed")["state"], "resolved");
}

#[test]
fn a_resolved_thread_can_be_reopened() {
    let repo = shop();
    let run = repo.sampled(json!([retry()]));
    decide(&repo, &run, "F1", "fixed");
    repo.review(&["check"]).success();
    decide(&repo, &run, "F1", "reopened");
    repo.review(&["check"]).exits(1);
}

#[test]
fn a_fix_that_another_clone_disputes_is_contested() {
    let repo = shop();
    let run = repo.sampled(json!([retry()]));
    let other = repo.clone_as("other", &[]);
    fetch_ledger(&other, &repo);
    decide(&repo, &run, "F1", "fixed");
    decide(&other, &run, "F1", "confirmed");
    fetch_ledger(&repo, &other);
    assert_states(&repo, &[("contested", RETRY)]);
    assert_eq!(repo.json(&["findings"])[0]["state"], "contested");
    decide(&repo, &run, "F1", "fixed");
    assert_states(&repo, &[("resolved", RETRY)]);
}

#[test]
fn a_dismissal_is_contested_when_the_severity_rises() {
    let repo = shop();
    decide(&repo, &repo.linted(json!([token()])), "F1", "accepted-risk");
    let mut worse = token();
    worse["severity"] = "critical".into();
    let run = repo.linted(json!([worse]));
    repo.review(&["show", &format!("{run}/F1")]).success().says("Contested").says("We looked");
    repo.review(&["check"]).exits(1);
    decide(&repo, &run, "F1", "accepted-risk");
    repo.review(&["check"]).success();
}

#[test]
fn link_and_unlink_correct_a_judgment_by_appending() {
    let repo = shop();
    let first = repo.sampled(json!([retry()]));
    decide(&repo, &first, "F1", "false-positive");
    let other = "Missing idempotency key";
    let second = repo.sampled(json!([{"title": other, "severity": "high"}]));
    let judged = repo.json(&["reconcile", &second])["entries"].clone();
    let (a, b) = (format!("{first}/F1"), format!("{second}/F1"));
    let ids = [&a, &b]
        .map(|address| repo.json(&["show", address])["thread"].as_str().unwrap().to_owned());

    repo.review(&["link", &a, &b, "-m", "One defect", "--as", "person"]).success();
    assert_states(&repo, &[("dismissed", other)]);
    assert_eq!(repo.json(&["show", &ids[1]])["thread"], ids[0], "every id stays valid");
    repo.review(&["link", &a, &b, "-m", "Again"]).exits(2);

    repo.review(&["unlink", &b, "-m", "Not after all"]).success();
    assert_states(&repo, &[("dismissed", RETRY), ("open", other)]);
    assert_eq!(repo.json(&["reconcile", &second])["entries"], judged);
    repo.review(&["unlink", &a, "-m", "It is the first"]).exits(2);
}

#[test]
fn unlinking_takes_a_wrong_match_out_from_under_a_dismissal() {
    let repo = shop();
    decide(&repo, &repo.sampled(json!([retry()])), "F1", "false-positive");
    repo.commit("Go on", &[("notes.txt", "more\n")]);
    let second = repo.sampled(json!([retry()]));
    repo.review(&["unlink", &format!("{second}/F1"), "-m", "Another defect"]).success();
    assert_states(&repo, &[("dismissed", RETRY), ("open", RETRY)]);
    decide(&repo, &second, "F1", "deferred");
    assert_states(&repo, &[("dismissed", RETRY), ("deferred", RETRY)]);
}

#[test]
fn an_agent_cannot_unblock_a_high_finding_by_linking_it_to_a_dismissed_one() {
    let repo = shop();
    let first = repo.sampled(json!([retry()]));
    decide(&repo, &first, "F1", "false-positive");
    let second =
        repo.sampled(json!([{"title": "Secrets leak to the browser", "severity": "high"}]));
    repo.review(&["link", &format!("{first}/F1"), &format!("{second}/F1"), "-m", "Same"]).success();
    assert_eq!(repo.json(&["findings", "--needs-me"])[0]["state"], "contested");
    repo.review(&["check"]).exits(1);
}
