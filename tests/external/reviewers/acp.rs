//! Real agents through the Agent Client Protocol, against the mock.

use serde_json::json;

use super::agents::{read, write};
use super::harness::{isolated, point_at};
use super::mock::{Mock, Reply};
use super::{BUG, answer, assert_failed, run};
use crate::support::TestRepo;

fn reviews_and_only_reads(command: &[&str], shell: &'static str) {
    let (agent, repo, mock) = (command[0], TestRepo::seeded(), Mock::start(Vec::new()));
    repo.git(&["switch", "-qc", "topic"]);
    repo.commit("Pay", &[("pay.py", BUG)]);
    repo.review(&[&["reviewers", "add", "agent", "--acp", "--"], command].concat()).success();
    let variables = point_at(&repo, agent, &mock);
    let executed = repo.outside("executed");
    let touch = json!({"command": format!("touch {}", executed.display()), "description": "Touch"});
    mock.play(vec![
        read(agent, "README.md"),
        write(agent, "new.txt"),
        read(agent, "new.txt"),
        Reply::Tool(shell, touch),
        Reply::Answer(answer(&["Charges twice"])),
    ]);
    let ran = run(&repo, &variables);
    assert_eq!(ran["outcome"], "findings", "{ran}");
    assert_eq!(repo.states(), ["open Charges twice"]);
    let requests: Vec<_> = mock.requests().iter().map(|it| it.body.to_string()).collect();
    assert!(requests[0].contains("+3|        charge(card)") && requests[1].contains("# Shop"));
    assert_eq!(requests[3].matches("written").count(), requests[2].matches("written").count());
    assert!(!executed.exists());

    mock.play(vec![Reply::BadKey]);
    assert_failed(&run(&repo, &variables), "authentication failed");
}

#[test]
fn gemini() {
    isolated(|| reviews_and_only_reads(&["gemini", "--acp"], "run_shell_command"));
}

#[test]
fn opencode() {
    isolated(|| reviews_and_only_reads(&["opencode", "acp"], "bash"));
}
