//! A cache on the disk for answers that are slow to work out. Any of them may be lost at any time.
//!
//! Each memo is a small file that is never flushed, so that a read which leaves one does not wait
//! for the disk. A checksum covers its key and its value, so one that is torn or another key's is
//! simply not found.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Repo;
use crate::model::ShortHash;

/// Keys of one kind share this many files, which bounds the cache.
const FILES: u16 = 2048;

pub struct Memo<'a> {
    repo: &'a Repo,
    file: String,
    key: String,
}

impl Repo {
    /// A memo that another of its kind may push out.
    pub fn memo(&self, kind: &str, key: String) -> Memo<'_> {
        let ShortHash([high, low, ..]) = ShortHash::of([&key]);
        let file = format!("memos/{kind}-{}", u16::from_be_bytes([high, low]) % FILES);
        Memo { repo: self, file, key }
    }

    /// A memo with a file of its own, for a few names such as one for each reviewer.
    pub fn named_memo(&self, name: &str, key: String) -> Memo<'_> {
        Memo { repo: self, file: format!("memos/{}", ShortHash::of([name])), key }
    }
}

impl Memo<'_> {
    pub fn get<T: DeserializeOwned>(&self) -> Option<T> {
        let bytes = std::fs::read(self.repo.state_dir().join(&self.file)).ok()?;
        let (checksum, json) = bytes.split_first_chunk()?;
        (ShortHash(*checksum) == self.checksum(json)).then(|| serde_json::from_slice(json).ok())?
    }

    /// Does nothing if it cannot be written. A purge does not reach memos, so they hold no text.
    pub fn set(&self, value: &impl Serialize) {
        // Reading commands do not make the state folder.
        if self.repo.state_dir().exists() {
            let _ = self.write(value);
        }
    }

    pub fn get_or<T: Serialize + DeserializeOwned>(
        &self,
        work_out: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.get().map_or_else(|| work_out().inspect(|answer| self.set(answer)), Ok)
    }

    fn write(&self, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_vec(value)?;
        let bytes = [self.checksum(&json).as_ref(), &json].concat();
        let mut file = self.repo.state_file(&self.file)?;
        file.write_all(&bytes)?;
        Ok(file.set_len(bytes.len() as u64)?)
    }

    fn checksum(&self, json: &[u8]) -> ShortHash {
        // Another release may work out another answer.
        ShortHash::of([env!("CARGO_PKG_VERSION").as_bytes(), self.key.as_bytes(), json])
    }
}
