//! `git review sync`, at a user's request or in the background.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use crate::history;
use crate::hooks::files;
use crate::ledger::remotes;
use crate::ledger::{Counts, Exchange, Peer, Problem, Publish};
use crate::model::CommitId;
use crate::redact::redact;
use crate::repo::storage::is_background;
use crate::text::{Hinted, hinted};
use crate::workspace::Workspace;

#[derive(Clone, Debug, Default)]
pub struct SyncRequest {
    pub remote: Option<String>,
    pub publish: Publish,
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
    let file = failure_file(ws);
    match exchange(ws, request, progress).map_err(with_next_step) {
        Ok(report) => files::remove(&file).map(|()| report),
        Err(error) => {
            // A failure that cannot be noted is still returned.
            let _ = files::replace(&file, redact(&format!("{error:#}")).as_bytes(), files::PLAIN);
            Err(error)
        }
    }
}

fn exchange(ws: &Workspace, request: &SyncRequest, progress: &dyn Fn(&str)) -> Result<SyncReport> {
    let name = request.remote.clone().map_or_else(|| remotes::implied(&ws.repo), Ok)?;
    let peer = Peer::new(&ws.repo, &name)?;
    let ledger = ws.ledger()?;
    let mut exchange = ledger.exchange(&peer, progress)?;
    // A remote that cannot be reached is not thereby chosen.
    let fetched = exchange.fetch()?;
    match request.publish {
        Publish::Nothing => remotes::remember_source(&ws.repo, &name)?,
        Publish::Public | Publish::Everything => remotes::remember(&ws.repo, &name)?,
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
    let carried = || {
        if request.publish == Publish::Nothing {
            Ok(0)
        } else {
            history::carry_to_pushed(ws, &report.remote)
        }
    };
    match history::store_joins(ws).and_then(|joins| Ok(joins + carried()?)) {
        Ok(joins) => report.joins = joins,
        // A damaged line of review must not keep the others from being shared. The report names it.
        Err(_) if ws.ledger()?.has_met_damage() => {}
        Err(error) => return Err(error),
    }
    // Signing could prompt for a key, and the user has asked not to publish unsigned.
    let cannot_sign = is_background() && ws.repo.signs_ledger();
    if !cannot_sign {
        (report.published, report.withheld) = exchange.publish(request.publish, &request.also)?;
    }
    Ok(())
}

fn with_next_step(error: anyhow::Error) -> anyhow::Error {
    if error.is::<Hinted>() {
        return error;
    }
    let hint =
        "your reviews are safe in this clone; run `git review sync` again when that is put right";
    hinted(format!("{error:#}"), hint)
}

/// How many runs and decisions the next sync may publish. `None` if this clone has never synced,
/// or if its remote cannot be used, which `doctor` reports.
pub fn unsynced(ws: &Workspace) -> Result<Option<usize>> {
    let peer = remotes::usual(&ws.repo).and_then(|(name, _)| Peer::new(&ws.repo, &name).ok());
    peer.map(|peer| Ok(ws.ledger()?.unsynced(&peer)?.try_into()?)).transpose()
}

/// Why the latest sync failed, if it did.
pub fn last_failure(ws: &Workspace) -> Result<Option<String>> {
    let noted = files::read_if_present(&failure_file(ws))?;
    Ok(noted.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

fn failure_file(ws: &Workspace) -> PathBuf {
    ws.repo.state_dir().join("sync-failure")
}
