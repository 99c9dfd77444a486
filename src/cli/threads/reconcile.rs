//! `git review reconcile`.

use std::io::{self, Write};

use anyhow::Result;
use itertools::Itertools;

use super::rows::place;
use crate::cli::console::{CYAN, Console, DIM, Exit, GREEN, RED, YELLOW};
use crate::model::{ListedEntry, RepoPath, counted, grouped, printable};
use crate::service::Workspace;
use crate::service::threads::{self, Reconciled};

/// The relations that get a row each, in this order. The other two are counted.
const TOLD: [&str; 5] = ["new", "recurred", "resolved", "suppressed", "uncertain"];

#[derive(clap::Args)]
pub struct Arguments {
    /// The run whose judgment to print [default: the latest]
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
        return writeln!(out, "Run {run} has no result to judge (git review show {run}).");
    };
    let mut against = judged.against.iter().map(|earlier| match earlier.run {
        Some(run) => format!("{} at {}", run.short(), earlier.commit.short()),
        None => format!("its threads at {}", earlier.commit.short()),
    });
    match against.join(" and ") {
        none if none.is_empty() => writeln!(out, "{reviewer} run {run}, its first here")?,
        against => writeln!(out, "{reviewer} run {run} against {against}")?,
    }
    let told =
        TOLD.iter().flat_map(|name| judged.entries.iter().filter(move |it| it.relation == *name));
    let told = told.collect_vec();
    if !told.is_empty() {
        writeln!(out)?;
        write_entries(out, here, &told)?;
    }
    let count =
        |name| grouped(judged.entries.iter().filter(|it| it.relation == name).count() as u64);
    write!(out, "\n{} continuing, {} carried", count("continuing"), count("carried"))?;
    if judged.joins > 0 {
        write!(out, "; stored {}", counted(judged.joins, "join"))?;
    }
    writeln!(out)
}

pub fn write_entries(
    out: &mut dyn Write,
    here: &RepoPath,
    entries: &[&ListedEntry],
) -> io::Result<()> {
    let side = |entry: &ListedEntry| entry.after.as_ref().or(entry.before.as_ref()).cloned();
    let place = |entry| {
        side(entry).map(|side| place(here, side.path.as_ref(), side.line)).unwrap_or_default()
    };
    let width = entries.iter().map(|entry| place(entry).len()).max().unwrap_or_default().min(44);
    for entry in entries {
        let (style, id) = (relation_style(entry.relation), entry.thread.short());
        write!(
            out,
            "  {style}{:<10}{style:#} {CYAN}{id}{CYAN:#}  {:<width$}  ",
            entry.relation,
            place(entry)
        )?;
        let title = side(entry).map(|side| side.title).unwrap_or_default();
        match entry.relation {
            "new" => writeln!(out, "{}", printable(&title))?,
            _ => {
                writeln!(out, "{}{DIM}: {}{DIM:#}", printable(&title), printable(&entry.reasons()))?
            }
        }
    }
    Ok(())
}

pub fn relation_style(relation: &str) -> anstyle::Style {
    match relation {
        "new" | "recurred" => RED,
        "resolved" => GREEN,
        "uncertain" => YELLOW,
        _ => anstyle::Style::new(),
    }
}
