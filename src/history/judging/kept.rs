//! Makes the cost of judging follow the change. Where a linter's run only repeats what an earlier one
//! said of some files, or does not examine them, their stored threads are kept without being read.

use anyhow::Result;
use itertools::{Either, Itertools};

use crate::history::judgment_of;
use crate::history::thread_set::{Ranked, can_compare};
use crate::ledger::{Kept, Section};
use crate::model::{
    Change, EarlierRun, Ending, Finding, FindingId, FindingRef, Judgment, RecordId, ReviewerName,
    Run, RunId, ShortHash, Stored, Thread, Unchanged,
};
use crate::workspace::Workspace;

/// How many of a linter's latest runs are candidates to build on.
const RECENT_RUNS: usize = 16;

/// The latest runs that a linter may build on, newest first.
pub fn earlier_runs(ws: &Workspace, reviewer: &ReviewerName) -> Result<Vec<EarlierRun>> {
    let mut earlier = Vec::new();
    for (id, state) in states(ws, reviewer)? {
        let is_of_use = |run: &Run| {
            run.coverage.gaps.len() < super::STORED_GAPS && ws.repo.has_tree(run.scope.head.tree)
        };
        earlier
            .extend(ws.ledger()?.run(id)?.filter(is_of_use).map(|run| EarlierRun { run, state }));
    }
    Ok(earlier)
}

pub(super) fn state_of(ws: &Workspace, run: &Run) -> Result<Option<ShortHash>> {
    Ok(states(ws, &run.reviewer)?.into_iter().find(|it| it.0 == run.id).map(|it| it.1))
}

pub(super) fn note_state(ws: &Workspace, run: &Run, state: ShortHash) -> Result<()> {
    if matches!(run.ending, Ending::Completed { .. } | Ending::Skipped { .. }) {
        let all = [(run.id, state)].into_iter().chain(states(ws, &run.reviewer)?);
        let recent = all.take(RECENT_RUNS).collect_vec();
        ws.ledger()?.named_memo(&format!("states {}", run.reviewer), "").set(&recent);
    }
    Ok(())
}

/// A purge, which may take a run's text, also ends this memo.
fn states(ws: &Workspace, reviewer: &ReviewerName) -> Result<Vec<(RunId, ShortHash)>> {
    Ok(ws.ledger()?.named_memo(&format!("states {reviewer}"), "").get().unwrap_or_default())
}

/// The plain sections of a predecessor whose files are still as it saw them.
pub(super) fn undisturbed(
    ws: &Workspace,
    change: &Change,
    source: Option<&Ranked>,
) -> Result<Vec<Section>> {
    let Some(source) = source else { return Ok(Vec::new()) };
    let mut sections = ws.ledger()?.sections(source.earlier.judgment.id)?;
    let seen = source.run.iter().map(|run| run.scope.head);
    for snapshot in seen.chain([source.earlier.judgment.snapshot, change.head]) {
        if sections.is_empty() || !can_compare(&ws.repo, snapshot)? {
            return Ok(Vec::new());
        }
    }
    let changed = source.changed(ws, &[], change)?;
    let changed = changed.iter().map(|it| Some(&it.path)).sorted().collect_vec();
    sections.retain(|it| it.is_plain() && !it.spans_any(&changed));
    Ok(sections)
}

/// Those of `sections` that hold just what the run `original` reported on their files.
pub(super) fn as_reported_by(
    ws: &Workspace,
    (original, judgment): (RunId, RecordId),
    mut sections: Vec<Section>,
) -> Result<Vec<Section>> {
    sections.retain(|it| it.first_finding_of(original).is_some());
    if !sections.is_empty() {
        let then = ws.ledger()?.sections(judgment)?;
        sections.retain(|section| {
            let at = then.binary_search_by_key(&section.first_path(), Section::first_path);
            at.is_ok_and(|at| then[at] == *section)
        });
    }
    Ok(sections)
}

/// Makes the findings in the checked files those of the whole tree, numbered by path as a run on
/// all of it numbers them. Those in the returned sections are left out.
pub(super) fn complete(
    ws: &Workspace,
    run: RunId,
    findings: &mut Vec<Finding>,
    Unchanged { since, checked }: &Unchanged,
    mut undisturbed: Vec<Section>,
) -> Result<Vec<Kept>> {
    let judgment = judgment_built_on(ws, *since)?.id;
    let checked_paths = checked.iter().map(Some).collect_vec();
    undisturbed.retain(|it| !it.spans_any(&checked_paths));
    let sections = as_reported_by(ws, (*since, judgment), undisturbed)?;
    let stands = |it: &Thread| {
        it.seen.run == *since
            && !it.is_by_hand()
            && it.path().is_some_and(|it| !checked.contains(it))
    };
    let others = ws.ledger()?.live_except(judgment, &sections)?.into_iter().filter(stands);
    let others = others.sorted_by_key(|it| it.seen).map(|it| Finding {
        address: it.seen,
        text: it.text,
        severity: it.severity,
        place: it.place,
        same_as: None,
    });

    let all = std::mem::take(findings).into_iter().chain(others).map(Either::Left);
    let all = all.chain(sections.into_iter().map(Either::Right)).sorted_by_cached_key(|it| {
        let path = |it: &Finding| it.place.as_ref().map(|place| place.path.clone());
        it.as_ref().either(path, |section: &Section| section.first_path().cloned())
    });
    let (mut kept, mut next) = (Vec::new(), 1);
    for item in all {
        match item {
            Either::Left(finding) => {
                let address = FindingRef { run, finding: FindingId::Reported(next) };
                findings.push(Finding { address, ..finding });
                next += 1;
            }
            Either::Right(section) => {
                let first = section.first_finding_of(*since).unwrap_or(next);
                let shift = i64::from(next) - i64::from(first);
                next += section.findings();
                kept.push(Kept { section, repeated: Some((run, shift)) });
            }
        }
    }
    Ok(kept)
}

pub(super) fn judgment_built_on(ws: &Workspace, run: RunId) -> Result<Stored<Judgment>> {
    let missing = || anyhow::anyhow!("run {} is no longer in the ledger", run.short());
    judgment_of(ws, run)?.ok_or_else(missing)
}

/// Whether a run repeats a finding of this rule in one of the sections. One that cannot be read is
/// among the ledger's problems.
pub(super) fn fires(ws: &Workspace, kept: &[Kept], rule: &str) -> bool {
    let repeated = kept.iter().filter(|it| it.repeated.is_some());
    let threads = repeated.flat_map(|it| ws.ledger().and_then(|all| all.threads_of(&it.section)));
    threads.flatten().any(|it| it.text.claim().rule.as_deref() == Some(rule))
}
