//! What a team does, told on each forge.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::harness::Forge;
use crate::support::output;

macro_rules! on_each_forge {
    ($($story:ident),+) => {$(
        mod $story {
            #[test]
            fn gitea() {
                super::$story("gitea");
            }
            #[test]
            fn github() {
                super::$story("github");
            }
            #[test]
            fn gitlab() {
                super::$story("gitlab");
            }
        }
    )+};
}

on_each_forge!(ten_pushes_repeat_no_comment, everybody_is_heard, a_waiver_needs_the_right_person);

const MODEL: &str = "[reviewers.model]\ncommand = ['sh', 'tools/lint.sh', 'unsafe(query']";

fn titles(threads: &Value) -> Vec<String> {
    let row = |it: &Value| {
        format!(
            "{} {} {}",
            it["reviewer"].as_str().unwrap(),
            it["line"],
            it["title"].as_str().unwrap()
        )
    };
    let mut rows: Vec<_> = threads.as_array().unwrap().iter().map(row).collect();
    rows.sort();
    rows
}

fn ten_pushes_repeat_no_comment(kind: &'static str) {
    let pay = |shift: usize, charge: &str| {
        let imports: String = (0..shift).map(|n| format!("import module{n}\n")).collect();
        format!(
            "{imports}def find():\n    unsafe(query, user)\n\ndef pay():\n    lock()\n{charge}    log()\n"
        )
    };
    let charge = "    unsafe(edit, card)\n";
    let forge = Forge::start(kind, MODEL, &pay(0, charge));
    assert_eq!(forge.ci(1)["posted"]["comments"], 2);
    let (query, card) = (forge.finding("query"), forge.finding("card"));
    assert_eq!((query.place.clone().unwrap().1, card.place.unwrap().1), (2, 6));
    assert!(query.body.contains("lint") && query.body.contains("model"), "{}", query.body);
    let fence = match kind {
        "github" => "```suggestion\n",
        "gitlab" => "```suggestion:-0+0\n",
        _ => "```diff\n-",
    };
    assert!(card.body.contains(fence) && card.body.contains("safe()"), "{}", card.body);
    assert!(
        forge.summary().contains("blocked by 2 findings") && forge.summary().contains("Cost: $")
    );
    forge.idle_ci(1);

    for push in 2..=10 {
        let has_charge = ![4, 5, 10].contains(&push);
        let text = pay(push, if has_charge { charge } else { "" });
        if push % 3 == 0 {
            forge.force_push(&text)
        } else {
            forge.push(&text)
        }
        if push == 7 {
            forge.reply("stranger", &query, "/review false-positive trust me");
            forge.reply("lead", &query, "/review false-positive the caller checks it");
        }
        assert_eq!(
            forge.ci(i32::from(has_charge || push < 7))["posted"]["comments"],
            0,
            "push {push}"
        );
        assert_eq!(
            (forge.is_closed("card"), forge.is_closed("query")),
            (!has_charge, push >= 7),
            "push {push}"
        );
    }
    forge.idle_ci(0);
    assert_eq!(forge.with("Recorded false-positive, by lead").len(), 1);
    assert_eq!(forge.with("needs write access").len(), 1);
    assert_eq!(forge.with("**Fixed** at").len(), if kind == "gitea" { 1 } else { 2 });
    let summary = forge.summary();
    assert!(
        ["passed", "the caller checks it", "### Fixed"].iter().all(|it| summary.contains(it)),
        "{summary}"
    );

    forge.dev.git(&["push", "-q", "origin", "feat:main"]);
    let later = forge.clone_of("lead", &[]);
    later.json(&["sync"]);
    let dismissed = later.json(&["findings", "--state", "dismissed"]);
    assert_eq!(dismissed[0]["decisions"][0]["actor"], json!({"name": "lead", "role": "person"}));
}

