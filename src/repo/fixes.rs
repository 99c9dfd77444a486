//! Turning what a fixer left in a checkout into a commit on a branch of this repository.

use std::path::Path;

use anyhow::Result;

use super::command::plain_git;
use super::{Repo, output_of};
use crate::model::{CommitId, Snapshot, TreeId};
use crate::text::hinted;

impl Repo {
    pub fn ensure_identity(&self) -> Result<()> {
        let unknown = |_| hinted("git has no name to commit under", "set user.name and user.email");
        ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"]
            .iter()
            .try_for_each(|role| self.git_output(["var", role]).map(drop).map_err(unknown))
    }

    /// Stores the files of a checkout of `base` here, whether or not the fixer committed them.
    pub fn tree_of_checkout(&self, base: &Snapshot, checkout: &Path) -> Result<TreeId> {
        // The checkout's own git folder was within the fixer's reach, so its settings are not used.
        let git_dir = tempfile::tempdir()?;
        self.write_git_dir(base, git_dir.path())?;
        let git = |args: &[&str]| {
            let mut git = plain_git();
            git.current_dir(checkout).env("GIT_DIR", git_dir.path()).env("GIT_WORK_TREE", ".");
            output_of(git.env("GIT_OBJECT_DIRECTORY", self.common_dir.join("objects")).args(args))
        };
        git(&["read-tree", &base.tree.to_string()])?;
        git(&["add", "--all"])?;
        Ok(git(&["write-tree"])?.parse()?)
    }

    /// Fires no commit hook, and refuses to move a branch that a work tree has checked out.
    pub fn commit_onto(
        &self,
        branch: &str,
        parent: CommitId,
        tree: TreeId,
        message: &str,
    ) -> Result<Snapshot> {
        let (tree_id, parent) = (tree.to_string(), parent.to_string());
        let commit = self.git_output(["commit-tree", &tree_id, "-p", &parent, "-m", message])?;
        self.git_output(["branch", "--force", "--no-track", "--", branch, &commit])?;
        Ok(Snapshot { commit: commit.parse()?, dirty: false, tree })
    }

    /// Whether HEAD came to its commit by making it, and not by a checkout, a reset or a clone.
    pub fn head_was_made_here(&self) -> Result<bool> {
        let step = self.git_output([
            "log",
            "-g",
            "-1",
            "--no-show-signature",
            "--format=%gs",
            "HEAD",
            "--",
        ])?;
        let makers = ["commit", "merge", "pull", "rebase", "am", "cherry-pick", "revert"];
        Ok(makers.iter().any(|maker| step.starts_with(maker)))
    }
}
