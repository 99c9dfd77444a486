//! What has happened to a thread.

use std::collections::hash_map;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::entries::listed_entries;
use crate::model::{
    Entry, FindingRef, Judgment, ListedEvent, RecordId, RunId, Snapshot, Stored, Thread,
};
use crate::service::threads::address::judgment_of;
use crate::workspace::Workspace;

/// An entry, and where it stands in the history.
#[derive(Clone)]
struct Event {
    depth: u64,
    judgment: RecordId,
    snapshot: Snapshot,
    entry: Entry,
}

impl Event {
    fn new(judgment: &Stored<Judgment>, entry: Entry) -> Self {
        Self { depth: judgment.depth, judgment: judgment.id, snapshot: judgment.snapshot, entry }
    }
}

/// Each thread's first finding, its notable entries and its latest sighting, oldest first.
pub fn histories(ws: &Workspace, threads: &[&Thread]) -> Result<Vec<Vec<ListedEvent>>> {
    let mut sightings = Sightings { ws, by_run: FxHashMap::default() };
    let mut histories = Vec::new();
    for (thread, notable) in threads.iter().zip(ws.ledger()?.history(threads)?) {
        let notable = notable.into_iter().rev();
        let mut events =
            notable.map(|(judgment, entry)| Event::new(&judgment, entry)).collect_vec();
        for finding in [thread.first, thread.seen] {
            if !events.iter().any(|event| event.entry.relation.current() == Some(finding)) {
                events.extend(sightings.of(finding)?);
            }
        }
        events.sort_by_key(|event| event.depth);
        histories.push(events);
    }
    // All texts are read at once, since many share a record.
    let entries = histories.iter().flatten().map(|event| event.entry.clone()).collect();
    let mut entries = listed_entries(ws, entries)?.into_iter();
    let listed = |(Event { judgment, snapshot, .. }, entry)| ListedEvent {
        judgment,
        commit: snapshot.commit,
        dirty: snapshot.dirty,
        entry,
    };
    let history = |events: Vec<Event>| events.into_iter().zip(&mut entries).map(listed).collect();
    Ok(histories.into_iter().map(history).collect())
}

/// Finds a finding's own entry, which a history leaves out if it is routine. Each run's judgment
/// is read once.
struct Sightings<'a> {
    ws: &'a Workspace,
    by_run: FxHashMap<RunId, FxHashMap<FindingRef, Event>>,
}

impl Sightings<'_> {
    fn of(&mut self, finding: FindingRef) -> Result<Option<Event>> {
        let events = match self.by_run.entry(finding.run) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(unknown) => unknown.insert(sightings_in(self.ws, finding.run)?),
        };
        Ok(events.get(&finding).cloned())
    }
}

fn sightings_in(ws: &Workspace, run: RunId) -> Result<FxHashMap<FindingRef, Event>> {
    let Some(judgment) = judgment_of(ws, run)? else { return Ok(FxHashMap::default()) };
    let sighting = |entry: Entry| Some((entry.relation.current()?, Event::new(&judgment, entry)));
    Ok(ws.ledger()?.entries(judgment.id)?.into_iter().filter_map(sighting).collect())
}
