//! The index's tables, and every statement on them.

use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use gix::ObjectId;
use rusqlite::types::ToSql;
use rusqlite::{Connection, OptionalExtension, Params, Transaction, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::IndexState;
use super::keys::{Link, List};
use crate::ledger::format::{Identity, Listing};
use crate::model::RecordId;

/// `record` has every listing under its arrival number `n`, and `link` finds those (see `keys`).
/// `unsent` has the ones that a remote lacks, and `note` a few values as JSON.
const SCHEMA: &str = "
    DROP TABLE IF EXISTS note;
    DROP TABLE IF EXISTS record;
    DROP TABLE IF EXISTS link;
    DROP TABLE IF EXISTS unsent;
    CREATE TABLE note(key TEXT PRIMARY KEY, value) WITHOUT ROWID;
    CREATE TABLE record(n INTEGER PRIMARY KEY, id, suffix, blob);
    CREATE TABLE link(list, place, n, PRIMARY KEY(list, place, n)) WITHOUT ROWID;
    CREATE TABLE unsent(remote, n, kind, waits, PRIMARY KEY(remote, n)) WITHOUT ROWID;
    CREATE INDEX unsent_kinds ON unsent(remote, kind);
    CREATE INDEX unsent_waits ON unsent(remote, waits);";

const LINKS_PER_STATEMENT: usize = 64;

/// A record in the index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// Its arrival number.
    pub n: i64,
    pub listing: Listing,
}

#[derive(Clone, Copy)]
pub struct Tables<'a>(pub(super) &'a Connection);

