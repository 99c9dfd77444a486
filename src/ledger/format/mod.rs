//! The stored form of every record. Nothing here reads or writes a repository.
//!
//! Four kinds are stored under other words than their types have: a `ThreadChunk` is a "leaf", an
//! `OpenIndex` a "shelf", a `ResolvedNode` a "drawer" and an `EntryPage` an "account".
//!
//! A record's bytes must have sorted keys. The bulky types declare their fields in that order, and
//! the rest are sorted as they are written.

mod chunk;
mod chunk_index;
mod entry_page;
mod envelope;
mod name;
mod table;
#[cfg(test)]
mod tests;
mod text;

pub use chunk::{ThreadChunk, stored_at};
pub use chunk_index::{Live, OpenIndex, ResolvedNode, ResolvedSet, Slot};
pub use entry_page::{EntryPage, Notable, RoutineEntries};
pub use envelope::{
    Body, Encoded, Salt, check_header, decode, encode, later, recognise, schema, validate,
};
pub use name::{Identity, Kind, Listing};
pub use text::{Abridged, Abridgement, Purge, Texts};

use std::sync::Arc;

use anyhow::Context;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Judgment, RecordId, TextRecord, is_default};

/// Gives decoded texts the record that they will read their claims from.
type TextSource<'a> = &'a dyn Fn(RecordId) -> Arc<TextRecord>;

/// Decodes one record of any kind as far as it can be by itself. For fuzzing.
pub fn check_record(bytes: &[u8]) -> anyhow::Result<Kind> {
    let unstored = gix::hash::Kind::Sha1.null();
    let record = recognise(bytes.to_vec(), unstored).map(|record| record.listing);
    let (id, kind) = record.and_then(|it| Some((it.id, it.kind()?))).context("not a record")?;
    match kind {
        Kind::EntryPage => drop(decode::<EntryPage>(id, bytes)?.notable(&TextRecord::withheld)?),
        Kind::ThreadChunk => drop(
            decode::<ThreadChunk>(id, bytes)?.threads(std::iter::empty(), &TextRecord::withheld)?,
        ),
        Kind::OpenIndex => drop(decode::<OpenIndex>(id, bytes)?.slots()?),
        _ => {}
    }
    Ok(kind)
}

/// A judgment, and where its entries and threads are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JudgmentRecord {
    pub about: Judgment,
    #[serde(rename = "accounts")]
    pub entry_pages: Vec<RecordId>,
    /// The resolved threads.
    #[serde(default, skip_serializing_if = "is_default")]
    pub closed: ResolvedSet,
    /// All other threads.
    pub live: Live,
}
