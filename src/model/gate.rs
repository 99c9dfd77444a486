//! What the gate says of a change. The JSON of these is part of the contract.

use schemars::JsonSchema;
use serde::Serialize;

use super::listing::first_of_each_group;
use super::{CommitId, ListedThread, RepoPath, ReviewerName, Severity, ThreadId, words};

words! {
    GateVerdict, "a verdict of the gate" {
        Passed = "passed",
        Blocked = "blocked",
        NotReviewed = "not-reviewed",
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Gate {
    pub verdict: GateVerdict,
    pub commit: Option<CommitId>,
    /// `None` on the default branch.
    pub base: Option<CommitId>,
    pub fail_on: Severity,
    pub blockers: Vec<ListedThread>,
    /// The threads that would block, had somebody not set them aside.
    pub waivers: Vec<Waiver>,
    /// The threads that the change resolved.
    pub fixed: Vec<ListedThread>,
    /// Why the change does not count as reviewed.
    pub shortfalls: Vec<Shortfall>,
    /// What is amiss, but does not decide the verdict.
    pub warnings: Vec<String>,
}

impl Gate {
    /// What holds until something shows otherwise.
    pub fn not_reviewed(commit: Option<CommitId>, fail_on: Severity) -> Self {
        let (blockers, waivers, fixed, shortfalls, warnings) = Default::default();
        Self {
            verdict: GateVerdict::NotReviewed,
            commit,
            base: None,
            fail_on,
            blockers,
            waivers,
            fixed,
            shortfalls,
            warnings,
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Shortfall {
    pub reviewer: Option<ReviewerName>,
    pub message: String,
    /// What to do about it.
    pub hint: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Waiver {
    pub thread: ThreadId,
    pub kind: WaiverKind,
    pub by: String,
    pub reason: String,
    pub reviewer: ReviewerName,
    pub severity: Severity,
    pub title: String,
    pub path: Option<RepoPath>,
    pub line: Option<u32>,
    /// Other reviewers' threads on the same defect, which were waived in the same words.
    pub also: Vec<ThreadId>,
}

/// One row for each defect: the first of its waivers, which names the others in `also`.
pub fn waived_defects(waivers: &[Waiver]) -> Vec<&Waiver> {
    first_of_each_group(waivers, |it| (it.thread, &it.also)).collect()
}

words! {
    WaiverKind, "a kind of waiver" {
        FalsePositive = "false-positive",
        AcceptedRisk = "accepted-risk",
        Duplicate = "duplicate",
        Deferred = "deferred",
        /// Called fixed by hand, which no reviewer has confirmed.
        Fixed = "fixed",
        Suppressed = "suppressed",
        /// Linked by hand to a thread of the backlog.
        Linked = "linked",
    }
}
