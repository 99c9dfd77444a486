//! Threads as the rows of a table.

use std::io::{self, Write};

use anstyle::Style;
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use crate::cli::console::{BOLD, CYAN, DIM, RED, YELLOW};
use crate::model::{ListedThread, RepoPath, Severity, State, defects};
use crate::text::{grouped, printable};

/// One long path must not push every title off the screen.
const WIDEST_PLACE: usize = 44;

/// `path:line` from the folder `here`, so that an editor or a terminal can follow it.
pub fn place(here: &RepoPath, path: Option<&RepoPath>, line: Option<u32>) -> String {
    let Some(path) = path else { return "-".into() };
    let path = printable(&path.relative_to(here)).into_owned();
    line.map_or_else(|| path.clone(), |line| format!("{path}:{line}"))
}

pub fn column_width(places: impl Iterator<Item = String>) -> usize {
    places.map(|place| place.width()).filter(|&width| width <= WIDEST_PLACE).max().unwrap_or(0)
}

pub fn severity_style(severity: Severity) -> Style {
    match severity {
        Severity::Critical => RED.bold(),
        Severity::High => RED,
        Severity::Medium => YELLOW,
        Severity::Low | Severity::Info => Style::new(),
    }
}

/// One row for each defect. It ends with every reviewer that reports it, and that one's finding.
pub fn write_threads(
    out: &mut dyn Write,
    here: &RepoPath,
    threads: &[ListedThread],
) -> io::Result<()> {
    let width = column_width(threads.iter().map(|it| place(here, it.path.as_ref(), it.line)));
    write_rows(out, here, defects(threads), width)
}

/// `width` is that of the places.
pub fn write_rows<'a>(
    out: &mut dyn Write,
    here: &RepoPath,
    threads: impl IntoIterator<Item = &'a ListedThread>,
    width: usize,
) -> io::Result<()> {
    let place = |thread: &ListedThread| place(here, thread.path.as_ref(), thread.line);
    for thread in threads {
        let (style, severity) = (severity_style(thread.severity), thread.severity);
        write!(out, "  {CYAN}{}{CYAN:#}  {style}{severity:<8}{style:#} ", thread.thread.short())?;
        write!(out, "{:<width$}  {}", place(thread), printable(&thread.title))?;
        for note in notes(thread) {
            write!(out, " {BOLD}({note}){BOLD:#}")?;
        }
        if !thread.rivals.is_empty() && thread.state.is_active() {
            let rivals = thread.rivals.iter().map(|it| it.short()).join(" or ");
            write!(out, " {BOLD}(may be the same as {rivals}){BOLD:#}")?;
        }
        let sources = thread.reviewers().zip(thread.addresses());
        let sources =
            sources.map(|(name, address)| format!("{name} {}", address.short())).join(", ");
        writeln!(out, "  {DIM}{sources}{DIM:#}")?;
    }
    Ok(())
}

/// `3 open on this branch, 1 blocking`.
pub fn open_and_blocking(open: usize, whose: &str, blocking: usize) -> String {
    let open = format!("{} open {whose}", grouped(open as u64));
    match blocking {
        0 => open,
        _ => format!("{open}, {RED}{} blocking{RED:#}", grouped(blocking as u64)),
    }
}

/// How many rows the backlog has. Unless they were counted, each thread may be one.
pub fn backlog_size(threads: usize, defects: Option<usize>) -> String {
    defects.map_or_else(|| format!("up to {}", grouped(threads as u64)), |it| grouped(it as u64))
}

/// The rows of the worst threads under a heading, and a count of the rest of the `total`.
pub fn write_worst(
    out: &mut dyn Write,
    here: &RepoPath,
    worst: &[ListedThread],
    total: usize,
) -> io::Result<()> {
    if !worst.is_empty() {
        writeln!(out)?;
        write_threads(out, here, worst)?;
    }
    match total.saturating_sub(defects(worst).count()) {
        0 => Ok(()),
        more => writeln!(out, "  and {} more (git review findings)", grouped(more as u64)),
    }
}

pub fn notes(thread: &ListedThread) -> impl Iterator<Item = &'static str> {
    let state = (thread.state != State::Open).then_some(thread.state.as_str());
    let lacks_file = thread.lacks_its_file().then_some("file not found");
    let needs_person = thread.needs_person.then_some("needs you");
    [state, lacks_file, needs_person, thread.is_backlog().then_some("backlog")]
        .into_iter()
        .flatten()
}
