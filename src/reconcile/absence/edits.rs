//! Tells whether a change did anything that could have fixed a thread whose own lines it left.

use std::sync::Arc;

use crate::model::{Span, Thread};
use crate::reconcile::align::Alignment;
use crate::reconcile::pairing::{is_measure, words};
use crate::reconcile::source::{Document, lines_of};
use crate::reconcile::trace::{CodeChange, Trace, flagged_tokens};
use crate::reconcile::tracker::CodeTracker;

/// Only this many tokens of a function are searched for the names of edited ones.
const SEARCHED_TOKENS: usize = 1500;

/// Whether anything changed in or around a thread's lines, or in the use of a name on them.
pub fn are_near(tracker: &CodeTracker, thread: &Thread, trace: &Trace) -> bool {
    if trace.surroundings_changed || trace.change > CodeChange::Intact || trace.by_excerpt {
        return true;
    }
    EditedFile::of(tracker, thread, trace).is_some_and(|it| it.is_relaid() || it.edits_a_name())
}

/// As `are_near`, or in anything that the thread's code may depend on: another file of its
/// language, the top level of its own, its class, or a function that it uses.
pub fn are_in_reach(tracker: &CodeTracker, thread: &Thread, trace: &Trace) -> bool {
    let is_about_size = is_measure(&thread.text.claim().title);
    are_near(tracker, thread, trace)
        || thread.path().is_some_and(|path| tracker.changes_another_file_like(path))
        || EditedFile::of(tracker, thread, trace)
            .is_some_and(|it| is_about_size || it.edits_a_dependency())
}

/// Whether a change defines a function or type that both a thread's title and its lines name, and
/// that was in none of the changed files before.
pub fn define_its_name(tracker: &CodeTracker, thread: &Thread, trace: &Trace) -> bool {
    let place = trace.place.as_ref().and_then(|it| tracker.current(&it.path).zip(it.span));
    let Some((document, span)) = place else { return false };
    let is_named = |word: &str| words(&thread.text.claim().title).any(|it| it == word);
    let mut on_lines = document.words(document.tokens().on_lines(lines_of(span)));
    on_lines.any(|word| is_named(word) && tracker.new_definitions().contains(word))
}

/// A thread's file, and the changed one that its code is in now.
struct EditedFile {
    alignment: Arc<Alignment>,
    new: Arc<Document>,
    was: Span,
    now: Span,
}

impl EditedFile {
    fn of(tracker: &CodeTracker, thread: &Thread, trace: &Trace) -> Option<Self> {
        let (was, now) = (thread.place.as_ref()?, trace.place.as_ref()?);
        let blob =
            tracker.blob_of(was).filter(|&it| Some(it) != tracker.code.blob_at(&now.path))?;
        Some(Self {
            alignment: tracker.alignment(&was.path, blob)?,
            new: tracker.current(&now.path)?,
            was: was.span?,
            now: now.span?,
        })
    }

    /// Whether the layout or the comments beside the thread changed, which some rules are about.
    fn is_relaid(&self) -> bool {
        fn with_neighbours(document: &Document, span: Span) -> &str {
            let lines = lines_of(span);
            document.lines(lines.start.saturating_sub(2)..lines.end + 2)
        }
        with_neighbours(&self.alignment.old, self.was) != with_neighbours(&self.new, self.now)
    }

    fn edits_a_name(&self) -> bool {
        let old = &self.alignment.old;
        let mut flagged = old.tokens()[flagged_tokens(old, self.was)].iter();
        old.path == self.new.path
            && flagged.any(|token| token.is_word() && self.alignment.is_edited_word(token.hash))
    }

    fn edits_a_dependency(&self) -> bool {
        let (old, lines) = (&self.alignment.old, lines_of(self.was));
        let enclosing = old.scopes().at(lines.start).name.split('.').chain([""]);
        let around = &old.tokens()[old.tokens().on_lines(old.surroundings(lines))];
        let used = around.iter().take(SEARCHED_TOKENS).map(|&token| old.spelling(token));
        // The first line may be a comment that matters, such as `#!/bin/bash`.
        old.line(0) != self.new.line(0)
            || enclosing.chain(used).any(|name| self.alignment.is_edited_scope(name))
    }
}
