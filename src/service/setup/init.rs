//! `init`, and `uninstall`, which undoes it.

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::{
    Assistant, Diagnosis, GATE_KEY, HOOKS_KEY, REMOTE_KEY, hook_checks, is_gated, wanted_events,
};
use crate::config::{self, NewReviewer, Settings};
use crate::hooks::agents::AgentEdits;
use crate::hooks::{self, Binary};
use crate::ledger::remotes;
use crate::model::{Budget, Linter, Program, RepoPath, Reviewer, ReviewerName};
use crate::repo::Repo;
use crate::reviewers::Detected;
use crate::text::hinted;
use crate::workspace::Workspace;
use crate::{reviewers, runner};

/// A setting that the request leaves out stays as it is.
#[derive(Clone, Debug, Default)]
pub struct InitRequest {
    pub reviewers: Vec<ReviewerName>,
    pub remote: Option<String>,
    pub agents: Vec<Assistant>,
    pub gate: Option<bool>,
}

#[derive(Debug, Serialize)]
pub struct Started {
    pub reviewers: Vec<ReviewerTerms>,
    /// Installed, and not chosen.
    pub found: Vec<ReviewerTerms>,
    /// The linters that the project has settings for, and that are not installed.
    pub not_installed: Vec<ReviewerName>,
    pub remote: Option<String>,
    pub gate: bool,
    pub agents: Vec<AgentSetUp>,
    /// What does not work yet.
    pub checks: Vec<Diagnosis>,
}

/// What choosing a reviewer means.
#[derive(Debug, Serialize)]
pub struct ReviewerTerms {
    pub name: ReviewerName,
    pub paid: bool,
    /// What it sends away or executes.
    pub caution: Option<String>,
    pub daily_cap: Budget,
    /// Where the project has its settings, for one that is offered. The top is `.`.
    pub folders: Vec<RepoPath>,
}

#[derive(Debug, Serialize)]
pub struct AgentSetUp {
    pub agent: Assistant,
    pub files: Vec<&'static str>,
    /// What the user has to approve in the agent.
    pub approval: Option<&'static str>,
}

impl From<&Reviewer> for ReviewerTerms {
    fn from(reviewer: &Reviewer) -> Self {
        let caution = match &reviewer.program {
            Program::Command { .. } => Some("runs your own command on the code".into()),
            program => program.caution(),
        };
        Self {
            name: reviewer.name.clone(),
            paid: reviewer.paid,
            caution,
            daily_cap: reviewer.budget,
            folders: Vec::new(),
        }
    }
}

/// The linters and agents that are installed and not set up.
pub fn offers(ws: &Workspace) -> Result<Vec<ReviewerTerms>> {
    terms_of(ws, &unchosen(ws)?)
}

fn unchosen(ws: &Workspace) -> Result<Vec<Detected>> {
    let settings = ws.settings()?;
    let starts = |known: &Reviewer, name: &ReviewerName| match &known.program {
        Program::Linter(linter) => linter.name == name.as_str(),
        Program::Command { words, .. } => {
            Linter::started_by(words).is_some_and(|it| it.name == name.as_str())
        }
        _ => false,
    };
    let mut found = reviewers::detect(&ws.repo)?;
    found
        .retain(|it| !settings.all().any(|known| known.name == it.name || starts(known, &it.name)));
    Ok(found)
}

fn terms_of(ws: &Workspace, found: &[Detected]) -> Result<Vec<ReviewerTerms>> {
    let terms = |it: &Detected| {
        let terms = ReviewerTerms::from(&config::ready_made(&ws.repo, it.name.as_str())?);
        let shown = |folder: &RepoPath| {
            if folder.as_str().is_empty() { ".".into() } else { folder.clone() }
        };
        Ok(ReviewerTerms { folders: it.configured.iter().map(shown).collect(), ..terms })
    };
    found.iter().filter(|it| it.is_installed).map(terms).collect()
}

