//! `trust`: shows what the repository's settings would start, and approves it.

use std::io::{self, Write};

use anyhow::Result;

use crate::cli::Console;
use crate::cli::console::{BOLD, YELLOW};
use crate::service::reviewers::{self, Approval};
use crate::text::{counted, hinted, printable};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct TrustArguments {
    /// Show what waits for approval, and approve nothing
    #[arg(long, short = 'n', conflicts_with = "revoke")]
    dry_run: bool,
    /// Do not ask at a terminal
    #[arg(long, short)]
    yes: bool,
    /// Take back every approval
    #[arg(long)]
    revoke: bool,
}

impl TrustArguments {
    pub fn run(self, ws: &Workspace, console: &Console) -> Result<()> {
        if self.revoke {
            let waiting = reviewers::revoke_trust(ws)?;
            let count = counted(waiting.len(), "reviewer");
            return console.print(&waiting, |out| writeln!(out, "Not approved any more: {count}"));
        }
        ws.settings()?.warnings.iter().for_each(|warning| console.warn(warning));
        let approvals = reviewers::approvals(ws)?;
        if approvals.is_empty() {
            return console.print(&approvals, |out| writeln!(out, "Nothing waits for approval."));
        }
        if self.dry_run {
            return console.print(&approvals, |out| write_approvals(out, approvals));
        }
        let asks = console.is_interactive() && !self.yes;
        let question = "Let these run as you, on this machine?";
        if asks && !console.confirm(question, |out| write_approvals(out, approvals))? {
            let hint = "to do without one: git review reviewers remove NAME";
            return Err(hinted("nothing was approved", hint));
        }
        reviewers::trust(ws, approvals)?;
        console.print(&approvals, |out| {
            write_approvals(out, if asks { &[] } else { approvals })?;
            let count = counted(approvals.len(), "reviewer");
            writeln!(out, "Approved {count}. You are asked again when any of this changes.")
        })
    }
}

fn write_approvals(out: &mut dyn Write, approvals: &[Approval]) -> io::Result<()> {
    for Approval { reviewer, powers, caution, .. } in approvals {
        writeln!(out, "{BOLD}{reviewer}{BOLD:#}")?;
        powers.lines().try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
        if let Some(caution) = caution {
            writeln!(out, "  {YELLOW}It {}.{YELLOW:#}", printable(caution))?;
        }
    }
    Ok(())
}
