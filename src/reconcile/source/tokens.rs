//! Words and signs, in a form that white space, line ends and the style of quotes do not change.

use std::ops::{Deref, Range};

use super::{Context, Document, is_word_byte, quick_hash};

#[derive(Clone, Copy)]
pub struct Token {
    /// Equal for the same spelling in the same context.
    pub hash: u32,
    start: u32,
    length: u16,
    pub context: Context,
    class: Class,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Word,
    Sign,
    Layout,
    /// A comma or a semicolon, which is layout too.
    Separator,
}

impl Token {
    pub fn bytes(self) -> Range<usize> {
        self.start as usize..self.start as usize + usize::from(self.length)
    }

    pub fn is_word(self) -> bool {
        self.class == Class::Word
    }

    /// Whether it is of the kind that formatters add and drop, such as a comma or a parenthesis.
    pub fn is_layout(self) -> bool {
        matches!(self.class, Class::Layout | Class::Separator)
    }

    pub fn is_separator(self) -> bool {
        self.class == Class::Separator
    }

    pub fn is_comment(self) -> bool {
        self.context == Context::Comment
    }

    /// Whether a change to it changes what the code does.
    pub fn is_solid(self) -> bool {
        !self.is_layout() && !self.is_comment()
    }

    /// How much it says about which code this is.
    pub fn weight(self) -> u32 {
        if self.is_word() { 3 } else { 1 }
    }
}

pub struct Tokens {
    all: Vec<Token>,
    /// For each line, and once more for the end, the index of its first token.
    line_starts: Vec<u32>,
    line_hashes: Vec<u64>,
}

impl Tokens {
    pub(super) fn of(document: &Document) -> Self {
        let text = document.text.as_bytes();
        let mut all = Vec::with_capacity(text.len() / 5);
        let mut at = document.line_start(0);
        for region in document.regions() {
            split(text, at..region.bytes.start, Context::Code, &mut all);
            split(text, region.bytes.clone(), region.context, &mut all);
            at = region.bytes.end;
        }
        split(text, at..text.len(), Context::Code, &mut all);

        let mut next = 0;
        let first_token = |&start: &usize| {
            next += all[next..].iter().take_while(|token| token.bytes().start < start).count();
            next as u32
        };
        let line_starts: Vec<u32> = document.line_starts.iter().map(first_token).collect();
        let hash_line = |ends: &[u32]| hash_of(&all[ends[0] as usize..ends[1] as usize]);
        let line_hashes = line_starts.windows(2).map(hash_line).collect();
        Self { all, line_starts, line_hashes }
    }

    pub fn on_lines(&self, lines: Range<usize>) -> Range<usize> {
        let start = |line| self.line_starts.get(line).map_or(self.len(), |&at: &u32| at as usize);
        start(lines.start)..start(lines.end)
    }

    pub fn on_line(&self, line: usize) -> Range<usize> {
        self.on_lines(line..line + 1)
    }

    pub fn line_of(&self, token: usize) -> usize {
        self.line_starts.partition_point(|&start| start as usize <= token).saturating_sub(1)
    }

    pub fn line_hash(&self, line: usize) -> u64 {
        self.line_hashes.get(line).copied().unwrap_or_default()
    }
}

impl Deref for Tokens {
    type Target = [Token];

    fn deref(&self) -> &[Token] {
        &self.all
    }
}

fn hash_of(tokens: &[Token]) -> u64 {
    tokens.iter().fold(0, |hash, token| quick_hash((hash, token.hash)))
}

fn split(text: &[u8], bytes: Range<usize>, context: Context, tokens: &mut Vec<Token>) {
    let (text, mut at) = (&text[..bytes.end], bytes.start);
    while let Some(&byte) = text.get(at) {
        if byte.is_ascii_whitespace() {
            at += 1;
            continue;
        }
        let (class, length) = match byte {
            _ if is_word_byte(byte) => (Class::Word, word_length(&text[at..])),
            b',' | b';' if context == Context::Code => (Class::Separator, 1),
            b'(' | b')' if context == Context::Code => (Class::Layout, 1),
            b'\\' | b'"' | b'\'' => (Class::Layout, 1),
            _ => (Class::Sign, 1),
        };
        let spelling = if byte == b'\'' { b"\"" } else { &text[at..at + length] };
        let hash = quick_hash((spelling, context));
        tokens.push(Token {
            hash: (hash ^ (hash >> 32)) as u32,
            start: at as u32,
            length: u16::try_from(length).unwrap_or(u16::MAX),
            context,
            class,
        });
        at += length;
    }
}

/// A dot between digits is part of a word, so that `1.2.3` is one token.
fn word_length(text: &[u8]) -> usize {
    let joins_digits = |at: usize| {
        text[at] == b'.'
            && text[at - 1].is_ascii_digit()
            && text.get(at + 1).is_some_and(u8::is_ascii_digit)
    };
    (1..text.len()).find(|&at| !is_word_byte(text[at]) && !joins_digits(at)).unwrap_or(text.len())
}
