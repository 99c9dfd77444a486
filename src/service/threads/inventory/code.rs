//! Lets the matcher read a snapshot and the versions before it.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::model::{BlobId, RepoPath, RunId, TreeId, Trigger};
use crate::reconcile::{Changed, Code};
use crate::repo::{FileChange, FileEntry, Repo};
use crate::service::threads::predecessors::parent_tree;
use crate::workspace::Workspace;

pub struct SnapshotCode<'a> {
    ws: &'a Workspace,
    tree: TreeId,
    changed: Vec<Changed>,
    texts: Mutex<FxHashMap<BlobId, Option<Arc<str>>>>,
    failure: OnceLock<String>,
}

impl<'a> SnapshotCode<'a> {
    /// Where a path is among `changed` twice, the first counts.
    pub fn new(
        ws: &'a Workspace,
        tree: TreeId,
        changed: impl IntoIterator<Item = Changed>,
    ) -> Self {
        let mut by_path = BTreeMap::new();
        for change in changed {
            by_path.entry(change.path.clone()).or_insert(change);
        }
        let changed = by_path.into_values().collect();
        Self { ws, tree, changed, texts: Mutex::default(), failure: OnceLock::new() }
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

    fn blob_before(&self, run: RunId, path: &RepoPath) -> Option<BlobId> {
        let run = self.noting_failure(self.ws.ledger().and_then(|ledger| ledger.run(run)))?;
        let repo = &self.ws.repo;
        let base = match run.trigger {
            // An import's scope is its whole branch, which says little about its last step.
            Trigger::Import => self
                .noting_failure(repo.commit(run.scope.head.commit))
                .and_then(|it| self.noting_failure(parent_tree(repo, &it))),
            Trigger::Hook | Trigger::Request => run.scope.base.map(|base| base.tree),
        };
        self.noting_failure(repo.blob_at(base.filter(|&it| repo.has_tree(it))?, path))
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
