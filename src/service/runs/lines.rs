//! Finding the commits that are ours to review, and nobody else's.

use anyhow::Result;

use crate::model::{CommitId, Scope, Snapshot};
use crate::repo::{Commit, Repo};
use crate::rules::runs::{Line, Step, Upstream};
use crate::runner::ReviewerState;
use crate::text::hinted;
use crate::workspace::Workspace;

/// The first step of a longer line spans all the rest.
const STEP_LIMIT: usize = 1000;

/// A branch at one commit, and what it stands on.
pub struct Ground<'a> {
    repo: &'a Repo,
    head: CommitId,
    branch: Option<&'a str>,
    /// `None` on a trunk: the default branch, or one that shares nothing with it. Each reviewer
    /// has a floor there instead.
    pub fork: Option<CommitId>,
}

/// A reviewer's floor on a trunk.
pub struct Floor<'a> {
    pub branch: &'a str,
    pub snapshot: Option<Snapshot>,
    /// How many of the floors in its book are still on the branch.
    pub kept: usize,
}

impl<'a> Ground<'a> {
    pub fn of(repo: &'a Repo, head: CommitId, branch: Option<&'a str>) -> Result<Self> {
        let default = repo.default_branch()?.map(|default| default.name);
        let is_side = default.is_some() && default.as_deref() != branch;
        let fork = if is_side { repo.fork_point(head)? } else { None };
        if is_side && fork.is_none() && repo.is_shallow() {
            return Err(too_shallow("the fork point"));
        }
        Ok(Self { repo, head, branch, fork })
    }

    /// The commits that were made in this clone. It has no steps after a pull.
    pub fn own_line(&self, book: &ReviewerState) -> Result<Line> {
        let floor = self.floor(book)?;
        let fetched = self.branch.map(|branch| self.repo.last_fetched(branch)).transpose()?;
        let start = floor.as_ref().map_or(self.fork, |floor| Some(floor.snapshot?.commit));
        let trusted: Vec<_> = start.into_iter().chain(fetched.flatten()).collect();
        let start = self.repo.latest_merge_base(self.head, &trusted)?;
        let settled = floor.iter().flat_map(|it| book.floors(it.branch).iter().take(it.kept));
        let line = walk(self.repo, start, &trusted, self.head)?;
        Ok(Line { settled: settled.flatten().copied().collect(), ..line })
    }

    /// What the gate asks for: all of a branch, and on the default branch at least the head.
    pub fn line_to_answer_for(&self, book: &ReviewerState) -> Result<Line> {
        let line = match self.fork {
            Some(fork) => line_between(self.repo, fork, self.head)?,
            None => self.own_line(book)?,
        };
        if line.steps.is_empty() && !self.is_side_branch() {
            return own_step(self.repo, self.head);
        }
        Ok(line)
    }

    pub fn is_side_branch(&self) -> bool {
        self.fork.is_some() && self.branch.is_some()
    }

    /// `None` off a trunk.
    pub fn floor(&self, book: &ReviewerState) -> Result<Option<Floor<'a>>> {
        if self.fork.is_some() {
            return Ok(None);
        }
        let branch = self.branch.unwrap_or("HEAD");
        let floors = book.floors(branch);
        for (index, &snapshot) in floors.iter().enumerate().rev() {
            if snapshot.map_or(Ok(true), |it| self.repo.is_ancestor(it.commit, self.head))? {
                return Ok(Some(Floor { branch, snapshot, kept: index + 1 }));
            }
        }
        let oldest = floors.first().copied().flatten();
        let shared = oldest.map(|it| self.repo.merge_base(it.commit, self.head)).transpose()?;
        let commit = match shared.flatten() {
            Some(shared) => Some(shared),
            None => parent(self.repo, self.head)?,
        };
        let snapshot = commit.map(|commit| self.repo.snapshot(commit)).transpose()?;
        Ok(Some(Floor { branch, snapshot, kept: 0 }))
    }
}

