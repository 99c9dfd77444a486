//! Step 2: one reviewer's threads at a snapshot, loaded from the judgments that precede it.
//!
//! `lines` loads each predecessor's threads, and `join` unites them if there are several. `code`
//! is how the matcher reads the snapshot.

mod code;
mod join;
mod lines;

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

pub use code::{SnapshotCode, changed_between};
pub use lines::carry_over;

use super::predecessors::{Judged, Predecessors, Standpoint, predecessors};
use crate::ledger::{Ledger, Writer};
use crate::model::{
    Cause, Entry, Judgment, Lineage, RecordId, RepoPath, ReviewerName, Ruling, Run, RunId,
    ShortHash, Thread,
};
use crate::reconcile::{self, Code, Kinship, Line};
use crate::rules::lineage::Kin;
use crate::workspace::Workspace;
use lines::Legacy;

/// Which resolved threads are wanted beside the live ones. They pile up, so few callers want all.
#[derive(Clone)]
pub enum Closed {
    /// Only those that may have come back.
    None,
    /// Enough to store a successor: those on these paths and on changed ones.
    Near(BTreeSet<RepoPath>),
    All,
}

/// The judgment that holds the resolved threads which were not loaded, and the paths that were.
type Unloaded = Option<(RecordId, BTreeSet<RepoPath>)>;

pub struct Inventory<'a> {
    pub reviewer: ReviewerName,
    /// Each place is still in the blob where the thread was last found. Texts may be unread.
    pub threads: Vec<Thread>,
    /// The entries of a join, if its lines together say more than any one of them.
    pub join: Option<Vec<Entry>>,
    pub code: SnapshotCode<'a>,
    /// The latest runs that it rests on.
    pub runs: Vec<RunId>,
    /// Whether every place is already one in this snapshot.
    is_exact: bool,
    unloaded: Unloaded,
    from: Predecessors,
    at: Standpoint,
    ws: &'a Workspace,
}

impl<'a> Inventory<'a> {
    /// Takes the first two steps together. The reviewer may have been renamed since.
    pub fn at(
        ws: &'a Workspace,
        at: &Standpoint,
        reviewer: &ReviewerName,
        closed: Closed,
    ) -> Result<Self> {
        let reviewer = ws.names()?.current(reviewer).clone();
        let from = predecessors(ws, at)?.remove(&reviewer).unwrap_or_default();
        Self::load(ws, at, reviewer, from, closed)
    }

    pub fn load(
        ws: &'a Workspace,
        at: &Standpoint,
        reviewer: ReviewerName,
        from: Predecessors,
        closed: Closed,
    ) -> Result<Self> {
        let (ledger, tree) = (ws.ledger()?, at.snapshot.tree);
        let (mut lines, mut unplaced, mut runs, mut changed) = (vec![], vec![], vec![], vec![]);
        let load = |(judgment, kin): &(Judged, Kin)| Legacy::load(ws, judgment.clone(), *kin, at);
        let mut legacies: Vec<_> = from.lines.iter().map(load).try_collect()?;
        lines::update_copies(ledger, &mut legacies)?;
        for legacy in legacies {
            unplaced.extend(lines::unplaced(ledger, &legacy)?);
            runs.extend(legacy.runs);
            changed.extend(legacy.changed);
            lines.push(Line {
                kinship: kinship(legacy.kin, &closed),
                depth: legacy.judgment.depth,
                same_snapshot: legacy.is_same_tree,
                threads: legacy.threads,
            });
        }
        let code = SnapshotCode::new(ws, tree, changed);
        let is_exact = lines.iter().all(|line| line.same_snapshot);
        let unloaded = load_closed(ledger, &from, &mut lines, closed, &code)?;
        let (mut threads, join) = join::join(ledger, lines, unplaced, &runs, tree, &code)?;
        if let Some(twin) = &from.twin {
            bring_back(&mut threads, ledger.live(twin.id)?);
        }
        let at = at.clone();
        Ok(Self { reviewer, threads, join, code, runs, is_exact, unloaded, from, at, ws })
    }

