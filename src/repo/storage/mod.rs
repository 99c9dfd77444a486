//! What the ledger needs of git: objects that survive a crash, ref transactions and transport.

mod batch;
mod commits;
mod files;
mod objects;
mod remote;
mod salvage;
mod transaction;
mod transport;
mod watch;

pub use batch::Batch;
pub use commits::{Author, CommitParts};
pub use files::create_state_folder;
pub(super) use objects::read_loose;
pub use objects::{ObjectFault, Objects, TreeEntry};
pub use remote::Remote;
pub use transaction::RefChange;
pub use transport::{Fetch, Push, Pushed, Transport};

use std::io::{Seek, Write};

/// Input for a child that stays whole if we are killed while the child reads it.
pub(super) fn input_file(bytes: &[u8]) -> std::io::Result<std::fs::File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}

/// Is set in a process that nobody waits for, and that must therefore never prompt.
pub const BACKGROUND_VARIABLE: &str = "GIT_REVIEW_BACKGROUND";

pub fn is_background() -> bool {
    std::env::var_os(BACKGROUND_VARIABLE).is_some()
}
