//! `git review decide`. It names its run, and never falls back to the latest.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use super::rows::write_worst;
use super::show::write_claim;
use super::write::Why;
use crate::cli::console::{Console, Exit};
use crate::cli::dates;
use crate::model::{DecisionKind, FindingRef, ListedThread, State};
use crate::service::threads::{self, DecideRequest, Decided, Filter, Shown, split_address};
use crate::text::{counted, hinted, moment};
use crate::workspace::Workspace;

/// More decisions than this are counted, and not listed.
const LISTED: usize = 20;

#[derive(clap::Args)]
#[command(override_usage = "git review decide RUN/F3... DECISION -m TEXT
       git review decide RUN [--rule RULE] [--path PATH] [--state STATE] DECISION -m TEXT")]
pub struct Arguments {
    /// The findings or one run, and then the decision: confirmed, false-positive, accepted-risk,
    /// deferred, duplicate, fixed or reopened
    // One list, since clap cannot tell two apart when options stand between them.
    #[arg(value_name = "RUN/F3... DECISION", required = true)]
    words: Vec<String>,
    #[command(flatten)]
    why: Why,
    /// For a duplicate, the finding that it repeats
    #[arg(long, value_name = "RUN/F1")]
    of: Option<String>,
    /// For a deferral, when it comes back: a date such as 2027-03-01, or a span such as 2w
    #[arg(long, value_name = "DATE", value_parser = dates::in_future)]
    until: Option<Timestamp>,
    /// All of the run's findings of this rule
    #[arg(long)]
    rule: Option<String>,
    /// All of the run's findings in this file or folder; may be repeated
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// All of the run's findings in these states [default: the active, or to reopen, the set aside]
    #[arg(long = "state", value_name = "STATE", value_delimiter = ',')]
    states: Vec<State>,
}

/// A run's id or its prefix, and a finding of that run.
type Address = (String, String);

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let ws = Workspace::discover()?;
        let (named, decision) = match &self.words[..] {
            [named @ .., decision] if !named.is_empty() => (named, decision.parse()?),
            _ => {
                let example = "git review decide RUN/F3 false-positive -m \"why\"";
                return Err(hinted("name a finding and a decision", example));
            }
        };
        let chooser = Chooser { console, ws: &ws, decision };
        let is_bulk = self.rule.is_some() || !self.paths.is_empty() || !self.states.is_empty();
        let findings = match named {
            [run] if is_bulk && !run.contains('/') => {
                chooser.in_run(run, &self.filter(&ws, decision)?)?
            }
            _ if is_bulk => {
                let message = "--rule, --path and --state choose among the findings of one run";
                return Err(hinted(message, "give only that run's id, without /F3"));
            }
            _ => named.iter().map(|id| chooser.named(id)).flatten_ok().try_collect()?,
        };
        let is_single =
            !is_bulk && matches!(named, [only] if only.contains('/') || findings.len() == 1);
        let word = self.why.into_word(console);
        let request = DecideRequest { findings, decision, word, of: self.of, until: self.until };
        let decided = threads::decide(&ws, &request)?;
        if let Some(until) = self.until.filter(|&until| until <= Timestamp::now()) {
            console
                .warn(&format!("{} has passed, so this deferral has already ended", moment(until)));
        }
        let render = |out: &mut dyn Write| write_all(out, &decided, self.until);
        match &decided[..] {
            [one] if is_single => console.print(one, render),
            _ => console.print(&decided, render),
        }?;
        Ok(Exit::Done)
    }

    fn filter(&self, ws: &Workspace, decision: DecisionKind) -> Result<Filter> {
        let states = match (&self.states[..], decision) {
            ([], DecisionKind::Reopened) => vec![State::Dismissed, State::Deferred],
            (states, _) => states.to_vec(),
        };
        let paths = self.paths.iter().map(|path| ws.path(path)).try_collect()?;
        Ok(Filter { paths, states, rule: self.rule.clone(), ..Filter::default() })
    }
}

/// Turns what was typed into the addresses of findings.
struct Chooser<'a> {
    console: &'a Console,
    ws: &'a Workspace,
    decision: DecisionKind,
}

