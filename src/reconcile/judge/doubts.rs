//! Raises the doubts between threads and findings, and settles those of earlier runs.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Court;
use crate::model::{Detail, Evidence, FindingRef, Relation, ReviewerKind, Standing, ThreadId};
use crate::reconcile::absence::Fate;
use crate::reconcile::pairing::Doubt;
use crate::reconcile::{entry, sighting};

impl Court<'_> {
    /// An uncertain finding starts a thread of its own, so it inherits nothing.
    pub(super) fn raise_doubts(&mut self, doubts: &[Doubt]) {
        let reason = |doubts: &[&Doubt]| match doubts.iter().any(|doubt| doubt.is_rivalled) {
            true => vec![Evidence::RivalPartners],
            false => vec![Evidence::WeakPartner],
        };
        let mut addresses = FxHashMap::<usize, FindingRef>::default();
        for (at, doubts) in doubts
            .iter()
            .into_group_map_by(|it| it.pair.finding)
            .into_iter()
            .sorted_by_key(|it| it.0)
        {
            let Some(finding) =
                self.findings[at].take_if(|it| it.text.claim().suppressed.is_none())
            else {
                continue;
            };
            let mut thread = sighting::start(finding, self.absence.setup);
            let rivals =
                || doubts.iter().map(|doubt| (&self.threads[doubt.pair.prior], doubt.pair.score));
            thread.standing =
                Standing::Uncertain { rivals: rivals().map(|it| it.0.id()).sorted().collect() };
            let detail = Detail {
                before: rivals().next().and_then(|(best, _)| entry::view_of(best)),
                after: entry::view_of(&thread),
                candidates: rivals()
                    .map(|(rival, score)| entry::candidate(rival.seen, score))
                    .collect(),
                ..Detail::default()
            };
            let relation = Relation::UncertainCurrent { current: thread.seen };
            self.entries.push(entry::notable(&thread, relation, reason(&doubts), detail));
            addresses.insert(at, thread.seen);
            self.threads.push(thread);
        }
        let raised = doubts.iter().filter(|doubt| addresses.contains_key(&doubt.pair.finding));
        for (at, doubts) in raised.into_group_map_by(|doubt| doubt.pair.prior) {
            let (thread, Some(trace)) = (&mut self.threads[at], &self.traces[at]) else { continue };
            let candidates = doubts
                .iter()
                .map(|it| entry::candidate(addresses[&it.pair.finding], it.pair.score));
            let detail = Detail { candidates: candidates.collect(), ..entry::about(thread) };
            let known = thread.rivals().iter().copied();
            let rivals = detail.candidates.iter().map(|it| it.finding.thread_id()).chain(known);
            if thread.standing.is_active() {
                thread.standing = Standing::Uncertain { rivals: rivals.sorted().collect() };
                let relation = Relation::UncertainPrior { prior: thread.seen };
                self.entries.push(entry::notable(thread, relation, reason(&doubts), detail));
            }
            self.absence.relocate(thread, trace);
            self.is_settled[at] = true;
        }
    }

    /// A thread that went missing in doubt is not resolved while a thread that it may be is live,
    /// and is resolved once all of those are.
    pub(super) fn share_fates_with_rivals(&self, fates: &mut [(usize, Fate)]) {
        if fates.iter().all(|(at, _)| self.threads[*at].rivals().is_empty()) {
            return;
        }
        // Its own file need not be covered again: it was, when the thread went missing.
        let live = self.staying_live(fates);
        for (at, fate) in fates.iter_mut() {
            let thread = &self.threads[*at];
            if *fate == Fate::Carried(Evidence::NotCovered)
                && thread.setup == self.absence.setup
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
        trace.is_some_and(|trace| self.absence.atlas.is_left_behind(&self.threads[at], trace))
    }

    /// Two threads are not one if a run reports both, and a rival that is resolved is none.
    pub(super) fn settle_old_doubts(&mut self, seen: &[bool], doubts: &[Doubt]) {
        let doubted: FxHashSet<usize> = doubts.iter().map(|doubt| doubt.pair.prior).collect();
        let is_waiting =
            |at: &usize| !self.threads[*at].rivals().is_empty() && !doubted.contains(at);
        let waiting: Vec<usize> = (0..seen.len()).filter(is_waiting).collect();
        if waiting.is_empty() {
            return;
        }
        let live = self.threads.iter().enumerate().filter(|(_, it)| !it.is_resolved());
        let is_seen: FxHashMap<ThreadId, bool> = live
            .flat_map(|(at, it)| it.ids().map(move |id| (id, seen.get(at) == Some(&true))))
            .collect();
        for at in waiting {
            let thread = &mut self.threads[at];
            let remains =
                |rival: &ThreadId| is_seen.get(rival).is_some_and(|&it| !(it && seen[at]));
            let rivals: Vec<ThreadId> = thread.rivals().iter().copied().filter(remains).collect();
            let is_intact =
                self.traces[at].as_ref().is_some_and(|it| it.course.is_same_in_substance());
            let is_there = seen[at] || is_intact && self.kind == ReviewerKind::Sampled;
            thread.standing = if rivals.is_empty() && is_there {
                Standing::Open
            } else {
                Standing::Uncertain { rivals }
            };
        }
    }
}