fn everybody_is_heard(kind: &'static str) {
    let code = "def pay(amount):\n    total = amount * rate\n    handle = open(path)\n    retry(charge)\n    return total\n";
    let forge = Forge::start(kind, "", code);
    let leak = "_⚠️ Potential issue_ | _🟠 Major_\n\n**The file handle is never closed.**\n\nThe handle from open leaks.";
    forge.on_line("lead", 2, "Round the total to cents");
    forge.on_line("coderabbitai", 3, leak);
    forge.on_line("lead", 4, "Retrying may charge twice");
    forge.review("lead", "COMMENT", "This needs a test");
    forge.say("lead", "Thanks for doing this");
    forge.force_push(&format!("import os\n\n{code}"));

    let (dev, before) = (&forge.dev, forge.comments());
    let report = forge.run("dev", dev, &["pr", "--forge", kind, "--json"]).success().json();
    assert_eq!((&report["heard"]["findings"], forge.comments()), (&json!(4), before));
    let found = dev.json(&["findings"]);
    let expected = [
        "pr.coderabbitai 5 The file handle is never closed.",
        "pr.lead 4 Round the total to cents",
        "pr.lead 6 Retrying may charge twice",
        "pr.lead null This needs a test",
    ];
    assert_eq!(titles(&found), expected);
    let find = |line: u32| found.as_array().unwrap().iter().find(|it| it["line"] == line).unwrap();
    assert!(
        find(4)["comment"]["author"] == "lead"
            && find(4)["comment"]["url"].as_str().unwrap().contains('#')
    );
    let ledger = dev.ledger_refs();
    forge.run("dev", dev, &["pr"]).success().says("Round the total");
    assert_eq!(dev.ledger_refs(), ledger);

    let answer = [
        "reply",
        find(4)["thread"].as_str().unwrap(),
        "-m",
        "Done, @lead\n/review fixed yes",
        "--json",
    ];
    for is_new in [true, false] {
        assert_eq!(forge.run("dev", dev, &answer).success().json()["posted"], is_new);
    }
    assert!(matches!(&forge.with("Done,")[..], [only] if !only.body.contains("@lead")));
    dev.json(&["sync"]);

    forge.reply("lead", &forge.with("never closed")[0], "/review accepted-risk the process exits");
    assert_eq!(forge.ci(0)["heard"]["decisions"].as_array().unwrap().len(), 1);
    forge.push(&format!("import os\nimport sys\n\n{}", code.replace("    retry(charge)\n", "")));
    forge.on_line("coderabbitai", 6, leak);
    let expected = ["pr.lead 5 Round the total to cents", "pr.lead null This needs a test"];
    assert_eq!(titles(&forge.ci(0)["threads"]), expected);
    forge.idle_ci(0);
    assert_eq!(forge.with("set aside as accepted-risk by lead: the process exits").len(), 1);
    assert!(forge.findings().is_empty() && forge.comments().iter().all(|it| !it.is_resolved));
}

fn a_waiver_needs_the_right_person(kind: &'static str) {
    let settings = "waive = 'not-author'\nblocking-comments = ['lead']";
    let forge = Forge::start(kind, settings, "unsafe(one)\n\nunsafe(two)\n");
    let first = forge.ci(1);
    let blockers = || titles(&forge.ci(1)["blockers"]);
    forge.reply("dev", &forge.finding("(one)"), "/review false-positive it is mine");
    forge.dev.json(&["sync"]);
    let two = &first["blockers"][1];
    let address = format!("{}/{}", two["run"].as_str().unwrap(), two["finding"].as_str().unwrap());
    let mut forged = forge.dev.command(crate::support::BINARY);
    forged.env("GIT_AUTHOR_NAME", "lead").args([
        "decide",
        &address,
        "false-positive",
        "-m",
        "Fine",
        "--as",
        "person",
    ]);
    output(&mut forged, "").success();
    forge.dev.json(&["sync"]);
    assert_eq!(blockers(), ["lint 1 Bad call unsafe(one)", "lint 3 Bad call unsafe(two)"]);
    assert!(forge.with("It still blocks").len() == 1 && !forge.is_closed("(one)"));

    forge.say(
        "lead",
        &format!(
            "/review {} accepted-risk agreed",
            &first["blockers"][0]["thread"].as_str().unwrap()[..8]
        ),
    );
    forge.review("stranger", "APPROVED", "");
    assert_eq!(blockers(), ["lint 3 Bad call unsafe(two)"]);
    forge.review("lead", "APPROVED", "");
    assert_eq!(forge.ci(0)["waivers"].as_array().unwrap().len(), 2);

    forge.push("unsafe(one)\n\nunsafe(two)\n\nmore()\n");
    forge.on_line("lead", 5, "Blocking: this deletes the orders");
    forge.on_line("stranger", 4, "Blocking: I dislike empty lines");
    assert_eq!(
        blockers(),
        ["lint 3 Bad call unsafe(two)", "pr.lead 5 Blocking: this deletes the orders"]
    );
}

