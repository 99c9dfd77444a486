//! Closes a thread with the hashes of its code, and tells when that code has come back.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::source::{Document, lines_of};
use super::trace::{CodeChange, Trace};
use super::tracker::CodeTracker;
use super::{entry, excerpt};
use crate::model::{
    BlobId, Claim, Detail, Entry, Evidence, Place, Relation, RepoPath, Resolution, ShortHash,
    Source, Standing, Thread, View,
};

/// Of longer code, only this many bytes are hashed.
const MARKED_BYTES: usize = 16_000;

impl CodeTracker<'_> {
    /// The mark of the code at a place, or of its surroundings. None is taken of a withheld file,
    /// which may hold a secret that only its reviewer knew of.
    pub fn mark(&self, place: &Place, with_surroundings: bool) -> Option<ShortHash> {
        let Source::Blob(blob) = place.source else { return None };
        let document = self.redacted(&place.path, blob)?;
        let lines = match place.span.map(lines_of) {
            Some(lines) if with_surroundings => document.surroundings(lines),
            Some(lines) => lines,
            None => return Some(ShortHash::of([excerpt::mark(document.text())])),
        };
        Some(excerpt::mark(&excerpt::clip(document.lines(lines), MARKED_BYTES)))
    }
}

/// The mark of a thread's own lines as they were.
fn flagged_mark(tracker: &CodeTracker, thread: &Thread) -> Option<ShortHash> {
    let place = thread.place.as_ref()?;
    tracker.mark(place, false).or_else(|| {
        let code = excerpt::flagged(thread.text.claim(), place.span);
        (!code.is_empty()).then(|| excerpt::mark(code))
    })
}

/// The marks are of the thread's own lines if those changed, and else of their surroundings.
fn marks(
    tracker: &CodeTracker,
    thread: &Thread,
    trace: &Trace,
) -> (Option<ShortHash>, Option<ShortHash>) {
    let now = |wide| trace.place.as_ref().and_then(|place| tracker.mark(place, wide));
    if !trace.change.is_same_code() {
        return (flagged_mark(tracker, thread), now(false));
    }
    match thread.place.as_ref().and_then(|place| tracker.mark(place, true)) {
        Some(before) if trace.surroundings_changed => (Some(before), now(true)),
        Some(before) => (Some(before), Some(before)),
        None => (flagged_mark(tracker, thread), flagged_mark(tracker, thread)),
    }
}

/// The thread keeps its old place, so that its code is recognised if it returns.
pub fn resolve(
    tracker: &CodeTracker,
    thread: &mut Thread,
    trace: &Trace,
    evidence: Evidence,
) -> Entry {
    let (before, after) = marks(tracker, thread, trace);
    let reasons = vec![evidence.clone(), Evidence::CodeHashes { before, after }];
    let detail = Detail { after: present_view(tracker, thread, trace), ..entry::about(thread) };
    let entry = entry::notable(thread, Relation::Resolved { prior: thread.seen }, reasons, detail);
    thread.standing = Standing::Resolved(Box::new(Resolution { before, after, evidence }));
    follow_rename(tracker, thread);
    entry
}

/// The code that is now where a thread's was.
pub fn present_view(tracker: &CodeTracker, thread: &Thread, trace: &Trace) -> Option<View> {
    let place = trace.place.as_ref().filter(|_| trace.change != CodeChange::Untouched)?;
    let excerpt = match tracker.storable(place.clone()).source {
        Source::Blob(blob) => {
            tracker.redacted(&place.path, blob).and_then(|it| excerpt::cut(&it, place.span?))
        }
        Source::Withheld | Source::Missing => None,
    };
    let claim = Claim { title: thread.text.claim().title.clone(), excerpt, ..Claim::default() };
    entry::view(Some(place), &claim.into())
}

/// Closed threads are looked up by path, so they go along when their file is renamed.
pub fn follow_rename(tracker: &CodeTracker, thread: &mut Thread) {
    if let Some(place) = &mut thread.place
        && tracker.change(&place.path).is_some_and(|change| change.after.is_none())
        && let Some((path, _)) = tracker.home(&place.path)
    {
        if let Standing::Resolved(resolution) = &mut thread.standing
            && let Evidence::VerdictFixed { path: of_fix, .. } = &mut resolution.evidence
            && *of_fix == place.path
        {
            of_fix.clone_from(&path);
        }
        place.path = path;
    }
}

/// Whether this change touches the file of a resolved thread, or that of its fix.
pub fn may_be_undone(tracker: &CodeTracker, thread: &Thread) -> bool {
    let Standing::Resolved(resolution) = &thread.standing else { return false };
    let fix = match &resolution.evidence {
        Evidence::VerdictFixed { path, .. } => Some(path),
        _ => None,
    };
    thread.path().into_iter().chain(fix).any(|path| tracker.change(path).is_some())
}

