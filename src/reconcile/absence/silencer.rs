//! Finds the suppression marker that explains why a thread is no longer reported.

use std::ops::Range;

use crate::model::{Span, Standing, Thread};
use crate::reconcile::source::{Marker, lines_of};
use crate::reconcile::trace::{CodeChange, Trace};
use crate::reconcile::tracker::CodeTracker;

/// Of a longer span, only this many lines are searched.
const MARKED_LINES: usize = 200;

/// The line of the marker, from 1.
pub fn find(tracker: &CodeTracker, thread: &Thread, trace: &Trace) -> Option<u32> {
    let was = thread.place.as_ref()?;
    let is_lost = trace.change == CodeChange::Lost;
    let now = trace.place.as_ref().or(is_lost.then_some(was))?;
    let new = tracker.current(&now.path)?;
    let old = tracker.blob_of(was).and_then(|blob| tracker.document(&was.path, blob));
    let old_lines = searched_lines(was.span);
    let new_lines = if is_lost { 0..new.line_count() } else { searched_lines(now.span) };

    let claim = thread.text.claim();
    let is_unchanged = trace.change.is_same_code();
    let was_silenced = thread.standing == Standing::Suppressed && claim.suppressed.is_none();
    // A marker that already stood like this while the thread was reported does not silence it.
    let has_effect = |marker: &Marker| {
        let is_same = |other: &Marker| {
            other.reads_as(marker)
                && other.covers(old_lines.start) == marker.covers(new_lines.start)
        };
        was_silenced
            || old.as_ref().is_none_or(|it| !it.markers_over(old_lines.clone()).any(is_same))
    };
    let silences = |marker: &&Marker| {
        if claim.rule.as_ref().is_some_and(|rule| marker.names(rule)) {
            return is_unchanged || has_effect(marker);
        }
        // A rule may have another name in markers, so one on unchanged code need not name it.
        let may_be_meant = is_unchanged || marker.is_blanket() || claim.rule.is_none();
        !is_lost && !marker.is_prose && may_be_meant && has_effect(marker)
    };
    new.markers_over(new_lines.clone()).find(silences).map(|marker| marker.line as u32 + 1)
}

fn searched_lines(span: Option<Span>) -> Range<usize> {
    let lines = span.map_or(0..MARKED_LINES, lines_of);
    lines.start..lines.end.min(lines.start + MARKED_LINES)
}
