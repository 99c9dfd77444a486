//! `git review`, with no command.

use std::io::{self, Write};

use anyhow::Result;

use super::check::{Base, write_shortfall};
use super::rows::write_threads;
use crate::cli::console::{BOLD, Console, Exit, GREEN, RED, YELLOW};
use crate::model::{ActivityState, RepoPath};
use crate::service::threads::{self, Overview};
use crate::text::{counted, grouped, printable};
use crate::workspace::Workspace;

pub fn run(console: &Console, base: Base) -> Result<Exit> {
    let ws = Workspace::discover()?;
    let overview = threads::status(&ws, base.into())?;
    overview.warnings.iter().for_each(|warning| console.warn(warning));
    console.print(&overview, |out| write_status(out, &ws.repo.prefix(), &overview))?;
    Ok(Exit::Done)
}

fn write_status(out: &mut dyn Write, here: &RepoPath, overview: &Overview) -> io::Result<()> {
    write_headline(out, overview)?;
    if !overview.threads.is_empty() {
        writeln!(out)?;
        write_threads(out, here, &overview.threads)?;
    }
    if let more @ 1.. = overview.open.saturating_sub(overview.threads.len()) {
        writeln!(out, "  and {} more (git review findings)", grouped(more as u64))?;
    }
    writeln!(out)?;
    if overview.backlog > 0 {
        writeln!(out, "Backlog: {} (git review findings)", grouped(overview.backlog as u64))?;
    }
    let width = overview.reviewers.iter().map(|it| it.reviewer.as_str().len()).max().unwrap_or(0);
    for activity in &overview.reviewers {
        writeln!(out, "{:<width$}  {activity}", activity.reviewer)?;
    }
    let has_a_line = |name: &_| {
        overview
            .reviewers
            .iter()
            .any(|it| it.reviewer == *name && it.state != ActivityState::Current)
    };
    for shortfall in
        overview.shortfalls.iter().filter(|it| !it.reviewer.as_ref().is_some_and(has_a_line))
    {
        write_shortfall(out, shortfall)?;
    }
    if overview.needs_you > 0 {
        let threads = counted(overview.needs_you, "thread");
        writeln!(out, "{YELLOW}Needs you:{YELLOW:#} {threads} (git review triage --needs-me)")?;
    }
    if let Some(unsynced @ 1..) = overview.unsynced {
        writeln!(
            out,
            "Unsynced runs and decisions: {} (git review sync)",
            grouped(unsynced as u64)
        )?;
    }
    overview
        .threads
        .first()
        .map_or(Ok(()), |first| writeln!(out, "Next: git review show {}", first.thread.short()))
}

fn write_headline(out: &mut dyn Write, overview: &Overview) -> io::Result<()> {
    let branch = printable(overview.branch.as_deref().unwrap_or("HEAD"));
    let at = overview.commit.map(|commit| format!(" at {}", commit.short())).unwrap_or_default();
    write!(out, "{BOLD}{branch}{BOLD:#}{at}: ")?;
    let is_reviewed = overview.shortfalls.is_empty();
    match overview.open {
        0 if is_reviewed => {
            return writeln!(out, "{GREEN}reviewed, nothing open on this branch{GREEN:#}");
        }
        0 => return writeln!(out, "{YELLOW}not reviewed{YELLOW:#}"),
        open => write!(out, "{} open on this branch", grouped(open as u64))?,
    }
    if overview.blocking > 0 {
        write!(out, ", {RED}{} blocking{RED:#}", grouped(overview.blocking as u64))?;
    }
    writeln!(out, "{}", if is_reviewed { "" } else { "; not fully reviewed" })
}
