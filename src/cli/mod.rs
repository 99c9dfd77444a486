//! The command line: parse, call the service, render. It holds no rules.

mod agents;
mod console;
mod dates;
mod interchange;
#[cfg(test)]
mod reference;
mod reviewers;
mod runs;
mod setup;
mod sharing;
mod threads;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};

use console::{Console, Exit};

/// One list of what is wrong at this commit, from any reviewer, kept in git.
#[derive(Parser)]
#[command(name = "git-review", bin_name = "git review", version)]
struct Arguments {
    /// Run as if started in this folder
    #[arg(short = 'C', value_name = "PATH", global = true)]
    folders: Vec<PathBuf>,
    /// Print one JSON value
    #[arg(long, global = true)]
    json: bool,
    /// Do not send output through the pager
    #[arg(long, global = true)]
    no_pager: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Threads(threads::Command),
    #[command(flatten)]
    Runs(runs::Command),
    #[command(flatten)]
    Interchange(interchange::Command),
    #[command(flatten)]
    Sharing(sharing::Command),
    #[command(flatten)]
    Agents(agents::Command),
    #[command(flatten)]
    Reviewers(reviewers::ReviewersCommand),
    #[command(flatten)]
    Setup(setup::Command),
}

pub fn main() -> ExitCode {
    let arguments = Arguments::try_parse().unwrap_or_else(|error| {
        if error.use_stderr() && std::env::args_os().any(|argument| argument == "--json") {
            Console::new(true, false).print_failure(&error.render().to_string(), None);
        }
        error.exit()
    });
    let console = Console::new(arguments.json, !arguments.no_pager);
    dispatch(arguments, &console).unwrap_or_else(|error| console.fail(&error)).into()
}

fn dispatch(arguments: Arguments, console: &Console) -> Result<Exit> {
    for folder in arguments.folders.iter().filter(|folder| !folder.as_os_str().is_empty()) {
        std::env::set_current_dir(folder)
            .with_context(|| format!("cannot change to {}", folder.display()))?;
    }
    match arguments.command {
        None => threads::status(console, Default::default()),
        Some(Command::Threads(command)) => command.run(console),
        Some(Command::Runs(command)) => command.run(console),
        Some(Command::Interchange(command)) => command.run(console),
        Some(Command::Sharing(command)) => command.run(console),
        Some(Command::Agents(command)) => command.run(console),
        Some(Command::Reviewers(command)) => command.run(console),
        Some(Command::Setup(command)) => command.run(console),
    }
}
