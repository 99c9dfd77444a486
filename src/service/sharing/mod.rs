//! Sharing the ledger with a remote, checking it, and purging from it.

mod purge;
mod sync;
mod verify;

pub use purge::{PurgeReport, PurgeRequest, purge};
pub use sync::{SyncReport, SyncRequest, last_failure, sync, unsynced};
pub use verify::{Flaw, repair};

pub use crate::ledger::Publish;
