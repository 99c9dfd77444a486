//! Sharing the ledger with a remote, checking it, and purging from it.

mod purge;
mod remote;
mod sync;
mod verify;

pub use purge::{PurgeReport, PurgeRequest, purge};
pub use remote::{NAMED as REMOTE_KEY, remember as remember_remote};
pub use sync::{SyncReport, SyncRequest, last_failure, sync, sync_in_background, unsynced};
pub use verify::{Flaw, repair};

pub use crate::ledger::Publish;
