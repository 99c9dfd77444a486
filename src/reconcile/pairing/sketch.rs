//! A thread or a finding boiled down to sets of words, which are quick to compare.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Prior;
use super::by_key::Face;
use super::code_score::is_measure;
use super::terms::words;
use crate::model::{BlobId, Finding, Place};
use crate::reconcile::align::Shingles;
use crate::reconcile::excerpt;
use crate::reconcile::source::{TELLING_NAME, lines_of, name_hash, quick_hash};
use crate::reconcile::tracker::CodeTracker;

/// By how many of its longest names code is looked up.
const KEY_NAMES: usize = 3;
/// How many tokens stand for a definition.
const MEASURED_TOKENS: usize = 2000;

pub struct Sketch<'a> {
    pub face: Face<'a>,
    pub title: Shingles,
    /// The title without its numbers and the names that it takes from the code.
    pub template: u64,
    /// The code between its columns, or its first line if that has no word.
    pub subject: Shingles,
    pub first_line: Shingles,
    pub lines: Shingles,
    /// Its lines and their neighbours.
    pub excerpt: Shingles,
    /// The names on its lines that are long enough to tell code apart.
    pub telling_names: Shingles,
    pub longest_names: Vec<u64>,
    /// How often the code between its columns occurs earlier on the line.
    pub occurrence: usize,
    /// The whole definition, if it stands on the header and measures it.
    pub measured: Option<Shingles>,
    /// The names that its function uses, if that is there both before and after the change.
    kept_function: Option<Shingles>,
}

impl<'a> Sketch<'a> {
    pub fn of_prior(tracker: &CodeTracker, prior: &'a Prior) -> Self {
        let place = prior.thread.place.as_ref();
        Self::new(tracker, Face::of_prior(prior), || {
            definition(tracker, place?, tracker.blob_of(place?)?)
        })
    }

    pub fn of_finding(tracker: &CodeTracker, finding: &'a Finding) -> Self {
        let place = finding.place.as_ref();
        let blob = || tracker.code.blob_at(&place?.path);
        Self::new(tracker, Face::of_finding(finding), || definition(tracker, place?, blob()?))
    }

    /// Whether its function outlives the change, and does not call the other's.
    pub fn keeps_apart_from(&self, other: &Self) -> bool {
        let name = other.face.claim.scope.as_deref().and_then(|it| it.rsplit('.').next());
        self.kept_function
            .as_ref()
            .zip(name)
            .is_some_and(|(used, it)| !used.contains(name_hash(it)))
    }

    fn new(
        tracker: &CodeTracker,
        face: Face<'a>,
        definition: impl FnOnce() -> Option<Shingles>,
    ) -> Self {
        let set = |text: &str| words(text).map(name_hash).collect::<Shingles>();
        let (code, title) = (face.code(), &face.claim.title);
        let first_line = code.lines().next().unwrap_or_default();
        let (before, subject) = (face.reported)
            .and_then(|span| excerpt::split_at_columns(first_line, span))
            .unwrap_or(("", first_line));
        let lines = set(code);
        let is_fixed_word = |word: &&str| {
            !word.starts_with(|c: char| c.is_ascii_digit()) && !lines.contains(name_hash(word))
        };
        let by_length = words(code).sorted_by_key(|name| Reverse(name.len())).collect_vec();
        let telling = by_length.iter().take_while(|name| name.len() >= TELLING_NAME);
        Self {
            face,
            title: set(title),
            template: quick_hash(words(title).filter(is_fixed_word).collect_vec()),
            subject: set(if words(subject).next().is_some() { subject } else { first_line }),
            first_line: set(first_line),
            excerpt: set(face.claim.excerpt.as_ref().map_or("", |it| &it.lines)),
            telling_names: telling.map(|name| name_hash(name)).collect(),
            longest_names: by_length.into_iter().map(name_hash).unique().take(KEY_NAMES).collect(),
            occurrence: if before.is_empty() { 0 } else { before.matches(subject).count() },
            measured: is_measure(title).then(definition).flatten(),
            kept_function: face
                .path
                .zip(face.claim.scope.as_ref())
                .and_then(|(path, name)| tracker.kept_function(path, name)),
            lines,
        }
    }
}

/// The code of the function or type whose header is at this place.
fn definition(tracker: &CodeTracker, place: &Place, blob: BlobId) -> Option<Shingles> {
    let document = tracker.document(&place.path, blob)?;
    let (line, tokens) = (lines_of(place.span?).start, document.tokens());
    let scope = document.scopes().at(line);
    let is_header = words(document.line(line)).contains(&scope.own_name());
    let code = tokens[tokens.on_lines(scope.lines.clone())].iter().filter(|it| it.is_solid());
    is_header.then(|| Shingles::of(code.take(MEASURED_TOKENS)))
}
