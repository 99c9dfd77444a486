//! `run`: from what the user names to a request for each reviewer.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use crate::config;
use crate::history::change::{self, Selector};
use crate::history::commits::parent;
use crate::model::{Change, Reviewer, ReviewerName, RunView, Trigger};
use crate::runner::{self, Goal, JobRequest, RunViewer};
use crate::text::{Hinted, hinted};
use crate::workspace::Workspace;

const BUILTIN: &str = "builtin";

#[derive(Clone, Debug, Default)]
pub struct RunRequest {
    pub target: Target,
    /// By default all that are set up, or `builtin` if none is.
    pub reviewers: Vec<ReviewerName>,
    /// The branch or pull request, if it is not the current branch.
    pub change: Option<String>,
    /// The pull request's title, which a model is told.
    pub title: Option<String>,
    /// Reviews even what is covered.
    pub force: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// A change's own commits that are not covered yet.
    Unreviewed(Selector),
    /// One commit, or a range `A..B`.
    Revisions(String),
    Branch,
    Staged,
    Dirty,
    Tree,
}

impl Default for Target {
    fn default() -> Self {
        Self::Unreviewed(Selector::default())
    }
}

/// Queues the runs and starts a worker, without waiting for it. A duplicate has ended on return.
pub fn request(ws: &Workspace, request: &RunRequest) -> Result<Vec<RunView>> {
    let asked = Timestamp::now();
    let reviewers = chosen_reviewers(ws, &request.reviewers)?;
    let (goal, mut change) = resolve(ws, &request.target)?;
    change.name = request.change.clone().or(change.name);
    let job = |reviewer| {
        anyhow::Ok(JobRequest {
            force: request.force,
            title: request.title.clone(),
            ..JobRequest::new(ws, reviewer, goal, change.clone(), Trigger::Request, asked)?
        })
    };
    let ids = runner::submit(ws, reviewers.into_iter().map(job).try_collect()?)?;
    RunViewer::new(ws)?.all_of(&ids)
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

fn resolve(ws: &Workspace, target: &Target) -> Result<(Goal, Change)> {
    let find = |selector: &Selector| {
        selector.find(ws)?.ok_or_else(|| hinted("there is no commit to review yet", "git commit"))
    };
    let uncommitted =
        |head| change::holding(ws, head).map(|change| (Goal::Range(change.head.commit), change));
    match target {
        Target::Unreviewed(selector) => Ok((Goal::Unreviewed, find(selector)?)),
        Target::Staged => uncommitted(ws.repo.staged_snapshot()?),
        Target::Dirty => uncommitted(ws.repo.work_tree_snapshot()?),
        Target::Revisions(text) => revisions(ws, text),
        Target::Branch => whole_branch(ws, find(&Selector::default())?),
        Target::Tree => Ok((Goal::Tree, find(&Selector::default())?)),
    }
}

fn revisions(ws: &Workspace, text: &str) -> Result<(Goal, Change)> {
    let resolve = |rev: &str| ws.repo.resolve(if rev.is_empty() { "HEAD" } else { rev });
    let range = text.split_once("...").or_else(|| text.split_once(".."));
    let name = range.map_or(text, |(_, name)| name);
    let at = resolve(name)?;
    let change = match ws.repo.branch_tip(name)? == Some(at) {
        true => change::on_branch(ws, ws.repo.snapshot(at)?, Some(name.into()))?,
        false => change::holding(ws, ws.repo.snapshot(at)?)?,
    };
    match range.map(|(base, _)| resolve(base)).transpose()? {
        Some(base) => Ok((Goal::Range(base), change::with_base(ws, change, &base.to_string())?)),
        None => Ok((parent(&ws.repo, at)?.map_or(Goal::Tree, Goal::Range), change)),
    }
}

/// From the base, or on the default branch, from its upstream.
fn whole_branch(ws: &Workspace, change: Change) -> Result<(Goal, Change)> {
    let base = change
        .base()
        .map(|base| base.commit)
        .or(ws.repo.default_branch()?.and_then(|default| default.remote));
    match base {
        Some(base) => Ok((Goal::Range(base), change)),
        None if ws.repo.is_shallow() => Err(Hinted::too_shallow("the fork point").into()),
        None => Err(hinted(
            "this branch does not fork from a default branch",
            "name a range, as in `git review run HEAD~3..HEAD`, or use --tree",
        )),
    }
}
