//! Stores what follows where lines of judgments meet: at a merge, after a slow run, after a fetch.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use crate::ledger::By;
use crate::model::{Cause, CommitId, Lineage, Ruling, Run};
use crate::service::threads::inventory::{Closed, Inventory};
use crate::service::threads::predecessors::{Predecessors, Standpoint, predecessors};
use crate::workspace::Workspace;

/// Stores the joins that HEAD lacks, and says how many. With none to store, it writes nothing.
pub fn store_joins(ws: &Workspace) -> Result<usize> {
    ws.repo.head()?.map_or(Ok(0), |head| join_at(ws, head))
}

/// Stores the joins that a new judgment of `run` calls for: at HEAD, and at the newer runs of its
/// change, whose branch need not be checked out.
pub fn join_change(ws: &Workspace, run: &Run) -> Result<()> {
    let named = match &run.scope.change {
        Some(change) => ws.ledger()?.judgments(By::Change(change))?,
        None => Vec::new(),
    };
    let own =
        named.iter().filter(|it| it.reviewer == run.reviewer && !it.snapshot.dirty).collect_vec();
    let meeting = own.iter().filter(|_| own.len() > 1).map(|judgment| judgment.snapshot.commit);
    for commit in meeting.chain(ws.repo.head()?).unique() {
        join_at(ws, commit)?;
    }
    Ok(())
}

fn join_at(ws: &Workspace, commit: CommitId) -> Result<usize> {
    let Some(commit) = ws.repo.commit(commit)? else { return Ok(0) };
    // No branch name: it could differ between clones, which must all make the same join.
    let at = Standpoint { snapshot: commit.snapshot(), change: None };
    let meets = |from: &Predecessors| from.lines.len() > 1;
    // Most calls end here, without waiting for the lock.
    if !predecessors(ws, &at)?.values().any(meets) {
        return Ok(0);
    }
    let mut writer = ws.ledger()?.lock()?;
    let mut stored = 0;
    for (reviewer, from) in predecessors(ws, &at)?.into_iter().filter(|(_, from)| meets(from)) {
        let own = from.lines.iter().find(|(judgment, _)| judgment.snapshot == at.snapshot);
        let plain = || Lineage { commit_time: commit.time, ..Lineage::default() };
        let lineage = own.map_or_else(plain, |(judgment, _)| judgment.lineage.clone());
        let mut joined = Inventory::load(ws, &at, reviewer, from, Closed::Near(BTreeSet::new()))?;
        if let Some(entries) = joined.join.take() {
            let ruling = Ruling { threads: std::mem::take(&mut joined.threads), entries };
            joined.store(&mut writer, Cause::Join, lineage, ruling)?;
            stored += 1;
        }
    }
    if stored > 0 {
        writer.commit("Join judgments")?;
    }
    Ok(stored)
}
