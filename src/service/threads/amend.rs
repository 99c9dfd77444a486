//! Changes to a reviewer's threads that come from a person, and not from a run.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::address::{Addressed, ended_run};
use super::joins::join_change;
use super::known_secrets::KnownSecrets;
use super::listing::{Tracked, list_one};
use super::predecessors::predecessors;
use super::standpoint::Standpoint;
use super::state::{Closed, State};
use crate::ledger::Writer;
use crate::model::{
    AdditionId, Cause, Entry, Evidence, FindingId, FindingRef, ListedThread, Relation, RepoPath,
    Reported, ReviewerName, Ruling, Severity, Span, Thread, hinted,
};
use crate::reconcile;
use crate::service::Workspace;

/// A reviewer's threads, open for a judgment that alters a few of them.
pub(super) struct Amendment<'a> {
    pub reviewer: ReviewerName,
    pub state: State<'a>,
    at: Standpoint,
}

impl<'a> Amendment<'a> {
    pub fn at(
        ws: &'a Workspace,
        at: Standpoint,
        reviewer: &ReviewerName,
        closed: Closed,
    ) -> Result<Self> {
        let reviewer = ws.names()?.current(reviewer).clone();
        let from = predecessors(ws, &at)?.remove(&reviewer).unwrap_or_default();
        Ok(Self { state: State::load(ws, &at, from, closed)?, reviewer, at })
    }

    /// Open where the threads of these findings stand now, with the position of each among all.
    pub fn holding(
        ws: &'a Workspace,
        findings: &[&Addressed],
    ) -> Result<Option<(Self, Vec<usize>)>> {
        Self::search(ws, findings, true)
    }

    /// Looks at HEAD, then at the tip of the findings' branch, then where the last was reported.
    fn search(
        ws: &'a Workspace,
        findings: &[&Addressed],
        to_store: bool,
    ) -> Result<Option<(Self, Vec<usize>)>> {
        let Some(last) = findings.iter().max_by_key(|it| it.judgment.depth) else {
            return Ok(None);
        };
        let own = Standpoint::of(&last.run.scope);
        let change = own.change.as_deref();
        let tip = change.map(|it| ws.repo.tip(&format!("refs/heads/{it}"))).transpose()?.flatten();
        let branch = tip.map(|tip| Standpoint::find(ws, Some(tip), change)).transpose()?.flatten();
        let standpoints = [Standpoint::head(ws)?, branch, Some(own)].into_iter().flatten();
        let paths: BTreeSet<_> =
            findings.iter().filter_map(|it| it.thread.path().cloned()).collect();
        for at in standpoints.unique_by(|at| at.snapshot) {
            // The cheapest look comes first. A resolved thread may have followed its file's renaming.
            let looks = [Closed::None, Closed::Near(paths.clone()), Closed::All];
            for closed in looks.into_iter().skip(to_store.into()) {
                let amendment = Self::at(ws, at.clone(), &last.run.reviewer, closed)?;
                let threads = &amendment.state.threads;
                if let Some(positions) =
                    findings.iter().map(|it| position(threads, &it.thread)).collect()
                {
                    return Ok(Some((amendment, positions)));
                }
            }
        }
        Ok(None)
    }

    pub fn store(
        mut self,
        ws: &Workspace,
        writer: &mut Writer,
        cause: Cause,
        entries: Vec<Entry>,
    ) -> Result<()> {
        let ruling = Ruling { entries, threads: std::mem::take(&mut self.state.threads) };
        self.state.store(writer, &self.reviewer, cause, self.at.lineage(ws)?, ruling).map(drop)
    }
}

/// A finding's thread as it stands now.
pub(super) fn thread_now(ws: &Workspace, finding: &Addressed) -> Result<Thread> {
    let found = Amendment::search(ws, &[finding], false)?;
    let now = found.as_ref().and_then(|(amendment, at)| amendment.state.threads.get(*at.first()?));
    Ok(now.unwrap_or(&finding.thread).clone())
}

fn position(threads: &[Thread], earlier: &Thread) -> Option<usize> {
    let id = earlier.id();
    // An unlinked finding has left the thread that it was first put in.
    let own = threads.iter().position(|it| it.first == earlier.seen || it.seen == earlier.seen);
    own.or_else(|| {
        threads.iter().position(|it| it.first == earlier.first || it.aliases.contains(&id))
    })
}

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
    let closed = Closed::Near(BTreeSet::new());
    let mut amendment = Amendment::at(ws, Standpoint::of(&run.scope), &run.reviewer, closed)?;
    let mut nonce = [0; 6];
    getrandom::fill(&mut nonce)?;
    let address = FindingRef { run: run.id, finding: FindingId::Added(AdditionId(nonce)) };
    let span = line.map(|line| Span::lines(line, line));

    let reported = Reported { body, path, span, ..Reported::new(title, severity) };
    let code = &amendment.state.code;
    let mut finding = KnownSecrets::at(ws, &amendment.at, None)?
        .anchor(run.id, vec![reported], code)
        .swap_remove(0);
    finding.address = address;
    let thread = reconcile::start_thread(finding);
    let entry = Entry {
        thread: thread.id(),
        relation: Relation::New { current: address },
        evidence: vec![Evidence::AddedByHand],
        detail: Some(Box::default()),
    };
    amendment.state.threads.push(thread.clone());
    let reviewer = amendment.reviewer.clone();
    amendment.store(ws, &mut writer, Cause::Addition(address), vec![entry])?;
    writer.commit(&format!("Add finding {}", address.short()))?;
    join_change(ws, &run)?;
    list_one(ws, Tracked::weigh_one(ws, reviewer, thread)?)
}
