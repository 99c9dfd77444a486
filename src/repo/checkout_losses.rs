//! Noticing the files that a checkout has lost, as it does to a cache cleaner.
//!
//! A file that was edited is not noticed: nothing tells that from the reviewer's own work.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::bstr::{BStr, ByteSlice};
use gix::index::entry::stat::Time;
use gix::index::entry::{Mode, Stat};
use gix::index::{File as Index, fs::Metadata};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Gap, RepoPath};
use crate::text::counted;

/// Lists the paths that we took out of a checkout on purpose, each followed by a NUL.
const REMOVED_NOTE: &str = ".git/removed";

/// A checkout that is being made ready. A note beside it says for whom, and since when.
pub(super) struct Handover {
    top: PathBuf,
    token: [u8; 8],
    /// By the file system's clock.
    began: Time,
}

/// A checkout as it was given to a reviewer.
pub struct CheckedOut {
    handover: Handover,
    index: Index,
}

impl Handover {
    pub fn time_of_last(checkout: &Path) -> Option<Time> {
        changed_at(&handover_note(checkout)).ok()
    }

    pub fn begin(checkout: &Path) -> Result<Self> {
        let (note, token) = (handover_note(checkout), getrandom::u64()?.to_be_bytes());
        note.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&note, token)?;
        Ok(Self { top: checkout.into(), token, began: changed_at(&note)? })
    }

    pub fn finish(self, index: Index) -> Result<CheckedOut> {
        fs::write(self.top.join(REMOVED_NOTE), "")?;
        Ok(CheckedOut { handover: self, index })
    }
}

impl CheckedOut {
    /// Once the reviewer has ended: why it may not have seen all of the code, if so.
    pub fn gap(&self) -> Option<Gap> {
        let why = match self.lost_files() {
            Ok(lost) => {
                let (first, files) = (lost.first()?, counted(lost.len(), "file"));
                format!("the checkout lost {files} during the review, such as {first}")
            }
            Err(error) => format!("the checkout did not last through the review: {error:#}"),
        };
        // What a tool says of one file can rest on any other.
        Some(Gap { path: None, why })
    }

    fn lost_files(&self) -> Result<Vec<RepoPath>> {
        let Handover { top, token, began } = &self.handover;
        let noted = fs::read(handover_note(top)).context("its folder was cleaned")?;
        anyhow::ensure!(noted == token, "another review took it over");
        let mut lost = missing_files(top, &self.index, *began)?;
        if !lost.is_empty() {
            // Without the note or the index, nothing excuses a loss.
            let removed = fs::read(top.join(REMOVED_NOTE)).unwrap_or_default();
            let removed: FxHashSet<_> = removed.split_str("\0").collect();
            let is_removed = |path: &BStr| {
                let mut ends = path.find_iter("/").chain([path.len()]);
                ends.any(|end| removed.contains(&path.as_bytes()[..end]))
            };
            // A reviewer's `git reset` or `git rm` takes a file off its index too. No cleaner does.
            let theirs = Index::at(
                top.join(".git/index"),
                self.index.object_hash(),
                true,
                Default::default(),
            );
            let is_tracked =
                |path: &BStr| theirs.as_ref().map_or(true, |it| it.entry_by_path(path).is_some());
            lost.retain(|path| !is_removed(path) && is_tracked(path));
        }
        Ok(lost.into_iter().map(|path| RepoPath::from_bytes(path)).collect())
    }
}

/// Keeps `CheckedOut::gap` from taking what is at or under `path` for lost.
pub(super) fn note_removal(checkout: &Path, path: &RepoPath) -> Result<()> {
    match File::options().append(true).open(checkout.join(REMOVED_NOTE)) {
        // The checkout is still being made.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        note => Ok(note?.write_all(&[&path.to_bytes()[..], b"\0"].concat())?),
    }
}

/// The files of `index` that have left the disk `since`. Removing a file changes its folder, so
/// this costs one look at each folder, and a listing of those that changed.
pub(super) fn missing_files<'a>(
    top: &Path,
    index: &'a Index,
    since: Time,
) -> Result<Vec<&'a BStr>> {
    let mut listings = FxHashMap::default();
    let mut missing = Vec::new();
    let files = index.entries().iter().filter(|entry| entry.mode != Mode::COMMIT);
    let files = files.map(|entry| entry.path(index));
    for (folder, paths) in &files.chunk_by(|path| split(path).0) {
        let listing =
            listings.entry(folder).or_insert_with(|| names_if_changed(top, folder, since));
        let Some(names) = listing else { continue };
        for path in paths.filter(|path| !names.contains(split(path).1)) {
            // Some file systems list a name in another case or Unicode form.
            if top.join(gix::path::from_byte_slice(path)?).symlink_metadata().is_err() {
                missing.push(path);
            }
        }
    }
    Ok(missing)
}

/// A path's folder and its name.
fn split(path: &BStr) -> (&[u8], &[u8]) {
    path.rsplit_once_str("/").unwrap_or((b"", path))
}

/// What cannot be listed is left out, so each of its files is then looked for by itself.
fn names_if_changed(top: &Path, folder: &[u8], since: Time) -> Option<FxHashSet<Vec<u8>>> {
    let folder = top.join(folder.to_path_lossy());
    if changed_at(&folder).is_ok_and(|time| time < since) {
        return None;
    }
    let entries = folder.read_dir().into_iter().flatten().flatten();
    Some(entries.map(|entry| entry.file_name().into_encoded_bytes()).collect())
}

/// Cleaners put a folder's time of modification back, but cannot set its time of change.
fn changed_at(path: &Path) -> Result<Time> {
    let stat = Stat::from_fs(&Metadata::from_path_no_follow(path)?)?;
    Ok(stat.ctime.max(stat.mtime))
}

fn handover_note(checkout: &Path) -> PathBuf {
    checkout.with_extension("handover")
}
