//! Relates one run's findings to the threads before it.

mod doubts;

use std::collections::HashMap;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::absence::{Absence, Coverage, LinterRun};
use super::join::are_on_one_spot;
use super::pairing::{Directory, Doubt, Link, Pairing, Said};
use super::sighting::{self, Sighting};
use super::trace::{CodeChange, Trace};
use super::tracker::CodeTracker;
use super::{Code, Review, entry, excerpt, resolution};
use crate::model::{
    Detail, Entry, Evidence, Finding, Place, RecordId, Relation, ReviewerKind, Ruling, Standing,
    Text, Thread, ThreadId, Verdict, VerdictKind,
};

/// Every active thread and every finding is in exactly one entry of the ruling.
pub fn judge(prior: Vec<Thread>, mut review: Review, code: &dyn Code) -> Ruling {
    let tracker = CodeTracker::new(code);
    let findings = std::mem::take(&mut review.findings);
    let decisions = review.decisions.iter().map(|it| (it.thread, it.id)).into_group_map();
    let verdicts = verdicts_by_thread(review.verdicts, &prior);
    let called_fixed = verdicts.iter().filter(|(_, it)| it.verdict == VerdictKind::Fixed);
    let said = Said {
        decided: decisions.keys().copied().collect(),
        called_fixed: called_fixed.map(|(&at, _)| prior[at].id()).collect(),
        reviewed_lines: review.reviewed_lines.iter().copied().collect(),
    };
    let (traces, links, doubts) = pair(&tracker, &prior, &findings, review.kind, &said);
    let has_absences = review.kind == ReviewerKind::Exhaustive && links.len() < prior.len();
    let linter = has_absences.then(|| {
        let missing = missing_with_same_code(&prior, &traces, &links);
        LinterRun::new(&tracker, &review, Coverage::new(&tracker, &review, &findings, missing))
    });
    let mut judgment = Judging {
        absence: Absence { tracker: &tracker, setup: review.setup, linter },
        kind: review.kind,
        verdicts,
        is_settled: vec![false; prior.len()],
        entries: Vec::with_capacity(findings.len()),
        findings: findings.into_iter().map(Some).collect(),
        threads: prior,
        traces,
    };
    judgment.continue_threads(links);
    let is_reported = judgment.is_settled.clone();
    judgment.raise_doubts(&doubts);
    judgment.retrace_lost();
    judgment.note_replaced();
    judgment.weigh_absent();
    judgment.settle_old_doubts(&is_reported, &doubts);
    judgment.start_threads();

    let Judging { mut entries, threads, .. } = judgment;
    if !decisions.is_empty() {
        note_decisions(&mut entries, &threads, &decisions);
    }
    entries.sort_by_key(|it| {
        (it.relation.current().is_none(), it.relation.current().or(it.relation.prior()))
    });
    Ruling { entries, threads }
}

/// The trace of each thread that was followed, and the links and doubts by thread and finding.
fn pair(
    tracker: &CodeTracker,
    threads: &[Thread],
    findings: &[Finding],
    kind: ReviewerKind,
    said: &Said,
) -> (Vec<Option<Trace>>, Vec<Link>, Vec<Doubt>) {
    let (closed, live): (Vec<usize>, Vec<usize>) =
        (0..threads.len()).partition(|&at| threads[at].is_resolved());
    let pick = |indices: &[usize]| indices.iter().map(|&at| &threads[at]).collect::<Vec<_>>();
    let mut pairing = Pairing::new(tracker, findings);
    pairing.add(&pick(&live), said);
    let closed = may_return(tracker, threads, closed, &pairing, kind);
    pairing.add(&pick(&closed), said);
    pairing.weigh(kind);

    let order: Vec<usize> = live.into_iter().chain(closed).collect();
    let Pairing { priors, mut links, mut doubts, .. } = pairing;
    let mut traces = vec![None; threads.len()];
    for (prior, &at) in priors.into_iter().zip(&order) {
        traces[at] = Some(prior.trace);
    }
    let pairs =
        links.iter_mut().map(|it| &mut it.pair).chain(doubts.iter_mut().map(|it| &mut it.pair));
    pairs.for_each(|pair| pair.prior = order[pair.prior]);
    (traces, links, doubts)
}

