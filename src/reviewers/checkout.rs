//! Changes to a checkout that keep the reviewed code from configuring its own review.

use std::fs;
#[cfg(unix)]
pub(super) use std::os::unix::fs::symlink;
#[cfg(windows)]
pub(super) use std::os::windows::fs::symlink_dir as symlink;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::model::RepoPath;
use crate::repo::{FileEntry, FileMode, Repo};

/// Puts a file of another snapshot in the checkout, or with `None` removes the one that is there.
pub(super) fn replace(
    repo: &Repo,
    checkout: &Path,
    path: &RepoPath,
    with: Option<FileEntry>,
) -> Result<()> {
    let target = clear_way(checkout, path)?;
    let Some(entry) = with.filter(|entry| entry.mode != FileMode::Submodule) else { return Ok(()) };
    repo.fetch_missing(&[entry.blob])?;
    let bytes = repo.blob(entry.blob)?.with_context(|| format!("{path} is not in this clone"))?;
    target.parent().map(fs::create_dir_all).transpose()?;
    if entry.mode == FileMode::Link {
        return Ok(symlink(gix::path::from_byte_slice(&bytes)?, &target)?);
    }
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(
        &mut options,
        if entry.mode == FileMode::Executable { 0o755 } else { 0o644 },
    );
    Ok(std::io::Write::write_all(&mut options.write(true).create_new(true).open(target)?, &bytes)?)
}

/// Removes what is at `path`, and any link on the way there: a write must not leave the checkout.
pub(super) fn clear_way(checkout: &Path, path: &RepoPath) -> Result<PathBuf> {
    let bytes = path.to_bytes();
    let relative = gix::path::from_byte_slice(&bytes)?;
    let mut place = checkout.to_owned();
    let mut parts = relative.components().peekable();
    while let Some(part) = parts.next() {
        ensure!(matches!(part, Component::Normal(_)), "{path} is not inside the repository");
        place.push(part);
        match place.symlink_metadata().map(|it| it.is_dir()) {
            Ok(false) => fs::remove_file(&place)?,
            Ok(true) if parts.peek().is_none() => fs::remove_dir_all(&place)?,
            _ => {}
        }
    }
    Ok(place)
}
