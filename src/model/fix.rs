//! A fix loop: rounds of fixing and reviewing, and why they ended.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CommitId, FindingRef, RunId, Snapshot, Usage, is_default};

/// A loop that has ended. It holds no text of a reviewer and no code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FixLoop {
    /// The branch that holds its commits, if it made any.
    pub branch: Option<String>,
    /// The branch whose findings it worked on.
    pub change: String,
    pub ending: FixEnding,
    /// The agent's name, or `command`.
    pub fixer: String,
    /// The commit that it reached.
    pub head: CommitId,
    /// What it cost to review commits that no round made, such as `start`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub other_reviews: Vec<Usage>,
    /// Every round since the gate last passed, those before a restart included.
    pub rounds: Vec<FixRound>,
    pub start: CommitId,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FixRound {
    /// What the fixer made. `None` if it failed, was interrupted or changed nothing.
    pub made: Option<Snapshot>,
    pub new: u32,
    pub recurred: u32,
    pub resolved: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub runs: Vec<RunId>,
    /// What the fixer spent, and then what each paid review did.
    pub spent: Vec<Usage>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub enum FixEnding {
    GatePassed,
    /// The fixer came back to code that was already reviewed, or changed nothing.
    AlreadyReviewed,
    /// Rounds in a row resolved nothing.
    NoProgress,
    /// Meeting `second` undid what `first` had asked for.
    Reversal {
        first: FindingRef,
        second: FindingRef,
    },
    OutOfRounds,
    OutOfTokens,
    OutOfMoney,
    /// Only findings that wait for a person's answer still block.
    AwaitsAnswer,
    FixerFailed,
    NotReviewed,
    Interrupted,
}
