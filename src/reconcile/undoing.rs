//! Tells whether the edits that a model's thread was first reported on have been taken back: by a
//! revert, or because their commit was dropped.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::line_diff::{added_lines, hunks, text_of};
use super::source::lines_of;
use super::trace::Trace;
use super::tracker::CodeTracker;
use super::{Changed, Code, excerpt};
use crate::model::{BlobId, Place, ShortHash, Thread};
use crate::rules::lineage::EditState;

/// One hunk of a reviewed change.
pub struct Edit {
    added: Vec<ShortHash>,
    removed: Vec<ShortHash>,
    /// Whether its place in the file is again as it was before.
    is_undone: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FirstEdit {
    /// The edit that wrote the thread's own line.
    OfItsLine(EditState),
    /// The whole change, if the thread is on a line that it did not write, or on none.
    Elsewhere(EditState),
}

/// `None` if this clone lacks the change.
pub fn first_edit(tracker: &CodeTracker, thread: &Thread, trace: &Trace) -> Option<FirstEdit> {
    let edits = edits_that_brought(tracker, thread)?;
    let state = |is_undone| if is_undone { EditState::Undone } else { EditState::Present };
    let line = excerpt::first_line_hash(thread);
    let Some(edit) = edits.iter().find(|it| line.is_some_and(|line| it.added.contains(&line)))
    else {
        return Some(FirstEdit::Elsewhere(state(
            !edits.is_empty() && edits.iter().all(|it| it.is_undone),
        )));
    };
    let is_undone = match &trace.place {
        _ if trace.change.is_same_code() => false,
        None => edit.is_undone,
        // What stands for it now may be the code that it replaced, or somebody else's.
        Some(place) => {
            let (now, base) = (line_at(tracker, place)?, tracker.code.base_blob(&place.path));
            let is_old = || {
                edits.iter().any(|it| it.removed.contains(&now))
                    || has_line(tracker.code, base, now)
            };
            edit.removed.contains(&now) || edit.is_undone && is_old()
        }
    };
    Some(FirstEdit::OfItsLine(state(is_undone)))
}

/// Whether this change adds no line but those that the thread's own change took out. Then its code
/// has not moved, however alike one of them is.
pub fn only_restores(tracker: &CodeTracker, thread: &Thread) -> bool {
    edits_that_brought(tracker, thread).is_some_and(|edits| {
        let removed: FxHashSet<_> = edits.iter().flat_map(|it| &it.removed).collect();
        added_lines(tracker.code).iter().all(|line| removed.contains(line))
    })
}

/// Those of its first run. After a rebase their commits may be gone, but the latest run has the same
/// edits if it is a duplicate of the first, or if it too was on the writing of the thread's line.
fn edits_that_brought(tracker: &CodeTracker, thread: &Thread) -> Option<Arc<[Edit]>> {
    let edits_of = |run| {
        tracker.reviewed_edits.get_or(run, || {
            let files = tracker.code.reviewed_by(run)?;
            Some(files.iter().flat_map(|file| edits_in(tracker.code, file)).collect())
        })
    };
    // Once its line has been edited, its code hash is no longer that of a line.
    let are_the_same = |edits: &Arc<[Edit]>| {
        let is_moved = edits.iter().any(|it| it.removed.contains(&thread.code_hash));
        edits.iter().any(|it| it.added.contains(&thread.code_hash)) && !is_moved
            || tracker.code.originals(thread.seen.run).contains(&thread.first.run)
    };
    edits_of(thread.first.run).or_else(|| edits_of(thread.seen.run).filter(are_the_same))
}

/// Whether what stands for a thread's line now is a line that was there `before` its change.
pub fn is_back_to(
    before: &dyn Code,
    tracker: &CodeTracker,
    thread: &Thread,
    trace: &Trace,
) -> bool {
    let place = trace.place.as_ref().filter(|_| !trace.change.is_same_code());
    place.and_then(|it| line_at(tracker, it)).is_some_and(|now| {
        has_line(before, thread.path().and_then(|path| before.blob_at(path)), now)
    })
}

/// Whether a thread's line has just been deleted, and what stands for it now stood beside it before.
/// That look-alike may be newer than the thread's place, and so pass for an edit of its line.
pub fn left_a_look_alike(tracker: &CodeTracker, thread: &Thread, trace: &Trace) -> bool {
    let check = || {
        let (own, place) = (excerpt::first_line_hash(thread)?, trace.place.as_ref()?);
        let (file, now) = (tracker.change(&place.path)?, line_at(tracker, place)?);
        let has = |blob, line| has_line(tracker.code, blob, line);
        let earlier = [file.before, tracker.code.base_blob(&place.path)];
        Some(earlier.into_iter().any(|it| has(it, own) && has(it, now)) && !has(file.after, own))
    };
    !trace.change.is_same_code() && check() == Some(true)
}

fn line_at(tracker: &CodeTracker, place: &Place) -> Option<ShortHash> {
    Some(excerpt::mark(tracker.current(&place.path)?.line(lines_of(place.span?).start)))
}

pub fn has_line(code: &dyn Code, blob: Option<BlobId>, line: ShortHash) -> bool {
    let text = blob.and_then(|blob| code.text(blob));
    text.is_some_and(|text| text.lines().any(|it| excerpt::mark(it) == line))
}

fn edits_in(code: &dyn Code, file: &Changed) -> Vec<Edit> {
    let now = code.blob_at(&file.path);
    let [Some(before), Some(after), Some(today)] =
        [file.before, file.after, now].map(|it| text_of(code, it))
    else {
        return vec![Edit {
            added: Vec::new(),
            removed: Vec::new(),
            is_undone: now == file.before,
        }];
    };
    let since = hunks(&before, &today);
    let (old, new): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
    let marks = |lines: &[&str], range: &Range<u32>| {
        lines
            .iter()
            .take(range.end as usize)
            .skip(range.start as usize)
            .map(|it| excerpt::mark(it))
            .collect()
    };
    let edit = |hunk: gix::diff::blob::Hunk| Edit {
        added: marks(&new, &hunk.after),
        removed: marks(&old, &hunk.before),
        is_undone: !since
            .iter()
            .any(|it| it.before.start <= hunk.before.end && hunk.before.start <= it.before.end),
    };
    hunks(&before, &after).into_iter().map(edit).collect()
}
