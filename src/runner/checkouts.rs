//! The folders in which reviewers see the code.
//!
//! They lie in the user's cache, since linters and agents look for settings in parent folders.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::Result;
use etcetera::BaseStrategy;
use tempfile::TempDir;

use super::files::{self, Durability};
use crate::model::Mark;
use crate::repo::Repo;

const OWNER_FILE: &str = "repository.json";

/// A folder that no other run is using. What the last run left in it is there to be reused.
pub struct Checkout {
    pub path: PathBuf,
    _hold: Hold,
}

enum Hold {
    Cached { _lock: File },
    Temporary { _folder: TempDir },
}

impl Checkout {
    /// Without a cache that can be written to, the folder lasts for one run.
    pub fn reserve(repo: &Repo) -> Result<Self> {
        Self::in_cache(repo).or_else(|_| {
            let folder = tempfile::tempdir()?;
            Ok(Self {
                path: folder.path().join("code"),
                _hold: Hold::Temporary { _folder: folder },
            })
        })
    }

    fn in_cache(repo: &Repo) -> Result<Self> {
        let root = root(repo)?;
        if !root.join(OWNER_FILE).exists() {
            files::write(
                &root.join(OWNER_FILE),
                &repo.common_dir().as_os_str(),
                Durability::Cached,
            )?;
            root.parent().into_iter().for_each(remove_orphans);
        }
        let mut slot = 0;
        loop {
            let lock = files::create(&root.join(format!("{slot}.lock")))?;
            match lock.try_lock() {
                Ok(()) => {
                    let path = root.join(slot.to_string());
                    return Ok(Self { path, _hold: Hold::Cached { _lock: lock } });
                }
                Err(TryLockError::WouldBlock) => slot += 1,
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
    }
}

pub fn remove_checkouts(repo: &Repo) -> Result<()> {
    match root(repo) {
        Ok(root) if root.exists() => Ok(fs::remove_dir_all(root)?),
        _ => Ok(()),
    }
}

fn root(repo: &Repo) -> Result<PathBuf> {
    let name = Mark::of([repo.common_dir().as_os_str().as_encoded_bytes()]);
    let cache = etcetera::choose_base_strategy()?.cache_dir();
    Ok(cache.join("git-review/checkouts").join(name.to_string()))
}

/// Removes the checkouts of repositories that have been deleted.
fn remove_orphans(all: &Path) {
    for root in fs::read_dir(all).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let owner = files::read::<OsString>(&root.join(OWNER_FILE));
        if owner.is_some_and(|owner| Path::new(&owner).try_exists().is_ok_and(|found| !found)) {
            let _ = fs::remove_dir_all(root);
        }
    }
}
