//! Where a judgment's leaves are listed: live ones on a shelf, closed ones in drawers.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::table::{Table, look_up, offset};
use crate::model::{FindingId, FindingRef, RecordId, RunId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Live {
    Inline(OpenIndex),
    Shelf(RecordId),
}

/// The leaves of the live threads, in the order of their paths.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpenIndex {
    leaves: Vec<Place>,
    runs: Vec<RunId>,
}

/// A leaf, the place in `runs` of the run that saw most of its threads last, and their ordinals
/// there. Each pair skips that many ordinals from the one before, and then counts that many.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ShelfPlace")]
struct Place(RecordId, Option<u32>, Vec<(i64, u32)>);

/// A leaf, with the sightings that it leaves out as first ordinals and counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub leaf: RecordId,
    run: Option<RunId>,
    spans: Vec<(u32, u32)>,
}

impl Slot {
    pub fn new(leaf: RecordId, run: Option<RunId>, ordinals: &[u32]) -> Self {
        let spans = ordinals.chunk_by(|a, b| a.checked_add(1) == Some(*b));
        Self { leaf, run, spans: spans.map(|span| (span[0], span.len() as u32)).collect() }
    }

    pub fn sightings(&self) -> impl Iterator<Item = FindingRef> {
        let ordinals =
            self.spans.iter().flat_map(|&(first, count)| (first..=u32::MAX).take(count as usize));
        let findings = ordinals.map(FindingId::Reported);
        findings.map_while(|finding| Some(FindingRef { finding, run: self.run? }))
    }
}

impl OpenIndex {
    pub fn new(slots: &[Slot]) -> Self {
        let mut runs = Table::default();
        let mut last = 0;
        let place = |slot: &Slot| {
            let span = |&(first, count): &(u32, u32)| {
                let skipped = i64::from(first) - last - 1;
                last += skipped + i64::from(count);
                (skipped, count)
            };
            let spans = slot.spans.iter().map(span).collect();
            Place(slot.leaf, slot.run.map(|run| runs.position(&run)), spans)
        };
        Self { leaves: slots.iter().map(place).collect(), runs: runs.values }
    }

    pub fn slots(&self) -> Result<Vec<Slot>> {
        let distinct = itertools::Itertools::all_unique(&mut self.leaves.iter().map(|it| it.0));
        ensure!(distinct, "it lists a leaf twice");
        let mut last = 0;
        let slot = |Place(leaf, run, pairs): &Place| {
            let span = |&(skipped, count): &(i64, u32)| {
                let first = offset(last, skipped.saturating_add(1))?;
                last = offset(first, i64::from(count) - 1)?;
                Ok((first, count))
            };
            let spans = pairs.iter().map(span).collect::<Result<_>>()?;
            let run = run.map(|run| look_up(&self.runs, run).copied()).transpose()?;
            Ok(Slot { leaf: *leaf, run, spans })
        };
        self.leaves.iter().map(slot).collect()
    }
}

/// Resolved threads, which only ever grow in number. They are kept by the hash of their path, so
/// that a run reads and rewrites only those of the files that it touches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Closed {
    Leaves(Vec<RecordId>),
    Drawer(RecordId),
}

impl Default for Closed {
    fn default() -> Self {
        Self::Leaves(Vec::new())
    }
}

/// Closed threads, divided by the next hex digit of the hash of the path that they are kept under.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ResolvedNode {
    pub parts: BTreeMap<char, Closed>,
}
