//! Files into snapshots and snapshots into files, without touching the user's own.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::command::plain_git;
use super::{FileMode, Repo, output_of};
use crate::model::{CommitId, RepoPath, Snapshot, TreeId, hinted};

/// A reviewer sees the bytes of the blobs, and the reviewed code starts no filter.
const NO_CONVERSION: &str = "* -text -ident -filter -working-tree-encoding\n";
/// Tells which files of a checkout are still as we wrote them. The reviewer gets a copy to play with.
const OWN_INDEX: &str = "index-as-checked-out";

impl Repo {
    /// What a commit would hold now: the index, or else every file that is not ignored.
    /// It is not `dirty` if that is what HEAD holds.
    pub fn dirty_snapshot(&self, staged_only: bool) -> Result<Snapshot> {
        self.work_dir().ok_or_else(|| {
            hinted("a bare repository has no uncommitted work", "git review run HEAD")
        })?;
        let head = self.head()?.map_or_else(|| self.empty_commit(), Ok)?;
        let scratch = tempfile::tempdir()?;
        let index = scratch.path().join("index");
        self.copy_index(&index)?;
        let git = |args: &[&str]| {
            let mut git = self.git();
            git.args(["-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null"]);
            output_of(git.env("GIT_INDEX_FILE", &index).args(args))
        };
        if !staged_only {
            git(&["add", "--all"]).map_err(|error| {
                hinted(error.to_string(), "ignore what git cannot add, or use --staged")
            })?;
        }
        let tree = git(&["write-tree"])?.parse()?;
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
        let Ok(metadata) = index.metadata() else { return Ok(()) };
        fs::copy(&index, to)?;
        // Git trusts a file's recorded size and time only if the index is younger than the file.
        Ok(File::options().write(true).open(to)?.set_modified(metadata.modified()?)?)
    }

    /// Makes `into` a clone that shares our objects and holds exactly the snapshot's files. It
    /// writes only those that differ from what is there, and removes whatever else it finds.
    pub fn check_out(&self, snapshot: &Snapshot, into: &Path) -> Result<()> {
        self.fetch_whole_tree(snapshot.tree)?;
        if into.exists() {
            if clear_git_dir(&into.join(".git")).is_ok()
                && self.fill_checkout(snapshot, into).is_ok()
            {
                return Ok(());
            }
            // The last reviewer left it beyond repair.
            fs::remove_dir_all(into)?;
        }
        let context = || format!("cannot check the code out in {}", into.display());
        self.fill_checkout(snapshot, into).with_context(context)
    }

    fn fill_checkout(&self, snapshot: &Snapshot, into: &Path) -> Result<()> {
        let git_dir = into.join(".git");
        self.write_git_dir(snapshot, &git_dir)?;
        let git = |args: &[&str]| {
            let mut git = plain_git();
            git.current_dir(into).env("GIT_DIR", ".git").env("GIT_WORK_TREE", ".");
            git.env("GIT_INDEX_FILE", Path::new(".git").join(OWN_INDEX));
            git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
            git.env_remove("GIT_CONFIG_PARAMETERS").env_remove("GIT_CONFIG_COUNT");
            output_of(git.args(args))
        };
        let (links, tree) = (format!("core.symlinks={}", cfg!(unix)), snapshot.tree.to_string());
        git(&["-c", &links, "read-tree", "--reset", "-u", &tree])?;
        git(&["clean", "-ffdxq"])?;
        fs::copy(git_dir.join(OWN_INDEX), git_dir.join("index"))?;
        disarm_links(into, &git(&["ls-files", "--stage"])?)
    }

    /// With `symlinks` off, git still takes a disarmed link for a link.
    pub(super) fn write_git_dir(&self, snapshot: &Snapshot, dir: &Path) -> Result<()> {
        for folder in ["objects/info", "refs", "info"] {
            fs::create_dir_all(dir.join(folder))?;
        }
        let config = format!(
            "[core]\nrepositoryFormatVersion = 1\nhooksPath = /dev/null\nfsmonitor = false\n\
             symlinks = false\n[gc]\nauto = 0\n[extensions]\nobjectFormat = {}\n",
            snapshot.tree.0.kind(),
        );
        fs::write(dir.join("config"), config)?;
        fs::write(dir.join("HEAD"), format!("{}\n", snapshot.commit))?;
        fs::write(dir.join("info/attributes"), NO_CONVERSION)?;
        let objects = self.common_dir.join("objects");
        fs::write(dir.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
        if let Ok(edge) = fs::read(self.common_dir.join("shallow")) {
            fs::write(dir.join("shallow"), edge)?;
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

/// No setting, lock, ref or flag outlives the reviewer that made it.
fn clear_git_dir(dir: &Path) -> Result<()> {
    ensure!(dir.symlink_metadata()?.is_dir(), "{} is no folder", dir.display());
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        } else if entry.file_name() != OWN_INDEX {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Turns each link that does not lead to something in the checkout into a plain file that holds its
/// target, so that the reviewed code cannot show a reviewer the user's own files.
fn disarm_links(checkout: &Path, index: &str) -> Result<()> {
    let top = dunce::canonicalize(checkout)?;
    let links = index.lines().filter(|entry| entry.starts_with(FileMode::Link.octal()));
    for (_, quoted) in links.filter_map(|entry| entry.split_once('\t')) {
        let link = top.join(gix::path::from_byte_slice(&RepoPath::from(quoted).to_bytes())?);
        let Ok(target) = fs::read_link(&link) else { continue };
        if !dunce::canonicalize(&link).is_ok_and(|end| end.starts_with(&top)) {
            fs::remove_file(&link)?;
            fs::write(&link, target.as_os_str().as_encoded_bytes())?;
        }
    }
    Ok(())
}
