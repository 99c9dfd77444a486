//! The commands that read and write threads.

mod apply;
mod check;
mod decide;
mod findings;
mod import;
mod recheck;
mod reconcile;
mod rows;
mod show;
mod status;
mod watch;
mod write;

use anyhow::Result;

pub(super) use check::{gate_exit, write_gate};
pub(super) use findings::Filters;
pub(super) use rows::{backlog_size, open_and_blocking, place, write_threads, write_worst};
pub(super) use status::run as status;
pub(super) use write::role;

use super::{Console, Exit};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show what is open at HEAD, what is running and what is unreviewed (the default)
    Status(status::Arguments),
    /// List the threads at HEAD
    Findings(findings::Arguments),
    /// Show a run, a finding or a thread, with its code, history and evidence
    Show(show::Arguments),
    /// Go through the open threads in the terminal, and decide each with one key
    Triage(Filters),
    /// Record a decision on findings, or on all of a run's that match
    Decide(decide::Arguments),
    /// Make the edits that findings suggest, in the work tree
    Apply(apply::Arguments),
    /// Add a finding to a run by hand
    Add(write::Add),
    /// Say that two findings are one defect
    Link(write::Link),
    /// Say that a finding is not the defect that it was linked to
    Unlink(write::Unlink),
    /// Ask the judge whether doubtful threads are fixed
    Recheck(recheck::Arguments),
    /// Compare a run with the one before: what is new, resolved or still open
    Reconcile(reconcile::Arguments),
    /// Gate a change: exit 1 if it has blockers, and 3 if it is not reviewed
    Check(check::Arguments),
    /// Record a report that a tool has already written
    Import(import::Arguments),
}

impl Command {
    pub fn run(self, console: &Console) -> Result<Exit> {
        match self {
            Self::Status(arguments) => status(console, arguments),
            Self::Findings(arguments) => arguments.run(console),
            Self::Show(arguments) => arguments.run(console),
            Self::Triage(filters) => findings::triage(filters, console),
            Self::Decide(arguments) => arguments.run(console),
            Self::Apply(arguments) => arguments.run(console),
            Self::Add(arguments) => arguments.run(console),
            Self::Link(arguments) => arguments.run(console),
            Self::Unlink(arguments) => arguments.run(console),
            Self::Recheck(arguments) => arguments.run(console),
            Self::Reconcile(arguments) => arguments.run(console),
            Self::Check(arguments) => arguments.run(console),
            Self::Import(arguments) => arguments.run(console),
        }
    }
}
