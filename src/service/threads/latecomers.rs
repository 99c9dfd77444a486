//! Threads that reach a snapshot after its own run was judged: from a slow run, or from a fetch.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::model::{Relation, ReviewerKind, Ruling, Run, Thread, ThreadId};
use crate::reconcile::{self, Code, Review};

/// Judges the threads that `run` never knew as it would have, had they come first: it did not
/// report them. `known` are the ids in its own judgment.
pub(super) fn judge(ruling: &mut Ruling, run: &Run, known: &BTreeSet<ThreadId>, code: &dyn Code) {
    let is_known = |thread: &Thread| thread.ids().any(|id| known.contains(&id));
    let kind_of = |thread: &Thread| (thread.path().cloned(), thread.text.claim().rule.clone());
    // Where the run found something of the same kind, it may have found this under another id.
    let found_anew =
        ruling.threads.iter().filter(|it| it.first.run == run.id && it.aliases.is_empty());
    let found_anew: BTreeSet<_> = found_anew.map(kind_of).collect();
    let is_late = |thread: &Thread| {
        let may_be_reported =
            run.reviewer_kind == ReviewerKind::Exhaustive && found_anew.contains(&kind_of(thread));
        thread.standing.is_active() && !is_known(thread) && !may_be_reported
    };
    let late = ruling.threads.extract_if(.., |thread| is_late(thread)).collect_vec();
    let review = Review {
        kind: run.reviewer_kind,
        setup: super::record::setup_of(run),
        findings: Vec::new(),
        verdicts: &[],
        covered: None,
        gaps: &run.coverage.gaps,
        decisions: &[],
    };
    let Ruling { entries, threads } = reconcile::judge(late, review, code);
    let entries = entries
        .into_iter()
        .filter(|it| !matches!(it.relation, Relation::Carried { .. }))
        .collect_vec();
    let judged: BTreeSet<_> = entries.iter().map(|entry| entry.thread).collect();
    ruling.entries.retain(|entry| !judged.contains(&entry.thread));
    ruling.entries.extend(entries);
    ruling.threads.extend(threads);
}
