//! Runs as every face shows them, live ones too. Looking changes nothing.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::hooks::await_hooks;
use super::unended::Unended;
use super::whereabouts::Whereabouts;
use super::witnesses::sources;
use crate::model::{
    CancelReason, CommitId, Ending, Freshness, Gap, Key, Outcome, RepoPath, ReviewerKind,
    ReviewerName, Run, RunId, SHORTEST_PREFIX, Status, TreeId, Trigger, Usage,
};
use crate::rules::runs::{Standing, is_idle};
use crate::runner::{Job, Liveness, Stage};
use crate::text::{hinted, printable};
use crate::workspace::Workspace;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct RunView {
    pub run: RunId,
    pub reviewer: ReviewerName,
    pub reviewer_kind: ReviewerKind,
    pub commit: CommitId,
    pub status: Status,
    /// Only a completed run has one.
    pub outcome: Option<Outcome>,
    pub freshness: Freshness,
    /// Why it failed or was cancelled. For a skipped run, why its original fell short.
    pub reason: Option<String>,
    pub duplicate_of: Option<RunId>,
    /// Whether it counts as a review of its whole scope.
    pub reviewed: bool,
    /// Whether it has yet to end, or for a skipped run, whether its original has.
    pub live: bool,
    pub note: Option<String>,
    /// For a skipped run, all that cover its scope, and the key that matched.
    pub originals: Vec<RunId>,
    pub key: Option<Key>,
    pub base: Option<CommitId>,
    /// Whether it is of uncommitted work on top of `commit`.
    pub dirty: bool,
    pub change: Option<String>,
    pub commits: u32,
    pub paths: Vec<RepoPath>,
    pub excluded: Vec<RepoPath>,
    pub gaps: Vec<Gap>,
    pub finding_count: u32,
    pub trigger: Trigger,
    #[schemars(with = "String")]
    pub started: Timestamp,
    pub milliseconds: u64,
    pub usage: Usage,
    pub policy_key: Key,
    pub snapshot_key: Key,
    pub diff_key: Key,
    pub settings: Option<String>,
    /// The local file with the reviewer's raw output, for a run that fell short.
    pub log: Option<String>,
}

impl RunView {
    /// Whether its result no longer matters: its code has gone, or has another review.
    pub fn is_moot(&self) -> bool {
        let reasons = [CancelReason::Duplicate, CancelReason::Superseded, CancelReason::Obsolete];
        let is_stale = matches!(self.freshness, Freshness::Superseded | Freshness::Obsolete);
        !self.live && (is_stale || reasons.into_iter().any(|it| self.was_cancelled_for(it)))
    }

    pub fn was_cancelled_for(&self, reason: CancelReason) -> bool {
        self.reason.as_deref() == Some(reason.as_str())
    }
}

pub fn view(ws: &Workspace, run: &Run) -> Result<RunView> {
    Viewer::new(ws)?.ended(run)
}

/// Newest first. Runs that have not ended are never cut off before those that have.
pub fn list(ws: &Workspace, limit: Option<usize>) -> Result<Vec<RunView>> {
    await_hooks(&ws.repo);
    let mut viewer = Viewer::new(ws)?;
    let mut views = Vec::new();
    for job in viewer.open.jobs.clone() {
        views.push(viewer.unended(&job)?);
    }
    for run in ws.ledger()?.runs(None, limit)? {
        views.push(viewer.ended(&run)?);
    }
    views.truncate(limit.unwrap_or(usize::MAX));
    views.sort_by_key(|view| Reverse(view.started));
    Ok(views)
}

/// These runs as they stand, newest first.
pub fn views_of(ws: &Workspace, ids: &[RunId]) -> Result<Vec<RunView>> {
    let mut viewer = Viewer::new(ws)?;
    ws.ledger()?.refresh()?;
    let mut views: Vec<_> = ids.iter().unique().map(|&id| viewer.by_id(id)).try_collect()?;
    views.sort_by_key(|view| Reverse(view.started));
    Ok(views)
}

/// The run whose id is `prefix` or starts with it.
pub fn find(ws: &Workspace, prefix: &str) -> Result<RunView> {
    let id = resolve(ws, prefix)?;
    Viewer::new(ws)?.by_id(id)
}

/// Like `find`, without the work of a view.
pub fn resolve(ws: &Workspace, prefix: &str) -> Result<RunId> {
    let unended = Unended::read(ws)?;
    let digits = prefix.to_ascii_lowercase();
    let mut found = Vec::new();
    if digits.len() >= SHORTEST_PREFIX && digits.bytes().all(|it| it.is_ascii_hexdigit()) {
        found = ws.ledger()?.runs_starting(&digits)?;
        let live = unended.jobs.iter().map(|job| job.run.id);
        found.extend(live.filter(|id| id.to_string().starts_with(&digits)));
    }
    let prefix = printable(prefix);
    match found[..] {
        [id] => Ok(id),
        [] => Err(hinted(format!("no run has the id `{prefix}`"), "git review runs")),
        _ => Err(hinted(
            format!("`{prefix}` is ambiguous: it may be {}", found.iter().join(" or ")),
            "give more digits",
        )),
    }
}

struct Viewer<'a> {
    ws: &'a Workspace,
    open: Unended,
    head: Option<TreeId>,
    whereabouts: Whereabouts<'a>,
}

