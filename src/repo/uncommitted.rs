//! Uncommitted work as a snapshot, made without touching the user's index.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{Repo, output_of};
use crate::model::{CommitId, RepoPath, Snapshot};
use crate::text::hinted;

impl Repo {
    /// Every file that is not ignored. It is not `dirty` if that is what HEAD holds.
    pub fn work_tree_snapshot(&self) -> Result<Snapshot> {
        self.snapshot_after(|mut git| {
            output_of(git.args(["add", "--all"])).map(drop).map_err(|error| {
                hinted(error.to_string(), "ignore what git cannot add, or use --staged")
            })
        })
    }

    /// What a commit would hold now. It is not `dirty` if that is what HEAD holds.
    pub fn staged_snapshot(&self) -> Result<Snapshot> {
        self.snapshot_after(|_| Ok(()))
    }

    /// The files that are staged, edited, deleted or new. It stores nothing.
    pub fn uncommitted_paths(&self) -> Result<BTreeSet<RepoPath>> {
        let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
        let listing = output_of(self.git().arg("--no-optional-locks").args(status))?;
        let paths = listing.split('\0').filter_map(|entry| entry.get("XY ".len()..));
        Ok(paths.map(|path| RepoPath::from_bytes(path.as_bytes())).collect())
    }

    /// `stage` is given a `git` that works on a copy of the index.
    fn snapshot_after(&self, stage: impl FnOnce(Command) -> Result<()>) -> Result<Snapshot> {
        self.work_dir().ok_or_else(|| {
            hinted("a bare repository has no uncommitted work", "git review run HEAD")
        })?;
        let head = self.head()?.map_or_else(|| self.empty_commit(), Ok)?;
        let scratch = tempfile::tempdir()?;
        let index = scratch.path().join("index");
        self.copy_index(&index)?;
        let git = || {
            let mut git = self.git();
            git.args(["-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null"]);
            git.env("GIT_INDEX_FILE", &index);
            git
        };
        stage(git())?;
        let tree = output_of(git().arg("write-tree"))?.parse()?;
        Ok(Snapshot { commit: head, dirty: tree != self.snapshot(head)?.tree, tree })
    }

    /// What uncommitted work lies on before the first commit. No ref points at it.
    fn empty_commit(&self) -> Result<CommitId> {
        let gix = self.gix();
        let nobody =
            gix::actor::SignatureRef { name: "-".into(), email: "-".into(), time: "0 +0000" };
        let tree = gix.object_hash().empty_tree();
        let commit =
            gix.new_commit_as(nobody, nobody, "Empty\n", tree, gix::commit::NO_PARENT_IDS)?;
        Ok(CommitId(commit.id().detach()))
    }

    fn copy_index(&self, to: &Path) -> Result<()> {
        // `git commit -a` shows its hooks another index than the usual one.
        let named = std::env::var_os("GIT_INDEX_FILE").map(PathBuf::from);
        let index = named.unwrap_or_else(|| self.git_dir.join("index"));
        if !index.try_exists()? {
            return Ok(());
        }
        let metadata = index.metadata()?;
        fs::copy(&index, to)?;
        // Git trusts a file's recorded size and time only if the index is younger than the file.
        Ok(File::options().write(true).open(to)?.set_modified(metadata.modified()?)?)
    }
}
