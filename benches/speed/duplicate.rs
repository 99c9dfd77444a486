//! `duplicate` times the decision that HEAD is a duplicate, in the repository of the current folder.
//!
//! It makes the call that a worker makes for a hook, for the first reviewer, and writes nothing.
//! It prints the microseconds spent opening the repository, its settings and its ledger, and then
//! those spent deciding. Start it anew for each sample, so that nothing is cached in the process.

use std::time::Instant;

use anyhow::{Context, Result, bail};
use git_review::history::change::Selector;
use git_review::model::Trigger;
use git_review::rules::schedule::Plan;
use git_review::runner::{Goal, JobRequest, ReviewerState, plan};
use git_review::workspace::Workspace;
use jiff::Timestamp;

fn main() -> Result<()> {
    let start = Instant::now();
    let ws = Workspace::discover()?;
    let reviewer = ws.settings()?.reviewers.first().context("no reviewer is set up")?.clone();
    ws.ledger()?;
    let opened = Instant::now();

    let state = ReviewerState::load(&ws, &reviewer.name)?;
    let change = Selector::default().find(&ws)?.context("there is no commit")?;
    let request =
        JobRequest::new(&ws, reviewer, Goal::Unreviewed, change, Trigger::Hook, Timestamp::now())?;
    let Plan::Duplicate { .. } = plan(&ws, &request, &state, &[])? else {
        bail!("HEAD is no duplicate, or is already recorded as one");
    };
    let decided = opened.elapsed();
    println!("{} {}", (opened - start).as_micros(), decided.as_micros());
    Ok(())
}
