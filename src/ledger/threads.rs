//! Reading what a judgment holds: its threads, their texts, its entries, and a thread's history.

use std::collections::{BTreeSet, HashMap, hash_map};

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::format::{EntryPage, JudgmentRecord, Live, Notable, OpenIndex, Slot, ThreadChunk};
use super::index::keys::{List, place, places_starting};
use super::queries::about;
use super::{Ledger, Problem};
use crate::model::{Entry, Judgment, RecordId, RepoPath, Stored, Thread, ThreadId};

/// A thread's notable entries with their judgments, newest first.
pub type History = Vec<(Stored<Judgment>, Entry)>;

impl Ledger {
    /// The threads that are not resolved, in the order of their places.
    pub fn live(&self, judgment: RecordId) -> Result<Vec<Thread>> {
        self.threads_in(&self.slots(judgment, &self.part(judgment)?)?)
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

    pub(super) fn slots(&self, judgment: RecordId, filed: &JudgmentRecord) -> Result<Vec<Slot>> {
        let slots = match &filed.live {
            Live::Inline(shelf) => shelf.slots(),
            Live::Shelf(id) => self.part::<OpenIndex>(*id)?.slots(),
        };
        slots.map_err(|why| self.failed_read(Problem::new(judgment, why)))
    }

    /// The records that hold a judgment's entries and live threads, apart from their text.
    pub(super) fn live_parts(
        &self,
        judgment: RecordId,
        filed: &JudgmentRecord,
    ) -> Result<Vec<RecordId>> {
        let mut parts = filed.accounts.clone();
        if let Live::Shelf(shelf) = filed.live {
            parts.push(shelf);
        }
        parts.extend(self.slots(judgment, filed)?.iter().map(|slot| slot.leaf));
        Ok(parts)
    }

    pub(super) fn threads_in(&self, slots: &[Slot]) -> Result<Vec<Thread>> {
        let ids: Vec<_> = slots.iter().map(|slot| slot.leaf).collect();
        let leaves = self.parts(&ids, |at, leaf: ThreadChunk| {
            leaf.threads(slots[at].sightings(), &|id| self.text_record(id))
        })?;
        let mut threads = Vec::with_capacity(leaves.iter().map(Vec::len).sum());
        leaves.into_iter().for_each(|leaf| threads.extend(leaf));
        Ok(threads)
    }

    /// All entries: first those with a current finding, in its order.
    pub fn entries(&self, judgment: RecordId) -> Result<Vec<Entry>> {
        let filed: JudgmentRecord = self.part(judgment)?;
        let accounts = self.parts(&filed.accounts, |_, account: EntryPage| {
            Ok((
                account.notable(&|id| self.text_record(id))?,
                account.has_routine().then_some(account),
            ))
        })?;
        let mut entries = Vec::new();
        let mut bulk = None;
        for (notable, routine) in accounts {
            entries.extend(notable.into_iter().map(|notable| notable.entry));
            bulk = bulk.or(routine);
        }
        if let Some(account) = bulk {
            let routine = account.routine(&self.threads_in(&self.slots(judgment, &filed)?)?);
            entries.extend(routine.map_err(|why| self.failed_read(Problem::new(judgment, why)))?);
        }
        entries.sort_by_key(|Entry { relation, thread, .. }| {
            (relation.current().is_none(), relation.current(), relation.prior(), *thread)
        });
        Ok(entries)
    }

    pub fn history(&self, threads: &[&Thread]) -> Result<Vec<History>> {
        let mut pages = FxHashMap::default();
        threads.iter().map(|thread| self.history_of(thread, &mut pages)).collect()
    }

    fn history_of(
        &self,
        thread: &Thread,
        pages: &mut FxHashMap<RecordId, Page>,
    ) -> Result<History> {
        let mut history = Vec::new();
        let mut visited = FxHashSet::default();
        let mut pending = Vec::from_iter(thread.event);
        while let Some(account) = pending.pop() {
            if !visited.insert(account) {
                continue;
            }
            let page = match pages.entry(account) {
                hash_map::Entry::Occupied(page) => page.into_mut(),
                hash_map::Entry::Vacant(page) => page.insert(self.page(account)?),
            };
            for notable in thread.ids().filter_map(|id| page.entries.get(&id)).flatten() {
                history.extend(page.judgment.clone().map(|it| (it, notable.entry.clone())));
                pending.extend(notable.previous);
            }
        }
        Ok(history)
    }

    fn page(&self, account: RecordId) -> Result<Page> {
        let notable = self.parts(&[account], |_, account: EntryPage| {
            account.notable(&|id| self.text_record(id))
        })?;
        let notable = notable.into_iter().flatten().filter(|it| it.entry.detail.is_some());
        let filed: Vec<Stored<JudgmentRecord>> =
            self.select(|it| it.at(List::JudgmentsByAccount.at(account)))?;
        let filed = filed.into_iter().min_by_key(|filed| filed.id);
        Ok(Page {
            judgment: filed.map(about),
            entries: notable.into_group_map_by(|notable| notable.entry.thread),
        })
    }

    /// The files in which threads with an id that starts with these digits were resolved, on any
    /// line. They tell `closed` where to look first.
    pub fn resolved_paths(&self, digits: &str) -> Result<BTreeSet<RepoPath>> {
        let Some(places) = places_starting(digits) else { return Ok(BTreeSet::new()) };
        let accounts: Vec<Stored<EntryPage>> =
            self.select(|tables| tables.within(List::Resolutions, places.clone(), None))?;
        let resolved: Vec<_> =
            accounts.iter().map(|it| it.resolutions()).flatten_ok().try_collect()?;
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
        for filed in judgments {
            let mut slots = self.slots(filed.id, &filed)?;
            slots.retain(|slot| visited.insert(slot.leaf));
            slots.extend(self.closed_slots([&filed.closed], |id| Ok(visited.insert(id)))?);
            let is_meant = |it: &Thread| it.ids().any(|id| id.to_string().starts_with(&digits));
            found.extend(
                self.threads_in(&slots)?.into_iter().filter(is_meant).map(|it| (filed.id, it)),
            );
        }
        Ok(found.into_iter().unique_by(|(_, thread)| thread.id()).collect())
    }
}

/// An account's notable entries by thread.
struct Page {
    /// `None` if it is among the problems.
    judgment: Option<Stored<Judgment>>,
    entries: HashMap<ThreadId, Vec<Notable>>,
}
