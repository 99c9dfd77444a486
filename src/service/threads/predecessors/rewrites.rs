//! This clone's note of which commits were amended or rebased into which.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::CommitId;
use crate::workspace::Workspace;

fn file(ws: &Workspace) -> PathBuf {
    ws.repo.state_dir().join("rewrites")
}

/// Takes the `(old, new)` pairs that git gives to post-rewrite.
pub fn note_rewrites(ws: &Workspace, pairs: &[(CommitId, CommitId)]) -> Result<()> {
    fs::create_dir_all(ws.repo.state_dir())?;
    let lines: String = pairs.iter().map(|(old, new)| format!("{old} {new}\n")).collect();
    Ok(OpenOptions::new().create(true).append(true).open(file(ws))?.write_all(lines.as_bytes())?)
}

#[derive(Default)]
pub struct Rewrites {
    origins: FxHashMap<CommitId, Vec<CommitId>>,
    successors: FxHashMap<CommitId, Vec<CommitId>>,
}

impl Rewrites {
    /// Older notes than these have long been taken into judgments.
    const RECENT: usize = 5_000;

    /// Grows with every note, so a cached answer that keeps it knows when it is out of date.
    pub fn revision(ws: &Workspace) -> u64 {
        fs::metadata(file(ws)).map_or(0, |metadata| metadata.len())
    }

    pub fn load(ws: &Workspace) -> Self {
        let text = fs::read_to_string(file(ws)).unwrap_or_default();
        let mut rewrites = Self::default();
        for (old, new) in text.lines().rev().take(Self::RECENT).filter_map(|it| it.split_once(' '))
        {
            if let (Ok(old), Ok(new)) = (old.parse(), new.parse()) {
                rewrites.origins.entry(new).or_default().push(old);
                rewrites.successors.entry(old).or_default().push(new);
            }
        }
        rewrites
    }

    /// The commits that `commit` was made from, the nearest first.
    pub fn origins(&self, commit: CommitId) -> Vec<CommitId> {
        reachable(&self.origins, commit)
    }

    pub fn successors(&self, commit: CommitId) -> Vec<CommitId> {
        reachable(&self.successors, commit)
    }
}

fn reachable(edges: &FxHashMap<CommitId, Vec<CommitId>>, start: CommitId) -> Vec<CommitId> {
    let mut seen = FxHashSet::from_iter([start]);
    let mut found = vec![start];
    let mut next = 0;
    while let Some(commit) = found.get(next) {
        let targets = edges.get(commit).into_iter().flatten();
        found.extend(targets.filter(|target| seen.insert(**target)));
        next += 1;
    }
    found.split_off(1)
}
