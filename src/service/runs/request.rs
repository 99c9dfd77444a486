//! `run`: from what the user names to an order for each reviewer.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use super::hooks::process_queue;
use super::lines::{Ground, parent, place_of};
use super::route::admit;
use super::view::{RunView, views_of};
use super::worker::start_worker;
use crate::config;
use crate::model::{CommitId, Reviewer, ReviewerName, Snapshot, Trigger};
use crate::repo::Repo;
use crate::runner::{Goal, Order, Queue};
use crate::text::hinted;
use crate::workspace::Workspace;

const BUILTIN: &str = "builtin";

#[derive(Clone, Debug, Default)]
pub struct RunRequest {
    pub target: Target,
    /// By default all that are set up, or `builtin` if none is.
    pub reviewers: Vec<ReviewerName>,
    /// The branch or pull request, if it is not the current branch.
    pub change: Option<String>,
    /// Reviews even what is covered.
    pub force: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Target {
    /// The current branch's own commits that are not covered yet.
    #[default]
    Unreviewed,
    /// The same for a branch that is not checked out.
    UpTo {
        commit: CommitId,
        branch: Option<String>,
    },
    /// What is not covered yet of `base..head`.
    Since {
        base: CommitId,
        head: CommitId,
    },
    /// One commit, or a range `A..B`.
    Revisions(String),
    Branch,
    Staged,
    Dirty,
    Tree,
    /// The whole tree of a commit that need not be on the current branch.
    TreeOf(CommitId),
}

/// Queues the runs and starts a worker, without waiting for it. A duplicate has ended on return.
pub fn request(ws: &Workspace, request: &RunRequest) -> Result<Vec<RunView>> {
    let asked = Timestamp::now();
    let reviewers = chosen_reviewers(ws, &request.reviewers)?;
    let (goal, head, branch) = resolve(&ws.repo, &request.target)?;
    let queue = Queue::of(&ws.repo);
    process_queue(ws, &queue)?;
    let desk = queue.lock()?;
    let order = |reviewer| Order {
        reviewer,
        goal: goal.clone(),
        head,
        change: request.change.clone().or_else(|| branch.clone()),
        force: request.force,
        trigger: Trigger::Request,
        asked,
        dir: ws.repo.home_dir().into(),
    };
    let admitted = reviewers.into_iter().map(|reviewer| admit(ws, &desk, order(reviewer)));
    let ids: Result<Vec<_>> = admitted.flatten_ok().collect();
    drop(desk);
    if queue.has_unattended_job() {
        start_worker(&ws.repo)?;
    }
    views_of(ws, &ids?)
}

fn chosen_reviewers(ws: &Workspace, names: &[ReviewerName]) -> Result<Vec<Reviewer>> {
    let settings = ws.settings()?;
    let named = |name: &ReviewerName| match settings.reviewer(name) {
        Err(_) if name.as_str() == BUILTIN => config::ready_made(&ws.repo, BUILTIN),
        found => found.cloned(),
    };
    match (names, &settings.reviewers[..], settings.untrusted.first()) {
        ([], [], None) => Ok(vec![named(&BUILTIN.parse()?)?]),
        ([], [], Some(untrusted)) => Ok(vec![named(&untrusted.name)?]),
        ([], all, _) => Ok(all.to_vec()),
        (names, ..) => names.iter().unique().map(named).collect(),
    }
}

/// The goal, its head, and the branch that it belongs to.
fn resolve(repo: &Repo, target: &Target) -> Result<(Goal, Snapshot, Option<String>)> {
    let head =
        || repo.head()?.ok_or_else(|| hinted("there is no commit to review yet", "git commit"));
    let (goal, commit) = match target {
        Target::Unreviewed => (Goal::Unreviewed { branch: repo.branch()? }, head()?),
        Target::UpTo { commit, branch } => {
            let goal = Goal::Unreviewed { branch: branch.clone() };
            return Ok((goal, repo.snapshot(*commit)?, branch.clone()));
        }
        Target::Staged | Target::Dirty => {
            let snapshot = if *target == Target::Staged {
                repo.staged_snapshot()
            } else {
                repo.work_tree_snapshot()
            }?;
            return Ok((Goal::Range(snapshot.commit), snapshot, repo.branch()?));
        }
        Target::Revisions(text) => return revisions(repo, text),
        Target::Since { base, head } => (Goal::Since(*base), *head),
        Target::Branch => (Goal::Range(branch_base(repo, head()?)?), head()?),
        Target::Tree => (Goal::Tree, head()?),
        Target::TreeOf(commit) => return Ok((Goal::Tree, repo.snapshot(*commit)?, None)),
    };
    Ok((goal, repo.snapshot(commit)?, place_of(repo, commit)?.1))
}

fn revisions(repo: &Repo, text: &str) -> Result<(Goal, Snapshot, Option<String>)> {
    let resolve = |rev: &str| repo.resolve(if rev.is_empty() { "HEAD" } else { rev });
    let (base, name) = match text.split_once("...").or_else(|| text.split_once("..")) {
        Some((base, name)) => (Some(resolve(base)?), name),
        None => (parent(repo, repo.resolve(text)?)?, text),
    };
    let head = resolve(name)?;
    let branch = match repo.branch_tip(name)? {
        Some(tip) if tip == head => Some(name.to_owned()),
        _ => place_of(repo, head)?.1,
    };
    Ok((base.map_or(Goal::Tree, Goal::Range), repo.snapshot(head)?, branch))
}

/// The fork point, or on the default branch, its upstream.
fn branch_base(repo: &Repo, head: CommitId) -> Result<CommitId> {
    let branch = repo.branch()?;
    let fork = Ground::of(repo, head, branch.as_deref())?.fork;
    fork.or(repo.default_branch()?.and_then(|default| default.remote)).ok_or_else(|| {
        let hint = "name a range, as in `git review run HEAD~3..HEAD`, or use --tree";
        hinted("this branch does not fork from a default branch", hint)
    })
}
