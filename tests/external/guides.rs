//! The manual's guides, followed from their Markdown with the real programs.

use serde_json::json;

use crate::pulls::harness::Forge;
use crate::reviewers::harness::{isolated, point_at};
use crate::reviewers::mock::{Mock, Reply};
use crate::support::TestRepo;
use crate::support::transcript::Transcript;
use crate::threads::main_job::requests;

#[test]
fn on_your_own_with_a_coding_agent() {
    isolated(|| {
        let (repo, mut guide) = (TestRepo::seeded(), Transcript::of("docs/guides/agent.md"));
        let finding = |title: &str, line: u32, quote: &str| {
            json!({
                "title": title, "body": "", "severity": "high", "path": "pay.py", "line": line,
                "end_line": null, "quote": quote, "same_as": null, "edits": [],
            })
        };
        let report = |findings| {
            Reply::Answer(json!({"findings": findings, "verdicts": [], "complete": true}))
        };
        let mock = Mock::start(vec![report(json!([
            finding("The session's token is printed", 2, "print(\"charging\", session.token)"),
            finding("The amount may be negative", 3, "return gateway.charge(session.card, amount)"),
        ]))]);
        let variables = point_at(&repo, "claude", &mock);
        guide.follow_until("Have the rest fixed", &repo, &variables);

        let fixed = repo.read("pay.py").replace("    print(\"charging\", session.token)\n", "");
        mock.play(vec![
            Reply::Tool("Read", json!({"file_path": "pay.py"})),
            Reply::Tool("Write", json!({"file_path": "pay.py", "content": fixed})),
            Reply::Text("Done.".into()),
            report(json!([])),
        ]);
        guide.follow(&repo, &variables);
        repo.review(&["wait"]).success();
        assert_eq!(repo.read("pay.py"), fixed);
        assert_eq!(mock.requests().len(), 4, "the merge needs no review");
    });
}

#[test]
fn a_teams_pull_requests() {
    let (forge, mut guide) =
        (Forge::start("github", "", ""), Transcript::of("docs/guides/team.md"));
    let token = |user: &str| [("GITHUB_TOKEN", user.to_owned())];
    let fresh_checkout = || forge.clone_of("ci-bot", &["--depth=1"]);
    forge.dev.git(&["switch", "-q", "main"]);
    guide.follow_until("Add the job", &forge.dev, &[]);

    forge.dev.git(&["switch", "-q", "-C", "feat"]);
    guide.follow_until("What the job does", &forge.dev, &[]);
    forge.push(&forge.dev.read("pay.py"));
    guide.follow_until("Dismiss a finding", &fresh_checkout(), &token("ci-bot"));
    let comment = forge.finding("Undefined name");
    Transcript::of("README.md").quotes(&comment.body);

    let reply = "/review false-positive The plugin loader defines it";
    guide.quotes(reply);
    forge.reply("lead", &comment, reply);
    guide.follow_until("See the same list in your clone", &fresh_checkout(), &token("ci-bot"));
    assert!(forge.is_closed("Undefined name"));

    guide.follow(&forge.dev, &[]);
    forge.dev.review(&["check"]).success();
}

#[test]
fn a_linter_on_an_old_codebase() {
    let repo = requests();
    Transcript::of("docs/guides/old-codebase.md").follow(&repo, &[]);
    assert_eq!(repo.json(&["findings", "--state", "deferred"]).as_array().unwrap().len(), 27);
}
