//! A snapshot as files, in a clone of its own that is reused from one review to the next.
//!
//! Undoing what a reviewer did means looking at every file. For a large tree that is done by
//! `sweep_checkout`, once nobody waits. The next `check_out` then touches only the files that differ.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gix::index::entry::{Flags, Mode, Stat};
use gix::index::{File as Index, fs::Metadata};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::checkout_losses::{CheckedOut, Handover, missing_files};
use super::command::plain_git;
use super::{FileChange, FileMode, Repo, output_of};
use crate::model::{Snapshot, TreeId};
use crate::platform;

/// A reviewer sees the bytes of the blobs, and the reviewed code starts no filter.
const NO_CONVERSION: &str = "* -text -ident -filter -working-tree-encoding\n";
/// Tells which files are still as git last restored them. The reviewer gets another index.
const OWN_INDEX: &str = ".git/index-as-restored";
const SWEPT_NOTE: &str = ".git/swept.json";
/// The index of about a thousand files. Restoring fewer costs little more than starting git.
const LARGE_INDEX_BYTES: u64 = 80_000;

/// Says that a checkout holds exactly this tree, and that no reviewer has been in it since.
#[derive(Serialize, Deserialize)]
struct Swept {
    tree: TreeId,
    /// The files are not synced to disk, so the note holds only until the machine restarts.
    boot_time: u64,
}

impl Repo {
    /// Makes `into` a clone that shares our objects and holds exactly the snapshot's files. It
    /// writes only those that differ from what is there, and removes whatever else it finds.
    pub fn check_out(&self, snapshot: &Snapshot, into: &Path) -> Result<CheckedOut> {
        let prepare = || {
            let previous = Handover::time_of_last(into);
            let handover = Handover::begin(into)?;
            // If updating only the changed files fails for any reason, every file is restored.
            let swept = swept_tree(into).zip(previous);
            let updated = swept.and_then(|(from, since)| {
                let index = own_index(into, from).ok()?;
                missing_files(into, &index, since).ok()?.is_empty().then_some(())?;
                self.update(from, index, snapshot, into).ok()
            });
            let index = match updated {
                Some(index) => index,
                None => {
                    self.update(snapshot.tree, self.restore(snapshot, into)?, snapshot, into)?
                }
            };
            handover.finish(index)
        };
        prepare().with_context(|| format!("cannot check the code out in {}", into.display()))
    }

    /// Whether this checkout is large, and has been used since it was last swept.
    pub fn is_worth_sweeping(checkout: &Path) -> bool {
        is_large(checkout) && swept_tree(checkout).is_none()
    }

    /// Undoes whatever was done in a checkout of `snapshot`, and notes that for `check_out`.
    pub fn sweep_checkout(&self, snapshot: &Snapshot, checkout: &Path) -> Result<()> {
        self.restore_in_place(snapshot, checkout)?;
        let swept = Swept { tree: snapshot.tree, boot_time: platform::boot_time()? };
        Ok(fs::write(checkout.join(SWEPT_NOTE), serde_json::to_vec(&swept)?)?)
    }

    fn restore(&self, snapshot: &Snapshot, into: &Path) -> Result<Index> {
        self.fetch_whole_tree(snapshot.tree)?;
        if into.exists() {
            if let Ok(index) = self.restore_in_place(snapshot, into) {
                return Ok(index);
            }
            // The last reviewer left it beyond repair.
            platform::remove_folder(into)?;
        }
        fs::create_dir_all(into.join(".git"))?;
        self.restore_in_place(snapshot, into)
    }

    /// Has git compare every file with the snapshot.
    fn restore_in_place(&self, snapshot: &Snapshot, checkout: &Path) -> Result<Index> {
        clear_git_dir(checkout)?;
        self.write_git_dir(snapshot, &checkout.join(".git"))?;
        let git = |args: &[&str]| {
            let mut git = plain_git();
            git.current_dir(checkout).env("GIT_DIR", ".git").env("GIT_WORK_TREE", ".");
            git.env("GIT_INDEX_FILE", OWN_INDEX);
            // None of the user's settings apply. Git before 2.32 ignores `GIT_CONFIG_GLOBAL`.
            git.envs(["GIT_CONFIG_GLOBAL", "HOME", "XDG_CONFIG_HOME"].map(|it| (it, "/dev/null")));
            git.env("GIT_CONFIG_NOSYSTEM", "1");
            git.env_remove("GIT_CONFIG_PARAMETERS").env_remove("GIT_CONFIG_COUNT");
            output_of(git.args(["-c", "index.skipHash=true"]).args(args))
        };
        let (links, tree) =
            (format!("core.symlinks={}", platform::HAS_FILE_MODES), snapshot.tree.to_string());
        git(&["-c", &links, "read-tree", "--reset", "-u", &tree])?;
        git(&["clean", "-ffdxq"])?;
        let index = own_index(checkout, snapshot.tree)?;
        empty_submodules(checkout, &index)?;
        Ok(index)
    }

    /// Takes a checkout that holds exactly the tree `from` to `snapshot`, ready for a reviewer.
    fn update(
        &self,
        from: TreeId,
        mut index: Index,
        snapshot: &Snapshot,
        checkout: &Path,
    ) -> Result<Index> {
        if checkout.join(SWEPT_NOTE).exists() {
            fs::remove_file(checkout.join(SWEPT_NOTE))?;
        }
        self.write_git_dir(snapshot, &checkout.join(".git"))?;
        let changes = self.changes(Some(from), snapshot.tree)?;
        self.put_changes(checkout, &changes)?;
        update_index(&mut index, checkout, &changes)?;
        write_reviewers_index(&index, checkout)?;
        replace_outward_links(checkout, &index)?;
        Ok(index)
    }

