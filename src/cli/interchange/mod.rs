//! The commands for other tools and for CI.

mod ci;
mod export;

use anyhow::Result;

use super::{Console, Exit};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Write HEAD's threads as SARIF, annotations, Markdown or a web page
    Export(export::Arguments),
    /// Do a pull request's whole job: fetch, review, publish and gate
    Ci(ci::Arguments),
}

impl Command {
    pub fn run(self, console: &Console) -> Result<Exit> {
        match self {
            Self::Export(arguments) => arguments.run(console),
            Self::Ci(arguments) => arguments.run(console),
        }
    }
}
