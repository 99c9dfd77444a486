//! What has happened to a thread.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::address::judgment_of;
use super::entries::listed_entries;
use crate::model::{CommitId, Entry, FindingRef, ListedEvent, RecordId, RunId, Thread};
use crate::service::Workspace;

/// Each thread's first finding, its notable entries and its latest sighting, oldest first.
pub(super) fn histories(ws: &Workspace, threads: &[&Thread]) -> Result<Vec<Vec<ListedEvent>>> {
    let ledger = ws.ledger()?;
    let mut routine = RoutineEntries { ws, by_run: Default::default() };
    let mut all = Vec::new();
    for (thread, notable) in threads.iter().zip(ledger.history(threads)?) {
        let notable = notable
            .into_iter()
            .rev()
            .map(|(it, entry)| (it.depth, it.id, it.snapshot.commit, entry));
        let mut events = notable.collect_vec();
        for sighting in [thread.first, thread.seen] {
            if !events.iter().any(|(.., entry)| entry.relation.current() == Some(sighting)) {
                events.extend(routine.of(sighting)?);
            }
        }
        events.sort_by_key(|(depth, ..)| *depth);
        all.push(events);
    }
    let entries = all.iter().flatten().map(|(.., entry)| entry.clone()).collect();
    let mut listed = listed_entries(ws, entries)?.into_iter();
    let mut history = |events: Vec<Event>| {
        let events = events.into_iter().zip(listed.by_ref());
        events
            .map(|((_, judgment, commit, _), entry)| ListedEvent { judgment, commit, entry })
            .collect()
    };
    Ok(all.into_iter().map(&mut history).collect())
}

/// A judgment's depth, id and commit, and one of its entries.
type Event = (u64, RecordId, CommitId, Entry);

/// Finds the entries that are left out of histories, reading each run's judgment once.
struct RoutineEntries<'a> {
    ws: &'a Workspace,
    by_run: FxHashMap<RunId, FxHashMap<FindingRef, Event>>,
}

impl RoutineEntries<'_> {
    fn of(&mut self, finding: FindingRef) -> Result<Option<Event>> {
        if !self.by_run.contains_key(&finding.run) {
            let mut events = FxHashMap::default();
            if let Some(judgment) = judgment_of(self.ws, finding.run)? {
                for entry in self.ws.ledger()?.entries(judgment.id)? {
                    let current = entry.relation.current();
                    events.extend(current.map(|it| {
                        (it, (judgment.depth, judgment.id, judgment.snapshot.commit, entry))
                    }));
                }
            }
            self.by_run.insert(finding.run, events);
        }
        Ok(self.by_run.get(&finding.run).and_then(|events| events.get(&finding)).cloned())
    }
}
