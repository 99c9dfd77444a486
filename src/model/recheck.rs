//! A second look at doubtful threads: what a judge is asked, what it says, and what is kept of that.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{RepoPath, ReviewerName, ShortHash, ThreadId, Usage, is_default, words};

words! {
    JudgeVerdict, "a verdict" {
        Fixed = "fixed",
        Present = "present",
        /// Two findings are one defect.
        Same = "same",
        Different = "different",
        Unsure = "unsure",
    }
}

/// Whether one finding is fixed, or whether two are one defect. Its code is redacted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Question {
    /// The thread's id, or those of both with `+` between them.
    pub id: String,
    pub findings: Vec<QuestionedFinding>,
    /// Changes elsewhere that may bear on it.
    #[serde(skip_serializing_if = "is_default")]
    pub related: Vec<ShownCode>,
    /// The same for the same threads and the same code today, at whatever lines.
    #[serde(skip)]
    pub key: ShortHash,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct QuestionedFinding {
    pub thread: ThreadId,
    pub title: String,
    pub body: String,
    /// Where it was last known to be.
    pub then: Option<ShownCode>,
    /// `None` if its code is not found.
    pub now: Option<ShownCode>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ShownCode {
    pub path: RepoPath,
    /// The line that matters most.
    pub line: Option<u32>,
    /// Each line after its number and `|`.
    pub code: String,
}

impl Question {
    /// The files whose code it shows.
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        let sides = self.findings.iter().flat_map(|it| it.then.iter().chain(&it.now));
        sides.chain(&self.related).map(|shown| &shown.path)
    }

    /// Whether `name` is its id, with each thread's in full or cut short, in either order.
    pub fn is_called(&self, name: &str) -> bool {
        let is_named = |it: &QuestionedFinding| {
            let mut parts = name.split('+').filter(|part| part.len() >= super::SHORTEST_PREFIX);
            parts.any(|part| it.thread.to_string().starts_with(part))
        };
        name.split('+').count() == self.findings.len() && self.findings.iter().all(is_named)
    }
}

/// What a judge says to one question.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JudgeAnswer {
    pub question: String,
    /// `None` for a word that is no verdict.
    pub verdict: Option<JudgeVerdict>,
    pub reason: String,
    /// Where the defect is now, if the judge says so.
    pub path: Option<RepoPath>,
    pub quote: Option<String>,
}

/// What a judgment keeps of the call that caused it, so that no clone pays for it again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Recheck {
    /// Each is a hash of the judge's name and the question's key, and the verdict.
    pub answers: Vec<(ShortHash, JudgeVerdict)>,
    pub judge: ReviewerName,
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Usage,
}

words! {
    /// What an answer did.
    RecheckEffect, "an effect" {
        Resolved = "resolved",
        Confirmed = "confirmed",
        Linked = "linked",
        Separated = "separated",
        /// The judge was unsure.
        None = "none",
        /// It said `fixed`, and nothing that bears on the thread has changed.
        NothingChanged = "nothing-changed",
        /// Acting on it would override a person, or take a blocker off the list without a fix.
        NeedsPerson = "needs-person",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct RecheckedThread {
    pub thread: ThreadId,
    /// The other of a pair.
    pub other: Option<ThreadId>,
    pub title: String,
    pub judge: ReviewerName,
    pub verdict: JudgeVerdict,
    pub reason: String,
    pub effect: RecheckEffect,
    /// Whether the ledger had the answer, so that nothing was paid.
    pub reused: bool,
}

impl RecheckedThread {
    /// An answer from the ledger that has done nothing.
    pub fn reused(
        question: &Question,
        judge: &ReviewerName,
        verdict: JudgeVerdict,
    ) -> Option<Self> {
        let (newer, older) = question.findings.split_last()?;
        Some(Self {
            thread: newer.thread,
            other: older.first().map(|it| it.thread),
            title: newer.title.clone(),
            judge: judge.clone(),
            verdict,
            reason: String::new(),
            effect: RecheckEffect::None,
            reused: true,
        })
    }
}
