//! Sections that a new judgment takes over as they are stored, beside the threads that it judged.

use anyhow::Result;

use super::format::{RoutineEntries, Slot};
use super::sections::{RowKind, Section};
use crate::model::{Evidence, Relation, RunId, Thread};

pub struct Kept {
    pub section: Section,
    /// The run that reports its findings again, and how much higher their numbers are there. `None`
    /// if the run did not examine these files.
    pub repeated: Option<(RunId, i64)>,
}

impl Kept {
    pub(super) fn slots(&self) -> Result<Vec<Slot>> {
        let slots = self.section.chunks.iter().map(|(slot, _)| slot);
        slots.map(|slot| self.slot_now(slot)).collect()
    }

    fn slot_now(&self, slot: &Slot) -> Result<Slot> {
        self.repeated.map_or(Ok(slot.clone()), |(run, shift)| slot.shifted(run, shift))
    }

    /// The entries that the matcher gives to threads whose files have not changed.
    pub(super) fn entries(&self) -> Result<Vec<RoutineEntries>> {
        let mut entries = Vec::new();
        for (slot, outline) in &self.section.chunks {
            let sides = slot.sightings().next().zip(self.slot_now(slot)?.sightings().next());
            for &(count, kind) in &outline.rows {
                let form = sides.and_then(|(prior, current)| match (kind, self.repeated) {
                    (RowKind::Open, None) => {
                        Some((Relation::Carried { prior }, vec![Evidence::NotCovered]))
                    }
                    (RowKind::Open, Some(_)) => {
                        Some((Relation::Continuing { current, prior }, vec![Evidence::SameCode]))
                    }
                    (RowKind::Filtered, Some(_)) => Some((
                        Relation::Filtered { current, prior: Some(prior) },
                        vec![Evidence::SameCode, Evidence::Filtered],
                    )),
                    (RowKind::Filtered, None) | (RowKind::Silenced | RowKind::Other, _) => None,
                });
                entries.push(RoutineEntries { count, form });
            }
        }
        Ok(entries)
    }
}

/// A stretch of a judgment's live threads.
pub(super) enum Stretch<'a> {
    /// By their positions among the threads that were judged.
    Judged(std::ops::Range<usize>),
    Kept(&'a Kept),
}

/// Puts kept sections between the judged threads. Both are in the order of their paths.
pub(super) fn interleave<'a>(threads: &[Thread], kept: &'a [Kept]) -> Vec<Stretch<'a>> {
    let (mut stretches, mut start) = (Vec::new(), 0);
    for kept in kept {
        let end = threads.partition_point(|it| it.path() < kept.section.first_path()).max(start);
        stretches.extend([Stretch::Judged(start..end), Stretch::Kept(kept)]);
        start = end;
    }
    stretches.push(Stretch::Judged(start..threads.len()));
    stretches
}
