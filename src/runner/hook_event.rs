//! What a hook leaves for the worker, so that git need not wait for any planning.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::files::{self, Durability};
use crate::model::CommitId;
use crate::repo::Repo;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HookEvent {
    pub dir: OsString,
    pub head: CommitId,
    pub branch: Option<String>,
    /// Git calls the last hook of a rebase just before the rebase ends.
    pub rebasing: bool,
    pub left: Timestamp,
    process: u32,
}

impl HookEvent {
    /// `None` before the first commit.
    pub fn of(repo: &Repo) -> Result<Option<Self>> {
        let Some(head) = repo.head()? else { return Ok(None) };
        Ok(Some(Self {
            rebasing: repo.is_rebasing(),
            ..Self::on_branch(repo, head, repo.branch()?)
        }))
    }

    pub fn on_branch(repo: &Repo, head: CommitId, branch: Option<String>) -> Self {
        Self {
            dir: repo.home_dir().into(),
            head,
            branch,
            rebasing: false,
            left: Timestamp::now(),
            process: std::process::id(),
        }
    }

    /// Whether the review that `later` asks for takes in this one's commit too.
    pub fn is_covered_by(&self, later: &Self) -> bool {
        self.branch.is_some() && (&self.dir, &self.branch) == (&later.dir, &later.branch)
    }

    pub fn age(&self) -> std::time::Duration {
        Timestamp::now().duration_since(self.left).unsigned_abs()
    }

    /// Oldest first.
    pub fn all(repo: &Repo) -> Vec<Self> {
        let folder = folder(repo);
        // A copy under another name could never be removed.
        let read = |path: &PathBuf| files::read(path).filter(|it: &Self| it.path(&folder) == *path);
        files::list(&folder).iter().filter_map(read).collect()
    }

    /// An event that a crash loses costs nothing: the next review finds the commit in the graph.
    pub fn leave(&self, repo: &Repo) -> Result<()> {
        files::write(&self.path(&folder(repo)), self, Durability::Cached)
    }

    pub fn is_waiting(&self, repo: &Repo) -> bool {
        self.path(&folder(repo)).exists()
    }

    pub fn remove(&self, repo: &Repo) -> Result<()> {
        Ok(files::remove(&self.path(&folder(repo)))?)
    }

    fn path(&self, folder: &Path) -> PathBuf {
        folder.join(format!("{:024}-{}.json", self.left.as_nanosecond(), self.process))
    }
}

pub(super) fn folder(repo: &Repo) -> PathBuf {
    repo.state_dir().join("markers")
}
