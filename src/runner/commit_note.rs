//! The line that `hooks/post-commit` writes for a commit, so that git can go on before our program
//! has started. That program then makes a `HookEvent` of it.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::files;
use super::hook_event::{HookEvent, folder};
use crate::repo::Repo;

const EXTENSION: &str = "commit";

pub struct CommitNote(PathBuf);

impl CommitNote {
    /// A note is named by the process id of its hook.
    pub fn of_hook(repo: &Repo, process: u32) -> Self {
        Self(folder(repo).join(format!("{process}.{EXTENSION}")))
    }

    pub fn all(repo: &Repo) -> Vec<Self> {
        files::list_with(&folder(repo), EXTENSION).into_iter().map(Self).collect()
    }

    /// `None` if it has been taken. One from the future counts as old.
    pub fn age(&self) -> Option<Duration> {
        let written = self.0.metadata().and_then(|it| it.modified()).ok()?;
        Some(SystemTime::now().duration_since(written).unwrap_or(Duration::MAX))
    }

    /// `None` if it has been taken, or was cut short.
    pub fn event(&self, repo: &Repo) -> Result<Option<HookEvent>> {
        let bytes = crate::hooks::files::read_if_present(&self.0)?.unwrap_or_default();
        let line = String::from_utf8_lossy(&bytes);
        let fields = line.strip_suffix('\n').and_then(|it| it.split_once(" refs/heads/"));
        Ok(fields.and_then(|(commit, branch)| {
            Some(HookEvent::on_branch(repo, commit.parse().ok()?, Some(branch.into())))
        }))
    }

    pub fn remove(self) -> Result<()> {
        Ok(files::remove(&self.0)?)
    }
}
