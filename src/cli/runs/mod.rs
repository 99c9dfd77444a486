//! The commands that start, follow and list runs.

mod control;
mod list;
mod progress;
mod render;
mod run;
mod stats;

use anyhow::Result;

pub(super) use progress::while_reviewing;

use super::{Console, Exit};
use crate::service::runs;
use crate::workspace::Workspace;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Review what is not yet reviewed, and wait for the result
    Run(run::Arguments),
    /// Wait until nothing is queued or running; exit 3 if a review did not complete
    Wait(control::Wait),
    /// Stop a run, and keep what it has found so far
    Cancel(control::Cancel),
    /// List runs, newest first
    Runs(list::Arguments),
    /// Show what reviews have cost, and what was added, fixed and waived
    Stats(stats::Arguments),
    /// Run the queued reviews
    #[command(name = runs::WORKER_COMMAND, hide = true)]
    Worker,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let ws = &Workspace::discover()?;
        match self {
            Self::Run(arguments) => arguments.run(ws, console),
            Self::Wait(arguments) => arguments.run(ws, console),
            Self::Cancel(arguments) => arguments.run(ws, console),
            Self::Runs(arguments) => arguments.run(ws, console),
            Self::Stats(arguments) => arguments.run(ws, console),
            Self::Worker => runs::work(ws).map(|()| Exit::Done),
        }
    }
}
