//! Finds the threads that two predecessors started apart for one defect, and makes each pair one.

use itertools::Itertools;

use super::{Chosen, Join};
use crate::model::{Detail, Evidence, Finding, Place, Relation, ReviewerKind, Thread};
use crate::reconcile::corrections::{share_a_run, unite};
use crate::reconcile::pairing::{Link, Pairing, Said};
use crate::reconcile::trace::Trace;
use crate::reconcile::tracker::CodeTracker;
use crate::reconcile::{entry, excerpt};

impl Join<'_> {
    /// Aliases the threads that come first in this predecessor to those that only earlier ones have.
    pub(super) fn alias_twins(&self, tracker: &CodeTracker, chosen: &mut Vec<Chosen>, from: usize) {
        let live = (0..chosen.len()).filter(|&at| !chosen[at].thread.is_resolved());
        let newer = live.clone().filter(|&at| chosen[at].holders[0] == from).collect_vec();
        let older =
            live.filter(|&at| chosen[at].holders[0] < from && !chosen[at].holders.contains(&from));
        let older = older.collect_vec();
        if newer.is_empty() || older.is_empty() {
            return;
        }
        let threads =
            |indices: &[usize]| indices.iter().map(|&at| &chosen[at].thread).collect_vec();
        let twins = twins(tracker, &threads(&older), &threads(&newer), self.kind);
        let has_file = |it: &Thread| it.path().is_some_and(|it| tracker.code.blob_at(it).is_some());
        let mut is_absorbed = vec![false; chosen.len()];
        for (kept, absorbed) in twins.into_iter().map(|(a, b)| (older[a], newer[b])) {
            let (other, holders) =
                (chosen[absorbed].thread.clone(), chosen[absorbed].holders.clone());
            let kept = &mut chosen[kept];
            let thread = &mut kept.thread;
            if !self.predecessors[from].is_outdated {
                thread.severity = thread.severity.max(other.severity);
                thread.inherited &= other.inherited;
                // A report on a renamed file shows that the linter reads it under its new name.
                if self.kind == ReviewerKind::Exhaustive && !has_file(thread) && has_file(&other) {
                    (thread.place, thread.text) = (other.place.clone(), other.text.clone());
                    (thread.seen, thread.setup) = (other.seen, other.setup);
                }
            }
            unite(thread, &other, thread.first);
            let detail = Detail { after: entry::view_of(thread), ..entry::about(&other) };
            let relation = Relation::Continuing { current: thread.seen, prior: other.seen };
            let evidence = vec![Evidence::SameDefect { thread: other.id() }];
            kept.entry = Some(entry::notable(thread, relation, evidence, detail));
            kept.holders = kept.holders.iter().copied().merge(holders).collect();
            is_absorbed[absorbed] = true;
        }
        let mut is_absorbed = is_absorbed.into_iter();
        chosen.retain(|_| is_absorbed.next() == Some(false));
    }
}

/// The pairs that are surely one defect, found as if `newer` were the findings of a run.
pub fn twins(
    tracker: &CodeTracker,
    older: &[&Thread],
    newer: &[&Thread],
    kind: ReviewerKind,
) -> Vec<(usize, usize)> {
    let traces = tracker.trace_all(newer);
    let as_finding = |(thread, trace): (&&Thread, &Trace)| Finding {
        address: thread.seen,
        text: thread.text.clone(),
        severity: thread.severity,
        place: trace.place.clone().or(thread.place.clone()),
        same_as: None,
    };
    let findings = newer.iter().zip(&traces).map(as_finding).collect_vec();
    let mut pairing = Pairing::new(tracker, &findings);
    let reviewed_lines = newer.iter().filter_map(|it| excerpt::first_line_hash(it)).collect();
    pairing.add(older, &Said { reviewed_lines, ..Said::default() });
    pairing.weigh(kind);
    let is_sure = |Link { pair, signal }: &&Link| {
        let (a, b) = (older[pair.prior], newer[pair.finding]);
        let (here, there) = (&pairing.priors[pair.prior].trace, &traces[pair.finding]);
        // Code that only resembles the other's, after an edit, may hold a defect of its own.
        let is_comparable = [here, there].iter().all(|it| it.change.is_same_code())
            || there.change.is_followed() && a.text.claim().title == b.text.claim().title;
        is_comparable
            && are_on_one_spot(here.place.as_ref(), there.place.as_ref())
            && [a, b].iter().all(|it| !it.text.is_unread())
            && *signal != Some(Evidence::WeakPartner)
            && !share_a_run(a, b)
    };
    pairing.links.iter().filter(is_sure).map(|it| (it.pair.prior, it.pair.finding)).collect()
}

pub fn are_on_one_spot(a: Option<&Place>, b: Option<&Place>) -> bool {
    let spans = a.and_then(|it| it.span).zip(b.and_then(|it| it.span));
    a.map(|it| &it.path) == b.map(|it| &it.path)
        && spans.is_none_or(|(a, b)| a.line <= b.end_line && b.line <= a.end_line)
}
