//! What each coding agent needs in which file, as edits of that file's bytes.

use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::{CstArray, CstNode, CstObject, CstRootNode};
use jsonc_parser::json;

use crate::hooks::block::{HASH, MARKDOWN};
use crate::model::words;

const INSTRUCTIONS: &str = include_str!("instructions.md");
const SERVER: &str = "git-review";

words! {
    Assistant, "an agent" {
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
        Generic = "generic",
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edit {
    Instructions,
    TomlServer,
    /// A settings file that takes the server, a stop hook under this event's name, or both.
    Json {
        server: bool,
        stop: Option<&'static str>,
    },
}

impl Assistant {
    pub(super) fn edits(self) -> &'static [(&'static str, Edit)] {
        match self {
            Self::Claude => &[
                ("CLAUDE.md", Edit::Instructions),
                (".mcp.json", Edit::Json { server: true, stop: None }),
                (".claude/settings.local.json", Edit::Json { server: false, stop: Some("Stop") }),
            ],
            Self::Codex => &[
                ("AGENTS.md", Edit::Instructions),
                (".codex/config.toml", Edit::TomlServer),
                (".codex/hooks.json", Edit::Json { server: false, stop: Some("Stop") }),
            ],
            Self::Gemini => &[
                ("GEMINI.md", Edit::Instructions),
                (".gemini/settings.json", Edit::Json { server: true, stop: Some("AfterAgent") }),
            ],
            Self::Generic => &[("AGENTS.md", Edit::Instructions)],
        }
    }

    /// What the agent will ask of the user before it uses our settings.
    pub fn approval(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("approve the git-review server when claude asks"),
            Self::Codex => {
                Some("trust this folder in codex, and approve the stop hook with /hooks")
            }
            Self::Gemini => Some("trust this folder in gemini"),
            Self::Generic => None,
        }
    }
}

impl Edit {
    /// Adds or refreshes our part. `program` is the words that start us.
    pub fn apply(self, text: &[u8], program: &[&str]) -> Result<Vec<u8>> {
        ensure!(!text.contains(&0), "it is not UTF-8 text, so the agent cannot read it");
        let (command, leading) = program.split_first().context("no program")?;
        let arguments = [leading, &["mcp"]].concat();
        match self {
            Self::Instructions => Ok(MARKDOWN.put(text, INSTRUCTIONS, text.len())?),
            Self::TomlServer => {
                let (command, args) = (toml::Value::from(*command), toml::Value::from(arguments));
                let table = format!("[mcp_servers.{SERVER}]\ncommand = {command}\nargs = {args}");
                let new = HASH.put(text, &table, text.len())?;
                toml::from_slice::<toml::Table>(&new).context("our table does not fit in it")?;
                Ok(new)
            }
            Self::Json { server, stop } => edit_json(text, |settings| {
                if server {
                    put_server(settings, command, arguments)?;
                }
                let line = shlex::try_join([program, &["hook", "stop"]].concat())?;
                stop.map_or(Ok(()), |event| put_stop_hook(settings, event, &line))
            }),
        }
    }

    pub fn undo(self, text: &[u8]) -> Result<Vec<u8>> {
        match self {
            Self::Instructions => Ok(MARKDOWN.remove(text)?),
            Self::TomlServer => Ok(HASH.remove(text)?),
            Self::Json { stop, .. } => edit_json(text, |settings| {
                remove_server(settings);
                stop.and_then(|event| remove_stop_hook(settings, event));
                Ok(())
            }),
        }
    }
}

/// Comments, key order and layout survive, which they would not through a plain JSON value.
fn edit_json(text: &[u8], edit: impl FnOnce(&CstObject) -> Result<()>) -> Result<Vec<u8>> {
    let root = CstRootNode::parse(str::from_utf8(text)?, &Default::default())?;
    edit(&root.object_value_or_create().context("it is not a JSON object")?)?;
    Ok(root.to_string().into_bytes())
}

