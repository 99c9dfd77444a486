//! What the ledger needs of git: objects that survive a crash, ref transactions and transport.

mod batch;
mod commits;
mod objects;
mod transaction;

pub use batch::Batch;
pub use commits::{Author, CommitParts};
pub use objects::{Fault, Objects, TreeEntry};
pub use transaction::RefChange;

use std::io::{Seek, Write};

/// Input for a child that stays whole if we are killed while the child reads it.
fn input_file(bytes: &[u8]) -> std::io::Result<std::fs::File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}