/// The open threads that no finding continues, though their code is the same.
fn missing_with_same_code<'t>(
    threads: &'t [Thread],
    traces: &[Option<Trace>],
    links: &[Link],
) -> impl Iterator<Item = &'t Thread> {
    let linked: FxHashSet<usize> = links.iter().map(|link| link.pair.prior).collect();
    let is_same = |trace: &Trace| trace.change <= CodeChange::Intact;
    let same = traces.iter().positions(move |it| it.as_ref().is_some_and(is_same));
    let missing = same.filter(move |at| !linked.contains(at)).map(|at| &threads[at]);
    missing.filter(|thread| thread.standing == Standing::Open && thread.setup.is_some())
}

/// The resolved threads that a free finding may bring back. Only those are traced, since each has
/// an old version of its file to align.
fn may_return(
    tracker: &CodeTracker,
    threads: &[Thread],
    mut closed: Vec<usize>,
    pairing: &Pairing,
    kind: ReviewerKind,
) -> Vec<usize> {
    fn signs<'a>(text: &'a Text, place: &Option<Place>) -> [(Option<&'a str>, &'a str); 2] {
        let claim = text.claim();
        let code = excerpt::flagged_at(text, place);
        [claim.title.as_str(), code.trim()].map(|sign| (claim.rule.as_deref(), sign))
    }
    if closed.is_empty() {
        return closed;
    }
    let wanted: FxHashSet<_> =
        pairing.free_findings().flat_map(|(_, it)| signs(&it.text, &it.place)).collect();
    let paths: FxHashSet<_> =
        pairing.free_findings().map(|(_, it)| it.place.as_ref().map(|place| &place.path)).collect();
    closed.retain(|&at| {
        let thread = &threads[at];
        match kind {
            ReviewerKind::Exhaustive => {
                signs(&thread.text, &thread.place).iter().any(|it| wanted.contains(it))
            }
            ReviewerKind::Sampled => {
                paths.contains(&thread.path()) || resolution::may_be_undone(tracker, thread)
            }
        }
    });
    closed
}

/// Of several verdicts on one thread, the one that keeps it open counts.
fn verdicts_by_thread<'a>(
    verdicts: &'a [Verdict],
    threads: &[Thread],
) -> FxHashMap<usize, &'a Verdict> {
    if verdicts.is_empty() {
        return FxHashMap::default();
    }
    let directory = Directory::of(threads.iter());
    let rank = |it: &&'a Verdict| {
        (
            it.verdict == VerdictKind::Present,
            it.verdict == VerdictKind::Unsure,
            &it.quote,
            &it.reason,
        )
    };
    verdicts
        .iter()
        .sorted_by_key(rank)
        .filter_map(|it| Some((directory.find(&it.thread)?, it)))
        .collect()
}

/// A judgment in the making. Threads and traces share their positions.
struct Judging<'a> {
    absence: Absence<'a>,
    kind: ReviewerKind,
    verdicts: FxHashMap<usize, &'a Verdict>,
    threads: Vec<Thread>,
    traces: Vec<Option<Trace>>,
    /// For each prior thread, whether it has its entry.
    is_settled: Vec<bool>,
    /// Each is taken when it gets its entry.
    findings: Vec<Option<Finding>>,
    entries: Vec<Entry>,
}

