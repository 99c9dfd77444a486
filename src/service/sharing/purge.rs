//! `git review purge`: taking text or damaged records out of the ledger, here and on the remote.

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Serialize;

use super::verify::mend;
use super::{SyncRequest, sync};
use crate::ledger::remotes;
use crate::ledger::{Ledger, Problem, Purge};
use crate::model::SHORTEST_PREFIX;
use crate::text::{hinted, printable};
use crate::workspace::Workspace;

/// Anything shorter occurs by chance.
const SHORTEST: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct PurgeRequest {
    /// Runs, findings as `RUN/F3`, and records such as decisions.
    pub targets: Vec<String>,
    /// Every claim, reason and cause that holds this.
    pub containing: Option<String>,
    pub damaged: bool,
    /// Without this, only say what would go.
    pub confirmed: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PurgeReport {
    /// How many findings' or entries' texts go.
    pub claims: usize,
    /// How many records lose text or are dropped.
    pub records: usize,
    /// How many of those are dropped whole.
    pub dropped: usize,
    pub done: bool,
    /// The remote that was purged as well.
    pub remote: Option<String>,
    /// Other remotes that this clone has synced with, and that may still hold it.
    pub other_remotes: Vec<String>,
    /// The records that could not be searched, and that may still hold the text.
    pub unsearched: Vec<Problem>,
}

pub fn purge(
    ws: &Workspace,
    request: &PurgeRequest,
    progress: &dyn Fn(&str),
) -> Result<PurgeReport> {
    let ledger = ws.ledger()?;
    let purge = gather(ws, request)?;
    let records = ledger.reach_of(&purge)?;
    let is_left = |it: &Problem| !purge.dropped.iter().any(|gone| it.record == gone.id.into());
    let problems = if request.containing.is_some() { ledger.problems()? } else { Vec::new() };
    let unsearched: Vec<_> = problems.into_iter().filter(|it| it.blocks && is_left(it)).collect();
    if let (0, Some(problem)) = (records, unsearched.first()) {
        let message = format!("no readable record holds that text, but {problem}");
        return Err(hinted(message, "git review doctor"));
    } else if records == 0 {
        let hint = "purge takes out the text of findings, reasons and causes; `git review show` prints them";
        return Err(hinted("there is nothing of that to purge in this clone's ledger", hint));
    }
    let (claims, dropped) = (purge.claims.len(), purge.dropped.len());
    let mut report = PurgeReport {
        claims,
        records,
        dropped,
        done: request.confirmed,
        remote: None,
        other_remotes: remotes::visited(ws.ledger()?)?,
        unsearched,
    };
    if request.confirmed {
        ledger.purge(&purge)?;
        if remotes::usual(&ws.repo).is_some() {
            let synced = sync(ws, &SyncRequest::default(), progress);
            report.remote =
                Some(synced.context("purged in this clone, but not yet on the remote")?.remote);
            report.other_remotes.retain(|name| Some(name) != report.remote.as_ref());
        }
    }
    Ok(report)
}

fn gather(ws: &Workspace, request: &PurgeRequest) -> Result<Purge> {
    let ledger = ws.ledger()?;
    let mut purge: Purge =
        request.targets.iter().map(|it| named(ledger, it)).collect::<Result<_>>()?;
    if request.damaged {
        // What is damaged only here must not be dropped from the remote, which has it whole.
        if request.confirmed {
            mend(ws, ledger.verify()?)?;
        }
        purge.extend(ledger.damaged()?);
    }
    if let Some(text) = &request.containing {
        if text.chars().count() < SHORTEST {
            let hint = format!("give at least {SHORTEST} characters on standard input");
            return Err(hinted("that text is too short to search for", hint));
        }
        purge.extend(ledger.text_containing(text)?);
    }
    Ok(purge)
}

fn named(ledger: &Ledger, target: &str) -> Result<Purge> {
    let (id, finding) = match target.split_once('/') {
        Some((run, finding)) => (run, Some(finding.parse()?)),
        None => (target, None),
    };
    let mut found = Vec::new();
    if id.len() >= SHORTEST_PREFIX {
        for run in ledger.runs_starting(id)? {
            found.push(ledger.text_of(run, finding)?);
        }
        if finding.is_none() {
            found.extend(ledger.records_starting(id)?);
        }
    }
    let target = printable(target);
    match <[Purge; 1]>::try_from(found) {
        Ok([purge]) if purge != Purge::default() => Ok(purge),
        Err(found) if found.len() > 1 => {
            Err(hinted(format!("`{target}` is ambiguous"), "give more digits"))
        }
        _ => Err(hinted(
            format!("`{target}` names no run, finding or record"),
            "`git review runs` lists runs, and `git review show --json` gives the ids of decisions",
        )),
    }
}
