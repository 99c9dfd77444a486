//! Finds the comments and strings of a file.

use std::ops::Range;

use super::Language;
use super::heredocs::Heredoc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Context {
    Code,
    String,
    Comment,
}

/// A comment or a string, with its delimiters.
pub struct Region {
    pub bytes: Range<usize>,
    pub context: Context,
}

pub fn scan(text: &str, language: &Language) -> Vec<Region> {
    let mut may_open = [false; 256];
    let blocks = language.block_comments.iter().map(|(open, _)| open);
    let others = [language.line_comments, language.long_quotes, language.quotes];
    for opener in blocks.chain(others.into_iter().flatten()) {
        may_open[usize::from(opener.trim_start().as_bytes()[0])] = true;
    }
    may_open[usize::from(b'<')] |= language.heredoc.is_some();
    let (text, mut regions, mut at) = (text.as_bytes(), Vec::new(), 0);
    let mut heredocs = Heredocs { style: language.heredoc, pending: None, unclosed: 0 };
    loop {
        let end = heredocs.pending.as_ref().map_or(text.len(), |it| it.start).max(at);
        let Some(skipped) = text[at..end].iter().position(|&byte| may_open[usize::from(byte)])
        else {
            let Some(body) = heredocs.pending.take() else { return regions };
            at = body.end.max(end);
            regions.push(Region { bytes: end..at, context: Context::String });
            continue;
        };
        at += skipped;
        match region_at(text, at, language) {
            Some((context, end)) => {
                heredocs.note_in_substitution(text, at..end);
                regions.push(Region { bytes: at..end, context });
                at = end;
            }
            None => {
                heredocs.note(text, at);
                at += 1;
            }
        }
    }
}

struct Heredocs {
    style: Option<Heredoc>,
    /// Those that the current line announces, from its line break on.
    pending: Option<Range<usize>>,
    unclosed: usize,
}

impl Heredocs {
    /// Each search for a closing word that never comes reads the rest of the file.
    const MOST_UNCLOSED: usize = 32;

    /// Without a closing word, the operator is taken for a shift.
    fn note(&mut self, text: &[u8], at: usize) {
        let Some(style) = self.style.filter(|_| self.unclosed < Self::MOST_UNCLOSED) else {
            return;
        };
        let Some(word) = style.announced(&text[..at], &text[at..]) else { return };
        let so_far = self.pending.clone().unwrap_or_else(|| {
            let line_end = memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |it| at + it);
            line_end..line_end
        });
        match style.length(&text[so_far.end..], word) {
            Some(length) => self.pending = Some(so_far.start..so_far.end + length),
            None => self.unclosed += 1,
        }
    }

    /// As in `"$(cat <<EOF`, which reads as a string.
    fn note_in_substitution(&mut self, text: &[u8], region: Range<usize>) {
        if self.style == Some(Heredoc::Shell)
            && text[region.clone()].starts_with(b"\"$(")
            && let Some(at) = memchr::memmem::find(&text[region.clone()], b"<<")
        {
            self.note(text, region.start + at);
        }
    }
}

/// What opens at this byte, and where it ends.
fn region_at(text: &[u8], at: usize, language: &Language) -> Option<(Context, usize)> {
    let (before, rest) = text.split_at(at);
    let opens = |opener: &str| rest.starts_with(opener.as_bytes());
    // An opener written with a leading space counts only at the start of a word, as in a shell.
    let opens_comment = |opener: &&str| match opener.strip_prefix(' ') {
        Some(opener) => opens(opener) && before.last().is_none_or(u8::is_ascii_whitespace),
        None => opens(opener),
    };
    if before.ends_with(b"\\") {
        return None;
    }
    if language.line_comments.iter().any(opens_comment) {
        return Some((Context::Comment, at + memchr::memchr(b'\n', rest).unwrap_or(rest.len())));
    }
    if let Some((open, close)) = language.block_comments.iter().find(|(open, _)| opens(open)) {
        let inside = memchr::memmem::find(&rest[open.len()..], close.as_bytes());
        let length = inside.map_or(rest.len(), |inside| open.len() + inside + close.len());
        return Some((Context::Comment, at + length));
    }
    if let Some(length) = language.literals.iter().find_map(|it| it.length(before, rest)) {
        return Some((Context::String, at + length));
    }
    let long = language.long_quotes.iter().find(|quote| opens(quote));
    let quote = long.or_else(|| language.quotes.iter().find(|quote| opens(quote)))?;
    Some((Context::String, at + string_length(rest, quote.as_bytes(), long.is_some())))
}

fn string_length(text: &[u8], quote: &[u8], spans_lines: bool) -> usize {
    let mut at = quote.len();
    while let Some(found) =
        text.get(at..).and_then(|it| memchr::memchr3(quote[0], b'\\', b'\n', it))
    {
        at += found;
        match text[at] {
            b'\\' => at += if text[at..].starts_with(b"\\\r\n") { 3 } else { 2 },
            b'\n' if !spans_lines => return at,
            _ if text[at..].starts_with(quote) => return at + quote.len(),
            _ => at += 1,
        }
    }
    text.len()
}

/// The comment or string that holds this byte.
pub fn holding(regions: &[Region], offset: usize) -> Option<&Region> {
    let next = regions.get(regions.partition_point(|region| region.bytes.end <= offset));
    next.filter(|region| region.bytes.start <= offset)
}
