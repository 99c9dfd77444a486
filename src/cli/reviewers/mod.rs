use anyhow::Result;

use super::{Console, Exit};

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _console: &Console) -> Result<Exit> {
        match self {}
    }
}
