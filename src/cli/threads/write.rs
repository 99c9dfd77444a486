//! `git review add`, `decide`, `link` and `unlink`. Each names its run: none falls back to the latest.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::reconcile::write_entries;
use super::rows::write_threads;
use crate::cli::console::{Console, Exit};
use crate::model::{DecisionKind, FindingRef, Role, Severity};
use crate::service::threads::{
    self, Addition, Attribution, DecideRequest, Decided, Reconciled, Shown, split_address,
};
use crate::text::hinted;
use crate::workspace::Workspace;

/// Whoever has no terminal counts as an agent, unless they say otherwise.
pub fn role(console: &Console, stated: Option<Role>) -> Role {
    stated.unwrap_or(if console.is_interactive() { Role::Person } else { Role::Agent })
}

#[derive(clap::Args)]
struct Why {
    /// The reason, which is kept for good
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: String,
    /// person or agent [default: person at a terminal, and agent elsewhere]
    #[arg(long = "as", value_name = "ROLE")]
    role: Option<Role>,
}

impl Why {
    fn into_word(self, console: &Console) -> Attribution {
        Attribution { role: role(console, self.role), reason: self.message }
    }
}

#[derive(clap::Args)]
pub struct Decide {
    /// The findings
    #[arg(value_name = "RUN/F3", required = true)]
    findings: Vec<String>,
    /// confirmed, false-positive, accepted-risk, deferred, duplicate, fixed or reopened
    decision: DecisionKind,
    #[command(flatten)]
    why: Why,
    /// For a duplicate, the finding that it repeats
    #[arg(long, value_name = "RUN/F1")]
    of: Option<String>,
}

impl Decide {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let ws = Workspace::discover()?;
        let split = |address| match split_address(address) {
            Ok((run, finding)) => Ok((run.into(), finding.into())),
            Err(error) => Err(instead_of_thread(&ws, address, self.decision).unwrap_or(error)),
        };
        let request = DecideRequest {
            findings: self.findings.iter().map(String::as_str).map(split).try_collect()?,
            decision: self.decision,
            word: self.why.into_word(console),
            of: self.of,
        };
        let decided = threads::decide(&ws, &request)?;
        let render =
            |out: &mut dyn Write| decided.iter().try_for_each(|one| write_decided(out, one));
        match &decided[..] {
            [one] if self.findings.len() == 1 => console.print(one, render),
            _ => console.print(&decided, render),
        }?;
        Ok(Exit::Done)
    }
}

/// A thread's id is the first thing on a row, but a decision is about one finding.
fn instead_of_thread(ws: &Workspace, id: &str, decision: DecisionKind) -> Option<anyhow::Error> {
    let Ok(Shown::Thread(detail)) = threads::show(ws, Some(id)) else { return None };
    let latest = detail.listed.address().short();
    let message = format!("{id} is a thread, and a decision names one of its findings");
    Some(hinted(message, format!("git review decide {latest} {decision} -m \"why\"")))
}

fn write_decided(out: &mut dyn Write, decided: &Decided) -> io::Result<()> {
    let Decided { run, finding, thread, decision, state, .. } = *decided;
    let address = FindingRef { run, finding }.short();
    writeln!(out, "{address} {decision}: thread {} is {state}", thread.short())?;
    if decided.needs_person {
        writeln!(out, "An agent cannot unblock this finding: it waits for a person.")?;
    } else if let Some(later) =
        decided.seen_since.filter(|_| state.is_active() && decision != DecisionKind::Confirmed)
    {
        writeln!(out, "It has been seen since: git review show {}", later.short())?;
    }
    Ok(())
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
