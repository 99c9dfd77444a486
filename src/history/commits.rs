//! Finding the commits that are ours to review, and nobody else's.

use anyhow::Result;

use super::change::newest_tips;
use crate::model::{Change, CommitId, NoBase, RepoPath, Snapshot, Start};
use crate::repo::{Commit, Repo};
use crate::rules::schedule::{Line, Step, Upstream};
use crate::text::{Hinted, hinted};
use crate::workspace::Workspace;

/// The first step of a longer line spans all the rest.
const STEP_LIMIT: usize = 1000;

/// On a branch that has no base: where a reviewer was first used, and then each commit up to which
/// it has reviewed everything. Oldest first. `None` is the empty tree before the first commit.
pub type Floors<'a> = &'a [Option<Snapshot>];

/// The latest of a reviewer's floors that is still on the branch.
pub struct Floor {
    pub snapshot: Option<Snapshot>,
    /// How many of the floors are.
    pub kept: usize,
}

/// What the gate asks for: all commits since the base, and without one, the head.
pub fn line_to_gate(repo: &Repo, change: &Change) -> Result<Line> {
    match change.base() {
        // Uncommitted work is one more step after the commit that it lies on.
        base if change.head.dirty => {
            let start = base.map_or(change.head.commit, |base| base.commit);
            let mut line = line_between(repo, start, change.head.commit)?;
            line.steps.push(Step { snapshot: change.head, upstream: None });
            Ok(line)
        }
        Some(base) => line_between(repo, base.commit, change.head.commit),
        // With no parent to compare with, any run at the head's tree will do.
        None if repo.is_shallow_edge(change.head.commit)? => {
            Ok(Line::direct(Some(change.head), change.head))
        }
        None => own_step(repo, change.head.commit),
    }
}

/// What `run` reviews: the same, and without a base also what this clone has added before the head.
pub fn line_to_review(ws: &Workspace, change: &Change, floors: Floors) -> Result<Line> {
    if change.base().is_some() {
        return line_to_gate(&ws.repo, change);
    }
    let line = line_made_here(ws, change, floors)?;
    if line.steps.is_empty() { own_step(&ws.repo, change.head.commit) } else { Ok(line) }
}

/// What a hook reviews: the commits that were made in this clone. It has no steps after a pull.
pub fn line_made_here(ws: &Workspace, change: &Change, floors: Floors) -> Result<Line> {
    let (repo, head) = (&ws.repo, change.head.commit);
    let floor = floor(repo, change, floors)?;
    let start = match (&floor, change.base()) {
        (Some(floor), _) => floor.snapshot.map(|it| it.commit),
        (None, base) => Some(base.map_or(head, |base| base.commit)),
    };
    let fetched = change.name.as_deref().map(|branch| repo.last_fetched(branch)).transpose()?;
    let trusted = newest_tips(ws, start.into_iter().chain(fetched.flatten()).collect())?;
    let line = walk(repo, repo.latest_merge_base(head, &trusted)?, &trusted, head)?;
    let settled = floors.iter().take(floor.map_or(0, |floor| floor.kept));
    Ok(Line { settled: settled.flatten().copied().collect(), ..line })
}

/// `None` if the change has a base, or is a detached checkout of the default branch.
pub fn floor(repo: &Repo, change: &Change, floors: Floors) -> Result<Option<Floor>> {
    let head = change.head.commit;
    match &change.start {
        Start::Base(_) => return Ok(None),
        Start::DefaultBranch if change.name.is_none() => return Ok(None),
        Start::Unknown(NoBase { is_too_shallow: true, .. }) => {
            return Err(Hinted::too_shallow("the fork point").into());
        }
        Start::DefaultBranch | Start::Unknown(_) => {}
    }
    for (index, &snapshot) in floors.iter().enumerate().rev() {
        if snapshot.map_or(Ok(true), |it| repo.is_ancestor(it.commit, head))? {
            return Ok(Some(Floor { snapshot, kept: index + 1 }));
        }
    }
    let oldest = floors.first().copied().flatten();
    let commit = match oldest.map(|it| repo.merge_base(it.commit, head)).transpose()?.flatten() {
        Some(shared) => Some(shared),
        None => parent(repo, head)?,
    };
    Ok(Some(Floor { snapshot: commit.map(|commit| repo.snapshot(commit)).transpose()?, kept: 0 }))
}

/// The author of the latest commit on the first-parent line that changed a file.
pub fn last_author(repo: &Repo, head: CommitId, path: &RepoPath) -> Result<Option<String>> {
    let mut commit = repo.existing_commit(head)?;
    let blob = repo.blob_at(commit.tree, path)?;
    for _ in 0..STEP_LIMIT {
        match commit.parents.first().map(|&it| repo.existing_commit(it)).transpose()? {
            Some(parent) if repo.blob_at(parent.tree, path)? == blob => commit = parent,
            _ => return Ok(Some(commit.author)),
        }
    }
    Ok(None)
}

/// The line of `base..head`.
pub fn line_between(repo: &Repo, base: CommitId, head: CommitId) -> Result<Line> {
    let floor = repo.merge_base(base, head)?.ok_or_else(|| match repo.is_shallow() {
        true => Hinted::too_shallow("the merge base").into(),
        false => hinted(
            format!("{} and {} share no history", base.short(), head.short()),
            "git review run --tree",
        ),
    })?;
    walk(repo, Some(floor), &[floor], head)
}

/// The line of one commit, without what it merged from the default branch's upstream.
fn own_step(repo: &Repo, head: CommitId) -> Result<Line> {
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
        return Err(Hinted::too_shallow(&format!("the parent of {}", commit.short())).into());
    }
    Ok(repo.existing_commit(commit)?.parents.first().copied())
}

/// Follows first parents from `head` down to the history of the `trusted` commits.
fn walk(
    repo: &Repo,
    mut floor: Option<CommitId>,
    trusted: &[CommitId],
    head: CommitId,
) -> Result<Line> {
    let holds_trusted = is_straight_above(repo, trusted, head)?;
    let mut steps = Vec::new();
    let mut next = Some(head);
    while let Some(id) = next.filter(|&id| Some(id) != floor && steps.len() < STEP_LIMIT) {
        let commit = repo.existing_commit(id)?;
        let mut upstream = None;
        next = commit.parents.first().copied();
        if let ([first, _, ..], false) = (&commit.parents[..], holds_trusted) {
            let first = *first;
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

/// Whether first parents lead from `head` to the only trusted commit. No merge on the way then brings
/// any of its history, which spares a search for each.
fn is_straight_above(repo: &Repo, trusted: &[CommitId], head: CommitId) -> Result<bool> {
    let &[tip] = trusted else { return Ok(false) };
    let Some(oldest) = repo.commit(tip)?.map(|it| it.time) else { return Ok(false) };
    let mut next = Some(head);
    // The date only ends a hopeless search early.
    while let Some(id) = next.filter(|&id| id != tip) {
        let commit = repo.commit(id)?.filter(|it| it.time >= oldest);
        next = commit.and_then(|it| it.parents.first().copied());
    }
    Ok(next.is_some())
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
