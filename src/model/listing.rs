//! Threads and entries as every face and export shows them. Their JSON is part of the contract.

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Candidate, CommitId, Decision, Evidence, Excerpt, FindingId, FindingRef, RecordId, RepoPath,
    ReviewerName, RunId, Severity, State, Stored, ThreadId, is_default,
};

/// A thread at its latest sighting, with its place mapped to the commit that was asked about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ListedThread {
    pub thread: ThreadId,
    pub run: RunId,
    pub finding: FindingId,
    pub state: State,
    pub severity: Severity,
    pub title: String,
    pub path: Option<RepoPath>,
    pub line: Option<u32>,
    pub end_line: Option<u32>,
    pub column: Option<u32>,
    pub end_column: Option<u32>,
    pub reviewer: ReviewerName,
    pub rule: Option<String>,
    pub body: String,
    /// The enclosing function or type.
    pub scope: Option<String>,
    pub excerpt: Option<Excerpt>,
    /// Whether its file was there when it was reported.
    pub anchored: bool,
    pub inherited: bool,
    /// Whether this run was the first to report it.
    pub first_sighting: bool,
    /// Whether an agent's decision on it waits for a person.
    pub needs_person: bool,
    /// The decisions that nothing supersedes.
    #[serde(skip_serializing_if = "is_default")]
    pub decisions: Vec<Stored<Decision>>,
    /// Why it is contested.
    #[serde(skip_serializing_if = "is_default")]
    pub grounds: Option<String>,
    /// Other ids of this thread.
    #[serde(skip_serializing_if = "is_default")]
    pub aliases: Vec<ThreadId>,
    /// The threads that an uncertain one may be.
    #[serde(skip_serializing_if = "is_default")]
    pub rivals: Vec<ThreadId>,
    /// Other reviewers' threads on the same defect.
    #[serde(skip_serializing_if = "is_default")]
    pub also: Vec<ThreadId>,
}

impl ListedThread {
    pub fn address(&self) -> FindingRef {
        FindingRef { run: self.run, finding: self.finding }
    }
}

/// One entry of a judgment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ListedEntry {
    pub relation: &'static str,
    pub thread: ThreadId,
    pub prior: Option<FindingRef>,
    pub current: Option<FindingRef>,
    pub evidence: Vec<Evidence>,
    /// Present exactly when the relation is `uncertain`.
    #[serde(skip_serializing_if = "is_default")]
    pub candidates: Option<Vec<Candidate>>,
    #[serde(skip_serializing_if = "is_default")]
    pub before: Option<ListedSide>,
    #[serde(skip_serializing_if = "is_default")]
    pub after: Option<ListedSide>,
    /// The reviewer's verdict: its reason and quotation.
    #[serde(skip_serializing_if = "is_default")]
    pub remark: Option<String>,
    /// The decisions that it weighed.
    #[serde(skip_serializing_if = "is_default")]
    pub decisions: Vec<RecordId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ListedSide {
    pub title: String,
    pub path: Option<RepoPath>,
    pub line: Option<u32>,
    pub excerpt: Option<Excerpt>,
}

/// One step in a thread's history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ListedEvent {
    pub judgment: RecordId,
    pub commit: CommitId,
    #[serde(flatten)]
    pub entry: ListedEntry,
}

/// A thread with all that is known of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ThreadDetail {
    #[serde(flatten)]
    pub listed: ListedThread,
    /// Oldest first.
    pub history: Vec<ListedEvent>,
    /// Decisions that later ones have replaced.
    pub superseded_decisions: Vec<Stored<Decision>>,
}
