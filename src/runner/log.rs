//! What went wrong in work that nobody was watching. `doctor` shows it.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use crate::hooks::files;
use crate::redact::redact;
use crate::repo::Repo;
use crate::text::printable;

/// A log that has grown past this starts again.
const MOST_BYTES: u64 = 1 << 20;

pub fn path(repo: &Repo) -> PathBuf {
    repo.state_dir().join("log")
}

/// The value, or else `None` and a line in the log. `doing` completes "could not …".
pub fn or_note<T>(repo: &Repo, doing: &str, result: Result<T>) -> Option<T> {
    result.inspect_err(|error| note(repo, doing, error)).ok()
}

pub fn note(repo: &Repo, doing: &str, error: &anyhow::Error) {
    let cause = format!("{error:#}");
    let line =
        format!("{:.0} could not {doing}: {}\n", Timestamp::now(), printable(&redact(&cause)));
    let is_full = path(repo).metadata().is_ok_and(|it| it.len() > MOST_BYTES);
    let file = File::options()
        .create(true)
        .write(true)
        .append(!is_full)
        .truncate(is_full)
        .open(path(repo));
    if file.and_then(|mut file| file.write_all(line.as_bytes())).is_err() {
        // There is nowhere else to say it.
        anstream::eprint!("{line}");
    }
}

/// The latest line about each trouble, newest first.
pub fn entries(repo: &Repo) -> Result<Vec<String>> {
    let bytes = files::read_if_present(&path(repo))?.unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    Ok(text
        .lines()
        .rev()
        .unique_by(|line| line.split_once(' ').map(|(_, what)| what))
        .map(String::from)
        .collect())
}
