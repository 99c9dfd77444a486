//! The default branch: the one place in the repository that may configure a review.

use anyhow::Result;
use gix::ObjectId;
use gix::attrs::parse::Kind;

use super::SHARED_FILE;
use super::file::{SettingsFile, decode};
use crate::model::{BlobId, CommitId, Program, RepoPath, Reviewer, Snapshot};
use crate::repo::Repo;
use crate::reviewers;

pub(super) struct Shared<'a> {
    pub repo: &'a Repo,
    pub branch: String,
    pub snapshot: Snapshot,
}

impl<'a> Shared<'a> {
    pub fn at(repo: &'a Repo, commit: CommitId, branch: &str) -> Result<Self> {
        Ok(Self { repo, branch: branch.to_owned(), snapshot: repo.snapshot(commit)? })
    }

    /// The local default branch, unless it only lags behind the remote's.
    pub fn find(repo: &'a Repo) -> Result<Option<Self>> {
        let Some(default) = repo.default_branch()? else { return Ok(None) };
        let tip = match (default.local, default.remote) {
            (Some(local), Some(remote))
                if local != remote && repo.is_ancestor(local, remote)? =>
            {
                Some(remote)
            }
            (local, remote) => local.or(remote),
        };
        tip.map(|tip| Self::at(repo, tip, &default.name)).transpose()
    }

    pub fn label(&self, path: &str) -> String {
        format!("{path} on {}", self.branch)
    }

    pub fn blob(&self, path: &RepoPath) -> Result<Option<BlobId>> {
        self.repo.blob_at(self.snapshot.tree, path)
    }

    /// The id of a file or a folder.
    pub fn id(&self, path: &RepoPath) -> Result<Option<ObjectId>> {
        self.repo.id_at(self.snapshot.tree, path)
    }

    pub fn bytes(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.blob(&path.into())?.map(|blob| self.repo.blob(blob)).transpose()
    }

    pub fn file(&self) -> Result<SettingsFile> {
        let label = self.label(SHARED_FILE);
        SettingsFile::parse(&decode(&self.bytes(SHARED_FILE)?.unwrap_or_default(), &label)?, &label)
    }

    /// What `.gitattributes` marks as generated, as exclusions.
    pub fn generated(&self) -> Result<Vec<String>> {
        let attributes = self.bytes(".gitattributes")?.unwrap_or_default();
        let lines = gix::attrs::parse(&attributes).filter_map(Result::ok);
        let exclusions = lines.filter_map(|(kind, assignments, _)| {
            let Kind::Pattern(pattern) = kind else { return None };
            let mark = assignments.flatten().find(|it| it.name.as_str() == "linguist-generated")?;
            let is_generated = mark.state.is_set() && mark.state.as_bstr() != Some("false".into());
            Some(if is_generated { pattern.to_string() } else { format!("!{pattern}") })
        });
        Ok(exclusions.collect())
    }

    /// Says which of these files HEAD's branch has changed in vain.
    pub fn ignored_changes(&self, paths: &[RepoPath]) -> Result<Vec<String>> {
        let Some(head) = self.repo.head()? else { return Ok(Vec::new()) };
        let tree = self.repo.snapshot(head)?.tree;
        let mut warnings = Vec::new();
        for path in paths {
            let (here, trusted) = (self.repo.id_at(tree, path)?, self.id(path)?);
            let branch = &self.branch;
            if here != trusted && here != self.at_fork(head, path)? {
                warnings.push(format!(
                    "this branch changes {path}, which is ignored until it is merged: \
                     only the version on {branch} configures a review"
                ));
            } else if trusted.is_none() && here.is_none() && self.is_on_disk(path) {
                warnings.push(format!("{path} is ignored until it is committed on {branch}"));
            }
        }
        Ok(warnings)
    }

    /// Says which settings of these linters HEAD's branch has changed in vain, in any folder.
    pub fn ignored_settings<'r>(
        &self,
        all: impl Iterator<Item = &'r Reviewer>,
    ) -> Result<Vec<String>> {
        let linters: Vec<_> = all.filter(|it| matches!(it.program, Program::Linter(_))).collect();
        let Some(head) = self.repo.head()?.filter(|_| !linters.is_empty()) else {
            return Ok(Vec::new());
        };
        let fork =
            self.repo.merge_base(head, self.snapshot.commit)?.unwrap_or(self.snapshot.commit);
        let changes = self
            .repo
            .changes(Some(self.repo.snapshot(fork)?.tree), self.repo.snapshot(head)?.tree)?;
        let mut warnings = Vec::new();
        for linter in linters {
            let (name, branch) = (&linter.name, &self.branch);
            let paths = reviewers::ignored_settings(self.repo, linter, &changes)?;
            warnings.extend(paths.iter().map(|path| {
                format!("this branch changes {path}, but {name} gets the version on {branch} until it is merged")
            }));
        }
        Ok(warnings)
    }

    fn at_fork(&self, head: CommitId, path: &RepoPath) -> Result<Option<ObjectId>> {
        match self.repo.merge_base(head, self.snapshot.commit)? {
            Some(fork) => self.repo.id_at(self.repo.snapshot(fork)?.tree, path),
            None => self.id(path),
        }
    }

    fn is_on_disk(&self, path: &RepoPath) -> bool {
        self.repo.work_dir().is_some_and(|top| top.join(path.as_str()).is_file())
    }
}
