//! Pairs the files that a change removed with those that it added.

use std::collections::VecDeque;
use std::hash::Hash;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{CodeTracker, Version};
use crate::model::RepoPath;
use crate::reconcile::align::{Lookalikes, Shingles};
use crate::reconcile::map_files;

/// How many shingles stand for a file.
const SAMPLE: usize = 128;
const LEAST_LIKENESS: f32 = 0.5;
const SAME_NAME_BONUS: f32 = 0.1;

#[derive(Default)]
struct Renames {
    found: FxHashMap<RepoPath, RepoPath>,
    removed: Vec<Version>,
    added: Vec<Version>,
}

/// From each old path to its new one.
pub fn find(tracker: &CodeTracker) -> FxHashMap<RepoPath, RepoPath> {
    let mut renames = Renames::default();
    for change in tracker.code.changed().iter().sorted_by_key(|change| &change.path) {
        match (change.before, change.after) {
            (Some(blob), None) => renames.removed.push((change.path.clone(), blob)),
            (None, Some(blob)) => renames.added.push((change.path.clone(), blob)),
            _ => {}
        }
    }
    renames.pair_by(|(path, blob)| (path.file_name().to_owned(), *blob));
    renames.pair_by(|(_, blob)| *blob);
    if !renames.removed.is_empty() && !renames.added.is_empty() {
        renames.pair_similar(tracker);
    }
    renames.found
}

impl Renames {
    fn pair_by<K: Hash + Eq>(&mut self, key: impl Fn(&Version) -> K) {
        let mut waiting = FxHashMap::<K, VecDeque<Version>>::default();
        for version in self.added.drain(..) {
            waiting.entry(key(&version)).or_default().push_back(version);
        }
        self.removed.retain(|version| {
            let partner = waiting.get_mut(&key(version)).and_then(VecDeque::pop_front);
            partner.map(|(path, _)| self.found.insert(version.0.clone(), path)).is_none()
        });
        self.added = waiting.into_values().flatten().sorted().collect();
    }

    fn pair_similar(&mut self, tracker: &CodeTracker) {
        let sample = |(path, blob): &Version| {
            let document = tracker.document(path, *blob);
            Shingles::of(document.iter().flat_map(|it| it.tokens().iter())).sample(SAMPLE)
        };
        let mut lookalikes = Lookalikes::default();
        for (version, shingles) in
            self.added.iter().zip(map_files(self.added.iter().collect(), sample))
        {
            lookalikes.add(version.0.file_name(), shingles);
        }
        let scored = map_files(self.removed.iter().collect(), |version| {
            let (name, shingles) = (version.0.file_name(), sample(version));
            let score = |(to, other): (usize, &Shingles)| {
                let is_namesake = self.added[to].0.file_name() == name;
                let bonus = if is_namesake { SAME_NAME_BONUS } else { 0.0 };
                (shingles.likeness(other) + bonus, &version.0, &self.added[to].0)
            };
            lookalikes.like(Some(name), &shingles).map(score).collect::<Vec<_>>()
        });
        let likely = scored.into_iter().flatten().filter(|(score, ..)| *score >= LEAST_LIKENESS);
        let mut taken = FxHashSet::default();
        for (_, from, to) in likely.sorted_by(|a, b| b.0.total_cmp(&a.0)) {
            if !self.found.contains_key(from) && taken.insert(to) {
                self.found.insert(from.clone(), to.clone());
            }
        }
    }
}
