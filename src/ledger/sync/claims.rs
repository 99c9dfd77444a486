//! Which text may leave with a judgment that is published. What was written about a snapshot that
//! the remote lacks goes only for threads that live on in one that it has.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::selection::Selection;
use crate::ledger::By;
use crate::ledger::format::{Abridged, Abridgement, EntryPage, JudgmentRecord, Texts, stored_at};
use crate::ledger::index::keys::List;
use crate::ledger::judgment_writer::texts_of;
use crate::model::{Cause, Claim, Decision, Entry, RecordId, Standing, TextRef, Thread, ThreadId};

/// How far a thread is followed from a private run in search of a published sighting.
const SUCCESSORS_SEARCHED: usize = 256;

/// How much of a claim may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Extent {
    /// The thread is uncertain and was not seen again, so its code may have been discarded. A claim
    /// about a commit goes without its excerpt, quotation and edits. One about uncommitted work stays.
    Words,
    Whole,
}

#[derive(Default)]
pub struct Claims {
    /// By text record and position.
    needed: BTreeMap<RecordId, BTreeMap<u32, Extent>>,
    /// The threads that are live in the judgments now published.
    live: FxHashSet<ThreadId>,
    /// Those of them whose claims go whole.
    quoted: FxHashSet<ThreadId>,
}

impl Claims {
    /// The claims of these judgments' live threads, and then those of their entries.
    pub fn of(selection: &Selection, judgments: &[RecordId]) -> Result<Self> {
        let mut claims = Self::default();
        let ledger = selection.ledger;
        let stored = ledger.parts(judgments, |_, stored: JudgmentRecord| Ok(stored))?;
        let mut chunks = FxHashSet::default();
        for (id, stored) in judgments.iter().zip(&stored) {
            let mut slots = ledger.slots(*id, stored)?;
            slots.retain(|slot| chunks.insert(slot.chunk));
            for thread in ledger.threads_in(&slots)? {
                claims.live.extend(thread.ids());
                let is_unconfirmed = matches!(thread.standing, Standing::Uncertain { .. })
                    && stored.about.cause != Cause::Run(thread.seen.run);
                claims.quoted.extend(thread.ids().filter(|_| !is_unconfirmed));
                claims.need(
                    stored_at(&thread.text)?,
                    if is_unconfirmed { Extent::Words } else { Extent::Whole },
                );
            }
        }
        stored.iter().try_for_each(|stored| claims.gather_entries(selection, stored))?;
        Ok(claims)
    }

    pub fn live_threads(&self) -> Vec<ThreadId> {
        self.live.iter().copied().collect()
    }

    /// An entry that resolves a thread quotes it, so it goes only if the thread was published.
    fn gather_entries(&mut self, selection: &Selection, stored: &JudgmentRecord) -> Result<()> {
        let ledger = selection.ledger;
        let notable = ledger.parts(&stored.entry_pages, |_, it: EntryPage| {
            it.notable(&|id| ledger.text_record(id))
        })?;
        let entries = notable.into_iter().flatten().map(|notable| notable.entry);
        let (mut shown, ended): (Vec<Entry>, Vec<_>) =
            entries.partition(|it| self.quoted.contains(&it.thread));
        if !ended.is_empty() {
            let details = ended.iter().filter_map(|entry| entry.detail.as_ref());
            let views = details.flat_map(|detail| detail.before.iter().chain(&detail.after));
            let paths = views.filter_map(|view| view.path.clone()).collect();
            let ids: FxHashSet<_> = ended.iter().map(|entry| entry.thread).collect();
            let mut threads = selection.ledger.closed_in(&stored.closed, Some(&paths))?;
            threads.retain(|thread| thread.ids().any(|id| ids.contains(&id)));
            let published: FxHashSet<_> =
                self.published(selection, threads)?.iter().flat_map(Thread::ids).collect();
            shown.extend(ended.into_iter().filter(|entry| published.contains(&entry.thread)));
        }
        for text in shown.iter_mut().flat_map(texts_of) {
            self.need(stored_at(text)?, Extent::Whole);
        }
        Ok(())
    }

    fn need(&mut self, TextRef(record, position): TextRef, extent: Extent) {
        let known = self.needed.entry(record).or_default().entry(position).or_insert(extent);
        *known = extent.max(*known);
    }

