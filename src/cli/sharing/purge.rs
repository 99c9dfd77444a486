//! `git review purge`.

use std::io::{self, Write};

use anyhow::{Context, Result};

use crate::cli::{Console, Exit};
use crate::service::sharing::{self, PurgeReport, PurgeRequest};
use crate::text::{counted, printable};
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).multiple(true))]
pub struct Arguments {
    /// A run, a finding as RUN/F3, or a record such as a decision
    #[arg(group = "what", value_name = "ID")]
    targets: Vec<String>,
    /// Purge every finding's text, reason and cause that holds the line on standard input
    #[arg(long, group = "what")]
    containing: bool,
    /// Drop the records that are damaged beyond repair
    #[arg(long, group = "what")]
    damaged: bool,
    /// Do it. Without this, only say what would go
    #[arg(long, short)]
    yes: bool,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let containing = self.containing.then(|| read_line(console)).transpose()?;
        let request = PurgeRequest {
            targets: self.targets,
            containing,
            damaged: self.damaged,
            confirmed: self.yes,
        };
        let spinner = console.progress("Purging");
        let progress = |line: &str| spinner.set_message(printable(line).into_owned());
        let report = sharing::purge(&Workspace::discover()?, &request, &progress);
        drop(spinner);
        let report = report?;
        for problem in &report.unsearched {
            console.warn(&format!("{problem}, and may hold the text (git review doctor)"));
        }
        console.print(&report, |out| render(out, &report))?;
        Ok(Exit::Done)
    }
}

/// The text comes on stdin to keep it out of the shell's history and the list of processes.
fn read_line(console: &Console) -> Result<String> {
    if console.is_interactive() {
        write!(io::stderr(), "Text to purge: ")?;
    }
    let mut line = String::new();
    io::stdin().read_line(&mut line).context("cannot read the text to purge")?;
    Ok(line.trim_start_matches('\u{feff}').trim().to_owned())
}

fn render(out: &mut dyn Write, report: &PurgeReport) -> io::Result<()> {
    let abridged = report.records.saturating_sub(report.dropped);
    let parts = [(abridged, "text from "), (report.dropped, "all of ")];
    let parts = parts
        .iter()
        .filter(|it| it.0 > 0)
        .map(|(count, how)| format!("{how}{}", counted(*count, "record")));
    let what = itertools::join(parts, " and ");
    if !report.done {
        return writeln!(out, "Would purge {what}. This cannot be undone: add --yes to go ahead.");
    }
    match &report.remote {
        Some(remote) => writeln!(out, "Purged {what}, here and on {}.", printable(remote))?,
        None => writeln!(out, "Purged {what} here. A remote keeps it until you sync with that.")?,
    }
    for remote in report.other_remotes.iter().map(|name| printable(name)) {
        writeln!(out, "{remote} may still have it: git review sync {remote}")?;
    }
    writeln!(out, "Other clones drop it when they next sync. If it was a secret, revoke it.")?;
    writeln!(out, "The old objects stay on this disk until: git review wait; git gc --prune=now")
}
