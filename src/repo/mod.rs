//! The only place that uses a gix repository or starts `git`.

mod ancestry;
mod branches;
mod cache;
mod checkout;
mod checkout_files;
mod checkout_losses;
mod command;
mod compare;
mod fixes;
mod history;
mod memos;
mod partial;
mod patch;
mod refs;
mod search;
pub mod storage;
mod trees;
mod uncommitted;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use gix::sec::Trust;
use parking_lot::Mutex;

pub use branches::DefaultBranch;
pub use cache::Cache;
pub use checkout_files::clear_way;
pub use checkout_losses::CheckedOut;
pub use command::{GitVersion, clear_git_variables, flag_from_git, output_of};
pub use history::Commit;
pub use memos::Memo;
pub use trees::{FileChange, FileEntry, FileMode};

use crate::model::{CommitId, Key, RepoPath, TreeId};
use crate::text::hinted;

const OBJECT_CACHE_BYTES: usize = 4 << 20;

pub struct Repo {
    shared: gix::ThreadSafeRepository,
    /// Handles that no thread is using. They are kept for their warm caches.
    idle: Mutex<Vec<gix::Repository>>,
    folders: Cache<gix::ObjectId, Arc<trees::TreeEntries>, 20_000>,
    commits: Cache<CommitId, Commit, 20_000>,
    merge_bases: Cache<(CommitId, CommitId), CommitId, 1000>,
    differences: Cache<(TreeId, TreeId), Vec<FileChange>, 32>,
    /// By diff key.
    hunk_keys: Cache<Key, patch::HunkKeys, 1000>,
    common_dir: PathBuf,
    git_dir: PathBuf,
    work_dir: Option<PathBuf>,
    opened_from: PathBuf,
    /// Whether `GIT_DIR` named the repository, so that git might not find it by itself.
    named_by_variable: bool,
    /// gix sees no refs in a reftable.
    reftable: bool,
}

impl Repo {
    /// Finds the repository that git would use in the folder `from`.
    pub fn discover(from: &Path) -> Result<Self> {
        let opened_from = dunce::canonicalize(from)?;
        let mut shared = open(&opened_from, None)?;
        // gix knows only some of the places that git takes `safe.directory` from.
        if shared.to_thread_local().git_dir_trust() != Trust::Full && git_accepts(&opened_from) {
            shared = open(&opened_from, Some(Trust::Full))?;
        }
        let view = shared.to_thread_local();
        let storage = view.config_snapshot().string("extensions.refStorage");
        Ok(Self {
            common_dir: dunce::canonicalize(view.common_dir())?,
            git_dir: dunce::canonicalize(view.git_dir())?,
            work_dir: view.workdir().map(dunce::canonicalize).transpose()?,
            opened_from,
            named_by_variable: std::env::var_os("GIT_DIR").is_some(),
            reftable: storage.is_some_and(|storage| storage == "reftable"),
            shared,
            idle: Mutex::default(),
            folders: Cache::default(),
            commits: Cache::default(),
            merge_bases: Cache::default(),
            differences: Cache::default(),
            hunk_keys: Cache::default(),
        })
    }

    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    pub fn work_dir(&self) -> Option<&Path> {
        self.work_dir.as_deref()
    }

    /// A folder from which a process without git's variables finds this repository and its HEAD.
    pub fn home_dir(&self) -> &Path {
        let reachable = |dir: &&Path| !self.named_by_variable || dir.join(".git").exists();
        self.work_dir().filter(reachable).unwrap_or(&self.git_dir)
    }

    /// Where the index, the queue and the locks are. Reads do not create it.
    pub fn state_dir(&self) -> PathBuf {
        self.common_dir.join("review")
    }

    /// The folder that the repository was opened from, as a path from the top.
    pub fn prefix(&self) -> RepoPath {
        let inside = self.work_dir().and_then(|top| self.opened_from.strip_prefix(top).ok());
        let parts = inside.into_iter().flatten().map(|part| part.as_encoded_bytes());
        RepoPath::from_bytes(&parts.collect::<Vec<_>>().join(&b'/'))
    }

    /// A setting as it was when the repository was opened.
    pub fn config(&self, key: &str) -> Option<String> {
        self.gix().config_snapshot().string(key).map(|value| value.to_string())
    }

    /// A setting that is true or false, in any of git's spellings.
    pub fn flag(&self, key: &str) -> Option<bool> {
        self.gix().config_snapshot().boolean(key)
    }

    pub fn user_name(&self) -> String {
        let author = self.gix().author().and_then(Result::ok).map(|it| it.name.to_string());
        author.or_else(|| self.config("user.name")).unwrap_or_else(|| "unknown".into())
    }

    /// Every work tree that still exists, the main one first.
    pub fn work_trees(&self) -> Result<Vec<PathBuf>> {
        let gix = self.gix();
        let main = gix.main_repo()?.workdir().map(Path::to_owned);
        let linked = gix.worktrees()?.into_iter().filter_map(|tree| tree.base().ok());
        Ok(main.into_iter().chain(linked).filter_map(|dir| dunce::canonicalize(dir).ok()).collect())
    }

    /// Whether a rebase is under way in this work tree. `git am` shares a folder with one.
    pub fn is_rebasing(&self) -> bool {
        ["rebase-merge", "rebase-apply/rebasing"].iter().any(|it| self.git_dir.join(it).exists())
    }

    /// Whether git is making a series of commits here: by `cherry-pick`, `revert` or `am`.
    pub fn is_picking(&self) -> bool {
        ["sequencer", "rebase-apply/applying"].iter().any(|it| self.git_dir.join(it).exists())
    }

    /// In doubt it is, so that nobody takes the history for whole.
    pub fn is_shallow(&self) -> bool {
        self.gix().is_shallow().unwrap_or(true)
    }

    /// A handle for this thread, which goes back to the pool when it is dropped.
    fn gix(&self) -> PooledRepository<'_> {
        let view = self.idle.lock().pop().unwrap_or_else(|| {
            let mut view = self.shared.to_thread_local();
            view.object_cache_size_if_unset(OBJECT_CACHE_BYTES);
            view
        });
        PooledRepository { view: Some(view), pool: &self.idle }
    }
}

/// Without `trust`, the folder's owner decides whether the repository's own settings count.
fn open(from: &Path, trust: Option<Trust>) -> Result<gix::ThreadSafeRepository> {
    let options = |by_owner: gix::open::Options, _| {
        let enforced = |it| gix::open::Options::default_for_level(it).with_enforced_trust(it);
        // Keys and records name objects by their true content.
        trust.map_or(by_owner, enforced).config_overrides(["core.useReplaceRefs=false"])
    };
    gix::ThreadSafeRepository::discover_with_environment_overrides_opts(
        from,
        Default::default(),
        options,
    )
    .map_err(|error| {
        let message = format!("not in a git repository: {error}");
        hinted(message, "change to a repository's folder, or start one with `git init`")
    })
}

fn git_accepts(folder: &Path) -> bool {
    let mut git = std::process::Command::new("git");
    output_of(git.current_dir(folder).args(["rev-parse", "--git-dir"])).is_ok()
}

struct PooledRepository<'a> {
    view: Option<gix::Repository>,
    pool: &'a Mutex<Vec<gix::Repository>>,
}

impl Deref for PooledRepository<'_> {
    type Target = gix::Repository;

    fn deref(&self) -> &gix::Repository {
        self.view.as_ref().expect("only dropping takes the view")
    }
}

impl Drop for PooledRepository<'_> {
    fn drop(&mut self) {
        self.pool.lock().extend(self.view.take());
    }
}
