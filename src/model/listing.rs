//! Threads and entries as every face and export shows them. Their JSON is part of the contract.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Candidate, CommitId, Decision, Evidence, Excerpt, FindingId, FindingRef, RecordId,
    RelationKind, RepoPath, ReviewerName, Role, RunId, Severity, State, Stored, ThreadId,
    is_default,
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
    /// The comment on a pull request that it was read from.
    #[serde(skip_serializing_if = "is_default")]
    pub comment: Option<Box<super::CommentRef>>,
    /// The enclosing function or type.
    pub scope: Option<String>,
    pub excerpt: Option<Excerpt>,
    /// The fix that its reviewer offers, in its own file. Empty if that code has changed since.
    #[serde(skip_serializing_if = "is_default")]
    pub edits: Vec<super::PlacedEdit>,
    /// Whether its file was there when it was reported.
    pub anchored: bool,
    /// Whether the change under review brought it. All others are the backlog.
    pub own: bool,
    /// Whether it is backlog that was there before its reviewer first looked.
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
    /// What those threads say, in the same order.
    #[serde(skip_serializing_if = "is_default")]
    pub agreeing: Vec<Agreement>,
}

/// Another reviewer's thread on the same defect, at its latest finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Agreement {
    pub thread: ThreadId,
    pub run: RunId,
    pub finding: FindingId,
    pub reviewer: ReviewerName,
    pub severity: Severity,
    pub title: String,
    pub line: Option<u32>,
}

impl Agreement {
    pub fn address(&self) -> FindingRef {
        FindingRef { run: self.run, finding: self.finding }
    }
}

/// One row for each defect: the first of its threads, which names the others in `agreeing`.
pub fn defects<'a>(
    threads: impl IntoIterator<Item = &'a ListedThread>,
) -> impl Iterator<Item = &'a ListedThread> {
    first_of_each_group(threads, |it| (it.thread, &it.also))
}

/// `group` gives an item's thread, and the others of its group.
pub(super) fn first_of_each_group<'a, T: 'a>(
    items: impl IntoIterator<Item = &'a T>,
    group: fn(&T) -> (ThreadId, &[ThreadId]),
) -> impl Iterator<Item = &'a T> {
    let mut covered = FxHashSet::default();
    items.into_iter().filter(move |it| {
        let (thread, others) = group(it);
        let is_first = !covered.contains(&thread);
        covered.extend(others.iter().copied());
        is_first
    })
}

#[cfg(test)]
impl ListedThread {
    /// An open thread of the change, with no place, for a test to adjust.
    pub fn example(address: FindingRef, title: &str) -> Self {
        Self {
            thread: address.thread_id(),
            run: address.run,
            finding: address.finding,
            state: State::Open,
            severity: Severity::Medium,
            title: title.into(),
            path: None,
            line: None,
            end_line: None,
            column: None,
            end_column: None,
            reviewer: "model".parse().unwrap(),
            rule: None,
            body: String::new(),
            comment: None,
            scope: None,
            excerpt: None,
            edits: Vec::new(),
            anchored: true,
            own: true,
            inherited: false,
            first_sighting: true,
            needs_person: false,
            decisions: Vec::new(),
            grounds: None,
            aliases: Vec::new(),
            rivals: Vec::new(),
            also: Vec::new(),
            agreeing: Vec::new(),
        }
    }
}

impl ListedThread {
    /// The findings that a decision on its row covers: its own, then those that agree.
    pub fn addresses(&self) -> impl Iterator<Item = FindingRef> {
        [self.address()].into_iter().chain(self.agreeing.iter().map(Agreement::address))
    }

    /// Its reviewer, then those that agree.
    pub fn reviewers(&self) -> impl Iterator<Item = &ReviewerName> {
        [&self.reviewer].into_iter().chain(self.agreeing.iter().map(|it| &it.reviewer))
    }

    pub fn address(&self) -> FindingRef {
        FindingRef { run: self.run, finding: self.finding }
    }

    /// Whether it names a file that was not there when it was reported.
    pub fn lacks_its_file(&self) -> bool {
        self.path.is_some() && !self.anchored
    }

    pub fn is_backlog(&self) -> bool {
        !self.own && self.state.is_active()
    }

    /// The agent's decision that waits for a person.
    pub fn proposal(&self) -> Option<&Decision> {
        let by_agent = self.decisions.iter().rfind(|it| it.actor.role == Role::Agent);
        by_agent.filter(|_| self.needs_person).map(|decision| &decision.record)
    }

    /// Each line of the excerpt: its number, whether the finding is about it, and its code.
    pub fn numbered_excerpt(&self) -> impl Iterator<Item = (u32, bool, &str)> {
        let (line, end) = (self.line.unwrap_or(1), self.end_line.unwrap_or(0));
        self.excerpt.iter().flat_map(move |excerpt| {
            let numbers = line.saturating_sub(excerpt.lead).max(1)..=u32::MAX;
            numbers
                .zip(excerpt.lines.lines())
                .map(move |(n, code)| (n, (line..=end).contains(&n), code))
        })
    }
}

/// One entry of a judgment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ListedEntry {
    pub relation: RelationKind,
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

impl ListedEntry {
    /// Its evidence and candidates, in a line for people. Hashes tell them nothing.
    pub fn reasons(&self) -> String {
        let mut candidates =
            self.candidates.iter().flatten().map(|it| it.finding.short()).peekable();
        let candidates = candidates
            .peek()
            .is_some()
            .then(|| format!("may be the same as {}", candidates.join(" or ")));
        let evidence = self.evidence.iter().filter(|it| !matches!(it, Evidence::CodeHashes { .. }));
        evidence.map(ToString::to_string).chain(candidates).join("; ")
    }

    /// The title and the code, before and after, where they differ.
    pub fn differences(&self) -> impl Iterator<Item = (&str, &str)> {
        let sides = self.before.as_ref().zip(self.after.as_ref());
        let pairs = sides.into_iter().flat_map(|(before, after)| {
            let code = before.excerpt.as_ref().zip(after.excerpt.as_ref());
            let code = code.map(|(before, after)| (before.lines.as_str(), after.lines.as_str()));
            [(before.title.as_str(), after.title.as_str())].into_iter().chain(code)
        });
        pairs.filter(|(before, after)| before != after)
    }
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
    /// Whether it happened in uncommitted work on top of `commit`.
    pub dirty: bool,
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
