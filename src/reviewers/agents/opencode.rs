//! opencode.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Access, Adapter, Fault, Session, Transcript, text, total};
use crate::model::{Usage, micros};

pub(super) const ADAPTER: Adapter = Adapter {
    // Without the key of the user's provider, it would pick another provider.
    variables: &[
        "OPENCODE_API_KEY",
        "OPENCODE_CONFIG",
        "OPENCODE_CONFIG_DIR",
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "OPENROUTER_API_KEY",
        "GEMINI_API_KEY",
        "GOOGLE_GENERATIVE_AI_API_KEY",
    ],
    configure,
    quote: str::to_owned,
    read_event,
    read_stderr,
};

fn configure(command: &mut Command, session: &Session, scratch: &Path) -> Result<()> {
    let edit = if session.access == Access::Edit { "allow" } else { "deny" };
    // An agent of our own, since its rules come after any that the user has for all agents.
    let permission =
        json!({"*": "deny", "edit": edit, "glob": "allow", "grep": "allow", "read": "allow"});
    let settings = json!({
        "agent": {"git-review": {"mode": "primary", "permission": permission}},
        "mcp": servers_off(session, scratch)?,
        "share": "disabled",
        "autoupdate": false,
        "snapshot": false,
        // Both would run programs of the reviewed project.
        "formatter": false,
        "lsp": false,
    });
    command.env("OPENCODE_CONFIG_CONTENT", settings.to_string());
    command.env("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
    command.args([
        "run",
        "--pure",
        "--agent",
        "git-review",
        "--title",
        "review",
        "--format",
        "json",
    ]);
    command.args(["--print-logs", "--log-level", "ERROR"]);
    Ok(())
}

/// The user's own MCP servers would start in the checkout, and only their names turn them off.
fn servers_off(session: &Session, scratch: &Path) -> Result<Value> {
    let mut command = session.command()?;
    command.current_dir(scratch).env("PWD", scratch).args(["debug", "config", "--pure"]);
    let output = session.supervisor.run(command, &[])?;
    let settings: Value = serde_json::from_slice(&output.stdout).map_err(|_| output.failure())?;
    let names = settings["mcp"].as_object().into_iter().flat_map(|servers| servers.keys());
    Ok(names.map(|name| (name, json!({"enabled": false}))).collect())
}

fn read_event(event: &Value, transcript: &mut Transcript) {
    let part = &event["part"];
    match text(&event["type"]) {
        "step_start" => (transcript.answer, transcript.finished) = (String::new(), false),
        "text" => transcript.answer.push_str(text(&part["text"])),
        "step_finish" => {
            let (tokens, cache) = (&part["tokens"], &part["tokens"]["cache"]);
            transcript.usage = transcript.usage.plus(Usage {
                // It says 0 for a model whose price it does not know.
                cost_micros: part["cost"].as_f64().filter(|cost| *cost > 0.0).map(micros),
                input_tokens: total([&tokens["input"], &cache["read"], &cache["write"]]),
                output_tokens: total([&tokens["output"], &tokens["reasoning"]]),
            });
            match Fault::of_ending(text(&part["reason"])) {
                Some(fault) => transcript.fail(fault),
                None if part["reason"] == "stop" => transcript.finish(),
                None => transcript.recover(),
            }
        }
        "error" => {
            let (name, data) = (&event["error"]["name"], &event["error"]["data"]);
            let message = data["message"].as_str().unwrap_or(text(name));
            transcript.fail(Fault::new(data["statusCode"].as_u64(), message));
        }
        _ => {}
    }
}

fn read_stderr(line: &str) -> Option<Fault> {
    let (_, details) = line.split_once("message=\"stream error\"")?;
    let message = details.split_once("error.error=").map_or(details, |(_, message)| message);
    Some(Fault::new(None, message.trim_matches('"')))
}
