//! A long list of live threads in sections of whole files, so that a command can leave unread the
//! sections that its change has nothing to do with.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Ledger;
use super::format::{JudgmentRecord, Live, Slot};
use crate::model::{RecordId, RepoPath, RunId, Source, Standing, Thread};
use crate::redact::may_be_about_secret;

/// Consecutive chunks that share no file with the chunks beside them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub(super) chunks: Vec<(Slot, Outline)>,
}

/// What is remembered of a chunk.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Outline {
    first: Option<RepoPath>,
    last: Option<RepoPath>,
    /// Each after the number of threads in a row that it applies to.
    pub rows: Vec<(u32, RowKind)>,
    has_secret: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum RowKind {
    /// On a line, and last seen by the chunk's main run.
    Open,
    /// The same, but the reviewer's own filter silenced it.
    Filtered,
    /// Silenced before that run.
    Silenced,
    Other,
}

impl Outline {
    fn of(slot: &Slot, threads: &[Thread]) -> Self {
        let kind = |it: &Thread| {
            let is_main = Some(it.seen.run) == slot.run() && !it.is_by_hand();
            match (&it.standing, is_main) {
                _ if it.line().is_none() || it.names_missing_file() => RowKind::Other,
                (Standing::Open, true) => RowKind::Open,
                (Standing::Suppressed, true) => RowKind::Filtered,
                (Standing::Suppressed, false) => RowKind::Silenced,
                _ => RowKind::Other,
            }
        };
        let rows = threads.iter().map(kind).dedup_with_count();
        Self {
            first: threads.first().and_then(Thread::path).cloned(),
            last: threads.last().and_then(Thread::path).cloned(),
            rows: rows.map(|(count, kind)| (count as u32, kind)).collect(),
            has_secret: threads.iter().any(points_at_secret),
        }
    }
}

/// A text that this clone lacks may arrive later, so it counts.
fn points_at_secret(thread: &Thread) -> bool {
    thread.place.as_ref().is_some_and(|place| place.source == Source::Withheld)
        && (thread.text.is_unread() || {
            let claim = thread.text.claim();
            may_be_about_secret(claim.rule.as_deref(), &claim.title)
        })
}

impl Section {
    pub fn chunks(&self) -> impl Iterator<Item = RecordId> {
        self.chunks.iter().map(|(slot, _)| slot.chunk)
    }

    pub fn first_path(&self) -> Option<&RepoPath> {
        self.chunks.first()?.1.first.as_ref()
    }

    /// Whether one of these sorted paths is among its files, or would come between two of them.
    pub fn spans_any(&self, paths: &[Option<&RepoPath>]) -> bool {
        let last = self.chunks.last().and_then(|(_, it)| it.last.as_ref());
        let next = paths.get(paths.partition_point(|path| *path < self.first_path()));
        next.is_some_and(|path| *path <= last)
    }

    /// Whether each thread is simply open on a line, or simply suppressed.
    pub fn is_plain(&self) -> bool {
        self.count(RowKind::Other) == 0
    }

    /// The number of its first finding, if all are consecutive findings of `run`.
    pub fn first_finding_of(&self, run: RunId) -> Option<u32> {
        let spans = || self.chunks.iter().flat_map(|(slot, _)| slot.spans());
        let first = spans().map(|(first, _)| *first).min()?;
        let end = spans().map(|(first, count)| first.saturating_add(*count)).max()?;
        let is_of_run = self.chunks.iter().all(|(slot, _)| slot.run() == Some(run));
        (is_of_run && end - first == self.findings()).then_some(first)
    }

    pub fn findings(&self) -> u32 {
        self.count(RowKind::Open) + self.filtered()
    }

    /// How many of those findings the reviewer's own filter silenced.
    pub fn filtered(&self) -> u32 {
        self.count(RowKind::Filtered)
    }

    fn count(&self, kind: RowKind) -> u32 {
        let rows = self.chunks.iter().flat_map(|(_, outline)| &outline.rows);
        rows.filter(|row| row.1 == kind).map(|row| row.0).sum()
    }
}

