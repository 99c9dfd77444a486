//! `git review stats`.

use std::io::{self, Write};

use anyhow::Result;

use crate::cli::console::DIM;
use crate::cli::{Console, Exit};
use crate::model::Amount;
use crate::service::runs::{self, ReviewerStats};
use crate::text::grouped;
use crate::text::{dollars, elapsed};
use crate::workspace::Workspace;

const HEADINGS: [&str; 10] = [
    "reviewer",
    "calls",
    "saved",
    "failed",
    "time",
    "tokens",
    "cost",
    "findings",
    "fixed",
    "dismissed",
];

pub fn run(ws: &Workspace, console: &Console) -> Result<Exit> {
    let stats = runs::stats(ws)?;
    console.print(&stats, |out| match stats.is_empty() {
        true => writeln!(out, "No runs yet. Start one: git review run"),
        false => write_table(out, &stats.iter().map(cells).collect::<Vec<_>>()),
    })?;
    Ok(Exit::Done)
}

fn cells(stats: &ReviewerStats) -> [String; 10] {
    let share = |count: usize| match (count * 100).checked_div(stats.findings) {
        Some(percent) => format!("{percent}%"),
        None => "-".into(),
    };
    [
        stats.reviewer.to_string(),
        grouped(stats.calls),
        grouped(stats.calls_saved as u64),
        grouped(stats.failed as u64),
        elapsed(stats.milliseconds),
        amount(stats.tokens, stats.free, grouped),
        amount(stats.cost_micros, stats.free, dollars),
        grouped(stats.findings as u64),
        share(stats.fixed),
        share(stats.dismissed),
    ]
}

fn amount(amount: Amount, free: bool, show: fn(u64) -> String) -> String {
    match (amount.known, amount.unknown_runs) {
        (None, _) if free => "-".into(),
        (None, _) => "unknown".into(),
        (Some(known), 0) => show(known),
        (Some(known), runs) => format!("{} + {runs} unknown", show(known)),
    }
}

fn write_table(out: &mut dyn Write, rows: &[[String; 10]]) -> io::Result<()> {
    let width = |column: usize| {
        rows.iter().map(|row| row[column].len()).fold(HEADINGS[column].len(), usize::max)
    };
    let line = |cells: [&str; 10]| {
        let padded = cells.iter().enumerate().map(|(column, cell)| match column {
            0 => format!("{cell:<0$}", width(column)),
            _ => format!("{cell:>0$}", width(column)),
        });
        itertools::join(padded, "  ")
    };
    writeln!(out, "{DIM}{}{DIM:#}", line(HEADINGS))?;
    rows.iter().try_for_each(|row| writeln!(out, "{}", line(row.each_ref().map(String::as_str))))
}
