//! `duplicate` times the decision that HEAD is a duplicate, in the repository of the current folder.
//!
//! It makes the call that a worker makes for a hook, for the first reviewer, and writes nothing.
//! It prints the microseconds spent opening the repository, its settings and its ledger, and then
//! those spent deciding. Start it anew for each sample, so that nothing is cached in the process.

use std::time::Instant;

use anyhow::{Context, Result, bail};
use git_review::model::Trigger;
use git_review::runner::{Goal, Order, Queue};
use git_review::service::runs::{Plan, Work, plan};
use git_review::workspace::Workspace;
use jiff::Timestamp;

fn main() -> Result<()> {
    let start = Instant::now();
    let ws = Workspace::discover()?;
    let reviewer = ws.settings()?.reviewers.first().context("no reviewer is set up")?.clone();
    ws.ledger()?;
    let opened = Instant::now();

    let book = Queue::of(&ws.repo).book(&reviewer.name);
    let branch = ws.repo.branch()?;
    let order = Order {
        reviewer,
        goal: Goal::Unreviewed { branch: branch.clone() },
        head: ws.repo.snapshot(ws.repo.head()?.context("there is no commit")?)?,
        change: branch,
        force: false,
        trigger: Trigger::Hook,
        asked: Timestamp::now(),
        dir: ws.repo.home_dir().into(),
    };
    let Plan::Run { work: Work::Duplicate { .. }, .. } = plan(&ws, &order, &book, &[])? else {
        bail!("HEAD is no duplicate, or is already recorded as one");
    };
    let decided = opened.elapsed();
    println!("{} {}", (opened - start).as_micros(), decided.as_micros());
    Ok(())
}
