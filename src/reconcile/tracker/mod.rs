//! The way from old code to the snapshot being judged. Each file is read and aligned once.

mod renames;
mod tracing;

use super::undoing::Edit;
use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::align::{Alignment, Arrivals, Shingles};
use super::source::{DISTINCTIVE_LINE, Document, Language, name_hash, quick_hash};
use super::{Changed, Code, map_files};
use crate::model::{BlobId, Place, RepoPath, RunId, Source};
use crate::redact::redact;

/// One version of one file.
type Version = (RepoPath, BlobId);

pub struct CodeTracker<'a> {
    pub code: &'a dyn Code,
    /// The position of each path among the changes.
    changed: OnceLock<FxHashMap<RepoPath, usize>>,
    renames: OnceLock<FxHashMap<RepoPath, RepoPath>>,
    added_languages: OnceLock<FxHashSet<&'static str>>,
    new_definitions: OnceLock<FxHashSet<String>>,
    /// How many files of each language changed.
    changed_languages: OnceLock<HashMap<&'static str, usize>>,
    documents: Memo<Version, Option<Arc<Document>>>,
    redacted: Memo<Version, Option<Arc<Document>>>,
    alignments: Memo<Version, Option<Arc<Alignment>>>,
    /// With the version before this change, instead of the new one.
    earlier: Memo<Version, Option<Arc<Alignment>>>,
    /// By language, since code moves within one.
    arrivals: Memo<&'static str, Arc<Arrivals>>,
    /// By language, the hashes of the lines that files in other languages gained.
    foreign_lines: Memo<&'static str, Arc<FxHashSet<u64>>>,
    /// The edits that each run reviewed.
    pub reviewed_edits: Memo<RunId, Option<Arc<[Edit]>>>,
}

pub struct Memo<K, V>(Mutex<FxHashMap<K, V>>);

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// The lock is not held during the work, which may use other threads.
    pub fn get_or(&self, key: K, work: impl FnOnce() -> V) -> V {
        let known = self.0.lock().get(&key).cloned();
        known.unwrap_or_else(|| {
            let value = work();
            self.0.lock().entry(key).or_insert(value).clone()
        })
    }
}

impl<'a> CodeTracker<'a> {
    pub fn new(code: &'a dyn Code) -> Self {
        Self {
            code,
            changed: OnceLock::new(),
            renames: OnceLock::new(),
            added_languages: OnceLock::new(),
            changed_languages: OnceLock::new(),
            new_definitions: OnceLock::new(),
            documents: Memo::new(),
            redacted: Memo::new(),
            alignments: Memo::new(),
            earlier: Memo::new(),
            arrivals: Memo::new(),
            foreign_lines: Memo::new(),
            reviewed_edits: Memo::new(),
        }
    }

