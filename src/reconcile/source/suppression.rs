//! Comments and annotations that tell a linter to keep quiet, and the lines that they cover.

use std::cmp::Reverse;
use std::ops::Range;

use super::languages::MARKER_WORDS;
use super::{Context, Document, is_word_byte, regions};
use crate::model::Reach;

/// How far the block after a marker is followed.
const LONGEST_BLOCK: usize = 2000;
/// Markers that cover no more lines than this are found by position.
const NARROW: usize = 16;

pub struct Marker {
    pub line: usize,
    covers: Range<usize>,
    phrase: &'static str,
    /// What follows the phrase, in lower case.
    arguments: String,
    /// Whether it is only a word in a sentence, which silences nothing unless it names a rule.
    pub is_prose: bool,
}

impl Marker {
    /// The words that look like the name of a rule, as opposed to an explanation.
    fn rules(&self) -> impl Iterator<Item = &str> {
        let list = self.arguments.split(" -- ").next().unwrap_or_default();
        let words = list.split(|c: char| !c.is_alphanumeric() && !"_-/.:@".contains(c));
        words.map(|word| word.trim_matches([':', '.', '-', '/'])).filter(|word| !word.is_empty())
    }

    pub fn names(&self, rule: &str) -> bool {
        let rule = rule.to_lowercase();
        self.rules().any(|named| rule_name(named) == rule_name(&rule))
    }

    /// Whether it names no rule, and so silences all.
    pub fn is_blanket(&self) -> bool {
        self.rules().next().is_none_or(|word| word == "all")
    }

    pub fn reads_as(&self, other: &Self) -> bool {
        self.phrase == other.phrase && self.arguments == other.arguments
    }

    pub fn covers(&self, line: usize) -> bool {
        self.covers.contains(&line)
    }
}

/// A rule's own name, without its plug-in: `no-eval` for `eslint(no-eval)` and `js/no-eval`.
pub fn rule_name(rule: &str) -> &str {
    rule.trim_end_matches(')').rsplit(['/', ':', '.', '(']).next().unwrap_or(rule)
}

#[derive(Default)]
pub struct Markers {
    /// In order of their first line.
    narrow: Vec<Marker>,
    wide: Vec<Marker>,
}

impl Markers {
    pub(super) fn of(document: &Document) -> Self {
        let lowered = document.text.to_ascii_lowercase();
        let mut found = Vec::new();
        for (phrase, reach) in
            document.language.markers().chain(MARKER_WORDS.iter().map(|it| (it.0, &it.1)))
        {
            let ends = match reach {
                Reach::Until(end) => occurrences(document, &lowered, end),
                _ => Vec::new(),
            };
            for bytes in occurrences(document, &lowered, phrase) {
                let end = ends.get(ends.partition_point(|end| end.start < bytes.start));
                found.push((bytes, phrase, reach, end.map(|end| document.line_at(end.start))));
            }
        }
        // Of `eslint-disable` and `eslint-disable-line` at one place, only the longer is meant.
        found.sort_by_key(|(bytes, ..)| (bytes.start, Reverse(bytes.end)));
        found.dedup_by(|later, earlier| later.0.start < earlier.0.end);

        let first_code = (0..document.line_count()).find(|&at| document.statement(at).is_some());
        let mut markers = Self::default();
        for (bytes, phrase, reach, end) in found {
            let line = document.line_at(bytes.start);
            let covers = match reach {
                Reach::Line => line..line + 1,
                Reach::NextOrFile if first_code.is_none_or(|first| line < first) => 0..usize::MAX,
                Reach::Next | Reach::NextOrFile => line..end_of_statement(document, line),
                Reach::Until(_) => line..end.map_or(usize::MAX, |end| end + 1),
                Reach::File => 0..usize::MAX,
            };
            let rest = &lowered[bytes.end..lowered.floor_char_boundary(bytes.end + 400)];
            let arguments = rest.split(['\n', '#']).next().unwrap_or_default().trim_end().into();
            let list = if covers.len() <= NARROW { &mut markers.narrow } else { &mut markers.wide };
            let lead = lowered.get(document.line_start(line)..bytes.start).unwrap_or_default();
            let is_prose =
                MARKER_WORDS.iter().any(|it| it.0 == phrase) && !is_directive(lead, rest);
            list.push(Marker { line, covers, phrase, arguments, is_prose });
        }
        markers
    }

