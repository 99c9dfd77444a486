//! Unites the threads of lines of history that meet: at a merge, a fetch, or a run that ends late.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::corrections::{share_a_run, unite};
use super::pairing::{Link, Pairing, Said};
use super::trace::Trace;
use super::tracker::CodeTracker;
use super::{Code, entry, resolution};
use crate::model::{
    Detail, Entry, Evidence, Finding, Relation, ReviewerKind, Ruling, Standing, Thread, ThreadId,
};

/// How sure it is that a line leads to this snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kinship {
    Certain,
    /// Known by a change's name or cumulative patch. What cannot be placed becomes uncertain.
    Doubtful,
    /// The source of a cherry-pick. Only threads whose code is here come along.
    Picked,
}

/// The threads of one judgment.
#[derive(Clone, Debug)]
pub struct Line {
    pub kinship: Kinship,
    pub depth: u64,
    /// Whether it judged the very snapshot that is being joined.
    pub same_snapshot: bool,
    pub threads: Vec<Thread>,
}

/// A thread as one line has it.
struct Version {
    line: usize,
    kinship: Kinship,
    same_snapshot: bool,
    thread: Thread,
}

/// A thread of the result, and the lines that know it.
struct Joined {
    thread: Thread,
    lines: Vec<usize>,
    entry: Option<Entry>,
}

/// One thread for each defect, whatever the order of the lines. It has entries only for what it
/// changed, and leaves places in their own blobs.
pub fn join(mut lines: Vec<Line>, code: &dyn Code) -> Ruling {
    let tracker = CodeTracker::new(code);
    let line_count = lines.len();
    lines.iter_mut().for_each(|line| line.threads.sort_by_key(|thread| thread.first));
    lines.sort_by(|a, b| {
        let rank = |line: &Line| (line.kinship, !line.same_snapshot, Reverse(line.depth));
        rank(a)
            .cmp(&rank(b))
            .then_with(|| a.threads.iter().map(sort_key).cmp(b.threads.iter().map(sort_key)))
    });
    let groups = by_identity(lines);
    let questioned: Vec<&Thread> =
        groups.iter().filter(|it| is_questioned(it)).flatten().map(|it| &it.thread).collect();
    let mut traces = tracker.trace_all(&questioned).into_iter();
    let mut joined = Vec::new();
    for versions in groups {
        let count = if is_questioned(&versions) { versions.len() } else { 0 };
        joined.extend(choose(&tracker, versions, &traces.by_ref().take(count).collect::<Vec<_>>()));
    }
    for line in 1..line_count {
        alias_twins(&tracker, &mut joined, line);
    }
    joined.sort_by_key(|it| it.thread.first);
    let entries = joined.iter_mut().filter_map(|it| it.entry.take()).collect();
    let mut threads: Vec<Thread> = joined.into_iter().map(|it| it.thread).collect();
    threads.iter_mut().for_each(forget_own_rivalry);
    Ruling { entries, threads }
}

/// What can differ between two versions of a thread, as something to order them by.
fn sort_key(thread: &Thread) -> impl Ord + use<'_> {
    let standing = match &thread.standing {
        Standing::Open => (0, &[][..], None),
        Standing::Uncertain { rivals } => (1, &rivals[..], None),
        Standing::Suppressed => (2, &[][..], None),
        Standing::Resolved(it) => {
            (3, &[][..], Some((it.before, it.after, it.evidence.to_string())))
        }
    };
    let marks = (thread.code_hash, thread.setup, thread.returns, thread.inherited);
    (thread.first, thread.seen, standing, &thread.place, marks, &thread.aliases, thread.event)
}

/// Gathers the versions that share an id or an alias, each group in the order of the lines.
fn by_identity(lines: Vec<Line>) -> Vec<Vec<Version>> {
    let mut groups: Vec<Vec<Version>> = Vec::new();
    let mut group_of = FxHashMap::<ThreadId, usize>::default();
    for (line, Line { kinship, same_snapshot, threads, .. }) in lines.into_iter().enumerate() {
        for thread in threads {
            let ids: Vec<ThreadId> = thread.ids().collect();
            let known: Vec<usize> =
                ids.iter().filter_map(|id| group_of.get(id).copied()).sorted().dedup().collect();
            let group = known.first().copied().unwrap_or(groups.len());
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            for &other in known.iter().skip(1) {
                let moved = std::mem::take(&mut groups[other]);
                group_of.extend(moved.iter().flat_map(|it| it.thread.ids()).map(|id| (id, group)));
                groups[group].extend(moved);
                groups[group].sort_by_key(|version| version.line);
            }
            group_of.extend(ids.into_iter().map(|id| (id, group)));
            groups[group].push(Version { line, kinship, same_snapshot, thread });
        }
    }
    groups.retain(|group| !group.is_empty());
    groups
}

