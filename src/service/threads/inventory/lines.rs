//! Loads the threads of one predecessor, and finds what has changed since they were placed.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::code::{SnapshotCode, changed_between};
use crate::ledger::Ledger;
use crate::model::{Judgment, RepoPath, RunId, Source, Standing, Stored, Thread, TreeId};
use crate::reconcile::{self, Changed, Code};
use crate::rules::lineage::Kin;
use crate::service::threads::predecessors::{Judged, Standpoint, parent_tree};
use crate::workspace::Workspace;

/// How far back the runs are looked for that a join or a correction rests on.
const LATEST_RUNS_LIMIT: usize = 16;

/// What one predecessor brings to a snapshot.
pub struct Legacy {
    pub judgment: Judged,
    pub kin: Kin,
    pub threads: Vec<Thread>,
    /// The latest runs that it rests on.
    pub runs: Vec<RunId>,
    pub changed: Vec<Changed>,
    /// Whether those runs reviewed this very tree.
    pub is_same_tree: bool,
}

impl Legacy {
    pub fn load(ws: &Workspace, judgment: Judged, kin: Kin, at: &Standpoint) -> Result<Self> {
        let ledger = ws.ledger()?;
        let latest = latest_runs(ledger, &judgment)?;
        let runs = latest.iter().filter_map(|it| it.cause.run()).collect_vec();
        let trees = latest.iter().map(|it| it.snapshot.tree).unique().collect_vec();
        let mut threads = ledger.live(judgment.id)?;
        if let [tree] = trees[..] {
            restore_withheld(ws, &mut threads, tree)?;
        }
        let mut changed = Vec::new();
        for &tree in &trees {
            changed.extend(changes_since(ws, tree, &threads, at)?);
        }
        if let Kin::Picked(pick) = kin {
            let pick = ws.repo.existing_commit(pick)?;
            let picked = changed_between(&ws.repo, parent_tree(&ws.repo, &pick)?, pick.tree)?;
            let paths: BTreeSet<_> = picked.iter().map(|change| &change.path).collect();
            threads.retain(|thread| {
                runs.contains(&thread.first.run)
                    || thread.path().is_some_and(|it| paths.contains(it))
            });
        }
        let is_same_tree = trees == [at.snapshot.tree];
        Ok(Self { judgment, kin, threads, runs, changed, is_same_tree })
    }
}

/// Where several commits of a branch were copied, a thread is taken as the last of them left it.
/// Otherwise what the second commit fixed would come along open with the first.
pub fn update_copies(ledger: &Ledger, legacies: &mut [Legacy]) -> Result<()> {
    let is_copy = |kin| matches!(kin, Kin::Namesake | Kin::Rebased | Kin::Picked(_));
    let mut copies = legacies.iter_mut().filter(|it| is_copy(it.kin)).collect_vec();
    if copies.len() < 2 {
        return Ok(());
    }
    let threads = copies.iter().flat_map(|copy| &copy.threads);
    let paths: BTreeSet<_> = threads.filter_map(Thread::path).dedup().cloned().collect();
    let mut by_change: FxHashMap<_, FxHashMap<_, Thread>> = FxHashMap::default();
    copies.sort_by_key(|copy| (Reverse(copy.judgment.depth), copy.judgment.id));
    for copy in copies {
        let latest = by_change.entry(copy.judgment.lineage.change.clone()).or_default();
        for thread in &mut copy.threads {
            if let Some(later) = latest.get(&thread.first) {
                thread.clone_from(later);
            }
        }
        let id = copy.judgment.id;
        for thread in ledger.live(id)?.into_iter().chain(ledger.closed(id, Some(&paths))?) {
            latest.entry(thread.first).or_insert(thread);
        }
    }
    Ok(())
}

/// Of a partial copy, the threads that are about the copied change and have no code to be
/// recognised by. They come along although the matcher cannot place them.
pub fn unplaced(ledger: &Ledger, legacy: &Legacy) -> Result<Vec<Thread>> {
    let Legacy { judgment, kin, runs, threads, .. } = legacy;
    let is_of_copy = |run: RunId| match kin {
        Kin::Picked(_) => Ok(runs.contains(&run)),
        Kin::Rebased => {
            let change = ledger.run(run)?.and_then(|run| run.scope.change);
            anyhow::Ok(runs.contains(&run) || change.is_some() && change == judgment.lineage.change)
        }
        _ => Ok(false),
    };
    let mut unplaced = Vec::new();
    for thread in threads.iter().filter(|thread| thread.standing.is_active()) {
        let is_uncertain = matches!(thread.standing, Standing::Uncertain { .. });
        if (thread.place.is_none() || is_uncertain) && is_of_copy(thread.first.run)? {
            unplaced.push(thread.clone());
        }
    }
    Ok(unplaced)
}

