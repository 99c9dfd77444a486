//! Finds a thread's code by its stored excerpt, when the old version of its file is gone.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{CodeChange, Trace};
use crate::model::{Claim, Place, Source, Span};
use crate::reconcile::source::{DISTINCTIVE_LINE, Document, lines_of, quick_hash, squeezed};

/// A line that occurs more often than this is not found by its own text.
const MOST_PLACES: usize = 64;
/// The share of its words that an edited line must have kept.
const LEAST_LIKENESS: f32 = 0.6;
/// How far from its old line an edited line is looked for.
const NEARBY: usize = 150;

/// The lines of some files, by their text.
pub struct Finder {
    documents: Vec<Arc<Document>>,
    lines: FxHashMap<u64, Vec<(usize, usize)>>,
}

/// An excerpt in its parts.
struct Memory<'a> {
    lines: Vec<&'a str>,
    /// Which of them the finding is on.
    flagged: std::ops::Range<usize>,
    scope: &'a str,
    span: Span,
}

impl Finder {
    pub fn new(documents: Vec<Arc<Document>>) -> Self {
        let mut lines = FxHashMap::<u64, Vec<_>>::default();
        for (file, document) in documents.iter().enumerate() {
            for line in 0..document.line_count() {
                lines.entry(key(document.line(line))).or_default().push((file, line));
            }
        }
        Self { documents, lines }
    }

    /// The very lines of the excerpt, if one place fits them best. The place has no source.
    pub fn find(&self, claim: &Claim, span: Span) -> Option<Trace> {
        let memory = Memory::of(claim, span)?;
        let is_common = |&at: &usize| self.places(memory.lines[at]).len() > MOST_PLACES;
        let clue = [memory.flagged.start].into_iter().chain(0..memory.lines.len());
        let clue =
            clue.filter(|at| !is_common(at)).find(|&at| !memory.lines[at].trim().is_empty())?;
        let starts = self.places(memory.lines[clue]).iter().filter_map(|&(file, line)| {
            let line = (line + memory.flagged.start).checked_sub(clue)?;
            let document = &self.documents[file];
            memory.fits(document, line, memory.flagged.start).then_some((document, line))
        });
        let best = starts.max_set_by_key(|&(document, line)| memory.support(document, line));
        let [(document, line)] = best[..] else { return None };
        let is_distinctive = memory.lines[memory.flagged.start].trim().len() >= DISTINCTIVE_LINE;
        let is_whole = memory.flagged.clone().all(|at| memory.fits(document, line, at));
        let change = if is_whole { CodeChange::Intact } else { CodeChange::Edited };
        // A short line needs its neighbours or its scope to vouch for it, as does any in a search
        // of several files.
        let needed = usize::from(!is_distinctive) + usize::from(self.documents.len() > 1);
        (memory.support(document, line) >= needed)
            .then(|| memory.trace(document, line, change, if is_whole { 1.0 } else { 0.75 }))
    }

    /// What became of lines that are not there as they were: laid out anew, edited or deleted.
    pub fn guess(&self, claim: &Claim, span: Span) -> Option<Trace> {
        let (memory, document) = (Memory::of(claim, span)?, self.documents.first()?);
        let text = memory.lines[memory.flagged.start];
        if !self.places(text).is_empty() {
            return None;
        }
        memory.relaid(document).or_else(|| memory.edited(document)).or_else(|| {
            let before = memory.flagged.start.checked_sub(1)?;
            let (above, below) = (memory.lines[before], memory.lines.get(memory.flagged.end)?);
            let [(_, line)] = self.places(above)[..] else { return None };
            let is_whole = memory.flagged.len() == lines_of(span).len();
            let has_closed_up = key(document.line(line + 1)) == key(below);
            (is_whole && has_closed_up && !above.trim().is_empty())
                .then(|| Trace { by_excerpt: true, ..Trace::new(CodeChange::Deleted, None) })
        })
    }

    fn places(&self, line: &str) -> &[(usize, usize)] {
        self.lines.get(&key(line)).map_or(&[], Vec::as_slice)
    }
}

