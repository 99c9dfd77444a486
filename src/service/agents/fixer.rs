//! One turn of the fixer, in a checkout of its own.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use super::journal::Journal;
use super::{FixRequest, Fixer};
use crate::model::{
    Budget, CancelReason, FixEnding, FixRound, ListedThread, Program, Snapshot, TreeId, Usage,
};
use crate::policy::runs::{Limit, Spend};
use crate::reviewers::{self, End, Watch};
use crate::runner::Checkout;
use crate::service::Workspace;

pub enum Turn {
    /// The files as the fixer left them.
    Made(TreeId),
    Stopped(FixEnding),
    Failed(String),
}

/// Opens a round in the journal before anything is spent, so a crash cannot hide the attempt.
pub fn take_turn(
    ws: &Workspace,
    request: &FixRequest,
    journal: &mut Journal,
    head: &Snapshot,
    threads: &[ListedThread],
) -> Result<Turn> {
    let checkout = Checkout::reserve(&ws.repo)?;
    ws.repo.check_out(head, &checkout.path)?;
    let left = request.limits.left(&journal.entries.rounds);
    journal.entries.rounds.push(FixRound { spent: vec![Usage::default()], ..FixRound::default() });
    journal.save()?;

    let like = ws.settings()?.reviewers.iter().find(|reviewer| match &request.fixer {
        Fixer::Agent(agent) => reviewer.program == Program::Agent(*agent),
        Fixer::Command(_) => false,
    });
    let work = reviewers::FixRequest {
        id: journal.id,
        head,
        checkout: &checkout.path,
        threads,
        like,
        log: &journal.log(),
        max_cost_micros: left.cost_micros,
    };
    let meter = Meter { left, reached: OnceLock::new(), interrupted: &request.interrupted };
    let attempt = reviewers::fix(&ws.repo, &request.fixer, &work, &meter);
    journal.amend(|round| round.spent = vec![attempt.usage])?;
    Ok(match attempt.end {
        End::Finished | End::NothingToReview => {
            Turn::Made(ws.repo.tree_of_checkout(head, &checkout.path)?)
        }
        End::Failed(cause) => {
            Turn::Failed(format!("{cause} (its output: {})", journal.log().display()))
        }
        End::Stopped(_) => {
            Turn::Stopped(meter.reached.get().map_or(FixEnding::Interrupted, |&it| it.into()))
        }
    })
}

/// Stops the fixer at the budget, or when the user asks.
struct Meter<'a> {
    left: Budget,
    reached: OnceLock<Limit>,
    interrupted: &'a AtomicBool,
}

impl Watch for Meter<'_> {
    fn active(&self) {}

    fn spent(&self, usage: Usage) {
        if let Some(limit) = Spend::of(&[usage]).forbids_going_on(&self.left) {
            self.reached.get_or_init(|| limit);
        }
    }

    fn should_stop(&self) -> Option<CancelReason> {
        let by_user = self.interrupted.load(Ordering::Relaxed).then_some(CancelReason::UserStop);
        by_user.or(self.reached.get().map(|_| CancelReason::BudgetExhausted))
    }
}
