//! Reviewdog's diagnostics: one document, or one diagnostic a line.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::Result;
use super::collector::Collector;
use super::values::{self, BoundedList, Item, Position, Str};
use crate::model::TextPosition::Column;
use crate::model::{Replaced, Replacement, Reported, Severity, TextUnit};

#[derive(Deserialize)]
pub struct RdjsonReport<'a> {
    #[serde(borrow)]
    source: Option<RdjsonSource<'a>>,
    severity: Option<&'a RawValue>,
    /// Protocol buffers leave an empty list out.
    #[serde(default)]
    diagnostics: BoundedList<RdjsonDiagnostic<'a>>,
}

#[derive(Deserialize)]
struct RdjsonSource<'a> {
    #[serde(borrow)]
    name: Option<Str<'a>>,
}

#[derive(Deserialize)]
pub struct RdjsonDiagnostic<'a> {
    message: String,
    #[serde(borrow)]
    location: Option<RdjsonLocation<'a>>,
    severity: Option<&'a RawValue>,
    source: Option<RdjsonSource<'a>>,
    code: Option<RdjsonCode>,
    suggestions: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Suggestion {
    range: Range,
    #[serde(default)]
    text: String,
}

#[derive(Default, Deserialize)]
struct RdjsonLocation<'a> {
    #[serde(borrow)]
    path: Option<Str<'a>>,
    range: Option<Range>,
}

#[derive(Deserialize)]
struct Range {
    start: Option<Position>,
    end: Option<Position>,
}

#[derive(Deserialize)]
struct RdjsonCode {
    value: Option<String>,
}

impl Item for RdjsonDiagnostic<'_> {}

pub fn collect(document: RdjsonReport, collector: &mut Collector) -> Result<()> {
    let tool = document.source.and_then(|source| source.name);
    collector.begin(tool.as_deref(), None, None);
    collector.knowledge.turn_to(tool.as_deref().unwrap_or_default());
    let default = document.severity.and_then(severity);
    document.diagnostics.0.into_iter().try_for_each(|it| add(it, default, collector))
}

pub fn collect_line(mut diagnostic: RdjsonDiagnostic, collector: &mut Collector) -> Result<()> {
    let tool = diagnostic.source.take().and_then(|source| source.name);
    collector.begin(tool.as_deref(), None, None);
    collector.knowledge.turn_to(tool.as_deref().unwrap_or_default());
    add(diagnostic, None, collector)
}

fn add(
    diagnostic: RdjsonDiagnostic,
    default: Option<Severity>,
    collector: &mut Collector,
) -> Result<()> {
    let rule = diagnostic.code.and_then(|code| code.value);
    let stated = diagnostic.severity.and_then(severity).or(default);
    let severity = collector.severity(rule.as_deref(), stated);
    let location = diagnostic.location.unwrap_or_default();
    let unit = collector.knowledge.unit().unwrap_or(TextUnit::Byte);
    let finding = Reported {
        path: location.path.and_then(|path| collector.paths.note(&path)),
        span: location.range.and_then(|range| values::span_between(range.start, range.end)),
        rule,
        edits: diagnostic.suggestions.and_then(|it| edits(it, unit)).unwrap_or_default(),
        ..Reported::new(diagnostic.message, severity)
    };
    collector.add(finding)
}

/// A fix that cannot be read costs only itself.
fn edits(suggestions: &RawValue, unit: TextUnit) -> Option<Vec<Replacement>> {
    let edit = |Suggestion { range, text }| {
        let span = values::span_between(range.start, range.end)?;
        let of = match (span.column, span.end_column) {
            (None, None) => Replaced::Lines(span.line, span.end_line),
            (column, end) => {
                let from = Column(span.line, column.unwrap_or(1));
                // Without an end, the range is empty.
                let to =
                    Column(span.end_line, end.or(column.filter(|_| span.end_line == span.line))?);
                Replaced::Between(from, to, unit)
            }
        };
        Some(Replacement { of, text })
    };
    serde_json::from_str::<Vec<Suggestion>>(suggestions.get()).ok()?.into_iter().map(edit).collect()
}

/// Protocol buffers write an enum as its name or as its number.
fn severity(written: &RawValue) -> Option<Severity> {
    match written.get() {
        "1" => Some(Severity::High),
        "2" => Some(Severity::Medium),
        "3" => Some(Severity::Info),
        name => values::severity(name.trim_matches('"')),
    }
}
