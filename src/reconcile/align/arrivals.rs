//! The lines that are new in some files: where code that left its place may have gone.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Alignment, Lookalikes, Shingles, units};
use crate::reconcile::source::{Document, TELLING_NAME, name_hash};

/// A line that arrived in more places than this is looked for only in the first of them.
const MOST_PLACES: usize = 32;
/// How much of a piece of code must show in one arrival for it to have perhaps gone there.
const ECHO: f32 = 0.6;
/// Of a very long line, only this many words are compared.
const MOST_WORDS: usize = 40;

/// The new lines of one file.
pub struct Newcomers {
    pub(super) document: Arc<Document>,
    pub(super) is_new: Vec<bool>,
    /// The new lines that the file already had elsewhere, and so may be copies.
    copies: FxHashSet<u64>,
    pieces: Vec<(String, Vec<usize>, Shingles)>,
}

/// The new lines of one scope.
pub(super) struct Piece {
    pub file: usize,
    pub name: String,
    pub lines: Vec<usize>,
}

#[derive(Default)]
pub struct Arrivals {
    pub(super) files: Vec<Newcomers>,
    pub(super) pieces: Vec<Piece>,
    pub(super) lookalikes: Lookalikes,
    /// For the hash of a line, the files and lines that have it.
    pub(super) lines: FxHashMap<u64, Vec<(usize, usize)>>,
    /// The same for the hash of a long name.
    names: OnceLock<FxHashMap<u64, Vec<(usize, usize)>>>,
}

impl Newcomers {
    fn new(document: &Arc<Document>, is_new: Vec<bool>, copies: FxHashSet<u64>) -> Self {
        let pieces = units(document, |line| is_new[line]).into_iter().map(|unit| {
            let shingles = unit.shingles(document);
            (unit.name.to_owned(), unit.lines, shingles)
        });
        Self { document: document.clone(), pieces: pieces.collect(), is_new, copies }
    }
}

impl Arrivals {
    /// All the lines of a file that was added.
    pub fn in_new_file(document: &Arc<Document>) -> Newcomers {
        Newcomers::new(document, vec![true; document.line_count()], FxHashSet::default())
    }

    /// The lines that the new version of a file gained, for code of other files to be found in.
    pub fn in_changed_file(alignment: &Alignment) -> Option<Newcomers> {
        let old = &alignment.old;
        let had = (0..old.line_count()).map(|line| old.tokens().line_hash(line));
        alignment.newcomers(had.collect())
    }

    /// Whether something like this code arrived, though not like enough to follow it there.
    pub fn echoes(&self, old: &Document, tokens: Range<usize>) -> bool {
        let code = Shingles::of(&old.tokens()[tokens.clone()]);
        let mut pieces = self.lookalikes.like(None, &code);
        code.count() >= 2 && pieces.any(|(_, piece)| code.share_in(piece) >= ECHO)
            || self.has_line_with_words(old, tokens)
    }

    /// Whether one new line has most of these words in any order, a long name among them.
    fn has_line_with_words(&self, old: &Document, tokens: Range<usize>) -> bool {
        let wanted: Shingles = old.words(tokens.clone()).take(MOST_WORDS).map(name_hash).collect();
        let names = self.names.get_or_init(|| self.lines_by_name());
        let mut lines = telling_names(old, tokens).filter_map(|name| names.get(&name)).flatten();
        lines.any(|&(file, line)| {
            let document = &self.files[file].document;
            let words = document.words(document.tokens().on_line(line)).take(MOST_WORDS);
            wanted.share_in(&words.map(name_hash).collect()) >= ECHO
        })
    }

    fn lines_by_name(&self) -> FxHashMap<u64, Vec<(usize, usize)>> {
        let mut names = FxHashMap::<u64, Vec<_>>::default();
        for piece in &self.pieces {
            let document = &self.files[piece.file].document;
            for &line in &piece.lines {
                for name in telling_names(document, document.tokens().on_line(line)) {
                    let places = names.entry(name).or_default();
                    if places.len() < MOST_PLACES {
                        places.push((piece.file, line));
                    }
                }
            }
        }
        names
    }
}

fn telling_names(document: &Document, tokens: Range<usize>) -> impl Iterator<Item = u64> {
    let words = document.words(tokens).take(MOST_WORDS);
    words.filter(|word| word.len() >= TELLING_NAME).map(name_hash)
}

impl FromIterator<Newcomers> for Arrivals {
    fn from_iter<I: IntoIterator<Item = Newcomers>>(files: I) -> Self {
        let mut arrivals = Self::default();
        for (file, mut newcomers) in files.into_iter().enumerate() {
            for (name, lines, shingles) in std::mem::take(&mut newcomers.pieces) {
                for &line in &lines {
                    let hash = newcomers.document.tokens().line_hash(line);
                    let places = arrivals.lines.entry(hash).or_default();
                    if places.len() < MOST_PLACES && !newcomers.copies.contains(&hash) {
                        places.push((file, line));
                    }
                }
                arrivals.lookalikes.add(&name, shingles);
                arrivals.pieces.push(Piece { file, name, lines });
            }
            arrivals.files.push(newcomers);
        }
        arrivals
    }
}

impl Alignment {
    pub(super) fn newcomers(&self, copies: FxHashSet<u64>) -> Option<Newcomers> {
        let home = self.home()?;
        let is_new: Vec<_> = (0..home.document.line_count()).map(|at| home.is_free(at)).collect();
        is_new.contains(&true).then(|| Newcomers::new(&home.document, is_new, copies))
    }
}
