//! Turns prose and code into stemmed terms.

use itertools::Itertools;
use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::{FxHashMap, FxHashSet};

/// Only this many words of a text count.
const MOST_WORDS: usize = 400;

/// Words that say nothing of what a text is about, in order.
#[rustfmt::skip]
const FILLERS: &[&str] = &[
    "a", "all", "also", "an", "and", "any", "are", "as", "at", "be", "because", "been", "being",
    "but", "by", "can", "could", "def", "do", "does", "else", "for", "from", "has", "have", "if",
    "in", "into", "is", "it", "its", "let", "may", "might", "no", "not", "of", "on", "or", "return",
    "self", "should", "so", "such", "than", "that", "the", "their", "then", "there", "these",
    "they", "this", "to", "was", "when", "where", "which", "while", "will", "with", "would",
];

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty()).take(MOST_WORDS)
}

/// The share of their words that two short texts have in common, from 0 to 1.
pub fn wording_likeness(a: &str, b: &str) -> f32 {
    let [a, b] = [a, b].map(|text| words(text).collect::<FxHashSet<_>>());
    2.0 * a.intersection(&b).count() as f32 / (a.len() + b.len()).max(1) as f32
}

/// Numbers the terms that it meets, and stems each word once.
pub struct Vocabulary {
    stemmer: Stemmer,
    numbers: FxHashMap<String, u32>,
    terms_of_word: FxHashMap<String, Vec<u32>>,
}

impl Vocabulary {
    pub fn new() -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        Self { stemmer, numbers: FxHashMap::default(), terms_of_word: FxHashMap::default() }
    }

    pub fn count(&self) -> usize {
        self.numbers.len()
    }

    /// A name such as `userId` gives its parts, and itself as a whole.
    pub fn terms(&mut self, text: &str) -> Vec<u32> {
        let mut terms = Vec::new();
        for word in words(text) {
            if !self.terms_of_word.contains_key(word) {
                let found = self.spell_out(word);
                self.terms_of_word.insert(word.to_owned(), found);
            }
            terms.extend(&self.terms_of_word[word]);
        }
        terms
    }

    fn spell_out(&mut self, word: &str) -> Vec<u32> {
        let parts = parts(word);
        let whole = (parts.len() > 1).then(|| parts.concat());
        let telling = parts.iter().filter(|part| FILLERS.binary_search(&part.as_str()).is_err());
        let stems: Vec<String> = telling.map(|part| self.stemmer.stem(part).into_owned()).collect();
        let number = |term: String| {
            let next = self.numbers.len() as u32;
            *self.numbers.entry(term).or_insert(next)
        };
        stems.into_iter().chain(whole).map(number).collect()
    }
}

/// The parts of a name, in lower case. Scripts without spaces give pairs of characters.
fn parts(word: &str) -> Vec<String> {
    let letters: Vec<char> = word.chars().collect();
    if letters.iter().any(|&letter| letter >= '\u{2e80}') && letters.len() > 2 {
        return letters.windows(2).map(String::from_iter).collect();
    }
    let parts = letters.chunk_by(|a, b| *a != '_' && !(a.is_lowercase() && b.is_uppercase()));
    let spelled = parts.map(|part| part.iter().filter(|&&c| c != '_').join("").to_lowercase());
    spelled.filter(|part| !part.is_empty()).collect()
}
