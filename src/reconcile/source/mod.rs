//! Reads a file in any language just far enough: lines, comments, tokens and definitions.
//!
//! Lines count from 0 here. Only a `Span` counts from 1.

mod form;
mod heredocs;
mod languages;
mod literals;
mod quotation;
mod regions;
mod scopes;
mod suppression;
mod tokens;

use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use languages::Language;
pub use quotation::squeezed;
pub use regions::Context;
pub use scopes::{Scope, Scopes};
pub use suppression::{Marker, Markers, rule_name};
pub use tokens::{Token, Tokens};

use crate::model::{RepoPath, Span};

/// A name of this many letters is seldom shared by chance.
pub const TELLING_NAME: usize = 8;
/// A shorter line, such as `return None`, does not tell by itself which code it is.
pub const DISTINCTIVE_LINE: usize = 16;
/// Past this many columns, a column counts as a byte, so that a one-line file stays linear.
const EXACT_COLUMNS: usize = 2000;

/// One version of one file. What costs more than a scan is worked out on first use.
pub struct Document {
    pub path: RepoPath,
    pub language: &'static Language,
    text: Arc<str>,
    line_starts: Vec<usize>,
    regions: OnceLock<Vec<regions::Region>>,
    tokens: OnceLock<Tokens>,
    scopes: OnceLock<Scopes>,
    markers: OnceLock<Markers>,
    squeezed: OnceLock<quotation::Squeezed>,
}

impl Document {
    pub fn new(path: &RepoPath, text: Arc<str>) -> Self {
        let start = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
        let mut line_starts: Vec<usize> = std::iter::once(start).chain(breaks).collect();
        if line_starts.last() != Some(&text.len()) {
            line_starts.push(text.len());
        }
        Self {
            path: path.clone(),
            language: Language::of(path, &text),
            text,
            line_starts,
            regions: OnceLock::new(),
            tokens: OnceLock::new(),
            scopes: OnceLock::new(),
            markers: OnceLock::new(),
            squeezed: OnceLock::new(),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn line_count(&self) -> usize {
        self.line_starts.len() - 1
    }

    pub fn line_start(&self, line: usize) -> usize {
        self.line_starts.get(line).copied().unwrap_or(self.text.len())
    }

    /// Whole lines, with their line ends. Lines past the end are empty.
    pub fn lines(&self, lines: Range<usize>) -> &str {
        self.text.get(self.line_start(lines.start)..self.line_start(lines.end)).unwrap_or_default()
    }

    pub fn line(&self, line: usize) -> &str {
        self.lines(line..line + 1).trim_end_matches(['\n', '\r'])
    }

    fn line_at(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset).saturating_sub(1)
    }

    /// The byte at which a line and a column, both from 1, begin.
    fn offset(&self, line: u32, column: u32) -> usize {
        let line = line.saturating_sub(1) as usize;
        let (text, before) = (self.line(line), column.saturating_sub(1) as usize);
        let within = if before > EXACT_COLUMNS {
            before.min(text.len())
        } else {
            text.char_indices().nth(before).map_or(text.len(), |(at, _)| at)
        };
        self.line_start(line) + within
    }

    /// The line and column, both from 1, of a byte.
    pub fn position(&self, offset: usize) -> (u32, u32) {
        let line = self.line_at(offset).min(self.line_count().saturating_sub(1));
        let before = self.text.get(self.line_start(line)..offset).unwrap_or_default();
        let column =
            if before.len() > EXACT_COLUMNS { before.len() } else { before.chars().count() };
        (line as u32 + 1, column as u32 + 1)
    }

    fn regions(&self) -> &[regions::Region] {
        self.regions.get_or_init(|| regions::scan(&self.text, self.language))
    }

    pub fn tokens(&self) -> &Tokens {
        self.tokens.get_or_init(|| Tokens::of(self))
    }

    pub fn scopes(&self) -> &Scopes {
        self.scopes.get_or_init(|| Scopes::of(self))
    }

    pub fn markers(&self) -> &Markers {
        self.markers.get_or_init(|| Markers::of(self))
    }

    /// The function around some lines or, outside any, the lines near them.
    pub fn surroundings(&self, lines: Range<usize>) -> Range<usize> {
        const NEAR: usize = 5;
        match self.scopes().index_at(lines.start) {
            0 => lines.start.saturating_sub(NEAR)..lines.end + NEAR,
            scope => {
                self.scopes()[scope].lines.start..self.scopes()[scope].lines.end.max(lines.end)
            }
        }
    }

    pub fn spelling(&self, token: Token) -> &str {
        self.text.get(token.bytes()).unwrap_or_default()
    }

    /// The words among these tokens, other than in comments.
    pub fn words(&self, tokens: Range<usize>) -> impl Iterator<Item = &str> {
        let words = self.tokens()[tokens].iter().filter(|it| it.is_word() && !it.is_comment());
        words.map(|&token| self.spelling(token))
    }

    /// The tokens that a span covers. It may cover none, as on a blank line.
    pub fn tokens_in(&self, span: Span) -> Range<usize> {
        let start = self.offset(span.line, span.column.unwrap_or(1));
        let end = self.offset(span.end_line, span.end_column.unwrap_or(u32::MAX));
        let tokens = self.tokens();
        let first = tokens.partition_point(|token| token.bytes().end <= start);
        first..tokens.partition_point(|token| token.bytes().start < end).max(first)
    }

    /// The token that stands for a span: its first one that a formatter would not add or drop.
    pub fn anchor(&self, span: Span) -> Option<usize> {
        let (tokens, covered) = (self.tokens(), self.tokens_in(span));
        let solid = covered.clone().take(8).find(|&at| !tokens[at].is_layout());
        let ends_line = covered.is_empty() && {
            let line = tokens.on_line(span.line.saturating_sub(1) as usize);
            !line.is_empty() && line.end == covered.start
        };
        let nearest = covered.start - usize::from(ends_line);
        solid.or_else(|| Some(nearest.min(tokens.len().checked_sub(1)?)))
    }
}

/// A quick hash for comparing pieces of code. It is never stored.
pub fn quick_hash(value: impl Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(value)
}

/// The same for `BASE_PATH`, `_base_path` and `basePath`: code that moves is often renamed so.
pub fn name_hash(name: &str) -> u64 {
    let letters = name.bytes().filter(|&byte| byte != b'_');
    letters.fold(0, |hash, byte| quick_hash((hash, byte.to_ascii_lowercase())))
}

/// The lines of a span, from 0.
pub fn lines_of(span: Span) -> Range<usize> {
    span.line.saturating_sub(1) as usize..span.end_line.max(span.line).max(1) as usize
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}
