//! Reading records by id, with their hashes checked and abridged copies to fall back on.

use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::format::{Abridged, Body, Kind, Listing, Purge, decode};
use super::index::{Row, Tables};
use super::{Ledger, Problem};
use crate::model::{RecordId, Stored};
use crate::repo::storage::Objects;

/// Where a record, or copies of it, may be read from.
#[derive(Clone, Default)]
struct Sources {
    staged: Option<Arc<Vec<u8>>>,
    /// Those that claim to be the record itself come first.
    listings: Vec<Listing>,
}

impl Ledger {
    /// The records that a query finds, each once.
    pub(super) fn select<T: Body>(
        &self,
        query: impl Fn(Tables) -> Result<Vec<Row>>,
    ) -> Result<Vec<Stored<T>>> {
        self.read_rows(|| self.ask(&query))
    }

    /// `rows` is called again if the index had to be rebuilt.
    pub(super) fn read_rows<T: Body>(
        &self,
        rows: impl Fn() -> Result<Vec<Row>>,
    ) -> Result<Vec<Stored<T>>> {
        let attempt = || -> Result<Result<Vec<Stored<T>>, Problem>> {
            let (rows, state) = (rows()?, self.state());
            let read = |objects: &mut _, row: &Row| {
                let record = self.read_cached(objects, &row.listing, &state.purged);
                record.map_err(|why| Problem::new(row.listing.id, why))
            };
            let records: Result<_, _> = self.read_each(&rows, read).into_iter().collect();
            Ok(records.map(|records| without_spare_copies(records, &rows)))
        };
        // A record that was damaged after it was indexed is a problem in a new index, and skipped.
        attempt()?.or_else(|_| {
            self.rebuild()?;
            attempt()?.map_err(|problem| self.failed_read(problem))
        })
    }

    /// `None` if this clone does not have it.
    pub(super) fn record<T: Body>(&self, id: RecordId) -> Result<Option<T>> {
        let versions = self.read_versions(&[id], |_, versions| Ok(versions.into_iter().next()))?;
        Ok(versions.into_iter().next().flatten())
    }

    /// A record that another one depends on, so that its absence is damage.
    pub(super) fn part<T: Body>(&self, id: RecordId) -> Result<T> {
        self.record(id)?.ok_or_else(|| self.failed_read(Problem::new(id, missing::<T>())))
    }

    /// Like `part` for many, each of which `convert` is given with its position.
    pub(super) fn parts<T: Body, R: Send>(
        &self,
        ids: &[RecordId],
        convert: impl Fn(usize, T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.read_versions(ids, |position, versions| {
            convert(position, versions.into_iter().next().with_context(missing::<T>)?)
        })
    }

    /// Gives `convert` each record itself, or else its abridged copies, which may be none.
    pub(super) fn read_versions<T: Body, R: Send>(
        &self,
        ids: &[RecordId],
        convert: impl Fn(usize, Vec<T>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.try_versions(ids, convert)?
            .into_iter()
            .map(|it| it.map_err(|problem| self.failed_read(problem)))
            .collect()
    }

    /// Like `read_versions`, but one record that cannot be read does not fail the others.
    pub(super) fn try_versions<T: Body, R: Send>(
        &self,
        ids: &[RecordId],
        convert: impl Fn(usize, Vec<T>) -> Result<R> + Sync,
    ) -> Result<Vec<Result<R, Problem>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let sources: Vec<_> = self.sources(ids)?.into_iter().zip(ids).enumerate().collect();
        let state = self.state();
        let read = self.read_each(&sources, |objects, (position, (sources, id))| {
            let versions = self.read_from(sources, objects, **id, &state.purged);
            let converted = versions.and_then(|versions| convert(*position, versions));
            converted.map_err(|why| Problem::new(**id, why))
        });
        Ok(read)
    }

    fn sources(&self, ids: &[RecordId]) -> Result<Vec<Sources>> {
        let find = |tables: Tables, id: RecordId| {
            let rows = tables.versions(id)?;
            Ok(Sources {
                staged: None,
                listings: rows.into_iter().map(|row| row.listing).collect(),
            })
        };
        let mut sources: Vec<_> =
            self.ask(|tables| ids.iter().map(|&id| find(tables, id)).collect())?;
        sources.resize(ids.len(), Sources::default());
        let staged = self.staged.lock();
        for (sources, id) in sources.iter_mut().zip(ids) {
            sources.staged = staged.get(id).map(|record| record.bytes.clone());
        }
        Ok(sources)
    }

    fn read_from<T: Body>(
        &self,
        sources: &Sources,
        objects: &mut Objects,
        id: RecordId,
        purged: &Purge,
    ) -> Result<Vec<T>> {
        if let Some(bytes) = &sources.staged {
            return Ok(vec![decode(id, bytes)?]);
        }
        let read =
            sources.listings.iter().map(|listing| self.read_cached(objects, listing, purged));
        let (versions, errors): (Vec<Stored<T>>, Vec<_>) = read.partition_result();
        match errors.into_iter().next() {
            Some(error) if versions.is_empty() => Err(error),
            _ => Ok(versions.into_iter().filter(|it| it.id == id).map(|it| it.record).collect()),
        }
    }

    fn read_cached<T: Body>(
        &self,
        objects: &mut Objects,
        listing: &Listing,
        purged: &Purge,
    ) -> Result<Stored<T>> {
        if !matches!(T::KIND, Kind::Judgment | Kind::Run | Kind::OpenIndex)
            || purged.touches(listing.id)
            || listing.kind() != Some(T::KIND)
        {
            return read_listed(objects, listing, purged);
        }
        let cached = self.decoded.get_or(listing.clone(), || {
            Ok(Some(Arc::new(read_listed::<T>(objects, listing, purged)?)))
        })?;
        cached.and_then(|it| it.downcast_ref().cloned()).context("it is of another kind")
    }
}

/// Each record once, and an abridged copy only where the original is not among the `rows`.
fn without_spare_copies<T>(records: Vec<Stored<T>>, rows: &[Row]) -> Vec<Stored<T>> {
    let is_copy = |row: &Row| row.listing.kind() == Some(Kind::Abridged);
    let originals: Vec<_> = rows.iter().map(|row| row.listing.id).sorted().collect();
    let wanted = records
        .into_iter()
        .zip(rows)
        .filter(|(record, row)| !is_copy(row) || originals.binary_search(&record.id).is_err());
    wanted.map(|(record, _)| record).unique_by(|record| record.id).collect()
}

/// Purged text is left out even while an older clone's history has brought it back.
pub fn read_listed<T: Body>(
    objects: &mut Objects,
    listing: &Listing,
    purged: &Purge,
) -> Result<Stored<T>> {
    let bytes = objects.blob(listing.blob)?;
    let is_abridged = listing.kind() == Some(Kind::Abridged) || purged.touches(listing.id);
    if is_abridged
        && T::KIND != Kind::Abridged
        && let Some(mut abridged) = Abridged::read(listing, &bytes)?
    {
        abridged.scrub(purged);
        let record = T::from_abridgement(abridged.copy).context("it is of another kind")?;
        return Ok(Stored { id: abridged.of, record });
    }
    Ok(Stored { id: listing.id, record: decode(listing.id, &bytes)? })
}

fn missing<T: Body>() -> String {
    format!("this {} is not in the ledger, though another record names it", T::KIND)
}
