//! Choosing reviewers, and approving those that the repository asks for.

use anyhow::{Context, Result};
use serde::Serialize;

pub use crate::config::{Approval, NewReviewer};

use super::threads::{self, Attribution, Filter};
use crate::config;
use crate::model::{Budget, Program, RepoPath, Reviewer, ReviewerKind, ReviewerName};
use crate::reviewers;
use crate::text::hinted;
use crate::workspace::Workspace;

#[derive(Clone, Debug, Serialize)]
pub struct ReviewerView {
    pub name: ReviewerName,
    pub kind: ReviewerKind,
    /// Its command, its address, or the name of a ready-made one.
    pub program: String,
    /// The folder that it runs in, if one is set.
    pub dir: Option<RepoPath>,
    pub model: Option<String>,
    pub trusted: bool,
    pub optional: bool,
    pub paid: bool,
    /// For each day.
    pub budget: Budget,
    /// Where its settings come from.
    pub source: String,
    /// What it sends away or executes.
    pub caution: Option<String>,
    /// Why it could not start now, and what to do.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Removed {
    pub reviewer: ReviewerName,
    /// Its threads that are still active at HEAD.
    pub active: usize,
    pub retired: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Renamed {
    pub from: ReviewerName,
    pub to: ReviewerName,
    /// The threads at HEAD that are active under the new name.
    pub active: usize,
}

pub fn list(ws: &Workspace) -> Result<Vec<ReviewerView>> {
    let settings = ws.settings()?;
    Ok(settings.all().map(|reviewer| view(ws, reviewer)).collect())
}

/// Adds a reviewer to this clone's own settings, so it needs no approval. `ws.settings()` keeps
/// what it has already read.
pub fn add(ws: &Workspace, name: &ReviewerName, new: NewReviewer) -> Result<ReviewerView> {
    let settings = config::add_reviewer(&ws.repo, name, new)?;
    let added = settings.all().find(|reviewer| reviewer.name == *name);
    Ok(view(ws, added.with_context(|| format!("{name} is switched off"))?))
}

/// Its threads stay on the list, unless `retire` gives a reason to set them aside.
pub fn remove(ws: &Workspace, name: &ReviewerName, retire: Option<Attribution>) -> Result<Removed> {
    let is_configured = require_known(ws, name)?;
    let retire = if active_threads(ws, name)? == 0 { None } else { retire };
    let retired = retire.map(|word| threads::retire_reviewer(ws, name, word)).transpose()?;
    if is_configured {
        config::remove_reviewer(&ws.repo, name)?;
    }
    let (active, retired) = (active_threads(ws, name)?, retired.map_or(0, |it| it.len()));
    Ok(Removed { reviewer: name.clone(), active, retired })
}

/// Gives a reviewer's settings in this clone, and its threads everywhere, another name.
pub fn rename(ws: &Workspace, from: &ReviewerName, to: &ReviewerName) -> Result<Renamed> {
    if from == to {
        return Err(hinted(format!("{from} has that name already"), "give another name"));
    }
    let is_configured = require_known(ws, from)?;
    if is_configured {
        config::rename_reviewer(&ws.repo, from, to)?;
    }
    if has_history(ws, from)? {
        threads::rename_reviewer(ws, from, to)?;
    }
    Ok(Renamed { from: from.clone(), to: to.clone(), active: active_threads(ws, to)? })
}

/// What `.reviews.toml` asks for that nobody has approved in this clone.
pub fn approvals(ws: &Workspace) -> Result<&[Approval]> {
    Ok(&ws.settings()?.approvals)
}

pub fn trust(ws: &Workspace, approvals: &[Approval]) -> Result<()> {
    if !approvals.is_empty() {
        config::trust(&ws.repo, approvals)?;
    }
    Ok(())
}

/// Takes back every approval, and returns what now waits for one.
pub fn revoke_trust(ws: &Workspace) -> Result<Vec<Approval>> {
    Ok(config::revoke_trust(&ws.repo)?.approvals)
}

/// Whether the reviewer is configured. If not, it must have a history.
fn require_known(ws: &Workspace, name: &ReviewerName) -> Result<bool> {
    let settings = ws.settings()?;
    let is_configured = settings.all().any(|reviewer| reviewer.name == *name);
    if is_configured || has_history(ws, name)? {
        return Ok(is_configured);
    }
    Err(hinted(format!("no reviewer is called {name}"), "git review reviewers"))
}

fn has_history(ws: &Workspace, name: &ReviewerName) -> Result<bool> {
    let ledger = ws.ledger()?;
    Ok(ledger.reviewers()?.contains(name) || ledger.renames()?.iter().any(|it| it.to == *name))
}

fn active_threads(ws: &Workspace, name: &ReviewerName) -> Result<usize> {
    if ws.repo.head()?.is_none() || !has_history(ws, name)? {
        return Ok(0);
    }
    Ok(threads::findings(ws, &Filter { reviewer: Some(name.clone()), ..Filter::default() })?.len())
}

fn view(ws: &Workspace, reviewer: &Reviewer) -> ReviewerView {
    let program = match &reviewer.program {
        Program::Builtin => "builtin".into(),
        Program::Linter(linter) => linter.name.clone(),
        Program::Agent(agent) => agent.to_string(),
        Program::Endpoint { url, .. } => url.clone(),
        Program::Command { words, .. } | Program::Acp { words } => {
            shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "))
        }
    };
    let problem = reviewers::diagnose(&ws.repo, reviewer);
    ReviewerView {
        name: reviewer.name.clone(),
        kind: reviewer.kind,
        program,
        dir: reviewer.dir.clone(),
        model: reviewer.model.clone(),
        trusted: reviewer.approved,
        optional: reviewer.optional,
        paid: reviewer.paid,
        budget: reviewer.budget,
        source: reviewer.source.clone(),
        caution: reviewer.program.caution(),
        problem: problem.map(|it| format!("{}: {}", it.message, it.hint)),
    }
}
