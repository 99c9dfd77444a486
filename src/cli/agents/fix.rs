//! `git review fix`.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::Result;
use indicatif::ProgressStyle;
use signal_hook::consts::TERM_SIGNALS;

use crate::cli::console::{BOLD, Console, Exit};
use crate::cli::threads::{gate_exit, write_gate, write_threads};
use crate::model::{Agent, FixEnding, FixLoop, FixRound, RepoPath, Severity, Usage, micros};
use crate::rules::rounds::{Limits, spend};
use crate::service::agents::{self, FixOutcome, FixRequest, FixStep, Fixer};
use crate::text::dollars;
use crate::text::{counted, printable};
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("fixer").required(true).args(["agent", "command", "history"]))]
pub struct Arguments {
    /// The agent that edits the code: claude, codex, gemini or opencode
    #[arg(long, value_name = "NAME")]
    agent: Option<Agent>,
    /// The most rounds, counting earlier starts on this branch
    #[arg(long, value_name = "N", default_value_t = 5)]
    rounds: usize,
    /// The most tokens, for fixing and reviewing together
    #[arg(long, value_name = "N", default_value_t = 20_000_000)]
    max_tokens: u64,
    /// The most US dollars, for fixing and reviewing together
    #[arg(long, value_name = "USD", default_value = "10", value_parser = money)]
    max_cost: u64,
    /// The least severity to fix [default: the fail-on setting, or high]
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<Severity>,
    /// Start a new budget for this branch
    #[arg(long)]
    reset: bool,
    /// List the loops that have ended, and why
    #[arg(long)]
    history: bool,
    /// A command that edits the code, in place of an agent
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

fn money(text: &str) -> Result<u64, &'static str> {
    let usd = text.trim_start_matches('$').parse::<f64>().ok();
    usd.filter(|usd| usd.is_finite() && *usd >= 0.0).map(micros).ok_or("give dollars, as in 2.50")
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let ws = Workspace::discover()?;
        if self.history {
            return history(console, &ws);
        }
        let request = FixRequest {
            fixer: self.agent.map_or(Fixer::Command(self.command), Fixer::Agent),
            limits: Limits {
                rounds: self.rounds,
                tokens: self.max_tokens,
                cost_micros: self.max_cost,
            },
            fail_on: self.fail_on,
            reset: self.reset,
            interrupted: Arc::default(),
        };
        for &signal in TERM_SIGNALS {
            signal_hook::flag::register(signal, request.interrupted.clone())?;
        }
        let spinner = console.progress("Starting");
        spinner.set_style(ProgressStyle::with_template("{spinner} {msg} ({elapsed})")?);
        let outcome = agents::fix(&ws, &request, &|step| {
            let mut out: Box<dyn Write> = if console.json {
                Box::new(anstream::stderr())
            } else {
                Box::new(anstream::stdout())
            };
            // The loop goes on if nobody is reading.
            let _ = spinner.suspend(|| write_step(&mut out, &ws.repo.prefix(), &step));
            spinner.reset_elapsed();
            spinner.set_message(match step {
                FixStep::Fixing { .. } => "The fixer is at work",
                FixStep::Reviewing(_) => "Waiting for reviews",
                FixStep::Ended { .. } => "Checking",
            });
        })?;
        drop(spinner);
        console.conclude(&outcome, gate_exit(&outcome.gate), |out| {
            write_outcome(out, &ws.repo.prefix(), &outcome)
        })
    }
}

fn history(console: &Console, ws: &Workspace) -> Result<Exit> {
    let loops = agents::fix_history(ws)?;
    console.page(&loops, |out| {
        if loops.is_empty() {
            writeln!(out, "No fix loop has run a round yet.")?;
        }
        loops.iter().try_for_each(|it| {
            writeln!(out, "{} at {}: {}", printable(&it.change), it.start.short(), summary(it))
        })
    })?;
    Ok(Exit::Done)
}

