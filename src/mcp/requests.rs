//! The tools' arguments. Their comments are what the model reads.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::{DecisionKind, ReviewerName, Severity};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Review {
    /// By default, whatever is unreviewed up to HEAD.
    pub scope: Option<Scope>,
    /// One commit, or a range A..B, in place of `scope`.
    pub commit: Option<String>,
    /// By default, all that are set up.
    pub reviewer: Option<ReviewerName>,
}

/// `branch` is the whole current branch, `dirty` all uncommitted work, and `staged` the index.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Unreviewed,
    Branch,
    Dirty,
    Staged,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// The run's id. By default, all runs.
    pub run: Option<String>,
    /// 45 by default, and at most 600. The run goes on when this passes.
    pub timeout_seconds: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cancel {
    /// The run's id.
    pub run: String,
    pub reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Findings {
    /// List what this run reported. By default, what is active at HEAD.
    pub run: Option<String>,
    /// Dismissed, deferred, suppressed and resolved threads too.
    #[serde(default)]
    pub all: bool,
    /// A file or folder, from the top of the repository.
    pub path: Option<String>,
    /// This severity and above.
    pub severity: Option<Severity>,
    /// The `next_offset` of the page before.
    #[serde(default)]
    pub offset: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Show {
    /// The run's id. By default, the latest run.
    pub run: Option<String>,
    /// A finding of that run, such as F3.
    pub finding: Option<String>,
    /// A thread's id, in place of `run` and `finding`.
    pub thread: Option<String>,
    /// The `next_offset` of the page before.
    #[serde(default)]
    pub offset: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Add {
    /// The id of the run that it belongs to. There is no default.
    pub run: String,
    pub title: String,
    #[serde(default)]
    pub body: String,
    /// From the top of the repository.
    pub path: Option<String>,
    pub line: Option<u32>,
    /// `medium` by default.
    pub severity: Option<Severity>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decide {
    /// The id of the run in which you read the finding. There is no default: every run has an F1.
    pub run: String,
    /// Such as F3.
    pub finding: String,
    pub decision: DecisionKind,
    /// Why, for the person who will read it.
    pub reason: String,
    /// For `duplicate`: the original, as RUN/F1.
    pub of: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reconcile {
    /// The run's id. By default, the latest run.
    pub run: Option<String>,
    /// The `next_offset` of the page before.
    #[serde(default)]
    pub offset: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// By default, the fork point from the default branch.
    pub base: Option<String>,
    /// The least severity that blocks.
    pub fail_on: Option<Severity>,
    /// The `next_offset` of the page before.
    #[serde(default)]
    pub offset: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// A thread's id, or RUN/F3.
    pub thread: String,
    /// A few plain sentences.
    pub text: String,
}
