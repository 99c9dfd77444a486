//! Reading and replacing the small files that set-up edits.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

use crate::platform;

pub const PLAIN: u32 = 0o666;
pub const PRIVATE: u32 = 0o600;
pub const EXECUTABLE: u32 = 0o777;

pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Replaces a file in one step and keeps its permissions. A new one gets `mode`, less the umask.
pub fn replace(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let write = || -> Result<()> {
        let folder = path.parent().context("it has no folder")?;
        fs::create_dir_all(folder)?;
        let create =
            |draft: &Path| platform::file_options(mode).write(true).create_new(true).open(draft);
        let mut file = tempfile::Builder::new().make_in(folder, create)?;
        if let Ok(old) = fs::metadata(path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", path.display())),
    }
}

pub fn remove_with_empty_folder(path: &Path) -> Result<()> {
    remove(path)?;
    // This fails, rightly, if the folder holds anything else.
    let _ = path.parent().map(fs::remove_dir);
    Ok(())
}
