//! Commands that turn us on and off, and the one that hooks call.

mod doctor;
mod hook;
mod init;
mod manual;

use anyhow::Result;

use super::{Console, Exit};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Review every commit of this repository from now on
    Init(init::Arguments),
    /// Check hooks, reviewers, trust and sync, and verify and repair the ledger
    Doctor,
    /// Install the man pages, and completions for bash, zsh and fish
    Manual(manual::Arguments),
    /// Undo `init`, and keep the ledger
    Uninstall,
    /// What git's hooks and agents' stop hooks call
    #[command(hide = true)]
    Hook(hook::Arguments),
}

impl Command {
    pub fn run(self, console: &Console) -> Result<Exit> {
        match self {
            Self::Init(arguments) => arguments.run(console),
            Self::Doctor => doctor::run(console),
            Self::Manual(arguments) => arguments.run(console),
            Self::Uninstall => init::uninstall(console),
            Self::Hook(arguments) => arguments.run(console),
        }
    }
}
