//! One review of one scope by one reviewer under one policy.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    CommitId, Gap, Key, RepoPath, ReviewerName, RunId, ShortHash, Tool, TreeId, is_default, words,
};

words! {
    ReviewerKind, "a kind of reviewer" {
        /// The same input gives the same output, so silence means something.
        Exhaustive = "exhaustive",
        /// A model or a person: silence proves nothing.
        Sampled = "sampled",
    }
}

/// The code at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Snapshot {
    /// For uncommitted work, the commit that it lies on.
    pub commit: CommitId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub dirty: bool,
    pub tree: TreeId,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Scope {
    /// `None` reviews the whole tree.
    pub base: Option<Snapshot>,
    /// The branch or pull request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub change: Option<String>,
    pub head: Snapshot,
    /// The paths that differ between base and head. Empty for the whole tree.
    #[serde(default, skip_serializing_if = "is_default")]
    pub paths: Vec<RepoPath>,
}

/// What makes two runs the same work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Keys {
    pub policy: Key,
    /// The policy and the head tree. For an import also the report, so that only the same report
    /// is a duplicate.
    pub snapshot: Key,
    /// The policy, and the scope's paths, modes and pairs of blobs.
    pub diff: Key,
    /// The diff and patch keys of the changes that a sampled run vouches for: its scope, and
    /// its branch so far. They hold no policy, so that a clone which does not
    /// know the reviewer's settings can still find them, and they count only together with it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub changes: Vec<Key>,
    /// How many commits the scope spans.
    #[serde(default, skip_serializing_if = "is_default")]
    pub commits: u32,
    /// An exhaustive reviewer's version and the settings that it read from outside the tree.
    #[serde(default, skip_serializing_if = "is_default")]
    pub setup: Option<ShortHash>,
}

impl Keys {
    /// The keys of a run at `tree`, whose scope has the diff key `diff`.
    pub fn new(policy: Key, tree: TreeId, diff: Key) -> Self {
        let snapshot = Key::of([policy.as_ref(), tree.as_ref()]);
        Self {
            policy,
            snapshot,
            diff: Key::of([policy, diff]),
            changes: Vec::new(),
            commits: 0,
            setup: None,
        }
    }
}

/// A run that has ended. One that has not is a `Run<()>`, kept in a local file and not a record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Run<E = Ending> {
    pub id: RunId,
    pub reviewer: ReviewerName,
    pub reviewer_kind: ReviewerKind,
    pub trigger: Trigger,
    pub scope: Scope,
    pub keys: Keys,
    pub ending: E,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool: Option<Tool>,
    /// Where the reviewer's settings came from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub settings: Option<String>,
    /// For display and budgets only.
    #[schemars(with = "String")]
    pub started: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub milliseconds: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Usage,
    /// How many findings it reported.
    #[serde(default, skip_serializing_if = "is_default")]
    pub findings: u32,
    /// How many of those the reviewer itself marked as suppressed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub suppressed: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub coverage: Coverage,
}

impl<E> Run<E> {
    pub fn with_ending<N>(self, ending: N) -> Run<N> {
        let Self {
            id,
            reviewer,
            reviewer_kind,
            trigger,
            scope,
            keys,
            tool,
            settings,
            started,
            milliseconds,
            usage,
            findings,
            suppressed,
            coverage,
            ..
        } = self;
        Run {
            id,
            reviewer,
            reviewer_kind,
            trigger,
            scope,
            keys,
            ending,
            tool,
            settings,
            started,
            milliseconds,
            usage,
            findings,
            suppressed,
            coverage,
        }
    }

    /// The milliseconds from its start to `now`.
    pub fn age(&self, now: Timestamp) -> u64 {
        now.duration_since(self.started).as_millis().try_into().unwrap_or(0)
    }

    /// Whether the same program ran under the same settings, as far as the two runs tell.
    pub fn has_setup_of<O>(&self, other: &Run<O>) -> bool {
        let version = |tool: &Option<Tool>| tool.as_ref().and_then(|it| it.version.clone());
        (self.keys.policy, self.keys.setup) == (other.keys.policy, other.keys.setup)
            && (self.keys.setup.is_some() || version(&self.tool) == version(&other.tool))
    }
}

impl Run {
    /// The names of the tools behind it. Those of a combined report are listed in its version.
    pub fn tools(&self) -> String {
        match &self.tool {
            Some(tool) => format!("{} {}", tool.name, tool.version.as_deref().unwrap_or_default()),
            None => self.reviewer.to_string(),
        }
    }

    /// What its threads keep of it. It also changes with settings that the reviewed tree holds.
    pub fn setup_hash(&self) -> ShortHash {
        let version = self.tool.as_ref().and_then(|tool| tool.version.as_deref());
        let parts = [self.keys.policy.as_ref(), version.unwrap_or_default().as_bytes()];
        ShortHash::of(parts.into_iter().chain(self.keys.setup.iter().map(AsRef::as_ref)))
    }