impl<'a> Viewer<'a> {
    fn new(ws: &'a Workspace) -> Result<Self> {
        let head = ws.repo.head()?.map(|head| ws.repo.snapshot(head)).transpose()?;
        let whereabouts = Whereabouts::new(ws);
        Ok(Self { ws, open: Unended::read(ws)?, head: head.map(|it| it.tree), whereabouts })
    }

    fn by_id(&mut self, id: RunId) -> Result<RunView> {
        if let Some(job) = self.open.jobs.iter().find(|job| job.run.id == id).cloned() {
            return self.unended(&job);
        }
        let missing =
            || hinted(format!("run {} is not in this clone", id.short()), "git review runs");
        self.ended(&self.ws.ledger()?.run(id)?.ok_or_else(missing)?)
    }

    fn unended(&mut self, job: &Job) -> Result<RunView> {
        let (id, queue) = (job.run.id, &self.open.queue);
        let usage = queue.book(&job.run.reviewer).usage(id);
        if job.stage == Stage::Following || self.open.lost.contains(&id) {
            return self.ended(&Run { usage, ..job.run.clone() });
        }
        let patience = Duration::from_secs(job.order.reviewer.inactive_seconds);
        let idle = !job.is_pending() && is_idle(queue.silence(id), patience);
        let unknown = queue.liveness(id) == Liveness::Unknown;
        Ok(RunView {
            status: job.status(),
            live: true,
            note: unknown.then(|| "cannot tell from here whether it is alive".into()),
            milliseconds: if job.is_pending() { 0 } else { job.run.age(Timestamp::now()) },
            usage,
            ..self.outline(&job.run, idle)?
        })
    }

    fn ended(&mut self, run: &Run) -> Result<RunView> {
        let mut view = self.outline(run, false)?;
        let unended: Vec<_> = self.open.jobs.iter().map(|job| job.run.clone()).collect();
        let Some(sources) = sources(self.ws, run, &unended)? else {
            view.reason = Some("its original is not in this clone".into());
            return Ok(view);
        };
        let is_live = |id| unended.iter().any(|it| it.id == id) && !self.open.lost.contains(&id);
        view.live = sources.iter().any(|source| is_live(source.id));
        view.reviewed = sources.iter().all(|source| source.ending.is_complete());
        let short = sources.iter().find(|it| !it.ending.is_complete() && !is_live(it.id));
        view.reason = short.and_then(|source| shortfall(&source.ending));
        view.gaps = short.map(|source| source.coverage.gaps.clone()).unwrap_or_default();
        let log = short.map(|source| self.open.queue.log_file(source.id));
        view.log = log.filter(|log| log.exists()).map(|log| log.display().to_string());
        match &run.ending {
            Ending::Skipped { key, .. } => view.key = Some(*key),
            Ending::Cancelled { note, .. } => view.note.clone_from(note),
            Ending::Completed { .. } | Ending::Failed { .. } | Ending::Lost => {}
        }
        Ok(view)
    }

    fn freshness(&mut self, run: &Run, idle: bool) -> Result<Freshness> {
        let head = run.scope.head;
        let on_head = head.dirty && self.ws.repo.head()? == Some(head.commit);
        let at_head = on_head || self.head == Some(head.tree);
        let superseded = self.whereabouts.is_superseded_in_place(run)?
            || !at_head && self.whereabouts.is_superseded_further_on(run)?;
        let present = at_head || superseded || self.whereabouts.is_present(run)?;
        Ok(Standing { idle, superseded, at_head, present }.freshness())
    }

    /// All that does not depend on how the run ended.
    fn outline(&mut self, run: &Run, idle: bool) -> Result<RunView> {
        Ok(RunView {
            run: run.id,
            reviewer: run.reviewer.clone(),
            reviewer_kind: run.reviewer_kind,
            commit: run.scope.head.commit,
            status: run.ending.status(),
            outcome: run.ending.outcome(),
            freshness: self.freshness(run, idle)?,
            reason: None,
            duplicate_of: run.ending.originals().first().copied(),
            reviewed: false,
            live: false,
            note: None,
            originals: run.ending.originals().to_vec(),
            key: None,
            base: run.scope.base.map(|base| base.commit),
            dirty: run.scope.head.dirty,
            change: run.scope.change.clone(),
            commits: run.keys.commits,
            paths: run.scope.paths.clone(),
            excluded: run.coverage.excluded.clone(),
            gaps: Vec::new(),
            finding_count: run.findings,
            trigger: run.trigger,
            started: run.started,
            milliseconds: run.milliseconds,
            usage: run.usage,
            policy_key: run.keys.policy,
            snapshot_key: run.keys.snapshot,
            diff_key: run.keys.diff,
            settings: run.settings.clone(),
            log: None,
        })
    }
}

/// Why a run is no review of its whole scope.
pub fn shortfall(ending: &Ending) -> Option<String> {
    match ending {
        Ending::Failed { cause } => Some(cause.clone()),
        Ending::Cancelled { reason, .. } => Some(reason.to_string()),
        Ending::Lost => Some(CancelReason::ProcessLost.to_string()),
        Ending::Completed { outcome: Outcome::Partial } => Some("not all was examined".into()),
        Ending::Completed { .. } | Ending::Skipped { .. } => None,
    }
}