    fn over(&self, lines: Range<usize>) -> impl Iterator<Item = &Marker> {
        let from = self.narrow.partition_point(|it| it.covers.start + NARROW <= lines.start);
        let near = self.narrow[from..].iter().take_while(move |it| it.covers.start < lines.end);
        let overlaps =
            move |it: &&Marker| it.covers.start < lines.end && lines.start < it.covers.end;
        near.chain(&self.wide).filter(overlaps)
    }
}

impl Document {
    /// The markers that may apply to these lines, wherever in their statement they stand.
    pub fn markers_over(&self, lines: Range<usize>) -> impl Iterator<Item = &Marker> {
        let mut depth = self.bracket_balance(lines.clone());
        let is_continued = |&line: &usize| {
            let is_open = depth > 0 && line < lines.end + NARROW;
            depth += self.bracket_balance(line..line + 1);
            is_open
                || self.starts_in_string(line)
                || self.line(line.saturating_sub(1)).ends_with('\\')
        };
        let more = (lines.end..self.line_count()).take(LONGEST_BLOCK).take_while(is_continued);
        self.markers().over(lines.start..lines.end + more.count())
    }

    /// How many more brackets these lines open than they close. Braces open blocks, so they do not count.
    fn bracket_balance(&self, lines: Range<usize>) -> i32 {
        let tokens = self.tokens()[self.tokens().on_lines(lines)].iter().take(LONGEST_BLOCK);
        let code = tokens.filter(|token| token.context == Context::Code);
        code.map(|&token| match self.spelling(token) {
            "(" | "[" => 1,
            ")" | "]" => -1,
            _ => 0,
        })
        .sum()
    }
}

/// Whether a word stands as in `tool-ignore`, `tool: ignore`, `tool ignore` or `ignore=rule`.
fn is_directive(before: &str, after: &str) -> bool {
    let after = after.lines().next().unwrap_or_default().trim_end();
    let is_joined =
        before.strip_suffix(['-', ':', '.', '@', '[']).is_some_and(|it| !it.ends_with('-'))
            || after.starts_with(['=', '(', '[', ':', '-']);
    let comment = before.rsplit(['#', '/', '*', ';']).next().unwrap_or_default();
    let count = |text: &str| {
        text.split_whitespace().filter(|it| it.contains(char::is_alphanumeric)).count()
    };
    is_joined || count(comment) == 1 && count(after.split(" -- ").next().unwrap_or_default()) <= 1
}

/// Where a phrase stands as a whole word, outside strings. A space may follow its colon.
fn occurrences(document: &Document, lowered: &str, phrase: &str) -> Vec<Range<usize>> {
    let (head, tail) = phrase.split_at(phrase.find(':').map_or(phrase.len(), |colon| colon + 1));
    let is_word_at = |at: usize| lowered.as_bytes().get(at).copied().is_some_and(is_word_byte);
    let splits_word = |at: usize| at > 0 && is_word_at(at - 1) && is_word_at(at);
    let is_annotation = phrase.starts_with(['#', '@', '[']) || phrase.starts_with("diagnostic");
    let whole = |start: usize| {
        let rest = lowered[start + head.len()..]
            .strip_prefix(tail)
            .or_else(|| lowered[start + head.len()..].trim_start_matches(' ').strip_prefix(tail))?;
        let end = lowered.len() - rest.len();
        let context = regions::holding(document.regions(), start).map(|region| region.context);
        let is_placed = match context {
            Some(context) => context == Context::Comment,
            None => is_annotation || !document.language.is_known(),
        };
        (is_placed && !splits_word(start) && !splits_word(end)).then_some(start..end)
    };
    memchr::memmem::find_iter(lowered.as_bytes(), head).filter_map(whole).collect()
}

/// The end of the first statement from this line on, with its block.
fn end_of_statement(document: &Document, line: usize) -> usize {
    let lines = (line..document.line_count()).take(LONGEST_BLOCK);
    let mut statements = lines.filter_map(|at| Some((at, document.statement(at)?)));
    let Some((first, head)) = statements.find(|(_, statement)| !statement.is_decorator()) else {
        return line + 1;
    };
    let inside = statements.take_while(|(_, statement)| {
        statement.indent > head.indent || statement.indent == head.indent && statement.continues()
    });
    // In a file whose comments are unknown, the marker's own line passes for the statement.
    let least = if document.language.is_known() { first } else { line + 1 };
    inside.last().map_or(least, |(last, _)| last) + 1
}
