//! Lets the matcher read a snapshot and the versions before it.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use itertools::Itertools;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::history::judgment_of;
use crate::model::{BlobId, Change, RepoPath, Run, RunId, Snapshot, TreeId, Trigger};
use crate::reconcile::{Changed, Code};
use crate::repo::{FileChange, FileEntry, Repo};
use crate::workspace::Workspace;

/// A longer stretch of commits is looked at only as a whole.
const MOST_STEPS: usize = 500;

pub struct SnapshotCode<'a> {
    ws: &'a Workspace,
    tree: TreeId,
    base: Option<TreeId>,
    changed: Vec<Changed>,
    /// The reviewed commit that `changed` counts from, and the head, if one leads to the other.
    stretch: Option<(Snapshot, Snapshot)>,
    texts: Mutex<FxHashMap<BlobId, Option<Arc<str>>>>,
    failure: OnceLock<String>,
}

impl<'a> SnapshotCode<'a> {
    /// A change's head. Where a path is among `changed` twice, the first counts.
    pub fn of(
        ws: &'a Workspace,
        change: &Change,
        changed: impl IntoIterator<Item = Changed>,
    ) -> Self {
        let mut by_path = BTreeMap::new();
        for change in changed {
            by_path.entry(change.path.clone()).or_insert(change);
        }
        Self::new(
            ws,
            change.head.tree,
            change.base().map(|base| base.tree),
            by_path.into_values().collect(),
        )
    }

    /// The tree `to`, with what changed since `from`.
    pub fn between(ws: &'a Workspace, from: TreeId, to: TreeId) -> Result<Self> {
        let changed = changed_between(&ws.repo, Some(from), to)?;
        ws.repo.fetch_missing(
            &changed.iter().flat_map(|it| [it.before, it.after]).flatten().collect_vec(),
        )?;
        Ok(Self::new(ws, to, Some(from), changed))
    }

    fn new(ws: &'a Workspace, tree: TreeId, base: Option<TreeId>, changed: Vec<Changed>) -> Self {
        Self {
            ws,
            tree,
            base,
            changed,
            stretch: None,
            texts: Mutex::default(),
            failure: OnceLock::new(),
        }
    }

    /// Says that the changes are those of the commits after `reviewed`, up to `head`.
    pub fn since(self, reviewed: Option<Snapshot>, head: Snapshot) -> Self {
        Self { stretch: reviewed.filter(|it| !it.dirty).map(|it| (it, head)), ..self }
    }

    /// `None` if first parents do not lead back there, or this clone lacks a part of the way.
    fn steps_between(&self, from: Snapshot, head: Snapshot) -> Result<Option<Vec<Vec<Changed>>>> {
        let (repo, mut trees, mut next) = (&self.ws.repo, vec![head.tree], Some(head.commit));
        while next != Some(from.commit) {
            let commit = next.map(|id| repo.commit(id)).transpose()?.flatten();
            let Some(commit) =
                commit.filter(|it| trees.len() <= MOST_STEPS && repo.has_tree(it.tree))
            else {
                return Ok(None);
            };
            trees.push(commit.tree);
            next = commit.parents.first().copied();
        }
        trees.push(from.tree);
        trees.dedup();
        let step =
            |(before, after): (&TreeId, &TreeId)| changed_between(repo, Some(*before), *after);
        (trees.len() > 2)
            .then(|| trees.iter().rev().tuple_windows().map(step).collect())
            .transpose()
    }

    /// In a partial clone, fetches today's version of each changed file.
    pub fn fetch_changed(&self) -> Result<()> {
        self.ws.repo.fetch_missing(&self.changed.iter().filter_map(|it| it.after).collect_vec())
    }

    pub fn files_read(&self) -> usize {
        self.texts.lock().len()
    }

    pub fn run(&self, id: RunId) -> Option<Run> {
        self.noting_failure(self.ws.ledger().and_then(|ledger| ledger.run(id)))
    }

