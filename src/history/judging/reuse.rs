//! Turns the findings of the runs that a duplicate stands on into findings of its own.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Submission;
use super::kept::as_reported_by;
use crate::history::judgment_of;
use crate::history::search::{COMPARED_COMMITS, Earlier, Judged, commit_patch};
use crate::history::thread_set::ThreadSet;
use crate::ledger::{Kept, Section};
use crate::model::{
    Ancestry, CommitId, Entry, Evidence, Finding, FindingId, FindingRef, Run, Standing, Thread,
};
use crate::reconcile::{self, Code};
use crate::workspace::Workspace;

/// A run that was judged.
pub struct Original {
    pub run: Run,
    judgment: Judged,
}

/// An original, and its live threads.
type Repeated<'a> = (&'a Run, Vec<Thread>);

/// Empty unless `run` is a duplicate. An original that failed has nothing to give.
pub fn originals(ws: &Workspace, run: &Run) -> Result<Vec<Original>> {
    let ledger = ws.ledger()?;
    let mut found = Vec::new();
    for &id in run.ending.originals() {
        if let Some((run, judgment)) = ledger.run(id)?.zip(judgment_of(ws, id)?) {
            found.push(Original { run, judgment: judgment.into() });
        }
    }
    Ok(found)
}

/// A review that counts for a commit brings its threads, whether or not the search found it.
pub fn add_as_predecessors(
    ws: &Workspace,
    originals: &[Original],
    run: &Run,
    earlier: &mut Vec<Earlier>,
) -> Result<()> {
    for Original { judgment, .. } in originals {
        match earlier.iter_mut().find(|it| it.judgment.id == judgment.id) {
            Some(found) => found.ancestry = found.ancestry.min(Ancestry::Copied),
            None => earlier.push(Earlier {
                judgment: judgment.clone(),
                ancestry: Ancestry::Copied,
                entered: Some(copy_of(ws, judgment, run)?.unwrap_or(run.scope.head.commit)),
            }),
        }
    }
    Ok(())
}

/// The latest of a run's commits that makes the very edits of the judged commit.
fn copy_of(ws: &Workspace, judgment: &Judged, run: &Run) -> Result<Option<CommitId>> {
    let Some(patch) = judgment.lineage.commit_patch else { return Ok(None) };
    let count = (run.keys.commits as usize).min(COMPARED_COMMITS);
    for commit in ws.repo.nearest_commits(run.scope.head.commit, count)? {
        if commit_patch(ws, &ws.repo.existing_commit(commit)?)? == Some(patch) {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}

/// The only original, if it listed the whole of the very same tree.
pub fn repeated_whole<'a>(run: &Run, originals: &'a [Original]) -> Option<&'a Original> {
    originals.iter().exactly_one().ok().filter(|it| lists_same_tree(&it.run, run))
}

fn lists_same_tree(original: &Run, run: &Run) -> bool {
    original.lists_whole_tree() && original.scope.head.tree == run.scope.head.tree
}

/// Which of these sections a run without a report leaves as they are.
pub fn kept(
    ws: &Workspace,
    run: &Run,
    originals: &[Original],
    undisturbed: Vec<Section>,
) -> Result<Vec<Kept>> {
    let (sections, repeated) = match repeated_whole(run, originals) {
        Some(it) => {
            (as_reported_by(ws, (it.run.id, it.judgment.id), undisturbed)?, Some((run.id, 0)))
        }
        None if originals.is_empty() => (undisturbed, None),
        None => (Vec::new(), None),
    };
    Ok(sections.into_iter().map(|section| Kept { section, repeated }).collect())
}

/// Leaves out the threads that are kept.
pub fn threads<'a>(
    ws: &Workspace,
    originals: &'a [Original],
    kept: &[Kept],
) -> Result<Vec<Repeated<'a>>> {
    let (ledger, unread) = (ws.ledger()?, kept.iter().map(|it| it.section.clone()).collect_vec());
    originals.iter().map(|it| Ok((&it.run, ledger.live_except(it.judgment.id, &unread)?))).collect()
}

/// With no originals this is a run that had nothing to review, and it covers nothing.
pub(super) fn submission(run: &mut Run, originals: &[Repeated], prior: &ThreadSet) -> Submission {
    let Some((first, own)) = originals.first() else {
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
    (run.tool, run.keys.setup) = (first.tool.clone(), first.keys.setup);
    run.coverage.whole = lists_same_tree(first, run);
    let threads = || {
        originals
            .iter()
            .flat_map(|(run, threads)| threads.iter().map(|it| (it, it.seen.run == run.id)))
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
    let findings = findings(run, (first, own), repeated);

    let unexamined: BTreeSet<_> =
        threads().filter(|(_, is_reported)| !is_reported).filter_map(|(it, _)| it.path()).collect();
    let reported_on = findings.iter().filter_map(|it| it.place.as_ref()).map(|place| &place.path);
    let changed = prior.code.changed().iter().map(|change| &change.path);
    let covered = changed.chain(reported_on).filter(|path| !unexamined.contains(path));
    Submission {
        covered: (!run.coverage.whole || !first.coverage.whole && first.scope.base.is_some())
            .then(|| covered.unique().cloned().collect()),
        gaps: originals.iter().flat_map(|(original, _)| original.coverage.gaps.clone()).collect(),
        findings,
        ..Submission::default()
    }
}

/// Those of the first original keep their numbers.
fn findings(run: &Run, (first, own): (&Run, &[Thread]), threads: Vec<Thread>) -> Vec<Finding> {
    let own = own.iter().filter(|it| it.seen.run == first.id && !it.is_by_hand());
    let mut numbers: rustc_hash::FxHashMap<_, _> =
        own.map(|it| (it.id(), it.seen.finding)).collect();
    let mut further = (first.findings.saturating_add(1)..=u32::MAX).map(FindingId::Reported);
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
