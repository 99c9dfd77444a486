//! The commands that share the ledger and purge from it.

mod purge;
mod sync;

use anyhow::Result;

use super::{Console, Exit};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    Sync(sync::Arguments),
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
