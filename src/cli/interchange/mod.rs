//! The commands for other tools and for CI.

mod ci;
mod export;
mod pull;

use anyhow::Result;

use super::{Console, Exit};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Write HEAD's threads as SARIF, annotations, Markdown or a web page
    Export(export::Arguments),
    /// Do a pull request's whole job: fetch, review, publish and gate
    Ci(ci::Arguments),
    /// Read a pull request's comments as threads, and with --post, comment there
    Pr(pull::Pr),
    /// Answer a thread on its pull request
    Reply(pull::Reply),
}

impl Command {
    pub fn run(self, console: &Console) -> Result<Exit> {
        match self {
            Self::Export(arguments) => arguments.run(console),
            Self::Ci(arguments) => arguments.run(console),
            Self::Pr(arguments) => arguments.run(console),
            Self::Reply(arguments) => arguments.run(console),
        }
    }
}
