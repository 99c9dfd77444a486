//! Runs as text.

use std::io::{self, Write};

use anstyle::Style;
use anyhow::Result;
use itertools::Itertools;

use crate::cli::console::{BOLD, CYAN, DIM, GREEN, RED, YELLOW};
use crate::cli::threads::{backlog_size, open_and_blocking, write_worst};
use crate::cli::{Console, Exit};
use crate::model::{CancelReason, Outcome, RepoPath, ReviewerKind, RunView, Status, defects};
use crate::service::threads::{self, OpenAfter};
use crate::text::printable;
use crate::workspace::Workspace;

const GAPS_SHOWN: usize = 10;

pub fn exit_for<'a>(runs: impl IntoIterator<Item = &'a RunView>) -> Exit {
    if runs.into_iter().all(|run| run.reviewed) { Exit::Done } else { Exit::NotReviewed }
}

pub fn write_rows(out: &mut dyn Write, runs: &[RunView]) -> io::Result<()> {
    let width = runs.iter().map(|run| run.reviewer.as_str().len()).max().unwrap_or(0);
    for run in runs {
        let (id, commit, style) = (run.run.short(), run.commit.short(), style_of(run));
        write!(out, "{YELLOW}{id}{YELLOW:#}  {BOLD}{:width$}{BOLD:#}  {commit}", run.reviewer)?;
        writeln!(out, "  {style}{}{style:#}{DIM}{}{DIM:#}", run.result(), run.remarks())?;
    }
    Ok(())
}

/// Prints the runs, then what they left out, and last what they found.
pub fn conclude(console: &Console, ws: &Workspace, runs: &[RunView], exit: Exit) -> Result<Exit> {
    let found = (!console.json).then(|| threads::open_after(ws, runs)).transpose()?;
    console.conclude(&runs, exit, |out| {
        if runs.is_empty() {
            return writeln!(out, "Nothing is queued or running.");
        }
        write_rows(out, runs)?;
        write_obstacles(out, runs)?;
        found.iter().try_for_each(|found| write_found(out, &ws.repo.prefix(), found))
    })
}

fn write_found(out: &mut dyn Write, here: &RepoPath, found: &OpenAfter) -> io::Result<()> {
    if found.open == 0 && found.backlog == 0 {
        return Ok(());
    }
    match found.open {
        0 => write!(out, "\nNothing open from this change")?,
        open => write!(out, "\n{}", open_and_blocking(open, "from this change", found.blocking))?,
    }
    match found.backlog_defects {
        Some(0) => writeln!(out)?,
        defects => writeln!(out, "; backlog: {}", backlog_size(found.backlog, defects))?,
    }
    write_worst(out, here, &found.threads, defects(&found.threads).count() + found.unlisted)
}

fn write_obstacles(out: &mut dyn Write, runs: &[RunView]) -> io::Result<()> {
    let gaps = runs.iter().flat_map(|run| &run.gaps).unique().take(GAPS_SHOWN).map(|gap| {
        let path = gap.path.as_ref().map_or("some files", |path| path.as_str());
        format!("Not examined: {path}: {}", gap.why)
    });
    let logs = runs.iter().filter_map(|run| run.log.as_ref()).map(|log| format!("Output: {log}"));
    let lines: Vec<_> =
        gaps.chain(logs).chain(runs.iter().filter_map(next_step)).unique().collect();
    if !lines.is_empty() {
        writeln!(out)?;
    }
    lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))
}

fn next_step(run: &RunView) -> Option<String> {
    let (id, reviewer) = (run.run.short(), &run.reviewer);
    Some(if run.live && run.status == Status::Pending {
        format!("It starts once any rebase has ended: git review wait {id}")
    } else if run.live {
        format!("Still under way: git review wait {id}")
    } else if run.was_cancelled_for(CancelReason::BudgetExhausted) {
        format!("Raise {reviewer}'s budget in the settings, or try again after 00:00 UTC.")
    } else if !run.gaps.is_empty() && run.reviewer_kind == ReviewerKind::Exhaustive {
        format!("Fix what {reviewer} could not examine, and commit.")
    } else if !run.reviewed
        && !run.is_moot()
        && run.cancelled_for.is_none()
        && run.status != Status::Lost
    {
        // It failed or left something out, and would most likely do so again.
        format!("Once the cause is gone: git review run --reviewer {reviewer}")
    } else if !run.reviewed && !run.is_moot() {
        format!("To start it again: git review run --reviewer {reviewer}")
    } else {
        return None;
    })
}

fn style_of(run: &RunView) -> Style {
    match run.outcome {
        _ if run.live => CYAN,
        _ if !run.reviewed => RED,
        Some(Outcome::Clean) => GREEN,
        Some(Outcome::Findings) => YELLOW,
        _ => Style::new(),
    }
}