fn write_step(out: &mut dyn Write, here: &RepoPath, step: &FixStep) -> io::Result<()> {
    match *step {
        FixStep::Fixing { round, threads } => {
            writeln!(out, "Starting round {round} on {}", counted(threads.len(), "blocker"))?;
            write_threads(out, here, threads)
        }
        FixStep::Reviewing(commit) => writeln!(out, "Reviewing {}", commit.short()),
        FixStep::Ended { number, round } => write_round(out, number, round),
    }
}

fn write_round(out: &mut dyn Write, number: usize, round: &FixRound) -> io::Result<()> {
    let FixRound { new, resolved, recurred, .. } = round;
    let result = match round.made.map(|made| made.commit.short()) {
        Some(commit) if round.runs.is_empty() => format!("{commit}, not reviewed"),
        Some(commit) => format!("{commit}, {new} new, {resolved} resolved, {recurred} came back"),
        None => "no commit".into(),
    };
    writeln!(out, "round {number}: {result}, {}", cost(&[], std::slice::from_ref(round)))
}

fn cost(other_reviews: &[Usage], rounds: &[FixRound]) -> String {
    let cost = spend(other_reviews, rounds).cost_micros;
    match cost.known {
        Some(known) if cost.unknown_runs > 0 => format!("at least {}", dollars(known)),
        Some(known) => dollars(known),
        None => "cost unknown".into(),
    }
}

fn summary(ended: &FixLoop) -> String {
    let why = match &ended.ending {
        FixEnding::GatePassed => "the gate passes".into(),
        FixEnding::AlreadyReviewed => {
            "needs a person: the fixer made nothing that was not already reviewed".into()
        }
        FixEnding::NoProgress => "needs a person: the last rounds resolved nothing".into(),
        FixEnding::Reversal { first, second } => {
            format!(
                "needs a person: a reversal, as {} undoes what {} asked for",
                second.short(),
                first.short()
            )
        }
        FixEnding::OutOfRounds => "needs a person: the budget of rounds is used up".into(),
        FixEnding::OutOfTokens => "needs a person: the budget of tokens is used up".into(),
        FixEnding::OutOfMoney => "needs a person: the budget of money is used up".into(),
        FixEnding::AwaitsAnswer => "needs a person: an agent has disputed all that blocks".into(),
        FixEnding::FixerFailed => "the fixer failed".into(),
        FixEnding::NotReviewed => "a review did not complete".into(),
        FixEnding::Interrupted => String::from("interrupted"),
    };
    format!(
        "{why} ({}, {})",
        counted(ended.rounds.len(), "round"),
        cost(&ended.other_reviews, &ended.rounds)
    )
}

fn write_outcome(out: &mut dyn Write, here: &RepoPath, outcome: &FixOutcome) -> io::Result<()> {
    let FixOutcome { record, cause, gate } = outcome;
    writeln!(out, "{BOLD}Ended:{BOLD:#} {}", summary(record))?;
    cause.iter().try_for_each(|cause| writeln!(out, "{}", printable(cause)))?;
    match &record.ending {
        FixEnding::OutOfRounds => writeln!(out, "To go on, raise --rounds or give --reset")?,
        FixEnding::OutOfTokens => writeln!(out, "To go on, raise --max-tokens or give --reset")?,
        FixEnding::OutOfMoney => writeln!(out, "To go on, raise --max-cost or give --reset")?,
        FixEnding::AwaitsAnswer => writeln!(out, "To answer: git review triage")?,
        FixEnding::Reversal { first, second } => {
            writeln!(
                out,
                "To compare: git review show {}; git review show {}",
                first.short(),
                second.short()
            )?;
        }
        _ => {}
    }
    writeln!(out)?;
    write_gate(out, here, gate)?;
    if let Some(branch) = record.branch.as_deref().and_then(|it| shlex::try_quote(it).ok()) {
        writeln!(
            out,
            "\nTo look: git diff HEAD...{branch}\nTo take: git merge --ff-only {branch}"
        )?;
    }
    Ok(())
}
