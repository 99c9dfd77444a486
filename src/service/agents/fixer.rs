//! One turn of the fixer, in a checkout of its own.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use super::{FixRequest, Fixer};
use crate::model::Spend;
use crate::model::{
    CancelReason, FixEnding, FixRound, ListedThread, Program, Snapshot, TreeId, Usage,
};
use crate::reviewers::{self, End, Watch};
use crate::runner::{Checkout, FixJournal};
use crate::workspace::Workspace;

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
    journal: &mut FixJournal,
    head: &Snapshot,
    threads: &[ListedThread],
) -> Result<Turn> {
    let checkout = Checkout::reserve(&ws.repo)?;
    ws.repo.check_out(head, &checkout.path)?;
    let left = request.limits.left(&journal.entries.spend());
    journal.entries.rounds.push(FixRound { spent: vec![Usage::default()], ..FixRound::default() });
    journal.save()?;

    let like = ws.settings()?.reviewers.iter().find(|reviewer| match &request.fixer {
        Fixer::Agent(agent) => reviewer.program == Program::Agent(*agent),
        Fixer::Command(_) => false,
    });
    let work = reviewers::FixerInput {
        id: journal.id,
        head,
        checkout: &checkout.path,
        threads,
        like,
        log: &journal.log(),
        allowance: left,
    };
    let attempt =
        reviewers::fix(&ws.repo, &request.fixer, &work, &Interruption(&request.interrupted));
    journal.amend(|round| round.spent = vec![attempt.usage])?;
    Ok(match attempt.end {
        End::Finished | End::NothingToReview => {
            Turn::Made(ws.repo.tree_of_checkout(head, &checkout.path)?)
        }
        End::Failed(cause) => {
            Turn::Failed(format!("{cause} (its output: {})", journal.log().display()))
        }
        End::Stopped(_) => {
            let reached = Spend::of(&[attempt.usage]).forbids_going_on(&left);
            Turn::Stopped(reached.map_or(FixEnding::Interrupted, FixEnding::from))
        }
    })
}

/// Stops the fixer when the user asks.
struct Interruption<'a>(&'a AtomicBool);

impl Watch for Interruption<'_> {
    fn active(&self) {}

    fn spent(&self, _: Usage) {}

    fn should_stop(&self) -> Option<CancelReason> {
        self.0.load(Ordering::Relaxed).then_some(CancelReason::UserStop)
    }
}
