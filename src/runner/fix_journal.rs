//! The local record of a branch's fix loop, which carries its budget across restarts and commits.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::hooks::files;
use crate::model::Spend;
use crate::model::{FixRound, RunId, Usage};
use crate::repo::Repo;
use crate::repo::storage::create_state_folder;
use crate::rules::rounds::{self, Stage};
use crate::text::hinted;

#[derive(Default, Serialize, Deserialize)]
pub struct FixProgress {
    /// What it cost to review commits that no round made.
    pub other_reviews: Vec<Usage>,
    pub rounds: Vec<FixRound>,
    pub stages: Vec<Stage>,
}

impl FixProgress {
    pub fn spend(&self) -> Spend {
        rounds::spend(&self.other_reviews, &self.rounds)
    }
}

/// Whoever holds one is the only loop on its branch.
pub struct FixJournal {
    pub entries: FixProgress,
    /// Names its files, and marks its fixer's processes.
    pub id: RunId,
    path: PathBuf,
    _lock: File,
}

impl FixJournal {
    pub fn open(repo: &Repo, change: &str, reset: bool) -> Result<Self> {
        let id = RunId::of([repo.common_dir().as_os_str().as_encoded_bytes(), change.as_bytes()]);
        let folder = repo.state_dir().join("fix");
        create_state_folder(&folder)?;
        let path = folder.join(format!("{}.json", RunId::of([change])));
        let lock = File::create(path.with_extension("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                hinted(format!("a fix loop is already working on {change}"), "wait for it to end")
            }
            TryLockError::Error(error) => error.into(),
        })?;
        let entries = match files::read_if_present(&path)?.filter(|_| !reset) {
            Some(bytes) => serde_json::from_slice(&bytes).map_err(|error| {
                hinted(
                    format!("{} is damaged: {error}", path.display()),
                    "start a new budget with --reset",
                )
            })?,
            None => FixProgress::default(),
        };
        Ok(Self { entries, id, path, _lock: lock })
    }

    pub fn save(&self) -> Result<()> {
        files::replace(&self.path, &serde_json::to_vec(&self.entries)?, files::PLAIN)
    }

    /// Changes the latest round, durably.
    pub fn amend(&mut self, edit: impl FnOnce(&mut FixRound)) -> Result<()> {
        self.entries.rounds.last_mut().map(edit);
        self.save()
    }

    /// Takes the fixer's raw output.
    pub fn log(&self) -> PathBuf {
        self.path.with_extension("log")
    }
}
