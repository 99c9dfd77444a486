//! `git review findings`, and `triage`, which takes the same filters.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::check::{Base, write_shortfall};
use super::rows::{column_width, place, write_rows};
use crate::cli::console::{Console, Exit};
use crate::model::{ReviewerName, Severity, State};
use crate::service::threads::{self, CheckRequest, Filter};
use crate::text::hinted;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Filters {
    /// Only threads in these files or folders
    paths: Vec<PathBuf>,
    /// Also the dismissed, deferred, suppressed and resolved ones
    #[arg(long)]
    all: bool,
    /// Only this reviewer's
    #[arg(long, value_name = "NAME")]
    reviewer: Option<ReviewerName>,
    /// Only this rule's
    #[arg(long)]
    rule: Option<String>,
    /// Only this severity and above: info, low, medium, high, critical
    #[arg(long)]
    severity: Option<Severity>,
    /// Only these states: open, uncertain, contested, dismissed, deferred, suppressed, resolved
    #[arg(long = "state", value_name = "STATE", value_delimiter = ',')]
    states: Vec<State>,
    /// Only those in code that was there before its reviewer was
    #[arg(long)]
    inherited: bool,
    /// Leave the inherited ones out
    #[arg(long, conflicts_with = "inherited")]
    no_inherited: bool,
    /// Only those that wait for a person: agents' proposals and contested decisions
    #[arg(long)]
    needs_me: bool,
    #[command(flatten)]
    base: Base,
}

impl Filters {
    /// Those that narrow the list, as they would be typed. `None` if none does.
    pub fn as_options(&self) -> Option<String> {
        let options = [
            self.reviewer.as_ref().map(|name| format!("--reviewer {name}")),
            self.rule.as_ref().map(|rule| format!("--rule {rule}")),
            self.severity.map(|least| format!("--severity {least}")),
            (!self.states.is_empty()).then(|| format!("--state {}", self.states.iter().join(","))),
            self.inherited.then(|| "--inherited".into()),
            self.no_inherited.then(|| "--no-inherited".into()),
            self.needs_me.then(|| "--needs-me".into()),
        ];
        let paths = self.paths.iter().map(|path| path.display().to_string());
        Some(options.into_iter().flatten().chain(paths).join(" ")).filter(|it| !it.is_empty())
    }

    pub fn into_filter(self, ws: &Workspace) -> Result<Filter> {
        Ok(Filter {
            paths: self.paths.iter().map(|path| ws.path(path)).collect::<Result<_>>()?,
            all: self.all,
            states: self.states,
            reviewer: self.reviewer,
            rule: self.rule,
            severity: self.severity,
            inherited: (self.inherited || self.no_inherited).then_some(self.inherited),
            needs_person: self.needs_me,
            change: self.base.into(),
        })
    }
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    filters: Filters,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let ws = Workspace::discover()?;
        let filter = self.filters.into_filter(&ws)?;
        let listed = threads::listing(&ws, &filter)?;
        let request = CheckRequest { change: filter.change, ..CheckRequest::default() };
        // An empty list must not read as clean when nothing was reviewed.
        let explain = listed.is_empty() && !console.json;
        let gate = explain.then(|| threads::check(&ws, &request)).transpose()?;
        if console.json {
            console.print_each(listed.batches().flatten_ok())?;
        } else {
            let here = ws.repo.prefix();
            let width = column_width(listed.places().map(|(path, line)| place(&here, path, line)));
            console.page(&(), |out| match gate {
                None => listed.one_for_each_defect().batches().try_for_each(|batch| {
                    write_rows(out, &here, &batch.map_err(io::Error::other)?, width)
                }),
                Some(gate) => {
                    writeln!(out, "No threads to list.")?;
                    gate.shortfalls.iter().try_for_each(|shortfall| write_shortfall(out, shortfall))
                }
            })?;
        }
        for problem in ws.ledger()?.problems()? {
            console.warn(&format!("skipped record {}: {}", problem.record, problem.why));
        }
        Ok(Exit::Done)
    }
}

pub fn triage(filters: Filters, console: &Console) -> Result<Exit> {
    if !console.is_interactive() || !(console.json || io::stdout().is_terminal()) {
        return Err(hinted(
            "triage needs a terminal",
            "use git review findings and git review decide",
        ));
    }
    let filter = filters.into_filter(&Workspace::discover()?)?;
    let written = crate::tui::triage(filter)?;
    console.print(&written, |out| match written.as_slice() {
        [] => writeln!(out, "Nothing was decided."),
        lines => lines.iter().try_for_each(|line| writeln!(out, "{line}")),
    })?;
    Ok(Exit::Done)
}
