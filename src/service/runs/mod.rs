//! Asking for reviews, waiting for them, and looking at runs.

mod request;
mod stats;
mod wait;

use anyhow::Result;

pub use request::{RunRequest, Target, request};
pub use stats::{Part, ReviewerStats, Trend, stats};
pub use wait::{AtWork, at_work, wait};

use crate::history::change::Selector;
use crate::model::{ReviewerActivity, RunView};
use crate::runner::{self, RunViewer};
pub use crate::runner::{WORKER_COMMAND, cancel, wait_for, work};
use crate::workspace::Workspace;

/// Newest first.
pub fn list(ws: &Workspace, limit: Option<usize>) -> Result<Vec<RunView>> {
    runner::await_hooks(&ws.repo);
    RunViewer::new(ws)?.latest(limit)
}

/// Where each reviewer stands at HEAD.
pub fn activity(ws: &Workspace) -> Result<Vec<ReviewerActivity>> {
    Selector::default().find(ws)?.map_or(Ok(Vec::new()), |change| runner::activity(ws, &change))
}
