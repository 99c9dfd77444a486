//! `check`: whether a change may pass.

use anyhow::Result;
use itertools::Itertools;

use super::required;
use crate::config::Settings;
use crate::forge::plain_login;
use crate::history::change::Selector;
use crate::history::{self, Closed, ThreadList, Tracked, Unread};
use crate::model::{Change, Gate, ListedThread, ReviewerName, Severity, Shortfall, Start, State};
use crate::rules::gate::{Origin, blocks, verdict};
use crate::text::judged_by_lines;
use crate::workspace::Workspace;

/// `doctor` names the rest.
const NAMED_PROBLEMS: usize = 10;

#[derive(Clone, Debug, Default)]
pub struct CheckRequest {
    pub change: Selector,
    pub fail_on: Option<Severity>,
    /// Leaves out what other reviewers found or failed to do. Empty means all.
    pub reviewers: Vec<ReviewerName>,
}

pub(super) struct Checked {
    pub gate: Gate,
    pub change: Option<Change>,
    /// With the `unread` part of the backlog, these are all the active threads.
    pub active: Vec<Tracked>,
    pub unread: Unread,
}

pub fn check(ws: &Workspace, request: &CheckRequest) -> Result<Gate> {
    Ok(checked(ws, request)?.gate)
}

/// With the active threads that the change brought, of any severity.
pub fn check_with_threads(
    ws: &Workspace,
    request: &CheckRequest,
) -> Result<(Gate, Vec<ListedThread>)> {
    let Checked { gate, mut active, .. } = checked(ws, request)?;
    active.retain(Tracked::is_own);
    Ok((gate, history::list(ws, &mut active)?))
}

pub(super) fn checked(ws: &Workspace, request: &CheckRequest) -> Result<Checked> {
    checked_change(ws, request, request.change.find(ws)?)
}

pub(super) fn checked_change(
    ws: &Workspace,
    request: &CheckRequest,
    change: Option<Change>,
) -> Result<Checked> {
    let settings = ws.settings()?;
    let mut gate = Gate::not_reviewed(ws.repo.head()?, request.fail_on.unwrap_or(settings.fail_on));
    gate.warnings.clone_from(&settings.warnings);
    let Some(change) = change else {
        gate.shortfalls.push(Shortfall::general("there is no commit yet", "git commit"));
        return Ok(Checked { gate, change: None, active: Vec::new(), unread: Unread::default() });
    };
    (gate.commit, gate.base) = (Some(change.head.commit), change.base().map(|base| base.commit));
    let is_wanted =
        |name: &ReviewerName| request.reviewers.is_empty() || request.reviewers.contains(name);
    let mut reviewers = history::predecessors(ws, &change)?;
    let rerun = required::Rerun { change: &change, is_base_named: request.change.base.is_some() };
    gate.warnings.extend(required::fallen_behind(ws, &change, &reviewers)?);
    gate.shortfalls = required::shortfalls(ws, &rerun, &reviewers)?;
    gate.shortfalls.retain(|it| it.reviewer.as_ref().is_none_or(is_wanted));
    reviewers.retain(|name, _| is_wanted(name));

    let resolved = history::resolved_in_change(ws, &change, &reviewers)?;
    let (mut active, unread) = ThreadList::with_threshold(ws, &change, gate.fail_on)
        .load_own(reviewers, Closed::Near(resolved.paths.clone()))?;
    active.retain(|it| it.weight.state != State::Resolved || !resolved.was_before(it));
    // Without a base, no thread counts as this change's.
    if !matches!(change.start, Start::Unknown(_)) {
        let advice = active.extract_if(.., |it| is_only_advice(it, settings)).collect_vec();
        sort_into(&mut gate, ws, &rerun, &active)?;
        active.extend(advice);
    }
    active.retain(|it| it.weight.state.is_active());

    // A record that was skipped may have held a blocker.
    for problem in ws.ledger()?.problems()?.into_iter().take(NAMED_PROBLEMS) {
        let message = format!("record {} was skipped: {}", problem.record, problem.why);
        match problem.blocks {
            true => gate.shortfalls.push(Shortfall::general(message, "git review doctor")),
            false => gate.warnings.push(message),
        }
    }
    gate.verdict = verdict(gate.blockers.len(), gate.shortfalls.len());
    Ok(Checked { gate, change: Some(change), active, unread })
}

/// A comment on a pull request blocks only if the settings name its author.
fn is_only_advice(Tracked { reviewer, thread, .. }: &Tracked, settings: &Settings) -> bool {
    let names_it = |login: &String| {
        login == "*"
            || ReviewerName::of_commenter(plain_login(login.trim_start_matches('@'))) == *reviewer
    };
    reviewer.is_commenter()
        && (thread.text.is_unread() || thread.text.claim().comment.is_some())
        && !settings.blocking_comments.iter().any(names_it)
}

/// Finds the blockers, the waivers, what was fixed, and what cannot be told for sure.
fn sort_into(
    gate: &mut Gate,
    ws: &Workspace,
    rerun: &required::Rerun,
    threads: &[Tracked],
) -> Result<()> {
    let threshold = gate.fail_on;
    let listed = |is_wanted: &dyn Fn(&Tracked) -> bool| {
        history::list(ws, &mut threads.iter().filter(|it| is_wanted(it)).cloned().collect_vec())
    };
    gate.blockers =
        listed(&|it| blocks(it.origin, it.weight.state, it.thread.severity, threshold))?;
    gate.waivers = history::waivers(ws, rerun.change, threads, threshold)?;
    gate.fixed = listed(&|it| {
        it.weight.state == State::Resolved
            && gate.waivers.iter().all(|waiver| waiver.thread != it.id)
    })?;
    let would_block = threads
        .iter()
        .filter(|it| blocks(Origin::Own, it.weight.state, it.thread.severity, threshold));
    for (count, (reviewer, origin)) in
        would_block.map(|it| (&it.reviewer, it.origin)).sorted().dedup_with_count()
    {
        let has_shortfall = gate.shortfalls.iter().any(|it| it.reviewer.as_ref() == Some(reviewer));
        match origin {
            Origin::Unmeasured if !has_shortfall => gate.shortfalls.push(Shortfall::unmeasured(
                reviewer,
                count,
                rerun.command(ws, reviewer)?,
            )),
            Origin::UntouchedLines => gate.warnings.push(judged_by_lines(reviewer, count)),
            Origin::Own | Origin::Backlog | Origin::Linked | Origin::Unmeasured => {}
        }
    }
    Ok(())
}
