//! Collecting new records, which are then appended together or not at all.

use anyhow::Result;
use rayon::prelude::*;

use super::Ledger;
use super::append::{AppendLock, Draft};
use super::format::{self, Body, Encoded, Listing, Salt};
use crate::model::{Correction, Decision, FixLoop, RecordId, Rename, Run};
use crate::repo::storage::Batch;

/// Holds the append lock. Dropping it writes nothing.
pub struct Writer<'a> {
    ledger: &'a Ledger,
    pub(super) lock: AppendLock,
    batch: Batch,
    drafts: Vec<Draft>,
    listings: Vec<Listing>,
    /// Whether every clone would make the same commit.
    pub(super) only_joins: bool,
}

#[derive(Clone, Copy)]
pub struct Encoder(gix::hash::Kind);

impl Encoder {
    pub fn encode(self, body: &impl Body, salt: Option<&Salt>, series: &str) -> Result<Encoded> {
        format::encode(body, salt, series, self.0)
    }
}

impl Ledger {
    /// Takes the append lock and then refreshes, so what is read while it is held is current.
    pub fn lock(&self) -> Result<Writer<'_>> {
        let lock = AppendLock::take(&self.repo)?;
        self.refresh()?;
        let batch = Batch::new(self.hash());
        Ok(Writer { ledger: self, lock, batch, drafts: vec![], listings: vec![], only_joins: true })
    }
}

impl<'a> Writer<'a> {
    pub(super) fn ledger(&self) -> &'a Ledger {
        self.ledger
    }

    pub fn add_run(&mut self, run: &Run) -> Result<()> {
        self.add_own(run, Some(Salt::random()?), run.reviewer.as_str()).map(drop)
    }

    pub fn add_decision(&mut self, decision: &Decision) -> Result<RecordId> {
        self.add_own(decision, Some(Salt::random()?), "")
    }

    pub fn add_correction(&mut self, correction: &Correction) -> Result<RecordId> {
        self.add_own(correction, Some(Salt::random()?), "")
    }

    pub fn add_rename(&mut self, rename: &Rename) -> Result<RecordId> {
        self.add_own(rename, None, "")
    }

    pub fn add_fix(&mut self, fix: &FixLoop) -> Result<RecordId> {
        self.add_own(fix, None, "")
    }

    /// Adds a record that no other clone would make.
    pub(super) fn add_own(
        &mut self,
        body: &impl Body,
        salt: Option<Salt>,
        series: &str,
    ) -> Result<RecordId> {
        self.only_joins = false;
        self.add(body, salt.as_ref(), series)
    }

    pub(super) fn add(
        &mut self,
        body: &impl Body,
        salt: Option<&Salt>,
        series: &str,
    ) -> Result<RecordId> {
        let record = Encoder(self.ledger.hash()).encode(body, salt, series)?;
        let id = record.listing.id;
        self.stage(vec![record])?;
        Ok(id)
    }

    /// Adds the record that `encode` makes of each item, on all cores if there are many.
    pub(super) fn add_each<T: Sync, R: Send>(
        &mut self,
        items: &[T],
        encode: impl Fn(&T, Encoder) -> Result<(Encoded, R)> + Sync,
    ) -> Result<Vec<(RecordId, R)>> {
        let encoder = Encoder(self.ledger.hash());
        let made: Result<Vec<_>> = match items.len() {
            0..16 => items.iter().map(|item| encode(item, encoder)).collect(),
            _ => items.par_iter().map(|item| encode(item, encoder)).collect(),
        };
        let (records, rest): (Vec<_>, Vec<_>) = made?.into_iter().unzip();
        let ids: Vec<_> = records.iter().map(|record| record.listing.id).collect();
        self.stage(records)?;
        Ok(ids.into_iter().zip(rest).collect())
    }

    /// Keeps those records that the ledger does not hold yet.
    pub(super) fn stage(&mut self, records: Vec<Encoded>) -> Result<()> {
        let held: Vec<bool> = self.ledger.ask(|tables| {
            records
                .iter()
                .map(|record| Ok(tables.find(&record.listing.identity())?.is_some()))
                .collect()
        })?;
        let mut staged = self.ledger.staged.lock();
        for (position, record) in records.into_iter().enumerate() {
            if held.get(position) != Some(&true) && !staged.contains_key(&record.listing.id) {
                self.batch.add_blob(record.listing.blob, record.bytes.clone());
                self.listings.push(record.listing.clone());
                staged.insert(record.listing.id, record);
            }
        }
        Ok(())
    }

    /// Makes what was added so far a commit of its own. Nothing is written before `commit`, so
    /// this builds a long history at the price of one append.
    pub fn checkpoint(&mut self, summary: &str) -> Result<()> {
        let only_joins = std::mem::replace(&mut self.only_joins, true);
        if !self.listings.is_empty() {
            let listings = std::mem::take(&mut self.listings);
            self.drafts.push(match only_joins {
                true => Draft::deterministic(&mut self.batch, &listings)?,
                false => Draft::own(&mut self.batch, &listings, summary)?,
            });
        }
        Ok(())
    }

    /// Once this returns, the records are on the disk. If none is new, nothing is written.
    pub fn commit(mut self, summary: &str) -> Result<()> {
        self.flush(summary)
    }

    /// Like `commit`, but keeps the lock.
    pub(super) fn flush(&mut self, summary: &str) -> Result<()> {
        self.checkpoint(summary)?;
        let drafts = std::mem::take(&mut self.drafts);
        if drafts.is_empty() {
            return Ok(());
        }
        let batch = std::mem::replace(&mut self.batch, Batch::new(self.ledger.hash()));
        self.ledger.append(&self.lock, batch, &drafts)
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        self.ledger.staged.lock().clear();
    }
}
