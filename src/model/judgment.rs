//! The stored account of how findings relate to the threads before them.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    CommitId, Evidence, FindingRef, Key, RecordId, RepoPath, ReviewerName, RunId, ShortHash,
    Snapshot, Text, Thread, ThreadId, is_default,
};

/// What a judgment is about and rests on. Its threads and entries are in records that it names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Judgment {
    /// The version of the matcher that made it.
    pub algorithm: u32,
    /// The judgments that it supersedes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub basis: Vec<RecordId>,
    pub cause: Cause,
    /// One more than the deepest judgment that it rests on.
    pub depth: u64,
    /// Judgments on other lines that it took threads from, without superseding them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub follows: Vec<RecordId>,
    pub lineage: Lineage,
    /// Judgments that it looked at and took nothing from. `sync` does not publish them with it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub passed_over: Vec<RecordId>,
    /// The judge's answers that it applies. Its cause is then `Join`, which every reader of format 1 knows.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recheck: Option<super::Recheck>,
    pub reviewer: ReviewerName,
    pub snapshot: Snapshot,
}

impl Judgment {
    /// Whether it follows from other judgments alone, so that every clone makes the same one.
    pub fn is_join(&self) -> bool {
        self.cause == Cause::Join && self.recheck.is_none()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Run(RunId),
    Addition(FindingRef),
    /// A decision that closes or reopens a thread.
    Decision(RecordId),
    /// A `link` or `unlink`, which names its correction record.
    Correction(RecordId),
    Join,
}

impl Cause {
    pub fn run(&self) -> Option<RunId> {
        if let Self::Run(run) = self { Some(*run) } else { None }
    }
}

/// How a later snapshot recognises this one as its predecessor, when ancestry does not tell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Lineage {
    /// Where its change started.
    #[serde(skip_serializing_if = "is_default")]
    pub base: Option<CommitId>,
    /// The branch or pull request.
    #[serde(skip_serializing_if = "is_default")]
    pub change: Option<String>,
    /// A key of the edits from the fork point to here, which a squash merge repeats.
    #[serde(skip_serializing_if = "is_default")]
    pub change_patch: Option<Key>,
    /// A key of the edits of this commit alone, which a cherry-pick repeats.
    #[serde(skip_serializing_if = "is_default")]
    pub commit_patch: Option<Key>,
    /// The commit's own date, in seconds. It only bounds a search.
    pub commit_time: i64,
    /// Hashes of the lines that its change wrote or removed and that a model's threads are about.
    /// They lead to it from a copy whose edits differ.
    #[serde(skip_serializing_if = "is_default")]
    pub lines: Vec<ShortHash>,
    /// The commits that this one was rewritten from.
    #[serde(skip_serializing_if = "is_default")]
    pub replaces: Vec<CommitId>,
}

/// What the matcher concludes: the entries, and the threads as they stand afterwards.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ruling {
    pub entries: Vec<Entry>,
    /// Every thread that it was given, resolved ones too, and the new ones.
    pub threads: Vec<Thread>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub thread: ThreadId,
    pub relation: Relation,
    pub evidence: Vec<Evidence>,
    /// `None` marks a routine entry (the same code again, say), which is stored in bulk and left
    /// out of its thread's history. The thread of a routine entry must not be resolved.
    pub detail: Option<Box<Detail>>,
}

/// What somebody who inspects a notable entry needs, when the old commit is gone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Detail {
    pub before: Option<View>,
    pub after: Option<View>,
    /// The reviewer's verdict: its reason as the title, and its quotation.
    pub remark: Option<Text>,
    pub candidates: Vec<Candidate>,
    /// The decisions that were weighed.
    pub decisions: Vec<RecordId>,
}

/// One side of an entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    pub path: Option<RepoPath>,
    pub line: Option<u32>,
    pub text: Text,
}

/// A possible partner of an uncertain finding or thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    #[serde(flatten)]
    pub finding: FindingRef,
    /// From 0 to 1000.
    pub score: u16,
}

/// `prior` is the thread's latest earlier sighting, and `current` a finding of the judged run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Relation {
    Continuing {
        current: FindingRef,
        prior: FindingRef,
    },
    New {
        current: FindingRef,
    },
    Recurred {
        current: FindingRef,
        prior: FindingRef,
    },
    UncertainCurrent {
        current: FindingRef,
    },
    UncertainPrior {
        prior: FindingRef,
    },
    Carried {
        prior: FindingRef,
    },
    /// No longer reported, because a comment or a filter silences it.
    Silenced {
        prior: FindingRef,
    },
    /// Reported, but marked as suppressed.
    Filtered {
        current: FindingRef,
        prior: Option<FindingRef>,
    },
    Resolved {
        prior: FindingRef,
    },
}

super::words! {
    /// What users see of a `Relation`.
    RelationKind, "a relation" {
        Carried = "carried",
        Continuing = "continuing",
        New = "new",
        Recurred = "recurred",
        Resolved = "resolved",
        Suppressed = "suppressed",
        Uncertain = "uncertain",
    }
}

impl Relation {
    pub fn kind(&self) -> RelationKind {
        match self {
            Self::Continuing { .. } => RelationKind::Continuing,
            Self::New { .. } => RelationKind::New,
            Self::Recurred { .. } => RelationKind::Recurred,
            Self::UncertainCurrent { .. } | Self::UncertainPrior { .. } => RelationKind::Uncertain,
            Self::Carried { .. } => RelationKind::Carried,
            Self::Silenced { .. } | Self::Filtered { .. } => RelationKind::Suppressed,
            Self::Resolved { .. } => RelationKind::Resolved,
        }
    }

    pub fn prior(&self) -> Option<FindingRef> {
        match *self {
            Self::Continuing { prior, .. }
            | Self::Recurred { prior, .. }
            | Self::UncertainPrior { prior }
            | Self::Carried { prior }
            | Self::Silenced { prior }
            | Self::Resolved { prior } => Some(prior),
            Self::Filtered { prior, .. } => prior,
            Self::New { .. } | Self::UncertainCurrent { .. } => None,
        }
    }

    pub fn current(&self) -> Option<FindingRef> {
        match *self {
            Self::Continuing { current, .. }
            | Self::New { current }
            | Self::Recurred { current, .. }
            | Self::UncertainCurrent { current }
            | Self::Filtered { current, .. } => Some(current),
            Self::UncertainPrior { .. }
            | Self::Carried { .. }
            | Self::Silenced { .. }
            | Self::Resolved { .. } => None,
        }
    }
}

impl Ruling {
    /// Takes threads out, with all that it says of them.
    pub fn forget(&mut self, is_unwanted: impl Fn(&Thread) -> bool) {
        let gone: BTreeSet<ThreadId> =
            self.threads.extract_if(.., |it| is_unwanted(it)).map(|it| it.id()).collect();
        self.entries.retain(|entry| !gone.contains(&entry.thread));
        for thread in &mut self.threads {
            thread.drop_rivals(|id| gone.contains(id));
        }
    }
}
