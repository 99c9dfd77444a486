//! Brings the base, and enough history to meet it, into a shallow, single-branch checkout.

use anyhow::Result;

use crate::model::CommitId;
use crate::policy::secrets::redact;
use crate::repo::Repo;
use crate::service::Workspace;
use crate::service::threads::Shortfall;

/// The last is all of the history.
const DEPTHS: [u32; 3] = [64, 4096, i32::MAX as u32];

pub struct Base {
    pub tip: CommitId,
    /// The remote's branch, if the base was given as one.
    pub branch: Option<String>,
}

/// The commits of a pull request's job.
pub struct Checkout {
    /// Opened after the last fetch.
    pub ws: Workspace,
    pub base: Base,
    pub head: CommitId,
    /// The pull request's own tip: HEAD, unless that is a forge's temporary merge of it.
    pub tip: CommitId,
    /// Where `tip` and `head` leave the base, oldest first.
    pub forks: Vec<CommitId>,
}

impl Checkout {
    /// A base that cannot be found is no error: it leaves the change unreviewed.
    pub fn complete(repo: &Repo, remote: &str, named: &str) -> Result<Result<Self, Shortfall>> {
        let head = repo.resolve("HEAD")?;
        let mut trouble = None;
        for depth in DEPTHS {
            let before = Workspace::at(repo.home_dir())?.repo;
            let fetch =
                Fetch { repo: &before, remote, head, depth: before.is_shallow().then_some(depth) };
            let fetched = fetch.base(named);
            let ws = Workspace::at(repo.home_dir())?;
            let branch = fetched.unwrap_or_else(|error| {
                trouble = Some(error);
                None
            });
            let revision =
                branch.as_ref().map_or(named.into(), |it| format!("refs/remotes/{remote}/{it}"));
            if let Ok(base) = ws.repo.resolve(&revision) {
                let tip = own_tip(&ws.repo, base, head)?;
                let forks = [ws.repo.merge_base(base, tip)?, ws.repo.merge_base(base, head)?];
                if let Some(mut forks) = forks.into_iter().collect::<Option<Vec<_>>>() {
                    forks.dedup();
                    let base = Base { tip: base, branch };
                    return Ok(Ok(Self { ws, base, head, tip, forks }));
                }
                trouble = None;
            }
            if !ws.repo.is_shallow() {
                break;
            }
        }
        let cause = trouble.map(|error| format!(": {error:#}")).unwrap_or_default();
        let message = format!("cannot find where HEAD left {named}{}", redact(&cause));
        let hint = format!("give --base a branch of {remote} that shares history with HEAD");
        Ok(Err(Shortfall { reviewer: None, message, hint }))
    }
}

/// A temporary merge has the base as its first parent, and the pull request as its second.
fn own_tip(repo: &Repo, base: CommitId, head: CommitId) -> Result<CommitId> {
    match repo.existing_commit(head)?.parents[..] {
        [first, second] if repo.is_ancestor(first, base)? && !repo.is_ancestor(second, base)? => {
            Ok(second)
        }
        _ => Ok(head),
    }
}

struct Fetch<'a> {
    repo: &'a Repo,
    remote: &'a str,
    head: CommitId,
    /// `None` in a clone that has all of its history.
    depth: Option<u32>,
}

impl Fetch<'_> {
    /// Returns the remote's branch that `named` means. Otherwise it is a revision.
    fn base(&self, named: &str) -> Result<Option<String>> {
        let remote = self.remote;
        let prefixes =
            ["refs/heads/".into(), format!("refs/remotes/{remote}/"), format!("{remote}/")];
        let branch = prefixes.iter().find_map(|prefix| named.strip_prefix(prefix)).unwrap_or(named);
        let (is_branch, refspec) = match named.parse::<CommitId>() {
            Ok(commit) => (false, commit.to_string()),
            // Counted from a commit that is here, such as `HEAD~3`.
            Err(_) if named.starts_with("HEAD") || named.contains(['~', '^', ':', '*']) => {
                (false, self.head.to_string())
            }
            Err(_) => (true, format!("+refs/heads/{branch}:refs/remotes/{remote}/{branch}")),
        };
        // The remote does not have a HEAD that the job itself has made.
        let with_head =
            self.depth.is_some() && self.run(&[&refspec, &self.head.to_string()]).is_ok();
        if !with_head {
            self.run(&[&refspec])?;
        }
        Ok(is_branch.then(|| branch.into()))
    }

    fn run(&self, refspecs: &[&str]) -> Result<()> {
        let depth = self.depth.map(|depth| format!("--depth={depth}"));
        let options =
            ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"];
        let arguments = options.into_iter().chain(depth.as_deref()).chain(["--", self.remote]);
        self.repo.git_output(arguments.chain(refspecs.iter().copied())).map(drop)
    }
}