impl Tables<'_> {
    /// Runs many statements under one lock.
    pub fn read<T>(self, work: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        let _transaction = self.0.unchecked_transaction()?;
        work(self)
    }

    pub fn write<T>(self, work: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        // Unflushed, a power cut could leave an index that looks whole and lacks records.
        self.0.execute_batch(
            "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32768",
        )?;
        let transaction = Transaction::new_unchecked(self.0, TransactionBehavior::Immediate)?;
        let value = work(self)?;
        transaction.commit()?;
        Ok(value)
    }

    pub(super) fn reset(self) -> Result<()> {
        Ok(self.0.execute_batch(SCHEMA)?)
    }

    /// An error means that the index is new or ruined, and has to be built.
    pub fn state(self) -> Result<IndexState> {
        self.note("state")?.context("the index has no state")
    }

    pub fn note<T: DeserializeOwned>(self, key: &str) -> Result<Option<T>> {
        let mut select = self.0.prepare_cached("SELECT value FROM note WHERE key = ?")?;
        let text: Option<String> = select.query_row([key], |row| row.get(0)).optional()?;
        Ok(text.map(|text| serde_json::from_str(&text)).transpose()?)
    }

    pub fn set_note(self, key: &str, value: &impl Serialize) -> Result<()> {
        self.execute("REPLACE INTO note VALUES (?, ?)", (key, serde_json::to_string(value)?))
    }

    /// The records at one place, in order of arrival.
    pub fn at(self, link: Link) -> Result<Vec<Row>> {
        let sql = "SELECT n, id, suffix, blob FROM link JOIN record USING (n)
                   WHERE list = ? AND place = ?";
        self.rows(sql, [link.list, link.place])
    }

    /// The records on part of a list, from the highest place down.
    pub fn within(
        self,
        list: List,
        places: RangeInclusive<i64>,
        limit: Option<usize>,
    ) -> Result<Vec<Row>> {
        let sql = "SELECT n, id, suffix, blob FROM link JOIN record USING (n)
                   WHERE list = ? AND place BETWEEN ? AND ? ORDER BY place DESC, n DESC LIMIT ?";
        let limit = limit.and_then(|limit| limit.try_into().ok()).unwrap_or(-1);
        self.rows(sql, [list.number(), *places.start(), *places.end(), limit])
    }

    /// The first places that are taken on a list.
    pub fn places(self, list: List, limit: usize) -> Result<Vec<i64>> {
        let mut select = self.0.prepare_cached("SELECT place FROM link WHERE list = ? LIMIT ?")?;
        let places = select.query_map([list.number(), limit.try_into()?], |row| row.get(0))?;
        Ok(places.collect::<Result<_, _>>()?)
    }

    pub fn has(self, link: Link) -> Result<bool> {
        let mut select =
            self.0.prepare_cached("SELECT 1 FROM link WHERE list = ? AND place = ?")?;
        Ok(select.query_row([link.list, link.place], |_| Ok(())).optional()?.is_some())
    }

    /// Every listing that claims this id. There is more than one only if some are false.
    pub fn named(self, id: RecordId) -> Result<Vec<Row>> {
        let mut rows = self.at(List::Records.at(id))?;
        rows.retain(|row| row.listing.id == id);
        Ok(rows)
    }

    /// The record itself, or else its abridged copies.
    pub fn versions(self, id: RecordId) -> Result<Vec<Row>> {
        let rows = self.named(id)?;
        if rows.is_empty() { self.at(List::Copies.at(id)) } else { Ok(rows) }
    }

    pub fn is_intact(self) -> bool {
        self.0.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)) == Ok("ok".to_owned())
    }

    /// Is equal for two indexes of the same records, in whatever order those arrived.
    pub fn digest(self) -> Result<u64> {
        // Lists of arrivals have the arrival number as the place.
        let sql = "SELECT list, iif(place = n, 0, place), id, blob FROM link JOIN record USING (n)";
        let hash = |row: &rusqlite::Row| {
            let link: (i64, i64, Vec<u8>, Vec<u8>) = row.try_into()?;
            Ok(std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, link))
        };
        let mut select = self.0.prepare(sql)?;
        select.query_map([], hash)?.try_fold(0, |sum: u64, hash| Ok(sum.wrapping_add(hash?)))
    }

    pub fn find(self, identity: &Identity) -> Result<Option<Row>> {
        Ok(self.named(identity.id)?.into_iter().find(|row| row.listing.identity() == *identity))
    }

    pub fn arrived_after(self, n: i64) -> Result<Vec<Row>> {
        self.rows("SELECT n, id, suffix, blob FROM record WHERE n > ?", [n])
    }

    pub(super) fn add_record(self, n: i64, listing: &Listing) -> Result<()> {
        let values = params![
            n,
            listing.id.0,
            listing.suffix.as_deref().unwrap_or_default(),
            listing.blob.as_bytes()
        ];
        self.execute("INSERT INTO record VALUES (?, ?, ?, ?)", values)
    }

    pub fn add_links(self, mut links: Vec<(Link, i64)>) -> Result<()> {
        // In order, a new index is written from its first page to its last.
        links.sort_unstable();
        for links in links.chunks(LINKS_PER_STATEMENT) {
            let rows = vec!["(?, ?, ?)"; links.len()].join(",");
            let values = links.iter().flat_map(|(link, n)| [&link.list, &link.place, n]);
            let sql = format!("INSERT OR IGNORE INTO link VALUES {rows}");
            self.execute(&sql, rusqlite::params_from_iter(values.map(|it| it as &dyn ToSql)))?;
        }
        Ok(())
    }

    pub(super) fn remove_link(self, link: Link) -> Result<()> {
        self.execute("DELETE FROM link WHERE list = ? AND place = ?", [link.list, link.place])
    }

    pub(super) fn execute(self, sql: &str, values: impl Params) -> Result<()> {
        Ok(self.0.prepare_cached(sql)?.execute(values).map(drop)?)
    }

    pub(super) fn rows(self, sql: &str, values: impl Params) -> Result<Vec<Row>> {
        self.0.prepare_cached(sql)?.query_and_then(values, row)?.collect()
    }
}

fn row(row: &rusqlite::Row) -> Result<Row> {
    let blob = ObjectId::try_from(row.get_ref(3)?.as_blob()?).ok().context("not an object id")?;
    let suffix = Some(row.get_ref(2)?.as_str()?).filter(|it| !it.is_empty()).map(Into::into);
    let listing = Listing { id: RecordId(row.get(1)?), suffix, blob };
    Ok(Row { n: row.get(0)?, listing })
}
