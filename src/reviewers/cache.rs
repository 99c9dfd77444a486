//! Small answers that cost time to get. The cache only saves that time, so one that cannot be read
//! or written is passed over.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::ShortHash;
use crate::repo::Repo;

/// What was last kept for `subject`, if `state` is still the same.
pub(super) fn get<T: DeserializeOwned>(repo: &Repo, subject: &str, state: &str) -> Option<T> {
    read(&file(repo, subject), state)
}

pub(super) fn read<T: DeserializeOwned>(file: &Path, state: &str) -> Option<T> {
    let (kept, value): (ShortHash, T) = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    (kept == ShortHash::of([state])).then_some(value)
}

pub(super) fn put(repo: &Repo, subject: &str, state: &str, value: &impl Serialize) {
    write(&file(repo, subject), state, value);
}

/// Reading commands do not make the state folder, and a torn file does not parse.
pub(super) fn write(file: &Path, state: &str, value: &impl Serialize) {
    let _ = file.parent().map(fs::create_dir);
    let _ =
        serde_json::to_vec(&(ShortHash::of([state]), value)).map(|bytes| fs::write(file, bytes));
}

pub(super) fn get_or<T: Serialize + DeserializeOwned>(
    repo: &Repo,
    subject: &str,
    state: &str,
    compute: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let fresh = || compute().inspect(|value| put(repo, subject, state, value));
    get(repo, subject, state).map_or_else(fresh, Ok)
}

fn file(repo: &Repo, subject: &str) -> PathBuf {
    repo.state_dir().join("setups").join(ShortHash::of([subject]).to_string())
}
