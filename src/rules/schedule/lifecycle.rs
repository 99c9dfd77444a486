//! When a run starts, how fresh it is, and what its ending means for the next.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::model::{CancelReason, Ending, Freshness, Outcome, Reviewer};

/// A run shows as inactive after this long without a sign of life, well before it is cancelled.
const IDLE_AFTER: Duration = Duration::from_secs(300);
/// A hook's run waits this long behind a run of the same branch, so that a burst stays together.
const BURST: SignedDuration = SignedDuration::from_secs(5);

/// Whether a run that has given no output and used no CPU for this long shows as inactive.
pub fn is_idle(silence: Duration, patience: Duration) -> bool {
    silence >= IDLE_AFTER.min(patience / 2)
}

/// Whether it is cancelled for that. Its run time plays no part.
pub fn is_hung(silence: Duration, patience: Duration) -> bool {
    silence >= patience
}

/// The facts from which a run's freshness follows.
#[derive(Clone, Copy, Debug, Default)]
pub struct FreshnessFacts {
    pub idle: bool,
    pub superseded: bool,
    /// Whether it reviewed the code that is at HEAD.
    pub at_head: bool,
    /// Whether its code, or an equivalent, is on a branch or in a work tree.
    pub present: bool,
}

impl FreshnessFacts {
    pub fn freshness(self) -> Freshness {
        match self {
            Self { idle: true, .. } => Freshness::Inactive,
            Self { superseded: true, .. } => Freshness::Superseded,
            Self { at_head: true, .. } => Freshness::Current,
            Self { present: true, .. } => Freshness::Behind,
            _ => Freshness::Obsolete,
        }
    }
}

/// What a pending run may have to wait for.
#[derive(Clone, Copy, Debug)]
pub struct Wait {
    /// When its quiet period began. `None` once somebody waits for it.
    pub quiet_since: Option<Timestamp>,
    pub quiet: SignedDuration,
    /// When the latest live run of this reviewer on this branch started.
    pub sibling_started: Option<Timestamp>,
    pub free_slots: usize,
}

impl Wait {
    pub fn is_over(&self, now: Timestamp) -> bool {
        // If the clock has been set back, the period counts as over.
        let within =
            |start, period| (SignedDuration::ZERO..period).contains(&now.duration_since(start));
        let held = self.quiet_since.is_some_and(|since| {
            within(since, self.quiet) || self.sibling_started.is_some_and(|it| within(it, BURST))
        });
        !held && self.free_slots > 0
    }
}

/// What hooks leave alone after a run, until somebody asks again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    Nothing,
    /// Trying the same code again would end the same way, or go against the user's wish.
    ThisCode,
    /// Every commit could cost money and give nothing.
    Reviewer,
}

impl Pause {
    pub fn after(ending: &Ending, reviewer: &Reviewer) -> Self {
        use CancelReason::*;
        match ending {
            Ending::Failed { .. } | Ending::Lost if reviewer.paid => Self::Reviewer,
            Ending::Failed { .. }
            | Ending::Lost
            | Ending::Completed { outcome: Outcome::Partial }
            | Ending::Cancelled { reason: UserStop | Inactive | ProcessLost, .. } => Self::ThisCode,
            Ending::Completed { .. }
            | Ending::Skipped { .. }
            | Ending::Cancelled {
                reason: Duplicate | Superseded | Obsolete | BudgetExhausted,
                ..
            } => Self::Nothing,
        }
    }
}
