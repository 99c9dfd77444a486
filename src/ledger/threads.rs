//! Reading what a judgment holds: its threads, their texts, its entries, and a thread's history.

use std::collections::{BTreeSet, HashMap, hash_map};

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::format::{
    EntryPage, JudgmentRecord, Live, Notable, OpenIndex, ResolvedNode, ResolvedSet, Slot,
    ThreadChunk,
};
use super::index::keys::{List, place, places_starting};
use super::queries::about;
use super::{Ledger, Problem};
use crate::model::{Entry, Judgment, RecordId, RepoPath, Stored, Thread, ThreadId};

/// A thread's notable entries with their judgments, newest first.
pub type ThreadHistory = Vec<(Stored<Judgment>, Entry)>;

impl Ledger {
    /// The threads that are not resolved, in the order of their places.
    pub fn live(&self, judgment: RecordId) -> Result<Vec<Thread>> {
        self.live_except(judgment, &[])
    }

    /// The resolved threads that are on these paths or on none, and those that were fixed in a file
    /// other than their own. `None` asks for all of them.
    pub fn closed(
        &self,
        judgment: RecordId,
        paths: Option<&BTreeSet<RepoPath>>,
    ) -> Result<Vec<Thread>> {
        self.closed_in(&self.part::<JudgmentRecord>(judgment)?.closed, paths)
    }

    /// The resolved threads of a judgment that `other` may not hold in the same form. The work grows
    /// with what the two have resolved apart.
    pub fn closed_apart(&self, judgment: RecordId, other: Option<RecordId>) -> Result<Vec<Thread>> {
        let closed = |id| self.part::<JudgmentRecord>(id).map(|it| it.closed);
        let mut pairs =
            vec![(closed(judgment)?, other.map(closed).transpose()?.unwrap_or_default())];
        let mut threads = Vec::new();
        while let Some(pair) = pairs.pop() {
            match pair {
                (ours, theirs) if ours == theirs => {}
                (ResolvedSet::Node(ours), ResolvedSet::Node(theirs)) => {
                    let (ours, mut theirs) =
                        (self.part::<ResolvedNode>(ours)?, self.part::<ResolvedNode>(theirs)?);
                    let paired =
                        |(digit, part)| (part, theirs.parts.remove(&digit).unwrap_or_default());
                    pairs.extend(ours.parts.into_iter().map(paired));
                }
                (ours, _) => threads.extend(self.closed_in(&ours, None)?),
            }
        }
        Ok(threads)
    }

    pub(super) fn slots(&self, judgment: RecordId, stored: &JudgmentRecord) -> Result<Vec<Slot>> {
        let slots = match &stored.live {
            Live::Inline(open_index) => open_index.slots(),
            Live::Record(id) => self.part::<OpenIndex>(*id)?.slots(),
        };
        slots.map_err(|why| self.failed_read(Problem::new(judgment, why)))
    }

    /// The records that hold a judgment's entries and live threads, apart from their text.
    pub(super) fn live_parts(
        &self,
        judgment: RecordId,
        stored: &JudgmentRecord,
    ) -> Result<Vec<RecordId>> {
        let mut parts = stored.entry_pages.clone();
        if let Live::Record(open_index) = stored.live {
            parts.push(open_index);
        }
        parts.extend(self.slots(judgment, stored)?.iter().map(|slot| slot.chunk));
        Ok(parts)
    }

    pub(super) fn threads_by_chunk(&self, slots: &[Slot]) -> Result<Vec<Vec<Thread>>> {
        let ids: Vec<_> = slots.iter().map(|slot| slot.chunk).collect();
        self.parts(&ids, |at, chunk: ThreadChunk| {
            chunk.threads(slots[at].sightings(), &|id| self.text_record(id))
        })
    }

    pub(super) fn threads_in(&self, slots: &[Slot]) -> Result<Vec<Thread>> {
        let chunks = self.threads_by_chunk(slots)?;
        let mut threads = Vec::with_capacity(chunks.iter().map(Vec::len).sum());
        chunks.into_iter().for_each(|chunk| threads.extend(chunk));
        Ok(threads)
    }

