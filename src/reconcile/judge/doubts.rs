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

    /// A thread is not resolved by its absence while a thread that it may be is still there.
    pub(super) fn await_rivals(&self, fates: &mut [(usize, Fate)], seen: &[bool]) {
        let by_absence = Fate::Resolved(Evidence::NoLongerReported);
        let waits =
            |at: usize, fate: &Fate| *fate == by_absence && !self.threads[at].rivals().is_empty();
        if !fates.iter().any(|(at, fate)| waits(*at, fate)) {
            return;
        }
        let ids = |at: usize| self.threads[at].ids();
        let is_there = |&at: &usize| seen.get(at) != Some(&false) || self.is_settled[at];
        let reported: FxHashSet<ThreadId> =
            (0..self.threads.len()).filter(is_there).flat_map(ids).collect();
        let unseen =
            fates.iter().filter(|(_, fate)| matches!(fate, Fate::Carried(_) | Fate::Silenced(_)));
        let unseen: FxHashSet<ThreadId> = unseen.flat_map(|(at, _)| ids(*at)).collect();
        for (at, fate) in fates.iter_mut().filter(|(at, fate)| waits(*at, fate)) {
            let mut rivals = self.threads[*at].rivals().iter();
            if rivals.any(|rival| reported.contains(rival) || unseen.contains(rival)) {
                *fate = Fate::Uncertain(Evidence::Unsettled);
            }
        }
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