impl Chooser<'_> {
    fn in_run(&self, run: &str, filter: &Filter) -> Result<Vec<Address>> {
        Ok(self.matching(run, filter)?.iter().map(|it| address(it.address())).collect())
    }

    fn matching(&self, run: &str, filter: &Filter) -> Result<Vec<ListedThread>> {
        let found = threads::matching_in_run(self.ws, run, filter)?;
        if found.is_empty() {
            let message = format!("no finding of run {run} matches, so nothing was decided");
            return Err(hinted(message, format!("see its findings: git review show {run}")));
        }
        Ok(found)
    }

    /// A thread's or a run's id names no finding, so somebody has to see what it stands for.
    fn named(&self, id: &str) -> Result<Vec<Address>> {
        let not_an_address = match split_address(id) {
            Ok((run, finding)) => return Ok(vec![(run.into(), finding.into())]),
            Err(error) => error,
        };
        let (here, decision) = (self.ws.repo.prefix(), self.decision);
        let command = |what: &str| format!("git review decide {what} {decision} -m \"why\"");
        let (chosen, is_confirmed) = match threads::show(self.ws, Some(id)) {
            Ok(Shown::Thread(detail)) => {
                let thread = &detail.listed;
                let latest = thread.addresses().map(|it| it.short()).join(" ");
                if !self.console.is_interactive() {
                    let message =
                        format!("{id} is a thread, and a decision names one of its findings");
                    return Err(hinted(message, command(&latest)));
                }
                let question = format!("Record {latest} as {decision}?");
                (
                    thread.addresses().map(address).collect(),
                    self.console.confirm(&question, |out| write_claim(out, &here, thread))?,
                )
            }
            Ok(Shown::Run(_)) if self.console.is_interactive() => {
                let all = self.matching(id, &Filter::default())?;
                let question = format!("Record {} as {decision}?", counted(all.len(), "finding"));
                let list = |out: &mut dyn Write| {
                    write_worst(out, &here, all.get(..LISTED).unwrap_or(&all), all.len())
                };
                (
                    all.iter().map(|it| address(it.address())).collect(),
                    self.console.confirm(&question, list)?,
                )
            }
            Ok(Shown::Run(_)) => {
                let hint = format!(
                    "name one as {id}/F1, or all that are open: {}",
                    command(&format!("{id} --state open"))
                );
                return Err(hinted(format!("{id} is a run, and names no finding"), hint));
            }
            Err(_) => return Err(not_an_address),
        };
        anyhow::ensure!(is_confirmed, "nothing was decided");
        Ok(chosen)
    }
}

fn address(FindingRef { run, finding }: FindingRef) -> Address {
    (run.to_string(), finding.to_string())
}

fn write_all(out: &mut dyn Write, decided: &[Decided], until: Option<Timestamp>) -> io::Result<()> {
    if decided.len() <= LISTED {
        return decided.iter().try_for_each(|one| write_decided(out, one, until));
    }
    let outcomes = decided.iter().map(|it| (it.decision, it.state, it.needs_person));
    for (count, (decision, state, needs_person)) in outcomes.sorted().dedup_with_count() {
        let waits =
            if needs_person { ", waiting for a person (git review triage --needs-me)" } else { "" };
        writeln!(
            out,
            "{} {decision}: {}{waits}",
            counted(count, "finding"),
            state_until(state, until)
        )?;
    }
    Ok(())
}

fn write_decided(
    out: &mut dyn Write,
    decided: &Decided,
    until: Option<Timestamp>,
) -> io::Result<()> {
    let Decided { run, finding, thread, decision, state, .. } = *decided;
    let address = FindingRef { run, finding }.short();
    writeln!(
        out,
        "{address} {decision}: thread {} is {}",
        thread.short(),
        state_until(state, until)
    )?;
    if decided.needs_person {
        writeln!(out, "An agent cannot unblock this finding: it waits for a person.")?;
    } else if let Some(later) =
        decided.seen_since.filter(|_| state.is_active() && decision != DecisionKind::Confirmed)
    {
        writeln!(out, "It has been seen since: git review show {}", later.short())?;
    }
    Ok(())
}

fn state_until(state: State, until: Option<Timestamp>) -> String {
    match until.filter(|_| state == State::Deferred) {
        Some(until) => format!("{state} until {}", moment(until)),
        None => state.to_string(),
    }
}
