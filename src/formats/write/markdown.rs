//! A summary for a pull request's comment or a job's page.

use std::io::{self, Write};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Export;
use crate::model::{ListedThread, RepoPath, State, Waiver};
use crate::text::{counted, grouped, printable};

/// Lists at most `rows` threads, and counts the rest.
pub fn markdown(out: &mut dyn Write, export: &Export, rows: usize) -> io::Result<()> {
    let at = export.commit.map(|commit| format!(" at {}", commit.short())).unwrap_or_default();
    let blockers: FxHashSet<_> = export.blockers.iter().collect();
    let open = export.active().count();
    let headline = match (open, export.active().filter(|it| blockers.contains(&it.thread)).count())
    {
        _ if export.is_empty_for_lack_of_review() => "not reviewed".into(),
        (0, _) => "nothing open".into(),
        (_, blocking) => {
            format!("{} open, {} blocking", grouped(open as u64), grouped(blocking as u64))
        }
    };
    writeln!(out, "## git review{at}: {headline}")?;
    if let Some(filter) = &export.filter {
        writeln!(out, "\n> **Filtered:** {}. `git review check` may see more.", text(filter))?;
    }
    for why in &export.unreviewed {
        writeln!(out, "\n> **Not reviewed:** {}", text(why))?;
    }
    let columns = ["Severity", "Place", "Finding", "Reviewer", "Thread"];
    table(out, "", &columns, &export.rows().collect_vec(), rows, |out, it| {
        row(out, it, blockers.contains(&it.thread))
    })?;
    let waived = ["Severity", "Place", "Finding", "Waiver", "By", "Reason", "Thread"];
    table(out, "Waived", &waived, &export.waivers, rows, |out, it| {
        let Waiver { severity, kind, thread, .. } = it;
        let [title, by, reason] = [&it.title, &it.by, &it.reason].map(|it| text(it));
        writeln!(
            out,
            "| {severity} | {} | {title} | {kind} | {by} | {reason} | `{}` |",
            place(it.path.as_ref(), it.line),
            thread.short()
        )
    })?;
    table(out, "Fixed", &columns, &export.fixed, rows, |out, it| row(out, it, false))?;
    if export.threads.is_empty() && export.waivers.is_empty() {
        return Ok(());
    }
    writeln!(out, "\nFor the code, the history and how to decide: `git review show THREAD`")
}

fn table<T>(
    out: &mut dyn Write,
    title: &str,
    columns: &[&str],
    items: &[T],
    rows: usize,
    row: impl Fn(&mut dyn Write, &T) -> io::Result<()>,
) -> io::Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    if !title.is_empty() {
        writeln!(out, "\n### {title}: {}", grouped(items.len() as u64))?;
    }
    writeln!(out, "\n| {} |\n{}|", columns.join(" | "), "|---".repeat(columns.len()))?;
    items.iter().take(rows).try_for_each(|item| row(out, item))?;
    match items.len().saturating_sub(rows) {
        0 => Ok(()),
        more => {
            writeln!(out, "\nAnd {}: `git review findings --all`", counted(more, "more thread"))
        }
    }
}

fn place(path: Option<&RepoPath>, line: Option<u32>) -> String {
    path.map(|path| text(path.as_str()))
        .into_iter()
        .chain(line.map(|line| line.to_string()))
        .join(":")
}

fn row(out: &mut dyn Write, thread: &ListedThread, blocks: bool) -> io::Result<()> {
    let emphasis = if blocks { "**" } else { "" };
    let place = place(thread.path.as_ref(), thread.line);
    write!(out, "| {emphasis}{}{emphasis} | {place} | {}", thread.severity, text(&thread.title))?;
    let state = (thread.state != State::Open).then_some(thread.state.as_str());
    for note in state.into_iter().chain(thread.is_backlog().then_some("backlog")) {
        write!(out, " *({note})*")?;
    }
    let rule = thread.rule.as_ref().map(|rule| format!(" {}", text(rule))).unwrap_or_default();
    let others =
        thread.agreeing.iter().map(|it| format!(", {}", text(it.reviewer.as_str()))).join("");
    let ids = [&thread.thread]
        .into_iter()
        .chain(&thread.also)
        .map(|id| format!("`{}`", id.short()))
        .join(", ");
    writeln!(out, " | {}{rule}{others} | {ids} |", text(thread.reviewer.as_str()))
}

/// Outside text as one cell, with no link, image or mention, and no markup but simple code spans.
pub fn text(outside: &str) -> String {
    let line = printable(outside);
    let is_plain_code = |code: &str| !code.contains(['|', '<', '\\']);
    let is_paired = line.matches('`').count().is_multiple_of(2) && !line.contains("``");
    if !is_paired || !line.split('`').skip(1).step_by(2).all(is_plain_code) {
        return escaped(&line);
    }
    let part = |(index, part): (usize, &str)| {
        if index.is_multiple_of(2) { escaped(part) } else { part.into() }
    };
    line.split('`').enumerate().map(part).join("`")
}

fn escaped(line: &str) -> String {
    let mut safe = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + c.len_utf8()..]);
        let in_word =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        match c {
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            // Forges find mentions and references after escapes have been undone.
            '@' | '#' => safe.extend([c].into_iter().chain("&#8203;".chars())),
            '_' if in_word => safe.push(c),
            ':' if after.starts_with("//") => safe.push_str("&#8203;:"),
            '.' if before.ends_with("www") => safe.push_str("&#8203;."),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => safe.extend(['\\', c]),
            _ => safe.push(c),
        }
    }
    safe
}