/// A report that was made elsewhere is taken to be of the whole branch, or on the default branch,
/// of the commit. Unless `change` names it, it belongs to the branch that the commit is on.
pub fn import_scope(ws: &Workspace, commit: CommitId, change: Option<String>) -> Result<Scope> {
    let repo = &ws.repo;
    let (fork, branch) = place_of(repo, commit)?;
    let found = repo.existing_commit(commit)?;
    let base = fork.filter(|&fork| fork != commit).or(found.parents.first().copied());
    Ok(Scope {
        base: base.map(|base| repo.snapshot(base)).transpose()?,
        change: change.or(branch),
        head: found.snapshot(),
        paths: Vec::new(),
    })
}

/// A commit's fork point, unless it is on the default branch, and the current branch if the
/// commit is one of its own.
pub fn place_of(repo: &Repo, commit: CommitId) -> Result<(Option<CommitId>, Option<String>)> {
    let branch = repo.branch()?;
    let on_default = branch.is_some() && repo.default_branch()?.map(|it| it.name) == branch;
    let is_held = repo.head()?.map_or(Ok(false), |head| repo.is_ancestor(commit, head))?;
    let fork = if on_default && is_held { None } else { repo.fork_point(commit)? };
    let is_own = is_held && (fork != Some(commit) || repo.head()? == Some(commit));
    Ok((fork, branch.filter(|_| is_own)))
}

/// The line of `base..head`.
pub fn line_between(repo: &Repo, base: CommitId, head: CommitId) -> Result<Line> {
    let floor = repo.merge_base(base, head)?.ok_or_else(|| match repo.is_shallow() {
        true => too_shallow("the merge base"),
        false => hinted(
            format!("{} and {} share no history", base.short(), head.short()),
            "git review run --tree",
        ),
    })?;
    walk(repo, Some(floor), &[floor], head)
}

/// The line of one commit, without what it merged from the default branch's upstream.
pub fn own_step(repo: &Repo, head: CommitId) -> Result<Line> {
    let parent = parent(repo, head)?;
    let mut trusted = Vec::from_iter(parent);
    if repo.existing_commit(head)?.parents.len() > 1
        && let Some(default) = repo.default_branch()?
    {
        trusted.extend(repo.last_fetched(&default.name)?);
    }
    walk(repo, parent, &trusted, head)
}

/// `None` for a first commit. At the edge of a shallow clone it is an error.
pub fn parent(repo: &Repo, commit: CommitId) -> Result<Option<CommitId>> {
    if repo.is_shallow_edge(commit)? {
        return Err(too_shallow(&format!("the parent of {}", commit.short())));
    }
    Ok(repo.existing_commit(commit)?.parents.first().copied())
}

fn too_shallow(missing: &str) -> anyhow::Error {
    hinted(
        format!("this clone is too shallow to hold {missing}, so what changed is unknown"),
        "deepen it with `git fetch --deepen=100` or `git fetch --unshallow`",
    )
}

/// Follows first parents from `head` down to the history of the `trusted` commits.
fn walk(
    repo: &Repo,
    mut floor: Option<CommitId>,
    trusted: &[CommitId],
    head: CommitId,
) -> Result<Line> {
    let mut steps = Vec::new();
    let mut next = Some(head);
    while let Some(id) = next.filter(|&id| Some(id) != floor && steps.len() < STEP_LIMIT) {
        let commit = repo.existing_commit(id)?;
        let mut upstream = None;
        next = commit.parents.first().copied();
        if let [first, _, ..] = commit.parents[..] {
            upstream = merged_upstream(repo, trusted, &commit, first)?;
            match repo.latest_merge_base(first, trusted)? {
                // The first parent is of an unrelated history, so the merge is all there is.
                None if floor.is_some() => next = None,
                held => floor = held,
            }
        }
        steps.push(Step { snapshot: commit.snapshot(), upstream });
    }
    steps.reverse();
    Ok(Line { floor: floor.map(|id| repo.snapshot(id)).transpose()?, steps, settled: Vec::new() })
}

fn merged_upstream(
    repo: &Repo,
    trusted: &[CommitId],
    merge: &Commit,
    first_parent: CommitId,
) -> Result<Option<Upstream>> {
    for &tip in trusted {
        let bases = (repo.merge_base(merge.id, tip)?, repo.merge_base(first_parent, tip)?);
        if let (Some(theirs), Some(common)) = bases
            && theirs != common
            && theirs != merge.id
        {
            return Ok(Some(Upstream {
                theirs: repo.snapshot(theirs)?,
                common: repo.snapshot(common)?,
            }));
        }
    }
    Ok(None)
}
