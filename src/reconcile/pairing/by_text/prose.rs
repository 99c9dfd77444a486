//! How alike two findings are in what they say.

use itertools::{EitherOrBoth, Itertools};
use rustc_hash::FxHashMap;

use super::Signals;
use crate::model::Claim;
use crate::reconcile::pairing::terms::{Role, Term, Vocabulary};

/// A term that more texts have than this is not used to look for similar ones.
const COMMON: usize = 100;
/// How many similar texts are looked at closely.
const SHORTLIST: usize = 12;
/// The lengths of real findings, in distinct terms. The weights say nothing of other lengths.
const USUAL_LENGTHS: (usize, usize) = (20, 100);
const LONGEST_TITLE: usize = 6;

/// Which part of the findings is compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Whole,
    Title,
}

/// One finding's text. Each list is sorted, and has no repeats.
pub struct Prose {
    /// With TF-IDF weights whose squares add up to 1.
    terms: Vec<(u32, f32)>,
    /// The first letters of the plain words, which unite what stems do not: "concat", "concaten".
    words: Vec<[char; 4]>,
    /// The same of its title, with the words that it quotes.
    title: Vec<[char; 4]>,
    phrases: Vec<(u32, u32)>,
    names: Vec<u32>,
    /// All that it quotes from the code.
    code: Vec<u32>,
}

impl Prose {
    /// Reads the claims together, since a term that most of them use tells little about any.
    pub fn of_all(claims: &[&Claim], part: Part) -> Vec<Self> {
        let mut vocabulary = Vocabulary::default();
        let read = |claim: &&Claim| {
            let body = if part == Part::Whole { claim.body.as_str() } else { "" };
            // A title that was cut from its body says nothing more.
            let is_cut = body.starts_with(claim.title.trim_end_matches(['…', '.']));
            let mut terms = vocabulary.terms(if is_cut { "" } else { &claim.title });
            terms.extend(vocabulary.terms(body));
            (terms, vocabulary.terms(opening(&claim.title)))
        };
        let (texts, titles): (Vec<Vec<Term>>, Vec<Vec<Term>>) = claims.iter().map(read).unzip();
        let users = texts.iter().flat_map(|terms| set(terms.iter().map(|it| it.number))).counts();
        // Being in both texts of a pair must not count against a term, hence at least two users.
        let worth = |number| ((texts.len() + 2) as f32 / users[&number].max(2) as f32).ln() + 0.5;
        let prose = |(terms, title): (&Vec<Term>, &Vec<Term>)| {
            let title = title.iter().filter(|it| it.role != Role::Name);
            let numbers = |counts: fn(Role) -> bool| {
                terms.iter().filter(move |it| counts(it.role)).map(|it| it.number)
            };
            Self {
                terms: unit_vector(numbers(|_| true), worth),
                words: set(numbers(|role| role == Role::Prose).map(|it| vocabulary.start_of(it))),
                title: set(title.map(|it| vocabulary.start_of(it.number))),
                phrases: set(numbers(|role| role != Role::Name).tuple_windows()),
                code: set(numbers(|role| role != Role::Prose)),
                names: set(numbers(|role| role == Role::Name)),
            }
        };
        texts.iter().zip(&titles).map(prose).collect()
    }

    /// The signals that come from the texts alone.
    pub fn compare(&self, other: &Self) -> Signals {
        let have_names = !self.names.is_empty() && !other.names.is_empty();
        let (shortest, longest) = USUAL_LENGTHS;
        let length = self.terms.len().max(other.terms.len()).clamp(shortest, longest);
        Signals {
            start: 1.0,
            terms: self.products(other).sum(),
            words: cosine(&self.words, &other.words),
            phrases: cosine(&self.phrases, &other.phrases).sqrt(),
            titles: cosine(&self.title, &other.title),
            other_names: f32::from(have_names && shared(&self.names, &other.names) == 0),
            length: (length as f32 / shortest as f32).ln(),
            ..Signals::default()
        }
    }

    /// The share of the shorter text's terms that the other has too.
    pub fn overlap(&self, other: &Self) -> f32 {
        self.products(other).count() as f32 / (self.terms.len().min(other.terms.len()) + 1) as f32
    }

    /// Whether both are bare titles that share a term or two and differ in the rest, as "Missing
    /// timeout on the request" and "Missing retry on the request" do.
    pub fn share_too_little(&self, other: &Self) -> bool {
        let (a, b) = (self.terms.len(), other.terms.len());
        a.max(b) <= LONGEST_TITLE && self.products(other).count() < a.min(b).min(3)
    }

    pub fn names_the_same(&self, other: &Self) -> bool {
        !self.code.is_empty() && self.code == other.code
    }

    fn products(&self, other: &Self) -> impl Iterator<Item = f32> {
        let merged = self.terms.iter().merge_join_by(&other.terms, |a, b| a.0.cmp(&b.0));
        merged.filter_map(EitherOrBoth::both).map(|(a, b)| a.1 * b.1)
    }
}

/// A title up to its explanation: "SQL injection" of "SQL injection: the name is not escaped".
fn opening(title: &str) -> &str {
    let ends = [": ", ". ", " - ", " — "].iter().filter_map(|it| title.find(it));
    &title[..ends.min().unwrap_or(title.len())]
}

fn set<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.sorted_unstable().dedup().collect()
}

fn shared<T: Ord>(a: &[T], b: &[T]) -> usize {
    a.iter().merge_join_by(b, Ord::cmp).filter(EitherOrBoth::is_both).count()
}

/// Each set counts as two items larger, so that one word in common is not much in a short text.
fn cosine<T: Ord>(a: &[T], b: &[T]) -> f32 {
    shared(a, b) as f32 / (((a.len() + 2) * (b.len() + 2)) as f32).sqrt()
}

fn unit_vector(numbers: impl Iterator<Item = u32>, worth: impl Fn(u32) -> f32) -> Vec<(u32, f32)> {
    let uses = numbers.sorted_unstable().dedup_with_count();
    let weights: Vec<_> =
        uses.map(|(uses, it)| (it, (1.0 + (uses as f32).ln()) * worth(it))).collect();
    let length = weights.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
    weights.into_iter().map(|(number, weight)| (number, weight / length)).collect()
}

/// Finds the texts that share telling terms with one.
#[derive(Default)]
pub struct Concordance(FxHashMap<u32, Vec<(usize, f32)>>);

impl Concordance {
    pub fn add(&mut self, at: usize, prose: &Prose) {
        for &(number, weight) in &prose.terms {
            self.0.entry(number).or_default().push((at, weight));
        }
    }

    pub fn like(&self, prose: &Prose) -> impl Iterator<Item = usize> + use<> {
        let mut scores = FxHashMap::<usize, f32>::default();
        for (number, weight) in &prose.terms {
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
