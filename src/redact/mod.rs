//! Finds secrets in text, and takes them out before the text is stored or sent.

mod assignments;
mod keys;
mod learned;
mod shapes;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};

pub use learned::{Redactor, may_be_about_secret, points_at_secret};

/// What stands in for a secret, once on each line that the secret took up.
pub const MASK: &str = "[REDACTED]";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub bytes: Range<usize>,
    pub kind: SecretKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecretKind {
    /// A shape that only this issuer's credentials have.
    Token(&'static str),
    PrivateKey,
    /// Worth hiding, but too often harmless to raise an alarm.
    Likely,
}

/// Replaces every secret with `MASK`. The number of lines stays the same.
pub fn redact(text: &str) -> Cow<'_, str> {
    mask(text, find(text).into_iter().map(|secret| secret.bytes).collect())
}

/// Every secret in `text`, in no particular order. Some may overlap.
pub fn find(text: &str) -> Vec<Secret> {
    let mut found = Vec::new();
    let mut triggered = TRIGGERS.rules_for(text);
    while triggered != 0 {
        let index = triggered.trailing_zeros() as usize;
        triggered &= triggered - 1;
        match shapes::SHAPES.get(index) {
            Some(shape) => shape.find(text, &mut found),
            None if index == shapes::SHAPES.len() => keys::find_blocks(text, &mut found),
            None => assignments::find(text, &mut found),
        }
    }
    keys::find_stray_lines(text, &mut found);
    found
}

/// One pass over the text tells which rules can match, so clean text compiles no pattern.
struct Triggers {
    literals: AhoCorasick,
    rule_of_literal: Vec<usize>,
}

static TRIGGERS: LazyLock<Triggers> = LazyLock::new(|| {
    let rules = shapes::SHAPES.iter().map(|shape| shape.triggers);
    let rules = rules.chain([keys::TRIGGERS, assignments::TRIGGERS]).enumerate();
    let (rule_of_literal, literals): (Vec<usize>, Vec<&str>) =
        rules.flat_map(|(rule, literals)| literals.iter().map(move |it| (rule, *it))).unzip();
    let literals = AhoCorasick::builder().ascii_case_insensitive(true).build(literals);
    Triggers { literals: literals.expect("a few short literals fit"), rule_of_literal }
});

impl Triggers {
    /// One bit for each rule.
    fn rules_for(&self, text: &str) -> u64 {
        const { assert!(shapes::SHAPE_COUNT + 2 <= u64::BITS as usize) };
        let hits = self.literals.find_overlapping_iter(text);
        hits.fold(0, |rules, hit| rules | 1 << self.rule_of_literal[hit.pattern()])
    }
}

/// An ASCII pattern that is compiled when it is first needed.
struct Pattern {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    fn regex(&self) -> &Regex {
        let compile = || RegexBuilder::new(self.source).unicode(false).build();
        self.compiled.get_or_init(|| compile().expect("the tests compile every pattern"))
    }
}

/// Whether a value only marks where a secret goes: `$TOKEN`, `<password>`, `{key}`, `****`.
fn is_placeholder(value: &[u8]) -> bool {
    let variable = |name: &[u8]| name.iter().all(|c| c.is_ascii_uppercase() || *c == b'_');
    match value {
        [] | b"%s" | [b'$', b'{' | b'(', ..] | [b'{', .., b'}'] | [b'<', .., b'>'] => true,
        [b'$', name @ ..] => variable(name),
        _ => value.starts_with(MASK.as_bytes()) || value.iter().all(|c| b"*.xX".contains(c)),
    }
}

fn mask(text: &str, mut ranges: Vec<Range<usize>>) -> Cow<'_, str> {
    if ranges.is_empty() {
        return Cow::Borrowed(text);
    }
    ranges.sort_by_key(|range| range.start);
    let mut safe = String::with_capacity(text.len());
    let mut done = 0;
    for range in ranges {
        let start = text.floor_char_boundary(range.start).max(done);
        let end = text.ceil_char_boundary(range.end).max(start);
        safe.push_str(&text[done..start]);
        for line in text[start..end].split_inclusive('\n') {
            let content = line.trim_end_matches(['\r', '\n']);
            if !content.is_empty() && !safe.ends_with(MASK) {
                safe.push_str(MASK);
            }
            safe.push_str(&line[content.len()..]);
        }
        done = end;
    }
    Cow::Owned(safe + &text[done..])
}
