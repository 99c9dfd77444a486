//! Remembers answers about objects, which never change.

use std::hash::Hash;

use anyhow::Result;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// Holds up to `LIMIT` answers, and then starts afresh.
pub struct Cache<K, V, const LIMIT: usize>(Mutex<FxHashMap<K, V>>);

impl<K, V, const LIMIT: usize> Default for Cache<K, V, LIMIT> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone, const LIMIT: usize> Cache<K, V, LIMIT> {
    /// `None` is not remembered, since a fetch may bring what is missing.
    pub fn get_or(&self, key: K, find: impl FnOnce() -> Result<Option<V>>) -> Result<Option<V>> {
        if let Some(known) = self.0.lock().get(&key) {
            return Ok(Some(known.clone()));
        }
        let Some(found) = find()? else { return Ok(None) };
        let mut answers = self.0.lock();
        if answers.len() >= LIMIT {
            answers.clear();
        }
        answers.insert(key, found.clone());
        Ok(Some(found))
    }
}
