//! `git review sync`, at a user's request or in the background.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::remote;
use crate::ledger::{Counts, Exchange, Peer, Problem};
use crate::model::CommitId;
use crate::redact::redact;
use crate::repo::storage::{Refused, is_background};
use crate::runner;
use crate::service::threads;
use crate::text::{Hinted, hinted};
use crate::workspace::Workspace;

#[derive(Clone, Debug, Default)]
pub struct SyncRequest {
    pub remote: Option<String>,
    pub fetch_only: bool,
    /// Also publish what is about commits that the remote lacks.
    pub everything: bool,
    /// Commits that came from the remote, though it may no longer have a ref to them.
    pub also: Vec<CommitId>,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct SyncReport {
    pub remote: String,
    pub fetched: Counts,
    /// How many joins were stored where the fetched lines of review met ours.
    pub joins: usize,
    pub published: Counts,
    /// What stays in this clone, since the remote lacks the code that it is about.
    pub withheld: Counts,
    /// Whether the remote's heads changed, which a merge or a purge does without a new record.
    pub pushed: bool,
    pub problems: Vec<Problem>,
}

/// `progress` is given a few words now and then during long transfers.
pub fn sync(ws: &Workspace, request: &SyncRequest, progress: &dyn Fn(&str)) -> Result<SyncReport> {
    let result = exchange(ws, request, progress).map_err(with_next_step);
    // A failure that cannot be noted is still returned.
    let _ = match &result {
        Ok(_) => std::fs::remove_file(failure_file(ws)),
        Err(error) => std::fs::write(failure_file(ws), &*redact(&format!("{error:#}"))),
    };
    result
}

fn exchange(ws: &Workspace, request: &SyncRequest, progress: &dyn Fn(&str)) -> Result<SyncReport> {
    let name = request.remote.clone().map_or_else(|| remote::implied(&ws.repo), Ok)?;
    let peer = Peer::new(&ws.repo, &name)?;
    let ledger = ws.ledger()?;
    let mut exchange = ledger.exchange(&peer, progress)?;
    // A remote that cannot be reached is not thereby chosen.
    let fetched = exchange.fetch()?;
    match request.fetch_only {
        true => remote::remember_source(&ws.repo, &name)?,
        false => remote::remember(&ws.repo, &name)?,
    }
    let mut report = SyncReport { remote: name, fetched, ..SyncReport::default() };
    let published = join_and_publish(ws, request, &mut exchange, &mut report);
    let settled = exchange.settle();
    published.and(settled)?;
    report.pushed = exchange.has_changed_remote();
    report.problems =
        ledger.problems()?.into_iter().chain(exchange.problems).sorted().dedup().collect();
    Ok(report)
}

fn join_and_publish(
    ws: &Workspace,
    request: &SyncRequest,
    exchange: &mut Exchange,
    report: &mut SyncReport,
) -> Result<()> {
    match threads::store_joins(ws) {
        Ok(joins) => report.joins = joins,
        // A damaged line of review must not keep the others from being shared. The report names it.
        Err(_) if ws.ledger()?.has_met_damage() => {}
        Err(error) => return Err(error),
    }
    // Signing could prompt for a key, and the user has asked not to publish unsigned.
    let cannot_sign = is_background() && ws.repo.signs_ledger();
    if !request.fetch_only && !cannot_sign {
        request.also.iter().for_each(|commit| exchange.vouch_for(*commit));
        (report.published, report.withheld) = exchange.publish(request.everything)?;
    }
    Ok(())
}

fn with_next_step(error: anyhow::Error) -> anyhow::Error {
    if error.is::<Hinted>() {
        return error;
    }
    let step = match error.is::<Refused>() {
        true => {
            "if the server takes only branches, run \
             `git config review.refPrefix refs/heads/reviews/` in every clone and sync again"
        }
        false => "run `git review sync` again when that is put right",
    };
    hinted(format!("{error:#}"), format!("your reviews are safe in this clone; {step}"))
}

/// Starts a sync that nobody waits for, if `init --remote` has asked for those.
pub fn sync_in_background(ws: &Workspace) -> Result<()> {
    match ws.repo.config(remote::NAMED) {
        Some(_) => runner::detach(ws.repo.home_dir(), ["sync"]),
        None => Ok(()),
    }
}

/// How many runs and decisions the next sync may publish. `None` if this clone has never synced.
pub fn unsynced(ws: &Workspace) -> Result<Option<usize>> {
    let peer = remote::usual(&ws.repo).and_then(|(name, _)| Peer::new(&ws.repo, &name).ok());
    peer.map(|peer| Ok(ws.ledger()?.unsynced(&peer)?.try_into()?)).transpose()
}

/// Why the latest sync failed, if it did.
pub fn last_failure(ws: &Workspace) -> Option<String> {
    std::fs::read_to_string(failure_file(ws)).ok()
}

fn failure_file(ws: &Workspace) -> PathBuf {
    ws.repo.state_dir().join("sync-failure")
}
