//! Stores what follows where several judgments meet: at a merge, after a slow run, after a fetch.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use crate::history::search::{Earlier, predecessors};
use crate::history::thread_set::{Access, Closed, ThreadSet};
use crate::history::{Whose, change::Selector};
use crate::ledger::By;
use crate::model::{Ancestry, Cause, Change, CommitId, Lineage, ReviewerKind, Ruling, Run};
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

/// Reviews of commits that were rewritten before a push stay private. If the pushed commit has no
/// run yet, a join on it takes along their threads, and so the decisions on them.
pub fn carry_to_pushed(ws: &Workspace, remote: &str) -> Result<usize> {
    let Some(change) = Selector::default().find(ws)? else { return Ok(0) };
    let pushed =
        change.name.as_ref().map(|name| ws.repo.tip(&format!("refs/remotes/{remote}/{name}")));
    if pushed.transpose()?.flatten() != Some(change.head.commit) {
        return Ok(0);
    }
    let furthest = if change.base().is_some() { Ancestry::Copied } else { Ancestry::Rewritten };
    let mut writer = ws.ledger()?.lock()?;
    let mut stored = 0;
    for (reviewer, earlier) in predecessors(ws, &change)? {
        let is_rewritten =
            earlier.iter().any(|it| (Ancestry::Rewritten..=furthest).contains(&it.ancestry));
        if !is_rewritten || earlier.iter().any(|it| it.judgment.snapshot == change.head) {
            continue;
        }
        let kind = Whose::any(ws, &reviewer)?.kind;
        // Only a linter's next report can say what became of threads whose code has changed.
        let access = if kind == ReviewerKind::Sampled { Access::Write } else { Access::Read };
        let mut set =
            ThreadSet::load(ws, &change, reviewer, earlier, Closed::Near(BTreeSet::new()), access)?;
        if set.threads.iter().any(|it| !it.is_resolved()) {
            let entries = set.take_join().unwrap_or_default();
            set.amend(&mut writer, Cause::Join, entries)?;
            stored += 1;
        }
    }
    if stored > 0 {
        writer.commit("Carry threads to a rewritten commit")?;
    }
    Ok(stored)
}

fn join_at(ws: &Workspace, commit: CommitId) -> Result<usize> {
    let Some(commit) = ws.repo.commit(commit)? else { return Ok(0) };
    // No branch name: it could differ between clones, which must all make the same join.
    let at = Change::nameless(commit.snapshot());
    let own = |earlier: &[Earlier]| {
        earlier.iter().map(|it| it.judgment.clone()).find(|it| it.snapshot == at.head)
    };
    // After a rewrite, it is for the next run to say what became of the old commit's threads.
    let meets = |earlier: &Vec<Earlier>| {
        earlier.len() > 1
            && (own(earlier).is_some()
                || earlier.iter().all(|it| it.ancestry != Ancestry::Rewritten))
    };
    // Most calls end here, without waiting for the lock.
    if !predecessors(ws, &at)?.values().any(meets) {
        return Ok(0);
    }
    let mut writer = ws.ledger()?.lock()?;
    let mut stored = 0;
    for (reviewer, earlier) in
        predecessors(ws, &at)?.into_iter().filter(|(_, earlier)| meets(earlier))
    {
        let plain = || Lineage { commit_time: commit.time, ..Lineage::default() };
        let lineage = own(&earlier).map_or_else(plain, |judgment| judgment.lineage.clone());
        let mut joined = ThreadSet::load(ws, &at, reviewer, earlier, Closed::None, Access::Write)?;
        if let Some(entries) = joined.take_join() {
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
