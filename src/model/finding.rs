//! One claim in one run: what it says, and where.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BlobId, FindingRef, RepoPath, Text, is_default, words};

words! {
    Severity, "a severity" {
        Info = "info",
        Low = "low",
        Medium = "medium",
        High = "high",
        Critical = "critical",
    }
}

/// Everything about a finding that is free text or code. Secrets are already redacted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Claim {
    #[serde(skip_serializing_if = "is_default")]
    pub body: String,
    /// The comment on a pull request that it was read from.
    #[serde(skip_serializing_if = "is_default")]
    pub comment: Option<Box<super::CommentRef>>,
    /// The fix that the reviewer offers.
    #[serde(skip_serializing_if = "is_default")]
    pub edits: Vec<super::SuggestedEdit>,
    #[serde(skip_serializing_if = "is_default")]
    pub excerpt: Option<Excerpt>,
    /// A hash of the tool's own fingerprints for this finding.
    #[serde(skip_serializing_if = "is_default")]
    pub fingerprint: Option<super::ShortHash>,
    /// The code that the reviewer said it meant.
    #[serde(skip_serializing_if = "is_default")]
    pub quote: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub rule: Option<String>,
    /// The enclosing function or type.
    #[serde(skip_serializing_if = "is_default")]
    pub scope: Option<String>,
    /// Why the reviewer's own filter silenced it.
    #[serde(skip_serializing_if = "is_default")]
    pub suppressed: Option<String>,
    pub title: String,
}

/// A few lines of the code that a finding is about. It has no position, so it survives a shift.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    /// How many of the lines come before the finding's first.
    pub lead: u32,
    /// The lines, joined by `\n`.
    pub lines: String,
    /// Whether a secret was taken out of them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub redacted: bool,
}

/// Lines and columns count from 1. `end_line` is inclusive and `end_column` is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    pub line: u32,
    /// In characters, as far as the tool keeps to that.
    pub column: Option<u32>,
    pub end_line: u32,
    pub end_column: Option<u32>,
}

impl Span {
    pub fn lines(line: u32, end_line: u32) -> Self {
        Self { line, column: None, end_line: end_line.max(line), end_column: None }
    }
}

/// The version of the file that a place's lines count in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Source {
    /// The snapshot had no such file: the finding is unanchored.
    Missing,
    Blob(BlobId),
    /// The file holds a secret, which its hash could give away.
    Withheld,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    pub path: RepoPath,
    pub source: Source,
    /// `None` for a finding about the whole file.
    pub span: Option<Span>,
}

impl Place {
    pub fn line(&self) -> Option<u32> {
        self.span.map(|span| span.line)
    }
}

/// A reported finding once it is anchored and redacted, ready to be judged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub address: FindingRef,
    pub text: Text,
    pub severity: Severity,
    pub place: Option<Place>,
    /// The thread that the reviewer says this is: an id or a prefix of one.
    pub same_as: Option<String>,
}
