//! Turns the findings of the runs that a duplicate stands on into findings of its own.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Submission;
use crate::history::judgment_of;
use crate::history::search::{Earlier, Judged};
use crate::history::thread_set::ThreadSet;
use crate::model::{
    Ancestry, Entry, Evidence, Finding, FindingId, FindingRef, Run, Standing, Thread,
};
use crate::reconcile::{self, Code};
use crate::workspace::Workspace;

/// A run that was judged, and its live threads.
pub struct Original {
    run: Run,
    judgment: Judged,
    pub threads: Vec<Thread>,
}

/// Empty unless `run` is a duplicate. An original that failed has nothing to give.
pub fn originals(ws: &Workspace, run: &Run) -> Result<Vec<Original>> {
    let ledger = ws.ledger()?;
    let mut found = Vec::new();
    for &id in run.ending.originals() {
        if let Some((run, judgment)) = ledger.run(id)?.zip(judgment_of(ws, id)?) {
            found.push(Original {
                run,
                threads: ledger.live(judgment.id)?,
                judgment: judgment.into(),
            });
        }
    }
    Ok(found)
}

/// A review that counts for a commit brings its threads, whether or not the search found it.
pub fn add_as_predecessors(originals: &[Original], run: &Run, earlier: &mut Vec<Earlier>) {
    for Original { judgment, .. } in originals {
        match earlier.iter_mut().find(|it| it.judgment.id == judgment.id) {
            Some(found) => found.ancestry = found.ancestry.min(Ancestry::Copied),
            None => earlier.push(Earlier {
                judgment: judgment.clone(),
                ancestry: Ancestry::Copied,
                entered: Some(run.scope.head.commit),
            }),
        }
    }
}

/// With no originals this is a run that had nothing to review, and it covers nothing.
pub(super) fn submission(run: &mut Run, originals: &[Original], prior: &ThreadSet) -> Submission {
    let Some(first) = originals.first() else {
        let is_unchanged = |it: &Run| {
            run.scope.base.is_some_and(|base| base.tree == it.scope.head.tree)
                && it.has_setup_of(run)
        };
        run.coverage.whole = prior.run().is_some_and(|it| {
            it.lists_whole_tree() && it.coverage.gaps.is_empty() && is_unchanged(it)
        });
        run.tool = run.tool.take().or_else(|| prior.run()?.tool.clone());
        return Submission { covered: Some(Vec::new()), ..Submission::default() };
    };
    (run.tool, run.keys.setup) = (first.run.tool.clone(), first.run.keys.setup);
    run.coverage.whole =
        first.run.lists_whole_tree() && first.run.scope.head.tree == run.scope.head.tree;
    let threads = || {
        originals
            .iter()
            .flat_map(|it| it.threads.iter().map(|thread| (thread, thread.seen.run == it.run.id)))
    };
    let reported: FxHashSet<_> =
        threads().filter(|(_, is_reported)| *is_reported).flat_map(|(it, _)| it.ids()).collect();
    // What has been fixed since stays fixed, and what is in doubt stays in doubt.
    let stands = |it: &&Thread| {
        let is_doubted = it.standing == Standing::UNCERTAIN && it.returns == 0;
        !it.is_resolved() && !is_doubted && it.ids().any(|id| reported.contains(&id))
    };
    let repeated =
        reconcile::unchanged(&prior.threads.iter().filter(stands).collect_vec(), &prior.code);
    let findings = findings(run, first, repeated);

    let unexamined: BTreeSet<_> =
        threads().filter(|(_, is_reported)| !is_reported).filter_map(|(it, _)| it.path()).collect();
    let reported_on = findings.iter().filter_map(|it| it.place.as_ref()).map(|place| &place.path);
    let changed = prior.code.changed().iter().map(|change| &change.path);
    let covered = changed.chain(reported_on).filter(|path| !unexamined.contains(path));
    Submission {
        covered: (!run.coverage.whole
            || !first.run.coverage.whole && first.run.scope.base.is_some())
        .then(|| covered.unique().cloned().collect()),
        gaps: originals.iter().flat_map(|original| original.run.coverage.gaps.clone()).collect(),
        findings,
        ..Submission::default()
    }
}

/// Those of the first original keep their numbers.
fn findings(run: &Run, first: &Original, threads: Vec<Thread>) -> Vec<Finding> {
    let own = first.threads.iter().filter(|it| it.seen.run == first.run.id && !it.is_by_hand());
    let mut numbers: rustc_hash::FxHashMap<_, _> =
        own.map(|it| (it.id(), it.seen.finding)).collect();
    let mut further = (first.run.findings.saturating_add(1)..=u32::MAX).map(FindingId::Reported);
    let finding = |thread: Thread| {
        let finding = thread.ids().find_map(|id| numbers.remove(&id)).or_else(|| further.next())?;
        let same_as = Some(thread.id().to_string());
        Some(Finding {
            address: FindingRef { run: run.id, finding },
            text: thread.text,
            severity: thread.severity,
            place: thread.place,
            same_as,
        })
    };
    threads
        .into_iter()
        .sorted_by_key(|it| it.seen)
        .filter_map(finding)
        .sorted_by_key(|it| it.address)
        .collect()
}

/// A duplicate's findings name their threads, but no reviewer did: they are the same claims.
pub fn unname(entries: &mut [Entry]) {
    for Entry { evidence, .. } in entries {
        evidence.retain(|reason| *reason != Evidence::NamedByReviewer);
        evidence.extend(evidence.is_empty().then_some(Evidence::SameClaim));
    }
}
