//! `git review check`.

use std::io::{self, Write};

use anyhow::Result;

use super::rows::{place, write_threads};
use crate::cli::console::{CYAN, Console, Exit, GREEN, RED, YELLOW};
use crate::cli::runs::while_reviewing;
use crate::model::{
    Gate, GateVerdict, RepoPath, Severity, Shortfall, Waiver, defects, waived_defects,
};
use crate::service::threads::{self, CheckRequest, Selector};
use crate::text::{counted, grouped, printable};
use crate::workspace::Workspace;

/// `--json` and `findings --all` have the rest.
const FIXED_SHOWN: usize = 10;

#[derive(clap::Args, Clone, Default)]
pub struct Base {
    /// Where the change starts [default: where it left the default branch, or one that it tracks]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
}

impl From<Base> for Selector {
    fn from(Base { base }: Base) -> Self {
        Self { base, ..Self::default() }
    }
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    base: Base,
    /// The least severity that blocks [default: the fail-on setting, or high]
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<Severity>,
    /// Review what is staged, and gate the change as if that were committed
    #[arg(long)]
    staged: bool,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let ws = Workspace::discover()?;
        let request = CheckRequest {
            change: self.base.into(),
            fail_on: self.fail_on,
            ..CheckRequest::default()
        };
        let gate = match self.staged {
            true => while_reviewing(console, &ws, || threads::check_staged(&ws, &request)),
            false => threads::check(&ws, &request),
        }?;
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
    if !gate.fixed.is_empty() {
        writeln!(out, "{GREEN}Fixed:{GREEN:#} {}\n", counted(gate.fixed.len(), "thread"))?;
        write_threads(out, here, gate.fixed.get(..FIXED_SHOWN).unwrap_or(&gate.fixed))?;
        if let more @ 1.. = gate.fixed.len().saturating_sub(FIXED_SHOWN) {
            writeln!(
                out,
                "  and {} more (git review findings --state resolved)",
                grouped(more as u64)
            )?;
        }
        writeln!(out)?;
    }
    let waived = waived_defects(&gate.waivers);
    if !waived.is_empty() {
        writeln!(
            out,
            "{YELLOW}Waived:{YELLOW:#} {} that would block\n",
            counted(waived.len(), "thread")
        )?;
        waived.iter().try_for_each(|waiver| write_waiver(out, here, waiver))?;
        writeln!(out)?;
    }
    if let [first, ..] = &gate.blockers[..] {
        writeln!(
            out,
            "{RED}Blocked:{RED:#} {} {threshold}\n",
            counted(defects(&gate.blockers).count(), "thread")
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

fn write_waiver(out: &mut dyn Write, here: &RepoPath, waiver: &Waiver) -> io::Result<()> {
    let Waiver { thread, severity, kind, .. } = waiver;
    let [title, by, reason] = [&waiver.title, &waiver.by, &waiver.reason].map(|it| printable(it));
    writeln!(
        out,
        "  {CYAN}{}{CYAN:#}  {severity:<8} {}  {title}",
        thread.short(),
        place(here, waiver.path.as_ref(), waiver.line)
    )?;
    write!(out, "            {kind}, by {by}: {reason}")?;
    waiver.also.iter().try_for_each(|it| write!(out, " (also {CYAN}{}{CYAN:#})", it.short()))?;
    writeln!(out)
}

pub fn write_shortfall(
    out: &mut dyn Write,
    Shortfall { message, hint, .. }: &Shortfall,
) -> io::Result<()> {
    writeln!(out, "{YELLOW}Not reviewed:{YELLOW:#} {} ({})", printable(message), printable(hint))
}
