//! One reviewer's threads at a snapshot, loaded from the judgments that precede it.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::code::{SnapshotCode, changed_between};
use super::latecomers;
use super::predecessors::Predecessors;
use super::standpoint::{Standpoint, parent_tree};
use crate::ledger::{Ledger, Writer};
use crate::model::{
    Cause, Entry, Judgment, Lineage, RecordId, RepoPath, ReviewerName, Ruling, RunId, Source,
    Standing, Stored, Thread, TreeId,
};
use crate::policy::lineage::Kin;
use crate::reconcile::{self, Changed, Code, Kinship, Line};
use crate::service::Workspace;

/// How far back the runs are looked for that a join or a correction rests on.
const LATEST_RUNS_LIMIT: usize = 16;

/// Which resolved threads are wanted beside the live ones.
pub(super) enum Closed {
    None,
    /// Enough to store a successor: those on these paths, on changed ones, and beside live threads.
    Near(BTreeSet<RepoPath>),
    All,
}

pub(super) struct State<'a> {
    /// Each place is still in the blob where the thread was last found.
    pub threads: Vec<Thread>,
    /// What joining several lines changed.
    pub entries: Vec<Entry>,
    /// Whether the lines together say more than any one of them.
    pub is_new: bool,
    pub code: SnapshotCode<'a>,
    /// The latest runs that it rests on.
    pub runs: Vec<RunId>,
    /// Whether every place is already one in this snapshot.
    is_exact: bool,
    /// The judgment that holds the resolved threads which were not loaded, and the paths that were.
    unloaded: Option<(RecordId, BTreeSet<RepoPath>)>,
    from: Predecessors,
    at: Standpoint,
    ledger: &'a Ledger,
}

impl<'a> State<'a> {
    pub fn load(
        ws: &'a Workspace,
        at: &Standpoint,
        from: Predecessors,
        closed: Closed,
    ) -> Result<Self> {
        let (ledger, tree) = (ws.ledger()?, at.snapshot.tree);
        let mut changed = Vec::new();
        let (mut lines, mut runs) = (Vec::new(), Vec::new());
        for (judgment, kin) in &from.lines {
            let latest = latest_runs(ledger, judgment)?;
            runs.extend(latest.iter().filter_map(|it| it.cause.run()));
            let reviewed = latest.iter().map(|it| it.snapshot.tree).unique().collect_vec();
            let mut threads = ledger.live(judgment.id)?;
            if let [reviewed] = reviewed[..] {
                restore_withheld(ws, &mut threads, reviewed)?;
            }
            for &reviewed in &reviewed {
                changed.extend(changes_since(ws, reviewed, &threads, at)?);
            }
            if let Kin::Picked(Some(pick)) = kin {
                let pick = ws.repo.existing_commit(*pick)?;
                let picked = changed_between(&ws.repo, parent_tree(&ws.repo, &pick)?, pick.tree)?;
                let paths: BTreeSet<_> = picked.iter().map(|change| &change.path).collect();
                threads.retain(|thread| thread.path().is_some_and(|path| paths.contains(path)));
            }
            let kinship = kinship(*kin, &closed);
            lines.push(Line {
                kinship,
                depth: judgment.depth,
                same_snapshot: reviewed == [tree],
                threads,
            });
        }
        let code = SnapshotCode::new(ws, tree, changed);
        let is_exact = lines.iter().all(|line| line.same_snapshot);
        let unloaded = load_closed(ledger, &from, &mut lines, closed, &code)?;
        let (Ruling { mut threads, entries }, is_new) = join(ledger, lines, &runs, tree, &code)?;
        if let Some(twin) = &from.twin {
            bring_back(&mut threads, ledger.live(twin.id)?);
        }
        Ok(Self {
            threads,
            entries,
            is_new,
            code,
            runs,
            is_exact,
            unloaded,
            from,
            at: at.clone(),
            ledger,
        })
    }

    pub fn read_texts(&mut self) -> Result<()> {
        self.ledger.read_texts(self.threads.iter_mut().map(|thread| &mut thread.text))
    }

    /// The threads, with their places mapped to this snapshot's lines.
    pub fn into_projected(mut self) -> Result<Vec<Thread>> {
        if !self.is_exact {
            let changed: BTreeSet<_> =
                self.code.changed().iter().map(|change| &change.path).collect();
            let moved = self
                .threads
                .iter_mut()
                .filter(|it| it.path().is_some_and(|path| changed.contains(path)));
            self.ledger.read_texts(moved.map(|thread| &mut thread.text))?;
            reconcile::project(&mut self.threads, &self.code);
        }
        self.code.was_readable()?;
        Ok(self.threads)
    }

    pub fn is_first(&self) -> bool {
        self.from.lines.iter().all(|(_, kin)| matches!(kin, Kin::Picked(_)))
    }