    fn change_of(&self, run: &Run) -> Result<Option<Vec<Changed>>> {
        let (repo, head) = (&self.ws.repo, run.scope.head);
        // An import's scope is its whole branch, of which the judgment before it had seen some.
        let judgment = (run.trigger == Trigger::Import)
            .then(|| judgment_of(self.ws, run.id))
            .transpose()?
            .flatten();
        let before = judgment
            .and_then(|it| it.basis.first().copied())
            .map(|id| self.ws.ledger()?.judgment(id));
        let seen =
            before.transpose()?.flatten().map(|it| it.snapshot).filter(|it| it.tree != head.tree);
        let Some(base) = seen.or(run.scope.base) else { return Ok(None) };
        let is_here = can_compare(repo, base)? && can_compare(repo, head)?;
        is_here.then(|| changed_between(repo, Some(base.tree), head.tree)).transpose()
    }

    /// To the matcher, a file that could not be read looks deleted. So whatever it concluded may be
    /// used only after this has passed.
    pub fn was_readable(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| Err(anyhow::anyhow!("{failure}")))
    }

    fn noting_failure<T>(&self, read: Result<Option<T>>) -> Option<T> {
        read.unwrap_or_else(|error| {
            self.failure.get_or_init(|| format!("{error:#}"));
            None
        })
    }
}

impl Code for SnapshotCode<'_> {
    fn blob_at(&self, path: &RepoPath) -> Option<BlobId> {
        self.noting_failure(self.ws.repo.blob_at(self.tree, path))
    }

    fn text(&self, blob: BlobId) -> Option<Arc<str>> {
        if let Some(text) = self.texts.lock().get(&blob) {
            return text.clone();
        }
        let bytes = self.noting_failure(self.ws.repo.text_blob(blob));
        let text = bytes.map(|bytes| Arc::from(encoding_rs::UTF_8.decode(&bytes).0));
        self.texts.lock().insert(blob, text.clone());
        text
    }

    fn reviewed_by(&self, run: RunId) -> Option<Vec<Changed>> {
        self.noting_failure(self.change_of(&self.run(run)?))
    }

    fn changed_since(&self, run: RunId) -> Vec<Changed> {
        let changed = |then: Snapshot| {
            let code = can_compare(&self.ws.repo, then)?
                .then(|| Self::between(self.ws, then.tree, self.tree));
            Ok(code.transpose()?.map(|code| code.changed))
        };
        self.run(run)
            .and_then(|run| self.noting_failure(changed(run.scope.head)))
            .unwrap_or_default()
    }

    fn steps(&self) -> Vec<Vec<Changed>> {
        let steps = self
            .stretch
            .and_then(|(from, head)| self.noting_failure(self.steps_between(from, head)));
        steps.unwrap_or_default()
    }

    fn has_base(&self) -> bool {
        self.base.is_some()
    }

    fn base_blob(&self, path: &RepoPath) -> Option<BlobId> {
        self.noting_failure(self.ws.repo.blob_at(self.base?, path))
    }

    fn originals(&self, run: RunId) -> Vec<RunId> {
        self.run(run).map_or_else(Vec::new, |run| run.ending.originals().to_vec())
    }

    fn changed(&self) -> &[Changed] {
        &self.changed
    }
}

pub fn changed_between(repo: &Repo, from: Option<TreeId>, to: TreeId) -> Result<Vec<Changed>> {
    let changed = |change: FileChange| {
        let blob = |entry: FileEntry| entry.mode.is_file().then_some(entry.blob);
        let (before, after) = (change.before.and_then(blob), change.after.and_then(blob));
        (before != after).then_some(Changed { path: change.path, before, after })
    };
    Ok(repo.changes(from, to)?.into_iter().filter_map(changed).collect())
}

/// Whether this clone has a snapshot's tree, or can fetch it as a partial clone does.
pub fn can_compare(repo: &Repo, snapshot: Snapshot) -> Result<bool> {
    Ok(repo.has_tree(snapshot.tree) || !snapshot.dirty && repo.commit(snapshot.commit)?.is_some())
}
