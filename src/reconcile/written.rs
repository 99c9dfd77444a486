//! How a change bears on the threads at its head: whether it wrote their lines, and whether they are
//! on code that was followed from its base.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Code;
use super::line_diff::{hunks, text_of};
use super::source::lines_of;
use super::tracker::CodeTracker;
use crate::model::{RepoPath, ReviewerKind, Source, Span, Thread};
use crate::rules::gate::touches;

/// Takes the code at the change's head, with what changed since its base.
pub struct WrittenLines<'a> {
    tracker: CodeTracker<'a>,
    /// Counted from 1. `None` for a file that has no lines to compare.
    files: FxHashMap<RepoPath, Option<Vec<Range<u32>>>>,
}

impl<'a> WrittenLines<'a> {
    pub fn new(code: &'a dyn Code) -> Self {
        Self { tracker: CodeTracker::new(code), files: FxHashMap::default() }
    }

    /// A thread that has no place in the code counts as written.
    pub fn include(&mut self, thread: &Thread) -> bool {
        self.include_lines(thread, thread.place.as_ref().and_then(|place| place.span))
    }

    /// The same for the thread's whole function, which a model's finding may well be about.
    pub fn include_function(&mut self, thread: &Thread) -> bool {
        let function = || {
            let place = thread.place.as_ref().filter(|_| thread.text.claim().scope.is_some())?;
            self.tracker.change(&place.path)?;
            let lines = self.tracker.current(&place.path)?.surroundings(lines_of(place.span?));
            Some(Span::lines(lines.start as u32 + 1, lines.end as u32))
        };
        function().is_some_and(|lines| self.include_lines(thread, Some(lines)))
            || self.include(thread)
    }

    fn include_lines(&mut self, thread: &Thread, span: Option<Span>) -> bool {
        let Some(place) = thread.place.as_ref().filter(|it| it.source != Source::Missing) else {
            return true;
        };
        let Self { tracker, files } = self;
        let Some(change) = tracker.change(&place.path) else { return false };
        let written = files.entry(place.path.clone()).or_insert_with(|| {
            let before =
                change.before.or_else(|| tracker.change(tracker.origin(&place.path)?)?.before)?;
            if Some(before) == change.after {
                return Some(Vec::new());
            }
            let (before, after) =
                (tracker.code.text(before)?, text_of(tracker.code, change.after)?);
            Some(
                hunks(&before, &after)
                    .iter()
                    .map(|it| it.after.start + 1..it.after.end + 1)
                    .collect(),
            )
        });
        match (written, span) {
            (Some(written), Some(span)) => touches(written, span.line, span.end_line),
            (Some(written), None) => !written.is_empty(),
            (None, _) => true,
        }
    }

    /// Which of a linter's threads at the base are which of those at the head, by their positions.
    pub fn same_findings(&self, at_base: &[&Thread], at_head: &[&Thread]) -> Vec<(usize, usize)> {
        super::join::twins(&self.tracker, at_base, at_head, ReviewerKind::Exhaustive)
    }

    /// For each thread as it was at the base and as it is now, whether its code was followed there.
    pub fn were_followed(&self, pairs: &[(&Thread, &Thread)], kind: ReviewerKind) -> Vec<bool> {
        let traces =
            self.tracker.trace_all(&pairs.iter().map(|(then, _)| *then).collect::<Vec<_>>());
        let is_followed = |(&(then, now), trace): (&(&Thread, &Thread), super::trace::Trace)| {
            let Some((was, is)) = then.place.as_ref().zip(now.place.as_ref()) else {
                return then.line().is_none() || now.line().is_none();
            };
            let traced = trace.place.as_ref().filter(|it| it.path == is.path);
            let overlaps = traced.is_some_and(|it| match it.span.zip(is.span) {
                Some((a, b)) => a.line <= b.end_line && b.line <= a.end_line,
                None => true,
            });
            let (old, new) = (then.text.claim(), now.text.claim());
            match kind {
                _ if overlaps && trace.change.is_same_code() => true,
                ReviewerKind::Sampled => {
                    overlaps && trace.change.is_followed() && !trace.may_be_look_alike()
                }
                // Some messages are about a whole function, and stand on another line each time.
                ReviewerKind::Exhaustive => {
                    let is_still_there = trace.change.is_same_code()
                        && was.path == is.path
                        && old.scope == new.scope;
                    (overlaps || is_still_there) && words(&old.title).eq(words(&new.title))
                }
            }
        };
        pairs.iter().zip(traces).map(is_followed).collect()
    }
}

/// Without plain numbers, which count lines or branches.
fn words(title: &str) -> impl Iterator<Item = &str> {
    let words = title.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.chars().all(|c| c.is_ascii_digit()))
}
