//! Small JSON files that readers see whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::repo::storage::create_state_folder;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// Survives a power cut.
    Synced,
    Cached,
}

pub fn write(path: &Path, value: &impl Serialize, durability: Durability) -> Result<()> {
    let draft = path.with_extension("draft");
    let write = || -> io::Result<()> {
        draft.parent().map(create_state_folder).transpose()?;
        let mut file = File::create(&draft)?;
        file.write_all(&serde_json::to_vec(value)?)?;
        if durability == Durability::Synced {
            file.sync_data()?;
        }
        fs::rename(&draft, path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// `None` if the file is not there.
pub fn try_read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parse = |bytes: Vec<u8>| {
        serde_json::from_slice(&bytes).with_context(|| format!("{} is damaged", path.display()))
    };
    crate::hooks::files::read_if_present(path)?.map(parse).transpose()
}

/// For files whose damage is dealt with elsewhere, or does no harm.
pub fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    try_read(path).ok().flatten()
}

/// The JSON files in a folder, by name.
pub fn list(folder: &Path) -> Vec<PathBuf> {
    list_with(folder, "json")
}

pub fn list_with(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> =
        paths.filter(|it| it.extension().is_some_and(|it| it == extension)).collect();
    paths.sort();
    paths
}

/// Opens a file to lock, and makes it and its folder if need be.
pub fn open_lock(path: &Path) -> io::Result<File> {
    path.parent().map(create_state_folder).transpose()?;
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

pub fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
