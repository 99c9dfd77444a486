//! One line of a compiler's or a linter's output:
//!
//! ```text
//! [level] path position [level] [rule] message [rule]
//! ```

use super::super::values::{self, Number};
use crate::model::Span;

/// How a position is written after a path, longest first. `L` and `C` stand for a line and a column,
/// `l` and `c` for those of its end, and `N` for a notebook's cell.
const POSITIONS: &[&str] = &[
    ":L:C:l:c",
    ":L:C-l:c",
    ":L:C-c",
    ":L:C",
    ":L.C-l.c",
    ":L.C-c",
    ":L,C-c",
    ":L-l",
    ":L",
    ":'cell' N:L:C",
    ":'cell_'N:L:C",
    "#N:L:C-c",
    "#N:L:C",
    ": 'line' L, 'col' C",
    ": 'line' L",
    "(L,C,l,c)",
    "(L,C-c)",
    "(L,C)",
    "(L, C)",
    "(L)",
    ":[L,C]",
    ": (L, C)",
    ":(L,C)-(l,c)",
    "[L, C]",
];
/// A path is not searched for further into a line than this.
const LONGEST_START: usize = 1024;

#[derive(Debug, Default, PartialEq)]
pub struct FindingLine<'a> {
    pub path: &'a str,
    pub cell: Option<u32>,
    pub span: Option<Span>,
    pub level: Option<&'a str>,
    pub rule: Option<&'a str>,
    pub message: &'a str,
}

/// Tells a word for a level, and a path, from other text.
pub trait Vocabulary {
    fn is_level(&self, word: &str) -> bool;
    fn is_file(&self, path: &str) -> bool;
}

pub fn finding<'a>(line: &'a str, words: &dyn Vocabulary) -> Option<FindingLine<'a>> {
    let (lead, rest) = leading_label(line);
    let level = lead.filter(|it| words.is_level(it));
    let attempt = |text: &'a str| located(text, words).or_else(|| about_a_file(text, level, words));
    let after_label = lead.filter(|it| level.is_some() || *it == "vet").and_then(|_| attempt(rest));
    match after_label {
        Some(found) if level.is_some() => {
            Some(FindingLine { level: found.level.or(level), ..found })
        }
        // `vet: a.go:3:9: undefined: x` is a compile error, unlike its other lines.
        Some(found) => Some(FindingLine { rule: lead, ..found }),
        None => attempt(line).or_else(|| annotation(line)),
    }
}

/// `[error] rest`, `error: rest` or `ERROR rest`.
fn leading_label(line: &str) -> (Option<&str>, &str) {
    let text = line.strip_prefix('[').unwrap_or(line);
    let (word, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count());
    match rest.strip_prefix([']', ':', ' ']) {
        Some(rest) if !word.is_empty() => (Some(word), rest.trim_start()),
        _ => (None, line),
    }
}

/// A line that starts with a path and a position.
pub fn located<'a>(line: &'a str, words: &dyn Vocabulary) -> Option<FindingLine<'a>> {
    let start = &line[..line.floor_char_boundary(LONGEST_START)];
    start.match_indices([':', '(', '[', '#']).find_map(|(at, _)| {
        let (cell, span, rest) = position(&line[at..])?;
        // PHPStan names the class that uses a trait, and some tools put the place in brackets.
        let path = line[..at].split(" (in context of ").next()?;
        let path = path.strip_prefix('[').filter(|_| rest.starts_with(']')).unwrap_or(path);
        let found = || FindingLine { path, cell, span, ..said(rest, words) };
        // A name such as `Gemfile` is no sign of a file, but a column and a level after it are.
        let is_evident = || {
            path.starts_with(char::is_alphabetic)
                && path.chars().all(|c| c.is_alphanumeric() || "/_-".contains(c))
                && span.is_some_and(|it| it.column.is_some())
                && found().level.is_some()
        };
        (words.is_file(path) || is_evident()).then(found)
    })
}

/// `a.py: error: message`, or `a.py: message` after a level.
fn about_a_file<'a>(
    line: &'a str,
    level: Option<&str>,
    words: &dyn Vocabulary,
) -> Option<FindingLine<'a>> {
    let (path, rest) = line.split_once(": ")?;
    let found = words.is_file(path).then(|| FindingLine { path, ..said(rest, words) })?;
    (level.is_some() || found.level.is_some()).then_some(found)
}

/// The cell, the span and the rest of a text that starts with a position.
pub fn position(text: &str) -> Option<(Option<u32>, Option<Span>, &str)> {
    POSITIONS.iter().find_map(|form| {
        let (mut numbers, mut rest, mut is_literal) = ([Number::default(); 5], text, false);
        for wanted in form.chars() {
            match "LClcN".find(wanted).filter(|_| !is_literal) {
                _ if wanted == '\'' => is_literal = !is_literal,
                None => rest = rest.strip_prefix(wanted)?,
                Some(slot) => {
                    let (digits, after) =
                        rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
                    (numbers[slot], rest) = (Number(Some(digits.parse().ok()?)), after);
                }
            }
        }
        let [line, column, end_line, end_column, cell] = numbers;
        let ends = rest.is_empty() || rest.starts_with([':', ' ', '\t', ']', ',']);
        ends.then(|| (cell.0, values::span((line, column), (end_line, end_column)), rest))
    })
}

