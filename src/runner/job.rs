//! A run that has not ended.

use std::ffi::OsString;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::history::{LiveRun, Standard, Whose, keys};
use crate::model::{
    Change, CommitId, Key, Reviewer, Run, RunId, Scope, ShortHash, Snapshot, Trigger,
};
use crate::reviewers;
use crate::workspace::Workspace;

/// What was asked for. The scope follows from it only when the run starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobRequest {
    pub reviewer: Reviewer,
    pub setup: Option<ShortHash>,
    pub goal: Goal,
    pub change: Change,
    pub force: bool,
    pub trigger: Trigger,
    pub asked: Timestamp,
    /// Who rechecks threads after the run, for all but agents and endpoints.
    #[serde(default)]
    pub judge: Option<Box<Reviewer>>,
    /// The pull request's title.
    #[serde(default)]
    pub title: Option<String>,
    /// The work tree that it came from.
    pub dir: OsString,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Goal {
    /// What is not yet covered of the change's commits.
    Unreviewed,
    /// All commits after this one, unless all are covered.
    Range(CommitId),
    Tree,
}

impl JobRequest {
    pub fn new(
        ws: &Workspace,
        reviewer: Reviewer,
        goal: Goal,
        change: Change,
        trigger: Trigger,
        asked: Timestamp,
    ) -> Result<Self> {
        let (setup, dir) = (reviewers::setup(&ws.repo, &reviewer)?, ws.repo.home_dir().into());
        // A judge that cannot be started is among the settings' warnings, and holds up no review.
        let judge = ws.settings()?.judge().ok().flatten().cloned().map(Box::new);
        Ok(Self {
            judge,
            title: None,
            reviewer,
            setup,
            goal,
            change,
            force: false,
            trigger,
            asked,
            dir,
        })
    }

    pub fn is_from_hook(&self) -> bool {
        self.trigger == Trigger::Hook
    }

    /// Whether a run that is pending for `self` can serve `newer` as well.
    pub(super) fn absorbs(&self, newer: &Self) -> bool {
        let same_goal = (&self.reviewer.name, self.goal, &self.change.name)
            == (&newer.reviewer.name, newer.goal, &newer.change.name);
        let same_branch = self.change.name.is_some() || self.dir == newer.dir;
        let same_work = (&self.change, self.force, self.setup, self.reviewer.policy())
            == (&newer.change, newer.force, newer.setup, newer.reviewer.policy());
        same_goal && (same_work || self.is_from_hook() && same_branch)
    }

    /// The runs that can stand in for its own.
    pub(super) fn whose(&self, ws: &Workspace) -> Result<Whose> {
        Whose::of(ws, &self.reviewer, self.setup, Standard::Reuse)
    }

    /// The run that reviews `change` from `base`.
    pub(super) fn new_run(
        &self,
        ws: &Workspace,
        change: &Change,
        base: Option<Snapshot>,
    ) -> Result<Run<()>> {
        let Self { reviewer, setup, trigger, .. } = self;
        let scope =
            Scope { base, change: change.name.clone(), head: change.head, paths: Vec::new() };
        // A new name must not look like new settings.
        let policy = reviewer.policy_as(&ws.names()?.first(&reviewer.name));
        let mut run = keys::new_run(ws, &reviewer.name, reviewer.kind, policy, scope, *trigger)?;
        (run.settings, run.keys.setup) = (Some(reviewer.source.clone()), *setup);
        Ok(run)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub request: JobRequest,
    pub run: Run<()>,
    pub stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// It has claimed nothing yet, so no other run may count on it.
    Pending {
        /// `None` once somebody waits for it.
        quiet_since: Option<Timestamp>,
    },
    Reviewing,
    /// A duplicate that is recorded when its originals have ended. It needs no worker.
    Following {
        key: Key,
        originals: Vec<RunId>,
    },
}

impl Job {
    pub fn is_pending(&self) -> bool {
        matches!(self.stage, Stage::Pending { .. })
    }

    pub fn originals(&self) -> &[RunId] {
        match &self.stage {
            Stage::Following { originals, .. } => originals,
            Stage::Pending { .. } | Stage::Reviewing => &[],
        }
    }

    pub(super) fn to_live_run(&self) -> LiveRun {
        LiveRun { run: self.run.clone(), originals: self.originals().to_vec() }
    }
}
