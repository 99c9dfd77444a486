//! How alike two findings are in what they say: TF-IDF over stems, from 0 to about 1.

use itertools::{EitherOrBoth, Itertools};
use rustc_hash::FxHashMap;

use super::terms::{Role, Term, Vocabulary};
use crate::model::Claim;

// Two findings on one function share its names whatever they say of it, so the plain words weigh
// most. The weights were fitted on pairs of real findings: see docs/reconciliation.md.
const ALL_TERMS: f32 = 0.4;
const PLAIN_WORDS: f32 = 0.55;
const SHARED_NAMES: f32 = 0.1;
const NO_SHARED_NAME: f32 = -0.06;
/// A term that more texts have than this is not used to look for similar ones.
const COMMON: usize = 100;
/// How many similar texts are looked at closely.
const SHORTLIST: usize = 12;

/// Terms in order, with weights whose squares add up to 1.
type Vector = Vec<(u32, f32)>;

pub struct Prose {
    all: Vector,
    plain: Vector,
    names: Vector,
}

impl Prose {
    /// Reads the claims together, since a term that most of them use tells little about any.
    pub fn of_all(claims: &[&Claim]) -> Vec<Self> {
        let mut vocabulary = Vocabulary::new();
        let read = |claim: &&Claim| {
            // A title that was cut from its body says nothing more.
            let is_cut = claim.body.starts_with(claim.title.trim_end_matches(['…', '.']));
            let mut terms = vocabulary.terms(if is_cut { "" } else { &claim.title });
            terms.extend(vocabulary.terms(&claim.body));
            terms.sort_unstable();
            terms
        };
        let texts: Vec<Vec<Term>> = claims.iter().map(read).collect();
        let mut users = vec![0_u32; vocabulary.count()];
        for number in texts.iter().flat_map(|terms| terms.iter().map(|it| it.number).dedup()) {
            users[number as usize] += 1;
        }
        // Being in both texts of a pair must not count against a term, hence at least two users.
        let worth = |number: u32| {
            ((texts.len() + 2) as f32 / users[number as usize].max(2) as f32).ln() + 0.5
        };
        let prose = |terms: &Vec<Term>| Self {
            all: vector(terms, |_| true, |it| worth(it) * vocabulary.rarity(it)),
            plain: vector(terms, |role| role == Role::Prose, worth),
            names: vector(terms, |role| role == Role::Name, |_| 1.0),
        };
        texts.iter().map(prose).collect()
    }

    pub fn likeness(&self, other: &Self) -> f32 {
        let cosine = |a, b| products(a, b).sum::<f32>();
        let fewest_names = self.names.len().min(other.names.len());
        let for_names = match products(&self.names, &other.names).count() {
            _ if fewest_names == 0 => 0.0,
            0 => NO_SHARED_NAME,
            shared => SHARED_NAMES * shared as f32 / fewest_names as f32,
        };
        ALL_TERMS * cosine(&self.all, &other.all)
            + PLAIN_WORDS * cosine(&self.plain, &other.plain)
            + for_names
    }
}

fn vector(terms: &[Term], counts: impl Fn(Role) -> bool, worth: impl Fn(u32) -> f32) -> Vector {
    let uses = terms.iter().filter(|it| counts(it.role)).map(|it| it.number).dedup_with_count();
    let weights: Vector =
        uses.map(|(uses, it)| (it, (1.0 + (uses as f32).ln()) * worth(it))).collect();
    let length = weights.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
    weights.into_iter().map(|(number, weight)| (number, weight / length)).collect()
}

fn products<'a>(a: &'a Vector, b: &'a Vector) -> impl Iterator<Item = f32> {
    let merged = a.iter().merge_join_by(b, |a, b| a.0.cmp(&b.0));
    merged.filter_map(EitherOrBoth::both).map(|(a, b)| a.1 * b.1)
}

/// Finds the texts that share telling terms with one.
#[derive(Default)]
pub struct Concordance(FxHashMap<u32, Vec<(usize, f32)>>);

impl Concordance {
    pub fn add(&mut self, at: usize, prose: &Prose) {
        for &(number, weight) in &prose.all {
            self.0.entry(number).or_default().push((at, weight));
        }
    }

    pub fn like(&self, prose: &Prose) -> impl Iterator<Item = usize> + use<> {
        let mut scores = FxHashMap::<usize, f32>::default();
        for (number, weight) in &prose.all {
            let users = self.0.get(number).filter(|users| users.len() <= COMMON);
            for &(at, other) in users.into_iter().flatten() {
                *scores.entry(at).or_default() += weight * other;
            }
        }
        let best = scores
            .into_iter()
            .k_smallest_by(SHORTLIST, |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        best.map(|(at, _)| at)
    }
}
