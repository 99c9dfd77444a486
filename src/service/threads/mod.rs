//! Findings in, threads out.
//!
//! A run's way to its judgment is `record`: it finds the `predecessors` of the run's snapshot, loads
//! their threads as one `state`, has the matcher judge the findings against them, and appends the
//! result. Reads take the same first two steps, then weigh decisions in `listing`.

mod address;
mod amend;
mod code;
mod correct;
mod decide;
mod distant_fixes;
mod editor;
mod entries;
mod gate;
mod history;
mod import;
mod inherited;
mod joins;
mod known_secrets;
mod latecomers;
mod listing;
mod omissions;
mod predecessors;
mod record;
mod rename;
mod reuse;
mod rewrites;
mod show;
mod standpoint;
mod state;
mod status;

pub use address::split_address;
pub use amend::{Addition, add};
pub use correct::{link, unlink};
pub use decide::{DecideRequest, Decided, decide};
pub use editor::editor_at;
pub use entries::{Against, Reconciled, reconcile};
pub use gate::{CheckRequest, Gate, Shortfall, check};
pub use import::{ImportRequest, import};
pub use joins::store_joins;
pub use listing::{Filter, findings, threads_of};
pub use omissions::is_omission;
pub use record::record;
pub use rename::{rename_reviewer, retire_reviewer};
pub use rewrites::note_rewrites;
pub use show::{RunDetail, Shown, details, show};
pub use status::{Overview, status};

use crate::model::{Actor, Role, Run, hinted};
use crate::service::Workspace;

/// Who is writing, and why.
#[derive(Clone, Debug)]
pub struct Word {
    pub role: Role,
    pub reason: String,
}

impl Word {
    const LIMIT: usize = 16_000;

    fn actor(&self, ws: &Workspace) -> Actor {
        Actor { name: ws.repo.user_name(), role: self.role }
    }

    /// The reason as it may be stored.
    fn checked_reason(&self, ws: &Workspace, about: &Run) -> anyhow::Result<String> {
        let reason = self.reason.trim();
        if reason.is_empty() || reason.len() > Self::LIMIT {
            let message = format!("the reason must be from 1 to {} bytes long", Self::LIMIT);
            return Err(hinted(message, "say why in a sentence or two, with -m"));
        }
        known_secrets::redact(ws, &standpoint::Standpoint::of(&about.scope), about.id, reason)
    }
}
