//! From a finding to its thread as it stands now, which may be many judgments later.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Context, Result};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::change::{self, Selector};
use super::thread_set::{Access, Closed, ThreadSet};
use crate::ledger::By;
use crate::model::{
    Cause, Change, FindingRef, Judgment, RecordId, Run, RunId, Stored, Thread, ThreadId,
};
use crate::workspace::Workspace;

/// The thread of each finding. All are findings of one run.
pub fn threads_now(ws: &Workspace, findings: &[Addressed]) -> Result<Vec<Thread>> {
    let mut found: Vec<Option<Thread>> = vec![None; findings.len()];
    for set in thread_sets(ws, findings, changes_to_search(ws, findings)?, Access::Read)? {
        let threads = set?.threads;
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

/// The thread of one finding, and the change where it stands so.
pub fn thread_now(ws: &Workspace, finding: &Addressed) -> Result<(Change, Thread)> {
    let findings = std::slice::from_ref(finding);
    Ok(match first_with_all(ws, findings, changes_to_search(ws, findings)?, Access::Read)? {
        Some((mut set, positions)) => (set.change.clone(), set.threads.swap_remove(positions[0])),
        None => (change::of_scope(ws, &finding.run.scope)?, finding.thread.clone()),
    })
}

/// A set that holds the threads of all these findings and is fit to be amended, with the position
/// of each thread in it.
pub type Located<'a> = (ThreadSet<'a>, Vec<usize>);

pub fn locate<'a>(ws: &'a Workspace, findings: &[Addressed]) -> Result<Option<Located<'a>>> {
    first_with_all(ws, findings, changes_to_search(ws, findings)?, Access::Write)
}

/// The same, where the last of the findings was reported.
pub fn thread_set_of<'a>(ws: &'a Workspace, findings: &[Addressed]) -> Result<Option<Located<'a>>> {
    first_with_all(
        ws,
        findings,
        vec![change::of_scope(ws, &last_run(findings)?.scope)?],
        Access::Write,
    )
}

fn first_with_all<'a>(
    ws: &'a Workspace,
    findings: &[Addressed],
    changes: Vec<Change>,
    access: Access,
) -> Result<Option<Located<'a>>> {
    for set in thread_sets(ws, findings, changes, access)? {
        let set = set?;
        let positions = Positions::of(findings, &set.threads);
        if let Some(positions) = findings.iter().map(|it| positions.find(&it.thread)).collect() {
            return Ok(Some((set, positions)));
        }
    }
    Ok(None)
}

/// Where to look, in order: at HEAD, at the tip of the findings' branch, and where the last of them
/// was reported.
fn changes_to_search(ws: &Workspace, findings: &[Addressed]) -> Result<Vec<Change>> {
    let own = change::of_scope(ws, &last_run(findings)?.scope)?;
    let tip = ws.repo.tip_of_change(&own)?;
    let branch =
        tip.map(|tip| Selector { at: Some(tip), name: own.name.clone(), base: None }.find(ws));
    let changes = [
        ws.subject.clone(),
        Selector::default().find(ws)?,
        branch.transpose()?.flatten(),
        Some(own),
    ];
    Ok(changes.into_iter().flatten().unique_by(|change| change.head).collect())
}

fn last_run(findings: &[Addressed]) -> Result<&Rc<Run>> {
    Ok(&findings.iter().max_by_key(|finding| finding.depth).context("no finding was named")?.run)
}

fn thread_sets<'a>(
    ws: &'a Workspace,
    findings: &[Addressed],
    changes: Vec<Change>,
    access: Access,
) -> Result<impl Iterator<Item = Result<ThreadSet<'a>>> + use<'a>> {
    let run = last_run(findings)?.clone();
    let paths: BTreeSet<_> = findings.iter().filter_map(|it| it.thread.path().cloned()).collect();
    // A resolved thread may have followed its file's renaming, and is then among `All`.
    let looks = changes.into_iter().cartesian_product([Closed::Near(paths), Closed::All]);
    Ok(looks.map(move |(change, closed)| ThreadSet::at(ws, &change, &run.reviewer, closed, access)))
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

/// A finding, as the judgment that brought it into the ledger stored it.
#[derive(Clone)]
pub struct Addressed {
    pub run: Rc<Run>,
    pub judgment: RecordId,
    pub depth: u64,
    /// Its thread at that time, whose latest sighting is this finding.
    pub thread: Thread,
}

pub fn judgment_of(ws: &Workspace, run: RunId) -> Result<Option<Stored<Judgment>>> {
    let judgments = ws.ledger()?.judgments(By::Run(run))?.into_iter();
    Ok(judgments.filter(|judgment| judgment.cause == Cause::Run(run)).min_by_key(|it| it.id))
}
