//! From the positions that a tool gives to whole lines, which can be found again.

use std::ops::Range;

use itertools::Itertools;

use crate::model::{Replaced, Replacement, SuggestedEdit, TextPosition, TextUnit};
use crate::reconcile::source::Document;

const MOST_EDITS: usize = 50;
const MOST_BYTES: usize = 16_000;

/// The edits of a finding at `line`. `None` if any does not fit the file, since half a fix is none.
pub fn whole_lines(
    document: &Document,
    line: u32,
    replacements: &[Replacement],
) -> Option<Vec<SuggestedEdit>> {
    let last_line = document.line_count().checked_sub(1)?;
    (replacements.len() <= MOST_EDITS).then_some(())?;
    let mut splices: Vec<_> =
        replacements.iter().map(|it| splice(document, line, it)).collect::<Option<_>>()?;
    splices.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
    splices.iter().tuple_windows().all(|(a, b)| a.0.end <= b.0.start).then_some(())?;

    let line_at = |byte: usize| document.lines_holding(byte..byte).start.min(last_line);
    let mut splices = splices.into_iter().peekable();
    let (mut edits, mut size) = (Vec::new(), 0);
    while let Some(first) = splices.peek().map(|(bytes, _)| line_at(bytes.start)) {
        let (mut new, mut done, mut last) = (String::new(), document.line_start(first), first);
        while let Some((bytes, text)) = splices.next_if(|it| line_at(it.0.start) <= last) {
            new.extend([document.text().get(done..bytes.start)?, &text]);
            (done, last) = (bytes.end, line_at(bytes.end));
        }
        let is_whole = new.is_empty() || new.ends_with('\n');
        let end =
            last + usize::from(!(is_whole && last > first && done == document.line_start(last)));
        new.push_str(document.text().get(done..document.line_start(end))?);
        let old = document.lines(first..end);
        size += old.len() + new.len();
        (size <= MOST_BYTES).then_some(())?;
        let [old, new] = [old, &new].map(|text| text.replace("\r\n", "\n"));
        let offset = i32::try_from(first as i64 + 1 - i64::from(line)).ok()?;
        edits.extend((old != new).then_some(SuggestedEdit { new, offset, old }));
    }
    Some(edits)
}

/// The bytes that go, and what takes their place.
fn splice(document: &Document, line: u32, edit: &Replacement) -> Option<(Range<usize>, String)> {
    let mut text = edit.text.clone();
    let bytes = match &edit.of {
        Replaced::Code(code) => nearest(document, line, code)?,
        Replaced::Lines(first, last) => {
            (*last as usize <= document.line_count()).then_some(())?;
            let lines = first.checked_sub(1)? as usize..*last as usize;
            if !text.is_empty() && document.lines(lines.clone()).ends_with('\n') {
                text.push('\n');
            }
            document.line_start(lines.start)..document.line_start(lines.end)
        }
        Replaced::Between(from, to, unit) => {
            byte_at(document, *from, *unit)?..byte_at(document, *to, *unit)?
        }
    };
    (bytes.start <= bytes.end).then_some((bytes, text))
}

fn nearest(document: &Document, line: u32, code: &str) -> Option<Range<usize>> {
    let code = code.replace("\r\n", "\n");
    let code = if document.text().contains("\r\n") { code.replace('\n', "\r\n") } else { code };
    (!code.trim().is_empty()).then_some(())?;
    let near = line.saturating_sub(1) as usize;
    let distance = |bytes: &Range<usize>| document.lines_away(bytes, near);
    let found = document.text().match_indices(&code).map(|(at, _)| at..at + code.len());
    found.min_set_by_key(distance).into_iter().exactly_one().ok()
}

fn byte_at(document: &Document, position: TextPosition, unit: TextUnit) -> Option<usize> {
    // A position may be at the start of the line after the last.
    let index =
        |line: u32| Some(line.checked_sub(1)? as usize).filter(|it| *it <= document.line_count());
    let (start, text, mut left) = match position {
        TextPosition::EndOfLine(line) => {
            return Some(document.line_start(index(line)?) + document.line(index(line)?).len());
        }
        TextPosition::Column(line, column) => {
            let line = index(line)?;
            (document.line_start(line), document.lines(line..line + 1), column.checked_sub(1)?)
        }
        TextPosition::Offset(offset) => {
            (document.line_start(0), document.lines(0..document.line_count()), offset)
        }
    };
    for (at, character) in text.char_indices() {
        if left == 0 {
            return Some(start + at);
        }
        left = left.checked_sub(match unit {
            TextUnit::Byte => character.len_utf8() as u32,
            TextUnit::Character => 1,
            TextUnit::Unknown => character.is_ascii().then_some(1)?,
            TextUnit::Utf16 => character.len_utf16() as u32,
        })?;
    }
    (left == 0).then_some(start + text.len())
}
