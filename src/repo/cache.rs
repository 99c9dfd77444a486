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
        let known = self.0.lock().get(&key).cloned();
        if known.is_some() {
            return Ok(known);
        }
        Ok(find()?.map(|found| self.remember(key, found)))
    }

    pub fn get_or_compute(&self, key: K, compute: impl FnOnce() -> Result<V>) -> Result<V> {
        let known = self.0.lock().get(&key).cloned();
        known.map_or_else(|| Ok(self.remember(key, compute()?)), Ok)
    }

    fn remember(&self, key: K, answer: V) -> V {
        let mut answers = self.0.lock();
        if answers.len() >= LIMIT {
            answers.clear();
        }
        answers.insert(key, answer.clone());
        answer
    }
}
