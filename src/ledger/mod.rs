//! The ledger: a set of immutable records in git, and an index to find them by.
//!
//! `format` says what records look like, `commits` and `tips` how git holds them. `queries` and
//! `threads` read them, `writer` appends them, and `sync` exchanges them with a remote.
//! docs/format.md describes the same from outside.

mod append;
mod closed;
mod commits;
mod filing;
mod format;
mod index;
mod memos;
mod problem;
mod purge;
mod queries;
mod records;
mod repair;
mod rewrite;
mod sync;
mod threads;
mod tips;
mod verify;
mod writer;

use std::any::Any;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use format::{Kind, Purge, check_record, schema};
pub use problem::Problem;
pub use queries::By;
pub use sync::{Counts, Exchange, Peer};
pub use threads::History;
pub use verify::{Damage, Harm};
pub use writer::Writer;

use crate::model::RecordId;
use crate::repo::storage::Objects;
use crate::repo::{Cache, Repo};
use format::{Encoded, Listing};
use index::{Index, State, Tables};
use tips::Tips;

/// Fewer records than this are read sooner than a pool of threads starts.
const PARALLEL_FROM: usize = 64;

pub struct Ledger {
    repo: Arc<Repo>,
    objects: Mutex<Objects>,
    index: Mutex<Index>,
    /// What a `Writer` holds and has not committed. It can be read by id, but no query finds it.
    staged: Mutex<FxHashMap<RecordId, Encoded>>,
    /// Runs and judgments, which one command asks for many times.
    decoded: Cache<Listing, Arc<dyn Any + Send + Sync>, 1000>,
}

impl Ledger {
    /// Creates nothing if there is no ledger yet.
    pub fn open(repo: Arc<Repo>) -> Result<Self> {
        let mut objects = repo.objects();
        let index = Index::open(&repo, &mut objects)?;
        Ok(Self {
            repo,
            objects: objects.into(),
            index: index.into(),
            staged: Mutex::default(),
            decoded: Cache::default(),
        })
    }

    /// Takes in what others have appended or fetched since.
    pub fn refresh(&self) -> Result<()> {
        let mut index = self.index.lock();
        *index = Index::open(&self.repo, &mut self.objects.lock())?;
        Ok(())
    }

    /// The records that are skipped because they are damaged, oversized or of a newer version.
    pub fn problems(&self) -> Result<Vec<Problem>> {
        Ok(self.state().problems.clone())
    }

    fn state(&self) -> Arc<State> {
        self.index.lock().state.clone()
    }

    fn note_harmless(&self, problem: &Problem) {
        let problem = Problem { blocks: false, ..problem.clone() };
        let mut index = self.index.lock();
        if !index.state.problems.contains(&problem) {
            Arc::make_mut(&mut index.state).problems.push(problem);
        }
    }

    fn is_problem(&self, id: RecordId) -> bool {
        self.state().problems.iter().any(|problem| problem.record.parse() == Ok(id))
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
