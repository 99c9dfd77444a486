//! Looks up the free findings near a line, so that no pass compares each thread with each finding.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Pairing;
use super::by_key::{Face, Key};

/// How many findings on each side of a line are weighed.
const NEIGHBOURS: usize = 6;

/// Free findings by some key, each with its line, in order.
pub struct FindingLookup(FxHashMap<Key, Vec<(u32, usize)>>);

impl FindingLookup {
    pub fn new(pairing: &Pairing, key: impl Fn(Face) -> Key) -> Self {
        let faces = pairing.free_findings().map(|(at, finding)| (at, Face::of_finding(finding)));
        Self::of(faces.map(|(at, face)| (at, face, [key(face)])))
    }

    /// Each finding by its position, with all the keys that it is to be found by.
    pub fn of<'a, Keys: IntoIterator<Item = Key>>(
        findings: impl Iterator<Item = (usize, Face<'a>, Keys)>,
    ) -> Self {
        let mut lookup = FxHashMap::<Key, Vec<_>>::default();
        for (at, face, keys) in findings.sorted_by_cached_key(|it| (it.1.line(), it.1.rank())) {
            keys.into_iter().for_each(|key| lookup.entry(key).or_default().push((face.line(), at)));
        }
        Self(lookup)
    }

    pub fn near(&self, key: Key, line: u32) -> impl Iterator<Item = usize> {
        let findings = self.0.get(&key).map_or(&[][..], Vec::as_slice);
        let at = findings.partition_point(|&(other, _)| other < line);
        let near = at.saturating_sub(NEIGHBOURS)..findings.len().min(at + NEIGHBOURS);
        findings[near].iter().map(|&(_, finding)| finding)
    }
}
