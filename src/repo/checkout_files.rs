//! Writing single files in a checkout, and never outside it or in its git folder.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::validate::path::component;
use itertools::Itertools;

use super::checkout_losses::note_removal;
use super::{FileChange, FileEntry, FileMode, Repo};
use crate::model::RepoPath;
use crate::platform;

impl Repo {
    /// Puts the later side of each change in a checkout.
    pub fn put_changes(&self, checkout: &Path, changes: &[FileChange]) -> Result<()> {
        let files = changes.iter().filter_map(|change| change.after);
        let files = files.filter(|file| file.mode != FileMode::Submodule);
        self.fetch_missing(&files.map(|file| file.blob).collect_vec())?;
        // Removals first, since a file may take the place of a folder.
        let mut changes = changes.iter().sorted_by_key(|change| change.after.is_some());
        changes.try_for_each(|change| self.put_file(checkout, &change.path, change.after))
    }

    /// Puts `file` at `path` in a checkout. `None` removes what is there, and the folders that
    /// this leaves empty.
    pub fn put_file(
        &self,
        checkout: &Path,
        path: &RepoPath,
        file: Option<FileEntry>,
    ) -> Result<()> {
        let Some(FileEntry { blob, mode }) = file else {
            let place = clear_way(checkout, path)?;
            let mut folders = place.ancestors().skip(1).take_while(|folder| *folder != checkout);
            // This stops at the first that holds something else.
            let _ = folders.try_for_each(fs::remove_dir);
            return Ok(());
        };
        let place = remove_obstacles(checkout, path)?;
        if mode == FileMode::Submodule {
            return Ok(fs::create_dir_all(place)?);
        }
        let bytes = self.blob(blob)?;
        place.parent().map(fs::create_dir_all).transpose()?;
        let mut options = match mode {
            FileMode::Link => return Ok(platform::write_committed_link(&bytes, &place)?),
            FileMode::Executable => platform::file_options(0o777),
            _ => File::options(),
        };
        Ok(options.write(true).create_new(true).open(place)?.write_all(&bytes)?)
    }
}

/// Removes what is at `path`, which then does not count as lost. Returns the place on disk.
pub fn clear_way(checkout: &Path, path: &RepoPath) -> Result<PathBuf> {
    note_removal(checkout, path)?;
    remove_obstacles(checkout, path)
}

/// Removes what is at `path`, and any link or file on the way there.
fn remove_obstacles(checkout: &Path, path: &RepoPath) -> Result<PathBuf> {
    let rules =
        component::Options { protect_windows: platform::HAS_RESERVED_NAMES, ..Default::default() };
    let bytes = path.to_bytes();
    let mut place = checkout.to_owned();
    let mut names = bytes.split(|&byte| byte == b'/').peekable();
    while let Some(name) = names.next() {
        component(name.into(), None, rules).with_context(|| format!("cannot check out {path}"))?;
        place.push(gix::path::from_byte_slice(name)?);
        match place.symlink_metadata().map(|it| it.is_dir()) {
            Ok(false) => platform::remove_file_or_link(&place)?,
            Ok(true) if names.peek().is_none() => fs::remove_dir_all(&place)?,
            _ => {}
        }
    }
    Ok(place)
}