    /// Adds a judgment that succeeds this state.
    pub fn store(
        &self,
        writer: &mut Writer,
        reviewer: &ReviewerName,
        cause: Cause,
        lineage: Lineage,
        ruling: Ruling,
    ) -> Result<RecordId> {
        self.code.was_readable()?;
        let Predecessors { lines, basis, .. } = &self.from;
        let deepest = lines.iter().map(|(it, _)| it).chain(basis).map(|it| it.depth).max();
        let basis: Vec<RecordId> = basis.iter().map(|judgment| judgment.id).collect();
        let judgment = Judgment {
            algorithm: reconcile::ALGORITHM,
            follows: lines.iter().map(|(it, _)| it.id).filter(|id| !basis.contains(id)).collect(),
            basis,
            cause,
            depth: deepest.map_or(0, |depth| depth.saturating_add(1)),
            lineage,
            reviewer: reviewer.clone(),
            snapshot: self.at.snapshot,
        };
        writer.add_judgment(
            &judgment,
            ruling,
            self.unloaded.as_ref().map(|(id, paths)| (*id, paths)),
        )
    }
}

/// What was active when this very tree was reviewed is active again, whatever was fixed in between.
fn bring_back(threads: &mut Vec<Thread>, earlier: Vec<Thread>) {
    let live: BTreeSet<_> =
        threads.iter().filter(|it| !it.is_resolved()).flat_map(Thread::ids).collect();
    let returned =
        earlier.into_iter().filter(|it| it.standing.is_active() && !live.contains(&it.id()));
    let returned =
        returned.map(|it| Thread { returns: it.returns.saturating_add(1), ..it }).collect_vec();
    let ids: BTreeSet<_> = returned.iter().map(Thread::id).collect();
    threads.retain(|thread| !thread.ids().any(|id| ids.contains(&id)));
    threads.extend(returned);
}

fn kinship(kin: Kin, closed: &Closed) -> Kinship {
    match kin {
        // Until a run has judged it, a draft may be an experiment that was thrown away.
        Kin::Draft if !matches!(closed, Closed::Near(_)) => Kinship::Picked,
        Kin::Ancestor | Kin::Rewritten | Kin::Former | Kin::Draft => Kinship::Certain,
        Kin::Namesake => Kinship::Doubtful,
        Kin::Picked(_) => Kinship::Picked,
    }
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
pub(super) fn carry_over(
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

fn load_closed(
    ledger: &Ledger,
    from: &Predecessors,
    lines: &mut [Line],
    closed: Closed,
    code: &SnapshotCode,
) -> Result<Option<(RecordId, BTreeSet<RepoPath>)>> {
    let is_whole = |line: &Line| !matches!(line.kinship, Kinship::Picked);
    let is_single = lines.iter().filter(|line| is_whole(line)).count() == 1;
    let near = |mut paths: BTreeSet<RepoPath>| {
        paths.extend(code.changed().iter().map(|change| change.path.clone()));
        let live = lines.iter().flat_map(|line| &line.threads).filter_map(Thread::path);
        paths.extend(live.dedup().cloned());
        paths
    };
    let paths = match closed {
        Closed::None if lines.len() < 2 && code.changed().is_empty() => return Ok(None),
        // The code of a resolved thread may be back.
        Closed::None if lines.len() < 2 => {
            Some(code.changed().iter().map(|it| it.path.clone()).collect())
        }
        // One line may have resolved what another still has open.
        Closed::None => Some(near(BTreeSet::new())),
        Closed::Near(paths) if is_single => Some(near(paths)),
        Closed::Near(_) | Closed::All => None,
    };
    let mut holder = None;
    for ((judgment, _), line) in from.lines.iter().zip(lines).filter(|(_, line)| is_whole(line)) {
        line.threads.extend(ledger.closed(judgment.id, paths.as_ref())?);
        holder = Some(judgment.id);
    }
    Ok(holder.zip(paths))
}

/// Also says whether the result differs from every one of the lines.
fn join(
    ledger: &Ledger,
    mut lines: Vec<Line>,
    runs: &[RunId],
    tree: TreeId,
    code: &SnapshotCode,
) -> Result<(Ruling, bool)> {
    if let [] | [Line { kinship: Kinship::Certain, .. }] = lines[..] {
        let threads = lines.pop().map_or_else(Vec::new, |line| line.threads);
        return Ok((Ruling { threads, entries: Vec::new() }, false));
    }
    let outline = |threads: &[Thread]| -> BTreeSet<_> {
        let one = |it: &Thread| {
            (it.first, it.aliases.len(), it.standing == Standing::Open, it.standing.is_active())
        };
        threads.iter().map(one).collect()
    };
    let before: Vec<_> = lines.iter().map(|line| outline(&line.threads)).collect();
    ledger
        .read_texts(lines.iter_mut().flat_map(|line| &mut line.threads).map(|it| &mut it.text))?;
    let own_lines = lines.iter().filter(|line| line.same_snapshot);
    let known = own_lines.flat_map(|line| &line.threads).flat_map(Thread::ids).collect();
    let has_own_line = lines.iter().any(|line| line.same_snapshot);
    let mut ruling = reconcile::join(lines, code);
    let runs: Vec<_> =
        runs.iter().filter(|_| has_own_line).map(|&id| ledger.run(id)).try_collect()?;
    let own = runs
        .into_iter()
        .flatten()
        .filter(|run| run.scope.head.tree == tree && run.ending.is_complete());
    if let Some(run) = own.min_by_key(|run| run.id) {
        latecomers::judge(&mut ruling, &run, &known, code);
    }
    let is_new = !before.contains(&outline(&ruling.threads));
    Ok((ruling, is_new))
}
