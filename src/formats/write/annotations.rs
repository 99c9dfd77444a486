//! The flat lists that forges and editors show beside the code.

use std::io::{self, Write};

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Each, Export, NO_FILE, NOT_REVIEWED, details_of, level, message_of, present, rule_of};
use crate::model::{ListedThread, PlacedEdit, RepoPath, Severity};
use crate::text::{printable, printable_lines};

fn file_of(thread: &ListedThread) -> &str {
    thread.path.as_ref().map_or(NO_FILE, RepoPath::as_str)
}

pub fn rdjson(out: &mut dyn Write, export: &Export) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<D> {
        source: Value,
        diagnostics: D,
    }

    let warning = export.warning().map(|message| {
        let location = json!({"path": NO_FILE});
        json!({"message": message, "severity": "ERROR", "code": {"value": NOT_REVIEWED}, "location": location})
    });
    let diagnostics = Each(|| warning.clone().into_iter().chain(export.active().map(diagnostic)));
    super::json(out, &Document { source: json!({"name": "git-review"}), diagnostics })
}

fn diagnostic(thread: &ListedThread) -> Value {
    // Rdjson counts columns in bytes, and we count characters, which only ASCII makes the same.
    let has_columns = thread.excerpt.as_ref().is_some_and(|excerpt| excerpt.lines.is_ascii());
    let position = |line, column: Option<u32>| {
        present(json!({"line": line, "column": column.filter(|_| has_columns)}))
    };
    let range = thread.line.map(|line| {
        let has_end = thread.end_line > Some(line) || thread.end_column.is_some() && has_columns;
        let end = thread.end_line.filter(|_| has_end).map(|it| position(it, thread.end_column));
        present(json!({"start": position(line, thread.column), "end": end}))
    });
    let suggestions = thread.edits.iter().map(suggestion);
    present(json!({
        "suggestions": (!thread.edits.is_empty()).then(|| suggestions.collect::<Vec<_>>()),
        "message": message_of(thread),
        "location": present(json!({"path": file_of(thread), "range": range})),
        "severity": level(thread.severity, ["ERROR", "WARNING", "INFO"]),
        "source": {"name": thread.reviewer},
        "code": {"value": rule_of(thread)},
    }))
}

fn suggestion(PlacedEdit { line, end_line, old, new }: &PlacedEdit) -> Value {
    // Without columns, an empty text deletes the lines. With them, it leaves a blank one.
    let width = old.lines().last().map(str::len).filter(|_| !new.is_empty());
    let start = present(json!({"line": line, "column": width.map(|_| 1)}));
    let end = present(json!({"line": end_line, "column": width.map(|it| it + 1)}));
    let text = new.strip_suffix('\n').filter(|_| old.ends_with('\n')).unwrap_or(new);
    json!({"range": {"start": start, "end": end}, "text": text})
}

/// `path:line:column: severity: title`, as compilers print it. Paths are from the folder `here`.
/// Editors drop a line that lacks a part, so a finding without one points at the start.
pub fn lines(out: &mut dyn Write, export: &Export, here: &RepoPath) -> io::Result<()> {
    for thread in export.rows() {
        let path = thread.path.as_ref().map_or(NO_FILE.into(), |path| path.relative_to(here));
        let (line, column) = (thread.line.unwrap_or(1), thread.column.unwrap_or(1));
        let (path, title) = (printable(&path), printable(&thread.title));
        write!(out, "{path}:{line}:{column}: {}: {title}", thread.severity)?;
        if !thread.state.is_active() {
            write!(out, " ({})", thread.state)?;
        }
        writeln!(out)?;
    }
    Ok(())
}

pub fn gitlab(out: &mut dyn Write, export: &Export) -> io::Result<()> {
    let warning = export.warning().map(|description| {
        json!({
            "description": description,
            "check_name": NOT_REVIEWED,
            "fingerprint": NOT_REVIEWED,
            "severity": "blocker",
            "location": {"path": NO_FILE, "lines": {"begin": 1}},
        })
    });
    super::json(out, &Each(|| warning.clone().into_iter().chain(export.active().map(issue))))
}

fn issue(thread: &ListedThread) -> Value {
    let severity = match thread.severity {
        Severity::Info => "info",
        Severity::Low => "minor",
        Severity::Medium => "major",
        Severity::High => "critical",
        Severity::Critical => "blocker",
    };
    let body = details_of(thread).join("\n\n");
    let lines = present(json!({"begin": thread.line.unwrap_or(1), "end": thread.end_line}));
    present(json!({
        "description": thread.title,
        "content": (!body.is_empty()).then(|| json!({"body": body})),
        "check_name": rule_of(thread),
        "fingerprint": thread.thread,
        "severity": severity,
        "location": {"path": file_of(thread), "lines": lines},
    }))
}

/// GitHub shows only the first few of each level, so the blockers come first.
pub fn github(out: &mut dyn Write, export: &Export) -> io::Result<()> {
    if let Some(warning) = export.warning() {
        writeln!(out, "::error title=git review::{}", command_text(&warning))?;
    }
    let blockers: FxHashSet<_> = export.blockers.iter().collect();
    let (first, rest): (Vec<_>, Vec<_>) =
        export.active().partition(|it| blockers.contains(&it.thread));
    first.into_iter().chain(rest).try_for_each(|thread| annotation(out, thread))
}

fn annotation(out: &mut dyn Write, thread: &ListedThread) -> io::Result<()> {
    write!(out, "::{} ", level(thread.severity, ["error", "warning", "notice"]))?;
    if let Some(path) = &thread.path {
        write!(out, "file={},", command_property(path.as_str()))?;
        let on_one_line = |column: Option<u32>| column.filter(|_| thread.end_line == thread.line);
        for (name, number) in [
            ("line", thread.line),
            ("endLine", thread.end_line),
            ("col", on_one_line(thread.column)),
            ("endColumn", on_one_line(thread.end_column)),
        ] {
            number.map_or(Ok(()), |number| write!(out, "{name}={number},"))?;
        }
    }
    let rule = thread.rule.as_ref().map(|rule| format!(" {rule}")).unwrap_or_default();
    let title = format!("{}{rule} ({})", thread.reviewer, thread.severity);
    let message = format!("{}\n\ngit review show {}", message_of(thread), thread.thread.short());
    writeln!(out, "title={}::{}", command_property(&title), command_text(&message))
}

fn command_text(text: &str) -> String {
    printable_lines(text).replace('%', "%25").replace('\n', "%0A")
}

fn command_property(text: &str) -> String {
    command_text(&printable(text)).replace(':', "%3A").replace(',', "%2C")
}
