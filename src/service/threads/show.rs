//! `show`: one run with its findings, or one thread with its history.

use anyhow::Result;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use crate::history::address::findings_of;
use crate::history::change::{self, Selector};
use crate::history::{
    Closed, Histories, Listing, ThreadList, Tracked, add_edits, group_backlog, predecessors,
    read_texts, thread_now,
};
use crate::model::{ListedThread, RunView, SHORTEST_PREFIX, Thread, ThreadDetail};
use crate::runner::{RunViewer, resolve_finding, resolve_run};
use crate::service::runs;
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
    let run = resolve_run(ws, &prefix);
    let is_run = run.is_ok() || !ws.ledger()?.runs_starting(&prefix)?.is_empty();
    let mut threads = at_head(ws, &prefix, Closed::None)?;
    if threads.is_empty() && !is_run {
        threads = elsewhere(ws, &prefix)?;
    }
    match (threads.len(), is_run) {
        (0, true) => show_run(ws, RunViewer::new(ws)?.by_id(run?)?),
        (1, false) => {
            let details = Listing::new(ws, threads).detailed_batches().flatten_ok();
            Ok(Shown::Thread(Box::new(details.collect::<Result<Vec<_>>>()?.swap_remove(0))))
        }
        (0, false) => {
            Err(hinted(format!("no run or thread starts with {id}"), "git review findings --all"))
        }
        _ => {
            let threads = threads.iter().take(5).map(|tracked| format!("thread {}", tracked.id));
            let candidates = threads.chain(run.map(|run| format!("run {run}"))).join(", ");
            Err(hinted(format!("{id} is ambiguous: {candidates}"), "give more of the id"))
        }
    }
}

fn show_run(ws: &Workspace, run: RunView) -> Result<Shown> {
    let mut tracked = match ws.ledger()?.run(run.run)? {
        Some(ended) => ThreadList::of(ws, &change::of_scope(ws, &ended.scope)?)?
            .track(&ended, findings_of(ws, ended.id)?)?,
        None => Vec::new(),
    };
    read_texts(ws, &mut tracked)?;
    let mut findings = tracked.iter().map(Tracked::listed).collect_vec();
    add_edits(ws, &tracked, &mut findings)?;
    Ok(Shown::Run(Box::new(RunDetail { run, findings })))
}

/// The claim as it was made, with the state and the history that its thread has now.
fn show_finding(ws: &Workspace, address: &str) -> Result<Shown> {
    let finding = resolve_finding(ws, address)?;
    let (change, now) = thread_now(ws, &finding)?;
    let mut tracked = ThreadList::of(ws, &change)?.track(&finding.run, vec![now])?.swap_remove(0);
    let history = Histories::new(ws).of(&[&tracked.thread])?.swap_remove(0);
    if tracked.weight.state.is_active() && predecessors(ws, &change)?.len() > 1 {
        let listed = at_head(ws, &tracked.id.to_string(), Closed::None)?.pop();
        tracked.agreeing = listed.map(|it| it.agreeing).unwrap_or_default();
    }
    let Thread { seen, text, severity, place, .. } = finding.thread;
    tracked.thread = Thread { seen, text, severity, place, ..tracked.thread };
    tracked.tree = Some(finding.run.scope.head.tree);
    let mut listed = tracked.listed();
    add_edits(ws, std::slice::from_ref(&tracked), std::slice::from_mut(&mut listed))?;
    let detail = ThreadDetail { listed, history, superseded_decisions: tracked.superseded };
    Ok(Shown::Thread(Box::new(detail)))
}

fn at_head(ws: &Workspace, prefix: &str, closed: Closed) -> Result<Vec<Tracked>> {
    let Some(change) = Selector::default().find(ws)? else { return Ok(Vec::new()) };
    let mut threads = ThreadList::of(ws, &change)?.load(None, closed)?;
    let is_meant = |it: &Tracked| it.ids().any(|id| id.to_string().starts_with(prefix));
    group_backlog(ws, &mut threads, is_meant)?;
    threads.retain(is_meant);
    Ok(threads)
}

/// Looks among HEAD's resolved threads, and then in the rest of the ledger.
fn elsewhere(ws: &Workspace, prefix: &str) -> Result<Vec<Tracked>> {
    let ledger = ws.ledger()?;
    // A resolved thread may have followed its file's renaming, and is then among `All`.
    for closed in [Closed::Near(ledger.resolved_paths(prefix)?), Closed::All] {
        let found = at_head(ws, prefix, closed)?;
        if !found.is_empty() {
            return Ok(found);
        }
    }
    let mut found = Vec::new();
    for (_, thread) in ledger.locate(prefix)?.into_iter().unique_by(|(_, thread)| thread.first) {
        if let Some(run) = ledger.run(thread.seen.run)? {
            found.extend(
                ThreadList::of(ws, &change::of_scope(ws, &run.scope)?)?
                    .track(&run, vec![thread])?,
            );
        }
    }
    Ok(found)
}
