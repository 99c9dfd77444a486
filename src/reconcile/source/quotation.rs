//! Finds the code that a reviewer quotes, whatever it did to white space and quotes.

use std::ops::Range;

use super::Document;

/// More occurrences than this are not told apart.
const MOST_OCCURRENCES: usize = 64;
/// How far from the expected line a quotation is looked for first.
const NEARBY: usize = 20;

impl Document {
    /// The bytes of the occurrence of `quote` that is nearest to a line.
    ///
    /// A quotation that leaves something out with `...`, or is copied from a diff, is found too.
    pub fn find_quotation(&self, quote: &str, near: usize) -> Option<Range<usize>> {
        self.find_squeezed(quote, near).or_else(|| {
            let kept = quote
                .lines()
                .filter(|line| !["-", "@@", "```"].iter().any(|it| line.starts_with(it)));
            let cleaned: String = kept.map(|line| line.strip_prefix('+').unwrap_or(line)).collect();
            let pieces = cleaned.trim_matches('`').split("...").flat_map(|it| it.split('…'));
            let mut pieces = pieces.filter(|piece| !piece.trim().is_empty());
            let first = self.find_squeezed(pieces.next()?, near)?;
            pieces.try_fold(first, |found, piece| {
                let next = self.find_squeezed(piece, self.line_at(found.end))?;
                Some(found.start..next.end.max(found.end))
            })
        })
    }

    fn find_squeezed(&self, quote: &str, near: usize) -> Option<Range<usize>> {
        let needle: Vec<u8> = squeezed(quote).map(|(_, byte)| byte).collect();
        if needle.is_empty() {
            return None;
        }
        let Squeezed { bytes, offsets } = self.squeezed.get_or_init(|| {
            let (offsets, bytes) = squeezed(&self.text).map(|(at, byte)| (at as u32, byte)).unzip();
            Squeezed { bytes, offsets }
        });
        let index = |line| offsets.partition_point(|&at| (at as usize) < self.line_start(line));
        let search = |from: usize, to: usize| {
            let haystack = &bytes[from..(to + needle.len()).min(bytes.len())];
            let found = memchr::memmem::find_iter(haystack, &needle).take(MOST_OCCURRENCES);
            let ends = found.map(|at| (offsets[from + at], offsets[from + at + needle.len() - 1]));
            ends.map(|(first, last)| first as usize..last as usize + 1)
                .min_by_key(|found| self.lines_away(found, near))
        };
        search(index(near.saturating_sub(NEARBY)), index(near + NEARBY))
            .or_else(|| search(0, bytes.len()))
    }

    pub fn lines_holding(&self, bytes: Range<usize>) -> Range<usize> {
        self.line_at(bytes.start)..self.line_at(bytes.end.saturating_sub(1)) + 1
    }

    /// How many lines these bytes are from `line`: 0 if any of them is on it.
    pub fn lines_away(&self, bytes: &Range<usize>, line: usize) -> usize {
        let lines = self.lines_holding(bytes.clone());
        lines.start.saturating_sub(line).max((line + 1).saturating_sub(lines.end))
    }
}

/// A text without its white space, and where each byte came from.
pub(super) struct Squeezed {
    bytes: Vec<u8>,
    offsets: Vec<u32>,
}

/// The bytes of a text that are not white space, with their offsets. All quotes read alike.
pub fn squeezed(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let kept = text.bytes().enumerate().filter(|(_, byte)| !byte.is_ascii_whitespace());
    kept.map(|(at, byte)| (at, if byte == b'\'' { b'"' } else { byte }))
}