/// The judgments of the latest runs that one rests on. Only a run moves threads to its snapshot.
fn latest_runs(ledger: &Ledger, judgment: &Stored<Judgment>) -> Result<Vec<Stored<Judgment>>> {
    let mut latest = Vec::new();
    let mut seen = BTreeSet::new();
    let mut stack = vec![judgment.clone()];
    while let Some(next) = stack.pop().filter(|_| latest.len() < LATEST_RUNS_LIMIT) {
        let below = || next.basis.iter().chain(&next.follows);
        if next.cause.run().is_some() || below().next().is_none() {
            latest.push(next);
            continue;
        }
        for &id in below().filter(|id| seen.insert(**id)) {
            stack.extend(ledger.judgment(id)?);
        }
    }
    Ok(latest)
}

/// Threads of a judgment on `tree`, with their texts, mapped to `at`. Those whose code is not there
/// are left behind.
pub fn carry_over(
    ws: &Workspace,
    mut threads: Vec<Thread>,
    tree: TreeId,
    at: &Standpoint,
) -> Result<Vec<Thread>> {
    restore_withheld(ws, &mut threads, tree)?;
    ws.ledger()?.read_texts(threads.iter_mut().map(|thread| &mut thread.text))?;
    if tree == at.snapshot.tree || threads.is_empty() {
        return Ok(threads);
    }
    let code = SnapshotCode::new(ws, at.snapshot.tree, changes_since(ws, tree, &threads, at)?);
    reconcile::project(&mut threads, &code);
    threads.retain(|thread| {
        thread.place.as_ref().is_none_or(|place| match place.source {
            Source::Missing => true,
            Source::Withheld => code.blob_at(&place.path).is_some(),
            Source::Blob(blob) => code.blob_at(&place.path) == Some(blob),
        })
    });
    code.was_readable().map(|()| threads)
}

/// A file with a secret is stored without its hash. A clone that has the tree can look it up.
fn restore_withheld(ws: &Workspace, threads: &mut [Thread], tree: TreeId) -> Result<()> {
    // An uncertain thread may have stayed behind in an older version of its file.
    let placed = threads
        .iter_mut()
        .filter(|it| matches!(it.standing, Standing::Open | Standing::Suppressed));
    for place in placed.filter_map(|thread| thread.place.as_mut()) {
        if place.source == Source::Withheld && ws.repo.has_tree(tree) {
            place.source =
                ws.repo.blob_at(tree, &place.path)?.map_or(Source::Withheld, Source::Blob);
        }
    }
    Ok(())
}

/// What differs between the tree that was `reviewed` and ours.
fn changes_since(
    ws: &Workspace,
    reviewed: TreeId,
    threads: &[Thread],
    at: &Standpoint,
) -> Result<Vec<Changed>> {
    let (repo, tree) = (&ws.repo, at.snapshot.tree);
    if reviewed == tree || !repo.has_tree(tree) {
        return Ok(Vec::new());
    }
    if repo.has_tree(reviewed) {
        return changed_between(repo, Some(reviewed), tree);
    }
    // The old tree is gone. Its threads know their own files, and any code that moved out of those
    // is somewhere in this change.
    let mut changed = Vec::new();
    let places = threads.iter().filter_map(|thread| thread.place.as_ref());
    for (path, source) in places.map(|place| (&place.path, place.source)).unique() {
        let before = match source {
            Source::Missing => continue,
            Source::Withheld => None,
            Source::Blob(blob) => Some(blob),
        };
        changed.push(Changed { path: path.clone(), before, after: repo.blob_at(tree, path)? });
    }
    let known: BTreeSet<RepoPath> = changed.iter().map(|change| change.path.clone()).collect();
    changed.retain(|change| change.before != change.after);
    let start = match at.fork(repo)? {
        Some(fork) => Some(fork.tree),
        None => parent_tree(repo, &repo.existing_commit(at.snapshot.commit)?)?,
    };
    let others = changed_between(repo, start, tree)?;
    changed.extend(others.into_iter().filter(|change| !known.contains(&change.path)));
    Ok(changed)
}
