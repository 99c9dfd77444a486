//! The commands for other tools and for CI.

mod export;

use anyhow::Result;

use super::{Console, Exit};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write HEAD's threads as SARIF, annotations, Markdown or a web page
    Export(export::Arguments),
}

impl Command {
    pub fn run(self, console: &Console) -> Result<Exit> {
        match self {
            Self::Export(arguments) => arguments.run(console),
        }
    }
}
