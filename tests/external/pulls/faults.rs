//! Limits and failures, which only a mock shows on demand.

use std::process::Stdio;

use serde_json::{Value, json};

use super::harness::Forge;
use crate::support::output;

const MOCKS: [&str; 2] = ["github", "gitlab"];
const THREE: &str = "unsafe(one)\n\nunsafe(two)\n\nunsafe(three)\n";
const ON_LINES: &str = "POST .*/(reviews|discussions)$";

fn fail(forge: &Forge, faults: Value) {
    forge.control("set", json!({"faults": faults}));
}

#[track_caller]
fn has_each_once(forge: &Forge) {
    ["(one)", "(two)", "(three)"].into_iter().for_each(|text| drop(forge.finding(text)));
    forge.summary();
}

#[test]
fn a_refused_line_goes_to_the_summary_and_costs_no_other_its_comment() {
    for forge in
        MOCKS.map(|kind| Forge::start(kind, "", "unsafe(one)\n\nunsafe(slight)\n\nunsafe(three)\n"))
    {
        forge.control("set", json!({"refusedLine": 3}));
        assert_eq!(forge.ci(1)["posted"]["comments"], 2);
        assert!(forge.summary().split("Not on a line").nth(1).unwrap().contains("slight"));
        forge.requests();
        forge.idle_ci(1);
        assert!(forge.requests().iter().all(|it| it.starts_with("read")));
    }
}

#[test]
fn limits_are_waited_out_and_a_lost_answer_doubles_nothing() {
    for forge in MOCKS.map(|kind| Forge::start(kind, "", THREE)) {
        let limited = json!({"errors": [{"type": "RATE_LIMITED"}]});
        let wait = json!({"retry-after": "1"});
        fail(
            &forge,
            json!([
                {"on": "read .*graphql", "times": 1, "status": 200, "headers": wait, "body": limited},
                {"on": "read", "times": 1, "status": 502},
                {"on": "write", "times": 1, "status": 429, "headers": wait},
                {"on": ON_LINES, "times": 1, "status": 502, "late": true},
                {"on": "POST .*/(comments|notes)$", "times": 1, "status": 500},
            ]),
        );
        forge.ci(1);
        has_each_once(&forge);
    }
}

#[test]
fn a_killed_job_and_two_at_once_leave_each_comment_once() {
    for kind in MOCKS {
        let forge = Forge::start(kind, "", THREE);
        fail(&forge, json!([{"on": ON_LINES, "times": 1, "hang": true}]));
        let mut job = forge.job(&["--comment"]).stderr(Stdio::null()).spawn().unwrap();
        forge.control("held", Value::Null);
        job.kill().unwrap();
        job.wait().unwrap();
        forge.ci(1);
        has_each_once(&forge);

        let forge = Forge::start(kind, "", THREE);
        fail(&forge, json!([{"on": ON_LINES, "times": 2, "meet": true}]));
        let jobs = [forge.job(&["--comment"]), forge.job(&["--comment"])];
        std::thread::scope(|scope| {
            jobs.map(|mut job| scope.spawn(move || output(&mut job, "").exits(1))).map(drop)
        });
        assert!(forge.requests().iter().any(|it| it.contains("DELETE")));
        has_each_once(&forge);
    }
}

#[test]
fn only_a_failure_to_read_what_the_verdict_needs_changes_it() {
    let forge = Forge::start("github", "waive = ['lead']", "unsafe(one)\n");
    let in_job = |token: &str| {
        let job = forge.clone_of("ci-bot", &["--depth=1", "--branch", "feat"]);
        let mut command = forge.command(token, &job, &["ci", "--trust-base", "--comment"]);
        command.env("GITHUB_ACTIONS", "true").env("GITHUB_REF", "refs/pull/1/merge");
        output(command.env("GITHUB_BASE_REF", "main"), "")
    };
    fail(&forge, json!([{"on": "write", "status": 403}]));
    in_job("ci-bot").exits(1).says("could not post");
    fail(&forge, json!([]));
    forge.ci(1);
    forge.reply("lead", &forge.finding("(one)"), "/review false-positive it is safe");
    in_job("ci-bot").success();
    in_job("expired").exits(3).says("may have expired");
    fail(&forge, json!([{"on": "", "status": 503}]));
    in_job("ci-bot").exits(3).says("did not answer");
    output(&mut forge.job(&[]), "").exits(3);
    forge.run("dev", &forge.dev, &["pr", "--forge", "github"]).exits(3);
    forge.push("safe()\n");
    in_job("ci-bot").success().says("could not read");

    let elsewhere = Forge::start("gitlab", "", "safe()\n");
    let target = elsewhere.dev.git(&["config", "remote.origin.url"]);
    fail(&forge, json!([{"on": "", "status": 301, "headers": {"location": target}}]));
    forge.run("dev", &forge.dev, &["pr", "--forge", "github"]).exits(2).says("has moved");
    assert_eq!(elsewhere.requests(), [""; 0]);
}