/// Whether the code must be looked at to choose among a thread's versions.
fn is_questioned(versions: &[Version]) -> bool {
    let is_foreign = versions[0].kinship != Kinship::Certain;
    let differs = |it: &Version| {
        let first = &versions[0].thread;
        it.thread.standing != first.standing || it.thread.code_hash != first.code_hash
    };
    is_foreign || versions.iter().any(differs)
}

/// The one version that holds in this snapshot. There are traces only if it is in question.
fn choose(tracker: &CodeTracker, versions: Vec<Version>, traces: &[Trace]) -> Option<Joined> {
    let best = best_version(tracker, &versions, traces);
    let (kinship, trace) = (versions[0].kinship, traces.get(best));
    let lines = versions.iter().map(|version| version.line).collect();
    let mut thread = versions[best].thread.clone();
    // Clones that judged the same code apart may have rated it differently.
    let alike = versions.iter().map(|it| &it.thread).filter(|it| {
        it.standing.is_active() && it.code_hash == thread.code_hash && it.setup == thread.setup
    });
    thread.severity = alike.map(|it| it.severity).fold(thread.severity, Ord::max);
    // A thread that another lists as an alias has already given up its name.
    let is_alias =
        |it: &&Version| versions.iter().any(|other| other.thread.aliases.contains(&it.thread.id()));
    if versions
        .iter()
        .any(|it| it.thread.first != thread.first || it.thread.aliases != thread.aliases)
    {
        let named = versions.iter().min_by_key(|it| (is_alias(it), it.thread.first))?.thread.first;
        versions.iter().for_each(|other| unite(&mut thread, &other.thread, named));
    }
    let is_here = trace.is_none_or(|trace| trace.change.is_same_code());
    let has_code = thread.place.is_some();
    let entry = match (kinship, trace) {
        (Kinship::Picked, _) if !is_here || !has_code || thread.is_resolved() => return None,
        (_, Some(trace))
            if !versions[best].same_snapshot && resolution::is_undone(tracker, &thread, trace) =>
        {
            Some(resolution::revive(tracker, &mut thread, trace))
        }
        (Kinship::Doubtful, Some(trace))
            if !trace.change.is_followed() && thread.standing == Standing::Open =>
        {
            thread.standing = Standing::Uncertain { rivals: Vec::new() };
            let relation = Relation::UncertainPrior { prior: thread.seen };
            Some(entry::notable(
                &thread,
                relation,
                vec![Evidence::DoubtfulPredecessor],
                entry::about(&thread),
            ))
        }
        _ => None,
    };
    Some(Joined { thread, lines, entry })
}

/// A version that has come back more often knows more. A resolution holds unless the code undoes
/// it, or a review of this very snapshot saw the defect again.
fn best_version(tracker: &CodeTracker, versions: &[Version], traces: &[Trace]) -> usize {
    let is_intact = |at: usize| traces.get(at).is_none_or(|trace| trace.change.is_same_code());
    let holds = |at: usize| {
        let resolved = &versions[at].thread;
        let contradicts = |(other, version): (usize, &Version)| {
            let is_news =
                version.thread.standing.is_active() && version.thread.seen != resolved.seen;
            let is_on_other_code =
                version.thread.code_hash != resolved.code_hash && is_intact(other);
            is_news && (version.same_snapshot || is_on_other_code)
        };
        let is_undone =
            || traces.get(at).is_some_and(|it| resolution::is_undone(tracker, resolved, it));
        !versions.iter().enumerate().any(contradicts)
            && (versions[at].same_snapshot || !is_undone())
    };
    let rank = |&at: &usize| {
        let Version { thread, same_snapshot, kinship, .. } = &versions[at];
        let (is_resolved, is_picked) = (thread.is_resolved(), *kinship == Kinship::Picked);
        let is_refuted = is_resolved && !holds(at);
        let returns = if is_picked || is_refuted { 0 } else { thread.returns };
        (returns, !is_refuted, is_resolved, *same_snapshot, is_intact(at), Reverse(at))
    };
    (0..versions.len()).max_by_key(rank).unwrap_or_default()
}