    /// The threads, with their places mapped to this snapshot's lines.
    pub fn into_projected(mut self) -> Result<Vec<Thread>> {
        if !self.is_exact {
            let changed: BTreeSet<_> = self.code.changed().iter().map(|it| &it.path).collect();
            let may_move = |it: &&mut Thread| it.path().is_some_and(|path| changed.contains(path));
            let texts = self.threads.iter_mut().filter(may_move).map(|thread| &mut thread.text);
            self.ws.ledger()?.read_texts(texts)?;
            reconcile::project(&mut self.threads, &self.code);
        }
        self.code.was_readable()?;
        Ok(self.threads)
    }

    /// Whether the next judgment is the reviewer's first on this line of history.
    pub fn is_first(&self) -> bool {
        self.from.are_none()
    }

    /// Adds a judgment that holds the threads as the caller has altered them.
    pub fn amend(mut self, writer: &mut Writer, cause: Cause, entries: Vec<Entry>) -> Result<()> {
        let ruling = Ruling { entries, threads: std::mem::take(&mut self.threads) };
        self.store(writer, cause, self.at.lineage(self.ws)?, ruling)
    }

    /// Adds a judgment that succeeds the ones which this was loaded from.
    pub fn store(
        &self,
        writer: &mut Writer,
        cause: Cause,
        lineage: Lineage,
        ruling: Ruling,
    ) -> Result<()> {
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
            reviewer: self.reviewer.clone(),
            snapshot: self.at.snapshot,
        };
        let unloaded = self.unloaded.as_ref().map(|(id, paths)| (*id, paths));
        writer.add_judgment(&judgment, ruling, unloaded).map(drop)
    }
}

/// The names of the tools behind a run. Those of a combined report are listed in its version.
pub fn tools_of(run: &Run) -> String {
    match &run.tool {
        Some(tool) => format!("{} {}", tool.name, tool.version.as_deref().unwrap_or_default()),
        None => run.reviewer.to_string(),
    }
}

/// What a thread keeps of the run that last saw it. It changes with the reviewer's settings and
/// with its version.
pub fn setup_of(run: &Run) -> ShortHash {
    let version = run.tool.as_ref().and_then(|tool| tool.version.as_deref());
    ShortHash::of([run.keys.policy.as_ref(), version.unwrap_or_default().as_bytes()])
}

/// What was active when this very tree was reviewed is active again, whatever was fixed in between.
pub fn bring_back(threads: &mut Vec<Thread>, earlier: Vec<Thread>) {
    if earlier.is_empty() {
        return;
    }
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
        Kin::Rebased | Kin::Picked(_) | Kin::Ahead => Kinship::Picked,
    }
}

/// Adds resolved threads to the lines that come along whole.
fn load_closed(
    ledger: &Ledger,
    from: &Predecessors,
    lines: &mut [Line],
    closed: Closed,
    code: &SnapshotCode,
) -> Result<Unloaded> {
    let is_whole = |line: &Line| !matches!(line.kinship, Kinship::Picked);
    let is_single = lines.iter().filter(|line| is_whole(line)).count() == 1;
    let near = |mut paths: BTreeSet<RepoPath>| {
        // The code of a resolved thread may be back.
        paths.extend(code.changed().iter().map(|change| change.path.clone()));
        // One line may have resolved what another still has open.
        if lines.len() > 1 {
            let live = lines.iter().flat_map(|line| &line.threads).filter_map(Thread::path);
            paths.extend(live.dedup().cloned());
        }
        paths
    };
    let paths = match closed {
        Closed::None if lines.len() < 2 && code.changed().is_empty() => return Ok(None),
        Closed::None => Some(near(BTreeSet::new())),
        Closed::Near(paths) if is_single => Some(near(paths)),
        // A successor of several whole lines must hold the resolved threads of them all.
        Closed::Near(_) | Closed::All => None,
    };
    let mut holder = None;
    for ((judgment, _), line) in from.lines.iter().zip(lines).filter(|(_, line)| is_whole(line)) {
        line.threads.extend(ledger.closed(judgment.id, paths.as_ref())?);
        holder = Some(judgment.id);
    }
    Ok(holder.zip(paths))
}
