//! Relates a run's findings to the threads before it. Pure functions on plain values.
//!
//! [`anchor`] ties each reported finding to code. [`judge`] then works in three steps:
//!
//! 1. `tracker` follows each thread's code into the new snapshot, with `source` and `align`.
//! 2. `pairing` finds the finding, if any, that continues each thread.
//! 3. `sighting` updates the threads that were reported, and `absence` weighs the evidence on
//!    those that were not.
//!
//! [`join`] unites the threads of several lines of history, and `corrections` applies what people
//! say by hand.

mod absence;
mod align;
mod anchor;
mod corrections;
mod duplicates;
mod entry;
mod excerpt;
mod join;
mod judge;
mod pairing;
mod resolution;
mod sighting;
mod source;
#[cfg(test)]
mod tests;
mod trace;
mod tracker;
mod verdict;

use std::sync::Arc;

use rayon::prelude::*;

pub use anchor::anchor;
pub use corrections::{close, link, reopen, unlink};
pub use duplicates::same_defects;
pub use join::{Kinship, Line, join};
pub use judge::judge;
pub use pairing::{Signals, Trial, try_weights};
pub use sighting::start_thread;

use crate::model::{
    BlobId, Decision, Finding, Gap, RepoPath, ReviewerKind, RunId, ShortHash, Stored, Thread,
    Verdict,
};

/// The version of these rules, which each judgment stores.
pub const ALGORITHM: u32 = 1;

/// The snapshot being judged.
pub trait Code: Sync {
    fn blob_at(&self, path: &RepoPath) -> Option<BlobId>;
    /// Any version that this clone still has, not redacted. `None` if gone, binary or huge.
    fn text(&self, blob: BlobId) -> Option<Arc<str>>;
    /// What changed since the predecessors, as far as can be told.
    fn changed(&self) -> &[Changed];
    /// A file as it was before the change that a run reviewed, if that is known.
    fn blob_before(&self, _run: RunId, _path: &RepoPath) -> Option<BlobId> {
        None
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
    pub findings: Vec<Finding>,
    pub verdicts: &'a [Verdict],
    /// The files or folders that it declared it examined.
    pub covered: Option<&'a [RepoPath]>,
    pub gaps: &'a [Gap],
    /// The decisions on the prior threads that nothing supersedes.
    pub decisions: &'a [Stored<Decision>],
}

/// For reads: maps places to this snapshot, where their code can be followed. A resolved thread
/// whose fix this snapshot undoes comes back as uncertain; nothing else changes.
pub fn project(threads: &mut [Thread], code: &dyn Code) {
    let tracker = tracker::CodeTracker::new(code);
    let matters =
        |thread: &&mut Thread| !thread.is_resolved() || resolution::may_be_undone(&tracker, thread);
    let threads: Vec<&mut Thread> = threads.iter_mut().filter(matters).collect();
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

/// Maps over files in order. A thread pool is started only for enough of them to pay for it.
fn map_files<T: Send, U: Send>(files: Vec<T>, work: impl Fn(T) -> U + Send + Sync) -> Vec<U> {
    const WORTH_A_POOL: usize = 16;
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
