//! The few lines of redacted code that are stored with a finding, and the marks of code.

use std::borrow::Cow;

use itertools::Itertools;

use super::source::{Document, lines_of, squeezed};
use crate::model::{Claim, Excerpt, Place, ShortHash, Span, Text, Thread};
use crate::redact::MASK;

const LEAD: usize = 2;
const MOST_FLAGGED: usize = 4;
const TRAIL: usize = 1;
const LINE_BYTES: usize = 240;
const CUT: char = '…';

/// Cuts an excerpt from a file that is already redacted.
pub fn cut(document: &Document, span: Span) -> Option<Excerpt> {
    let flagged = lines_of(span);
    if flagged.start >= document.line_count() {
        return None;
    }
    let first = flagged.start.saturating_sub(LEAD);
    let end = (flagged.end + TRAIL).min(flagged.start + MOST_FLAGGED + TRAIL);
    let column = |line| span.column.filter(|_| line == flagged.start).unwrap_or(0) as usize;
    let lines = (first..end.min(document.line_count()))
        .map(|line| window(document.line(line), column(line)))
        .join("\n");
    let redacted = lines.contains(MASK);
    Some(Excerpt { lead: (flagged.start - first) as u32, lines, redacted })
}

/// The part of a line around a column, if the whole is too long.
fn window(line: &str, column: usize) -> Cow<'_, str> {
    if line.len() <= LINE_BYTES || column < LINE_BYTES / 2 {
        return clip(line, LINE_BYTES);
    }
    let start = line.floor_char_boundary(column - LINE_BYTES / 4);
    format!("{CUT}{}", clip(&line[start..], LINE_BYTES)).into()
}

pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}{CUT}", &text[..text.floor_char_boundary(bytes)]).into()
}

/// The lines of a claim's excerpt that the finding itself is on.
pub fn flagged(claim: &Claim, span: Option<Span>) -> &str {
    let Some((excerpt, span)) = claim.excerpt.as_ref().zip(span) else { return "" };
    let lengths = || excerpt.lines.split_inclusive('\n').map(str::len);
    let lead = excerpt.lead as usize;
    let start = lengths().take(lead).sum();
    let end = lengths().take(lead.saturating_add(lines_of(span).len())).sum();
    &excerpt.lines[start..end]
}

/// As `flagged`, for the text and place of a thread or a finding.
pub fn flagged_at<'a>(text: &'a Text, place: &Option<Place>) -> &'a str {
    flagged(text.claim(), place.as_ref().and_then(|place| place.span))
}

/// The part of a finding's first line before its columns, and the part between them.
pub fn split_at_columns(line: &str, span: Span) -> Option<(&str, &str)> {
    let byte = |column: u32| Some(line.char_indices().nth(column.checked_sub(1)? as usize)?.0);
    let start = byte(span.column?).filter(|_| !line.starts_with(CUT))?;
    let end = span.end_column.filter(|_| span.end_line == span.line).and_then(byte);
    let between = line.get(start..end.unwrap_or(line.len())).filter(|part| !part.is_empty())?;
    Some((&line[..start], between))
}

/// Whether a line of a file is the one that an excerpt shows, as far as it shows it.
pub fn shows(shown: &str, line: &str) -> bool {
    let start = shown.split([CUT, '\n']).next().unwrap_or_default();
    let start = start.split(MASK).next().unwrap_or_default();
    if start.len() == shown.trim_end_matches('\n').len() {
        line.trim() == start.trim()
    } else {
        line.trim_start().starts_with(start.trim_start())
    }
}

/// Names a piece of redacted code, whatever its white space and quotes.
pub fn mark(code: &str) -> ShortHash {
    ShortHash::of([squeezed(code).map(|(_, byte)| byte).collect::<Vec<u8>>()])
}

/// The hash of the first line that a thread is on, as its excerpt has it.
pub fn first_line_hash(thread: &Thread) -> Option<ShortHash> {
    flagged_at(&thread.text, &thread.place).lines().next().map(mark)
}
