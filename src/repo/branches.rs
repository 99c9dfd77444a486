//! The default branch, and where other branches leave it.

use anyhow::Result;
use itertools::Itertools;

use super::Repo;
use crate::model::CommitId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DefaultBranch {
    pub name: String,
    pub local: Option<CommitId>,
    /// The tip of its remote-tracking branch.
    pub remote: Option<CommitId>,
}

impl Repo {
    /// `review.defaultBranch`, else the remote's HEAD, else the first that exists of
    /// `init.defaultBranch`, `main`, `master` and `trunk`, else the only branch that there can be.
    pub fn default_branch(&self) -> Result<Option<DefaultBranch>> {
        if let Some(name) = self.config("review.defaultBranch") {
            return self.branch_named(name);
        }
        let prefix = format!("refs/remotes/{}/", self.main_remote());
        let advertised = self.symbolic_target(&format!("{prefix}HEAD")).unwrap_or_default();
        let advertised = advertised.and_then(|it| it.strip_prefix(&prefix).map(str::to_owned));
        let usual = ["main", "master", "trunk"].map(str::to_owned);
        for name in advertised.into_iter().chain(self.config("init.defaultBranch")).chain(usual) {
            if let Some(found) = self.branch_named(name)? {
                return Ok(Some(found));
            }
        }
        // The one branch of a single-branch clone may be any of the remote's.
        let fetched = self.config(&format!("remote.{}.fetch", self.main_remote()));
        if fetched.is_some_and(|refspec| !refspec.contains('*')) {
            return Ok(None);
        }
        match self.refs("refs/heads/")?.into_iter().exactly_one() {
            Ok((name, _)) => self.branch_named(name.replacen("refs/heads/", "", 1)),
            Err(_) => Ok(None),
        }
    }

    /// What a branch stands on, by what it tracks: a local branch, as in a stack, or the default
    /// branch of its remote, as in a fork.
    pub fn tracked_base(&self, branch: &str, default: Option<&str>) -> Result<Option<CommitId>> {
        let setting = |key| self.config(&format!("branch.{branch}.{key}"));
        let tracked = match setting("remote").as_deref() {
            Some(".") => setting("merge").filter(|it| *it != format!("refs/heads/{branch}")),
            Some(remote) => default.map(|default| format!("refs/remotes/{remote}/{default}")),
            None => None,
        };
        tracked.map_or(Ok(None), |name| self.tip(&name))
    }

    /// The remote-tracking branch of the same name.
    pub fn upstream_tip(&self, branch: &str) -> Result<Option<CommitId>> {
        self.tip(&self.upstream_ref(branch))
    }

    /// Where a branch's upstream was when it was last fetched or cloned. Our own pushes move the
    /// remote-tracking branch too, and do not count.
    pub fn last_fetched(&self, branch: &str) -> Result<Option<CommitId>> {
        let upstream = self.upstream_ref(branch);
        let moves = self.moves(&upstream)?;
        if let Some(fetch) = moves.iter().find(|it| it.message != "update by push") {
            return Ok(Some(fetch.to));
        }
        if moves.is_empty() {
            return self.tip(&upstream);
        }
        // A clone logs nothing for the remote-tracking branch, only for the local one.
        let local = self.moves(&format!("refs/heads/{branch}"))?;
        let is_from_remote = |message: &str| {
            let source = message.strip_prefix("branch: Created from ");
            let is_upstream = |name: &str| name != branch && upstream.ends_with(name);
            message.starts_with("clone: ") || source.is_some_and(is_upstream)
        };
        Ok(local.iter().find(|it| is_from_remote(&it.message)).map(|it| it.to))
    }

    /// The commits that work trees, local branches and remote-tracking branches are at.
    pub fn branch_tips(&self) -> Result<Vec<CommitId>> {
        let mut heads = vec!["main-worktree/HEAD".to_owned(), "HEAD".to_owned()];
        for tree in self.gix().worktrees()? {
            heads.push(format!("worktrees/{}/HEAD", tree.id()?));
        }
        let heads = heads.iter().filter_map(|name| self.tip(name).ok().flatten());
        let branches = [self.refs("refs/heads/")?, self.refs("refs/remotes/")?];
        let branches = branches.into_iter().flatten().map(|(_, id)| CommitId(id));
        Ok(heads.chain(branches).unique().collect())
    }

    fn branch_named(&self, name: String) -> Result<Option<DefaultBranch>> {
        let local = self.branch_tip(&name)?;
        let remote = self.upstream_tip(&name)?;
        Ok(local.or(remote).map(|_| DefaultBranch { name, local, remote }))
    }

    fn upstream_ref(&self, branch: &str) -> String {
        let remote = self.config(&format!("branch.{branch}.remote")).filter(|it| it != ".");
        format!("refs/remotes/{}/{branch}", remote.unwrap_or_else(|| self.main_remote()))
    }

    /// The only remote, or `origin`.
    fn main_remote(&self) -> String {
        let only = self.gix().remote_names().into_iter().exactly_one().ok();
        only.map_or_else(|| "origin".to_owned(), |name| name.to_string())
    }
}
