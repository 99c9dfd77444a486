//! Who says something about a thread, and why.

use anyhow::Result;

use crate::history::{change, redact};
use crate::model::{Actor, Role, Run};
use crate::text::hinted;
use crate::workspace::Workspace;

const REASON_BYTES: usize = 16_000;

#[derive(Clone, Debug)]
pub struct Attribution {
    pub role: Role,
    pub reason: String,
}

impl Attribution {
    pub(super) fn actor(&self, ws: &Workspace) -> Actor {
        Actor { name: ws.repo.user_name(), role: self.role }
    }

    /// The reason as it may be stored.
    pub(super) fn checked_reason(&self, ws: &Workspace, about: &Run) -> Result<String> {
        let reason = self.reason.trim();
        if reason.is_empty() || reason.len() > REASON_BYTES {
            let message = format!("the reason must be from 1 to {REASON_BYTES} bytes long");
            return Err(hinted(message, "say why in a sentence or two, with -m"));
        }
        redact(ws, &change::of_scope(ws, &about.scope)?, about.id, reason)
    }
}
