//! Turns the findings of the runs that a duplicate stands on into findings of its own.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Submission;
use crate::model::{
    Ending, Entry, Evidence, Finding, FindingId, FindingRef, Run, Standing, Thread,
};
use crate::reconcile::Code;
use crate::service::threads::address::judgment_of;
use crate::service::threads::inventory::{Inventory, carry_over};
use crate::service::threads::predecessors::Standpoint;
use crate::workspace::Workspace;

/// A run that was judged, and its live threads.
pub struct Original {
    run: Run,
    /// Mapped to the duplicate's snapshot. Unless that has its tree, only those that it reported.
    pub threads: Vec<Thread>,
    /// Those that it did not report, and whose code it found changed or gone.
    doubted: Vec<Thread>,
}

/// Empty unless `run` is a duplicate. An original that failed has nothing to give.
pub fn originals(ws: &Workspace, run: &Run) -> Result<Vec<Original>> {
    let Ending::Skipped { originals, .. } = &run.ending else { return Ok(Vec::new()) };
    let (ledger, at) = (ws.ledger()?, Standpoint::of(&run.scope));
    let mut found = Vec::new();
    for &id in originals {
        let (Some(run), Some(judgment)) = (ledger.run(id)?, judgment_of(ws, id)?) else { continue };
        let is_doubted =
            |it: &Thread| it.seen.run != id && matches!(it.standing, Standing::Uncertain { .. });
        let (doubted, mut threads): (Vec<_>, Vec<_>) =
            ledger.live(judgment.id)?.into_iter().partition(is_doubted);
        let tree = judgment.snapshot.tree;
        threads.retain(|thread| thread.seen.run == id || tree == at.snapshot.tree);
        found.push(Original { run, threads: carry_over(ws, threads, tree, &at)?, doubted });
    }
    Ok(found)
}

/// With no originals this is a run that had nothing to review, and it covers nothing.
pub(super) fn submission(
    run: &mut Run,
    originals: &[Original],
    prior: &mut Inventory,
) -> Submission {
    let Some(first) = originals.first() else {
        return Submission { covered: Some(Vec::new()), ..Submission::default() };
    };
    run.tool = first.run.tool.clone();
    let ids = prior.threads.iter().flat_map(|it| it.ids().map(|id| (id, it.is_resolved())));
    let is_resolved: FxHashMap<_, _> = ids.collect();
    // The originals come latest first, and the latest word on a thread counts.
    let mut settled = FxHashSet::default();
    let mut unexamined = BTreeSet::new();
    let mut findings = Vec::new();
    let mut last_ordinal = first.run.findings;
    for original in originals {
        let is_same_code = original.run.scope.head.tree == run.scope.head.tree;
        for thread in &original.threads {
            let was_resolved = is_resolved.get(&thread.id()).copied();
            let was_seen = thread.seen.run == original.run.id;
            // What has been fixed since comes back only with the very code that was reviewed.
            let stands = match was_resolved {
                Some(true) => is_same_code && (was_seen || thread.standing == Standing::Open),
                Some(false) | None => was_seen,
            };
            if !stands {
                unexamined.extend(thread.path());
            } else if settled.insert(thread.id()) {
                let finding = match thread.seen.finding {
                    kept @ FindingId::Reported(_) if thread.seen.run == first.run.id => kept,
                    _ => {
                        last_ordinal = last_ordinal.saturating_add(1);
                        FindingId::Reported(last_ordinal)
                    }
                };
                findings.push(as_finding(thread, FindingRef { run: run.id, finding }));
                // A cherry-pick brings the thread along, so that its decisions follow.
                prior.threads.extend(was_resolved.is_none().then(|| thread.clone()));
            }
        }
        for thread in original.doubted.iter().filter(|it| is_resolved.contains_key(&it.id())) {
            settled.insert(thread.id());
            unexamined.extend(thread.path());
        }
    }
    findings.sort_by_key(|finding| finding.address);
    let reported_on = findings.iter().filter_map(|it| it.place.as_ref()).map(|place| &place.path);
    let changed = prior.code.changed().iter().map(|change| &change.path);
    let covered = changed.chain(reported_on).filter(|path| !unexamined.contains(path));
    Submission {
        covered: Some(covered.unique().cloned().collect()),
        gaps: originals.iter().flat_map(|original| original.run.coverage.gaps.clone()).collect(),
        verdicts: Vec::new(),
        findings,
    }
}

/// A duplicate's findings name their threads, but no reviewer did: they are the same claims.
pub fn unname(entries: &mut [Entry]) {
    for Entry { evidence, .. } in entries {
        evidence.retain(|reason| *reason != Evidence::NamedByReviewer);
        evidence.extend(evidence.is_empty().then_some(Evidence::SameClaim));
    }
}

fn as_finding(thread: &Thread, address: FindingRef) -> Finding {
    Finding {
        address,
        text: thread.text.clone(),
        severity: thread.severity,
        place: thread.place.clone(),
        same_as: Some(thread.id().to_string()),
    }
}
