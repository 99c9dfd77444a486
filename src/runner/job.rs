//! A run that has not ended.

use std::ffi::OsString;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{CommitId, Reviewer, Run, Snapshot, Status, Trigger};

/// What was asked for. The scope follows from it only when the run starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    pub reviewer: Reviewer,
    pub goal: Goal,
    pub head: Snapshot,
    pub change: Option<String>,
    pub force: bool,
    pub trigger: Trigger,
    pub asked: Timestamp,
    /// The work tree that it came from.
    pub dir: OsString,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Goal {
    /// What is not yet covered of a branch's own commits.
    Unreviewed {
        branch: Option<String>,
    },
    /// What is not yet covered of the commits after this one.
    Since(CommitId),
    /// All commits after this one, unless all are covered.
    Range(CommitId),
    Tree,
}

impl Order {
    pub fn is_from_hook(&self) -> bool {
        self.trigger == Trigger::Hook
    }

    /// Whether a run that is pending for `self` can serve `newer` as well.
    pub fn absorbs(&self, newer: &Self) -> bool {
        let same_goal = self.reviewer.name == newer.reviewer.name && self.goal == newer.goal;
        let same_branch = self.goal != Goal::Unreviewed { branch: None } || self.dir == newer.dir;
        let same_work = (self.head, self.force, &self.change, self.reviewer.policy())
            == (newer.head, newer.force, &newer.change, newer.reviewer.policy());
        same_goal && (same_work || self.is_from_hook() && same_branch)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub order: Order,
    /// The record that it leaves if nothing more is heard of it.
    pub run: Run,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// It has claimed nothing yet, so no other run may count on it.
    Pending {
        /// `None` once somebody waits for it.
        quiet_since: Option<Timestamp>,
    },
    Reviewing,
    /// A duplicate that is recorded when its originals have ended. It needs no worker.
    Following,
}

impl Job {
    pub fn is_pending(&self) -> bool {
        matches!(self.stage, Stage::Pending { .. })
    }

    pub fn status(&self) -> Status {
        match self.stage {
            Stage::Pending { .. } => Status::Pending,
            Stage::Reviewing => Status::Reviewing,
            Stage::Following => Status::Skipped,
        }
    }
}
