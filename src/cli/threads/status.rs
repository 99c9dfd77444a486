//! `git review`, with no command.

use std::io::{self, Write};

use anyhow::Result;

use super::check::{Base, write_shortfall};
use super::rows::{backlog_size, open_and_blocking, write_worst};
use super::watch::watch;
use crate::cli::console::{BOLD, Console, Exit, GREEN, YELLOW};
use crate::model::{ActivityState, RepoPath};
use crate::service::threads::{self, Overview, Uncommitted};
use crate::text::{ago, counted, grouped, printable};
use crate::workspace::Workspace;

#[derive(clap::Args, Default)]
pub struct Arguments {
    #[command(flatten)]
    base: Base,
    /// Stay on screen and keep it current, until Ctrl-C
    #[arg(long)]
    watch: bool,
}

pub fn run(console: &Console, arguments: Arguments) -> Result<Exit> {
    if arguments.watch {
        return watch(console, &arguments.base.into());
    }
    let ws = Workspace::discover()?;
    let overview = threads::status(&ws, arguments.base.into())?;
    overview.warnings.iter().for_each(|warning| console.warn(warning));
    console.print(&overview, |out| write_status(out, &ws.repo.prefix(), &overview))?;
    Ok(Exit::Done)
}

pub fn write_status(out: &mut dyn Write, here: &RepoPath, overview: &Overview) -> io::Result<()> {
    write_headline(out, overview)?;
    write_worst(out, here, &overview.threads, overview.open_defects)?;
    overview.uncommitted.iter().try_for_each(|it| write_uncommitted(out, here, it))?;
    writeln!(out)?;
    if overview.backlog_defects != Some(0) {
        let size = backlog_size(overview.backlog, overview.backlog_defects);
        writeln!(out, "Backlog: {size} (git review findings)")?;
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
    let uncommitted = overview.uncommitted.iter().flat_map(|it| &it.threads);
    (overview.threads.iter().chain(uncommitted).next())
        .map_or(Ok(()), |first| writeln!(out, "Next: git review show {}", first.thread.short()))
}

fn write_uncommitted(out: &mut dyn Write, here: &RepoPath, work: &Uncommitted) -> io::Result<()> {
    let extent = if work.complete { "reviewed" } else { "partly reviewed" };
    let found = match work.open {
        0 => "nothing new".into(),
        open => open_and_blocking(open, "in it", work.blocking),
    };
    let when = ago(work.reviewed, jiff::Timestamp::now());
    writeln!(out, "\n{BOLD}Uncommitted work{BOLD:#}, {extent} {when}: {found}")?;
    write_worst(out, here, &work.threads, work.open)
}

fn write_headline(out: &mut dyn Write, overview: &Overview) -> io::Result<()> {
    let branch = printable(overview.branch.as_deref().unwrap_or("HEAD"));
    let at = overview.commit.map(|commit| format!(" at {}", commit.short())).unwrap_or_default();
    write!(out, "{BOLD}{branch}{BOLD:#}{at}: ")?;
    let is_reviewed = overview.shortfalls.is_empty();
    match overview.open_defects {
        0 if is_reviewed => {
            return writeln!(out, "{GREEN}reviewed, nothing open on this branch{GREEN:#}");
        }
        0 => return writeln!(out, "{YELLOW}not reviewed{YELLOW:#}"),
        open => {
            write!(out, "{}", open_and_blocking(open, "on this branch", overview.blocking_defects))?
        }
    }
    writeln!(out, "{}", if is_reviewed { "" } else { "; not fully reviewed" })
}
