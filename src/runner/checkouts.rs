//! The folders in which reviewers see the code.
//!
//! They lie in the user's cache, since linters and agents look for settings in parent folders.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use etcetera::BaseStrategy;
use tempfile::TempDir;

use super::files::{self, Durability};
use crate::model::ShortHash;
use crate::platform::{create_private_folder, remove_folder};
use crate::repo::Repo;

const OWNER_FILE: &str = "repository.json";

/// A folder that no other run is using. What the last run left in it is there to be reused.
pub struct Checkout {
    pub path: PathBuf,
    hold: Hold,
}

enum Hold {
    Cached {
        /// While this lock is held, other runs take another folder.
        reserved: File,
        /// Held until the folder has been swept. The next run waits for that, which is quicker than
        /// making a new checkout.
        _in_use: File,
    },
    Temporary {
        _folder: TempDir,
    },
}

impl Checkout {
    /// Without a cache that can be written to, the folder lasts for one run.
    pub fn reserve(repo: &Repo) -> Result<Self> {
        Self::in_cache(repo).or_else(|_| Self::temporary())
    }

    pub fn temporary() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        Ok(Self { path: folder.path().join("code"), hold: Hold::Temporary { _folder: folder } })
    }

    /// Lets the next run have the folder. If it should be swept first, it is returned, and that
    /// run waits until it is dropped.
    pub fn hand_on(self) -> Option<Self> {
        let Hold::Cached { reserved, .. } = &self.hold else { return None };
        (Repo::is_worth_sweeping(&self.path) && reserved.unlock().is_ok()).then_some(self)
    }

    fn in_cache(repo: &Repo) -> Result<Self> {
        let root = root(repo)?;
        // Other users may not be able to read the repository.
        create_private_folder(&root)?;
        let (slot, reserved) = free_slot(&root)?;
        if slot == 0 && !root.join(OWNER_FILE).exists() {
            let owner = repo.common_dir().as_os_str();
            files::write(&root.join(OWNER_FILE), &owner, Durability::Cached)?;
        }
        let in_use = files::open_lock(&root.join(format!("{slot}.in-use")))?;
        in_use.lock()?;
        // A cleaner that goes by age must not take a lock that is held.
        [&reserved, &in_use].iter().try_for_each(|lock| lock.set_modified(SystemTime::now()))?;
        let hold = Hold::Cached { reserved, _in_use: in_use };
        Ok(Self { path: root.join(slot.to_string()), hold })
    }
}

/// The first number that nobody has reserved, and the lock that now reserves it.
fn free_slot(root: &Path) -> Result<(usize, File)> {
    let mut slot = 0;
    loop {
        let lock = files::open_lock(&reservation(root, slot))?;
        match lock.try_lock() {
            Ok(()) => return Ok((slot, lock)),
            Err(TryLockError::WouldBlock) => slot += 1,
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
    }
}

fn reservation(root: &Path, slot: usize) -> PathBuf {
    root.join(format!("{slot}.reserved"))
}

pub fn remove_checkouts(repo: &Repo) -> Result<()> {
    let Some(root) = root(repo).ok().filter(|root| root.exists()) else { return Ok(()) };
    // A sweep that is under way would put the files back, so each folder is reserved first.
    let slots = (0..).take_while(|&slot| reservation(&root, slot).exists()).count();
    let _held: Vec<_> = (0..slots).map(|_| Checkout::in_cache(repo)).collect();
    Ok(remove_folder(&root)?)
}

fn root(repo: &Repo) -> Result<PathBuf> {
    let name = ShortHash::of([repo.common_dir().as_os_str().as_encoded_bytes()]);
    let cache = etcetera::choose_base_strategy()?.cache_dir();
    Ok(cache.join("git-review/checkouts").join(name.to_string()))
}

/// Removes the checkouts of repositories that have been deleted or moved.
pub fn remove_orphans(repo: &Repo) -> Result<()> {
    let own = root(repo).ok().filter(|root| root.exists());
    let Some(all) = own.as_deref().and_then(Path::parent) else { return Ok(()) };
    for entry in fs::read_dir(all)? {
        let root = entry?.path();
        let owner = files::read::<OsString>(&root.join(OWNER_FILE));
        if !owner.is_some_and(|owner| Path::new(&owner).try_exists().is_ok_and(|found| !found)) {
            continue;
        }
        // A review may still be going on in it, or another worker may be removing it.
        let locks = (0..).map_while(|slot| File::open(reservation(&root, slot)).ok());
        let locks: Vec<_> = locks.collect();
        if !locks.is_empty() && locks.iter().all(|lock| lock.try_lock().is_ok()) {
            remove_folder(&root)?;
        }
    }
    Ok(())
}
