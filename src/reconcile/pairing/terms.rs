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

/// Abbreviations, synonyms and well-known functions, in order, each with the words it stands for.
#[rustfmt::skip]
const GLOSSARY: &[(&str, &str)] = &[
    ("arg", "argument"), ("args", "argument"), ("asynchronous", "async"),
    ("auth", "authentication"), ("concurrency", "concurrent"), ("concurrently", "concurrent"),
    ("config", "configuration"), ("csrf", "cross site request forgery"), ("db", "database"),
    ("dos", "denial service"), ("env", "environment"), ("etree", "etree xml"),
    ("eval", "eval execute code"), ("exec", "exec execute code"), ("expat", "expat xml"),
    ("func", "function"), ("idor", "unsafe direct object reference"), ("init", "initialize"),
    ("innerhtml", "innerhtml html"), ("insecure", "unsafe"), ("lack", "missing"),
    ("lacks", "missing"), ("lfi", "local file inclusion"), ("lxml", "lxml xml"),
    ("marshal", "marshal deserialization"), ("md5", "md5 weak hash"), ("minidom", "minidom xml"),
    ("misspelled", "typo"), ("misspelling", "typo"), ("nil", "null"), ("none", "null"),
    ("npe", "null pointer exception"), ("oom", "out memory"), ("param", "parameter"),
    ("params", "parameter"), ("pickle", "pickle deserialization"),
    ("popen", "popen system command"), ("pulldom", "pulldom xml"), ("rce", "remote code execution"),
    ("sax", "sax xml"), ("sha1", "sha1 weak hash"), ("sqli", "sql injection"),
    ("ssrf", "server side request forgery"), ("ssti", "server side template injection"),
    ("subprocess", "subprocess system command"), ("tarfile", "tarfile file path"),
    ("throw", "raise"), ("thrown", "raise"), ("throws", "raise"), ("toctou", "race condition"),
    ("unauthenticated", "missing authentication"), ("unawaited", "await"), ("undefined", "null"),
    ("unescaped", "missing escape"), ("unpickle", "unpickle deserialization"),
    ("unsanitized", "missing sanitize"), ("unserialize", "unserialize deserialization"),
    ("untrusted", "user controlled"), ("unused", "never used"), ("unvalidated", "missing validate"),
    ("urlopen", "urlopen url request"), ("validation", "validate"), ("without", "missing"),
    ("wrong", "incorrect"), ("xss", "cross site scripting"), ("xxe", "xml external entity"),
    ("zipfile", "zipfile file path"),
];

/// One use of a term in a text.
#[derive(Clone, Copy)]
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

pub fn is_filler(word: &str) -> bool {
    FILLERS.binary_search(&word).is_ok()
}

/// Numbers the terms that it meets, and stems each word once.
#[derive(Default)]
pub struct Vocabulary {
    numbers: FxHashMap<String, u32>,
    /// The terms, by number.
    spellings: Vec<String>,
    terms_of_word: FxHashMap<String, Vec<Term>>,
}

impl Vocabulary {
    fn number(&mut self, term: String) -> u32 {
        *self.numbers.entry(term).or_insert_with_key(|term| {
            self.spellings.push(term.clone());
            self.spellings.len() as u32 - 1
        })
    }

    /// The first letters of a term.
    pub fn start_of(&self, number: u32) -> [char; 4] {
        let mut letters = self.spellings[number as usize].chars();
        std::array::from_fn(|_| letters.next().unwrap_or_default())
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
        // Two texts share numbers and single letters by chance.
        let is_slight = |term: &str| term.len() < 2 || term.bytes().all(|it| it.is_ascii_digit());
        numbers.filter(|&number| !is_slight(&self.spellings[number as usize])).collect()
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
        let telling = parts.iter().filter(|part| !is_filler(part));
        let stemmer = Stemmer::create(Algorithm::English);
        let stems = telling.map(|it| (stemmer.stem(it).into_owned(), role));
        let number = |(term, role)| Term { number: self.number(term), role };
        stems.chain(name).map(number).collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_are_in_the_order_that_searching_needs() {
        assert!(FILLERS.is_sorted() && GLOSSARY.is_sorted());
    }
}
