//! Taking out what should never have been stored. A purge is a record too, so it reaches every
//! clone, and every sync applies it again to whatever an older clone has brought back.

use anyhow::{Result, ensure};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::append::AppendLock;
use super::format::{self, Abridged, Encoded, Identity, Listing, Purge, stored_at};
use super::index::keys::{List, places_starting};
use super::judgment_writer::texts_of;
use super::rewrite::{Replacements, Unreadable};
use super::{By, Ledger, Problem};
use crate::model::{FindingId, FindingRef, RecordId, Run, RunId};
use crate::repo::storage::Objects;
use crate::text::hinted;

impl Ledger {
    /// The text of one finding of a run, or else all text of the run and its judgment.
    pub fn text_of(&self, run: RunId, finding: Option<FindingId>) -> Result<Purge> {
        let is_meant =
            |it: FindingRef| it.run == run && finding.is_none_or(|only| only == it.finding);
        let mut purge = Purge::default();
        for judgment in self.judgments(By::Run(run))? {
            let mut entries = self.entries(judgment.id)?;
            entries.retain(|entry| {
                finding.is_none() || entry.relation.current().is_some_and(is_meant)
            });
            let threads = self.live(judgment.id)?.into_iter().filter(|it| is_meant(it.seen));
            let texts = threads
                .map(|it| it.text)
                .chain(entries.iter_mut().flat_map(texts_of).map(|it| it.clone()));
            purge.claims.extend(texts.map(|text| stored_at(&text)).collect::<Result<Vec<_>>>()?);
        }
        // A recheck may have copied a claim, to give it today's excerpt.
        for recheck in self.rechecks()? {
            let mut entries = self.entries(recheck.id)?;
            entries.retain(|entry| entry.relation.prior().is_some_and(is_meant));
            for text in entries.iter_mut().flat_map(texts_of) {
                purge.claims.insert(stored_at(text)?);
            }
        }
        if finding.is_none() {
            let stored = self.select::<Run>(|tables| tables.at(List::RunsById.at(run)))?;
            purge.records.extend(stored.iter().filter(|it| it.record.id == run).map(|it| it.id));
        }
        Ok(purge)
    }

    /// Every claim, reason and cause in which `needle` occurs. A record that cannot be searched is
    /// among the `problems` from then on.
    pub fn text_containing(&self, needle: &str) -> Result<Purge> {
        let quoted = serde_json::to_string(needle)?;
        let escaped = &quoted[1..quoted.len() - 1];
        let search = |objects: &mut Objects, listing: &Listing| -> Result<Option<Purge>> {
            let bytes = objects.blob(listing.blob)?;
            if memchr::memmem::find(&bytes, escaped.as_bytes()).is_none() {
                return Ok(None);
            }
            Ok(Abridged::read(listing, &bytes)?.map(|record| record.holding(needle)))
        };
        let found = self.read_each(&self.listings()?, |objects, listing| {
            search(objects, listing).map_err(|why| self.note(Problem::new(listing.id, why)))
        });
        Ok(found.into_iter().flatten().flatten().collect())
    }

    /// For each record whose id starts with these digits, a purge of its text. One that cannot be
    /// read is dropped whole.
    pub fn records_starting(&self, digits: &str) -> Result<Vec<Purge>> {
        let Some(places) = places_starting(digits) else { return Ok(Vec::new()) };
        let rows = self.ask(|tables| tables.within(List::Records, places.clone(), Some(100)))?;
        let mut listings = rows.into_iter().map(|row| row.listing).collect_vec();
        listings.retain(|it| it.id.to_string().starts_with(&digits.to_ascii_lowercase()));
        let by_id =
            listings.into_iter().into_group_map_by(|listing| listing.id).into_iter().sorted();
        let purge = |(id, listings): (RecordId, Vec<Listing>)| {
            let unreadable = self.unreadable_among(&listings);
            match unreadable.is_empty() {
                true => Ok(Purge { records: [id].into(), ..Purge::default() }),
                false => self.dropping(unreadable.into_iter().map(|it| it.listing)),
            }
        };
        by_id.map(purge).collect()
    }

    /// How many stored records this purge would change.
    pub fn reach_of(&self, purge: &Purge) -> Result<usize> {
        Ok(self.replacements(purge)?.len())
    }

    /// Records the purge, and rewrites this clone's ledger without what it names.
    pub fn purge(&self, purge: &Purge) -> Result<()> {
        let mut writer = self.lock()?;
        writer.add_own(purge, None, "")?;
        writer.flush("Purge review records")?;
        self.drop_purged_under(&writer.lock).map(drop)
    }

    /// Rewrites the history if it holds anything that was purged, and returns what that was.
    pub(super) fn drop_purged(&self) -> Result<FxHashSet<Identity>> {
        if self.replacements(&self.state().purged)?.is_empty() {
            return Ok(FxHashSet::default());
        }
        self.drop_purged_under(&self.lock()?.lock)
    }

    fn drop_purged_under(&self, lock: &AppendLock) -> Result<FxHashSet<Identity>> {
        let replacements = self.replacements(&self.state().purged)?;
        if !replacements.is_empty() {
            self.rewrite(lock, &replacements, Unreadable::Fail)?;
            let hint = "wait for other git commands to end, then run `git review doctor`";
            let is_gone = self.reach_of(&self.state().purged)? == 0;
            ensure!(is_gone, hinted("cannot delete the refs that reach purged text", hint));
        }
        Ok(replacements.into_keys().collect())
    }

    fn replacements(&self, purge: &Purge) -> Result<Replacements> {
        let targets = purge.targets();
        if targets.is_empty() {
            return Ok(Replacements::default());
        }
        let rows: Vec<_> = self.ask(|tables| {
            let both =
                targets.iter().flat_map(|&id| [tables.named(id), tables.at(List::Copies.at(id))]);
            both.flatten_ok().collect()
        })?;
        let replaced = self.read_each(&rows, |objects, row| {
            let identity = row.listing.identity();
            if purge.dropped.contains(&identity) {
                return Ok(Some((identity, None)));
            }
            // What cannot be read is a problem already, and is scrubbed when a fetch brings it.
            let Ok(bytes) = objects.blob(row.listing.blob) else { return Ok(None) };
            Ok(scrubbed(&row.listing, &bytes, purge)?.map(|copy| (identity, Some(copy))))
        });
        replaced.into_iter().flatten_ok().collect()
    }

    pub(super) fn listings(&self) -> Result<Vec<Listing>> {
        Ok(self.ask(|tables| tables.arrived_after(0))?.into_iter().map(|row| row.listing).collect())
    }

    /// A purge that drops these records and those that cannot be read without them.
    pub(super) fn dropping(&self, unreadable: impl IntoIterator<Item = Listing>) -> Result<Purge> {
        let mut dropped: FxHashSet<_> = unreadable.into_iter().map(|it| it.identity()).collect();
        let incomplete = self.incomplete(&self.listings()?, &dropped)?;
        dropped.extend(incomplete.iter().map(|(listing, _)| listing.identity()));
        Ok(Purge { dropped: dropped.into_iter().collect(), ..Purge::default() })
    }
}

/// The abridged copy that replaces a record, if the purge takes anything out of it.
fn scrubbed(listing: &Listing, bytes: &[u8], purge: &Purge) -> Result<Option<Encoded>> {
    let Ok(Some(whole)) = Abridged::read(listing, bytes) else { return Ok(None) };
    let mut abridged = whole.clone();
    abridged.scrub(purge);
    (abridged != whole)
        .then(|| format::encode(&abridged, None, "", listing.blob.kind()))
        .transpose()
}
