//! Codex CLI.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use super::{Access, Adapter, Fault, Session, Transcript, own_folder, text, tokens_in};

pub(super) const ADAPTER: Adapter =
    Adapter { configure, quote: str::to_owned, read_event, read_stderr: |_| None };

const SETTINGS: &[&str] = &[
    "approval_policy=never",
    "web_search=disabled",
    "project_doc_max_bytes=0",
    // Its shell would see the key otherwise.
    "shell_environment_policy.inherit=core",
    "sandbox_workspace_write={writable_roots=[],network_access=false,exclude_slash_tmp=true,exclude_tmpdir_env_var=true}",
    "features={apps=false,goals=false,hooks=false,multi_agent=false,plugins=false}",
    "notify=[]",
];

fn configure(command: &mut Command, session: &Session, scratch: &Path) -> Result<()> {
    command.args(["exec", "--ephemeral", "--ignore-rules", "--json", "--sandbox"]);
    match session.access {
        Access::Read(schema) => {
            let file = scratch.join("schema.json");
            std::fs::write(&file, schema.to_string())?;
            command.args(["read-only", "--output-schema"]).arg(file)
        }
        Access::Edit => command.arg("workspace-write"),
    };
    let checkout = toml::Value::from(session.checkout.to_string_lossy().as_ref());
    let untrusted = format!("projects={{{checkout}={{trust_level=\"untrusted\"}}}}");
    let servers = mcp_servers().into_iter().map(|name| format!("mcp_servers.{name}.enabled=false"));
    for setting in SETTINGS.iter().map(|it| it.to_string()).chain([untrusted]).chain(servers) {
        command.arg("-c").arg(setting);
    }
    Ok(())
}

/// The user's own servers run outside the sandbox, and no flag turns them all off.
fn mcp_servers() -> Vec<String> {
    let read = || {
        let text = std::fs::read_to_string(own_folder("CODEX_HOME", ".codex")?.join("config.toml"))
            .ok()?;
        let settings: toml::Table = text.parse().ok()?;
        Some(settings.get("mcp_servers")?.as_table()?.keys().cloned().collect())
    };
    read().unwrap_or_default()
}

fn read_event(event: &Value, transcript: &mut Transcript) {
    match text(&event["type"]) {
        "item.completed" if event["item"]["type"] == "agent_message" => {
            transcript.answer = text(&event["item"]["text"]).to_owned();
        }
        "item.completed" if event["item"]["type"] != "error" => transcript.recover(),
        // Other errors are mere warnings.
        "error" if text(&event["message"]).starts_with("Reconnecting") => {
            transcript.fail(Fault::new(None, text(&event["message"])));
        }
        "turn.failed" => transcript.fail(Fault::new(None, text(&event["error"]["message"]))),
        "turn.completed" => {
            transcript.usage = tokens_in(&event["usage"]);
            transcript.finish();
        }
        _ => {}
    }
}
