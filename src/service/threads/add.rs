//! `add`: a finding that a person or an agent writes by hand.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::history::{
    Access, Closed, KnownSecrets, ThreadList, ThreadSet, change, join_change, predecessors,
};
use crate::model::{
    AdditionId, Cause, Entry, Evidence, FindingId, FindingRef, ListedThread, Relation, RepoPath,
    Reported, Severity, Span,
};
use crate::reconcile;
use crate::runner::ended_run;
use crate::text::hinted;
use crate::workspace::Workspace;

/// A finding written by hand.
#[derive(Clone, Debug)]
pub struct Addition {
    /// The run's id, or a prefix of it.
    pub run: String,
    pub title: String,
    pub body: String,
    pub severity: Severity,
    pub path: Option<RepoPath>,
    pub line: Option<u32>,
}

/// Adds a finding to an ended run. It starts a thread of its own.
pub fn add(ws: &Workspace, addition: Addition) -> Result<ListedThread> {
    let Addition { run, title, body, severity, path, line } = addition;
    if title.trim().is_empty() {
        return Err(hinted("the title is empty", "say what is wrong, with --title"));
    }
    if line.is_some_and(|line| line == 0 || path.is_none()) {
        return Err(hinted("a line needs a path, and counts from 1", "give --path P --line N"));
    }
    let run = ended_run(ws, &run)?;
    let mut writer = ws.ledger()?.lock()?;
    let change = change::of_scope(ws, &run.scope)?;
    let secrets = KnownSecrets::among(ws, &change, predecessors(ws, &change)?.values().flatten())?;
    let mut set =
        ThreadSet::at(ws, &change, &run.reviewer, Closed::Near(BTreeSet::new()), Access::Write)?;

    let span = line.map(|line| Span::lines(line, line));
    let reported = Reported { body, path, span, ..Reported::new(title, severity) };
    let mut finding = secrets.anchor(run.id, vec![reported], &set.code).swap_remove(0);
    let mut nonce = [0; 6];
    getrandom::fill(&mut nonce)?;
    let address = FindingRef { run: run.id, finding: FindingId::Added(AdditionId(nonce)) };
    finding.address = address;
    let thread = reconcile::start_thread(finding);
    let entry = Entry {
        thread: thread.id(),
        relation: Relation::New { current: address },
        evidence: vec![Evidence::AddedByHand],
        detail: Some(Box::default()),
    };
    set.threads.push(thread.clone());
    set.amend(&mut writer, Cause::Addition(address), vec![entry])?;
    writer.commit(&format!("Add finding {}", address.short()))?;
    join_change(ws, &run)?;
    Ok(ThreadList::of(ws, &change)?.track(&run, vec![thread])?.swap_remove(0).listed())
}