#[test]
fn a_token_that_cannot_resolve_edits_the_comment() {
    let forge = Forge::start("github", "", "unsafe(one)\n");
    forge.control("set", json!({"mayResolve": false}));
    forge.ci(1);
    forge.push("safe()\n");
    forge.ci(0);
    assert!(forge.finding("(one)").body.contains("**Fixed** at"));
    forge.idle_ci(0);
}

#[test]
fn a_flood_is_capped_and_three_hundred_comments_are_read_in_few_requests() {
    let mut code: String = (0..300).map(|n| format!("unsafe(slight{n})\n")).collect();
    code += "unsafe(worst)\n";
    for forge in MOCKS.map(|kind| Forge::start(kind, "", &code)) {
        output(&mut forge.job(&[]), "").exits(1);
        assert!(forge.requests().iter().all(|it| it.starts_with("read")));
        assert_eq!(forge.ci(1)["posted"]["comments"], 30);
        let worst = forge.finding("worst");
        let remark = |n| json!({"user": "lead", "body": format!("Question {n}"), "path": "old.py", "line": 1});
        forge.control("lines", (0..170).map(remark).collect());
        (0..100).for_each(|_| forge.reply("dev", &worst, "Hm"));
        forge.reply("lead", &worst, "/review false-positive it is safe");
        assert_eq!(forge.ci(0)["heard"]["findings"], 170);
        forge.requests();
        forge.idle_ci(0);
        let requests = forge.requests();
        assert!(requests.len() <= 8, "{requests:#?}");
    }
}

#[test]
fn markers_edits_and_resolutions_count_by_who_made_them() {
    let forge = Forge::start("github", "blocking-comments = ['lead']", "unsafe(one)\n\npay()\n");
    forge.ci(1);
    let ours = forge.finding("(one)");
    forge.control("change", json!({"id": ours.id, "user": "stranger"}));
    assert_eq!(forge.ci(1)["posted"]["comments"], 1);

    let ours = forge.findings().pop().unwrap();
    forge.reply("lead", &ours, "/review false-positive as rewritten");
    forge.control("change", json!({"id": forge.with("as rewritten")[0].id, "editor": "dev"}));
    forge.ci(1);
    assert_eq!(forge.with("was edited").len(), 1);

    forge.push("safe()\n\npay()\n");
    forge.on_line("lead", 3, "Blocking: it pays twice");
    let theirs = forge.with("pays twice")[0].id;
    for (by, code) in
        [(json!("stranger"), 1), (json!(null), 1), (json!("lead"), 0), (json!(null), 1)]
    {
        forge.control("change", json!({"id": theirs, "resolvedBy": by}));
        forge.ci(code);
    }
}

#[test]
fn a_push_to_main_keeps_the_waivers_of_the_pull_request_that_it_merges() {
    let forge = Forge::start("gitlab", "waive = 'not-author'", "unsafe(one)\n");
    forge.ci(1);
    forge.reply("lead", &forge.finding("(one)"), "/review false-positive it is safe");
    forge.ci(0);
    let before = forge.dev.git(&["rev-parse", "main"]);
    forge.dev.git(&["push", "-q", "origin", "feat:main"]);
    for (is_merged, code) in [(false, 1), (true, 0)] {
        forge.control("set", json!({"isMerged": is_merged}));
        let mut job = forge.command(
            "ci-bot",
            &forge.clone_of("ci-bot", &["--depth=1"]),
            &["ci", "--trust-base", "--comment"],
        );
        job.envs([
            ("GITLAB_CI", "true"),
            ("CI_COMMIT_BRANCH", "main"),
            ("CI_DEFAULT_BRANCH", "main"),
        ]);
        output(job.env("CI_COMMIT_BEFORE_SHA", &before), "").exits(code);
    }
}