    /// All entries: first those with a current finding, in its order.
    pub fn entries(&self, judgment: RecordId) -> Result<Vec<Entry>> {
        let stored: JudgmentRecord = self.part(judgment)?;
        let entry_pages = self.parts(&stored.entry_pages, |_, page: EntryPage| {
            Ok((page.notable(&|id| self.text_record(id))?, page.has_routine().then_some(page)))
        })?;
        let mut entries = Vec::new();
        let mut bulk = None;
        for (notable, routine) in entry_pages {
            entries.extend(notable.into_iter().map(|notable| notable.entry));
            bulk = bulk.or(routine);
        }
        if let Some(page) = bulk {
            let routine = page.routine(&self.threads_in(&self.slots(judgment, &stored)?)?);
            entries.extend(routine.map_err(|why| self.failed_read(Problem::new(judgment, why)))?);
        }
        entries.sort_by_key(|Entry { relation, thread, .. }| {
            (relation.current().is_none(), relation.current(), relation.prior(), *thread)
        });
        Ok(entries)
    }

    pub fn history(&self, threads: &[&Thread]) -> Result<Vec<ThreadHistory>> {
        let mut pages = FxHashMap::default();
        threads.iter().map(|thread| self.history_of(thread, &mut pages)).collect()
    }

    fn history_of(
        &self,
        thread: &Thread,
        pages: &mut FxHashMap<RecordId, NotableEntries>,
    ) -> Result<ThreadHistory> {
        let mut history = Vec::new();
        let mut visited = FxHashSet::default();
        let mut pending = Vec::from_iter(thread.event);
        while let Some(page) = pending.pop() {
            if !visited.insert(page) {
                continue;
            }
            let on_page = match pages.entry(page) {
                hash_map::Entry::Occupied(known) => known.into_mut(),
                hash_map::Entry::Vacant(unknown) => unknown.insert(self.notable_entries(page)?),
            };
            for notable in thread.ids().filter_map(|id| on_page.entries.get(&id)).flatten() {
                history.extend(on_page.judgment.clone().map(|it| (it, notable.entry.clone())));
                pending.extend(notable.previous);
            }
        }
        Ok(history)
    }

    fn notable_entries(&self, page: RecordId) -> Result<NotableEntries> {
        let notable =
            self.parts(&[page], |_, page: EntryPage| page.notable(&|id| self.text_record(id)))?;
        let notable = notable.into_iter().flatten().filter(|it| it.entry.detail.is_some());
        let stored: Vec<Stored<JudgmentRecord>> =
            self.select(|it| it.at(List::JudgmentsByAccount.at(page)))?;
        let stored = stored.into_iter().min_by_key(|stored| stored.id);
        Ok(NotableEntries {
            judgment: stored.map(about),
            entries: notable.into_group_map_by(|notable| notable.entry.thread),
        })
    }

    /// The files in which threads with an id that starts with these digits were resolved, on any
    /// line. They tell `closed` where to look first.
    pub fn resolved_paths(&self, digits: &str) -> Result<BTreeSet<RepoPath>> {
        let Some(places) = places_starting(digits) else { return Ok(BTreeSet::new()) };
        let entry_pages: Vec<Stored<EntryPage>> =
            self.select(|tables| tables.within(List::Resolutions, places.clone(), None))?;
        let resolved: Vec<_> =
            entry_pages.iter().map(|it| it.resolutions()).flatten_ok().try_collect()?;
        let meant = resolved.into_iter().filter(|(thread, _)| places.contains(&place(thread)));
        Ok(meant.flat_map(|(_, paths)| paths).collect())
    }

    /// The threads on any line with an id that starts with these digits, each once, and with the
    /// judgment that it is taken from. This reads every thread, so it comes last in a search.
    pub fn locate(&self, digits: &str) -> Result<Vec<(RecordId, Thread)>> {
        let digits = digits.to_ascii_lowercase();
        let mut judgments = self.latest(None)?;
        judgments.sort_by_key(|it| std::cmp::Reverse((it.about.depth, it.id)));
        let mut visited = FxHashSet::default();
        let mut found = Vec::new();
        for stored in judgments {
            let mut slots = self.slots(stored.id, &stored)?;
            slots.retain(|slot| visited.insert(slot.chunk));
            slots.extend(self.closed_slots([&stored.closed], |id| Ok(visited.insert(id)))?);
            let is_meant = |it: &Thread| it.ids().any(|id| id.to_string().starts_with(&digits));
            found.extend(
                self.threads_in(&slots)?.into_iter().filter(is_meant).map(|it| (stored.id, it)),
            );
        }
        Ok(found.into_iter().unique_by(|(_, thread)| thread.id()).collect())
    }
}

/// An entry page's notable entries by thread.
struct NotableEntries {
    /// `None` if it is among the problems.
    judgment: Option<Stored<Judgment>>,
    entries: HashMap<ThreadId, Vec<Notable>>,
}
