//! The part of `ci` that talks to the forge. A failure there is never an error: it is a warning, or
//! if the verdict depends on it, a shortfall.

use anyhow::Result;

use super::CiRequest;
use crate::config::Settings;
use crate::forge::{CiJob, JobBase, JobSubject, Pull};
use crate::model::{CommitId, Gate, Shortfall};
use crate::redact::redact;
use crate::rules::gate::verdict;
use crate::service::pulls::Connection;
use crate::text::Hinted;
use crate::workspace::Workspace;

/// A pull request that the forge has told us of.
pub struct Reached {
    pub connection: Connection,
    pub pull: Pull,
}

/// The forge is asked only if an option, a setting or a token's presence calls for it.
pub fn is_wanted(ws: &Workspace, request: &CiRequest) -> bool {
    let job = &request.job;
    if job.pull.is_none() {
        // A forge's own job would name its pull request. Elsewhere, the branch may have one.
        return request.comment && job.forge.is_none();
    }
    request.comment
        || request.forge.kind.is_some()
        || job.base.is_none()
        || request.is_pull_named
        || request.forge.has_token(ws, job)
}

pub fn reach(ws: &Workspace, request: &CiRequest) -> Result<Reached> {
    let connection = request.forge.connect(ws, &request.job)?;
    let number = request.job.pull.map_or_else(|| connection.pull_of_branch(ws), Ok)?;
    Ok(Reached { pull: connection.forge.pull(number)?, connection })
}

/// For a push, the pull request that it merges.
pub fn reach_merged(
    ws: &Workspace,
    request: &CiRequest,
    head: CommitId,
) -> Result<Option<Reached>> {
    let connection = request.forge.connect(ws, &request.job)?;
    let pull = connection.forge.pull_that_merged(head)?.map(|it| connection.forge.pull(it));
    Ok(pull.transpose()?.map(|pull| Reached { connection, pull }))
}

impl Reached {
    /// Adds what the job's variables left open.
    pub fn complete(&self, job: &mut CiJob, head: Option<CommitId>) {
        let pull = &self.pull;
        job.pull = Some(pull.number);
        job.base.get_or_insert_with(|| JobBase::Named(pull.base.clone()));
        job.change.get_or_insert_with(|| self.connection.forge.kind().change_name(pull.number));
        if job.subject == JobSubject::PullElsewhere(None) {
            job.subject = JobSubject::PullElsewhere(Some(pull.tip));
            job.is_exposed = pull.is_from_fork && (job.is_exposed || head != Some(pull.tip));
        }
    }
}

pub fn needs_comments(settings: &Settings, job: &CiJob) -> bool {
    !settings.blocking_comments.is_empty() && job.is_for_pull()
}

pub fn described(what: &str, error: &anyhow::Error) -> Shortfall {
    let hint = error.downcast_ref::<Hinted>().map_or("run the job again", |it| &it.hint);
    Shortfall::general(redact(&format!("could not {what}: {error:#}")), hint)
}

pub fn add_shortfall(gate: &mut Gate, shortfall: Shortfall) {
    gate.shortfalls.push(shortfall);
    gate.verdict = verdict(gate.blockers.len(), gate.shortfalls.len());
}
