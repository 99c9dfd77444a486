//! `git review show`.

use std::io::{self, Write};

use anyhow::Result;
use itertools::Itertools;

use super::reconcile::relation_style;
use super::rows::{notes, place, severity_style, write_threads};
use crate::cli::console::{BOLD, CYAN, Console, DIM, Exit, GREEN, RED, YELLOW};
use crate::model::{
    Agreement, ChangeTag, Decision, ListedEvent, ListedThread, RepoPath, State, ThreadDetail,
};
use crate::service::threads::{self, RunDetail, Shown};
use crate::text::{at_commit, grouped, next_commands, printable, printable_lines, word_diff};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// A run, a finding as RUN/F3, or a thread [default: the latest run]
    id: Option<String>,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let ws = Workspace::discover()?;
        let shown = threads::show(&ws, self.id.as_deref())?;
        let here = ws.repo.prefix();
        console.page(&shown, |out| match &shown {
            Shown::Run(run) => write_run_detail(out, &here, run),
            Shown::Thread(thread) => write_thread(out, &here, thread),
        })?;
        Ok(Exit::Done)
    }
}

fn write_run_detail(out: &mut dyn Write, here: &RepoPath, detail: &RunDetail) -> io::Result<()> {
    let run = &detail.run;
    writeln!(out, "{run}")?;
    let tokens = |count: Option<u64>| count.map_or("unknown".into(), grouped);
    let usage = run.usage.input_tokens.or(run.usage.output_tokens).map(|_| {
        format!("{} in, {} out", tokens(run.usage.input_tokens), tokens(run.usage.output_tokens))
    });
    let gaps = run
        .gaps
        .iter()
        .map(|gap| gap.path.iter().map(RepoPath::as_str).chain([gap.why.as_str()]).join(": "));
    let facts = gaps
        .map(|gap| ("Not examined", gap))
        .chain((!run.excluded.is_empty()).then(|| ("Left out", run.excluded.iter().join(", "))))
        .chain(usage.map(|usage| ("Tokens", usage)))
        .chain(run.settings.clone().map(|source| ("Settings", source)))
        .chain(run.log.clone().map(|log| ("Output", log)));
    for (label, fact) in facts {
        writeln!(out, "{DIM}{label}:{DIM:#} {}", printable(&fact))?;
    }
    if !detail.findings.is_empty() {
        writeln!(out)?;
    }
    write_threads(out, here, &detail.findings)
}

fn write_thread(out: &mut dyn Write, here: &RepoPath, detail: &ThreadDetail) -> io::Result<()> {
    let thread = &detail.listed;
    write_claim(out, here, thread)?;
    writeln!(out)?;
    for event in &detail.history {
        write_event(out, event)?;
    }
    for decision in &detail.superseded_decisions {
        writeln!(out, "  {DIM}{} (replaced by a later decision){DIM:#}", describe(decision))?;
    }
    for decision in &thread.decisions {
        writeln!(out, "  {}", describe(decision))?;
    }
    if let Some(grounds) = &thread.grounds {
        writeln!(out, "  {YELLOW}Contested:{YELLOW:#} {grounds}")?;
    }
    for (label, ids) in
        [("May be the same as", &thread.rivals), ("Other ids of this thread", &thread.aliases)]
    {
        if !ids.is_empty() {
            writeln!(out, "  {label}: {}", ids.iter().map(|id| id.short()).join(", "))?;
        }
    }
    for other in &thread.agreeing {
        let Agreement { reviewer, severity, .. } = other;
        let (address, title) = (other.address().short(), printable(&other.title));
        writeln!(out, "  Also reported by {reviewer} as {address}, {severity}: {title}")?;
    }
    writeln!(out)?;
    if thread.state == State::Suppressed {
        writeln!(out, "To bring it back, remove the comment or setting that silences it.")?;
    }
    let commands = next_commands(thread, &detail.history);
    commands.iter().try_for_each(|(label, command)| writeln!(out, "{label}: {command}"))
}

pub fn write_claim(out: &mut dyn Write, here: &RepoPath, thread: &ListedThread) -> io::Result<()> {
    let style = severity_style(thread.severity);
    let notes = notes(thread).filter(|&note| note != thread.state.as_str());
    let state = [thread.state.as_str()].into_iter().chain(notes).join(", ");
    writeln!(
        out,
        "{style}{}{style:#}, {state}: {BOLD}{}{BOLD:#}",
        thread.severity,
        printable(&thread.title)
    )?;
    if thread.path.is_some() {
        write!(out, "{}", place(here, thread.path.as_ref(), thread.line))?;
        thread.scope.iter().try_for_each(|scope| write!(out, " in {}", printable(scope)))?;
        write!(out, "  ")?;
    }
    let rule = thread.rule.as_ref().map(|rule| format!(", rule {rule}")).unwrap_or_default();
    let source = format!("by {}{rule}", thread.reviewer);
    writeln!(out, "{DIM}{}, thread {}{DIM:#}", printable(&source), thread.thread.short())?;
    if let Some(comment) = &thread.comment {
        writeln!(out, "{DIM}{}{DIM:#}", printable(&comment.url))?;
    }
    for (number, is_meant, code) in thread.numbered_excerpt() {
        let (mark, style) = if is_meant { ('>', BOLD) } else { ('|', DIM) };
        writeln!(out, "{style}{number:>6} {mark} {}{style:#}", printable_lines(code))?;
    }
    if !thread.body.is_empty() && thread.body != thread.title {
        writeln!(out, "{}", printable_lines(thread.body.trim_end()))?;
    }
    if !thread.edits.is_empty() {
        writeln!(out, "\nSuggested edit: git review apply {}", thread.address().short())?;
        super::apply::write_edits(out, &thread.edits)?;
    }
    Ok(())
}

fn write_event(
    out: &mut dyn Write,
    ListedEvent { commit, dirty, entry, .. }: &ListedEvent,
) -> io::Result<()> {
    let finding = entry.current.map(|finding| finding.short()).unwrap_or_default();
    let style = relation_style(entry.relation);
    write!(
        out,
        "  {CYAN}{finding:<12}{CYAN:#} {style}{:<10}{style:#} ",
        entry.relation.in_words()
    )?;
    writeln!(out, "{}: {}", at_commit(*commit, *dirty), printable(&entry.reasons()))?;
    for line in entry.remark.iter().flat_map(|remark| remark.lines()) {
        writeln!(out, "      {DIM}\"{}\"{DIM:#}", printable(line))?;
    }
    for (before, after) in entry.differences() {
        let words = word_diff(before, after).into_iter().map(|(tag, text)| match tag {
            ChangeTag::Equal => printable_lines(&text).into_owned(),
            ChangeTag::Delete => format!("{RED}{}{RED:#}", printable_lines(&text)),
            ChangeTag::Insert => format!("{GREEN}{}{GREEN:#}", printable_lines(&text)),
        });
        words.collect::<String>().lines().try_for_each(|line| writeln!(out, "      {line}"))?;
    }
    Ok(())
}

fn describe(decision: &Decision) -> String {
    let Decision { actor, at, finding, reason, .. } = decision;
    let (day, finding, what) = (at.strftime("%F"), finding.short(), decision.in_words());
    let line = format!("{finding:<12} {what} by {} ({}), {day}: {reason}", actor.name, actor.role);
    printable(&line).into_owned()
}
