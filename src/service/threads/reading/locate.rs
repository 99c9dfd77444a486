//! From a finding to its thread as it stands now, which may be many judgments later.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{FindingRef, Thread, ThreadId};
use crate::service::threads::address::Addressed;
use crate::service::threads::inventory::{Closed, Inventory};
use crate::service::threads::predecessors::Standpoint;
use crate::workspace::Workspace;

/// The thread of each finding. All are findings of one run.
pub fn threads_now(ws: &Workspace, findings: &[Addressed]) -> Result<Vec<Thread>> {
    let mut found: Vec<Option<Thread>> = vec![None; findings.len()];
    for inventory in inventories(ws, findings, vec![Closed::None])? {
        let threads = inventory?.threads;
        let positions = Positions::of(findings, &threads);
        for (now, finding) in found.iter_mut().zip(findings).filter(|(now, _)| now.is_none()) {
            *now = positions.find(&finding.thread).map(|at| threads[at].clone());
        }
        if found.iter().all(Option::is_some) {
            break;
        }
    }
    let or_as_found =
        |(now, finding): (Option<_>, &Addressed)| now.unwrap_or(finding.thread.clone());
    Ok(found.into_iter().zip(findings).map(or_as_found).collect())
}

/// An inventory that holds the threads of all these findings and is fit to be amended, with the
/// position of each thread in it.
pub fn locate<'a>(
    ws: &'a Workspace,
    findings: &[Addressed],
) -> Result<Option<(Inventory<'a>, Vec<usize>)>> {
    for inventory in inventories(ws, findings, Vec::new())? {
        let inventory = inventory?;
        let positions = Positions::of(findings, &inventory.threads);
        if let Some(positions) = findings.iter().map(|it| positions.find(&it.thread)).collect() {
            return Ok(Some((inventory, positions)));
        }
    }
    Ok(None)
}

/// Where to look, in order: at HEAD, at the tip of the findings' branch, and where the last of them
/// was reported. At each, the `cheapest` looks come before those that load more resolved threads.
fn inventories<'a>(
    ws: &'a Workspace,
    findings: &[Addressed],
    mut cheapest: Vec<Closed>,
) -> Result<impl Iterator<Item = Result<Inventory<'a>>> + use<'a>> {
    let last = findings.iter().max_by_key(|finding| finding.depth);
    let run = last.ok_or_else(|| anyhow::anyhow!("no finding was named"))?.run.clone();
    let own = Standpoint::of(&run.scope);
    let change = own.change.as_deref();
    let tip = change.map(|name| ws.repo.branch_tip(name)).transpose()?.flatten();
    let branch = tip.map(|tip| Standpoint::find(ws, Some(tip), change)).transpose()?.flatten();
    let standpoints = [Standpoint::head(ws)?, branch, Some(own)].into_iter().flatten();

    let paths: BTreeSet<_> = findings.iter().filter_map(|it| it.thread.path().cloned()).collect();
    // A resolved thread may have followed its file's renaming, and is then among `All`.
    cheapest.extend([Closed::Near(paths), Closed::All]);
    let looks = standpoints.unique_by(|at| at.snapshot).cartesian_product(cheapest);
    Ok(looks.map(move |(at, closed)| Inventory::at(ws, &at, &run.reviewer, closed)))
}

/// Where the threads of some findings are among many.
struct Positions {
    /// By each thread's first and latest finding.
    by_finding: FxHashMap<FindingRef, usize>,
    by_alias: FxHashMap<ThreadId, usize>,
}

impl Positions {
    fn of(findings: &[Addressed], threads: &[Thread]) -> Self {
        let wanted: FxHashSet<_> =
            findings.iter().flat_map(|it| [it.thread.seen, it.thread.first]).collect();
        let mut positions =
            Self { by_finding: FxHashMap::default(), by_alias: FxHashMap::default() };
        for (at, thread) in threads.iter().enumerate().rev() {
            let own = [thread.seen, thread.first].into_iter().filter(|it| wanted.contains(it));
            positions.by_finding.extend(own.map(|finding| (finding, at)));
            positions.by_alias.extend(thread.aliases.iter().map(|&alias| (alias, at)));
        }
        positions
    }

    /// Its own finding comes first, since `unlink` may have taken that out of the `earlier` thread.
    fn find(&self, earlier: &Thread) -> Option<usize> {
        let by_finding =
            [earlier.seen, earlier.first].iter().find_map(|it| self.by_finding.get(it));
        by_finding.or_else(|| self.by_alias.get(&earlier.id())).copied()
    }
}
