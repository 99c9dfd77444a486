//! Runs and reviewers as every face shows them. Their JSON is part of the contract.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Budget, CancelReason, CommitId, Freshness, Gap, Key, Outcome, RepoPath, ReviewerKind,
    ReviewerName, RunId, Status, Trigger, Usage, words,
};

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
    /// How many of those the reviewer itself marked as suppressed.
    pub suppressed_count: u32,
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
    #[serde(skip)]
    pub cancelled_for: Option<CancelReason>,
}

impl RunView {
    /// Whether its result no longer matters: its code has gone, or has another review.
    pub fn is_moot(&self) -> bool {
        let reasons = [CancelReason::Duplicate, CancelReason::Superseded, CancelReason::Obsolete];
        let is_stale = matches!(self.freshness, Freshness::Superseded | Freshness::Obsolete);
        !self.live && (is_stale || reasons.into_iter().any(|it| self.was_cancelled_for(it)))
    }

    pub fn was_cancelled_for(&self, reason: CancelReason) -> bool {
        self.cancelled_for == Some(reason)
    }
}

words! {
    ActivityState, "a reviewer's state" {
        Current = "current",
        Pending = "pending",
        Reviewing = "reviewing",
        Unreviewed = "unreviewed",
        Failed = "failed",
        Paused = "paused",
        OverBudget = "over-budget",
        Untrusted = "untrusted",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ReviewerActivity {
    pub reviewer: ReviewerName,
    pub state: ActivityState,
    /// How many of HEAD's commits no completed run covers.
    pub commits: usize,
    /// The run that is under way, or that fell short.
    pub run: Option<RunId>,
    pub detail: Option<String>,
    pub spent_today: Spend,
    pub budget: Budget,
    /// The way out.
    pub next: Option<String>,
}

impl ReviewerActivity {
    /// Whether it will not review HEAD until somebody acts.
    pub fn is_held_up(&self) -> bool {
        use ActivityState::{Failed, OverBudget, Paused};
        matches!(self.state, Failed | Paused | OverBudget)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Spend {
    pub runs: u64,
    pub tokens: Amount,
    /// Millionths of a US dollar.
    pub cost_micros: Amount,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Amount {
    /// The sum over the runs that reported it. `None` if there were runs, and none did.
    pub known: Option<u64>,
    /// How many runs did not report it.
    pub unknown_runs: u64,
    #[serde(skip)]
    pub largest: u64,
}
