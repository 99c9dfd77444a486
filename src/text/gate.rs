//! What the gate says when a change does not count as reviewed, or was judged with a doubt.

use super::{Hinted, counted};
use crate::model::{NoBase, ReviewerName, RunId, Shortfall, WaiveRule};

impl Hinted {
    pub fn too_shallow(missing: &str) -> Self {
        Self {
            message: format!(
                "this clone is too shallow to hold {missing}, so what changed is unknown"
            ),
            hint: "deepen it with `git fetch --deepen=100` or `git fetch --unshallow`".into(),
        }
    }
}

impl Shortfall {
    pub fn general(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { reviewer: None, message: message.into(), hint: hint.into() }
    }

    pub fn no_base(NoBase { named, is_too_shallow }: &NoBase) -> Self {
        let message = format!(
            "cannot find where this change left {}",
            named.as_deref().unwrap_or("the default branch")
        );
        Self::general(
            message,
            match is_too_shallow {
                true => "fetch the base branch and deepen this clone: git fetch --unshallow",
                false => {
                    "give --base REV, or name it for good: git config review.defaultBranch NAME"
                }
            },
        )
    }

    pub fn uncovered(reviewer: &ReviewerName, commits: usize, hint: String) -> Self {
        let message = format!("{reviewer} has not reviewed {}", counted(commits, "commit"));
        Self { reviewer: Some(reviewer.clone()), message, hint }
    }

    pub fn unmeasured(reviewer: &ReviewerName, threads: usize, hint: String) -> Self {
        let message = format!(
            "{reviewer} has not run on the base, so it is unknown whether this change caused {}",
            counted(threads, "thread")
        );
        Self { reviewer: Some(reviewer.clone()), message, hint }
    }

    pub fn overruled(reviewer: &ReviewerName, hint: String) -> Self {
        let message = format!(
            "the findings of {reviewer} come from another version of it, or from other settings"
        );
        Self { reviewer: Some(reviewer.clone()), message, hint }
    }

    pub fn findings_missing(run: RunId) -> Self {
        Self::general(
            format!("the findings of run {} are missing", run.short()),
            "git review doctor",
        )
    }
}

pub fn judged_by_lines(reviewer: &ReviewerName, threads: usize) -> String {
    format!(
        "{reviewer} has no report of the base, so {} counted as backlog only for being on lines that this change did not write",
        counted(threads, "thread")
    )
}

pub fn not_required(reviewer: &ReviewerName) -> String {
    format!(
        "{reviewer} has reviewed earlier commits but not this one, and is not required here (git review reviewers)"
    )
}

/// Who may waive.
impl std::fmt::Display for WaiveRule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Anyone => f.write_str("anybody"),
            Self::NotAuthor => f.write_str("somebody with write access, other than the author,"),
            Self::Logins(logins) if logins.is_empty() => f.write_str("anybody who may waive"),
            Self::Logins(logins) => f.write_str(&logins.join(" or ")),
        }
    }
}
