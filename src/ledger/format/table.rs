//! Compact encodings: tables of distinct values, run lengths and differences.

use std::hash::Hash;

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::ser::Error;
use serde::{Deserialize, Serialize, Serializer};

/// Distinct values in the order of their first use.
pub struct Table<T> {
    pub values: Vec<T>,
    positions: FxHashMap<T, u32>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { values: Vec::new(), positions: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Table<T> {
    pub fn position(&mut self, value: &T) -> u32 {
        if let Some(&position) = self.positions.get(value) {
            return position;
        }
        let position = self.values.len() as u32;
        self.positions.insert(value.clone(), position);
        self.values.push(value.clone());
        position
    }
}

pub fn look_up<T>(table: &[T], position: u32) -> Result<&T> {
    table.get(position as usize).context("it points past the end of one of its tables")
}

/// A value that is written with its keys sorted, whatever order its type declares them in.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Sorted<T>(pub T);

impl<T: Serialize> Serialize for Sorted<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut value = serde_json::to_value(&self.0).map_err(S::Error::custom)?;
        value.sort_all_objects();
        value.serialize(serializer)
    }
}

/// `a a a b` as `(3, a) (1, b)`.
pub fn run_lengths<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<(u32, T)> {
    let runs = itertools::Itertools::dedup_with_count(values.into_iter());
    runs.map(|(count, value)| (count as u32, value)).collect()
}

/// The values of `runs`, of which there must be exactly `length`.
pub fn expand<T>(runs: &[(u32, T)], length: usize) -> Result<impl Iterator<Item = &T>> {
    let total: u64 = runs.iter().map(|(count, _)| u64::from(*count)).sum();
    ensure!(total == length as u64, "it describes {total} threads where there are {length}");
    Ok(runs.iter().flat_map(|(count, value)| std::iter::repeat_n(value, *count as usize)))
}

/// `base + difference`, if that is a line or an ordinal.
pub fn offset(base: u32, difference: i64) -> Result<u32> {
    let sum = i64::from(base).checked_add(difference).and_then(|sum| sum.try_into().ok());
    sum.context("it holds a number that is out of range")
}
