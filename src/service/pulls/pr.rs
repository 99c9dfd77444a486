//! `git review pr`: reads a pull request into the ledger, and writes back if asked to.

use anyhow::{Context, Result};
use serde::Serialize;

use super::{Connection, ForgeChoice, Heard, Posted, PullSession, disallow_waivers};
use crate::forge::{CiJob, JobBase, JobSubject, Pull, PullCheckout, if_found};
use crate::history::change::Selector;
use crate::model::{Change, Gate, ListedThread, WaiveRule};
use crate::service::sharing::{self, Publish, SyncRequest};
use crate::service::threads::{self, CheckRequest};
use crate::text::hinted;
use crate::workspace::Workspace;

#[derive(Clone, Debug, Default)]
pub struct PrRequest {
    /// By default the job's, or that of the current branch.
    pub number: Option<u64>,
    pub forge: ForgeChoice,
    pub job: CiJob,
    pub post: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct PrReport {
    pub pull: Pull,
    /// As it stands at the pull request's tip.
    #[serde(flatten)]
    pub gate: Gate,
    /// The active threads that the pull request brought, its comments among them.
    pub threads: Vec<ListedThread>,
    pub heard: Heard,
    pub posted: Option<Posted>,
}

pub fn pr(ws: &Workspace, request: &PrRequest) -> Result<PrReport> {
    let connection = request.forge.connect(ws, &request.job)?;
    let number =
        request.number.or(request.job.pull).map_or_else(|| connection.pull_of_branch(ws), Ok)?;
    let pull = if_found(connection.forge.pull(number))?.ok_or_else(|| {
        let message =
            format!("{} has no pull request {number} that this token may see", connection.remote);
        hinted(message, "check the number, the token, --remote and --forge")
    })?;
    request.forge.remember(ws)?;
    let (ws, change, selector) = at_tip(ws, &connection, &pull)?;

    // A job may have read these comments, or have decided on the threads.
    let fetch = SyncRequest { publish: Publish::Nothing, ..SyncRequest::default() };
    let unfetched = sharing::sync(&ws, &fetch, &|_| ()).err();
    let mut session = PullSession::open(&ws, &connection, &pull, &change, None)?;
    session.listen()?;
    let (mut gate, threads) = threads::check_with_threads(
        &ws,
        &CheckRequest { change: selector, ..CheckRequest::default() },
    )?;
    if ws.settings()?.waive != WaiveRule::Anyone && !gate.waivers.is_empty() {
        let unvouched = session.unvouched(&gate.waivers)?;
        disallow_waivers(&ws, &change, &mut gate, &unvouched)?;
    }
    gate.warnings.extend(unfetched.map(|error| format!("could not fetch reviews: {error:#}")));
    let posted = request.post.then(|| session.post(&gate));
    let heard = session.heard;
    Ok(PrReport { pull, gate, threads, heard, posted })
}

/// Fetches the pull request's tip and base, and makes it the subject of a workspace.
pub(super) fn at_tip(
    ws: &Workspace,
    connection: &Connection,
    pull: &Pull,
) -> Result<(Workspace, Change, Selector)> {
    let (base, subject) =
        (JobBase::Named(pull.base.clone()), JobSubject::PullElsewhere(Some(pull.tip)));
    let checkout = PullCheckout::complete(&ws.repo, &connection.remote, &base, subject)?;
    let PullCheckout { ws, base, .. } = checkout.map_err(|it| hinted(it.message, it.hint))?;
    let name = connection.forge.kind().change_name(pull.number);
    let selector = Selector { at: Some(pull.tip), name: Some(name), base: Some(base.to_string()) };
    let change = selector.find(&ws)?.context("the pull request has no commit")?;
    Ok((ws.with_subject(change.clone()), change, selector))
}