    /// With `symlinks` off, git sees no change in a link that was replaced by a plain file.
    pub(super) fn write_git_dir(&self, snapshot: &Snapshot, dir: &Path) -> Result<()> {
        for folder in ["objects/info", "refs", "info"] {
            fs::create_dir_all(dir.join(folder))?;
        }
        let config = format!(
            "[core]\nrepositoryFormatVersion = 1\nhooksPath = /dev/null\nfsmonitor = false\n\
             symlinks = false\nlongPaths = true\nfileMode = {}\nignoreCase = {}\n\
             [gc]\nauto = 0\n[extensions]\nobjectFormat = {}\n",
            platform::HAS_FILE_MODES,
            platform::IGNORES_CASE,
            snapshot.tree.0.kind(),
        );
        fs::write(dir.join("config"), config)?;
        fs::write(dir.join("HEAD"), format!("{}\n", snapshot.commit))?;
        fs::write(dir.join("info/attributes"), NO_CONVERSION)?;
        let objects = self.common_dir.join("objects");
        fs::write(dir.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
        if self.is_shallow() {
            fs::write(dir.join("shallow"), fs::read(self.common_dir.join("shallow"))?)?;
        }
        Ok(())
    }

    fn fetch_whole_tree(&self, tree: TreeId) -> Result<()> {
        if self.promisor_remote().is_none() {
            return Ok(());
        }
        let files = self.changes(None, tree)?;
        self.fetch_missing(&files.iter().flat_map(|file| file.blobs()).collect::<Vec<_>>())
    }
}

fn is_large(checkout: &Path) -> bool {
    checkout.join(OWN_INDEX).metadata().is_ok_and(|index| index.len() >= LARGE_INDEX_BYTES)
}

fn swept_tree(checkout: &Path) -> Option<TreeId> {
    let swept: Swept = serde_json::from_slice(&fs::read(checkout.join(SWEPT_NOTE)).ok()?).ok()?;
    (swept.boot_time == platform::boot_time().ok()?).then_some(swept.tree)
}

/// No setting, lock, ref or flag outlives the reviewer that made it.
fn clear_git_dir(checkout: &Path) -> Result<()> {
    let dir = checkout.join(".git");
    ensure!(dir.symlink_metadata()?.is_dir(), "{} is no folder", dir.display());
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        } else if entry.path() != checkout.join(OWN_INDEX) {
            platform::remove_file_or_link(&entry.path())?;
        }
    }
    Ok(())
}

fn own_index(checkout: &Path, tree: TreeId) -> Result<Index> {
    Ok(Index::at(checkout.join(OWN_INDEX), tree.0.kind(), true, Default::default())?)
}

fn update_index(index: &mut Index, checkout: &Path, changes: &[FileChange]) -> Result<()> {
    let paths: FxHashSet<_> = changes.iter().map(|change| change.path.to_bytes()).collect();
    index.remove_entries(|_, path, _| paths.contains::<[u8]>(path));
    for change in changes {
        let (Some(file), path) = (change.after, change.path.to_bytes()) else { continue };
        let on_disk = checkout.join(gix::path::from_byte_slice(&path)?);
        let stat = Stat::from_fs(&Metadata::from_path_no_follow(&on_disk)?)?;
        let mode = match file.mode {
            FileMode::Regular => Mode::FILE,
            FileMode::Executable => Mode::FILE_EXECUTABLE,
            FileMode::Link => Mode::SYMLINK,
            FileMode::Submodule => Mode::COMMIT,
        };
        index.dangerously_push_entry(stat, file.blob.0, Flags::empty(), mode, (*path).into());
    }
    index.sort_entries();
    Ok(())
}

fn write_reviewers_index(index: &Index, checkout: &Path) -> Result<()> {
    // The checksum would be most of the work for a large index.
    let options =
        gix::index::write::Options { skip_hash: is_large(checkout), ..Default::default() };
    let mut file = BufWriter::with_capacity(1 << 18, File::create(checkout.join(".git/index"))?);
    index.write_to(&mut file, options)?;
    Ok(file.flush()?)
}

fn paths_with_mode(top: &Path, index: &Index, mode: Mode) -> Result<Vec<PathBuf>> {
    let entries = index.entries().iter().filter(|entry| entry.mode == mode);
    entries.map(|entry| Ok(top.join(gix::path::from_byte_slice(entry.path(index))?))).collect()
}

/// `git clean` does not look inside them.
fn empty_submodules(checkout: &Path, index: &Index) -> Result<()> {
    for folder in paths_with_mode(checkout, index, Mode::COMMIT)? {
        fs::remove_dir_all(&folder)?;
        fs::create_dir(&folder)?;
    }
    Ok(())
}

/// Turns each link that does not lead to something in the checkout into a plain file that holds its
/// target, so that the reviewed code cannot show a reviewer the user's own files.
fn replace_outward_links(checkout: &Path, index: &Index) -> Result<()> {
    let top = dunce::canonicalize(checkout)?;
    for link in paths_with_mode(&top, index, Mode::SYMLINK)? {
        let Ok(target) = fs::read_link(&link) else { continue };
        if !dunce::canonicalize(&link).is_ok_and(|end| end.starts_with(&top)) {
            fs::remove_file(&link)?;
            fs::write(&link, target.as_os_str().as_encoded_bytes())?;
        }
    }
    Ok(())
}
