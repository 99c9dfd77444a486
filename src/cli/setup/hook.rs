//! `git review hook`, which git and coding agents call.

use std::io::{self, Read, Write};

use anyhow::Result;
use serde_json::json;

use crate::cli::console::{Console, Exit, RED, unless_closed};
use crate::cli::runs::while_reviewing;
use crate::cli::threads::{place, write_gate};
use crate::model::defects;
use crate::service::agents;
use crate::service::setup::{self, GitHook};
use crate::text::{counted, printable, shortened};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// One of git's hooks, `stop`, `noted` or `after-push`
    name: String,
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        match self.name.as_str() {
            "stop" => stop(console),
            "noted" => {
                let hook = self.arguments.first().map_or("", String::as_str).parse()?;
                setup::on_noted_commit(&Workspace::discover()?, hook).map(|()| Exit::Done)
            }
            "after-push" => {
                let pusher = self.arguments.first().map(|pid| pid.parse()).transpose()?;
                setup::after_push(&Workspace::discover()?, pusher).map(|()| Exit::Done)
            }
            name => git_hook(console, name.parse()?, &self.arguments),
        }
    }
}

/// Only a push is ever stopped: by the gate, or because it would lose the content of Git LFS.
fn git_hook(console: &Console, event: GitHook, arguments: &[String]) -> Result<Exit> {
    let warn = |error: anyhow::Error| {
        console.warn(&format!("git review's {event} hook failed: {error:#} (git review doctor)"));
        Ok(Exit::Done)
    };
    let ws = match setup::hooked_workspace() {
        Ok(Some(ws)) => ws,
        Ok(None) => return Ok(Exit::Done),
        Err(error) if event == GitHook::PrePush && setup::is_gated_here()? => return Err(error),
        Err(error) => return warn(error),
    };
    let input = if event.reads_input() { input()? } else { String::new() };
    if event == GitHook::PrePush {
        setup::ensure_lfs_is_pushed(&ws)?;
        if !passes_gate(console, &ws, &input)? {
            return Ok(Exit::Blocked);
        }
    }
    // Read first, so that it never tells of the review that this very commit starts.
    let told = if event == GitHook::PostCommit { tell_new_blockers(&ws) } else { Ok(()) };
    setup::on_hook(&ws, event, arguments, &input).and(told).map_or_else(warn, |()| Ok(Exit::Done))
}

fn tell_new_blockers(ws: &Workspace) -> Result<()> {
    let blockers = setup::new_blockers(ws)?;
    let Some(worst) = blockers.first() else { return Ok(()) };
    let (count, title) = (defects(&blockers).count(), shortened(&worst.title, 60));
    let place = place(&ws.repo.prefix(), worst.path.as_ref(), worst.line);
    let (count, which) = (counted(count, "blocker"), if count > 1 { ", such as" } else { ":" });
    unless_closed(writeln!(
        anstream::stderr(),
        "git review: {RED}{count}{RED:#} found since your last commit{which} {place} {} (git review)",
        printable(&title)
    ))
}

fn passes_gate(console: &Console, ws: &Workspace, input: &str) -> Result<bool> {
    let refusals = while_reviewing(console, ws, || setup::gate_push(ws, input))?;
    if !refusals.is_empty() {
        // Git's own stdout may be for a program, under `--porcelain`.
        let mut out = anstream::stderr();
        refusals.iter().try_for_each(|gate| write_gate(&mut out, &ws.repo.prefix(), gate))?;
        anstream::eprintln!("To push all the same: git push --no-verify");
    }
    Ok(refusals.is_empty())
}

/// Agents take exit code 2 as an order to go on, so an error here must not become one.
fn stop(console: &Console) -> Result<Exit> {
    let news = input().and_then(|_| agents::news(&Workspace::discover()?));
    let reply = match news.inspect_err(|error| console.warn(&format!("{error:#}"))) {
        Ok(Some(reason)) => json!({"decision": "block", "reason": reason}),
        Ok(None) | Err(_) => json!({}),
    };
    console.print(&reply, |out| writeln!(out, "{reply}")).map(|()| Exit::Done)
}

fn input() -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
