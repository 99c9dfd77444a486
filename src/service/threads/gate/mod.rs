//! `check`: whether a change may pass. `status` tells the same at more length.
//!
//! `base` sorts out the threads that were there before the change, and `coverage` says which
//! reviews are missing.

mod base;
mod coverage;
mod status;

use anyhow::Result;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

pub use status::{Overview, status};

use super::inventory::Closed;
use super::predecessors::{Standpoint, predecessors};
use super::reading::{Tracked, list, tracked_at};
use crate::ledger::Problem;
use crate::model::{CommitId, ListedThread, ReviewerName, Severity};
use crate::rules::gate::{GateVerdict, blocks, verdict};
use crate::workspace::Workspace;
use base::{Base, find_base};

/// `doctor` names the rest.
const NAMED_PROBLEMS: usize = 10;

#[derive(Clone, Debug, Default)]
pub struct CheckRequest {
    /// Another commit than HEAD, and the branch or pull request that it stands for.
    pub at: Option<CommitId>,
    pub change: Option<String>,
    pub base: Option<String>,
    pub fail_on: Option<Severity>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Gate {
    pub verdict: GateVerdict,
    pub commit: Option<CommitId>,
    /// `None` on the default branch, where every thread counts but the inherited.
    pub base: Option<CommitId>,
    pub fail_on: Severity,
    pub blockers: Vec<ListedThread>,
    /// Why the change does not count as reviewed.
    pub shortfalls: Vec<Shortfall>,
    /// What is amiss in the settings or the ledger, but does not decide the verdict.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Shortfall {
    pub reviewer: Option<ReviewerName>,
    pub message: String,
    /// What to do about it.
    pub hint: String,
}

impl Shortfall {
    fn general(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { reviewer: None, message: message.into(), hint: hint.into() }
    }
}

/// The count of a change's active threads, and what its reviews lack.
#[derive(Default)]
struct Assessment {
    at: Option<Standpoint>,
    base: Option<CommitId>,
    /// How many the change brought, and how many of those block it.
    own: usize,
    blocking: usize,
    /// How many were active before it: in code older than their reviewer, and otherwise.
    inherited: usize,
    from_base: usize,
    /// How many of them all wait for a person.
    needs_person: usize,
    shortfalls: Vec<Shortfall>,
    warnings: Vec<String>,
}

pub fn check(ws: &Workspace, request: &CheckRequest) -> Result<Gate> {
    let fail_on = request.fail_on.unwrap_or(ws.settings()?.fail_on);
    let mut blockers = Vec::new();
    let found = assess(ws, request, fail_on, |own, blocks| blockers.extend(blocks.then_some(own)))?;
    Ok(Gate {
        verdict: found.verdict(),
        commit: found.at.map(|at| at.snapshot.commit),
        base: found.base,
        fail_on,
        blockers: list(ws, &mut blockers)?,
        shortfalls: found.shortfalls,
        warnings: found.warnings,
    })
}

/// `take` is given each thread that the change brought, and whether it blocks.
fn assess(
    ws: &Workspace,
    request: &CheckRequest,
    fail_on: Severity,
    mut take: impl FnMut(Tracked, bool),
) -> Result<Assessment> {
    let mut assessment =
        Assessment { warnings: ws.settings()?.warnings.clone(), ..Default::default() };
    let Some(at) = Standpoint::find(ws, request.at, request.change.as_deref())? else {
        assessment.shortfalls.push(Shortfall::general("there is no commit yet", "git commit"));
        return Ok(assessment);
    };
    let reviewers = predecessors(ws, &at)?;
    assessment.warnings.extend(coverage::unrequired(ws, &at, &reviewers)?);
    let base = find_base(ws, &at, request.base.as_deref())?;
    // If it is not known where the change starts, no thread can be laid at its door.
    let can_block = base.is_ok();
    let base = match base {
        Ok(base) => {
            let (names, head) = (reviewers.keys().cloned().collect(), at.snapshot.commit);
            assessment.base = base.map(|base| base.commit);
            assessment.shortfalls =
                coverage::shortfalls(ws, names, assessment.base, head, request.base.is_some())?;
            base
        }
        Err(shortfall) => {
            assessment.shortfalls.push(shortfall);
            None
        }
    };
    let threads = tracked_at(ws, &at, reviewers, Closed::None)?;
    let mut active = threads.filter(|tracked| tracked.weight.state.is_active()).peekable();
    let base = base.filter(|_| active.peek().is_some());
    let mut base = base.map(|base| Base::load(ws, base, at.snapshot.tree)).transpose()?;
    for tracked in active {
        let inherited = tracked.thread.inherited;
        assessment.needs_person += usize::from(tracked.needs_person());
        match base.as_mut().map_or(Ok(inherited), |base| base.excuses(&tracked))? {
            true if inherited => assessment.inherited += 1,
            true => assessment.from_base += 1,
            false => {
                let blocks =
                    can_block && blocks(tracked.weight.state, tracked.thread.severity, fail_on);
                assessment.own += 1;
                assessment.blocking += usize::from(blocks);
                take(tracked, blocks);
            }
        }
    }
    assessment.note_problems(&ws.problems()?);
    Ok(Assessment { at: Some(at), ..assessment })
}

impl Assessment {
    fn verdict(&self) -> GateVerdict {
        verdict(self.blocking, self.shortfalls.len())
    }

    /// A record that was skipped may have held a blocker.
    fn note_problems(&mut self, problems: &[Problem]) {
        let messages = |blocks: bool| {
            let problems = problems.iter().filter(|it| it.blocks == blocks).take(NAMED_PROBLEMS);
            problems.map(|it| format!("record {} was skipped: {}", it.record, it.why)).collect_vec()
        };
        let shortfall = |message| Shortfall::general(message, "git review doctor");
        self.shortfalls.extend(messages(true).into_iter().map(shortfall));
        self.warnings.extend(messages(false));
    }
}
