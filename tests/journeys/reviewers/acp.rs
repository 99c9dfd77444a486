//! The Agent Client Protocol, with a script for the agent.

use serde_json::json;

use super::*;

/// Answers the first two requests, keeps the prompt, runs `turn`, and then answers with a finding.
fn agent(repo: &TestRepo, turn: &str) {
    let content = json!({"type": "text", "text": FINDING});
    let script = format!(
        r#"say() {{ printf '{{"jsonrpc": "2.0", %s}}\n' "$1"; }}
update() {{ say '"method": "session/update", "params": {{"sessionId": "s", "update": '"$1"'}}'; }}
ask() {{ say '"id": "q", "method": "'"$1"'", "params": '"$2"; read -r reply; printf '%s\n' "$reply" >> ~/replies; }}
permit() {{ ask session/request_permission '{{"sessionId": "s", "toolCall": '"$1"', "options": [{{"optionId": "yes", "name": "", "kind": "allow_once"}}, {{"optionId": "no", "name": "", "kind": "reject_once"}}]}}'; }}
read -r hello; say '"id": 0, "result": {{"protocolVersion": 1}}'
read -r session; say '"id": 1, "result": {{"sessionId": "s"}}'
read -r prompt
{turn}
update '{{"sessionUpdate": "agent_message_chunk", "content": {content}}}'
say '"id": 2, "result": {{"stopReason": "end_turn"}}'
read -r never"#
    );
    add(repo, &["agent", "--acp"], &script);
}

#[test]
fn every_request_to_write_or_execute_is_refused() {
    let repo = on_a_branch();
    let call =
        |kind, path| json!({"toolCallId": kind, "kind": kind, "locations": [{"path": path}]});
    let calls =
        [call("read", "pay.py"), call("read", ".."), call("edit", "pay.py"), call("execute", ".")];
    let turn = calls.map(|call| format!("permit '{call}'\n")).concat();
    // Like Copilot, it gives up at a refusal until it is told to go on.
    let give_up = r#"say '"id": 2, "result": {"stopReason": "end_turn"}'; read -r again"#;
    agent(
        &repo,
        &format!("{turn}ask fs/write_text_file '{{}}'\nask terminal/create '{{}}'\n{give_up}"),
    );
    assert_eq!(run(&repo)["outcome"], "findings");
    let replies = left(&repo, "replies");
    let replies = replies.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let chosen = |reply: Value| {
        reply.pointer("/result/outcome/optionId").or(reply.pointer("/error/code")).cloned()
    };
    assert_eq!(
        json!(replies.map(chosen).collect::<Vec<_>>()),
        json!(["yes", "no", "no", "no", -32601, -32601])
    );
}

#[test]
fn an_agent_that_executes_without_asking_or_dies_has_not_reviewed() {
    let repo = on_a_branch();
    let call = json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "", "kind": "execute", "status": "completed"});
    agent(&repo, &format!("update '{call}'"));
    assert_failed(&run(&repo), "without asking");
    agent(&repo, "echo 'Out of memory' >&2; exit 0");
    assert_failed(&run(&repo), "Out of memory");
}
