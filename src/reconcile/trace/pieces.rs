//! A line that was split into several, as formatters do.

use super::Trace;
use crate::model::{Span, Text};
use crate::reconcile::align::Alignment;
use crate::reconcile::pairing::Vocabulary;
use crate::reconcile::source::lines_of;

/// Starts a finding on a whole line at the first of its pieces that its title speaks of, if any.
pub fn narrow(alignment: &Alignment, text: &Text, was: Span, trace: &mut Trace) {
    let is_whole_line = was.column.is_none() && was.line == was.end_line;
    let Some(place) = trace.place.as_mut().filter(|_| is_whole_line) else { return };
    let Some(span) = place.span.as_mut().filter(|it| it.line < it.end_line) else { return };
    let Some(new) = alignment.targets.iter().find(|it| it.document.path == place.path) else {
        return;
    };
    let mut vocabulary = Vocabulary::default();
    let mut topics = |text: &str| vocabulary.terms(text).into_iter().map(|term| term.number);
    let on_old_line: Vec<u32> = topics(alignment.old.line(lines_of(was).start)).collect();
    let meant: Vec<u32> =
        topics(&text.claim().title).filter(|it| on_old_line.contains(it)).collect();
    let is_meant = |&line: &usize| topics(new.document.line(line)).any(|it| meant.contains(&it));
    if let Some(line) = lines_of(*span).find(is_meant) {
        span.line = line as u32 + 1;
    }
}
