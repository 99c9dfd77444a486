//! `git review recheck`.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use signal_hook::consts::TERM_SIGNALS;

use crate::cli::console::{CYAN, Console, DIM, Exit, RED};
use crate::model::{RecheckEffect, RecheckedThread};
use crate::service::threads::{self, Rechecked};
use crate::text::{counted, dollars, printable};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// Ask about these, whether or not they are in doubt
    #[arg(value_name = "RUN/F3")]
    findings: Vec<String>,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let interrupted = Arc::new(AtomicBool::new(false));
        for &signal in TERM_SIGNALS {
            // The first signal ends the judge's processes, and a second one ends ours at once.
            signal_hook::flag::register_conditional_default(signal, interrupted.clone())?;
            signal_hook::flag::register(signal, interrupted.clone())?;
        }
        let spinner = console.progress("Rechecking");
        let rechecked = threads::recheck(&Workspace::discover()?, &self.findings, &interrupted)?;
        drop(spinner);
        let exit = if rechecked.failures.is_empty() { Exit::Done } else { Exit::NotReviewed };
        console.conclude(&rechecked, exit, |out| write_rechecked(out, &rechecked))
    }
}

fn write_rechecked(out: &mut dyn Write, rechecked: &Rechecked) -> io::Result<()> {
    let Rechecked { answers, calls, usage, without_judge, failures } = rechecked;
    answers.iter().try_for_each(|answer| write_answer(out, answer))?;
    for failure in failures {
        writeln!(out, "{RED}No answer from{RED:#} {}", printable(failure))?;
    }
    if !answers.is_empty() {
        let cost = usage.cost_micros.map(|it| format!(", {}", dollars(it))).unwrap_or_default();
        let reused = answers.iter().filter(|it| it.reused).count();
        let [answers, calls] = [counted(answers.len(), "answer"), counted(*calls, "call")];
        writeln!(out, "\n{answers}, {reused} reused; {calls}{cost}")?;
    }
    if *without_judge > 0 {
        let questions = counted(*without_judge, "question");
        writeln!(
            out,
            "Not asked: {questions}, with no judge that may see the code. Name one in .git/reviews.toml: judge = \"NAME\""
        )?;
    } else if answers.is_empty() && failures.is_empty() {
        writeln!(out, "Nothing to recheck: no thread on the list is in doubt.")?;
    }
    Ok(())
}

fn write_answer(out: &mut dyn Write, answer: &RecheckedThread) -> io::Result<()> {
    let other = answer.other.map(|it| format!(" (and {})", it.short())).unwrap_or_default();
    let caveat = match answer.effect {
        RecheckEffect::NothingChanged => ". It stays on the list, since its code has not changed",
        RecheckEffect::NeedsPerson => ". It stays on the list until a person decides",
        _ => "",
    };
    let (id, title) = (answer.thread.short(), printable(&answer.title));
    writeln!(out, "  {CYAN}{id}{CYAN:#}  {:<9}  {title}{other}{caveat}", answer.verdict)?;
    if !answer.reason.is_empty() {
        writeln!(out, "      {DIM}{}: {}{DIM:#}", answer.judge, printable(&answer.reason))?;
    }
    Ok(())
}
