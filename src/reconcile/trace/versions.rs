//! Finds the version numbers on a line, in any of their usual spellings.

use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::bytes::Regex;

use crate::reconcile::source::{Context, Document};

/// A digest, or a number with its parts and labels.
static CANDIDATE: LazyLock<Regex> = LazyLock::new(|| {
    let label = "alpha|beta|rc|dev|preview|pre|post|snapshot|final|release|build|next|canary|a|b|r";
    let number = format!(r"v?\d+(\.(\d+|x\b|\*))*([-.+]?({label})([-.]?\d+)*|[-+]\d+)*");
    Regex::new(&format!(r"(?i-u)\b(?<digest>[0-9a-f]{{40,64}})\b|\b{number}(\b|$)"))
        .expect("a fixed pattern")
});

/// Keys whose value is a version, however it is written.
const KEYS: &[&str] = &["version", "ver", "rev", "ref", "tag", "image", "from", "uses"];
/// An older version of a protocol is a defect, and no bump.
const PROTOCOLS: &[&str] = &["tls", "ssl"];
/// Of a longer line, the rest is not searched.
const LINE_BYTES: usize = 2000;

/// A change from one kind to the other pins or unpins, which is no bump.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Number,
    Digest,
}

/// The bytes of the version that a token is a part of.
pub fn holding(document: &Document, token: usize) -> Option<(Kind, Range<usize>)> {
    let (number, token) = (document.tokens().line_of(token), document.tokens()[token]);
    let (start, line) = (document.line_start(number), document.line(number));
    let line = &line[..line.floor_char_boundary(LINE_BYTES)];
    let at = token.bytes().start - start;
    let captures =
        CANDIDATE.captures_iter(line.as_bytes()).find(|it| it.get_match().range().contains(&at))?;
    let found = captures.get_match().range();
    let (before, text) = (line.get(..found.start)?.to_ascii_lowercase(), line.get(found.clone())?);
    let is_program = token.context == Context::Code
        && !document.language.definitions.is_empty()
        && !document.language.runs_tools;
    let kind = match captures.name("digest") {
        Some(_) => (before.ends_with('@') || before.ends_with("sha256:") || has_key(&before))
            .then_some(Kind::Digest),
        None if is_program => (parts(text) == 3).then_some(Kind::Number),
        None => is_version(&before, text, token.context).then_some(Kind::Number),
    };
    let is_protocol = PROTOCOLS.iter().any(|it| words(&before).any(|word| word == *it));
    Some((kind.filter(|_| !is_protocol)?, start + found.start..start + found.end))
}

fn is_version(before: &str, text: &str, context: Context) -> bool {
    let follows_name =
        || before.strip_suffix([':', '-', '=']).is_some_and(|it| it.ends_with(char::is_alphabetic));
    let follows_operator = before.ends_with(['@', '^', '~'])
        || ["==", ">=", "<=", "~="].iter().any(|it| before.ends_with(it));
    match parts(text) {
        _ if text.starts_with(['v', 'V']) => true,
        // Four parts make an address, which matters.
        4 => before.ends_with("==") || words(before).contains(&"version"),
        3 => true,
        2 => {
            context == Context::String
                || follows_operator
                || has_key(before)
                || follows_name() && !before.ends_with('=')
        }
        _ => {
            follows_operator
                || has_key(before)
                    && (follows_name() || words(before).last().is_some_and(|it| KEYS.contains(&it)))
        }
    }
}

/// How many numbers it has before any label.
fn parts(text: &str) -> usize {
    let numbers = text.split(|c: char| !c.is_ascii_digit() && !"vVx*.".contains(c)).next();
    numbers.unwrap_or_default().split_terminator('.').count()
}

fn has_key(before: &str) -> bool {
    words(before).take(2).any(|word| KEYS.contains(&word))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphabetic()).filter(|it| !it.is_empty())
}
