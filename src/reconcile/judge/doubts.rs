//! Raises the doubts between threads and findings, and settles those of earlier runs.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Judging;
use crate::model::{
    Detail, Evidence, Finding, FindingRef, Relation, ReviewerKind, Standing, ThreadId,
};
use crate::reconcile::absence::Fate;
use crate::reconcile::pairing::Doubt;
use crate::reconcile::{entry, sighting};

impl Judging<'_> {
    /// Makes both sides of each doubt uncertain. The finding starts a thread of its own, so that it
    /// inherits no decision.
    pub(super) fn raise_doubts(&mut self, doubts: &[Doubt]) {
        let by_finding = doubts.iter().into_group_map_by(|doubt| doubt.pair.finding);
        let mut by_prior = BTreeMap::<usize, Vec<(&Doubt, FindingRef)>>::new();
        for (at, doubts) in by_finding.into_iter().sorted_by_key(|(at, _)| *at) {
            let is_unfiltered = |finding: &mut Finding| finding.text.claim().suppressed.is_none();
            let Some(finding) = self.findings[at].take_if(is_unfiltered) else { continue };
            for &doubt in &doubts {
                by_prior.entry(doubt.pair.prior).or_default().push((doubt, finding.address));
            }
            self.start_in_doubt(finding, &doubts);
        }
        for (at, doubts) in by_prior {
            self.keep_in_doubt(at, &doubts);
        }
    }

    fn start_in_doubt(&mut self, finding: Finding, doubts: &[&Doubt]) {
        let mut thread = sighting::start(finding, Some(self.absence.setup));
        let rival = |doubt: &Doubt| &self.threads[doubt.pair.prior];
        let rivals = doubts.iter().map(|doubt| rival(doubt).id()).sorted().collect();
        thread.standing = Standing::may_be(rivals);
        let candidates = doubts.iter().map(|it| entry::candidate(rival(it).seen, it.pair.score));
        let detail = Detail {
            before: doubts.first().and_then(|best| entry::view_of(rival(best))),
            after: entry::view_of(&thread),
            candidates: candidates.collect(),
            ..Detail::default()
        };
        let relation = Relation::UncertainCurrent { current: thread.seen };
        let evidence = reason(doubts.iter().copied());
        self.entries.push(entry::notable(&thread, relation, evidence, detail));
        self.threads.push(thread);
    }

    fn keep_in_doubt(&mut self, at: usize, doubts: &[(&Doubt, FindingRef)]) {
        let (thread, Some(trace)) = (&mut self.threads[at], &self.traces[at]) else { return };
        if thread.standing.is_active() {
            let candidates = doubts.iter().map(|(it, to)| entry::candidate(*to, it.pair.score));
            let detail = Detail { candidates: candidates.collect(), ..entry::about(thread) };
            let known = thread.rivals().iter().copied();
            let rivals = doubts.iter().map(|(_, finding)| finding.thread_id()).chain(known);
            thread.standing = Standing::Uncertain {
                rivals: rivals.sorted().collect(),
                unreported: self.kind == ReviewerKind::Exhaustive,
            };
            let relation = Relation::UncertainPrior { prior: thread.seen };
            let evidence = reason(doubts.iter().map(|(doubt, _)| *doubt));
            self.entries.push(entry::notable(thread, relation, evidence, detail));
        }
        self.absence.relocate(thread, trace);
        self.is_settled[at] = true;
    }

    /// A linter stopped reporting thread A and began to report B, which may be the same defect. A is
    /// not resolved while B is live, and is resolved together with B.
    pub(super) fn share_fates_with_rivals(&self, fates: &mut [(usize, Fate)]) {
        if fates.iter().all(|(at, _)| self.threads[*at].rivals().is_empty()) {
            return;
        }
        // Its own file need not be covered again: it was, when the thread went missing.
        let live = self.staying_live(fates);
        for (at, fate) in fates.iter_mut() {
            let thread = &self.threads[*at];
            if *fate == Fate::Carried(Evidence::NotCovered)
                && thread.setup == Some(self.absence.setup)
                && thread.rivals().iter().any(|rival| !live.contains(rival))
                && self.is_left_behind(*at)
            {
                *fate = Fate::Resolved(Evidence::NoLongerReported);
            }
        }
        self.await_rivals(fates);
    }

    fn await_rivals(&self, fates: &mut [(usize, Fate)]) {
        // By rival, the positions in `fates` of the threads that wait for it.
        let mut waiting = FxHashMap::<ThreadId, Vec<usize>>::default();
        for (index, (at, fate)) in fates.iter().enumerate() {
            if *fate == Fate::Resolved(Evidence::NoLongerReported)
                || *fate == Fate::Resolved(Evidence::CodeDeleted) && self.is_left_behind(*at)
            {
                for &rival in self.threads[*at].rivals() {
                    waiting.entry(rival).or_default().push(index);
                }
            }
        }
        // A thread that waits stays live, so others may have to wait for it in turn.
        let mut live = self.staying_live(fates);
        let mut awaited = waiting.keys().copied().filter(|id| live.contains(id)).collect_vec();
        while let Some(id) = awaited.pop() {
            for index in waiting.remove(&id).unwrap_or_default() {
                let (at, fate) = &mut fates[index];
                *fate = Fate::Uncertain(Evidence::Unsettled);
                awaited.extend(self.threads[*at].ids().filter(|&id| live.insert(id)));
            }
        }
    }

    /// The ids of the threads that are not resolved, and that these fates do not resolve.
    fn staying_live(&self, fates: &[(usize, Fate)]) -> FxHashSet<ThreadId> {
        let resolving = fates.iter().filter(|(_, fate)| matches!(fate, Fate::Resolved(_)));
        let resolving: FxHashSet<usize> = resolving.map(|(at, _)| *at).collect();
        let threads = self.threads.iter().enumerate();
        let live = threads.filter(|(at, thread)| !thread.is_resolved() && !resolving.contains(at));
        live.flat_map(|(_, thread)| thread.ids()).collect()
    }

    fn is_left_behind(&self, at: usize) -> bool {
        let trace = self.traces[at].as_ref().filter(|_| self.kind == ReviewerKind::Exhaustive);
        trace.is_some_and(|trace| self.absence.tracker.is_left_behind(&self.threads[at], trace))
    }

    /// Two threads are not one if a run reports both, and a rival that is resolved is none.
    pub(super) fn settle_old_doubts(&mut self, is_reported: &[bool], doubts: &[Doubt]) {
        let doubted: FxHashSet<usize> = doubts.iter().map(|doubt| doubt.pair.prior).collect();
        let is_waiting =
            |at: &usize| !self.threads[*at].rivals().is_empty() && !doubted.contains(at);
        let waiting: Vec<usize> = (0..is_reported.len()).filter(is_waiting).collect();
        if waiting.is_empty() {
            return;
        }
        let live = self.threads.iter().enumerate().filter(|(_, it)| !it.is_resolved());
        let reported_by_id: FxHashMap<ThreadId, bool> = live
            .flat_map(|(at, it)| it.ids().map(move |id| (id, is_reported.get(at) == Some(&true))))
            .collect();
        for at in waiting {
            let thread = &mut self.threads[at];
            // A rival that is missing from the map is resolved.
            let remains = |rival: &ThreadId| {
                reported_by_id.get(rival).is_some_and(|&it| !(it && is_reported[at]))
            };
            let rivals: Vec<ThreadId> = thread.rivals().iter().copied().filter(remains).collect();
            let is_intact = self.traces[at].as_ref().is_some_and(|it| it.change.is_same_code());
            let is_there = is_reported[at] || is_intact && self.kind == ReviewerKind::Sampled;
            thread.standing = if rivals.is_empty() && is_there {
                Standing::Open
            } else {
                let unreported = !rivals.is_empty()
                    && matches!(thread.standing, Standing::Uncertain { unreported: true, .. });
                Standing::Uncertain { rivals, unreported }
            };
        }
    }
}

fn reason<'a>(mut doubts: impl Iterator<Item = &'a Doubt>) -> Vec<Evidence> {
    let is_rivalled = doubts.any(|doubt| doubt.is_rivalled);
    vec![if is_rivalled { Evidence::RivalPartners } else { Evidence::WeakPartner }]
}
