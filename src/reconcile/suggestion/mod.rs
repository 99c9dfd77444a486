//! Suggested edits: `stored` turns a tool's positions into whole lines, and this file finds those
//! lines in a later version and replaces them.

mod stored;
#[cfg(test)]
mod tests;

use itertools::Itertools;

pub(super) use stored::whole_lines;

use crate::model::{PlacedEdit, SuggestedEdit};

const BOM: char = '\u{feff}';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotApplicable {
    CodeChanged,
    AlreadyMade,
}

/// A file, whatever its line ends.
pub struct EditableText<'a> {
    bom: &'a str,
    lines: Vec<&'a str>,
}

impl<'a> EditableText<'a> {
    pub fn new(text: &'a str) -> Self {
        let (bom, text) = text.split_at(if text.starts_with(BOM) { BOM.len_utf8() } else { 0 });
        Self { bom, lines: text.split_inclusive('\n').collect() }
    }

    /// The edits of a finding that is now at `line`, less those that are made already. One that is
    /// away from the finding, such as an import, may have shifted by itself.
    pub fn place(
        &self,
        line: u32,
        edits: &[SuggestedEdit],
    ) -> Result<Vec<PlacedEdit>, NotApplicable> {
        let mut placed = Vec::new();
        for SuggestedEdit { new, offset, old } in edits {
            let count = old.lines().count();
            let expected = usize::try_from(i64::from(line) + i64::from(*offset) - 1).ok();
            let is_away = *offset > 0 || offset.unsigned_abs() as usize >= count;
            let find = |code: &str| {
                let mut anywhere = (0..self.lines.len()).filter(|&at| self.reads(at, code));
                let only = || anywhere.by_ref().exactly_one().ok();
                expected.filter(|&at| self.reads(at, code)).or(is_away.then(only).flatten())
            };
            match find(old) {
                Some(at) if self.has_insertion(at, old, new) => {}
                Some(at) => placed.push(PlacedEdit {
                    line: at as u32 + 1,
                    end_line: (at + count) as u32,
                    old: old.clone(),
                    new: new.clone(),
                }),
                None if find(new).is_some() => {}
                None => return Err(NotApplicable::CodeChanged),
            }
        }
        placed.sort();
        match placed.iter().tuple_windows().any(|(a, b)| overlap(a, b)) {
            true => Err(NotApplicable::CodeChanged),
            false if placed.is_empty() => Err(NotApplicable::AlreadyMade),
            false => Ok(placed),
        }
    }

    /// The text with edits that were placed in it, and do not overlap.
    pub fn with(&self, edits: &[PlacedEdit]) -> String {
        let (mut text, mut done) = (self.bom.to_owned(), 0);
        let is_crlf = self.lines.first().is_some_and(|line| line.ends_with("\r\n"));
        for edit in edits.iter().sorted() {
            let before = self.lines.get(done..edit.line.saturating_sub(1) as usize);
            text.extend(before.into_iter().flatten().copied());
            text.push_str(&edit.new.replace('\n', if is_crlf { "\r\n" } else { "\n" }));
            done = edit.end_line as usize;
        }
        text.extend(self.lines.iter().skip(done).copied());
        text
    }

    fn reads(&self, at: usize, code: &str) -> bool {
        let is_same = |(at, wanted): (usize, &str)| {
            self.lines.get(at).is_some_and(|line| match line.strip_suffix("\r\n") {
                Some(bare) => wanted.strip_suffix('\n') == Some(bare),
                None => *line == wanted,
            })
        };
        !code.is_empty() && (at..).zip(code.split_inclusive('\n')).all(is_same)
    }

    /// An edit that only adds lines leaves its old ones, and must not be made twice.
    fn has_insertion(&self, at: usize, old: &str, new: &str) -> bool {
        new.match_indices(old).any(|(start, _)| {
            at.checked_sub(new[..start].matches('\n').count()).is_some_and(|it| self.reads(it, new))
        })
    }
}

pub fn overlap(a: &PlacedEdit, b: &PlacedEdit) -> bool {
    a.line <= b.end_line && b.line <= a.end_line
}
