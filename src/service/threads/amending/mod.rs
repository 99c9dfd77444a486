//! What people and agents say about threads. Nothing stored is altered: each use case appends.

mod add;
mod decide;
mod link;
mod rename;

use anyhow::Result;

pub use add::{Addition, add};
pub use decide::{DecideRequest, Decided, decide};
pub use link::{link, unlink};
pub use rename::{rename_reviewer, retire_reviewer};

use super::judging::redact;
use super::predecessors::Standpoint;
use crate::model::{Actor, Role, Run};
use crate::text::hinted;
use crate::workspace::Workspace;

const REASON_BYTES: usize = 16_000;

/// Who is writing, and why.
#[derive(Clone, Debug)]
pub struct Attribution {
    pub role: Role,
    pub reason: String,
}

impl Attribution {
    fn actor(&self, ws: &Workspace) -> Actor {
        Actor { name: ws.repo.user_name(), role: self.role }
    }

    /// The reason as it may be stored.
    fn checked_reason(&self, ws: &Workspace, about: &Run) -> Result<String> {
        let reason = self.reason.trim();
        if reason.is_empty() || reason.len() > REASON_BYTES {
            let message = format!("the reason must be from 1 to {REASON_BYTES} bytes long");
            return Err(hinted(message, "say why in a sentence or two, with -m"));
        }
        redact(ws, &Standpoint::of(&about.scope), about.id, reason)
    }
}