impl Ledger {
    /// In the order of their paths. A short list has none, and is always read whole.
    pub fn sections(&self, judgment: RecordId) -> Result<Vec<Section>> {
        let stored: JudgmentRecord = self.part(judgment)?;
        if matches!(stored.live, Live::Inline(_)) {
            return Ok(Vec::new());
        }
        let (slots, key) =
            (self.slots(judgment, &stored)?, format!("outlines {}", stored.about.reviewer));
        let outline = |slot: &Slot, threads: Vec<Thread>| Ok(Outline::of(slot, &threads));
        let mut outlines = self.summaries(&key, "", &slots.iter().collect_vec(), outline)?;
        let mut sections: Vec<Section> = Vec::new();
        for chunk in slots.into_iter().filter_map(|it| Some((outlines.remove(&it.chunk)?, it))) {
            let (outline, slot) = chunk;
            let shares_file = |section: &&mut Section| {
                section.chunks.last().is_some_and(|(_, before)| before.last >= outline.first)
            };
            match sections.last_mut().filter(shares_file) {
                Some(section) => section.chunks.push((slot, outline)),
                None => sections.push(Section { chunks: vec![(slot, outline)] }),
            }
        }
        Ok(sections)
    }

    /// The chunks of a judgment's live threads.
    pub fn chunks(&self, judgment: RecordId) -> Result<FxHashSet<RecordId>> {
        Ok(self.slots(judgment, &self.part(judgment)?)?.iter().map(|it| it.chunk).collect())
    }

    /// Like `live`, without the threads of these sections.
    pub fn live_except(&self, judgment: RecordId, unread: &[Section]) -> Result<Vec<Thread>> {
        let unread: FxHashSet<_> = unread.iter().flat_map(Section::chunks).collect();
        let mut slots = self.slots(judgment, &self.part(judgment)?)?;
        slots.retain(|slot| !unread.contains(&slot.chunk));
        self.threads_in(&slots)
    }

    pub fn threads_of(&self, section: &Section) -> Result<Vec<Thread>> {
        self.threads_in(&section.chunks.iter().map(|(slot, _)| slot.clone()).collect_vec())
    }

    /// The live threads that may tell where a secret is.
    pub fn secret_pointers(&self, judgment: RecordId) -> Result<Vec<Thread>> {
        let mut others = self.sections(judgment)?;
        others.iter_mut().for_each(|it| it.chunks.retain(|(_, outline)| !outline.has_secret));
        let mut threads = self.live_except(judgment, &others)?;
        threads.retain(points_at_secret);
        Ok(threads)
    }

    /// What `summarise` makes of the threads of each chunk. The answers are remembered under `key`
    /// for as long as `state` stays the same.
    pub fn chunk_summaries<T: Serialize + DeserializeOwned>(
        &self,
        (key, state): (&str, &str),
        sections: &[Section],
        summarise: impl Fn(Vec<Thread>) -> Result<T>,
    ) -> Result<FxHashMap<RecordId, T>> {
        let slots = sections.iter().flat_map(|it| &it.chunks).map(|(slot, _)| slot).collect_vec();
        self.summaries(key, state, &slots, |_, threads| summarise(threads))
    }

    fn summaries<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        state: &str,
        slots: &[&Slot],
        summarise: impl Fn(&Slot, Vec<Thread>) -> Result<T>,
    ) -> Result<FxHashMap<RecordId, T>> {
        let memo = self.named_memo(key, state);
        let mut known: Vec<(RecordId, T)> = memo.get().unwrap_or_default();
        let ids: FxHashSet<_> = known.iter().map(|(id, _)| *id).collect();
        let missing = slots.iter().filter(|it| !ids.contains(&it.chunk)).copied().cloned();
        let missing = missing.collect_vec();
        if !missing.is_empty() {
            for (slot, threads) in missing.iter().zip(self.threads_by_chunk(&missing)?) {
                known.push((slot.chunk, summarise(slot, threads)?));
            }
            // The latest of the others stay, for the branches that were read before.
            let wanted: FxHashSet<_> = slots.iter().map(|it| it.chunk).collect();
            known.sort_by_key(|(id, _)| wanted.contains(id));
            known.drain(..known.len().saturating_sub(slots.len() + slots.len() / 2 + 64));
            memo.set(&known);
        }
        Ok(known.into_iter().collect())
    }
}
