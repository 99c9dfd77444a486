//! What people and agents append: decisions, corrections, and a reviewer's change of name.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FindingRef, RecordId, ReviewerName, Severity, ShortHash, ThreadId, is_default, words};

words! {
    DecisionKind, "a decision" {
        Confirmed = "confirmed",
        FalsePositive = "false-positive",
        AcceptedRisk = "accepted-risk",
        Deferred = "deferred",
        Duplicate = "duplicate",
        Fixed = "fixed",
        Reopened = "reopened",
    }
}

impl DecisionKind {
    /// Whether it takes a thread off the list.
    pub fn waives(self) -> bool {
        !matches!(self, Self::Confirmed | Self::Reopened)
    }
}

words! {
    Role, "a role" {
        Person = "person",
        Agent = "agent",
    }
}

/// Who wrote a record. This is attribution, not authentication.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Actor {
    pub name: String,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    pub actor: Actor,
    /// For display only.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// The command on a pull request that it was read from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub comment: Option<Box<super::CommentRef>>,
    pub decision: DecisionKind,
    /// What a `duplicate` is a duplicate of.
    #[serde(default, skip_serializing_if = "is_default")]
    pub duplicate_of: Option<FindingRef>,
    pub finding: FindingRef,
    pub reason: String,
    /// The finding's severity and its thread's substance: what the decision was about.
    pub severity: Severity,
    #[serde(rename = "substance")]
    pub code_hash: ShortHash,
    #[serde(default, skip_serializing_if = "is_default")]
    pub supersedes: Vec<RecordId>,
    pub thread: ThreadId,
    /// When a deferral ends.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>")]
    pub until: Option<Timestamp>,
}

impl Decision {
    pub fn has_ended(&self, now: Timestamp) -> bool {
        self.until.is_some_and(|until| until <= now)
    }
}

/// A `link` or an `unlink`. The judgment that it causes names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Correction {
    pub actor: Actor,
    #[schemars(with = "String")]
    pub at: Timestamp,
    pub finding: FindingRef,
    /// The finding that it is the same as. `None` takes it out of its thread.
    pub link_to: Option<FindingRef>,
    pub reason: String,
}

/// The threads of one reviewer pass to another name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rename {
    pub from: ReviewerName,
    /// Earlier renames of either name, which no longer hold where they disagree with this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub supersedes: Vec<RecordId>,
    pub to: ReviewerName,
}

/// A record, with the id that it is stored under.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Stored<T> {
    pub id: RecordId,
    #[serde(flatten)]
    pub record: T,
}

impl<T> std::ops::Deref for Stored<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.record
    }
}