    /// Those of `threads` whose claims the remote has, is about to have, or had before a purge.
    fn published(&self, selection: &Selection, threads: Vec<Thread>) -> Result<Vec<Thread>> {
        let state = selection.ledger.state();
        let placed: Vec<_> =
            threads.into_iter().map(|it| anyhow::Ok((stored_at(&it.text)?, it))).try_collect()?;
        let mut published = Vec::new();
        for (record, threads) in placed.into_iter().into_group_map_by(|(at, _)| at.0) {
            let there = OnRemote::of(selection, record)?;
            let is_needed = |at: &TextRef| {
                self.needed.get(&record).is_some_and(|it| it.get(&at.1) == Some(&Extent::Whole))
            };
            let was_there = |at: &TextRef| there.has_copy() && state.purged.covers(*at);
            let is_published = |at: &TextRef| there.has(at.1) || is_needed(at) || was_there(at);
            published.extend(threads.into_iter().filter(|(at, _)| is_published(at)).map(|it| it.1));
        }
        Ok(published)
    }

    /// Whether the remote knows the thread that a decision is about. Its reason may quote that.
    pub fn shows_thread_of(&self, selection: &Selection, decision: &Decision) -> Result<bool> {
        if self.live.contains(&decision.thread) {
            return Ok(true);
        }
        let ledger = selection.ledger;
        let mut pending = ledger.judgments(By::Run(decision.finding.run))?;
        let mut visited = FxHashSet::default();
        while let Some(judgment) = pending.pop().filter(|_| visited.len() < SUCCESSORS_SEARCHED) {
            if !visited.insert(judgment.id) || !selection.shares(judgment.id)? {
                continue;
            }
            let mut threads = ledger.live(judgment.id)?;
            threads.retain(|it| it.seen == decision.finding || it.ids().contains(&decision.thread));
            if threads.is_empty() {
                continue;
            }
            let mut has_shared_successor = false;
            for by in [By::Superseding(judgment.id), By::Following(judgment.id)] {
                for successor in ledger.judgments(by)? {
                    has_shared_successor |= selection.shares(successor.id)?;
                    pending.push(successor);
                }
            }
            // If no shared judgment rests on it, it went because its own commit is public.
            if !has_shared_successor || !self.published(selection, threads)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Sends each text record whose claims are all needed, and abridged copies of the others.
    pub fn send(self, selection: &mut Selection) -> Result<()> {
        for (record, mut positions) in self.needed {
            let there = OnRemote::of(selection, record)?;
            positions.retain(|position, _| !there.has(*position));
            if positions.is_empty() {
                continue;
            }
            let versions = selection.ledger.read_versions(&[record], |_, it: Vec<Texts>| Ok(it))?;
            let Some(mut texts) = versions.into_iter().flatten().reduce(Texts::union) else {
                continue;
            };
            let whole = texts.clone();
            for (position, claim) in (0..).zip(&mut texts.claims) {
                *claim = claim.take().and_then(|claim| match positions.get(&position)? {
                    Extent::Whole => Some(claim),
                    Extent::Words if whole.snapshot.dirty => None,
                    Extent::Words => Some(
                        Claim {
                            edits: Vec::new(),
                            excerpt: None,
                            quote: None,
                            scope: None,
                            ..Claim::clone(&claim)
                        }
                        .into(),
                    ),
                });
            }
            if texts == whole {
                selection.send_id(record)?;
            } else if texts.claims.iter().any(Option::is_some) {
                selection.send_copy(record, Abridgement::Text(Box::new(texts)))?;
            }
        }
        Ok(())
    }
}

/// How much of a text record the remote has, or is about to.
enum OnRemote {
    Whole,
    Copies(Vec<Texts>),
}

impl OnRemote {
    fn of(selection: &Selection, record: RecordId) -> Result<Self> {
        if selection.shares(record)? {
            return Ok(Self::Whole);
        }
        let rows = selection.ledger.ask(|tables| tables.at(List::Copies.at(record)))?;
        let ids = selection.shared_among(&rows)?.iter().map(|row| row.listing.id).collect_vec();
        let copies = selection.ledger.parts(&ids, |_, abridged: Abridged| match abridged.copy {
            Abridgement::Text(texts) if abridged.of == record => Ok(Some(*texts)),
            _ => Ok(None),
        })?;
        Ok(Self::Copies(copies.into_iter().flatten().collect()))
    }

    fn has(&self, position: u32) -> bool {
        match self {
            Self::Whole => true,
            Self::Copies(copies) => copies.iter().any(|copy| copy.claim(position).is_some()),
        }
    }

    fn has_copy(&self) -> bool {
        !matches!(self, Self::Copies(copies) if copies.is_empty())
    }
}