    /// Whether an exhaustive reviewer's threads after it are all that the reviewer finds in the tree.
    pub fn lists_whole_tree(&self) -> bool {
        let Coverage { whole, declared, gaps, .. } = &self.coverage;
        let is_unlimited =
            self.scope.base.is_none() || self.trigger == Trigger::Import && !declared;
        // A report that is imported a second time is read again, and says as much as it did.
        let has_report = self.ending.outcome().is_some()
            || self.trigger == Trigger::Import && !self.ending.originals().is_empty();
        self.reviewer_kind == ReviewerKind::Exhaustive
            && (*whole || is_unlimited && has_report)
            && gaps.iter().all(|gap| gap.path.is_some())
    }

    /// Whether the same reviewer did the same work to the same end, though its findings may differ.
    pub fn repeats(&self, other: &Self) -> bool {
        fn work(run: &Run) -> impl PartialEq {
            let Run { reviewer, reviewer_kind, trigger, scope, keys, ending, tool, .. } = run;
            let Coverage { declared, gaps, whole, .. } = &run.coverage;
            let setup = (reviewer, reviewer_kind, tool, keys.policy, keys.setup);
            (setup, trigger, scope, ending, declared, gaps, whole, run.findings > 0)
        }
        work(self) == work(other)
    }

    /// Whether it started a reviewer, or brought its report.
    pub fn was_called(&self) -> bool {
        match self.ending {
            Ending::Skipped { .. } => false,
            Ending::Lost => true,
            _ => self.milliseconds > 0 || self.trigger == Trigger::Import,
        }
    }

    /// Every key by which the index finds this run.
    pub fn lookup_keys(&self) -> Vec<Key> {
        let duplicated = self.ending.originals().iter().map(|&id| Self::duplicates_key(id));
        self.keys.changes.iter().copied().chain(duplicated).chain([self.keys.snapshot]).collect()
    }

    /// The key that finds the skipped runs which name `original`.
    pub fn duplicates_key(original: RunId) -> Key {
        Key::of([b"duplicates", original.as_ref()])
    }
}

words! {
    Trigger, "a trigger" {
        Hook = "hook",
        Request = "request",
        Import = "import",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum Ending {
    Completed {
        outcome: Outcome,
    },
    Failed {
        cause: String,
    },
    Cancelled {
        reason: CancelReason,
        #[serde(default, skip_serializing_if = "is_default")]
        note: Option<String>,
    },
    Lost,
    /// It has no outcome of its own, and counts exactly when all of its originals do.
    Skipped {
        key: Key,
        /// Never empty. The one that reaches furthest comes first.
        originals: Vec<RunId>,
    },
}

impl Ending {
    pub fn status(&self) -> Status {
        match self {
            Self::Completed { .. } => Status::Completed,
            Self::Failed { .. } => Status::Failed,
            Self::Cancelled { .. } => Status::Cancelled,
            Self::Lost => Status::Lost,
            Self::Skipped { .. } => Status::Skipped,
        }
    }

    pub fn outcome(&self) -> Option<Outcome> {
        match self {
            Self::Completed { outcome } => Some(*outcome),
            _ => None,
        }
    }

    /// Whether the run itself covered all of its scope.
    pub fn is_complete(&self) -> bool {
        self.outcome().is_some_and(|outcome| outcome != Outcome::Partial)
    }

    pub fn is_over_budget(&self) -> bool {
        matches!(self, Self::Cancelled { reason: CancelReason::BudgetExhausted, .. })
    }

    /// Empty unless the run was skipped.
    pub fn originals(&self) -> &[RunId] {
        match self {
            Self::Skipped { originals, .. } => originals,
            _ => &[],
        }
    }
}

words! {
    Status, "a status" {
        Pending = "pending",
        Reviewing = "reviewing",
        Completed = "completed",
        Failed = "failed",
        Cancelled = "cancelled",
        Lost = "lost",
        Skipped = "skipped",
    }
}

words! {
    Outcome, "an outcome" {
        Clean = "clean",
        Findings = "findings",
        Partial = "partial",
        NothingToReview = "nothing-to-review",
    }
}

words! {
    Freshness, "a freshness" {
        Current = "current",
        Behind = "behind",
        Superseded = "superseded",
        Obsolete = "obsolete",
        Inactive = "inactive",
    }
}

words! {
    CancelReason, "a reason to cancel" {
        UserStop = "user-stop",
        Duplicate = "duplicate",
        Superseded = "superseded",
        Obsolete = "obsolete",
        ProcessLost = "process-lost",
        BudgetExhausted = "budget-exhausted",
        Inactive = "inactive",
    }
}

/// `None` is unknown, which is not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    /// Millionths of a US dollar.
    #[serde(skip_serializing_if = "is_default")]
    pub cost_micros: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub output_tokens: Option<u64>,
}

/// What a run really examined.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Coverage {
    /// Whether the reviewer named the files itself. If not, it covers those that it reported on
    /// and those that changed.
    #[serde(skip_serializing_if = "is_default")]
    pub declared: bool,
    /// Changed files that it did not examine and was not meant to: lock files, other languages.
    #[serde(skip_serializing_if = "is_default")]
    pub excluded: Vec<RepoPath>,
    /// How many files or folders it covers.
    #[serde(skip_serializing_if = "is_default")]
    pub files: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub gaps: Vec<Gap>,
    /// Whether it is known to speak for the whole tree, whatever its scope.
    #[serde(skip_serializing_if = "is_default")]
    pub whole: bool,
}
