//! `git review reconcile`.

use std::io::{self, Write};

use anyhow::Result;
use itertools::Itertools;

use super::rows::{column_width, place};
use crate::cli::console::{CYAN, Console, DIM, Exit, GREEN, RED, YELLOW};
use crate::model::RelationKind::{
    self, Carried, Continuing, New, Recurred, Resolved, Suppressed, Uncertain,
};
use crate::model::{ListedEntry, ListedSide, RepoPath};
use crate::service::threads::{self, Reconciled};
use crate::text::{at_commit, counted, grouped, printable};
use crate::workspace::Workspace;

/// The relations that get a row each, in this order. The other two are counted.
const TOLD: [RelationKind; 5] = [New, Recurred, Resolved, Suppressed, Uncertain];

/// A thread that only stays in one of these states is stored without place or title, and is counted.
const LASTING: [RelationKind; 2] = [Suppressed, Uncertain];

#[derive(clap::Args)]
pub struct Arguments {
    /// The run to compare with those before it [default: the latest]
    run: Option<String>,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let ws = Workspace::discover()?;
        let judged = threads::reconcile(&ws, self.run.as_deref())?;
        console.page(&judged, |out| write_judgment(out, &ws.repo.prefix(), &judged))?;
        Ok(if judged.run.is_some() && judged.judgment.is_none() {
            Exit::NotReviewed
        } else {
            Exit::Done
        })
    }
}

fn write_judgment(out: &mut dyn Write, here: &RepoPath, judged: &Reconciled) -> io::Result<()> {
    let Some(run) = judged.run.map(|run| run.short()) else {
        return writeln!(out, "There is no run to reconcile (git review run).");
    };
    let Some(reviewer) = &judged.reviewer else {
        return writeln!(out, "Run {run} has no result (git review show {run}).");
    };
    let mut against = judged.against.iter().map(|earlier| {
        let what = earlier.run.map_or("its threads".into(), |run| run.short());
        format!("{what} {}", at_commit(earlier.commit, earlier.dirty))
    });
    match against.join(" and ") {
        none if none.is_empty() => writeln!(out, "{reviewer} run {run}, its first here")?,
        against => writeln!(out, "{reviewer} run {run}, compared with {against}")?,
    }
    let told =
        TOLD.iter().flat_map(|name| judged.entries.iter().filter(move |it| it.relation == *name));
    let (unchanged, told): (Vec<&ListedEntry>, Vec<_>) =
        told.partition(|it| LASTING.contains(&it.relation) && side(it).is_none());
    if !told.is_empty() {
        writeln!(out)?;
        write_entries(out, here, &told)?;
    }
    let tally =
        |count: usize, what: &str| (count > 0).then(|| format!("{} {what}", grouped(count as u64)));
    let count = |kind: RelationKind| {
        tally(judged.entries.iter().filter(|it| it.relation == kind).count(), kind.in_words())
    };
    let still = LASTING.map(|name| {
        tally(unchanged.iter().filter(|it| it.relation == name).count(), &format!("still {name}"))
    });
    let joins = (judged.joins > 0)
        .then(|| format!("{} of merged branches combined", counted(judged.joins, "list")));
    let nothing = judged.entries.is_empty().then(|| "No findings, and no threads before it".into());
    let counts = [nothing, count(Continuing), count(Carried)].into_iter().chain(still);
    match counts.chain([joins]).flatten().join(", ") {
        none if none.is_empty() => Ok(()),
        rest => writeln!(out, "\n{rest}"),
    }
}

pub fn write_entries(
    out: &mut dyn Write,
    here: &RepoPath,
    entries: &[&ListedEntry],
) -> io::Result<()> {
    let place = |entry| {
        side(entry).map(|side| place(here, side.path.as_ref(), side.line)).unwrap_or_default()
    };
    let width = column_width(entries.iter().map(|entry| place(entry)));
    for entry in entries {
        let (style, id) = (relation_style(entry.relation), entry.thread.short());
        write!(
            out,
            "  {style}{:<10}{style:#} {CYAN}{id}{CYAN:#}  {:<width$}  ",
            entry.relation.in_words(),
            place(entry)
        )?;
        let title = side(entry).map(|side| side.title.as_str()).unwrap_or_default();
        match entry.relation {
            New => writeln!(out, "{}", printable(title))?,
            _ => {
                writeln!(out, "{}{DIM}: {}{DIM:#}", printable(title), printable(&entry.reasons()))?
            }
        }
    }
    Ok(())
}

fn side(entry: &ListedEntry) -> Option<&ListedSide> {
    entry.after.as_ref().or(entry.before.as_ref())
}

pub fn relation_style(relation: RelationKind) -> anstyle::Style {
    match relation {
        New | Recurred => RED,
        Resolved => GREEN,
        Uncertain => YELLOW,
        _ => anstyle::Style::new(),
    }
}