fn object_in(parent: &CstObject, name: &str) -> Result<CstObject> {
    parent.object_value_or_create(name).with_context(|| format!("its {name} is not an object"))
}

fn put_server(settings: &CstObject, command: &str, arguments: Vec<&str>) -> Result<()> {
    let server = object_in(&object_in(settings, "mcpServers")?, SERVER)?;
    for (key, value) in [("command", command.into()), ("args", arguments.into())] {
        match server.get(key) {
            Some(old) => old.set_value(value),
            None => drop(server.append(key, value)),
        }
    }
    Ok(())
}

fn remove_server(settings: &CstObject) -> Option<()> {
    settings.object_value("mcpServers")?.get(SERVER)?.remove();
    remove_if_empty(settings, "mcpServers")
}

fn put_stop_hook(settings: &CstObject, event: &str, line: &str) -> Result<()> {
    let groups = object_in(settings, "hooks")?.array_value_or_create(event);
    let groups = groups.with_context(|| format!("its hooks.{event} is not a list"))?;
    match our_hook(&groups).and_then(|(_, hook)| hook.get("command")) {
        Some(command) => command.set_value(line.into()),
        None => drop(groups.append(json!({"hooks": [{"type": "command", "command": line}]}))),
    }
    Ok(())
}

fn remove_stop_hook(settings: &CstObject, event: &str) -> Option<()> {
    let events = settings.object_value("hooks")?;
    let (group, hook) = our_hook(&events.array_value(event)?)?;
    hook.remove();
    if group.array_value("hooks")?.elements().is_empty() {
        group.remove();
    }
    remove_if_empty(&events, event);
    remove_if_empty(settings, "hooks")
}

/// Our hook, and the group that holds it.
fn our_hook(groups: &CstArray) -> Option<(CstObject, CstObject)> {
    let is_ours = |hook: &CstObject| {
        let command = hook.get("command").map(|it| it.to_string()).unwrap_or_default();
        command.contains("review") && command.ends_with(" hook stop\"")
    };
    groups.elements().iter().filter_map(CstNode::as_object).find_map(|group| {
        let hooks = group.array_value("hooks")?.elements();
        Some((group, hooks.iter().filter_map(CstNode::as_object).find(is_ours)?))
    })
}

fn remove_if_empty(parent: &CstObject, name: &str) -> Option<()> {
    let property = parent.get(name)?;
    let is_empty = property.value()?.children_exclude_trivia_and_tokens().is_empty();
    is_empty.then(|| property.remove())
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOTH: Edit = Edit::Json { server: true, stop: Some("Stop") };

    #[test]
    fn settings_keep_their_comments_and_their_own_hooks() {
        let theirs = "\u{feff}{\r\n  // mine\r\n  \"hooks\": {\r\n    \"Stop\": [\r\n      \
                      {\"hooks\": [{\"command\": \"say done\"}]}\r\n    ]\r\n  }\r\n}\r\n";
        let old = BOTH.apply(theirs.as_bytes(), &["/old/git-review"]).unwrap();
        let new = BOTH.apply(&old, &["git", "review"]).unwrap();
        assert_eq!(new, BOTH.apply(theirs.as_bytes(), &["git", "review"]).unwrap());
        assert!(str::from_utf8(&new).unwrap().contains("\"git review hook stop\""));
        assert_eq!(str::from_utf8(&BOTH.undo(&new).unwrap()).unwrap(), theirs);
    }

    #[test]
    fn settings_of_another_shape_are_refused() {
        for text in ["[]", "{", r#"{"mcpServers": 1}"#, r#"{"hooks": {"Stop": {}}}"#, "{\0}\0"] {
            assert!(BOTH.apply(text.as_bytes(), &["git-review"]).is_err(), "{text}");
        }
        let own_server = b"[mcp_servers.git-review]\ncommand = 'mine'\n";
        assert!(Edit::TomlServer.apply(own_server, &["git-review"]).is_err());
    }
}
