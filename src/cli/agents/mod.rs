//! Commands for coding agents.

mod fix;

use anyhow::Result;

use super::{Console, Exit};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Have an agent or a command fix what blocks, on a branch of its own
    Fix(fix::Arguments),
    /// Serve a coding agent over the Model Context Protocol, on stdin and stdout
    Mcp,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<Exit> {
        match self {
            Self::Fix(arguments) => arguments.run(console),
            Self::Mcp => crate::mcp::serve(std::env::current_dir()?).map(|()| Exit::Done),
        }
    }
}
