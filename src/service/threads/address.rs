//! From the ids that people type to the runs and findings that they mean.

use anyhow::Result;
use itertools::Itertools;

use crate::ledger::By;
use crate::model::{Cause, FindingId, FindingRef, Judgment, Run, RunId, Stored, Thread, hinted};
use crate::service::{Workspace, runs};

/// A finding, as its own judgment stored it.
pub(super) struct Addressed {
    pub run: Run,
    pub judgment: Stored<Judgment>,
    /// Its thread at that time, whose latest sighting is this finding.
    pub thread: Thread,
}

/// Splits `RUN/F3`. There is no default for either half.
pub fn split_address(address: &str) -> Result<(&str, &str)> {
    let halves =
        address.split_once('/').filter(|(run, finding)| !run.is_empty() && !finding.is_empty());
    halves.ok_or_else(|| {
        let message = format!("{address:?} does not name both a run and a finding");
        hinted(message, "use RUN/F3, as `git review findings` prints it")
    })
}

/// The run with this id or prefix, which must have ended.
pub(super) fn ended_run(ws: &Workspace, id: &str) -> Result<Run> {
    let id = runs::find(ws, id)?.run;
    ws.ledger()?.run(id)?.ok_or_else(|| {
        let short = id.short();
        hinted(format!("run {short} has not ended"), format!("git review wait {short}"))
    })
}

pub(super) fn judgment_of(ws: &Workspace, run: RunId) -> Result<Option<Stored<Judgment>>> {
    let judgments = ws.ledger()?.judgments(By::Run(run))?.into_iter();
    Ok(judgments.filter(|judgment| judgment.cause == Cause::Run(run)).min_by_key(|it| it.id))
}

/// A run's findings, those added by hand too, in the order of their ids.
pub(super) fn findings_of(ws: &Workspace, run: RunId) -> Result<Vec<Thread>> {
    let ledger = ws.ledger()?;
    let mut found = Vec::new();
    for judgment in ledger.judgments(By::Run(run))? {
        let threads = ledger.live(judgment.id)?.into_iter();
        found.extend(threads.filter(|thread| made(&judgment, thread.seen)));
    }
    Ok(found
        .into_iter()
        .sorted_by_key(|thread| thread.seen)
        .dedup_by(|a, b| a.seen == b.seen)
        .collect())
}

pub(super) fn find(ws: &Workspace, run: &str, finding: &str) -> Result<Addressed> {
    let run = ended_run(ws, run)?;
    let list = format!("list its findings with: git review show {}", run.id.short());
    let finding: FindingId =
        finding.trim().parse().map_err(|error| hinted(format!("{error}"), &list))?;
    let address = FindingRef { run: run.id, finding };
    let ledger = ws.ledger()?;
    for judgment in ledger.judgments(By::Run(run.id))?.into_iter().filter(|it| made(it, address)) {
        if let Some(thread) = ledger.live(judgment.id)?.into_iter().find(|it| it.seen == address) {
            return Ok(Addressed { run, judgment, thread });
        }
    }
    Err(hinted(format!("run {} has no finding {finding}", run.id.short()), list))
}

pub(super) fn find_address(ws: &Workspace, address: &str) -> Result<Addressed> {
    let (run, finding) = split_address(address)?;
    find(ws, run, finding)
}

/// Whether `judgment` is the one that brought this finding into the ledger.
fn made(judgment: &Judgment, address: FindingRef) -> bool {
    match address.finding {
        FindingId::Reported(_) => judgment.cause == Cause::Run(address.run),
        FindingId::Added(_) => judgment.cause == Cause::Addition(address),
    }
}
