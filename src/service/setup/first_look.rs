//! The first result that `init` shows.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::config;
use crate::model::{CancelReason, RepoPath, RunId, Scope, Severity, Usage};
use crate::redact::redact;
use crate::reviewers::{self, Request, Watch};
use crate::service::runs::{self, RunRequest};
use crate::workspace::Workspace;

/// These keep `init` quick in any repository.
const FILE_LIMIT: usize = 2_000;
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Debug, Serialize)]
pub struct FirstLook {
    /// How many of HEAD's files were looked at.
    pub files: usize,
    pub of: usize,
    pub findings: Vec<FirstFinding>,
}

#[derive(Debug, Serialize)]
pub struct FirstFinding {
    pub severity: Severity,
    pub path: Option<RepoPath>,
    pub line: Option<u32>,
    pub title: String,
}

/// What `builtin` sees at HEAD. It starts no process and stores no run.
pub fn first_look(ws: &Workspace) -> Result<Option<FirstLook>> {
    let Some(head) = ws.repo.head()? else { return Ok(None) };
    let head = ws.repo.snapshot(head)?;
    let all = ws.repo.changes(None, head.tree)?;
    let changes = all.get(..FILE_LIMIT).unwrap_or(&all);
    let scratch = tempfile::tempdir()?;
    let request = Request {
        earlier: &[],
        context: &Default::default(),
        run: RunId::of([head.tree]),
        scope: &Scope { base: None, change: None, head, paths: Vec::new() },
        changes,
        open: &[],
        decided: &[],
        checkout: scratch.path(),
        log: &scratch.path().join("log"),
    };
    let builtin = config::ready_made(&ws.repo, "builtin")?;
    let attempt = reviewers::review(&ws.repo, &builtin, &request, &Unwatched);
    Ok(attempt.report.map(|report| {
        let live = report.findings.into_iter().filter(|it| it.suppressed.is_none());
        let findings = live.map(|it| FirstFinding {
            severity: it.severity,
            line: it.span.map(|span| span.line),
            title: redact(&it.title).into_owned(),
            path: it.path,
        });
        FirstLook {
            files: changes.len() - attempt.excluded.len(),
            of: all.len(),
            findings: findings.collect(),
        }
    }))
}

/// For a person who is watching: has the free reviewers review HEAD, and waits a little for them.
pub fn first_run(ws: &Workspace) -> Result<()> {
    let free = ws.settings()?.reviewers.iter().filter(|it| !it.paid);
    let reviewers: Vec<_> = free.map(|it| it.name.clone()).collect();
    if reviewers.is_empty() || ws.repo.head()?.is_none() {
        return Ok(());
    }
    let started = runs::request(ws, &RunRequest { reviewers, ..RunRequest::default() })?;
    runs::wait_for(ws, &started.iter().map(|it| it.run).collect::<Vec<_>>(), Some(PATIENCE))
        .map(drop)
}

struct Unwatched;

impl Watch for Unwatched {
    fn active(&self) {}
    fn spent(&self, _: Usage) {}
    fn should_stop(&self) -> Option<CancelReason> {
        None
    }
}
