//! `git review stats`.

use std::io::{self, Write};

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use unicode_width::UnicodeWidthStr;

use crate::cli::console::DIM;
use crate::cli::{Console, Exit, dates};
use crate::model::Amount;
use crate::service::runs::{self, Part, ReviewerStats, Trend};
use crate::text::{dollars, elapsed, grouped, hinted, moment, printable, shortened};
use crate::workspace::Workspace;

/// Without `--by`, a split shows this many rows.
const SHOWN: usize = 5;
const WIDEST_NAME: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Split {
    Reviewer,
    Rule,
    Folder,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Count from a date such as 2027-01-01, a span such as 30d, or a commit's date
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Show only this split, with all of its rows
    #[arg(long, value_name = "WHAT")]
    by: Option<Split>,
}

impl Arguments {
    pub fn run(self, ws: &Workspace, console: &Console) -> Result<Exit> {
        let since = self.since.as_deref().map(|text| start_of_period(ws, text)).transpose()?;
        let stats = runs::stats(ws, since)?;
        console.page(&stats, |out| {
            match (since.map(moment), stats.is_empty()) {
                (None, true) => return writeln!(out, "No runs yet. Start one: git review run"),
                (Some(since), true) => return writeln!(out, "Nothing has happened since {since}."),
                (Some(since), false) => writeln!(out, "Since {since}\n")?,
                (None, false) => {}
            }
            match self.by {
                Some(split) => write_split(out, &stats, split, None),
                None => [Split::Reviewer, Split::Rule, Split::Folder]
                    .into_iter()
                    .try_for_each(|split| write_split(out, &stats, split, Some(SHOWN))),
            }
        })?;
        Ok(Exit::Done)
    }
}

fn start_of_period(ws: &Workspace, text: &str) -> Result<Timestamp> {
    if let Some(date) = dates::in_past(text) {
        return Ok(date);
    }
    let commit = ws.repo.resolve(text).map_err(|_| {
        let hint = "give a date such as 2027-01-01, a span such as 30d, or a tag";
        hinted(format!("{text:?} is neither a date nor a commit"), hint)
    })?;
    Ok(Timestamp::from_second(ws.repo.existing_commit(commit)?.time)?)
}

fn write_split(
    out: &mut dyn Write,
    stats: &[ReviewerStats],
    split: Split,
    most: Option<usize>,
) -> io::Result<()> {
    let (heading, parts): (_, Vec<_>) = match split {
        Split::Reviewer => return write_reviewers(out, stats),
        Split::Rule => ("rule", stats.iter().flat_map(|it| &it.rules).collect()),
        Split::Folder => ("folder", stats.iter().flat_map(|it| &it.folders).collect()),
    };
    let parts = Part::merged(parts.iter().map(|it| (it.name.as_deref(), it.trend)));
    if most.is_some() {
        if parts.iter().all(|it| it.name.is_none()) {
            return Ok(());
        }
        writeln!(out)?;
    }
    let most = most.unwrap_or(parts.len());
    let rows = parts
        .iter()
        .take(most)
        .map(|it| trend_cells(it.name.as_deref().unwrap_or("(none)"), it.trend));
    write_table(out, trend_headings(heading), &rows.collect_vec())?;
    match parts.len().saturating_sub(most) {
        0 => Ok(()),
        more => writeln!(out, "and {} more (--by {heading})", grouped(more as u64)),
    }
}

fn write_reviewers(out: &mut dyn Write, stats: &[ReviewerStats]) -> io::Result<()> {
    let headings =
        ["reviewer", "calls", "reused", "failed", "time", "tokens", "cost", "cost per fix"];
    write_table(out, headings, &stats.iter().map(cost_cells).collect_vec())?;
    writeln!(out)?;
    let total =
        (stats.len() > 1).then(|| trend_cells("all", stats.iter().map(|it| it.trend).sum()));
    let rows = stats.iter().map(|it| trend_cells(it.reviewer.as_str(), it.trend)).chain(total);
    write_table(out, trend_headings("reviewer"), &rows.collect_vec())
}

fn cost_cells(stats: &ReviewerStats) -> [String; 8] {
    let at_least = if stats.cost_micros.unknown_runs > 0 { "over " } else { "" };
    [
        stats.reviewer.to_string(),
        grouped(stats.calls),
        grouped(stats.calls_saved as u64),
        grouped(stats.failed as u64),
        elapsed(stats.milliseconds),
        amount(stats.tokens, stats.free, grouped),
        amount(stats.cost_micros, stats.free, dollars),
        stats.cost_per_fix_micros.map_or("-".into(), |it| format!("{at_least}{}", dollars(it))),
    ]
}

fn trend_headings(name: &str) -> [&str; 6] {
    [name, "open before", "added", "fixed", "waived", "open now"]
}

fn trend_cells(name: &str, trend: Trend) -> [String; 6] {
    let number = |count: usize| grouped(count as u64);
    let with_share = |count: usize| match (count * 100).checked_div(trend.open_before + trend.added)
    {
        Some(percent) if count > 0 => format!("{} ({percent}%)", number(count)),
        _ => number(count),
    };
    [
        shortened(&printable(name), WIDEST_NAME).into_owned(),
        number(trend.open_before),
        number(trend.added),
        with_share(trend.fixed),
        with_share(trend.waived),
        number(trend.open),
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

fn write_table<const N: usize>(
    out: &mut dyn Write,
    headings: [&str; N],
    rows: &[[String; N]],
) -> io::Result<()> {
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].width()).fold(headings[column].len(), usize::max)
    });
    let line = |cells: [&str; N]| {
        let mut padded =
            cells.iter().zip(widths).enumerate().map(|(column, (cell, width))| match column {
                0 => format!("{cell:<width$}"),
                _ => format!("{cell:>width$}"),
            });
        padded.join("  ")
    };
    writeln!(out, "{DIM}{}{DIM:#}", line(headings))?;
    rows.iter().try_for_each(|row| writeln!(out, "{}", line(row.each_ref().map(String::as_str))))
}
