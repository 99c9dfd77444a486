//! Secrets that no pattern recognises, but that a finding of the same report calls a secret.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use rustc_hash::FxHashSet;

use super::{MASK, Pattern, find, is_placeholder, mask};
use crate::model::{RepoPath, Reported};

/// Ruff's and bandit's rules for hard-coded passwords, and gosec's.
const SECRET_RULES: &[&str] = &["S105", "S106", "S107", "B105", "B106", "B107", "G101"];
const SUBJECTS: &[&str] = &[
    "secret",
    "passw",
    "passphrase",
    "credential",
    "token",
    "jwt",
    "api key",
    "api-key",
    "api_key",
    "access key",
    "private key",
    "private-key",
    "signing key",
    "encryption key",
];
/// What sets "a password is here" apart from "the password check is wrong".
const PRESENCE: &[&str] =
    &["hardcod", "hard-cod", "hard cod", "hard_cod", "committed", "detected", "in source"];
/// How far from its own lines a message is expected to quote a value.
const NEARBY: u32 = 10;
/// These bound the work: a finding may span a whole file, and a file may be one long line.
const MOST_LINES: u32 = 100;
const LONGEST_LINE: usize = 4096;

static QUOTED: Pattern = Pattern::new(r#""([^"]+)"|'([^']+)'|`([^`]+)`"#);
static BARE_VALUE: Pattern = Pattern::new(r"[:=]\s*([^\s(]+)\s*$");

/// Redacts as `redact` does, and also what one report's findings call a secret.
#[derive(Default)]
pub struct Redactor {
    /// Values that are unusual enough to be hidden wherever they appear.
    values: Searcher,
    /// Lines and messages that hold a plain word such as `admin`, which is hidden only there.
    contexts: Searcher,
}

impl Redactor {
    /// `line_of` gives a line of a reviewed file, counting from 1.
    pub fn for_report(
        reported: &[Reported],
        line_of: impl Fn(&RepoPath, u32) -> Option<String>,
    ) -> Self {
        let may_quote_one = |it: &&Reported| {
            may_be_about_secret(it.rule.as_deref(), &it.title) || has_odd_word(&it.body)
        };
        let suspects: Vec<_> = reported.iter().filter(may_quote_one).collect();
        let mut learned = Learned::default();
        for finding in &suspects {
            learned.learn_from(finding, &line_of);
        }
        learned.hide_words_in_messages(&suspects);
        Self { values: Searcher::new(learned.values), contexts: Searcher::new(learned.contexts) }
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let shaped = find(text).into_iter().map(|secret| secret.bytes);
        mask(text, shaped.chain(self.values.find(text)).chain(self.contexts.find(text)).collect())
    }
}

/// Most of a linter's findings have fixed messages that quote no code, and teach no secret.
pub fn may_be_about_secret(rule: Option<&str>, title: &str) -> bool {
    static ANY_SUBJECT: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let subjects = AhoCorasick::builder().ascii_case_insensitive(true).build(SUBJECTS);
        subjects.expect("a few short literals fit")
    });
    rule.is_none_or(|rule| {
        SECRET_RULES.contains(&rule) || ANY_SUBJECT.is_match(rule) || ANY_SUBJECT.is_match(title)
    })
}

/// Texts to look for, each with the parts of it to hide.
type PartsToHide = BTreeMap<String, BTreeSet<(usize, usize)>>;

/// What has been learned from the findings so far.
#[derive(Default)]
struct Learned {
    values: PartsToHide,
    contexts: PartsToHide,
    /// The plain words that `contexts` hide.
    words: PartsToHide,
    lines_read: FxHashSet<(RepoPath, u32)>,
}

impl Learned {
    fn learn_from(
        &mut self,
        finding: &Reported,
        line_of: impl Fn(&RepoPath, u32) -> Option<String>,
    ) {
        let is_named_secret = points_at_secret(finding);
        for line in finding.quote.iter().flat_map(|quote| quote.lines()) {
            // Secret scanners quote nothing but the secret.
            let is_one_word = !line.trim().contains([' ', '(']);
            self.learn_from_line(
                line.trim(),
                is_named_secret,
                is_one_word.then_some((1, u32::MAX)),
            );
        }
        let (Some(path), Some(span)) = (&finding.path, finding.span) else { return };
        let is_one_line = span.line == span.end_line;
        let columns = span.column.zip(span.end_column).filter(|_| is_one_line);
        let last = span.end_line.min(span.line.saturating_add(MOST_LINES));
        let reach =
            if has_odd_word(&finding.title) || has_odd_word(&finding.body) { NEARBY } else { 0 };
        for number in span.line.saturating_sub(reach).max(1)..=last.saturating_add(reach) {
            let is_secret_line =
                is_named_secret && last - span.line < 3 && (span.line..=last).contains(&number);
            // Neighbouring findings share their lines.
            if is_secret_line || self.lines_read.insert((path.clone(), number)) {
                self.learn_from_line(
                    &line_of(path, number).unwrap_or_default(),
                    is_secret_line,
                    columns,
                );
            }
        }
    }

