//! Relates a run's findings to the threads before it. Pure functions on plain values.
//!
//! [`anchor`] ties each reported finding to code. [`judge`] then works in three steps:
//!
//! 1. `tracker` follows each thread's code into the new snapshot, with `source` and `align`.
//! 2. `pairing` finds the finding, if any, that continues each thread.
//! 3. `sighting` updates the threads that were reported, and `absence` weighs the evidence on
//!    those that were not.
//!
//! [`join`] unites the threads of several judgments, and `corrections` applies what people
//! say by hand. [`same_defects`] runs the same pairing between two reviewers.

mod absence;
mod align;
mod anchor;
mod corrections;
mod entry;
mod excerpt;
mod groups;
mod join;
mod judge;
mod line_diff;
mod outline;
mod pairing;
mod recheck;
mod resolution;
mod sighting;
mod source;
mod suggestion;
#[cfg(test)]
mod tests;
mod trace;
mod tracker;
mod undoing;
mod verdict;
mod written;

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

pub use anchor::anchor;
pub use corrections::{NotLinkable, close, link, reopen, unlink};
pub use groups::{ReviewerThreads, same_defects};
pub use join::{Joined, Predecessor, join};
pub use judge::judge;
pub use line_diff::{added_lines, changed_lines};
pub use outline::Outline;
pub use pairing::{Signals, Trial, Tuning, try_grouping, try_tuning};
pub use recheck::{Answered, Asking, Listed, SecondLook, settle};
pub use sighting::start_thread;
pub use suggestion::{EditableText, NotApplicable, overlap};
pub use written::WrittenLines;

use crate::model::{
    BlobId, Decision, Finding, Gap, RepoPath, ReportLimits, ReviewerKind, Run, RunId, ShortHash,
    Stored, Thread, Trigger, Verdict,
};

/// The version of these rules, which each judgment stores.
pub const ALGORITHM: u32 = 2;

/// The snapshot being judged.
pub trait Code: Sync {
    fn blob_at(&self, path: &RepoPath) -> Option<BlobId>;
    /// Any version that this clone still has, not redacted. `None` if gone, binary or huge.
    fn text(&self, blob: BlobId) -> Option<Arc<str>>;
    /// What changed since the predecessors, as far as can be told.
    fn changed(&self) -> &[Changed];
    /// The same commit by commit, oldest first, if there are several and all are here.
    fn steps(&self) -> Vec<Vec<Changed>> {
        Vec::new()
    }
    /// The files of the change that a run reviewed, if this clone has them.
    fn reviewed_by(&self, _run: RunId) -> Option<Vec<Changed>> {
        None
    }
    /// What has changed since a run, if this clone has the code that it saw.
    fn changed_since(&self, _run: RunId) -> Vec<Changed> {
        Vec::new()
    }
    /// Whether it is known where the change under review starts.
    fn has_base(&self) -> bool {
        false
    }
    /// A file as it was before the change under review.
    fn base_blob(&self, _path: &RepoPath) -> Option<BlobId> {
        None
    }
    /// The runs whose reports a run only repeats.
    fn originals(&self, _run: RunId) -> Vec<RunId> {
        Vec::new()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Changed {
    pub path: RepoPath,
    pub before: Option<BlobId>,
    pub after: Option<BlobId>,
}

/// What one run said.
pub struct Review<'a> {
    pub kind: ReviewerKind,
    /// What the tool is called, which tells its configuration files from those of other linters.
    pub tool: &'a str,
    /// The tool's version and policy.
    pub setup: ShortHash,
    /// Whether we ran it, so that the change under review had no say in its version and policy.
    pub is_ours: bool,
    pub findings: Vec<Finding>,
    pub verdicts: &'a [Verdict],
    pub extent: Extent<'a>,
    pub gaps: &'a [Gap],
    pub limits: &'a ReportLimits,
    /// The decisions on the prior threads that nothing supersedes.
    pub decisions: &'a [Stored<Decision>],
    /// The hashes of the lines in the diff that a model was given.
    pub reviewed_lines: &'a [ShortHash],
    /// Whether a rule fires in unchanged files whose findings are left out. It may be slow to say.
    pub fires_elsewhere: &'a dyn Fn(&str) -> bool,
}

/// What a run is known to have examined.
#[derive(Clone, Copy, Debug)]
pub enum Extent<'a> {
    /// It does not say: the files that it reports on, those that changed, and edited code in the
    /// files that we `asked` it to review.
    Implied { asked: &'a [RepoPath] },
    /// The files or folders that it names.
    Declared(&'a [RepoPath]),
    /// We ran it on the whole tree. If it names the files that it read, its settings skip the rest.
    Whole(Option<&'a [RepoPath]>),
}

impl<'a> Extent<'a> {
    pub fn implied_by(run: &'a Run) -> Self {
        Self::Implied { asked: if run.trigger == Trigger::Import { &[] } else { &run.scope.paths } }
    }
}

/// The threads whose code is here as it was, at their places in this snapshot.
pub fn unchanged(threads: &[&Thread], code: &dyn Code) -> Vec<Thread> {
    let traces = tracker::CodeTracker::new(code).trace_all(threads);
    let kept = threads.iter().zip(traces).filter(|(_, trace)| trace.change.is_same_code());
    kept.map(|(&thread, trace)| Thread { place: trace.place, ..thread.clone() }).collect()
}

/// The threads whose code has changed in a way that contests a dismissal.
pub fn edited<'a>(threads: &[&'a Thread], code: &dyn Code) -> Vec<&'a Thread> {
    let traces = tracker::CodeTracker::new(code).trace_all(threads);
    let edited = threads.iter().zip(traces).filter(|(_, trace)| trace.change.is_edit());
    edited.map(|(&thread, _)| thread).collect()
}

