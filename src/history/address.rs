//! From the ids that people type to the findings that they mean.

use super::Addressed;
use crate::ledger::By;
use crate::model::{Cause, FindingId, FindingRef, Run, RunId, Stored, Thread};
use crate::text::hinted;
use crate::workspace::Workspace;
use std::rc::Rc;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// Splits `RUN/F3`. There is no default for either half.
pub fn split_address(address: &str) -> Result<(&str, &str)> {
    let halves =
        address.split_once('/').filter(|(run, finding)| !run.is_empty() && !finding.is_empty());
    halves.ok_or_else(|| {
        let message = format!("{address:?} does not name both a run and a finding");
        hinted(message, "use RUN/F3, as `git review findings` prints it")
    })
}

/// A run's findings, those added by hand too, in the order of their ids.
pub fn findings_of(ws: &Workspace, run: RunId) -> Result<Vec<Thread>> {
    let ledger = ws.ledger()?;
    let mut found = Vec::new();
    for judgment in ledger.judgments(By::Run(run))? {
        let threads = ledger.live(judgment.id)?.into_iter();
        found.extend(threads.filter(|thread| cause_of(thread.seen) == judgment.cause));
    }
    found.sort_unstable_by_key(|thread| thread.seen);
    found.dedup_by_key(|thread| thread.seen);
    Ok(found)
}

/// Several findings of one run, in the order given and each once.
pub fn find_in_run(ws: &Workspace, run: Run, findings: &[&str]) -> Result<Vec<Addressed>> {
    let (ledger, run) = (ws.ledger()?, Rc::new(run));
    let hint = format!("list its findings with: git review show {}", run.id.short());
    let parse = |finding: &&str| match finding.trim().parse() {
        Ok(finding) => Ok(FindingRef { run: run.id, finding }),
        Err(error) => Err(hinted(format!("{error}"), &hint)),
    };
    let addresses: Vec<_> = findings.iter().map(parse).try_collect()?;
    let mut found = FxHashMap::default();
    for Stored { id, record } in ledger.judgments(By::Run(run.id))? {
        let wanted: FxHashSet<_> =
            addresses.iter().filter(|&&address| cause_of(address) == record.cause).collect();
        if wanted.is_empty() {
            continue;
        }
        for thread in ledger.live(id)?.into_iter().filter(|it| wanted.contains(&it.seen)) {
            let finding = Addressed { run: run.clone(), judgment: id, depth: record.depth, thread };
            found.insert(finding.thread.seen, finding);
        }
    }
    let take = |address: &FindingRef| {
        let missing = || format!("run {} has no finding {}", run.id.short(), address.finding);
        found.remove(address).ok_or_else(|| hinted(missing(), &hint))
    };
    addresses.iter().unique().map(take).collect()
}

/// The cause of the judgment that brought a finding into the ledger.
fn cause_of(address: FindingRef) -> Cause {
    match address.finding {
        FindingId::Reported(_) => Cause::Run(address.run),
        FindingId::Added(_) => Cause::Addition(address),
    }
}
