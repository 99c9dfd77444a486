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

/// Abbreviations and synonyms, in order, each with the words that stand for it.
#[rustfmt::skip]
const GLOSSARY: &[(&str, &str)] = &[
    ("arg", "argument"), ("args", "argument"), ("asynchronous", "async"),
    ("auth", "authentication"), ("concurrency", "concurrent"), ("concurrently", "concurrent"),
    ("config", "configuration"), ("csrf", "cross site request forgery"), ("db", "database"),
    ("dos", "denial service"), ("env", "environment"), ("func", "function"),
    ("idor", "insecure direct object reference"), ("init", "initialize"), ("lack", "missing"),
    ("lacks", "missing"), ("lfi", "local file inclusion"), ("misspelled", "typo"),
    ("misspelling", "typo"), ("nil", "null"), ("none", "null"),
    ("npe", "null pointer exception"), ("oom", "out memory"), ("param", "parameter"),
    ("params", "parameter"), ("rce", "remote code execution"), ("sqli", "sql injection"),
    ("ssrf", "server side request forgery"), ("ssti", "server side template injection"),
    ("throw", "raise"), ("thrown", "raise"), ("throws", "raise"), ("toctou", "race condition"),
    ("unawaited", "await"), ("undefined", "null"), ("unused", "never used"),
    ("validation", "validate"), ("without", "missing"), ("wrong", "incorrect"),
    ("xss", "cross site scripting"), ("xxe", "xml external entity"),
];

/// The stems that reviewers use most in any project, the commonest first.
const COMMON_STEMS: &str = include_str!("common_stems.txt");

/// One use of a term in a text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term {
    pub number: u32,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// A plain word of the sentence.
    Prose,
    /// A word between backticks, or a part of a name such as `userId`.
    Code,
    /// Such a name as a whole.
    Name,
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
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
    common: usize,
    /// Numbers and single letters, which two texts share by chance.
    slight: FxHashSet<u32>,
    terms_of_word: FxHashMap<String, Vec<Term>>,
}

impl Vocabulary {
    pub fn new() -> Self {
        let mut vocabulary = Self {
            stemmer: Stemmer::create(Algorithm::English),
            numbers: FxHashMap::default(),
            common: COMMON_STEMS.split_whitespace().count(),
            slight: FxHashSet::default(),
            terms_of_word: FxHashMap::default(),
        };
        for stem in COMMON_STEMS.split_whitespace() {
            vocabulary.number(stem.to_owned());
        }
        vocabulary
    }

    fn number(&mut self, term: String) -> u32 {
        let is_slight = term.len() < 2 || term.bytes().all(|byte| byte.is_ascii_digit());
        let next = self.numbers.len() as u32;
        let number = *self.numbers.entry(term).or_insert(next);
        self.slight.extend(is_slight.then_some(number));
        number
    }

    pub fn count(&self) -> usize {
        self.numbers.len()
    }

    /// Up to 1: how much a term says, going by how often reviewers use it elsewhere.
    pub fn rarity(&self, number: u32) -> f32 {
        let scale = |rank: usize| (rank as f32 + 8.0).ln();
        (scale(self.common.min(number as usize)) / scale(self.common)).powi(2)
    }

    pub fn terms(&mut self, text: &str) -> Vec<Term> {
        let pieces = text.split('`').zip([Role::Prose, Role::Code].into_iter().cycle());
        let words = pieces.flat_map(|(piece, role)| words(piece).map(move |word| (word, role)));
        let mut terms = Vec::new();
        for (word, role) in words.take(MOST_WORDS) {
            if !self.terms_of_word.contains_key(word) {
                let found = self.spell_out(word);
                self.terms_of_word.insert(word.to_owned(), found);
            }
            let in_role = |term: &Term| Term { role: term.role.max(role), ..*term };
            terms.extend(self.terms_of_word[word].iter().map(in_role));
        }
        terms
    }

    /// The terms of a text that say something even when they are all that two texts share.
    pub fn topics(&mut self, text: &str) -> FxHashSet<u32> {
        let numbers = self.terms(text).into_iter().map(|term| term.number);
        numbers.filter(|number| !self.slight.contains(number)).collect()
    }

    fn spell_out(&mut self, word: &str) -> Vec<Term> {
        let lowered = word.to_lowercase();
        let (parts, role) = match GLOSSARY.binary_search_by_key(&lowered.as_str(), |it| it.0) {
            Ok(at) => (GLOSSARY[at].1.split(' ').map(str::to_owned).collect(), Role::Prose),
            Err(_) => {
                let parts = parts(word);
                let is_name = parts.len() > 1 && word.is_ascii();
                (parts, if is_name { Role::Code } else { Role::Prose })
            }
        };
        let name = (role == Role::Code).then(|| (format!("#{}", parts.concat()), Role::Name));
        let telling = parts.iter().filter(|part| FILLERS.binary_search(&part.as_str()).is_err());
        let stems: Vec<_> = telling.map(|it| (self.stemmer.stem(it).into_owned(), role)).collect();
        let number = |(term, role)| Term { number: self.number(term), role };
        stems.into_iter().chain(name).map(number).collect()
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
