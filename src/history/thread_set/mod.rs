//! One reviewer's threads at a change's head, loaded from the judgments that precede it.
//!
//! `sources` puts those in order, `joining` unites their threads, and `code` is how the matcher
//! reads the head.

mod code;
mod joining;
mod projection;
mod sources;

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

pub use code::{SnapshotCode, can_compare, changed_between};
pub use projection::projected;
pub use sources::{Ranked, rank, sole_source};

use super::rewrites::Rewrites;
use super::search::{Earlier, commit_patch, edit_key, predecessors};
use crate::ledger::{Kept, Writer};
use crate::model::{
    Ancestry, Cause, Change, Entry, FindingRef, Judgment, Lineage, Recheck, RecordId, RepoPath,
    ReviewerKind, ReviewerName, Ruling, Run, ShortHash, Thread,
};
use crate::reconcile;
use crate::workspace::Workspace;

/// A judgment names this many of the commits that its own was rewritten from, and this many lines.
const REPLACED_LIMIT: usize = 32;
const LINE_LIMIT: usize = 256;

/// Which resolved threads are wanted beside the live ones. They pile up, so few callers want all.
#[derive(Clone)]
pub enum Closed {
    /// Only those that may have come back.
    None,
    /// Those, and the ones on these paths.
    Near(BTreeSet<RepoPath>),
    All,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// The threads of an earlier state of the branch all come along, so that the next judgment can
    /// store what became of them.
    Write,
}

pub struct ThreadSet<'a> {
    pub reviewer: ReviewerName,
    /// Each place is still in the blob where the thread was last found.
    pub threads: Vec<Thread>,
    /// The entries of the join, if the predecessors together say more than any one of them.
    pub join: Option<Vec<Entry>>,
    /// The threads that the join reopened, and those that only copies have.
    pub returned: FxHashSet<FindingRef>,
    pub borrowed: FxHashSet<FindingRef>,
    /// What a linter has found in older code since it listed this, as after an upgrade.
    pub outdated: Vec<Thread>,
    pub code: SnapshotCode<'a>,
    pub sources: Vec<Ranked>,
    /// The live threads that were not loaded.
    pub kept: Vec<Kept>,
    passed_over: Vec<RecordId>,
    /// The judgment that holds the resolved threads which were not loaded, and the paths that were.
    unloaded: Option<(RecordId, BTreeSet<RepoPath>)>,
    pub change: Change,
    recheck: Option<Recheck>,
    ws: &'a Workspace,
}

impl<'a> ThreadSet<'a> {
    /// The reviewer may have been renamed since.
    pub fn at(
        ws: &'a Workspace,
        change: &Change,
        reviewer: &ReviewerName,
        closed: Closed,
        access: Access,
    ) -> Result<Self> {
        let reviewer = ws.names()?.current(reviewer).clone();
        let earlier = predecessors(ws, change)?.remove(&reviewer).unwrap_or_default();
        Self::load(ws, change, reviewer, earlier, closed, access)
    }

    pub fn load(
        ws: &'a Workspace,
        change: &Change,
        reviewer: ReviewerName,
        earlier: Vec<Earlier>,
        closed: Closed,
        access: Access,
    ) -> Result<Self> {
        let mut set = Self::unloaded(ws, change, reviewer, rank(ws, earlier, change.head)?);
        set.load_threads(closed, access, &[])?;
        Ok(set)
    }

    /// For a run's judgment. The threads in the `kept` sections of a sole source stay unread.
    pub fn beside(
        ws: &'a Workspace,
        change: &Change,
        (reviewer, sources): (ReviewerName, Vec<Ranked>),
        closed: Closed,
        kept: Vec<Kept>,
    ) -> Result<Self> {
        let mut set = Self::unloaded(ws, change, reviewer, sources);
        let unread = kept.iter().map(|it| it.section.clone()).collect_vec();
        set.load_threads(closed, Access::Write, &unread)?;
        Ok(Self { kept, ..set })
    }

    fn unloaded(
        ws: &'a Workspace,
        change: &Change,
        reviewer: ReviewerName,
        sources: Vec<Ranked>,
    ) -> Self {
        Self {
            kept: Vec::new(),
            reviewer,
            threads: Vec::new(),
            join: None,
            returned: FxHashSet::default(),
            borrowed: FxHashSet::default(),
            outdated: Vec::new(),
            code: SnapshotCode::of(ws, change, []),
            sources,
            passed_over: Vec::new(),
            unloaded: None,
            change: change.clone(),
            recheck: None,
            ws,
        }
    }

