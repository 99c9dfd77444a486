//! A summary for a pull request's comment or a job's page.

use std::io::{self, Write};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Export;
use crate::model::{ListedThread, RepoPath, State, ThreadId, Waiver, waived_defects};
use crate::text::{counted, grouped, printable};

pub const WAIVER_COLUMNS: &str = "Severity | Place | Finding | Waiver | By | Reason | Thread";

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
    let columns = "Severity | Place | Finding | Reviewer | Thread";
    let listed = export.rows().collect_vec();
    let listed = table("", columns, &listed, rows, |it| row(it, blockers.contains(&it.thread)));
    let waived = table("Waived", WAIVER_COLUMNS, &waived_defects(&export.waivers), rows, |it| {
        waiver_cells(it, it.thread, text)
    });
    let fixed = table("Fixed", columns, &export.fixed, rows, |it| row(it, false));
    write!(out, "{listed}{waived}{fixed}")?;
    if export.threads.is_empty() && export.waivers.is_empty() {
        return Ok(());
    }
    writeln!(out, "\nFor the code, the history and how to decide: `git review show THREAD`")
}

/// At most `rows` of the items under a heading, and a count of the rest. Empty if there are none.
pub fn table<T>(
    title: &str,
    columns: &str,
    items: &[T],
    rows: usize,
    cells: impl Fn(&T) -> String,
) -> String {
    if items.is_empty() {
        return String::new();
    }
    let heading = match title {
        "" => String::new(),
        _ => format!("\n### {title}: {}\n", grouped(items.len() as u64)),
    };
    let rule = "|---".repeat(columns.split('|').count());
    let lines: String = items.iter().take(rows).map(|it| format!("| {} |\n", cells(it))).collect();
    let rest = match items.len().saturating_sub(rows) {
        0 => String::new(),
        more => format!("\nAnd {}: `git review findings --all`\n", counted(more, "more thread")),
    };
    format!("{heading}\n| {columns} |\n{rule}|\n{lines}{rest}")
}

pub fn place(path: Option<&RepoPath>, line: Option<u32>, escape: fn(&str) -> String) -> String {
    let path = path.map(|path| escape(path.as_str()));
    path.into_iter().chain(line.map(|line| line.to_string())).join(":")
}

/// The cells under `WAIVER_COLUMNS`. `id` is the one by which the reader knows its thread.
pub fn waiver_cells(waiver: &Waiver, id: ThreadId, escape: fn(&str) -> String) -> String {
    let Waiver { severity, kind, .. } = waiver;
    let [title, by, reason] = [&waiver.title, &waiver.by, &waiver.reason].map(|it| escape(it));
    let place = place(waiver.path.as_ref(), waiver.line, escape);
    format!("{severity} | {place} | {title} | {kind} | {by} | {reason} | `{}`", id.short())
}

fn row(thread: &ListedThread, blocks: bool) -> String {
    let emphasis = if blocks { "**" } else { "" };
    let (place, title) = (place(thread.path.as_ref(), thread.line, text), text(&thread.title));
    let state = (thread.state != State::Open).then_some(thread.state.as_str());
    let notes = state.into_iter().chain(thread.is_backlog().then_some("backlog"));
    let notes: String = notes.map(|note| format!(" *({note})*")).collect();
    let rule = thread.rule.as_ref().map(|rule| format!(" {}", text(rule))).unwrap_or_default();
    let others = thread.agreeing.iter().map(|it| format!(", {}", text(it.reviewer.as_str())));
    let reviewers = format!("{}{rule}{}", text(thread.reviewer.as_str()), others.format(""));
    let ids = [&thread.thread].into_iter().chain(&thread.also);
    let ids = ids.map(|id| format!("`{}`", id.short())).join(", ");
    format!(
        "{emphasis}{}{emphasis} | {place} | {title}{notes} | {reviewers} | {ids}",
        thread.severity
    )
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