    pub fn change(&self, path: &RepoPath) -> Option<&'a Changed> {
        let changes = self.code.changed();
        let index = || changes.iter().map(|change| change.path.clone()).zip(0..).collect();
        changes.get(*self.changed.get_or_init(index).get(path)?)
    }

    pub fn document(&self, path: &RepoPath, blob: BlobId) -> Option<Arc<Document>> {
        let read = || Some(Arc::new(Document::new(path, self.code.text(blob)?)));
        self.documents.get_or((path.clone(), blob), read)
    }

    pub fn current(&self, path: &RepoPath) -> Option<Arc<Document>> {
        self.document(path, self.code.blob_at(path)?)
    }

    /// A version without its secrets. It is the very same document if it has none.
    pub fn redacted(&self, path: &RepoPath, blob: BlobId) -> Option<Arc<Document>> {
        self.redacted.get_or((path.clone(), blob), || {
            let document = self.document(path, blob)?;
            Some(match redact(document.text()) {
                Cow::Owned(text) => Arc::new(Document::new(path, text.into())),
                Cow::Borrowed(_) => document.clone(),
            })
        })
    }

    /// A traced place as it may be stored: its file may have gained a secret.
    pub fn storable(&self, mut place: Place) -> Place {
        if let Source::Blob(blob) = place.source
            && let Some(redacted) = self.redacted(&place.path, blob)
            && self.document(&place.path, blob).is_some_and(|it| !Arc::ptr_eq(&it, &redacted))
        {
            place.source = Source::Withheld;
        }
        place
    }

    /// Where a file is now, under its own name or a new one.
    pub fn home(&self, path: &RepoPath) -> Option<Version> {
        let at = |path: &RepoPath| Some((path.clone(), self.code.blob_at(path)?));
        at(path).or_else(|| at(self.renames().get(path)?))
    }

    /// The old name of a file that this change renamed.
    pub fn origin(&self, path: &RepoPath) -> Option<&RepoPath> {
        self.renames().iter().find(|(_, new)| *new == path).map(|(old, _)| old)
    }

    fn renames(&self) -> &FxHashMap<RepoPath, RepoPath> {
        self.renames.get_or_init(|| renames::find(self))
    }

    /// Whether the change adds a file in the same language as this one.
    fn adds_file_like(&self, path: &RepoPath) -> bool {
        let added = self.code.changed().iter().filter(|change| change.before.is_none());
        let languages = || added.map(|change| language_name(&change.path)).collect();
        self.added_languages.get_or_init(languages).contains(language_name(path))
    }

    /// Whether the change touches another file in the same language as this one.
    pub fn changes_another_file_like(&self, path: &RepoPath) -> bool {
        let count = || self.code.changed().iter().counts_by(|change| language_name(&change.path));
        let changed = self.changed_languages.get_or_init(count).get(language_name(path));
        changed.is_some_and(|&files| files > usize::from(self.change(path).is_some()))
    }

    /// The names of the functions and types that the changed files have now, and did not have before.
    pub fn new_definitions(&self) -> &FxHashSet<String> {
        let names = |side: fn(&Changed) -> Option<BlobId>| -> FxHashSet<String> {
            let files = self.code.changed().iter();
            let documents = files.filter_map(|it| self.document(&it.path, side(it)?));
            let names = |it: Arc<Document>| {
                it.scopes().iter().map(|scope| scope.own_name().to_owned()).collect_vec()
            };
            documents.flat_map(names).collect()
        };
        self.new_definitions.get_or_init(|| &names(|it| it.after) - &names(|it| it.before))
    }

    /// A file as it was before this change.
    fn previous_blob(&self, path: &RepoPath) -> Option<BlobId> {
        self.change(path).map_or_else(|| self.code.blob_at(path), |change| change.before)
    }

    /// Whether a place counts in an older version of its file than the one before this change.
    pub fn is_behind(&self, place: &Place) -> bool {
        self.blob_of(place) != self.previous_blob(&place.path)
    }

    /// The blob that a place's lines count in. A withheld place is always kept up to date, so
    /// its blob is the one before this change.
    pub fn blob_of(&self, place: &Place) -> Option<BlobId> {
        match place.source {
            Source::Blob(blob) => Some(blob),
            Source::Missing => None,
            Source::Withheld => self.previous_blob(&place.path),
        }
    }

    /// `None` if the old version, or the new one that exists, cannot be read.
    pub fn alignment(&self, path: &RepoPath, blob: BlobId) -> Option<Arc<Alignment>> {
        self.alignments.get_or((path.clone(), blob), || {
            let home = match self.home(path) {
                Some((path, blob)) => Some(self.document(&path, blob)?),
                None => None,
            };
            Some(Arc::new(Alignment::new(self.document(path, blob)?, home)))
        })
    }

    /// Whether a file in another language gained the first line of this code, as when a script
    /// leaves a page or a workflow. Prose that quotes it does not count.
    pub fn gained_elsewhere(&self, from: &Place, code: &str) -> bool {
        let (language, line) = (language_name(&from.path), code.lines().next().unwrap_or_default());
        let lines = |blob: Option<BlobId>| -> FxHashSet<u64> {
            let text = blob.and_then(|blob| self.code.text(blob)).unwrap_or_default();
            text.lines().map(|line| quick_hash(line.trim())).collect()
        };
        let is_foreign = |it: &&Changed| {
            language_name(&it.path) != language && !it.path.as_str().ends_with(".md")
        };
        let gained = || {
            let changes = self.code.changed().iter().filter(is_foreign);
            Arc::new(changes.flat_map(|it| &lines(it.after) - &lines(it.before)).collect())
        };
        line.trim().len() >= DISTINCTIVE_LINE
            && self.foreign_lines.get_or(language, gained).contains(&quick_hash(line.trim()))
    }

    /// The changed files that code in this language may have moved to.
    fn destinations(&self, language: &Language) -> Vec<Arc<Document>> {
        let may_be = |change: &&Changed| {
            let by_name = Language::of(&change.path, "");
            by_name.name() == language.name() || !change.path.file_name().contains('.')
        };
        let changed = self.code.changed().iter().filter(may_be).collect();
        let documents = map_files(changed, |change| self.document(&change.path, change.after?));
        documents.into_iter().flatten().filter(|it| it.language.name() == language.name()).collect()
    }

    /// The renamed files that could as well have come from this one, as if all of them were new. A
    /// generated copy that is deleted as its original moves is easily taken for the file that moved.
    fn renamed_copies(&self, old: &Document) -> Option<Arrivals> {
        /// Among more renames than these, only those of files with the same name are looked at.
        const FEW: usize = 50;
        const MOSTLY: f32 = 0.5;
        let renames = self.renames();
        let may_be_copy = |(from, to): &(&RepoPath, &RepoPath)| {
            **from != old.path
                && language_name(to) == language_name(&old.path)
                && (renames.len() <= FEW || from.file_name() == old.path.file_name())
        };
        let candidates = renames.iter().filter(may_be_copy).map(|(_, to)| to).k_smallest(FEW);
        let own = OnceLock::new();
        let is_copy = |it: &Arc<Document>| {
            Shingles::of(it.tokens().iter())
                .share_in(own.get_or_init(|| Shingles::of(old.tokens().iter())))
                >= MOSTLY
        };
        let copies = candidates.filter_map(|path| self.current(path)).filter(is_copy).collect_vec();
        (!copies.is_empty()).then(|| copies.iter().map(Arrivals::in_new_file).collect())
    }

    /// The names that a function uses now, if it was in its file before this change too.
    pub fn kept_function(&self, path: &RepoPath, name: &str) -> Option<Shingles> {
        const MOST_WORDS: usize = 400;
        let (before, now) = (self.document(path, self.previous_blob(path)?)?, self.current(path)?);
        let scope = now.scopes().iter().find(|it| it.name == name)?;
        let words = now.words(now.tokens().on_lines(scope.lines.clone())).take(MOST_WORDS);
        before.scopes().has(name).then(|| words.map(name_hash).collect())
    }

    fn arrivals(&self, language: &'static Language) -> Arc<Arrivals> {
        self.arrivals.get_or(language.name(), || {
            let origins: FxHashMap<_, _> =
                self.renames().iter().map(|(old, new)| (new, old)).collect();
            let newcomers = map_files(self.destinations(language), |document| {
                let origin = origins.get(&document.path).copied().unwrap_or(&document.path);
                let before = self.change(origin)?.before;
                if before.is_some() && before == self.change(&document.path)?.after {
                    return None;
                }
                match before.and_then(|before| self.alignment(origin, before)) {
                    Some(alignment) => Arrivals::in_changed_file(&alignment),
                    None => Some(Arrivals::in_new_file(&document)),
                }
            });
            Arc::new(newcomers.into_iter().flatten().collect())
        })
    }
}

fn language_name(path: &RepoPath) -> &'static str {
    Language::of(path, "").name()
}
