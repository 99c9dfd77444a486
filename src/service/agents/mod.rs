//! What coding agents need beyond the other use cases: news, catching up, and the fix loop.

mod fix;
mod fixer;
mod news;

use anyhow::Result;

pub use fix::{FixOutcome, FixRequest, FixStep, Progress, fix, fix_history};
pub use news::news;

use crate::model::CommitId;
pub use crate::reviewers::Fixer;
use crate::runner;
use crate::workspace::Workspace;

/// Does what the hook would have done for a commit made in a sandbox, once for each HEAD. Code
/// that was only checked out is left alone, as it is by the hooks.
pub fn catch_up(ws: &Workspace, seen: &mut Option<CommitId>) -> Result<()> {
    let head = ws.repo.head()?;
    if head == *seen || ws.repo.is_rebasing() {
        return Ok(());
    }
    if head.is_some() && ws.repo.head_was_made_here()? {
        runner::catch_up(ws)?;
    }
    *seen = head;
    Ok(())
}