impl<'a> Memory<'a> {
    fn of(claim: &'a Claim, span: Span) -> Option<Self> {
        let excerpt = claim.excerpt.as_ref()?;
        let lines: Vec<&str> = excerpt.lines.split('\n').collect();
        let lead = excerpt.lead as usize;
        let flagged = lead..(lead + lines_of(span).len()).min(lines.len());
        let scope = claim.scope.as_deref().unwrap_or_default();
        (!flagged.is_empty()).then_some(Self { lines, flagged, scope, span })
    }

    /// Whether one line of the excerpt is where it would be if the finding were on `line`.
    fn fits(&self, document: &Document, line: usize, at: usize) -> bool {
        let place = (line + at).checked_sub(self.flagged.start);
        place.is_some_and(|place| key(document.line(place)) == key(self.lines[at]))
    }

    fn context(&self) -> impl Iterator<Item = usize> {
        let around = (0..self.lines.len()).filter(|at| !self.flagged.contains(at));
        around.filter(|&at| !self.lines[at].trim().is_empty())
    }

    /// How much besides its own text says that the finding is on this line.
    fn support(&self, document: &Document, line: usize) -> usize {
        let scope = &document.scopes().at(line).name;
        let for_scope = if scope.is_empty() { 1 } else { 3 } * usize::from(scope == self.scope);
        for_scope + self.context().filter(|&at| self.fits(document, line, at)).count()
    }

    fn relaid(&self, document: &Document) -> Option<Trace> {
        let text = self.lines[self.flagged.clone()].concat();
        let bytes = document.find_quotation(&text, lines_of(self.span).start)?;
        let lines = document.lines_holding(bytes);
        let is_all = squeezed(document.lines(lines.clone())).count() == squeezed(&text).count();
        (is_all && document.scopes().at(lines.start).name == self.scope)
            .then(|| self.trace(document, lines.start, CodeChange::Intact, 1.0))
    }

    fn edited(&self, document: &Document) -> Option<Trace> {
        let (was, old_line) = (words(self.lines[self.flagged.start]), lines_of(self.span).start);
        let nearby =
            old_line.saturating_sub(NEARBY)..(old_line + NEARBY).min(document.line_count());
        let in_scope = nearby.filter(|&line| document.scopes().at(line).name == self.scope);
        let scored = in_scope.filter_map(|line| {
            let now = words(document.line(line));
            let likeness =
                2.0 * was.intersection(&now).count() as f32 / (was.len() + now.len()) as f32;
            let context = self.context().filter(|&at| self.fits(document, line, at)).count();
            let score = likeness + 0.1 * context as f32;
            (score >= LEAST_LIKENESS).then_some((score, likeness, line))
        });
        let [(_, likeness, line)] = scored.max_set_by(|a, b| a.0.total_cmp(&b.0))[..] else {
            return None;
        };
        Some(self.trace(document, line, CodeChange::Edited, likeness))
    }

    fn trace(&self, document: &Document, line: usize, change: CodeChange, likeness: f32) -> Trace {
        let first = line as u32 + 1;
        let end_line = first.saturating_add(self.span.end_line.saturating_sub(self.span.line));
        let span = Some(Span { line: first, end_line, ..self.span });
        Trace {
            change,
            place: Some(Place { path: document.path.clone(), source: Source::Missing, span }),
            likeness,
            keeps_start: false,
            is_ambiguous: false,
            is_displaced: false,
            moved: document.scopes().at(line).name != self.scope,
            surroundings_changed: !(0..self.lines.len()).all(|at| self.fits(document, line, at)),
            by_excerpt: true,
        }
    }
}

/// As much of a line as is ever compared: an excerpt holds no more.
fn head(line: &str) -> &str {
    &line[..line.floor_char_boundary(1000)]
}

fn key(line: &str) -> u64 {
    squeezed(head(line)).fold(0, |hash, (_, byte)| quick_hash((hash, byte)))
}

fn words(line: &str) -> FxHashSet<&str> {
    let words = head(line).split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty()).collect()
}
