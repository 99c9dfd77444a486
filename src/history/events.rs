//! What has happened to a thread.

use std::collections::hash_map;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::judgment_of;
use crate::model::{
    Detail, Entry, FindingRef, Judgment, ListedEntry, ListedEvent, ListedSide, RecordId, Relation,
    RunId, Snapshot, Stored, Text, Thread, View,
};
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

/// Finds what has happened to threads. Each run's judgment is read once.
pub struct Histories<'a> {
    ws: &'a Workspace,
    by_run: FxHashMap<RunId, Option<Sightings>>,
}

/// A run's judgment, and the entries of its findings in their order.
type Sightings = (Stored<Judgment>, Vec<Entry>);

impl<'a> Histories<'a> {
    pub fn new(ws: &'a Workspace) -> Self {
        Self { ws, by_run: FxHashMap::default() }
    }

    /// Each thread's first finding, its notable entries and its latest sighting, oldest first.
    pub fn of(&mut self, threads: &[&Thread]) -> Result<Vec<Vec<ListedEvent>>> {
        let ws = self.ws;
        let mut histories = Vec::new();
        for (thread, notable) in threads.iter().zip(ws.ledger()?.history(threads)?) {
            let notable = notable.into_iter().rev();
            let mut events =
                notable.map(|(judgment, entry)| Event::new(&judgment, entry)).collect_vec();
            for finding in [thread.first, thread.seen] {
                if !events.iter().any(|event| event.entry.relation.current() == Some(finding)) {
                    events.extend(self.sighting(finding)?);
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
        let history =
            |events: Vec<Event>| events.into_iter().zip(&mut entries).map(listed).collect();
        Ok(histories.into_iter().map(history).collect())
    }

    /// A finding's own entry, which a history leaves out if it is routine.
    fn sighting(&mut self, finding: FindingRef) -> Result<Option<Event>> {
        let sightings = match self.by_run.entry(finding.run) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(unknown) => unknown.insert(sightings_in(self.ws, finding.run)?),
        };
        Ok(sightings.as_ref().and_then(|(judgment, entries)| {
            let at =
                entries.binary_search_by_key(&Some(finding), |it| it.relation.current()).ok()?;
            Some(Event::new(judgment, entries[at].clone()))
        }))
    }
}

fn sightings_in(ws: &Workspace, run: RunId) -> Result<Option<Sightings>> {
    let Some(judgment) = judgment_of(ws, run)? else { return Ok(None) };
    let mut entries = ws.ledger()?.entries(judgment.id)?;
    entries.retain(|entry| entry.relation.current().is_some());
    entries.shrink_to_fit();
    Ok(Some((judgment, entries)))
}

pub fn listed_entries(ws: &Workspace, mut entries: Vec<Entry>) -> Result<Vec<ListedEntry>> {
    let details = entries.iter_mut().filter_map(|entry| entry.detail.as_deref_mut());
    ws.ledger()?.read_texts(details.flat_map(|Detail { before, after, remark, .. }| {
        before.iter_mut().chain(after).map(|view| &mut view.text).chain(remark)
    }))?;
    Ok(entries.into_iter().map(listed_entry).collect_vec())
}

fn listed_entry(Entry { thread, relation, evidence, detail }: Entry) -> ListedEntry {
    let Detail { before, after, remark, candidates, decisions } =
        detail.map(|it| *it).unwrap_or_default();
    let side = |View { path, line, text }: View| {
        let claim = text.claim();
        ListedSide { title: claim.title.clone(), path, line, excerpt: claim.excerpt.clone() }
    };
    let remark_text = |text: Text| {
        let claim = text.claim();
        [Some(&claim.title), claim.quote.as_ref()].into_iter().flatten().join("\n")
    };
    let is_uncertain =
        matches!(relation, Relation::UncertainCurrent { .. } | Relation::UncertainPrior { .. });
    ListedEntry {
        relation: relation.kind(),
        thread,
        prior: relation.prior(),
        current: relation.current(),
        evidence,
        candidates: is_uncertain.then_some(candidates),
        before: before.map(side),
        after: after.map(side),
        remark: remark.map(remark_text),
        decisions,
    }
}

/// A judgment's entries in order. A plain new finding is stored without a view, as its thread holds all of it.
pub fn with_views(ws: &Workspace, judgment: RecordId) -> Result<Vec<Entry>> {
    let mut entries = ws.ledger()?.entries(judgment)?;
    let is_bare = |entry: &&mut Entry| {
        matches!(entry.relation, Relation::New { .. }) && entry.detail.is_none()
    };
    let mut bare = entries.iter_mut().filter(is_bare).peekable();
    if bare.peek().is_some() {
        let threads = ws.ledger()?.live(judgment)?.into_iter();
        let threads: FxHashMap<_, _> = threads.map(|thread| (thread.seen, thread)).collect();
        for entry in bare {
            let thread = entry.relation.current().and_then(|current| threads.get(&current));
            let after = thread.map(|it| View {
                path: it.path().cloned(),
                line: it.line(),
                text: it.text.clone(),
            });
            entry.detail = Some(Box::new(Detail { after, ..Detail::default() }));
        }
    }
    entries.sort_by_key(|entry| {
        (entry.relation.current().is_none(), entry.relation.current(), entry.relation.prior())
    });
    Ok(entries)
}
