//! Keeps files that hold this machine's paths out of the user's commits.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;
use itertools::Itertools;

use super::block::{Broken, HASH};
use super::files;
use crate::repo::Repo;

/// Has git ignore these files, given from the top of a work tree.
pub fn add(repo: &Repo, paths: &[PathBuf]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    edit(repo, |old| {
        let block = HASH.find(old)?.map(|block| old[block].to_str_lossy()).unwrap_or_default();
        let known = block.lines().filter(|line| line.starts_with('/')).map(str::to_owned);
        let mut patterns = known.chain(paths.iter().map(|path| pattern(path))).unique();
        HASH.put(old, &patterns.join("\n"), old.len())
    })
}

pub fn clear(repo: &Repo) -> Result<()> {
    edit(repo, |old| HASH.remove(old))
}

fn edit(repo: &Repo, change: impl FnOnce(&[u8]) -> Result<Vec<u8>, Broken>) -> Result<()> {
    let file = repo.common_dir().join("info").join("exclude");
    let old = files::read_if_present(&file)?.unwrap_or_default();
    let new = change(&old).with_context(|| format!("cannot edit {}", file.display()))?;
    if new == old { Ok(()) } else { files::replace(&file, &new, files::PLAIN) }
}

fn pattern(path: &Path) -> String {
    path.iter().map(|part| format!("/{}", globset::escape(&part.to_string_lossy()))).collect()
}
