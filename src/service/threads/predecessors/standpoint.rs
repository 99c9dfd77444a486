//! The snapshot from which threads are looked at, and the change that it belongs to.

use anyhow::Result;

use super::rewrites::Rewrites;
use crate::model::{CommitId, Key, Lineage, Scope, Snapshot, TreeId};
use crate::repo::{Commit, FileChange, Repo};
use crate::workspace::Workspace;

/// A change to more files than this is not recognised by its patch.
const PATCH_FILE_LIMIT: usize = 1_000;
/// A judgment names this many of the commits that its own was rewritten from.
const REPLACED_LIMIT: usize = 32;

#[derive(Clone, Debug)]
pub struct Standpoint {
    pub snapshot: Snapshot,
    /// The branch or pull request. Without one, no predecessor is found by name.
    pub change: Option<String>,
}

impl Standpoint {
    /// `at`, or else HEAD on its branch. `None` before the first commit.
    pub fn find(
        ws: &Workspace,
        at: Option<CommitId>,
        change: Option<&str>,
    ) -> Result<Option<Self>> {
        let head = ws.repo.head()?;
        let Some(commit) = at.or(head) else { return Ok(None) };
        let change = match change {
            Some(change) => Some(change.to_owned()),
            None if head == Some(commit) => ws.repo.branch()?,
            None => None,
        };
        Ok(Some(Self { snapshot: ws.repo.snapshot(commit)?, change }))
    }

    pub fn head(ws: &Workspace) -> Result<Option<Self>> {
        Self::find(ws, None, None)
    }

    pub fn of(scope: &Scope) -> Self {
        Self { snapshot: scope.head, change: scope.change.clone() }
    }

    pub fn is_on_default_branch(&self, repo: &Repo) -> Result<bool> {
        Ok(repo
            .default_branch()?
            .is_some_and(|default| Some(&default.name) == self.change.as_ref()))
    }

    /// Where its change left the default branch. `None` on that branch itself.
    pub fn fork(&self, repo: &Repo) -> Result<Option<Snapshot>> {
        let commit = self.snapshot.commit;
        if repo.commit(commit)?.is_none() || self.is_on_default_branch(repo)? {
            return Ok(None);
        }
        let fork = repo.fork_point(commit)?.filter(|&fork| fork != commit || self.snapshot.dirty);
        fork.map(|fork| repo.snapshot(fork)).transpose()
    }

    /// The patch key of its whole change.
    pub fn change_patch(&self, repo: &Repo) -> Result<Option<Key>> {
        let Some(fork) = self.fork(repo)? else { return Ok(None) };
        let changes = keyed_changes(repo, fork.tree, self.snapshot.tree)?;
        changes.map(|changes| repo.edit_key(&changes)).transpose()
    }

    pub fn lineage(&self, ws: &Workspace) -> Result<Lineage> {
        let commit = ws.repo.commit(self.snapshot.commit)?;
        let mut lineage = Lineage {
            change: self.change.clone(),
            change_patch: self.change_patch(&ws.repo)?,
            commit_time: commit.as_ref().map_or(0, |commit| commit.time),
            ..Lineage::default()
        };
        if let Some(commit) = commit.filter(|_| !self.snapshot.dirty) {
            lineage.commit_patch = commit_patch(&ws.repo, &commit)?;
            lineage.replaces = Rewrites::load(ws).origins(commit.id);
            lineage.replaces.truncate(REPLACED_LIMIT);
        }
        Ok(lineage)
    }
}

pub fn parent_tree(repo: &Repo, commit: &Commit) -> Result<Option<TreeId>> {
    let Some(&parent) = commit.parents.first() else { return Ok(None) };
    Ok(repo.commit(parent)?.map(|parent| parent.tree))
}

pub fn commit_patch(repo: &Repo, commit: &Commit) -> Result<Option<Key>> {
    commit_changes(repo, commit)?.map(|changes| repo.edit_key(&changes)).transpose()
}

pub fn commit_changes(repo: &Repo, commit: &Commit) -> Result<Option<Vec<FileChange>>> {
    parent_tree(repo, commit)?.map_or(Ok(None), |parent| keyed_changes(repo, parent, commit.tree))
}

/// `None` if the change is empty, or too large to be given a key.
fn keyed_changes(repo: &Repo, from: TreeId, to: TreeId) -> Result<Option<Vec<FileChange>>> {
    let changes = repo.changes(Some(from), to)?;
    Ok((1..=PATCH_FILE_LIMIT).contains(&changes.len()).then_some(changes))
}
