//! Unites the threads of several predecessors: at a merge, after a slow run, after a fetch.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::{setup_of, tools_of};
use crate::ledger::Ledger;
use crate::model::{
    Entry, FindingRef, Relation, ReviewerKind, Ruling, Run, RunId, Standing, Thread, ThreadId,
    TreeId,
};
use crate::reconcile::{self, Code, Kinship, Line, Review};

/// The threads of all `lines` at `tree`, and the `unplaced` ones. There are entries only if the
/// result says more than any one line does. `runs` are the latest runs of the lines.
pub fn join(
    ledger: &Ledger,
    mut lines: Vec<Line>,
    mut unplaced: Vec<Thread>,
    runs: &[RunId],
    tree: TreeId,
    code: &dyn Code,
) -> Result<(Vec<Thread>, Option<Vec<Entry>>)> {
    if let [] | [Line { kinship: Kinship::Certain, .. }] = lines[..] {
        return Ok((lines.pop().map_or_else(Vec::new, |line| line.threads), None));
    }
    let before = lines.iter().map(|line| outline(&line.threads)).collect_vec();
    let threads = lines.iter_mut().flat_map(|line| &mut line.threads).chain(&mut unplaced);
    ledger.read_texts(threads.map(|thread| &mut thread.text))?;
    let own_lines = lines.iter().filter(|line| line.same_snapshot).collect_vec();
    let known = own_lines.iter().flat_map(|line| &line.threads).flat_map(Thread::ids).collect();
    let own_run = if own_lines.is_empty() { None } else { complete_run_at(ledger, runs, tree)? };

    let mut ruling = reconcile::join(lines, code);
    if !unplaced.is_empty() {
        let mut ids: BTreeSet<_> = ruling.threads.iter().flat_map(Thread::ids).collect();
        ruling.threads.extend(unplaced.into_iter().filter(|thread| ids.insert(thread.id())));
    }
    if let Some(run) = own_run {
        judge_latecomers(&mut ruling, &run, &known, code);
    }
    let is_new = !before.contains(&outline(&ruling.threads));
    Ok((ruling.threads, is_new.then_some(ruling.entries)))
}

/// As much of some threads as tells whether a join has changed anything.
fn outline(threads: &[Thread]) -> BTreeSet<(FindingRef, usize, bool, bool)> {
    let one = |it: &Thread| {
        (it.first, it.aliases.len(), it.standing == Standing::Open, it.standing.is_active())
    };
    threads.iter().map(one).collect()
}

fn complete_run_at(ledger: &Ledger, runs: &[RunId], tree: TreeId) -> Result<Option<Run>> {
    let runs: Vec<_> = runs.iter().map(|&id| ledger.run(id)).try_collect()?;
    let is_complete_here = |run: &Run| run.scope.head.tree == tree && run.ending.is_complete();
    Ok(runs.into_iter().flatten().filter(is_complete_here).min_by_key(|run| run.id))
}

/// Threads may reach a snapshot after its own `run` was judged. Judges them as that run would have,
/// had they come first: it did not report them. `known` are the ids in its own judgment.
fn judge_latecomers(ruling: &mut Ruling, run: &Run, known: &BTreeSet<ThreadId>, code: &dyn Code) {
    let is_known = |thread: &Thread| thread.ids().any(|id| known.contains(&id));
    let kind_of = |thread: &Thread| (thread.path().cloned(), thread.text.claim().rule.clone());
    // Where the run found something of the same kind, it may have found this under another id.
    let found_anew =
        ruling.threads.iter().filter(|it| it.first.run == run.id && it.aliases.is_empty());
    let found_anew: BTreeSet<_> = found_anew.map(kind_of).collect();
    let is_late = |thread: &Thread| {
        let may_be_reported =
            run.reviewer_kind == ReviewerKind::Exhaustive && found_anew.contains(&kind_of(thread));
        thread.standing.is_active() && !is_known(thread) && !may_be_reported
    };
    let late = ruling.threads.extract_if(.., |thread| is_late(thread)).collect_vec();
    let review = Review {
        kind: run.reviewer_kind,
        tool: &tools_of(run),
        setup: setup_of(run),
        findings: Vec::new(),
        verdicts: &[],
        covered: None,
        gaps: &run.coverage.gaps,
        decisions: &[],
    };
    let Ruling { entries, threads } = reconcile::judge(late, review, code);
    let entries = entries
        .into_iter()
        .filter(|it| !matches!(it.relation, Relation::Carried { .. }))
        .collect_vec();
    let judged: BTreeSet<_> = entries.iter().map(|entry| entry.thread).collect();
    ruling.entries.retain(|entry| !judged.contains(&entry.thread));
    ruling.entries.extend(entries);
    ruling.threads.extend(threads);
}
