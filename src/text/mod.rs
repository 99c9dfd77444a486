//! Words that several faces and exports share, and the escaping of text from outside.

mod amounts;
mod cautions;
mod commits;
mod evidence;
mod gate;
mod runs;
mod threads;

use std::borrow::Cow;

pub use amounts::{ago, dollars, elapsed, moment};
pub use commits::commit_message;
pub use gate::{judged_by_lines, not_required};
pub use threads::next_commands;

use crate::model::{ChangeTag, CommitId, diff_pieces};

/// Why a run did not examine something.
pub const NOT_COVERED: &str = "it changed, and the report does not cover it";
pub const UNFINISHED: &str = "the run did not finish";
/// Why a finding is suppressed, if a comment silences it and gives no reason.
pub const SUPPRESSED_IN_SOURCE: &str = "suppressed in the source";
/// Who is named for a suppression that no file of the repository holds.
pub const REVIEWERS_SETTINGS: &str = "the reviewer's settings";

/// An error, with the next step to take. Faces find it with `anyhow`'s `downcast_ref`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Hinted {
    pub message: String,
    pub hint: String,
}

pub fn hinted(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    anyhow::Error::new(Hinted { message: message.into(), hint: hint.into() })
}

/// Outside text as one line that cannot steer a terminal or reorder what is beside it.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape_controls(text, &[])
}

/// Like `printable`, but keeps line ends and tabs.
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    escape_controls(text, &['\n', '\t'])
}

/// Whether a character changes the order in which text is displayed.
pub fn is_bidi_control(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape_controls<'a>(text: &'a str, kept: &[char]) -> Cow<'a, str> {
    let steers = |c: char| (c.is_control() || is_bidi_control(c)) && !kept.contains(&c);
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            _ if !steers(c) => safe.push(c),
            '\n' | '\t' => safe.push(' '),
            _ => safe.extend(c.escape_unicode()),
        }
    }
    Cow::Owned(safe)
}

/// The stretches of words that two texts share, and those that only one has. These are marked as
/// `git diff --word-diff` marks them.
pub fn word_diff(before: &str, after: &str) -> Vec<(ChangeTag, String)> {
    let (before, after) = (words_and_spaces(before), words_and_spaces(after));
    let marked = |(tag, words): (ChangeTag, &[&str])| match tag {
        ChangeTag::Equal => (tag, words.concat()),
        ChangeTag::Delete => (tag, format!("[-{}-]", words.concat())),
        ChangeTag::Insert => (tag, format!("{{+{}+}}", words.concat())),
    };
    diff_pieces(&before, &after).into_iter().map(marked).collect()
}

fn words_and_spaces(text: &str) -> Vec<&str> {
    let pieces = text.split_inclusive(char::is_whitespace);
    let apart = pieces.flat_map(|it| <[&str; 2]>::from(it.split_at(it.trim_end().len())));
    apart.filter(|it| !it.is_empty()).collect()
}

/// `at 9f31c2a`, or `in uncommitted work on 9f31c2a`.
pub fn at_commit(commit: CommitId, dirty: bool) -> String {
    format!("{} {}", if dirty { "in uncommitted work on" } else { "at" }, commit.short())
}

/// At most this many characters, the last of which is `…` if some were cut off.
pub fn shortened(text: &str, characters: usize) -> Cow<'_, str> {
    match text.chars().nth(characters) {
        None => text.into(),
        Some(_) => text.chars().take(characters.saturating_sub(1)).chain(['…']).collect(),
    }
}

/// `8,012 findings`, `1 finding`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count as u64), if count == 1 { "" } else { "s" })
}

/// `8,012`.
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_sequences_become_text() {
        assert_eq!(printable("a\x1b[2J\u{202e}\r\nb"), "a\\u{1b}[2J\\u{202e} b");
        assert_eq!(printable_lines("a\r\n\tb\r"), "a\n\tb\\u{d}");
    }
}
