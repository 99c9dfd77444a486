//! opencode.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::{Access, Adapter, Fault, Session, Transcript, own_folder, text, total};
use crate::formats;
use crate::model::{Agent, Usage, micros};
use crate::reviewers::ReviewJob;

const INLINE_SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";

pub(super) const ADAPTER: Adapter =
    Adapter { configure, quote: str::to_owned, read_event, read_stderr };

fn configure(command: &mut Command, session: &Session, scratch: &Path) -> Result<()> {
    restrict(command, session, scratch)?;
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

/// By default it writes and executes without asking its client, so it gets the same settings there.
pub(super) fn restrict_for_acp(command: &mut Command, job: &ReviewJob) -> Result<()> {
    let session =
        Session { model: None, args: &[], ..Session::reading(job, Agent::Opencode, &Value::Null) };
    command.env("OPENCODE_PURE", "1");
    restrict(command, &session, tempfile::tempdir()?.path())
}

fn restrict(command: &mut Command, session: &Session, scratch: &Path) -> Result<()> {
    let own = own_settings(session, scratch)?;
    let edit = if session.access == Access::Edit { "allow" } else { "deny" };
    // An agent of our own, since its rules come after any that the user has for all agents.
    let permission =
        json!({"*": "deny", "edit": edit, "glob": "allow", "grep": "allow", "read": "allow"});
    let agent = json!({"mode": "primary", "permission": permission});
    // The user's own MCP servers would start in the checkout, and only their names turn them off.
    let servers = own["mcp"].as_object().into_iter().flat_map(|servers| servers.keys());
    let servers: Value = servers.map(|name| (name, json!({"enabled": false}))).collect();
    let inline = std::env::var(INLINE_SETTINGS).ok().and_then(|it| serde_json::from_str(&it).ok());
    let mut settings: Map<String, Value> = inline.unwrap_or_default();
    let ours = [
        // Naming a session would send the prompt once more.
        ("agent", json!({"git-review": agent, "title": {"disable": true}})),
        ("default_agent", json!("git-review")),
        ("mcp", servers),
        ("share", json!("disabled")),
        ("autoupdate", json!(false)),
        ("snapshot", json!(false)),
        // Both would run programs of the reviewed project.
        ("formatter", json!(false)),
        ("lsp", json!(false)),
    ];
    let providers = allowed_providers(session, &own);
    settings.extend(ours.into_iter().chain(providers).map(|(key, value)| (key.to_owned(), value)));
    command.env(INLINE_SETTINGS, Value::from(settings).to_string());
    command.env("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
    Ok(())
}

fn own_settings(session: &Session, scratch: &Path) -> Result<Value> {
    let mut command = session.command()?;
    command.current_dir(scratch).env("PWD", scratch).args(["debug", "config", "--pure"]);
    let output = session.supervisor.run(command, &[])?;
    serde_json::from_slice(&output.stdout).map_err(|_| output.failure())
}

pub(super) fn recent_models_file() -> Option<PathBuf> {
    Some(own_folder("XDG_STATE_HOME", ".local/state")?.join("opencode/model.json"))
}

/// If the last model's key is missing, it takes another provider, and in the end its makers' free one.
fn allowed_providers(session: &Session, own: &Value) -> Option<(&'static str, Value)> {
    let read = |file: Option<PathBuf>| -> Value {
        file.and_then(|it| serde_json::from_slice(&std::fs::read(it).ok()?).ok())
            .unwrap_or_default()
    };
    let names_model = |arg: &String| arg == "-m" || arg.starts_with("--model");
    if session.model.is_some() || session.args.iter().any(names_model) || own["model"].is_string() {
        return None;
    }
    let recent = read(recent_models_file());
    let is_enabled =
        |name: &&Value| own["enabled_providers"].as_array().is_none_or(|it| it.contains(name));
    if let Some(provider) = recent.pointer("/recent/0/providerID").filter(is_enabled) {
        return Some(("enabled_providers", json!([provider])));
    }
    let logins =
        read(own_folder("XDG_DATA_HOME", ".local/share").map(|it| it.join("opencode/auth.json")));
    let is_chosen = std::env::var_os("OPENCODE_API_KEY").is_some()
        || [&logins, &own["provider"]].iter().any(|it| it.get("opencode").is_some());
    let disabled = own["disabled_providers"].as_array().into_iter().flatten().cloned();
    (!is_chosen).then(|| ("disabled_providers", disabled.chain([json!("opencode")]).collect()))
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
                None if part["reason"] == "tool-calls" => transcript.recover(),
                None if part["reason"] == "stop"
                    || formats::is_whole_answer(&transcript.answer) =>
                {
                    transcript.finish()
                }
                // opencode reports an unknown reason and a stream that broke off alike.
                None => transcript.fail(Fault::broken_off()),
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