/// Aliases the threads that only this line has with those that only earlier lines have.
fn alias_twins(tracker: &CodeTracker, joined: &mut Vec<Joined>, line: usize) {
    let live = (0..joined.len()).filter(|&at| !joined[at].thread.is_resolved());
    let newer: Vec<usize> = live.clone().filter(|&at| joined[at].lines[0] == line).collect();
    let older = live.filter(|&at| joined[at].lines[0] < line && !joined[at].lines.contains(&line));
    let older: Vec<usize> = older.collect();
    if newer.is_empty() || older.is_empty() {
        return;
    }
    let threads =
        |indices: &[usize]| indices.iter().map(|&at| &joined[at].thread).collect::<Vec<_>>();
    let twins = twins(tracker, &threads(&older), &threads(&newer));
    let mut is_absorbed = vec![false; joined.len()];
    for (kept, absorbed) in twins.into_iter().map(|(a, b)| (older[a], newer[b])) {
        let (a, b) = (joined[kept].thread.clone(), joined[absorbed].thread.clone());
        let mut thread = Thread { severity: a.severity.max(b.severity), ..a.clone() };
        unite(&mut thread, &b, a.first.min(b.first));
        let alias = a.first.max(b.first).thread_id();
        let detail = Detail { after: entry::view_of(&a), ..entry::about(&b) };
        let relation = Relation::Continuing { current: a.seen, prior: b.seen };
        let entry =
            entry::notable(&thread, relation, vec![Evidence::SameDefect { thread: alias }], detail);
        let lines =
            joined[kept].lines.iter().chain(&joined[absorbed].lines).copied().sorted().collect();
        joined[kept] = Joined { thread, lines, entry: Some(entry) };
        is_absorbed[absorbed] = true;
    }
    let mut is_absorbed = is_absorbed.into_iter();
    joined.retain(|_| is_absorbed.next() == Some(false));
}

/// The pairs that are surely one defect, found as if `newer` were the findings of a run.
fn twins(tracker: &CodeTracker, older: &[&Thread], newer: &[&Thread]) -> Vec<(usize, usize)> {
    let traces = tracker.trace_all(newer);
    let as_finding = |(thread, trace): (&&Thread, &Trace)| Finding {
        address: thread.seen,
        text: thread.text.clone(),
        severity: thread.severity,
        place: trace.place.clone().or(thread.place.clone()),
        same_as: None,
    };
    let findings: Vec<Finding> = newer.iter().zip(&traces).map(as_finding).collect();
    let mut pairing = Pairing::new(tracker, &findings);
    pairing.add(older, &Said::default());
    // The links so far are plain repeats. Those that follow rest on a score.
    let repeats = pairing.links.len();
    pairing.weigh(ReviewerKind::Sampled);
    let is_sure = |&(index, link): &(usize, &Link)| {
        let (a, b) = (older[link.pair.prior], newer[link.pair.finding]);
        let here = pairing.priors[link.pair.prior].trace.place.as_ref();
        let there = traces[link.pair.finding].place.as_ref();
        let is_placed = traces[link.pair.finding].change.is_followed();
        let same_line =
            here.map(|it| (&it.path, it.line())) == there.map(|it| (&it.path, it.line()));
        let (rule, other_rule) = (&a.text.claim().rule, &b.text.claim().rule);
        let is_prose = rule.is_none() && a.text.claim().title != b.text.claim().title;
        let is_alike = index < repeats || is_prose || same_line && rule == other_rule;
        let is_read = [a, b].iter().all(|it| !it.text.is_unread());
        let is_weak = link.signal == Some(Evidence::WeakPartner);
        is_placed && is_alike && is_read && !is_weak && !share_a_run(a, b)
    };
    pairing
        .links
        .iter()
        .enumerate()
        .filter(is_sure)
        .map(|(_, it)| (it.pair.prior, it.pair.finding))
        .collect()
}

/// A thread that turned out to be its own rival is no longer in doubt about that.
fn forget_own_rivalry(thread: &mut Thread) {
    if !thread.rivals().is_empty() {
        let rivals: Vec<_> =
            thread.rivals().iter().copied().filter(|it| !thread.ids().contains(it)).collect();
        thread.standing =
            if rivals.is_empty() { Standing::Open } else { Standing::Uncertain { rivals } };
    }
}
