//! Removing a folder that a reviewer has been in.

use std::fs;
use std::io::{ErrorKind, Result};
use std::path::Path;

/// Also removes read-only folders, which Go's module cache and Bazel leave behind.
pub fn remove_folder(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            allow_writing(folder)?;
            fs::remove_dir_all(folder)
        }
        removed => removed,
    }
}

/// Follows no link.
fn allow_writing(folder: &Path) -> Result<()> {
    super::system::allow_removal_in(folder)?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            allow_writing(&entry.path())?;
        }
    }
    Ok(())
}
