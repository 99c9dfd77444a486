//! Follows a model's thread commit by commit, when several commits have come since its last review.
//!
//! Seen across all of them at once, a deletion is easily taken for a rewrite or a move, since so much
//! else has arrived. One commit at a time, the thread ends as it would have with a review of each.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Absence;
use crate::model::{BlobId, RepoPath, Standing, Thread};
use crate::reconcile::trace::{CodeChange, Trace};
use crate::reconcile::tracker::CodeTracker;
use crate::reconcile::{Changed, Code};

/// The snapshot after one of the commits.
struct Step<'a> {
    head: &'a dyn Code,
    changed: &'a [Changed],
    /// The files that any of the commits touches, as they are after this one.
    files: &'a FxHashMap<&'a RepoPath, Option<BlobId>>,
}

impl Code for Step<'_> {
    fn blob_at(&self, path: &RepoPath) -> Option<BlobId> {
        self.files.get(path).copied().unwrap_or_else(|| self.head.blob_at(path))
    }

    fn text(&self, blob: BlobId) -> Option<Arc<str>> {
        self.head.text(blob)
    }

    fn changed(&self) -> &[Changed] {
        self.changed
    }
}

/// A thread on its way through the commits.
struct Followed {
    thread: Thread,
    /// From the latest commit that touched its file.
    trace: Option<Trace>,
    /// The change that later traces no longer show, since the thread has moved to another file.
    earlier: CodeChange,
}

impl Absence<'_> {
    /// Whether the change as a whole has lost track of a thread's code.
    pub fn needs_steps(&self, thread: &Thread, trace: &Trace) -> bool {
        let is_touched = thread.path().is_some_and(|path| self.tracker.change(path).is_some());
        is_touched && !thread.is_resolved() && !trace.change.is_followed()
    }

    /// A trace for each thread, where the commits in between are known and touch its file.
    pub fn trace_in_steps(&self, threads: &[&Thread]) -> Vec<Option<Trace>> {
        let head = self.tracker.code;
        let steps = if threads.is_empty() { Vec::new() } else { head.steps() };
        let mut files: FxHashMap<_, _> =
            steps.iter().rev().flatten().map(|it| (&it.path, it.before)).collect();
        let start = |&thread: &&Thread| Followed {
            thread: thread.clone(),
            trace: None,
            earlier: CodeChange::Untouched,
        };
        let mut all = threads.iter().map(start).collect_vec();
        for changed in &steps {
            files.extend(changed.iter().map(|it| (&it.path, it.after)));
            let step = Step { head, changed, files: &files };
            let tracker = CodeTracker::new(&step);
            Absence { tracker: &tracker, setup: self.setup, linter: None }.take_step(&mut all);
        }
        all.into_iter().map(|it| it.trace).collect()
    }

    fn take_step(&self, all: &mut [Followed]) {
        let is_touched = |it: &&mut Followed| {
            it.trace.as_ref().is_none_or(|trace| trace.change != CodeChange::Deleted)
                && it.thread.path().is_some_and(|path| self.tracker.change(path).is_some())
        };
        let touched = all.iter_mut().filter(is_touched).collect_vec();
        let traces = self.tracker.trace_all(&touched.iter().map(|it| &it.thread).collect_vec());
        for (it, mut trace) in touched.into_iter().zip(traces) {
            if trace.change == CodeChange::Deleted && !self.is_deleted(&it.thread, &trace) {
                trace.change = CodeChange::MaybeMoved;
            }
            let was = it.thread.place.clone();
            self.relocate(&mut it.thread, &trace);
            trace.change = trace.change.max(it.earlier);
            if it.thread.place != was {
                it.earlier = trace.change.min(CodeChange::Edited);
            }
            if !trace.change.is_same_code() {
                it.thread.standing = Standing::UNCERTAIN;
            }
            it.trace = Some(trace);
        }
    }
}
