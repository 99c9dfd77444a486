//! Writes a commit's threads for other tools and for people.
//!
//! Each format says so in its own way when the commit is not reviewed, since an empty list would
//! read as a clean one.

mod annotations;
mod html;
pub mod markdown;
mod sarif;
#[cfg(test)]
mod tests;

use std::io::{self, Write};

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::model::{CommitId, Gate, ListedThread, Severity, ThreadId, Waiver, defects};
pub use annotations::{github, gitlab, lines, rdjson};
pub use html::{Counts, Page, ReviewerRow, Summary, html};
pub use markdown::markdown;
pub use sarif::sarif;

/// Stands for the whole repository where a format demands a file.
const NO_FILE: &str = ".";
const NOT_REVIEWED: &str = "not-reviewed";

/// Its own JSON is the `json` format.
#[derive(Clone, Debug, Serialize)]
pub struct Export {
    pub commit: Option<CommitId>,
    /// The branch or pull request.
    pub change: Option<String>,
    /// The options that narrowed the list, if any did.
    pub filter: Option<String>,
    /// Why the commit does not count as reviewed. Empty if it does.
    pub unreviewed: Vec<String>,
    /// The threads that fail the gate.
    pub blockers: Vec<ThreadId>,
    /// The threads that would, had somebody not set them aside.
    pub waivers: Vec<Waiver>,
    /// The threads that the change resolved.
    pub fixed: Vec<ListedThread>,
    pub threads: Vec<ListedThread>,
    /// The threads that their reviewer's latest run was the first to report.
    #[serde(skip)]
    pub new: FxHashSet<ThreadId>,
}

impl Export {
    pub fn of(gate: &Gate, change: Option<String>, threads: Vec<ListedThread>) -> Self {
        Self {
            commit: gate.commit,
            change,
            filter: None,
            unreviewed: gate.shortfalls.iter().map(|it| it.message.clone()).collect(),
            blockers: gate.blockers.iter().map(|thread| thread.thread).collect(),
            waivers: gate.waivers.clone(),
            fixed: gate.fixed.clone(),
            threads,
            new: FxHashSet::default(),
        }
    }

    /// For formats that cannot mark a finding as dismissed or resolved.
    fn active(&self) -> impl Iterator<Item = &ListedThread> {
        self.rows().filter(|thread| thread.state.is_active())
    }

    /// One thread for each defect.
    fn rows(&self) -> impl Iterator<Item = &ListedThread> {
        defects(&self.threads)
    }

    /// Whether it lists nothing that is wrong only because nobody has looked.
    pub fn is_empty_for_lack_of_review(&self) -> bool {
        !self.unreviewed.is_empty() && self.active().next().is_none()
    }

    fn warning(&self) -> Option<String> {
        (!self.unreviewed.is_empty())
            .then(|| format!("Not reviewed: {}", self.unreviewed.join("; ")))
    }
}

pub fn json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

/// Serialises what an iterator yields, so that a long list is never built in memory.
struct Each<F>(F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Each<F> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// Other tools want a rule for every finding, and one that stays the same.
fn rule_of(thread: &ListedThread) -> &str {
    thread.rule.as_deref().unwrap_or(thread.reviewer.as_str())
}

fn message_of(thread: &ListedThread) -> String {
    [&thread.title].into_iter().cloned().chain(details_of(thread)).join("\n\n")
}

/// The paragraphs below a title: the body, and what the reviewers that agree call the defect.
fn details_of(thread: &ListedThread) -> impl Iterator<Item = String> {
    let others =
        thread.agreeing.iter().map(|it| format!("Also reported by {}: {}", it.reviewer, it.title));
    Some(thread.body.clone()).filter(|it| !it.is_empty()).into_iter().chain(others)
}

/// One of a format's three words, for the grave, the middling and the slight.
fn level(severity: Severity, [grave, middling, slight]: [&'static str; 3]) -> &'static str {
    match severity {
        Severity::Critical | Severity::High => grave,
        Severity::Medium => middling,
        Severity::Low | Severity::Info => slight,
    }
}

/// Takes out the members that are null, which the formats' schemas do not allow.
fn present(mut object: serde_json::Value) -> serde_json::Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    object
}
