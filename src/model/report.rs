//! What a reviewer said, in one form for every format. Not yet anchored or redacted.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    OutputCaps, RepoPath, ReviewerKind, Run, RunId, Severity, ShortHash, Span, Usage, is_default,
    words,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// What the format implies: the native report is sampled, and the others are exhaustive.
    pub kind: ReviewerKind,
    pub tool: Option<Tool>,
    pub findings: Vec<Reported>,
    pub verdicts: Vec<Verdict>,
    /// The files or folders that it says it examined.
    pub covered: Option<Vec<RepoPath>>,
    /// What it says it could not examine. Any gap makes the run partial.
    pub gaps: Vec<Gap>,
    pub limits: ReportLimits,
    /// The commits that it says it is about, as it spells them.
    pub commits: Vec<String>,
    pub usage: Usage,
    /// Present if only some files were checked, because an earlier run speaks for the rest.
    pub unchanged: Option<Unchanged>,
    /// Present if a later run in the same state may take over what this says of unchanged files.
    pub state: Option<ShortHash>,
}

/// In all but the `checked` files, a report's findings are those of the run `since`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unchanged {
    pub since: RunId,
    pub checked: BTreeSet<RepoPath>,
}

/// A stored run whose report had a `state`.
pub struct EarlierRun {
    pub run: Run,
    pub state: ShortHash,
}

/// Why a finding may be missing from a file that was examined.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReportLimits {
    /// The rules that it says it ran.
    pub rules: Option<BTreeSet<String>>,
    pub caps: Option<OutputCaps>,
}

impl Report {
    pub fn empty(kind: ReviewerKind) -> Self {
        Self {
            kind,
            tool: None,
            findings: Vec::new(),
            verdicts: Vec::new(),
            covered: None,
            gaps: Vec::new(),
            limits: ReportLimits::default(),
            commits: Vec::new(),
            usage: Usage::default(),
            unchanged: None,
            state: None,
        }
    }

    /// Takes in what the same tool said of other files.
    pub fn append(&mut self, mut other: Self) {
        self.findings.append(&mut other.findings);
        self.gaps.append(&mut other.gaps);
        if let Some(covered) = other.covered {
            self.covered.get_or_insert_default().extend(covered);
        }
        if let Some(rules) = other.limits.rules {
            self.limits.rules.get_or_insert_default().extend(rules);
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tool {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reported {
    /// Never empty: a finding that has only a body takes its title from that.
    pub title: String,
    pub body: String,
    pub severity: Severity,
    pub path: Option<RepoPath>,
    pub span: Option<Span>,
    pub rule: Option<String>,
    pub quote: Option<String>,
    pub comment: Option<Box<super::CommentRef>>,
    pub fingerprint: Option<ShortHash>,
    pub same_as: Option<String>,
    pub suppressed: Option<String>,
    pub edits: Vec<super::Replacement>,
}

impl Reported {
    pub fn new(title: impl Into<String>, severity: Severity) -> Self {
        Self {
            title: title.into(),
            body: String::new(),
            severity,
            path: None,
            span: None,
            rule: None,
            quote: None,
            comment: None,
            fingerprint: None,
            same_as: None,
            suppressed: None,
            edits: Vec::new(),
        }
    }
}

/// Something that a run did not examine.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    /// `None` if it is not known which files were missed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub path: Option<RepoPath>,
    pub why: String,
}

words! {
    VerdictKind, "a verdict" {
        Fixed = "fixed",
        Present = "present",
        Unsure = "unsure",
    }
}

/// A reviewer's word on a thread that it was shown.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Verdict {
    /// A thread's id, or a prefix of it.
    pub thread: String,
    pub verdict: VerdictKind,
    pub reason: String,
    pub path: Option<RepoPath>,
    pub quote: Option<String>,
}