/// Starts no review. Whatever can be refused is refused before the first write.
pub fn init(ws: &Workspace, request: &InitRequest) -> Result<Started> {
    let (repo, binary) = (&*ws.repo, Binary::current()?);
    if repo.work_trees()?.is_empty() {
        return Err(hinted("a bare repository makes no commits to review", "run this in a clone"));
    }
    let new_reviewers = new_reviewers(ws.settings()?, &request.reviewers)?;
    request.remote.as_deref().map_or(Ok(()), |remote| ensure_remote(repo, remote))?;
    AgentEdits::new(repo, &binary, &request.agents)?.apply(repo)?;
    for name in &new_reviewers {
        config::add_reviewer(repo, name, NewReviewer::default())?;
    }
    hooks::set_config(repo, HOOKS_KEY, Some("true"))?;
    if let Some(remote) = &request.remote {
        hooks::set_config(repo, REMOTE_KEY, Some(remote))?;
        remotes::remember(repo, remote)?;
    }
    if let Some(gate) = request.gate {
        hooks::set_config(repo, GATE_KEY, Some(&gate.to_string()))?;
    }
    let ws = Workspace::at(ws.repo.home_dir())?;
    hooks::install(&ws.repo, &binary, &wanted_events(&ws.repo))?;
    runner::note_first_use(&ws)?;
    describe(&Workspace::at(ws.repo.home_dir())?, &binary, &request.agents)
}

fn new_reviewers(settings: &Settings, named: &[ReviewerName]) -> Result<Vec<ReviewerName>> {
    if named.is_empty() && settings.all().next().is_none() {
        return Ok(vec!["builtin".parse()?]);
    }
    let new = named.iter().unique().filter(|name| settings.reviewer(name).is_err());
    let checked = new.map(|name| match Program::ready_made(name.as_str()) {
        Some(_) => Ok(name.clone()),
        None if settings.all().any(|it| it.name == *name) => {
            settings.reviewer(name).map(|_| name.clone())
        }
        None => {
            let names = Program::ready_made_names().join(", ");
            let hint = format!("use one of {names}, or: git review reviewers add {name} -- CMD");
            Err(hinted(format!("no ready-made reviewer is called {name}"), hint))
        }
    });
    checked.collect()
}

fn ensure_remote(repo: &Repo, remote: &str) -> Result<()> {
    let missing = || hinted(format!("there is no remote called {remote}"), "git remote -v");
    repo.config(&format!("remote.{remote}.url")).map(drop).ok_or_else(missing)
}

fn describe(ws: &Workspace, binary: &Binary, agents: &[Assistant]) -> Result<Started> {
    let settings = ws.settings()?;
    let set_up = |&agent: &Assistant| AgentSetUp {
        agent,
        files: agent.files().collect(),
        approval: agent.approval(),
    };
    let found = unchosen(ws)?;
    Ok(Started {
        reviewers: settings.reviewers.iter().map(ReviewerTerms::from).collect(),
        found: terms_of(ws, &found)?,
        not_installed: found.into_iter().filter(|it| !it.is_installed).map(|it| it.name).collect(),
        remote: ws.repo.config(REMOTE_KEY),
        gate: is_gated(&ws.repo),
        agents: agents.iter().unique().map(set_up).collect(),
        checks: [hook_checks(&ws.repo, binary)?, super::doctor::reviewer_checks(ws, settings)]
            .concat(),
    })
}

/// Keeps the ledger and the reviewers' settings. Returns what it had to leave behind.
pub fn uninstall(ws: &Workspace) -> Result<Vec<Diagnosis>> {
    for key in [HOOKS_KEY, GATE_KEY, REMOTE_KEY] {
        hooks::set_config(&ws.repo, key, None)?;
    }
    let left = hooks::uninstall(&ws.repo)?.into_iter();
    let mut left = left.map(|trouble| Diagnosis::of("hooks", trouble)).collect_vec();
    let live = runner::Queue::of(&ws.repo).jobs();
    if live.is_empty() {
        runner::remove_checkouts(&ws.repo)?;
    }
    left.extend(live.iter().map(|job| {
        let what = format!("{} still has a review to finish", job.run.reviewer);
        Diagnosis::note("reviewers", what, format!("git review cancel {}", job.run.id.short()))
    }));
    Ok(left)
}
