//! The change under review, and how earlier reviews relate to it.

use serde::{Deserialize, Serialize};

use super::Snapshot;

/// Where the change under review starts and ends, and what it is called.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub head: Snapshot,
    /// The branch or pull request.
    pub name: Option<String>,
    pub start: Start,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Start {
    Base(Snapshot),
    /// It is the default branch itself, which has no base.
    DefaultBranch,
    Unknown(NoBase),
}

/// Why a change's base cannot be found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NoBase {
    /// What the user gave as the base, if anything.
    pub named: Option<String>,
    /// Whether more history could show it.
    pub is_too_shallow: bool,
}

impl Change {
    /// A commit by itself: no branch's name leads to earlier reviews of it.
    pub fn nameless(head: Snapshot) -> Self {
        Self { head, name: None, start: Start::DefaultBranch }
    }

    pub fn base(&self) -> Option<Snapshot> {
        match self.start {
            Start::Base(base) => Some(base),
            Start::DefaultBranch | Start::Unknown(_) => None,
        }
    }
}

/// How the code of an earlier judgment leads to ours, the surest way first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Ancestry {
    /// It is our commit, or an ancestor of it.
    Ancestor,
    /// It is an earlier state of our branch: amended, rebased, or not yet committed.
    Rewritten,
    /// One of our commits has its tree or repeats its edits: a squash, a cherry-pick, a revert.
    Copied,
    /// Our history gained a line that one of its threads is on, and nothing more is known.
    SharesLine,
}
