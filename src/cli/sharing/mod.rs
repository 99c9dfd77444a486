//! The commands that share the ledger and purge from it.

mod purge;
mod sync;

use anyhow::Result;

use super::{Console, Exit};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Fetch reviews from a remote, and publish those of the commits that it has
    Sync(sync::Arguments),
    /// Take text that should never have been stored out of the ledger, here and on the remote
    Purge(purge::Arguments),
}

impl Command {
    pub fn run(self, console: &Console) -> Result<Exit> {
        match self {
            Self::Sync(arguments) => arguments.run(console),
            Self::Purge(arguments) => arguments.run(console),
        }
    }
}