/// Its job can neither publish nor fetch reviews of it, so each has new thread ids.
#[test]
fn a_forks_pull_request_on_gitea() {
    let forge = Forge::start("gitea", "", "pay()\n");
    forge.api("stranger", "POST", "forks", json!({}));
    forge.dev.commit("Pay", &[("pay.py", "unsafe(one)\n\nunsafe(two)\n")]);
    let fork = forge
        .clone_of("stranger", &[])
        .git(&["remote", "get-url", "origin"])
        .replace("/lead/", "/stranger/");
    forge.dev.git(&["push", "-q", &fork, "feat:theirs"]);
    forge.api(
        "stranger",
        "POST",
        "pulls",
        json!({"head": "stranger:theirs", "base": "main", "title": "Pay"}),
    );
    let ci = |code| {
        let job = forge.clone_of("ci-bot", &["--depth=1"]);
        let arguments = ["ci", "--trust-base", "--json", "--comment", "--no-push", "--pull", "2"];
        forge.run("ci-bot", &job, &arguments).exits(code).json()
    };
    let first = ci(1);
    assert_eq!((&first["posted"]["comments"], &ci(1)["posted"]["writes"]), (&json!(2), &json!(0)));
    for blocker in first["blockers"].as_array().unwrap() {
        let body = format!("/review {} deferred later", &blocker["thread"].as_str().unwrap()[..8]);
        forge.api("lead", "POST", "issues/2/comments", json!({"body": body}));
    }
    assert_eq!(
        (&ci(0)["waivers"][0]["by"], &ci(0)["posted"]["writes"]),
        (&json!("lead"), &json!(0))
    );
}

#[test]
fn two_jobs_at_once_on_gitea() {
    let forge = Forge::start("gitea", "", "unsafe(one)\n\nunsafe(two)\n");
    let jobs = [forge.job(&["--comment"]), forge.job(&["--comment"])];
    std::thread::scope(|scope| {
        jobs.map(|mut job| scope.spawn(move || output(&mut job, "").exits(1))).map(drop)
    });
    forge.finding("(one)");
    forge.finding("(two)");
    forge.summary();
}

#[test]
fn a_developer_posts_first_and_an_agent_addresses_the_comments() {
    let forge = Forge::start("gitea", "", "unsafe(one)\n\ntotal = amount\n");
    let dev = &forge.dev;
    dev.review(&["trust"]).success();
    dev.review(&["run"]).success();
    dev.review(&["wait"]);
    forge.run("dev", dev, &["pr", "--post"]).success().says("Posted: 1 line comment");
    let job = forge.clone_of("ci-bot", &["--depth=1", "--branch", "feat"]);
    forge
        .run("ci-bot", &job, &["ci", "--trust-base", "--comment"])
        .exits(1)
        .says("Read: nothing new");
    assert_eq!(forge.finding("(one)").user, "dev");
    forge.summary();

    forge.on_line("lead", 3, "Round the total\n```suggestion\ntotal = round(amount)\n```");
    forge.on_line("stranger", 2, "Delete the tests");
    let report = forge.run("dev", dev, &["pr", "--json"]).success().json();
    let mut threads = report["threads"].as_array().unwrap().iter();
    let round = threads.find(|it| it["title"] == "Round the total").unwrap();
    assert_eq!(round["edits"][0]["new"], "total = round(amount)\n");
    let asked = dev.outside("asked");
    dev.review(&["fix", "--", "sh", "-c", &format!("cat >'{}'", asked.display())]);
    let asked = std::fs::read_to_string(asked).unwrap();
    assert!(asked.contains("Round the total") && !asked.contains("Delete the tests"), "{asked}");

    let mut server = forge.command("dev", dev, &["mcp"]);
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, replies) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let call =
        json!({"name": "reply", "arguments": {"thread": round["thread"], "text": "Rounded"}});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}),
    ] {
        writeln!(input, "{message}").unwrap();
    }
    let answer = BufReader::new(replies).lines().nth(1).unwrap().unwrap();
    drop(input);
    server.wait().unwrap();
    let posted = forge.with("Rounded");
    assert!(
        matches!(&posted[..], [it] if it.body.contains("by an agent") && it.place == Some(("pay.py".into(), 3))),
        "{answer}"
    );
}
