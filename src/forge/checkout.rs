//! Brings the base, and enough history to meet it, into a shallow, single-branch checkout.

use anyhow::Result;
use itertools::Itertools;

use super::{JobBase, JobSubject};
use crate::model::{CommitId, Shortfall};
use crate::redact::redact;
use crate::repo::Repo;
use crate::workspace::Workspace;

/// The last is all of the history.
const DEPTHS: [u32; 3] = [64, 4096, i32::MAX as u32];

/// The commits of a pull request's job.
pub struct PullCheckout {
    /// Opened after the last fetch.
    pub ws: Workspace,
    pub base: CommitId,
    pub head: CommitId,
    /// The pull request's own tip: HEAD, unless that is a forge's temporary merge of it.
    pub tip: CommitId,
    /// Where `tip` and `head` leave the base, oldest first. Empty on the default branch itself.
    pub forks: Vec<CommitId>,
    /// Why the base is as this clone had it, and perhaps stale.
    pub unfetched: Option<String>,
}

impl PullCheckout {
    /// A base that cannot be found is no error: it leaves the change unreviewed.
    pub fn complete(
        repo: &Repo,
        remote: &str,
        base: &JobBase,
        subject: JobSubject,
    ) -> Result<Result<Self, Shortfall>> {
        let mut head = repo.resolve("HEAD")?;
        if let JobSubject::PullElsewhere(Some(tip)) = subject
            && tip != head
            && repo.existing_commit(head)?.parents.get(1) != Some(&tip)
        {
            if let Err(error) = fetch_commits(repo, remote, &[tip]) {
                let message = format!("cannot fetch the pull request's commit: {error:#}");
                return Ok(Err(Shortfall::general(redact(&message), "run the job again")));
            }
            head = tip;
        }
        let JobBase::Named(named) = base else { return Self::without_base(repo, remote, head) };
        let found = Self::meeting(repo, &Wanted::of(named, remote, head))?;
        // A pull request's own tip may look like a temporary merge.
        let is_tip = subject == JobSubject::PullElsewhere(Some(head));
        let found = found.map(|it| if is_tip { Self { tip: head, ..it } } else { it });
        let may_be_base = matches!(subject, JobSubject::Pull | JobSubject::PullElsewhere(None));
        Ok(found.and_then(|it| match may_be_base && it.forks.contains(&it.head) {
            true => Err(Shortfall::general(
                format!("HEAD is part of {named}, so the pull request is not checked out"),
                "check out the pull request's own commit",
            )),
            false => Ok(it),
        }))
    }

    /// The default branch answers for its last commit, so that commit's parent is needed.
    fn without_base(repo: &Repo, remote: &str, head: CommitId) -> Result<Result<Self, Shortfall>> {
        let fetched =
            repo.is_shallow().then(|| fetch(repo, remote, Some(DEPTHS[0]), &[&head.to_string()]));
        let unfetched = fetched.and_then(Result::err).map(|it| redact(&format!("{it:#}")).into());
        let ws = Workspace::at(repo.home_dir())?;
        Ok(Ok(Self { ws, base: head, head, tip: head, forks: Vec::new(), unfetched }))
    }

    fn meeting(repo: &Repo, wanted: &Wanted) -> Result<Result<Self, Shortfall>> {
        let Wanted { named, remote, .. } = wanted;
        let mut unfetched = None;
        for depth in DEPTHS {
            let fetched = wanted.fetch(repo, repo.is_shallow().then_some(depth));
            unfetched = fetched.err().map(|error| redact(&format!("{error:#}")).into_owned());
            let ws = Workspace::at(repo.home_dir())?;
            let is_whole = !ws.repo.is_shallow();
            if let Some(checkout) = Self::find(ws, wanted, &unfetched)? {
                return Ok(Ok(checkout));
            } else if is_whole || unfetched.is_some() {
                break;
            }
        }
        let cause = unfetched.map(|why| format!(": {why}")).unwrap_or_default();
        let message = format!("cannot find where HEAD left {named}{cause}");
        let hint = format!("give --base a branch of {remote} that shares history with HEAD");
        Ok(Err(Shortfall::general(message, hint)))
    }

    fn find(ws: Workspace, wanted: &Wanted, unfetched: &Option<String>) -> Result<Option<Self>> {
        let (repo, head) = (&ws.repo, wanted.head);
        let tracked = wanted.branch.map(|it| format!("refs/remotes/{}/{it}", wanted.remote));
        let tracked = tracked.and_then(|name| repo.resolve(&name).ok());
        // A fork's own branch may have the base's name, and must not pass for it.
        let local = || repo.resolve(wanted.named).ok().filter(|base| *base != head);
        let Some(base) = tracked.or_else(local) else { return Ok(None) };
        let tip = own_tip(repo, base, head)?;
        let (Some(first), Some(last)) = (repo.merge_base(base, tip)?, repo.merge_base(base, head)?)
        else {
            return Ok(None);
        };
        let (forks, unfetched) = ([first, last].into_iter().dedup().collect(), unfetched.clone());
        Ok(Some(Self { ws, base, head, tip, forks, unfetched }))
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

struct Wanted<'a> {
    named: &'a str,
    remote: &'a str,
    /// `None` if the base is a commit's id, or is counted from another commit.
    branch: Option<&'a str>,
    head: CommitId,
}

impl<'a> Wanted<'a> {
    fn of(named: &'a str, remote: &'a str, head: CommitId) -> Self {
        let prefixes =
            ["refs/heads/".into(), format!("refs/remotes/{remote}/"), format!("{remote}/")];
        let branch = prefixes.iter().find_map(|it| named.strip_prefix(it)).unwrap_or(named);
        let is_revision = named.parse::<CommitId>().is_ok()
            || branch == "HEAD"
            || named.contains(['~', '^', ':', '*']);
        Self { named, remote, branch: (!is_revision).then_some(branch), head }
    }

    /// `depth` is `None` in a clone that has all of its history.
    fn fetch(&self, repo: &Repo, depth: Option<u32>) -> Result<()> {
        let base = match self.branch {
            Some(branch) => format!("+refs/heads/{branch}:refs/remotes/{}/{branch}", self.remote),
            None => self.named.parse().unwrap_or(self.head).to_string(),
        };
        let fetch = |refspecs: &[&str]| fetch(repo, self.remote, depth, refspecs);
        // The remote does not have a HEAD that the job itself has made.
        if depth.is_none() || fetch(&[&base, &self.head.to_string()]).is_err() {
            fetch(&[&base])?;
        }
        Ok(())
    }
}

/// Fetches those of the commits that this clone lacks.
pub fn fetch_commits(repo: &Repo, remote: &str, commits: &[CommitId]) -> Result<()> {
    let mut missing = Vec::new();
    for &commit in commits {
        missing.extend(repo.commit(commit)?.is_none().then(|| commit.to_string()));
    }
    if missing.is_empty() {
        return Ok(());
    }
    fetch(repo, remote, None, &missing.iter().map(String::as_str).collect_vec())
}

fn fetch(repo: &Repo, remote: &str, depth: Option<u32>, refspecs: &[&str]) -> Result<()> {
    let depth = depth.map(|depth| format!("--depth={depth}"));
    let options = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"];
    let options = ["fetch"].into_iter().chain(options).chain(depth.as_deref());
    repo.git_output(options.chain(["--", remote]).chain(refspecs.iter().copied())).map(drop)
}
