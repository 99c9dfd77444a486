//! `git review add`, `link` and `unlink`. Each names its run: none falls back to the latest.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::reconcile::write_entries;
use super::rows::write_threads;
use crate::cli::console::{Console, Exit};
use crate::model::{Role, Severity};
use crate::service::threads::{self, Addition, Attribution, Reconciled};
use crate::workspace::Workspace;

/// Whoever has no terminal counts as an agent, unless they say otherwise.
pub fn role(console: &Console, stated: Option<Role>) -> Role {
    stated.unwrap_or(if console.is_interactive() { Role::Person } else { Role::Agent })
}

#[derive(clap::Args)]
pub struct Why {
    /// The reason, which is kept for good
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: String,
    /// person or agent [default: person at a terminal, and agent elsewhere]
    #[arg(long = "as", value_name = "ROLE")]
    role: Option<Role>,
}

impl Why {
    pub fn into_word(self, console: &Console) -> Attribution {
        Attribution { role: role(console, self.role), reason: self.message }
    }
}

#[derive(clap::Args)]
pub struct Add {
    /// The run that gets the finding
    run: String,
    /// What is wrong
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: String,
    /// More about it
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    body: String,
    /// The file
    #[arg(long)]
    path: Option<PathBuf>,
    /// The line, in the run's commit
    #[arg(long, value_name = "N")]
    line: Option<u32>,
    /// info, low, medium, high or critical
    #[arg(long, default_value = "medium")]
    severity: Severity,
}

impl Add {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let ws = Workspace::discover()?;
        let Self { run, title, body, path, line, severity } = self;
        let path = path.map(|path| ws.path(&path)).transpose()?;
        let added = threads::add(&ws, Addition { run, title, body, severity, path, line })?;
        console.print(&added, |out| {
            write_threads(out, &ws.repo.prefix(), std::slice::from_ref(&added))
        })?;
        Ok(Exit::Done)
    }
}

#[derive(clap::Args)]
pub struct Link {
    /// One finding
    #[arg(value_name = "RUN/F3")]
    first: String,
    /// The other, from another run of the same reviewer
    #[arg(value_name = "RUN/F7")]
    second: String,
    #[command(flatten)]
    why: Why,
}

impl Link {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let ws = Workspace::discover()?;
        let word = self.why.into_word(console);
        print_correction(console, &ws, &threads::link(&ws, &self.first, &self.second, &word)?)
    }
}

#[derive(clap::Args)]
pub struct Unlink {
    /// The finding that should start a thread of its own
    #[arg(value_name = "RUN/F7")]
    finding: String,
    #[command(flatten)]
    why: Why,
}

impl Unlink {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let ws = Workspace::discover()?;
        let word = self.why.into_word(console);
        print_correction(console, &ws, &threads::unlink(&ws, &self.finding, &word)?)
    }
}

fn print_correction(console: &Console, ws: &Workspace, corrected: &Reconciled) -> Result<Exit> {
    let entries = corrected.entries.iter().collect_vec();
    console.conclude(corrected, Exit::Done, |out| write_entries(out, &ws.repo.prefix(), &entries))
}
