//! `git review init` and `git review uninstall`.

use std::io::{self, Write};

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::doctor::write_checks;
use crate::cli::console::{BOLD, Console, Exit};
use crate::cli::threads;
use crate::model::{RepoPath, ReviewerName};
use crate::service::setup::{
    self, Assistant, FirstLook, Health, InitRequest, ReviewerTerms, Started,
};
use crate::text::{counted, grouped, printable};
use crate::workspace::Workspace;

const SHOWN_FINDINGS: usize = 5;
const SHOWN_FOLDERS: usize = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// Set up a ready-made reviewer: builtin, claude, codex, gemini, opencode, or a linter such as ruff, mypy, eslint, tsc or clippy
    #[arg(long = "reviewer", value_name = "NAME")]
    reviewers: Vec<ReviewerName>,
    /// Sync reviews with this remote in the background
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// Tell a coding agent about reviews: claude, codex, gemini or generic
    #[arg(long = "agent", value_name = "NAME")]
    agents: Vec<Assistant>,
    /// Stop a push unless `git review check` passes for what is pushed
    #[arg(long)]
    gate: bool,
    /// Turn that off again
    #[arg(long, conflicts_with = "gate")]
    no_gate: bool,
}

#[derive(Serialize)]
struct InitOutput {
    #[serde(flatten)]
    started: Started,
    first_look: Option<FirstLook>,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let Self { mut reviewers, remote, agents, gate, no_gate } = self;
        let ws = Workspace::discover()?;
        let was_on = setup::are_hooks_on(&ws);
        let is_first = ws.settings()?.all().next().is_none();
        let is_guided = is_first && console.is_interactive() && !console.json;
        if is_guided && reviewers.is_empty() {
            reviewers = choose(&setup::offers(&ws)?)?;
        }
        let gate = (gate || no_gate).then_some(gate);
        let started = setup::init(&ws, &InitRequest { reviewers, remote, agents, gate })?;
        let ws = Workspace::discover()?;
        let first_look = if is_guided || was_on { None } else { setup::first_look(&ws)? };
        let report = InitOutput { started, first_look };
        console.print(&report, |out| write_report(out, &ws.repo.prefix(), &report))?;
        if !is_guided {
            return Ok(Exit::Done);
        }
        anstream::println!();
        let spinner = console.progress("Reviewing HEAD");
        setup::first_run(&ws)?;
        drop(spinner);
        threads::status(console, Default::default())
    }
}

/// Enter accepts only what costs nothing, sends nothing and executes nothing.
fn choose(offers: &[ReviewerTerms]) -> Result<Vec<ReviewerName>> {
    let mut chosen = vec!["builtin".parse()?];
    for offer in offers {
        let usual = !offer.paid && offer.caution.is_none();
        let choices = if usual { "[Y/n]" } else { "[y/N]" };
        anstream::eprint!(
            "Review each commit with {BOLD}{}{BOLD:#} ({})? {choices} ",
            offer.name,
            terms(offer)
        );
        let mut answer = String::new();
        let answered = io::stdin().read_line(&mut answer)? > 0;
        let answer = answer.trim().to_lowercase();
        if matches!(answer.as_str(), "y" | "yes") || answered && answer.is_empty() && usual {
            chosen.push(offer.name.clone());
        }
    }
    Ok(chosen)
}

fn terms(terms: &ReviewerTerms) -> String {
    let caution = printable(terms.caution.as_deref().unwrap_or("runs here and sends nothing"));
    let cap = terms.daily_cap.describe().map(|cap| format!("at most {cap} a day"));
    let more = if terms.folders.len() > SHOWN_FOLDERS { " and more" } else { "" };
    let folders =
        terms.folders.iter().take(SHOWN_FOLDERS).map(|it| printable(it.as_str())).join(", ");
    let folders = (!["", "."].contains(&&*folders)).then(|| format!("set up in {folders}{more}"));
    [folders, Some(caution.into_owned()), cap].into_iter().flatten().join("; ")
}

fn write_report(out: &mut dyn Write, here: &RepoPath, report: &InitOutput) -> io::Result<()> {
    let Started { reviewers, found, not_installed, remote, gate, agents, checks } = &report.started;
    let works = checks.iter().all(|check| check.level != Health::Problem);
    let when = if works { "From now on" } else { "Once the problems below are fixed" };
    let width = reviewers.iter().chain(found).map(|it| it.name.as_str().len()).fold(10, usize::max);
    writeln!(out, "{when}, commits are reviewed in the background by:")?;
    reviewers
        .iter()
        .try_for_each(|it| writeln!(out, "  {BOLD}{:<width$}{BOLD:#} {}", it.name, terms(it)))?;
    if let [first, ..] = &found[..] {
        let free = found.iter().filter(|it| !it.paid || it.name == first.name);
        let options = free.map(|it| format!("--reviewer {}", it.name)).join(" ");
        writeln!(out, "Also installed (git review init {options}):")?;
        found.iter().try_for_each(|it| writeln!(out, "  {:<width$} {}", it.name, terms(it)))?;
    }
    if !not_installed.is_empty() {
        writeln!(
            out,
            "Set up in this project, but not installed: {}.",
            not_installed.iter().join(", ")
        )?;
    }
    match remote.as_deref().map(printable) {
        Some(remote) => writeln!(
            out,
            "Reviews of commits that {remote} has go there after each push and pull (now: git review sync)."
        )?,
        None => writeln!(
            out,
            "Reviews stay in this clone (to share them: git review init --remote NAME)."
        )?,
    }
    if *gate {
        writeln!(out, "A push stops unless it passes `git review check`.")?;
    }
    for it in agents {
        let approval = it.approval.map(|approval| format!("; {approval}")).unwrap_or_default();
        writeln!(out, "Set up for {}: {}{approval}.", it.agent, it.files.join(", "))?;
    }
    writeln!(out, "To undo: git review uninstall")?;
    if !checks.is_empty() {
        writeln!(out)?;
        write_checks(out, checks)?;
    }
    report.first_look.iter().try_for_each(|look| write_first_look(out, here, look))
}

fn write_first_look(out: &mut dyn Write, here: &RepoPath, look: &FirstLook) -> io::Result<()> {
    let of = if look.files < look.of {
        format!(" of {}", grouped(look.of as u64))
    } else {
        String::new()
    };
    let (findings, files) = (counted(look.findings.len(), "finding"), counted(look.files, "file"));
    writeln!(out, "\nA first look by builtin, not stored: {findings} in {files}{of}")?;
    for it in look.findings.iter().take(SHOWN_FINDINGS) {
        let place = threads::place(here, it.path.as_ref(), it.line);
        writeln!(out, "  {:<8} {place}  {}", it.severity, printable(&it.title))?;
    }
    writeln!(
        out,
        "Next: commit, and see `git review`. To review all that is here now: git review run --tree"
    )
}

pub fn uninstall(console: &Console) -> Result<Exit> {
    let checks = setup::uninstall(&Workspace::discover()?)?;
    console.print(&serde_json::json!({"checks": checks}), |out| {
        writeln!(
            out,
            "Commits are no longer reviewed. The ledger and the reviewers' settings are kept."
        )?;
        write_checks(out, &checks)
    })?;
    Ok(Exit::Done)
}
