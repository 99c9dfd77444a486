//! Unites the threads of several judgments: after a rewrite, at a merge, or when a review ends late.
//!
//! Versions of one thread are gathered by their ids, and `choice` picks the one that fits the code.
//! `twins` and `fixed_twins` then find threads that were reported apart, and are one.

mod choice;
mod fixed_twins;
mod twins;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use twins::{are_on_one_spot, twins};

use super::Code;
use super::trace::Trace;
use super::tracker::CodeTracker;
use crate::model::{
    Ancestry, Entry, FindingRef, ReviewerKind, Ruling, ShortHash, Thread, ThreadId,
};

/// An earlier judgment, apart from its threads.
pub struct Predecessor<'a> {
    pub ancestry: Ancestry,
    pub depth: u64,
    /// Whether it judged the very tree that is being joined.
    pub is_same_tree: bool,
    /// Whether a commit of ours makes the very edits of its commit.
    pub is_repeated: bool,
    /// Whether the first predecessor had yet to take it into account.
    pub is_news: bool,
    /// Whether a later report of the whole tree has replaced its list. It then only lends its ids.
    pub is_outdated: bool,
    /// The hashes of the lines that its change wrote under its threads.
    pub lines: &'a [ShortHash],
    /// Whether a thread's change is here, as far as can be told without that change's code.
    pub vouches_for: &'a dyn Fn(&Thread) -> bool,
    /// The joined snapshot, with what changed since this judgment.
    pub code: &'a dyn Code,
    /// For a copy, the earlier commit of ours that brought its code.
    pub entered: Option<&'a dyn Code>,
    /// The code that its change started from, if this clone has it.
    pub base: Option<&'a dyn Code>,
}

impl Predecessor<'_> {
    fn outdates(&self, thread: &Thread) -> bool {
        self.is_outdated && !thread.is_by_hand()
    }
}

pub struct Joined {
    /// It has entries only for what the join changed. Places may be in older blobs.
    pub ruling: Ruling,
    /// The threads that the first predecessor had as resolved, and that are active again.
    pub returned: FxHashSet<FindingRef>,
    /// The threads that only copies have.
    pub borrowed: FxHashSet<FindingRef>,
    /// The threads that only outdated lists have. They are left out of the ruling.
    pub outdated: Vec<Thread>,
    /// The positions of the predecessors that something was taken from.
    pub used: FxHashSet<usize>,
}

/// A thread as one predecessor has it.
struct Version {
    from: usize,
    thread: Thread,
}

/// A thread of the result.
struct Chosen {
    thread: Thread,
    /// The positions of the predecessors that have it, in order, and of the one that it is from.
    holders: Vec<usize>,
    from: usize,
    entry: Option<Entry>,
    has_returned: bool,
}

struct Join<'a> {
    predecessors: &'a [Predecessor<'a>],
    trackers: Vec<CodeTracker<'a>>,
    kind: ReviewerKind,
}

/// `threads` has each predecessor's. Where ids differ, those of an earlier predecessor stay.
pub fn join(
    predecessors: &[Predecessor],
    threads: Vec<Vec<Thread>>,
    kind: ReviewerKind,
    code: &dyn Code,
) -> Joined {
    let trackers = predecessors.iter().map(|it| CodeTracker::new(it.code)).collect();
    let join = Join { predecessors, trackers, kind };
    let groups = join.by_identity(threads);
    let traces = join.traces(&groups);
    let choose = |(versions, traces): (Vec<Version>, Vec<Trace>)| join.choose(versions, &traces);
    let mut chosen = groups.into_iter().zip(traces).filter_map(choose).collect_vec();
    let tracker = CodeTracker::new(code);
    for from in 1..predecessors.len() {
        join.alias_twins(&tracker, &mut chosen, from);
    }
    fixed_twins::resolve(&tracker, &mut chosen, kind);
    let outdated = chosen.extract_if(.., |it| {
        !it.thread.is_resolved() && predecessors[it.from].outdates(&it.thread)
    });
    let outdated = outdated.map(|it| it.thread).collect();
    chosen.sort_by_key(|it| it.thread.first);

    let is_copy = |&from: &usize| predecessors[from].ancestry >= Ancestry::Copied;
    let firsts = |wanted: &dyn Fn(&Chosen) -> bool| {
        chosen.iter().filter(|it| wanted(it)).map(|it| it.thread.first).collect()
    };
    let (returned, borrowed) =
        (firsts(&|it| it.has_returned), firsts(&|it| it.holders.iter().all(is_copy)));
    let aliased = chosen.iter().filter(|it| it.entry.is_some()).flat_map(|it| &it.holders);
    let used = chosen.iter().map(|it| &it.from).chain(aliased).copied().collect();
    let entries = chosen.iter_mut().filter_map(|it| it.entry.take()).collect();
    let threads = chosen.into_iter().map(|it| without_own_rivalry(it.thread)).collect();
    Joined { ruling: Ruling { entries, threads }, returned, borrowed, outdated, used }
}