/// Hashes of the lines that a thread is about: its own first, and the one that fixed it.
pub fn line_hashes(thread: &Thread) -> impl Iterator<Item = ShortHash> {
    excerpt::first_line_hash(thread).into_iter().chain(resolution::fixing_line(thread))
}

/// For reads: maps places to this snapshot, where their code can be followed. A resolved thread
/// whose fix this snapshot undoes comes back as uncertain; nothing else changes.
pub fn project<'a>(threads: impl IntoIterator<Item = &'a mut Thread>, code: &dyn Code) {
    let tracker = tracker::CodeTracker::new(code);
    let matters =
        |thread: &&mut Thread| !thread.is_resolved() || resolution::may_be_undone(&tracker, thread);
    let threads: Vec<&mut Thread> = threads.into_iter().filter(matters).collect();
    let traces = tracker.trace_all(&threads.iter().map(|thread| &**thread).collect::<Vec<_>>());
    for (thread, trace) in threads.into_iter().zip(traces) {
        if resolution::is_undone(&tracker, thread, &trace) {
            resolution::revive(&tracker, thread, &trace);
        }
        if trace.place.is_some() && !thread.is_resolved() {
            thread.place = trace.place;
        }
    }
}

/// For a join that is stored: moves each thread whose file is gone to where its code is now. Other
/// clones may lack the commit that shows the move.
pub fn follow_moves(threads: &mut [Thread], kind: ReviewerKind, code: &dyn Code) {
    let tracker = tracker::CodeTracker::new(code);
    let is_removed = |path| tracker.change(path).is_some_and(|it| it.after.is_none());
    let homeless = threads.iter().map(|it| !it.is_resolved() && it.path().is_some_and(is_removed));
    for at in homeless.positions(|it| it).collect::<Vec<_>>() {
        let thread = &mut threads[at];
        let trace = tracker.trace(thread);
        if let Some(place) = trace.place.filter(|_| trace.change.is_same_code()) {
            thread.place = Some(tracker.storable(place));
            // A linter may skip the new file, so its silence there would prove nothing.
            thread.setup = thread.setup.filter(|_| kind == ReviewerKind::Sampled);
        }
    }
}

/// Maps over files in order. A thread pool is started only for enough of them to pay for it.
fn map_files<T: Send, U: Send>(files: Vec<T>, work: impl Fn(T) -> U + Send + Sync) -> Vec<U> {
    const WORTH_A_POOL: usize = 4;
    if files.len() < WORTH_A_POOL {
        files.into_iter().map(work).collect()
    } else {
        files.into_par_iter().map(work).collect()
    }
}

/// A share from 0 to 1 as it is stored: records hold no floats.
fn per_mille(share: f32) -> u16 {
    (share.clamp(0.0, 1.0) * 1000.0).round() as u16
}
