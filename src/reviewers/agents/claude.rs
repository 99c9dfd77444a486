//! Claude Code.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use super::{Access, Adapter, Fault, Session, Transcript, own_folder, text, total};
use crate::model::{Usage, micros};

pub(super) const ADAPTER: Adapter =
    Adapter { configure, quote: str::to_owned, read_event, read_stderr: |_| None };

fn configure(command: &mut Command, session: &Session, _: &Path) -> Result<()> {
    command.args([
        "-p",
        "--restricted",
        "--safe-mode",
        "--strict-mcp-config",
        "--no-session-persistence",
    ]);
    command.args(["--output-format", "stream-json", "--verbose", "--include-partial-messages"]);
    match session.access {
        Access::Read(schema) => command
            .args(["--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk", "--json-schema"])
            .arg(schema.to_string()),
        Access::Edit => command.args([
            "--tools",
            "Read,Grep,Glob,Edit,Write",
            "--permission-mode",
            "acceptEdits",
        ]),
    };
    // `--restricted` drops the user's settings too, and with them some ways to log in.
    let settings = own_folder("CLAUDE_CONFIG_DIR", ".claude").map(|it| it.join("settings.json"));
    if let Some(settings) = settings.filter(|file| file.is_file()) {
        command.arg("--settings").arg(settings);
    }
    if let Some(limit) = session.supervisor.cost_left() {
        command.arg("--max-budget-usd").arg((limit.max(1) as f64 / 1e6).to_string());
    }
    // Otherwise `@path` in the diff attaches that file.
    command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
    command.env("CLAUDE_CODE_MAX_RETRIES", session.retries.to_string());
    Ok(())
}

fn read_event(event: &Value, transcript: &mut Transcript) {
    let inner = &event["event"];
    match (text(&event["type"]), text(&inner["type"])) {
        // These count while it runs, and if it is stopped. The result has the true total.
        ("stream_event", "message_start") => {
            let input_tokens = tokens(&inner["message"]["usage"]).input_tokens;
            transcript.usage = transcript.usage.plus(Usage { input_tokens, ..Usage::default() });
        }
        ("stream_event", "message_delta") => {
            let output_tokens = tokens(&inner["usage"]).output_tokens;
            transcript.usage = transcript.usage.plus(Usage { output_tokens, ..Usage::default() });
        }
        ("result", _) => read_result(event, transcript),
        _ => {}
    }
}

/// Its `subtype` says "success" after an error too.
fn read_result(result: &Value, transcript: &mut Transcript) {
    let cost_micros = result["total_cost_usd"].as_f64().map(micros);
    transcript.usage = Usage { cost_micros, ..tokens(&result["usage"]) };
    let message = [&result["result"], &result["errors"][0], &result["subtype"]]
        .into_iter()
        .find_map(Value::as_str);
    if result["stop_reason"] == "refusal" {
        transcript.fault = Fault::of_ending("refusal");
    } else if result["is_error"] != false {
        transcript
            .fail(Fault::new(result["api_error_status"].as_u64(), message.unwrap_or_default()));
    } else {
        transcript.answer = match &result["structured_output"] {
            Value::Null => text(&result["result"]).to_owned(),
            answer => answer.to_string(),
        };
        transcript.finish();
    }
}

fn tokens(usage: &Value) -> Usage {
    let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    Usage {
        cost_micros: None,
        input_tokens: total(input.map(|key| &usage[key])),
        output_tokens: usage["output_tokens"].as_u64(),
    }
}
