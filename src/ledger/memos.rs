//! A cache for answers that are slow to work out. Any of them may be lost at any time.
//!
//! Each memo is a small file that is never flushed, so that a read which leaves one does not wait
//! for the disk. A checksum covers its key, its value and the index that it was made with, so one
//! that is torn, outdated or another key's is simply not found.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Ledger;
use crate::model::ShortHash;

/// Keys share this many files, which bounds the cache.
const FILES: u16 = 2048;

impl Ledger {
    pub fn memo<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let bytes = std::fs::read(self.repo.state_dir().join(file_name(key))).ok()?;
        let (checksum, json) = bytes.split_first_chunk()?;
        let is_current = ShortHash(*checksum) == self.checksum(key, json)?;
        is_current.then(|| serde_json::from_slice(json).ok())?
    }

    /// For an answer that nothing but `key` decides.
    pub fn remembered<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        work_out: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.memo(key).map_or_else(|| work_out().inspect(|answer| self.set_memo(key, answer)), Ok)
    }

    /// Does nothing if it cannot be written. A purge does not reach memos, so they hold no text.
    pub fn set_memo(&self, key: &str, value: &impl Serialize) {
        let _ = self.write_memo(key, value);
    }

    fn write_memo(&self, key: &str, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_vec(value)?;
        let Some(checksum) = self.checksum(key, &json) else { return Ok(()) };
        let bytes = [checksum.as_ref(), &json].concat();
        let mut file = self.repo.state_file(&file_name(key))?;
        file.write_all(&bytes)?;
        Ok(file.set_len(bytes.len() as u64)?)
    }

    /// `None` while there is no ledger.
    fn checksum(&self, key: &str, json: &[u8]) -> Option<ShortHash> {
        let generation = self.state().generation?.to_be_bytes();
        Some(ShortHash::of([&generation, key.as_bytes(), json]))
    }
}

fn file_name(key: &str) -> String {
    let ShortHash([high, low, ..]) = ShortHash::of([key]);
    format!("memos/{}", u16::from_be_bytes([high, low]) % FILES)
}
