//! Finds similar pieces of code among many, without comparing each with each.

use itertools::{EitherOrBoth, Itertools};
use rustc_hash::FxHashMap;

use crate::reconcile::source::{Token, quick_hash};

/// A shingle that more pieces share than this says nothing about which one is meant.
const COMMON: usize = 48;
/// How many pieces are compared in full.
const SHORTLIST: usize = 8;

/// A set of hashes that stands for a piece of code, whatever its layout.
#[derive(Clone, Hash)]
pub struct Shingles(Vec<u64>);

impl FromIterator<u64> for Shingles {
    fn from_iter<I: IntoIterator<Item = u64>>(hashes: I) -> Self {
        let mut hashes = Vec::from_iter(hashes);
        hashes.sort_unstable();
        hashes.dedup();
        Self(hashes)
    }
}

impl Shingles {
    /// One for each pair of neighbouring tokens.
    pub fn of<'a>(tokens: impl IntoIterator<Item = &'a Token>) -> Self {
        let hashes = tokens.into_iter().filter(|token| !token.is_layout()).map(|token| token.hash);
        hashes.tuple_windows::<(_, _)>().map(quick_hash).collect()
    }

    pub fn contains(&self, hash: u64) -> bool {
        self.0.binary_search(&hash).is_ok()
    }

    /// The lowest hashes only, which stand for the whole as a random sample would.
    pub fn sample(mut self, size: usize) -> Self {
        self.0.truncate(size);
        self
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    fn shared(&self, other: &Self) -> f32 {
        let (few, many) = if self.count() < other.count() { (self, other) } else { (other, self) };
        if few.count() * 16 < many.count() {
            return few.0.iter().filter(|&&it| many.contains(it)).count() as f32;
        }
        let merged = few.0.iter().merge_join_by(&many.0, |a, b| a.cmp(b));
        merged.filter(EitherOrBoth::is_both).count() as f32
    }

    /// From 0 for nothing in common to 1 for the same.
    pub fn likeness(&self, other: &Self) -> f32 {
        2.0 * self.shared(other) / (self.count() + other.count()).max(1) as f32
    }

    /// The share of this that is in `other`.
    pub fn share_in(&self, other: &Self) -> f32 {
        self.shared(other) / self.count().max(1) as f32
    }
}

#[derive(Default)]
pub struct Lookalikes {
    pieces: Vec<Shingles>,
    holders: FxHashMap<u64, Vec<u32>>,
}

impl Lookalikes {
    /// Adds a piece, which is then known by its position.
    pub fn add(&mut self, name: &str, piece: Shingles) {
        for &key in piece.0.iter().chain([&quick_hash(name)]) {
            let holders = self.holders.entry(key).or_default();
            if holders.len() <= COMMON {
                holders.push(self.pieces.len() as u32);
            }
        }
        self.pieces.push(piece);
    }

    /// The few pieces that have the same name, or the most rare shingles in common with this one.
    pub fn like(
        &self,
        name: Option<&str>,
        piece: &Shingles,
    ) -> impl Iterator<Item = (usize, &Shingles)> {
        let mut votes = FxHashMap::<u32, usize>::default();
        let named = name.map(|name| (quick_hash(name), piece.count() / 2 + 1));
        for (key, worth) in piece.0.iter().map(|&key| (key, 1)).chain(named) {
            let rare = self.holders.get(&key).filter(|holders| holders.len() <= COMMON);
            for &holder in rare.into_iter().flatten() {
                *votes.entry(holder).or_default() += worth;
            }
        }
        let ranked = votes.into_iter().map(|(holder, votes)| (std::cmp::Reverse(votes), holder));
        ranked.k_smallest(SHORTLIST).map(|(_, at)| (at as usize, &self.pieces[at as usize]))
    }
}
