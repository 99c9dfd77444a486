//! The ledger: a set of immutable records in git, and an index to find them by.
//!
//! `format` says what records look like, `commits` and `tips` how git holds them. `queries` and
//! `threads` read them, `writer` appends them, and `sync` exchanges them with a remote.
//! docs/format.md describes the same from outside.

mod append;
mod commits;
mod dates;
mod format;
mod index;
mod judgment_writer;
mod kept;
mod memos;
mod problem;
mod purge;
mod queries;
mod records;
mod repair;
mod resolved;
mod rewrite;
mod sections;
mod sync;
mod texts;
mod threads;
mod tips;
mod verify;
mod writer;

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

use anyhow::Result;
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use format::{Kind, Purge, check_record, schema};
pub use kept::Kept;
pub use problem::{Culprit, Problem};
pub use queries::By;
pub use sections::Section;
pub use sync::{Counts, Exchange, Peer, Publish, remotes};
pub use threads::ThreadHistory;
pub use verify::{Damage, Harm};
pub use writer::Writer;

use crate::model::{RecordId, ReviewerName, Run, TextRecord, TreeId};
use crate::repo::storage::Objects;
use crate::repo::{Cache, Repo};
use format::{Encoded, Listing};
use index::{Index, IndexState, Tables};
use tips::Tips;

/// Fewer records than this are read sooner than a pool of threads starts.
const PARALLEL_FROM: usize = 64;

/// A reviewer and a tree, with the index's generation and its number of records.
type TreeQuery = (ReviewerName, TreeId, Option<u64>, i64);

/// Clones share everything. Each stored text holds one, to read itself with.
#[derive(Clone)]
pub struct Ledger {
    repo: Arc<Repo>,
    objects: Arc<Mutex<Objects>>,
    index: Arc<Mutex<Index>>,
    /// What a `Writer` holds and has not committed. It can be read by id, but no query finds it.
    staged: Arc<Mutex<FxHashMap<RecordId, Encoded>>>,
    /// Runs, judgments and their open indexes, which one command asks for many times.
    decoded: Arc<Cache<Listing, Arc<dyn Any + Send + Sync>, 1000>>,
    distinct_runs: Arc<Cache<TreeQuery, Vec<Run>, 100>>,
    texts: Arc<Mutex<FxHashMap<RecordId, Weak<TextRecord>>>>,
    /// What reads have found damaged. The index does not check the parts of a judgment.
    found_damaged: Arc<Mutex<BTreeSet<Problem>>>,
}

impl Ledger {
    /// Creates nothing if there is no ledger yet.
    pub fn open(repo: Arc<Repo>) -> Result<Self> {
        let mut objects = repo.objects();
        let index = Index::open(&repo, &mut objects)?;
        Ok(Self {
            repo,
            objects: Arc::new(objects.into()),
            index: Arc::new(index.into()),
            staged: Arc::default(),
            decoded: Arc::default(),
            distinct_runs: Arc::default(),
            texts: Arc::default(),
            found_damaged: Arc::default(),
        })
    }

    /// Takes in what others have appended or fetched since.
    pub fn refresh(&self) -> Result<()> {
        // A fetch may have brought text, and a purge taken some.
        self.texts.lock().clear();
        let mut index = self.index.lock();
        *index = Index::open(&self.repo, &mut self.objects.lock())?;
        Ok(())
    }

    /// The records that are damaged, oversized or of a newer version: those that the index skips,
    /// and those that any read so far has failed on.
    pub fn problems(&self) -> Result<Vec<Problem>> {
        let all =
            self.state().problems.clone().into_iter().chain(self.found_damaged.lock().clone());
        let blocking_first = all.sorted_by_key(|problem| !problem.blocks);
        Ok(blocking_first.unique_by(|problem| problem.record.clone()).collect())
    }

    /// Whether a read has failed on damage that may hide a finding.
    pub fn has_met_damage(&self) -> bool {
        self.found_damaged.lock().iter().any(|problem| problem.blocks)
    }

    fn note(&self, problem: Problem) {
        self.found_damaged.lock().insert(problem);
    }

    /// The error for a read that met damage, which is among the `problems` from now on.
    fn failed_read(&self, problem: Problem) -> anyhow::Error {
        self.note(problem.clone());
        problem.into_error()
    }

    fn state(&self) -> Arc<IndexState> {
        self.index.lock().state.clone()
    }

    /// Whether the index skips this record or commit.
    fn is_problem(&self, id: impl Into<Culprit>) -> bool {
        let id = id.into();
        self.state().problems.iter().any(|problem| problem.record == id)
    }

    fn tips(&self) -> Tips {
        self.index.lock().tips.clone()
    }

    fn hash(&self) -> gix::hash::Kind {
        self.objects.lock().hash()
    }

    fn rebuild(&self) -> Result<()> {
        Index::discard(&self.repo);
        self.refresh()
    }

    /// Reads from the index. Without a ledger the answer is the default.
    fn ask<T: Default>(&self, query: impl Fn(Tables) -> Result<T>) -> Result<T> {
        self.with_index(|tables| tables.read(&query))
    }

    /// Changes the index, in one transaction.
    fn tell<T: Default>(&self, change: impl Fn(Tables) -> Result<T>) -> Result<T> {
        self.with_index(|tables| tables.write(&change))
    }

    /// Damage to the index shows only when it is used, and it is then built again.
    fn with_index<T: Default>(&self, work: impl Fn(Tables) -> Result<T>) -> Result<T> {
        let attempt = || self.index.lock().tables().map_or(Ok(T::default()), &work);
        attempt().or_else(|_| self.rebuild().and_then(|()| attempt())).or_else(|_| {
            *self.index.lock() = Index::in_memory(&self.repo, &mut self.repo.objects())?;
            attempt()
        })
    }

    fn read_each<T: Sync, R: Send>(
        &self,
        items: &[T],
        read: impl Fn(&mut Objects, &T) -> R + Sync,
    ) -> Vec<R> {
        if items.len() < PARALLEL_FROM {
            return read_each(&mut self.objects.lock(), items, read);
        }
        // No lock may be held while rayon runs other work on this thread.
        let mut objects = self.objects.lock().clone();
        read_each(&mut objects, items, read)
    }
}

/// Maps `items` in order, on all cores if there are many.
fn read_each<T: Sync, R: Send>(
    objects: &mut Objects,
    items: &[T],
    read: impl Fn(&mut Objects, &T) -> R + Sync,
) -> Vec<R> {
    if items.len() < PARALLEL_FROM {
        return items.iter().map(|item| read(objects, item)).collect();
    }
    let items = items.par_iter().with_min_len(PARALLEL_FROM / 4);
    items.map_with(objects.clone(), |objects, item| read(objects, item)).collect()
}
