//! `init --agent` and `fix --agent` with the real agent CLIs, against a mock model.

use serde_json::json;

use crate::reviewers::harness::{isolated, point_at};
use crate::reviewers::mock::{Mock, Reply};
use crate::setup::hooked::CONFLICT;
use crate::support::{BINARY, TestRepo, output};

/// The agent reads our instructions, calls our `status` tool, and hears of a blocker once.
fn closes_the_loop(agent: &str, arguments: &[&str], status_tool: &'static str) {
    let repo = TestRepo::seeded();
    repo.review(&["init", "--agent", agent]).success();
    repo.commit("Leave a conflict", &[("a.txt", CONFLICT)]);
    repo.review(&["wait"]).success();
    let run = repo.json(&["findings"])[0]["run"].as_str().unwrap().to_owned();

    let mock = Mock::start(vec![Reply::Tool(status_tool, json!({})), Reply::Text("Done.".into())]);
    let mut command = repo.command(agent);
    command.envs(point_at(&repo, agent, &mock)).env("GEMINI_CLI_TRUST_WORKSPACE", "true");
    let done = output(command.args(arguments), "Finish the work.").success();

    let sent: Vec<_> = mock.requests().iter().map(|request| request.body.to_string()).collect();
    let [first, after_tool, after_stop] = &sent[..] else {
        panic!("{} requests, offering {:?}\n{done}", sent.len(), mock.requests()[0].tools());
    };
    assert!(first.contains("In your final report, give the run ids"));
    assert!(after_tool.contains(&run) && !after_tool.contains("1 new blocker"), "{done}");
    assert!(after_stop.contains(&format!("{run}/F1 high")));
}

#[test]
fn claude_closes_the_loop() {
    let tool = "mcp__git-review__status";
    isolated(|| closes_the_loop("claude", &["-p", "--allowedTools", tool], tool));
}

#[test]
fn codex_closes_the_loop() {
    // The flags stand for the two approvals that a person gives in its terminal interface.
    let arguments = ["exec", "--trust", "--dangerously-bypass-hook-trust", "-"];
    isolated(|| closes_the_loop("codex", &arguments, "mcp__git_review.status"));
}

#[test]
fn gemini_closes_the_loop() {
    let tool = "mcp_git-review_status";
    isolated(|| closes_the_loop("gemini", &["--allowed-tools", tool], tool));
}

#[test]
fn claude_fixes_a_blocker_on_a_branch_that_holds_nothing_else() {
    isolated(|| {
        let repo = TestRepo::seeded();
        repo.review(&["init", "--agent", "claude"]).success();
        repo.commit("Leave a conflict", &[("a.txt", CONFLICT)]);
        let mock = Mock::start(vec![
            Reply::Tool("Read", json!({"file_path": "a.txt"})),
            Reply::Tool("Write", json!({"file_path": "a.txt", "content": "a\n"})),
            Reply::Text("Done.".into()),
        ]);
        let mut command = repo.command(BINARY);
        command.envs(point_at(&repo, "claude", &mock)).args(["fix", "--agent", "claude", "--json"]);
        let outcome = output(&mut command, "").success().json();

        assert_eq!(outcome["ending"]["reason"], "gate-passed");
        assert!(outcome["rounds"][0]["spent"][0]["input_tokens"].is_u64());
        let branch = outcome["branch"].as_str().unwrap();
        assert_eq!(repo.git(&["diff", "--name-status", "HEAD", branch]), "M\ta.txt");
        assert_eq!(repo.read("a.txt"), CONFLICT);
    });
}