    /// The latest run of the nearest predecessor.
    pub fn run(&self) -> Option<&Run> {
        self.sources.first()?.run.as_ref()
    }

    /// Whether the reviewer has yet to see this line of history.
    pub fn is_first(&self) -> bool {
        self.sources.iter().all(|it| it.earlier.ancestry == Ancestry::SharesLine)
    }

    /// Takes the entries of the join, to store it. Its threads are then in the head's files.
    pub fn take_join(&mut self) -> Option<Vec<Entry>> {
        let kind = self.kind();
        reconcile::follow_moves(&mut self.threads, kind, &self.code);
        self.join.take()
    }

    fn kind(&self) -> ReviewerKind {
        self.run().map_or(ReviewerKind::Sampled, |run| run.reviewer_kind)
    }

    /// Adds a judgment that holds the threads as the caller has altered them.
    pub fn amend(mut self, writer: &mut Writer, cause: Cause, entries: Vec<Entry>) -> Result<()> {
        let ruling = Ruling { entries, threads: std::mem::take(&mut self.threads) };
        self.store(writer, cause, self.lineage(self.kind(), &ruling.threads)?, ruling)
    }

    /// Adds the judgment of a second look, which also holds the join that the threads came from.
    pub fn amend_by_recheck(
        mut self,
        writer: &mut Writer,
        recheck: Recheck,
        entries: Vec<Entry>,
    ) -> Result<()> {
        let entries = self.join.take().into_iter().flatten().chain(entries).collect();
        self.recheck = Some(recheck);
        self.amend(writer, Cause::Join, entries)
    }

    /// What lets later code find a judgment that holds these threads.
    pub fn lineage(&self, kind: ReviewerKind, threads: &[Thread]) -> Result<Lineage> {
        let (ws, head) = (self.ws, self.change.head);
        let (commit, base) = (ws.repo.commit(head.commit)?, self.change.base());
        let mut lineage = Lineage {
            base: base.map(|base| base.commit),
            change: self.change.name.clone(),
            commit_time: commit.as_ref().map_or(0, |commit| commit.time),
            ..Lineage::default()
        };
        if let Some(base) = base.filter(|_| ws.repo.has_tree(head.tree)) {
            lineage.change_patch = edit_key(ws, base.tree, head.tree)?;
            if kind == ReviewerKind::Sampled && !threads.is_empty() {
                let earlier =
                    self.sources.iter().flat_map(|it| &it.earlier.judgment.lineage.lines).copied();
                let wanted: FxHashSet<ShortHash> =
                    threads.iter().flat_map(reconcile::line_hashes).chain(earlier).collect();
                let changed =
                    reconcile::changed_lines(&SnapshotCode::between(ws, base.tree, head.tree)?);
                lineage.lines = changed
                    .into_iter()
                    .filter(|it| wanted.contains(it))
                    .sorted()
                    .dedup()
                    .take(LINE_LIMIT)
                    .collect();
            }
        }
        if let Some(commit) = commit.filter(|_| !head.dirty) {
            lineage.commit_patch = commit_patch(ws, &commit)?;
            lineage.replaces = Rewrites::load(ws)?.origins(commit.id);
            lineage.replaces.truncate(REPLACED_LIMIT);
        }
        Ok(lineage)
    }

    /// Adds a judgment that succeeds the ones which this was loaded from.
    pub fn store(
        &self,
        writer: &mut Writer,
        cause: Cause,
        lineage: Lineage,
        ruling: Ruling,
    ) -> Result<()> {
        self.code.was_readable()?;
        let earlier = || self.sources.iter().map(|it| &it.earlier);
        let used = earlier().filter(|it| !self.passed_over.contains(&it.judgment.id));
        let (basis, follows): (Vec<_>, Vec<_>) =
            used.partition(|it| it.ancestry == Ancestry::Ancestor);
        let ids = |earlier: Vec<&Earlier>| earlier.iter().map(|it| it.judgment.id).collect();
        let judgment = Judgment {
            algorithm: reconcile::ALGORITHM,
            basis: ids(basis),
            cause,
            depth: earlier().map(|it| it.judgment.depth.saturating_add(1)).max().unwrap_or(0),
            follows: ids(follows),
            lineage,
            passed_over: self.passed_over.clone(),
            recheck: self.recheck.clone(),
            reviewer: self.reviewer.clone(),
            snapshot: self.change.head,
        };
        let unloaded = self.unloaded.as_ref().map(|(id, paths)| (*id, paths));
        writer.add_judgment_beside(&judgment, ruling, unloaded, &self.kept).map(drop)
    }
}
