//! A long list of threads, sorted, whose texts are read a batch at a time and then let go.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Histories, Tracked, list};
use crate::model::{ListedThread, RepoPath, ThreadDetail};
use crate::workspace::Workspace;

const BATCH: usize = 4096;

pub struct Listing<'a> {
    ws: &'a Workspace,
    threads: Vec<Tracked>,
}

impl<'a> Listing<'a> {
    pub fn new(ws: &'a Workspace, mut threads: Vec<Tracked>) -> Self {
        threads.sort_unstable_by(Tracked::by_urgency);
        Self { ws, threads }
    }

    pub fn is_empty(&self) -> bool {
        self.threads.is_empty()
    }

    pub fn has_active(&self) -> bool {
        self.threads.iter().any(|it| it.weight.state.is_active())
    }

    pub fn places(&self) -> impl Iterator<Item = (Option<&RepoPath>, Option<u32>)> {
        self.threads.iter().map(|it| (it.thread.path(), it.thread.line()))
    }

    /// Keeps the first thread of each defect, which names the others.
    pub fn one_for_each_defect(mut self) -> Self {
        let mut covered = FxHashSet::default();
        self.threads.retain(|it| it.is_first_of_group(&mut covered));
        self
    }

    pub fn batches(self) -> impl Iterator<Item = Result<Vec<ListedThread>>> {
        let ws = self.ws;
        in_batches(self.threads).map(move |mut batch| list(ws, &mut batch))
    }

    /// The same, each thread with its history.
    pub fn detailed_batches(self) -> impl Iterator<Item = Result<Vec<ThreadDetail>>> {
        let (ws, mut histories) = (self.ws, Histories::new(self.ws));
        in_batches(self.threads).map(move |mut batch| {
            let listed = list(ws, &mut batch)?;
            let histories = histories.of(&batch.iter().map(|it| &it.thread).collect_vec())?;
            let detail = |(listed, history, tracked): (_, _, Tracked)| ThreadDetail {
                listed,
                history,
                superseded_decisions: tracked.superseded,
            };
            Ok(itertools::izip!(listed, histories, batch).map(detail).collect())
        })
    }
}

pub fn in_batches(threads: Vec<Tracked>) -> impl Iterator<Item = Vec<Tracked>> {
    let mut rest = threads.into_iter();
    std::iter::from_fn(move || {
        Some(rest.by_ref().take(BATCH).collect_vec()).filter(|it| !it.is_empty())
    })
}