impl Judging<'_> {
    fn continue_threads(&mut self, links: Vec<Link>) {
        let Absence { tracker, setup, .. } = self.absence;
        for Link { pair, signal } in links {
            if let Some((trace, finding)) =
                self.traces[pair.prior].as_ref().zip(self.findings[pair.finding].take())
            {
                let sighting = Sighting { tracker, kind: self.kind, setup, trace, signal };
                self.entries.push(sighting.apply(&mut self.threads[pair.prior], finding));
                self.is_settled[pair.prior] = true;
            }
        }
    }

    /// A linter's report says what is left. For a model, only the code can.
    fn retrace_lost(&mut self) {
        let is_lost = |&at: &usize| {
            let trace = self.traces[at].as_ref().filter(|_| self.kind == ReviewerKind::Sampled);
            trace.is_some_and(|trace| self.absence.needs_steps(&self.threads[at], trace))
        };
        let lost = self.is_settled.iter().positions(|it| !it).filter(is_lost).collect_vec();
        let traces =
            self.absence.trace_in_steps(&lost.iter().map(|&at| &self.threads[at]).collect_vec());
        for (at, trace) in lost.into_iter().zip(traces).filter(|it| it.1.is_some()) {
            self.traces[at] = trace;
        }
    }

    /// An edited line that the reviewer calls fixed, and reports for something else, is other code.
    fn note_replaced(&mut self) {
        let called_fixed = self.verdicts.iter().filter(|(_, it)| it.verdict == VerdictKind::Fixed);
        for (&at, _) in called_fixed {
            let Some(trace) = &mut self.traces[at] else { continue };
            let is_on_it = |it: &Finding| are_on_one_spot(it.place.as_ref(), trace.place.as_ref());
            let has_line = |it: &&Finding| it.place.as_ref().and_then(Place::line).is_some();
            let mut placed = self.findings.iter().flatten().filter(has_line);
            if trace.change == CodeChange::Edited && placed.any(is_on_it) {
                trace.change = CodeChange::Replaced;
            }
        }
    }

    fn weigh_absent(&mut self) {
        let tracker = self.absence.tracker;
        let mut fates = Vec::new();
        for at in self.is_settled.iter().positions(|is_settled| !is_settled) {
            let (thread, trace) = (&mut self.threads[at], self.traces[at].as_ref());
            match (&thread.standing, trace) {
                (Standing::Resolved(_), Some(trace))
                    if self.kind == ReviewerKind::Sampled
                        && resolution::is_undone(tracker, thread, trace) =>
                {
                    self.entries.push(resolution::revive(tracker, thread, trace));
                    self.absence.relocate(thread, trace);
                }
                (Standing::Resolved(_), _) | (_, None) => {
                    resolution::follow_rename(tracker, thread)
                }
                (_, Some(trace)) => {
                    fates.push((
                        at,
                        self.absence.fate(thread, trace, self.verdicts.get(&at).copied()),
                    ));
                }
            }
        }
        self.share_fates_with_rivals(&mut fates);
        for (at, fate) in fates {
            let (thread, verdict) = (&mut self.threads[at], self.verdicts.get(&at).copied());
            let entry = self.traces[at]
                .as_ref()
                .and_then(|it| self.absence.apply(thread, it, fate, verdict));
            self.entries.extend(entry);
        }
    }

    fn start_threads(&mut self) {
        for finding in std::mem::take(&mut self.findings).into_iter().flatten() {
            let thread = sighting::start(finding, Some(self.absence.setup));
            let current = thread.seen;
            self.entries.push(if thread.standing == Standing::Suppressed {
                let detail = Detail { after: entry::view_of(&thread), ..Detail::default() };
                entry::notable(
                    &thread,
                    Relation::Filtered { current, prior: None },
                    vec![Evidence::Filtered],
                    detail,
                )
            } else {
                entry::routine(&thread, Relation::New { current }, vec![Evidence::NoPartner])
            });
            self.threads.push(thread);
        }
    }
}

/// A notable entry lists the decisions on its thread, and on the threads that it may be.
fn note_decisions(
    entries: &mut [Entry],
    threads: &[Thread],
    decisions: &HashMap<ThreadId, Vec<RecordId>>,
) {
    if entries.iter().all(|entry| entry.detail.is_none()) {
        return;
    }
    let by_id: FxHashMap<ThreadId, &Thread> = threads.iter().map(|it| (it.id(), it)).collect();
    for entry in entries {
        let Some((detail, thread)) = entry.detail.as_mut().zip(by_id.get(&entry.thread)) else {
            continue;
        };
        let rivals = thread.rivals().iter().filter_map(|rival| by_id.get(rival));
        let ids = [thread].into_iter().chain(rivals).flat_map(|thread| thread.ids());
        detail.decisions =
            ids.filter_map(|id| decisions.get(&id)).flatten().copied().sorted().collect();
    }
}
