//! `git review sync`.

use std::io::{self, Write};

use anyhow::Result;

use crate::cli::{Console, Exit};
use crate::ledger::Counts;
use crate::service::sharing::{self, Publish, SyncReport, SyncRequest};
use crate::text::{counted, printable};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// The remote [default: the one set up or first synced with, else the only one]
    remote: Option<String>,
    /// Publish nothing
    #[arg(long, conflicts_with = "everything")]
    fetch_only: bool,
    /// Also publish the reviews of unpushed commits and uncommitted work
    #[arg(long)]
    everything: bool,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let Self { remote, fetch_only, everything } = self;
        let publish = match (fetch_only, everything) {
            (true, _) => Publish::Nothing,
            (_, true) => Publish::Everything,
            _ => Publish::Public,
        };
        let request = SyncRequest { remote, publish, also: Vec::new() };
        let spinner = console.progress("Syncing");
        let progress = |line: &str| spinner.set_message(printable(line).into_owned());
        let report = sharing::sync(&Workspace::discover()?, &request, &progress);
        drop(spinner);
        let report = report?;
        for problem in &report.problems {
            console.warn(&format!("{problem} (git review doctor)"));
        }
        console.print(&report, |out| render(out, &report))?;
        Ok(Exit::Done)
    }
}

fn render(out: &mut dyn Write, report: &SyncReport) -> io::Result<()> {
    let remote = printable(&report.remote);
    let moved = [("fetched", report.fetched), ("published", report.published)];
    let moved =
        moved.iter().filter_map(|(verb, counts)| Some(format!("{verb} {}", describe(*counts)?)));
    match itertools::join(moved, "; ").as_str() {
        "" if report.pushed => writeln!(out, "{remote}: its ledger is now up to date")?,
        "" => writeln!(out, "{remote}: up to date")?,
        moved => writeln!(out, "{remote}: {moved}")?,
    }
    if let Some(withheld) = describe(Counts { records: 0, ..report.withheld }) {
        writeln!(
            out,
            "Kept here: {withheld} on code that {remote} lacks (unpushed, rewritten or uncommitted)"
        )?;
    }
    Ok(())
}

fn describe(counts: Counts) -> Option<String> {
    let others = if counts.runs + counts.decisions == 0 { counts.records } else { 0 };
    let parts = [(counts.runs, "run"), (counts.decisions, "decision"), (others, "record")];
    let parts = parts.iter().filter(|it| it.0 > 0).map(|(count, noun)| counted(*count, noun));
    Some(itertools::join(parts, " and ")).filter(|text| !text.is_empty())
}
