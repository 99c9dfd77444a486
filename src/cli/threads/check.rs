//! `git review check`.

use std::io::{self, Write};

use anyhow::Result;

use super::rows::write_threads;
use crate::cli::console::{Console, Exit, GREEN, RED, YELLOW};
use crate::model::{RepoPath, Severity};
use crate::rules::gate::GateVerdict;
use crate::service::threads::{self, CheckRequest, Gate, Shortfall};
use crate::text::{counted, printable};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// What the change is measured against [default: the fork point from the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The least severity that blocks [default: the fail-on setting, or high]
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<Severity>,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let ws = Workspace::discover()?;
        let request =
            CheckRequest { base: self.base, fail_on: self.fail_on, ..CheckRequest::default() };
        let gate = threads::check(&ws, &request)?;
        gate.warnings.iter().for_each(|warning| console.warn(warning));
        console.conclude(&gate, gate_exit(&gate), |out| write_gate(out, &ws.repo.prefix(), &gate))
    }
}

pub fn gate_exit(gate: &Gate) -> Exit {
    match gate.verdict {
        GateVerdict::Passed => Exit::Done,
        GateVerdict::Blocked => Exit::Blocked,
        GateVerdict::NotReviewed => Exit::NotReviewed,
    }
}

pub fn write_gate(out: &mut dyn Write, here: &RepoPath, gate: &Gate) -> io::Result<()> {
    let threshold = format!("at {} or above", gate.fail_on);
    if let [first, ..] = &gate.blockers[..] {
        writeln!(
            out,
            "{RED}Blocked:{RED:#} {} {threshold}\n",
            counted(gate.blockers.len(), "thread")
        )?;
        write_threads(out, here, &gate.blockers)?;
        writeln!(out, "\nNext: git review show {}", first.thread.short())?;
    }
    if gate.verdict == GateVerdict::Passed {
        writeln!(
            out,
            "{GREEN}Passed:{GREEN:#} no required review is missing, and nothing is new {threshold}"
        )?;
    }
    gate.shortfalls.iter().try_for_each(|shortfall| write_shortfall(out, shortfall))
}

pub fn write_shortfall(
    out: &mut dyn Write,
    Shortfall { message, hint, .. }: &Shortfall,
) -> io::Result<()> {
    writeln!(out, "{YELLOW}Not reviewed:{YELLOW:#} {} ({})", printable(message), printable(hint))
}
