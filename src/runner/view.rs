//! Runs as every face shows them, live ones too. Looking changes nothing.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use super::job::{Job, Stage};
use super::queue::{Liveness, Unended};
use super::reviewer_state::ReviewerState;
use crate::history::Reachability;
use crate::model::{Ending, Freshness, Run, RunId, RunView, Status, TreeId};
use crate::rules::schedule::{FreshnessFacts, is_idle};
use crate::text::hinted;
use crate::workspace::Workspace;

pub struct RunViewer<'a> {
    ws: &'a Workspace,
    open: Unended,
    head: Option<TreeId>,
    reachability: Reachability<'a>,
}

impl<'a> RunViewer<'a> {
    pub fn new(ws: &'a Workspace) -> Result<Self> {
        let head = ws.repo.head()?.map(|head| ws.repo.snapshot(head)).transpose()?;
        let reachability = Reachability::new(ws);
        Ok(Self { ws, open: Unended::read(ws)?, head: head.map(|it| it.tree), reachability })
    }

    /// Newest first. Runs that have not ended are never cut off before those that have.
    pub fn latest(mut self, limit: Option<usize>) -> Result<Vec<RunView>> {
        let jobs = self.open.jobs.clone().into_iter().take(limit.unwrap_or(usize::MAX));
        let unended: Vec<_> = jobs.map(|job| self.unended(&job)).try_collect()?;
        let runs = self.ws.ledger()?.runs(None, limit.map(|limit| limit - unended.len()))?;
        let ended: Vec<_> = runs.iter().map(|run| self.ended(run)).try_collect()?;
        Ok(unended.into_iter().merge_by(ended, |a, b| a.started >= b.started).collect())
    }

    /// These runs as they stand, newest first.
    pub fn all_of(mut self, ids: &[RunId]) -> Result<Vec<RunView>> {
        self.ws.ledger()?.refresh()?;
        let mut views: Vec<_> = ids.iter().unique().map(|&id| self.by_id(id)).try_collect()?;
        views.sort_by_key(|view| Reverse(view.started));
        Ok(views)
    }

    pub fn by_id(&mut self, id: RunId) -> Result<RunView> {
        if let Some(job) = self.open.jobs.iter().find(|job| job.run.id == id).cloned() {
            return self.unended(&job);
        }
        let missing =
            || hinted(format!("run {} is not in this clone", id.short()), "git review runs");
        self.ended(&self.ws.ledger()?.run(id)?.ok_or_else(missing)?)
    }

    fn unended(&mut self, job: &Job) -> Result<RunView> {
        let (id, queue) = (job.run.id, &self.open.queue);
        let usage = ReviewerState::load(self.ws, &job.run.reviewer)?.usage(id);
        let as_if = |ending| Run { usage, ..job.run.clone() }.with_ending(ending);
        let status = match job.stage.clone() {
            Stage::Following { key, originals } => {
                return self.ended(&as_if(Ending::Skipped { key, originals }));
            }
            _ if self.open.lost.contains(&id) => return self.ended(&as_if(Ending::Lost)),
            Stage::Pending { .. } => Status::Pending,
            Stage::Reviewing => Status::Reviewing,
        };
        let patience = Duration::from_secs(job.request.reviewer.inactive_seconds);
        let idle = !job.is_pending() && is_idle(queue.silence(id), patience);
        let unknown = queue.liveness(id) == Liveness::Unknown;
        Ok(RunView {
            live: true,
            note: unknown.then(|| "cannot tell from here whether it is alive".into()),
            milliseconds: if job.is_pending() { 0 } else { job.run.age(Timestamp::now()) },
            usage,
            ..self.outline(&job.run, status, idle)?
        })
    }

    pub fn ended(&mut self, run: &Run) -> Result<RunView> {
        let originals = run.ending.originals().to_vec();
        let outline = self.outline(run, run.ending.status(), false)?;
        let mut view = RunView {
            outcome: run.ending.outcome(),
            duplicate_of: originals.first().copied(),
            originals,
            ..outline
        };
        let mut sources = Vec::from_iter(view.originals.is_empty().then(|| run.clone()));
        for &id in &view.originals {
            match (self.open.jobs.iter().find(|job| job.run.id == id), self.ws.ledger()?.run(id)?) {
                (Some(job), _) if self.open.lost.contains(&id) => {
                    sources.push(job.run.clone().with_ending(Ending::Lost))
                }
                (Some(_), _) => view.live = true,
                (None, Some(original)) => sources.push(original),
                (None, None) => {
                    return Ok(RunView {
                        reason: Some("its original is not in this clone".into()),
                        ..view
                    });
                }
            }
        }
        let short = sources.iter().find(|it| !it.ending.is_complete());
        view.reviewed = short.is_none() && !view.live;
        view.reason = short.and_then(|source| source.ending.shortfall());
        view.cancelled_for = short.and_then(|source| match source.ending {
            Ending::Cancelled { reason, .. } => Some(reason),
            _ => None,
        });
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

    fn freshness<E>(&mut self, run: &Run<E>, idle: bool) -> Result<Freshness> {
        let head = run.scope.head;
        let on_head = head.dirty && self.ws.repo.head()? == Some(head.commit);
        let at_head = on_head || self.head == Some(head.tree);
        let superseded = self.reachability.is_superseded_in_place(run)?
            || !at_head && self.reachability.is_superseded_further_on(run)?;
        let present = at_head || superseded || self.reachability.is_present(run)?;
        Ok(FreshnessFacts { idle, superseded, at_head, present }.freshness())
    }

    /// All that does not depend on how the run ended.
    fn outline<E>(&mut self, run: &Run<E>, status: Status, idle: bool) -> Result<RunView> {
        Ok(RunView {
            run: run.id,
            reviewer: run.reviewer.clone(),
            reviewer_kind: run.reviewer_kind,
            commit: run.scope.head.commit,
            status,
            outcome: None,
            freshness: self.freshness(run, idle)?,
            reason: None,
            duplicate_of: None,
            reviewed: false,
            live: false,
            note: None,
            originals: Vec::new(),
            key: None,
            base: run.scope.base.map(|base| base.commit),
            dirty: run.scope.head.dirty,
            change: run.scope.change.clone(),
            commits: run.keys.commits,
            paths: run.scope.paths.clone(),
            excluded: run.coverage.excluded.clone(),
            gaps: Vec::new(),
            finding_count: run.findings,
            suppressed_count: run.suppressed,
            trigger: run.trigger,
            started: run.started,
            milliseconds: run.milliseconds,
            usage: run.usage,
            policy_key: run.keys.policy,
            snapshot_key: run.keys.snapshot,
            diff_key: run.keys.diff,
            settings: run.settings.clone(),
            log: None,
            cancelled_for: None,
        })
    }
}