/// Takes the level and the rule out of what follows a place.
pub fn said<'a>(text: &'a str, words: &dyn Vocabulary) -> FindingLine<'a> {
    let mut found = FindingLine::default();
    let mut rest = text.strip_prefix([']', ',']).unwrap_or(text);
    loop {
        rest = rest.trim_start_matches([':', ' ', '\t']);
        rest = ["- ", "[*] ", "[Correctable] "]
            .iter()
            .fold(rest, |it, skip| it.strip_prefix(skip).unwrap_or(it));
        if let Some((level, after)) = level(rest, words).filter(|_| found.level.is_none()) {
            (found.level, rest) = (Some(level), after);
            // As in `error[E0425]`.
            if let Some((rule, after)) = rest.strip_prefix('[').and_then(|it| it.split_once(']')) {
                (found.rule, rest) = (found.rule.or(Some(rule)), after);
            }
        } else if let Some((rule, after)) = code(rest).filter(|_| found.rule.is_none()) {
            (found.rule, rest) = (Some(rule), after);
        } else {
            break;
        }
    }
    // As in `[Error/no-undef]`.
    let is_graded = |word: &str| ["Error", "Warning"].contains(&word);
    match trailing_rule(rest).filter(|_| found.rule.is_none()) {
        Some((message, rule)) => match rule.split_once('/').filter(|it| is_graded(it.0)) {
            Some((level, rule)) => FindingLine {
                message,
                rule: Some(rule),
                level: found.level.or(Some(level)),
                ..found
            },
            None => FindingLine { message, rule: Some(rule), ..found },
        },
        None => FindingLine { message: rest.trim_end(), ..found },
    }
}

/// A level, unless it only starts a sentence, as in "error strings should not be capitalized".
fn level<'a>(text: &'a str, words: &dyn Vocabulary) -> Option<(&'a str, &'a str)> {
    let bracketed = text.strip_prefix(['[', '(']).and_then(|it| it.split_once([']', ')']));
    if let Some(found) = bracketed.filter(|(word, _)| words.is_level(word)) {
        return Some(found);
    }
    let two_words = ["fatal error", "Fatal error"].iter().find(|it| text.starts_with(**it));
    let end = two_words.map(|it| it.len()).or_else(|| text.find([':', ' ', '[']));
    let (word, rest) = text.split_at(end?);
    let is_set_off = rest.starts_with([':', '['])
        || word.len() > 1
            && (rest.starts_with(" - ") || rest.starts_with("  ") || code(&rest[1..]).is_some());
    (is_set_off && words.is_level(word)).then_some((word, rest))
}

/// `E501`, `[E201]`, `B404[bandit]`, `MD001/heading-increment` or `Style/Alias:`.
fn code(text: &str) -> Option<(&str, &str)> {
    let (word, rest) = text.split_once(' ')?;
    let name = word.trim_start_matches('[').split(['[', ']', ':']).next()?;
    let id = name.split('/').next()?;
    let digits = id.trim_start_matches(|c: char| c.is_ascii_uppercase());
    let is_number = digits.len() >= 3 && digits.bytes().all(|byte| byte.is_ascii_digit());
    if is_number && digits.len() < id.len() {
        return Some((id, rest));
    }
    let is_named = |part: &str| {
        part.starts_with(char::is_uppercase) && part.chars().all(char::is_alphanumeric)
    };
    let is_cop = name.contains('/') && name.split('/').all(is_named);
    (word.ends_with(':') && (is_cop || name == "invalid-syntax")).then_some((name, rest))
}

/// `Unused [-Wunused]` or `Not checked (errcheck)`.
pub fn trailing_rule(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_end();
    let square = text.strip_suffix(']').and_then(|it| it.rsplit_once(" ["));
    let round = || {
        let is_name = |c: char| c.is_ascii_alphanumeric() || "@/-_.".contains(c);
        text.strip_suffix(')')?.rsplit_once(" (").filter(|(_, rule)| rule.chars().all(is_name))
    };
    let (message, rule) = square.or_else(round)?;
    let is_rule = !rule.contains([' ', '\'', '"']) && rule.contains(char::is_alphabetic);
    // Clang-tidy adds this to a rule that its settings make an error.
    is_rule.then_some((message.trim_end(), rule.trim_end_matches(",-warnings-as-errors")))
}

/// GitHub's `::error file=a.py,line=3,title=E1::message`.
fn annotation(line: &str) -> Option<FindingLine<'_>> {
    let (head, message) = line.strip_prefix("::")?.split_once("::")?;
    let (level, fields) = head.split_once(' ')?;
    let field =
        |name: &str| fields.split(',').find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
    let number = |name| field(name).and_then(Number::parse).unwrap_or_default();
    Some(FindingLine {
        path: field("file")?,
        cell: None,
        span: values::span(
            (number("line"), number("col")),
            (number("endLine"), number("endColumn")),
        ),
        level: Some(level),
        rule: field("title"),
        message,
    })
}