impl Join<'_> {
    /// Gathers the versions that share an id or an alias, each group in the order of the predecessors.
    fn by_identity(&self, threads: Vec<Vec<Thread>>) -> Vec<Vec<Version>> {
        let mut groups: Vec<Vec<Version>> = Vec::new();
        let mut group_of = FxHashMap::<ThreadId, usize>::default();
        for (from, threads) in threads.into_iter().enumerate() {
            for mut thread in threads.into_iter().sorted_by_key(|thread| thread.first) {
                // A link that it knew of may have been undone since.
                if !self.predecessors[from].is_news {
                    thread.aliases.retain(|id| !group_of.contains_key(id));
                }
                let ids = thread.ids().collect_vec();
                let known = ids
                    .iter()
                    .filter_map(|id| group_of.get(id).copied())
                    .sorted()
                    .dedup()
                    .collect_vec();
                let group = known.first().copied().unwrap_or(groups.len());
                groups.resize_with(groups.len().max(group + 1), Vec::new);
                for &other in known.iter().skip(1) {
                    let moved = std::mem::take(&mut groups[other]);
                    group_of
                        .extend(moved.iter().flat_map(|it| it.thread.ids()).map(|id| (id, group)));
                    groups[group].extend(moved);
                    groups[group].sort_by_key(|version| version.from);
                }
                group_of.extend(ids.into_iter().map(|id| (id, group)));
                groups[group].push(Version { from, thread });
            }
        }
        groups.retain(|group| !group.is_empty());
        groups
    }

    /// For each group, a trace of every version, or none if the code has nothing to decide.
    fn traces(&self, groups: &[Vec<Version>]) -> Vec<Vec<Trace>> {
        let questioned = || groups.iter().filter(|it| self.is_questioned(it)).flatten();
        let trace_from = |(from, tracker): (usize, &CodeTracker)| {
            let threads =
                questioned().filter(|it| it.from == from).map(|it| &it.thread).collect_vec();
            tracker.trace_all(&threads).into_iter()
        };
        let mut traces = self.trackers.iter().enumerate().map(trace_from).collect_vec();
        let of_group = |group: &Vec<Version>| match self.is_questioned(group) {
            true => group.iter().filter_map(|it| traces[it.from].next()).collect(),
            false => Vec::new(),
        };
        groups.iter().map(of_group).collect()
    }

    fn is_questioned(&self, versions: &[Version]) -> bool {
        let first = &versions[0].thread;
        let differs = |Version { thread, from }: &Version| {
            (&thread.standing, thread.code_hash, thread.returns)
                != (&first.standing, first.code_hash, first.returns)
                && !self.predecessors[*from].outdates(thread)
        };
        let is_known =
            versions.iter().any(|it| self.predecessors[it.from].ancestry == Ancestry::Ancestor)
                || first.is_resolved() && self.predecessors[0].ancestry == Ancestry::Rewritten;
        versions[0].from != 0 || !is_known || versions.iter().any(differs)
    }
}

/// A thread that turned out to be its own rival is no longer in doubt about that.
fn without_own_rivalry(mut thread: Thread) -> Thread {
    // Few threads have rivals, and working out an id takes a hash.
    if !thread.rivals().is_empty() {
        let own = thread.ids().collect_vec();
        thread.drop_rivals(|id| own.contains(id));
    }
    thread
}