/// Whether a thread was resolved by changing or deleting its own lines.
pub fn was_fixed_in_place(tracker: &CodeTracker, thread: &Thread) -> bool {
    let Standing::Resolved(resolution) = &thread.standing else { return false };
    let Resolution { before, after, evidence } = &**resolution;
    *evidence == Evidence::CodeDeleted
        || thread.line().is_some()
            && before != after
            && (after.is_none() || *before == flagged_mark(tracker, thread))
}

/// The hash of the line that a verdict quoted as the fix.
pub fn fixing_line(thread: &Thread) -> Option<ShortHash> {
    let Standing::Resolved(resolution) = &thread.standing else { return None };
    if let Evidence::VerdictFixed { code, .. } = resolution.evidence { code } else { None }
}

/// Whether this snapshot shows the very change that resolved a thread.
pub fn is_fix_here(tracker: &CodeTracker, thread: &Thread, trace: &Trace) -> bool {
    let Standing::Resolved(resolution) = &thread.standing else { return false };
    match &resolution.evidence {
        Evidence::VerdictFixed { path, code: Some(fix), .. } => {
            let changed =
                tracker.code.changed().iter().filter_map(|it| Some((it.path.clone(), it.after?)));
            tracker
                .home(path)
                .into_iter()
                .chain(changed)
                .any(|file| holds_line(tracker, Some(file), *fix))
        }
        Evidence::CodeDeleted => !trace.change.is_followed(),
        _ => {
            let now = |wide| trace.place.as_ref().and_then(|place| tracker.mark(place, wide));
            resolution.before == resolution.after
                || [false, true].into_iter().any(|it| now(it) == resolution.after)
        }
    }
}

/// Whether what resolved a thread has been undone in this snapshot.
pub fn is_undone(tracker: &CodeTracker, thread: &Thread, trace: &Trace) -> bool {
    let Standing::Resolved(resolution) = &thread.standing else { return false };
    let Some(place) = trace.place.as_ref().filter(|_| trace.change.is_same_code()) else {
        return false;
    };
    let surroundings_are_back = || !trace.surroundings_changed && place.span.is_some();
    match &resolution.evidence {
        // The thread's lines are as they were, which undoes a fix that changed them.
        _ if was_fixed_in_place(tracker, thread) => true,
        // The line that the verdict quoted is gone, and not for a rewrite of the fix.
        Evidence::VerdictFixed { path, code: Some(fix), .. } => {
            let holds_fix =
                |version: Option<(RepoPath, BlobId)>| holds_line(tracker, version, *fix);
            let before =
                tracker.change(path).and_then(|change| Some((path.clone(), change.before?)));
            let is_taken_out = || {
                holds_fix(before) && (*path != place.path || adds_nothing(tracker, thread, place))
            };
            !holds_fix(tracker.home(path))
                && (*path == place.path && surroundings_are_back() || is_taken_out())
        }
        // The fix was near its lines. With equal marks it was elsewhere, and nothing can be told.
        _ => {
            let is_back = surroundings_are_back() || tracker.mark(place, true) == resolution.before;
            resolution.before != resolution.after && is_back
        }
    }
}

/// Whether this change only took lines out of a thread's function, or put old ones back.
fn adds_nothing(tracker: &CodeTracker, thread: &Thread, place: &Place) -> bool {
    let compare = || {
        let (old, before) = (thread.place.as_ref()?, tracker.change(&place.path)?.before?);
        let versions = [
            tracker.document(&old.path, tracker.blob_of(old)?)?,
            tracker.document(&place.path, before)?,
        ];
        let hashes = |it: &Arc<Document>| {
            (0..it.line_count()).map(|at| it.tokens().line_hash(at)).collect::<FxHashSet<_>>()
        };
        let [oldest, previous] = versions.each_ref().map(hashes);
        let now = tracker.current(&place.path)?;
        let around = now.surroundings(lines_of(place.span?)).map(|at| now.tokens().line_hash(at));
        Some(around.into_iter().all(|line| oldest.contains(&line) || previous.contains(&line)))
    };
    compare().unwrap_or(false)
}

fn holds_line(tracker: &CodeTracker, version: Option<(RepoPath, BlobId)>, line: ShortHash) -> bool {
    let document = version.and_then(|(path, blob)| tracker.redacted(&path, blob));
    document.is_some_and(|it| (0..it.line_count()).any(|at| excerpt::mark(it.line(at)) == line))
}

/// Brings a resolved thread back, as uncertain until it is seen again.
pub fn revive(tracker: &CodeTracker, thread: &mut Thread, trace: &Trace) -> Entry {
    let detail = Detail { after: present_view(tracker, thread, trace), ..entry::about(thread) };
    let relation = Relation::UncertainPrior { prior: thread.seen };
    thread.standing = Standing::UNCERTAIN;
    thread.returns = thread.returns.saturating_add(1);
    entry::notable(thread, relation, vec![Evidence::CodeReturned], detail)
}
