//! Finds the change under review. Every command takes its base and its name from here.

use anyhow::Result;
use itertools::Itertools;

use crate::forge::CiJob;
use crate::model::{Change, CommitId, NoBase, Scope, Snapshot, Start};
use crate::rules::change::{Surroundings, start};
use crate::workspace::Workspace;

/// What a caller may say about a change. By default it is the current branch at HEAD.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector {
    pub at: Option<CommitId>,
    /// The branch or pull request that `at` stands for.
    pub name: Option<String>,
    pub base: Option<String>,
}

impl Selector {
    /// `None` before the first commit.
    pub fn find(&self, ws: &Workspace) -> Result<Option<Change>> {
        let Some(commit) = self.at.or(ws.repo.head()?) else { return Ok(None) };
        let head = ws.repo.snapshot(commit)?;
        let change = match &self.name {
            Some(name) => on_branch(ws, head, Some(name.clone()))?,
            None => holding(ws, head)?,
        };
        let base = match &self.base {
            None if self.at.is_none() => job_target(ws, commit)?,
            named => named.clone(),
        };
        Ok(Some(match &base {
            Some(base) => with_base(ws, change, base)?,
            None => change,
        }))
    }
}

/// In a pull request's CI job, its target, once that has been fetched and `head` has left it.
fn job_target(ws: &Workspace, head: CommitId) -> Result<Option<String>> {
    let Some(target) = CiJob::pull_target() else { return Ok(None) };
    let tip = match target.parse::<CommitId>() {
        Ok(id) => ws.repo.commit(id)?.map(|_| id),
        Err(_) => ws.repo.tip(&format!("refs/remotes/origin/{target}"))?,
    };
    let Some(tip) = tip else { return Ok(None) };
    let is_left = ws.repo.merge_base(tip, head)?.is_some_and(|fork| fork != head);
    Ok(is_left.then(|| tip.to_string()))
}

/// The change that `head` belongs to: the current branch, if it is one of that branch's commits.
pub fn holding(ws: &Workspace, head: Snapshot) -> Result<Change> {
    let (branch, tip) = (ws.repo.branch()?, ws.repo.head()?);
    if tip == Some(head.commit) {
        return on_branch(ws, head, branch);
    }
    let is_held = tip.map_or(Ok(false), |tip| ws.repo.is_ancestor(head.commit, tip))?;
    let change = on_branch(ws, head, branch.filter(|_| is_held))?;
    if change.base() == Some(head) { on_branch(ws, head, None) } else { Ok(change) }
}

pub fn of_scope(ws: &Workspace, scope: &Scope) -> Result<Change> {
    on_branch(ws, scope.head, scope.change.clone())
}

pub fn on_branch(ws: &Workspace, head: Snapshot, name: Option<String>) -> Result<Change> {
    let (repo, default) = (&ws.repo, ws.repo.default_branch()?);
    let (branch, default_branch) = (name.as_deref(), default.as_ref().map(|it| it.name.as_str()));
    let mut fork = None;
    // A fetched run may be of a commit that this clone lacks.
    if (branch.is_none() || branch != default_branch) && repo.commit(head.commit)?.is_some() {
        let mut tips = default.iter().flat_map(|it| [it.local, it.remote]).flatten().collect_vec();
        tips.extend(branch.map(|it| repo.tracked_base(it, default_branch)).transpose()?.flatten());
        fork = repo.latest_merge_base(head.commit, &newest_tips(ws, tips)?)?;
    }
    let fork = fork.map(|commit| repo.snapshot(commit)).transpose()?;
    let start =
        start(Surroundings { head, branch, default_branch, fork, is_shallow: repo.is_shallow() });
    Ok(Change { head, name, start })
}

/// The same change, measured from where it left the revision `base`.
pub fn with_base(ws: &Workspace, change: Change, base: &str) -> Result<Change> {
    let repo = &ws.repo;
    let fork = repo.resolve(base).ok().map(|tip| repo.merge_base(tip, change.head.commit));
    let start = match fork.transpose()?.flatten() {
        Some(fork) => Start::Base(repo.snapshot(fork)?),
        None => {
            Start::Unknown(NoBase { named: Some(base.into()), is_too_shallow: repo.is_shallow() })
        }
    };
    Ok(Change { start, ..change })
}

/// Leaves out the tips that another descends from.
pub fn newest_tips(ws: &Workspace, tips: Vec<CommitId>) -> Result<Vec<CommitId>> {
    let tips = tips.into_iter().unique().collect_vec();
    let mut newest = Vec::new();
    for &tip in &tips {
        let others = tips.iter().filter(|&&other| other != tip);
        let is_behind = others
            .map(|&other| ws.repo.is_ancestor(tip, other))
            .process_results(|mut it| it.contains(&true))?;
        newest.extend((!is_behind).then_some(tip));
    }
    Ok(newest)
}
