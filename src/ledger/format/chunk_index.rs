//! Where a judgment's chunks are listed: live threads in an open index, resolved ones in a trie.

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
    #[serde(rename = "shelf")]
    Record(RecordId),
}

/// The chunks of the live threads, in the order of their paths.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpenIndex {
    #[serde(rename = "leaves")]
    chunks: Vec<StoredSlot>,
    runs: Vec<RunId>,
}

/// A chunk, the place in `runs` of the run that saw most of its threads last, and their ordinals
/// there. Each pair skips that many ordinals from the one before, and then counts that many.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct StoredSlot(RecordId, Option<u32>, Vec<(i64, u32)>);

/// A chunk, with the sightings that it leaves out as first ordinals and counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub chunk: RecordId,
    run: Option<RunId>,
    spans: Vec<(u32, u32)>,
}

impl Slot {
    pub fn new(chunk: RecordId, run: Option<RunId>, ordinals: &[u32]) -> Self {
        let spans = ordinals.chunk_by(|a, b| a.checked_add(1) == Some(*b));
        Self { chunk, run, spans: spans.map(|span| (span[0], span.len() as u32)).collect() }
    }

    pub fn run(&self) -> Option<RunId> {
        self.run
    }

    pub fn spans(&self) -> &[(u32, u32)] {
        &self.spans
    }

    /// The same chunk once `run` has reported its findings again, under higher or lower numbers.
    pub fn shifted(&self, run: RunId, shift: i64) -> Result<Self> {
        let spans = self.spans.iter().map(|&(first, count)| Ok((offset(first, shift)?, count)));
        Ok(Self { chunk: self.chunk, run: Some(run), spans: spans.collect::<Result<_>>()? })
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
            StoredSlot(slot.chunk, slot.run.map(|run| runs.position(&run)), spans)
        };
        Self { chunks: slots.iter().map(place).collect(), runs: runs.values }
    }

    pub fn slots(&self) -> Result<Vec<Slot>> {
        let distinct = itertools::Itertools::all_unique(&mut self.chunks.iter().map(|it| it.0));
        ensure!(distinct, "it lists a leaf twice");
        let mut last = 0;
        let slot = |StoredSlot(chunk, run, pairs): &StoredSlot| {
            let span = |&(skipped, count): &(i64, u32)| {
                let first = offset(last, skipped.saturating_add(1))?;
                last = offset(first, i64::from(count) - 1)?;
                Ok((first, count))
            };
            let spans = pairs.iter().map(span).collect::<Result<_>>()?;
            let run = run.map(|run| look_up(&self.runs, run).copied()).transpose()?;
            Ok(Slot { chunk: *chunk, run, spans })
        };
        self.chunks.iter().map(slot).collect()
    }
}

/// Resolved threads, which only ever grow in number. They are kept by the hash of their path, so
/// that a run reads and rewrites only those of the files that it touches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ResolvedSet {
    #[serde(rename = "leaves")]
    Chunks(Vec<RecordId>),
    #[serde(rename = "drawer")]
    Node(RecordId),
}

impl Default for ResolvedSet {
    fn default() -> Self {
        Self::Chunks(Vec::new())
    }
}

/// Closed threads, divided by the next hex digit of the hash of the path that they are kept under.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ResolvedNode {
    pub parts: BTreeMap<char, ResolvedSet>,
}
