//! `show`: one run with its findings, or one thread with its history.

use anyhow::Result;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::history::histories;
use super::listing::{Filter, list, matching, tracked_for};
use super::locate::threads_now;
use super::tracked::{Tracked, read_texts};
use crate::model::{ListedThread, SHORTEST_PREFIX, Thread, ThreadDetail};
use crate::service::runs::{self, RunView};
use crate::service::threads::address::{find, findings_of};
use crate::service::threads::inventory::Closed;
use crate::service::threads::predecessors::Standpoint;
use crate::text::hinted;
use crate::workspace::Workspace;

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Shown {
    Run(Box<RunDetail>),
    Thread(Box<ThreadDetail>),
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RunDetail {
    #[serde(flatten)]
    pub run: RunView,
    /// As the run reported them, with today's decisions.
    pub findings: Vec<ListedThread>,
}

/// `id` is a run, `RUN/F3` or a thread. With none, the latest run.
pub fn show(ws: &Workspace, id: Option<&str>) -> Result<Shown> {
    let Some(id) = id.map(str::trim) else {
        let latest = runs::list(ws, Some(1))?.pop();
        return show_run(
            ws,
            latest.ok_or_else(|| hinted("there is no run yet", "git review run"))?,
        );
    };
    if id.contains('/') {
        return show_finding(ws, id);
    }
    let prefix = id.to_ascii_lowercase();
    if prefix.len() < SHORTEST_PREFIX || !prefix.chars().all(|c| c.is_ascii_hexdigit()) {
        let hint = "give at least 4 hex digits of a run or a thread, or RUN/F3";
        return Err(hinted(format!("{id:?} is not an id"), hint));
    }
    let run = runs::find(ws, &prefix);
    let is_run = run.is_ok() || !ws.ledger()?.runs_starting(&prefix)?.is_empty();
    let mut threads = threads_starting(ws, &prefix, !is_run)?;
    match (threads.len(), is_run) {
        (0, true) => show_run(ws, run?),
        (1, false) => Ok(Shown::Thread(Box::new(detailed(ws, &mut threads)?.swap_remove(0)))),
        (0, false) => {
            Err(hinted(format!("no run or thread starts with {id}"), "git review findings --all"))
        }
        _ => {
            let threads = threads.iter().take(5).map(|tracked| format!("thread {}", tracked.id));
            let candidates = threads.chain(run.map(|run| format!("run {}", run.run))).join(", ");
            Err(hinted(format!("{id} is ambiguous: {candidates}"), "give more of the id"))
        }
    }
}

/// The threads that `findings` would list, each with its history.
pub fn details(ws: &Workspace, filter: &Filter) -> Result<Vec<ThreadDetail>> {
    detailed(ws, &mut matching(ws, filter)?)
}

fn show_run(ws: &Workspace, run: RunView) -> Result<Shown> {
    let findings = findings_of(ws, run.run)?;
    let mut tracked = Tracked::weigh_all(ws, run.reviewer.clone(), findings)?.collect_vec();
    read_texts(ws, &mut tracked)?;
    Ok(Shown::Run(Box::new(RunDetail {
        run,
        findings: tracked.iter().map(Tracked::listed).collect(),
    })))
}

/// The claim as it was made, with the state and the history that its thread has now.
fn show_finding(ws: &Workspace, address: &str) -> Result<Shown> {
    let finding = find(ws, address)?;
    let now = threads_now(ws, std::slice::from_ref(&finding))?.swap_remove(0);
    let mut tracked = Tracked::weigh_one(ws, finding.run.reviewer.clone(), now)?;
    let history = histories(ws, &[&tracked.thread])?.swap_remove(0);
    let Thread { seen, text, severity, place, .. } = finding.thread;
    tracked.thread = Thread { seen, text, severity, place, ..tracked.thread };
    read_texts(ws, std::slice::from_mut(&mut tracked))?;
    let detail = ThreadDetail {
        listed: tracked.listed(),
        history,
        superseded_decisions: tracked.superseded,
    };
    Ok(Shown::Thread(Box::new(detail)))
}

/// Looks among HEAD's live threads, and only if `widely` in the rest of the ledger.
fn threads_starting(ws: &Workspace, prefix: &str, widely: bool) -> Result<Vec<Tracked>> {
    let (ledger, head) = (ws.ledger()?, Standpoint::head(ws)?);
    let matches = |tracked: &Tracked| tracked.ids().any(|id| id.to_string().starts_with(prefix));
    if let Some(head) = &head {
        let among =
            |closed| anyhow::Ok(tracked_for(ws, head, None, closed)?.filter(matches).collect_vec());
        let mut found = among(Closed::None)?;
        if found.is_empty() && widely {
            found = among(Closed::Near(ledger.resolved_paths(prefix)?))?;
        }
        // A resolved thread may have followed its file's renaming.
        if found.is_empty() && widely {
            found = among(Closed::All)?;
        }
        if !found.is_empty() || !widely {
            return Ok(found);
        }
    }
    let names = ws.names()?;
    let mut found = Vec::new();
    for (judgment, thread) in
        ledger.locate(prefix)?.into_iter().unique_by(|(_, thread)| thread.first)
    {
        if let Some(judgment) = ledger.judgment(judgment)? {
            found.push(Tracked::weigh_one(ws, names.current(&judgment.reviewer).clone(), thread)?);
        }
    }
    Ok(found)
}

fn detailed(ws: &Workspace, threads: &mut [Tracked]) -> Result<Vec<ThreadDetail>> {
    let listed = list(ws, threads)?;
    let histories = histories(ws, &threads.iter().map(|tracked| &tracked.thread).collect_vec())?;
    let details = itertools::izip!(listed, histories, threads).map(|(listed, history, tracked)| {
        ThreadDetail { listed, history, superseded_decisions: tracked.superseded.clone() }
    });
    Ok(details.collect())
}
