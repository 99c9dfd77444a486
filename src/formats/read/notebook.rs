//! From a line of a notebook's code to the line of its file that holds it.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::model::Span;

/// Cell magics whose cell is still Python. A linter skips the cells of any other.
const PYTHON_MAGICS: &[&str] =
    &["capture", "debug", "ipytest", "prun", "pypy", "python", "python3", "time", "timeit"];

#[derive(Deserialize)]
struct NotebookFile<'a> {
    #[serde(borrow)]
    cells: Vec<NotebookCell<'a>>,
}

#[derive(Deserialize)]
struct NotebookCell<'a> {
    cell_type: String,
    #[serde(borrow)]
    source: &'a RawValue,
}

/// For each cell, the line of the file for each line of its code.
pub struct NotebookLines(Vec<Vec<u32>>);

impl NotebookLines {
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let text = str::from_utf8(bytes).ok()?.trim_start_matches('\u{feff}');
        let ends: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let line_of = |part: &RawValue| {
            let offset = part.get().as_ptr().addr() - text.as_ptr().addr();
            ends.partition_point(|end| *end < offset) as u32 + 1
        };
        let lines = |cell: &NotebookCell| {
            // The source is one text, or a list of them.
            let parts = serde_json::from_str(cell.source.get()).unwrap_or(vec![cell.source]);
            let (mut lines, mut code) = (Vec::new(), String::new());
            for part in parts {
                let text: String = serde_json::from_str(part.get()).ok()?;
                let goes_on = usize::from(!code.is_empty() && !code.ends_with('\n'));
                lines.extend(text.split_inclusive('\n').skip(goes_on).map(|_| line_of(part)));
                code += &text;
            }
            if code.is_empty() || code.ends_with('\n') {
                lines.push(lines.last().copied().unwrap_or(line_of(cell.source)));
            }
            let magic =
                code.trim_start().strip_prefix("%%").and_then(|it| it.split_whitespace().next());
            let is_code =
                cell.cell_type == "code" && magic.is_none_or(|it| PYTHON_MAGICS.contains(&it));
            Some(if is_code { lines } else { Vec::new() })
        };
        let file: NotebookFile = serde_json::from_str(text).ok()?;
        file.cells.iter().map(lines).collect::<Option<_>>().map(Self)
    }

    /// `span` counts in one cell, or else in all code cells one after the other.
    pub fn place(&self, cell: Option<u32>, span: Span) -> Option<Span> {
        let line = |number: u32| match cell {
            Some(cell) => self.0.get(cell.checked_sub(1)? as usize)?.get(number as usize - 1),
            None => self.0.iter().flatten().nth(number as usize - 1),
        };
        let first = *line(span.line)?;
        Some(Span::lines(first, line(span.end_line).copied().unwrap_or(first)))
    }
}
