//! What a person's word does to threads: closes or reopens one, unites two, or splits one.

use itertools::Itertools;

use super::tracker::CodeTracker;
use super::{Code, entry, resolution};
use crate::model::{
    Detail, Entry, Evidence, FindingRef, RecordId, Relation, Ruling, Standing, Thread,
};

/// Resolves a thread by a decision `fixed`.
pub fn close(thread: &mut Thread, decision: RecordId, code: &dyn Code) -> Entry {
    let tracker = CodeTracker::new(code);
    let trace = tracker.trace(thread);
    let mut entry = resolution::resolve(&tracker, thread, &trace, Evidence::Decision { decision });
    entry.detail.iter_mut().for_each(|detail| detail.decisions = vec![decision]);
    entry
}

pub fn reopen(thread: &mut Thread, decision: RecordId) -> Entry {
    thread.standing = Standing::Open;
    thread.returns = thread.returns.saturating_add(1);
    let detail = Detail { decisions: vec![decision], ..entry::about(thread) };
    let relation = Relation::Carried { prior: thread.seen };
    entry::notable(thread, relation, vec![Evidence::Decision { decision }], detail)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotLinkable {
    AlreadyOne,
    /// Two findings of one run stay distinct.
    ReportedTogether,
}

/// Makes `newer` a continuation of `older`. The thread keeps the older id, and both stay valid.
pub fn link(older: Thread, newer: Thread) -> Result<Ruling, NotLinkable> {
    if older.first == newer.first {
        return Err(NotLinkable::AlreadyOne);
    }
    if share_a_run(&older, &newer) {
        return Err(NotLinkable::ReportedTogether);
    }
    let evidence = vec![Evidence::Linked { thread: newer.id() }];
    let detail = Detail { after: entry::view_of(&newer), ..entry::about(&older) };
    let (current, prior) = (newer.seen, older.seen);
    let was_gone = !older.standing.is_active() && newer.standing.is_active();
    let relation = if was_gone {
        Relation::Recurred { current, prior }
    } else {
        Relation::Continuing { current, prior }
    };
    let mut thread = Thread { event: older.event, ..newer };
    unite(&mut thread, &older, older.first);
    thread.inherited &= older.inherited;
    thread.returns = thread.returns.max(older.returns).saturating_add(was_gone.into());
    // Whoever links them says that the decisions on the older thread are about this defect.
    thread.code_hash = older.code_hash;
    if thread.standing.is_active() {
        thread.standing = Standing::Open;
    }
    Ok(Ruling {
        entries: vec![entry::notable(&thread, relation, evidence, detail)],
        threads: vec![thread],
    })
}

/// Takes the sightings from `split_at` on out of a thread, which goes back to how it was `before`.
pub fn unlink(now: Thread, before: Thread, split_at: FindingRef) -> Ruling {
    let split_id = split_at.thread_id();
    let is_own = |id: &_| *id != split_id && before.ids().all(|known| known != *id);
    let aliases = now.aliases.iter().copied().filter(is_own).collect();
    let split =
        Thread { first: split_at, aliases, inherited: false, returns: 0, event: None, ..now };
    let mut kept = Thread { event: now.event, returns: now.returns.saturating_add(1), ..before };
    kept.aliases.retain(|id| *id != split_id);

    let started = Detail { after: entry::view_of(&split), ..Detail::default() };
    let reason = |other: &Thread| vec![Evidence::Unlinked { thread: other.id() }];
    let entries = vec![
        entry::notable(&split, Relation::New { current: split_at }, reason(&kept), started),
        entry::notable(
            &kept,
            Relation::Carried { prior: kept.seen },
            reason(&split),
            entry::about(&kept),
        ),
    ];
    Ruling { entries, threads: vec![kept, split] }
}

/// Whether one run is known to have reported both, as distinct findings.
pub fn share_a_run(a: &Thread, b: &Thread) -> bool {
    let mut sightings = [a.first, a.seen].into_iter().cartesian_product([b.first, b.seen]);
    sightings.any(|(a, b)| a.run == b.run && a != b)
}

/// Makes one thread of two. It keeps the state of `thread`, and starts at `first`.
pub fn unite(thread: &mut Thread, other: &Thread, first: FindingRef) {
    let ids = thread.ids().chain(other.ids()).filter(|id| *id != first.thread_id());
    thread.aliases = ids.sorted().dedup().collect();
    thread.first = first;
}