    /// With `is_named_secret`, a finding says that the line holds a secret, perhaps at these `columns`.
    fn learn_from_line(&mut self, line: &str, is_named_secret: bool, columns: Option<(u32, u32)>) {
        let line = &line[..line.floor_char_boundary(LONGEST_LINE)];
        let mut secrets: Vec<_> = find(line).into_iter().map(|secret| secret.bytes).collect();
        if is_named_secret && (secrets.is_empty() || columns.is_some()) {
            let pointed = pointed_values(line, columns);
            let is_known = |it: &Range<usize>| {
                secrets.iter().any(|known| known.start < it.end && it.start < known.end)
            };
            let unknown: Vec<_> = pointed.into_iter().filter(|it| !is_known(it)).collect();
            secrets.extend(unknown);
        }
        let (context, indent) = (line.trim(), line.len() - line.trim_start().len());
        for secret in secrets {
            let Some(value) = line.get(secret.clone()) else { continue };
            if is_placeholder(value.as_bytes()) || MASK.contains(value) {
                continue;
            }
            let whole = (0, value.len());
            if is_distinctive(value) {
                self.values.entry(value.into()).or_default().insert(whole);
            } else if secret.start >= indent && secret.end <= indent + context.len() {
                let part = (secret.start - indent, secret.end - indent);
                self.contexts.entry(context.into()).or_default().insert(part);
                self.words.entry(value.into()).or_default().insert(whole);
            }
        }
    }

    fn hide_words_in_messages(&mut self, findings: &[&Reported]) {
        self.words.retain(|word, _| word.len() >= 4 && !names_a_secret(word));
        let words = Searcher::new(std::mem::take(&mut self.words));
        let texts =
            findings.iter().flat_map(|it| [&it.title, &it.body].into_iter().chain(&it.quote));
        for text in texts {
            let in_word =
                |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_alphanumeric);
            let stands_alone =
                |hit: &Range<usize>| !in_word(hit.start.wrapping_sub(1)) && !in_word(hit.end);
            let hits = words.find(text).filter(stands_alone).map(|hit| (hit.start, hit.end));
            let hits: BTreeSet<_> = hits.collect();
            if !hits.is_empty() {
                self.contexts.entry(text.clone()).or_default().extend(hits);
            }
        }
    }
}

pub fn points_at_secret(finding: &Reported) -> bool {
    let rule = finding.rule.as_deref().unwrap_or_default();
    let said = format!("{rule} {}", finding.title).to_ascii_lowercase();
    let holds = |text: &str, words: &[&str]| words.iter().any(|word| text.contains(word));
    let rule_words = ["secret", "credential", "api-key", "private-key", "access-token"];
    SECRET_RULES.contains(&rule)
        || holds(&rule.to_ascii_lowercase(), &rule_words)
        || holds(&said, SUBJECTS) && holds(&said, PRESENCE)
}

/// The string literals among the columns or on the line, or else a value without quotes.
fn pointed_values(line: &str, columns: Option<(u32, u32)>) -> Vec<Range<usize>> {
    let offset = |column: u32| {
        let nth = line.char_indices().nth(column.saturating_sub(1) as usize);
        nth.map_or(line.len(), |(offset, _)| offset)
    };
    let pointed = columns.map(|(start, end)| offset(start)..offset(end));
    let values = |pattern: &Pattern| -> Vec<Range<usize>> {
        let matches = pattern.regex().captures_iter(line.as_bytes());
        matches.filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.range())).collect()
    };
    let mut literals = values(&QUOTED);
    // The key of `"user": "x"` or `["user"] = "x"` is not the secret.
    let is_key =
        |it: &Range<usize>| line.as_bytes().get(it.end + 1).is_some_and(|c| b":]".contains(c));
    literals.retain(|literal| !is_key(literal));
    let touches =
        |it: &Range<usize>| pointed.as_ref().is_some_and(|p| it.start < p.end && p.start <= it.end);
    if literals.iter().any(touches) {
        literals.retain(touches);
    }
    if literals.is_empty() {
        literals = values(&BARE_VALUE);
    }
    if literals.is_empty() {
        literals.extend(pointed.filter(|it| line.get(it.clone()).is_some_and(is_distinctive)));
    }
    literals
}

fn is_distinctive(value: &str) -> bool {
    let has = |is: fn(char) -> bool| value.contains(is);
    let is_mixed = has(|c| c.is_ascii_digit()) && has(char::is_alphabetic);
    let is_phrase = value.contains(['_', ' ', '.']);
    value.len() >= 6 && is_mixed || value.len() >= 12 && !is_phrase || value.len() >= 24
}

/// Whether a message holds anything that could be a distinctive value.
fn has_odd_word(message: &str) -> bool {
    message.split([' ', '\n', '"', '\'', '`']).any(is_distinctive)
}

/// If the password is "password", hiding that word in "hard-coded password" would give it away.
fn names_a_secret(word: &str) -> bool {
    ["password", "secret", "token"].iter().any(|name| name.eq_ignore_ascii_case(word))
}

/// `PartsToHide`, made ready to search with.
#[derive(Default)]
struct Searcher {
    searcher: Option<AhoCorasick>,
    parts: Vec<BTreeSet<(usize, usize)>>,
}

impl Searcher {
    fn new(hidden: PartsToHide) -> Self {
        let mut builder = AhoCorasick::builder();
        builder
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA));
        let build = || builder.build(hidden.keys()).expect("a report is far under 2 GiB");
        Self { searcher: (!hidden.is_empty()).then(build), parts: hidden.into_values().collect() }
    }

    fn find(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.searcher.iter().flat_map(move |searcher| searcher.find_iter(text)).flat_map(|hit| {
            let parts = self.parts[hit.pattern()].iter();
            parts.map(move |(start, end)| hit.start() + start..hit.start() + end)
        })
    }
}
