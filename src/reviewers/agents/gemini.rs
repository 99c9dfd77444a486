//! Gemini CLI.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use super::{Access, Adapter, Fault, Session, Transcript, text, tokens_in};

pub(super) const ADAPTER: Adapter = Adapter { configure, quote, read_event, read_stderr };

fn configure(command: &mut Command, session: &Session, scratch: &Path) -> Result<()> {
    let mut tools = vec!["read_file", "list_directory", "glob", "grep_search"];
    if session.access == Access::Edit {
        tools.extend(["replace", "write_file"]);
    }
    let policy = scratch.join("policy.toml");
    let deny = "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 900";
    let allow = format!("[[rule]]\ntoolName = {tools:?}\ndecision = \"allow\"\npriority = 950");
    std::fs::write(&policy, format!("{deny}\n{allow}\n"))?;
    command.args(["--skip-trust", "--extensions", "none", "--allowed-mcp-server-names", "none"]);
    command.arg("--policy").arg(policy).args(["--output-format", "stream-json"]);
    Ok(())
}

/// `@path` attaches that file, and no flag stops it.
fn quote(prompt: &str) -> String {
    match prompt.contains('@') {
        true => {
            prompt.replace('@', "\\@")
                + "Each at sign above has a backslash before it that is not in the code.\n"
        }
        false => prompt.to_owned(),
    }
}

fn read_event(event: &Value, transcript: &mut Transcript) {
    match text(&event["type"]) {
        "message" if event["role"] == "assistant" => {
            transcript.answer.push_str(text(&event["content"]))
        }
        // What it said before using a tool was not its answer.
        "tool_use" => {
            transcript.answer.clear();
            transcript.recover();
        }
        "error" if event["severity"] == "error" => {
            transcript.fault = Some(Fault::new(None, text(&event["message"])))
        }
        "result" => {
            transcript.usage = tokens_in(&event["stats"]);
            if event["status"] == "success" {
                transcript.finish();
            } else if let Some(message) = event["error"]["message"].as_str() {
                transcript.fail(Fault::new(None, message));
            }
        }
        _ => {}
    }
}

/// `Attempt 1 failed with status 429. Retrying with backoff...`
fn read_stderr(line: &str) -> Option<Fault> {
    let (_, why) = line.strip_prefix("Attempt ")?.split_once(" failed")?;
    let status = why.strip_prefix(" with status ").and_then(|rest| rest.get(..3)?.parse().ok());
    Some(Fault::new(status, line))
}
