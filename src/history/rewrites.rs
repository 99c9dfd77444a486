//! This clone's note of which commits were amended or rebased into which.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::CommitId;
use crate::repo::storage::create_state_folder;
use crate::workspace::Workspace;

fn file(ws: &Workspace) -> PathBuf {
    ws.repo.state_dir().join("rewrites")
}

/// Takes the `(old, new)` pairs that git gives to post-rewrite.
pub fn note_rewrites(ws: &Workspace, pairs: &[(CommitId, CommitId)]) -> Result<()> {
    create_state_folder(&ws.repo.state_dir())?;
    let lines: String = pairs.iter().map(|(old, new)| format!("{old} {new}\n")).collect();
    Ok(OpenOptions::new().create(true).append(true).open(file(ws))?.write_all(lines.as_bytes())?)
}

/// For each commit, those that it was made from.
#[derive(Default)]
pub struct Rewrites(FxHashMap<CommitId, Vec<CommitId>>);

impl Rewrites {
    /// Older notes than these have long been taken into judgments.
    const RECENT: usize = 5_000;

    /// Grows with every note, so a cached answer that keeps it knows when it is out of date.
    pub fn revision(ws: &Workspace) -> Result<u64> {
        Ok(unless_absent(fs::metadata(file(ws)))?.map_or(0, |metadata| metadata.len()))
    }

    pub fn load(ws: &Workspace) -> Result<Self> {
        let bytes = unless_absent(fs::read(file(ws)))?.unwrap_or_default();
        let mut rewrites = Self::default();
        // A line that a crash cut short names no commit.
        for line in String::from_utf8_lossy(&bytes).lines().rev().take(Self::RECENT) {
            if let Some((Ok(old), Ok(new))) =
                line.split_once(' ').map(|(old, new)| (old.parse(), new.parse()))
            {
                rewrites.0.entry(new).or_default().push(old);
            }
        }
        Ok(rewrites)
    }

    /// The commits that `commit` was made from, directly or not, the nearest first.
    pub fn origins(&self, commit: CommitId) -> Vec<CommitId> {
        let mut seen = FxHashSet::from_iter([commit]);
        let mut found = vec![commit];
        let mut next = 0;
        while let Some(commit) = found.get(next) {
            found.extend(
                self.0.get(commit).into_iter().flatten().filter(|origin| seen.insert(**origin)),
            );
            next += 1;
        }
        found.split_off(1)
    }
}

fn unless_absent<T>(read: io::Result<T>) -> io::Result<Option<T>> {
    match read {
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        read => read.map(Some),
    }
}
