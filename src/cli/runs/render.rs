//! Runs as text.

use std::io::{self, Write};

use anstyle::Style;
use itertools::Itertools;

use crate::cli::Exit;
use crate::cli::console::{BOLD, CYAN, DIM, GREEN, RED, YELLOW};
use crate::model::{CancelReason, Outcome, ReviewerKind, RunView, Status};
use crate::text::printable;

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

/// The rows, then what was left out and what to do next.
pub fn write_results(out: &mut dyn Write, runs: &[RunView]) -> io::Result<()> {
    write_rows(out, runs)?;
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
        format!("Mend what {reviewer} could not examine, and commit. So far: git review show {id}")
    } else if !run.reviewed && !run.is_moot() {
        format!("Try again: git review run --reviewer {reviewer}")
    } else if run.finding_count > 0 {
        format!("See what {reviewer} found: git review show {id}")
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
