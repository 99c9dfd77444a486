//! Appends decisions.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::Word;
use super::address::{Addressed, find, find_address};
use super::amend::{Amendment, thread_now};
use super::joins::join_change;
use crate::ledger::Writer;
use crate::model::{
    Cause, Decision, DecisionKind, FindingId, FindingRef, RecordId, RunId, State, Stored, ThreadId,
    hinted,
};
use crate::policy::decisions::{
    Move, move_for, replaced_by, split_superseded, waits_for_person, weigh,
};
use crate::reconcile;
use crate::service::Workspace;

#[derive(Clone, Debug)]
pub struct DecideRequest {
    /// Each is a run's id or prefix, and a finding of that run.
    pub findings: Vec<(String, String)>,
    pub decision: DecisionKind,
    pub word: Word,
    /// For `duplicate`: the address of the finding that these repeat.
    pub of: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Decided {
    /// The decision's own id.
    pub id: RecordId,
    pub run: RunId,
    pub finding: FindingId,
    pub thread: ThreadId,
    pub decision: DecisionKind,
    /// The thread's state now.
    pub state: State,
    /// Whether the decision is an agent's, and counts only once a person agrees.
    pub needs_person: bool,
    /// The thread's latest sighting, if that is not the finding that was decided.
    pub seen_since: Option<FindingRef>,
}

/// Decides all of the findings, or none if any address is wrong.
pub fn decide(ws: &Workspace, request: &DecideRequest) -> Result<Vec<Decided>> {
    let findings: Vec<Addressed> =
        request.findings.iter().map(|(run, finding)| find(ws, run, finding)).try_collect()?;
    let duplicate_of = original(ws, request, &findings)?;
    let mut decided = Vec::new();
    for finding in findings.iter().unique_by(|finding| finding.thread.seen) {
        let decision = Decision {
            actor: request.word.actor(ws),
            at: Timestamp::now(),
            decision: request.decision,
            duplicate_of,
            finding: finding.thread.seen,
            reason: request.word.checked_reason(ws, &finding.run)?,
            severity: finding.thread.severity,
            substance: finding.thread.substance,
            supersedes: Vec::new(),
            thread: finding.thread.id(),
        };
        let mut writer = ws.ledger()?.lock()?;
        decided.push(append(ws, &mut writer, finding, decision)?);
        writer.commit(&format!("Decide {}: {}", finding.thread.seen.short(), request.decision))?;
        join_change(ws, &finding.run)?;
    }
    Ok(decided)
}

fn original(
    ws: &Workspace,
    request: &DecideRequest,
    findings: &[Addressed],
) -> Result<Option<FindingRef>> {
    let Some(of) = &request.of else { return Ok(None) };
    if request.decision != DecisionKind::Duplicate {
        return Err(hinted("--of goes only with `duplicate`", "leave it out"));
    }
    let original = find_address(ws, of)?.thread;
    let (standing, _) = split_superseded(ws.ledger()?.decisions(&original.ids().collect_vec())?);
    if let Some(further) = standing.iter().find_map(|decision| decision.duplicate_of) {
        return Err(hinted(
            format!("{of} is itself a duplicate"),
            format!("use --of {}", further.short()),
        ));
    }
    if findings.iter().any(|finding| finding.thread.first == original.first) {
        return Err(hinted("a thread cannot be a duplicate of itself", "name another with --of"));
    }
    Ok(Some(original.seen))
}

fn append(
    ws: &Workspace,
    writer: &mut Writer,
    finding: &Addressed,
    mut decision: Decision,
) -> Result<Decided> {
    let mut thread = thread_now(ws, finding)?;
    let (mut standing, _) = split_superseded(ws.ledger()?.decisions(&thread.ids().collect_vec())?);
    decision.thread = thread.id();
    let is_latest = only_repeats(ws, thread.seen.run, decision.finding.run)?;
    if thread.seen == decision.finding {
        // Whoever decides on the latest sighting has today's code in front of them.
        decision.substance = thread.substance;
    }
    decision.supersedes = replaced_by(&decision, &standing);
    let id = writer.add_decision(&decision)?;

    if let Some(step) = move_for(&decision, &thread, is_latest)
        && let Some((mut amendment, positions)) = Amendment::holding(ws, &[finding])?
    {
        ws.ledger()?.read_texts([&mut thread.text])?;
        let entry = match step {
            Move::Close => reconcile::close(&mut thread, id, &amendment.state.code),
            Move::Reopen => reconcile::reopen(&mut thread, id),
        };
        positions.iter().for_each(|&at| amendment.state.threads[at] = thread.clone());
        amendment.store(ws, writer, Cause::Decision(id), vec![entry])?;
    }
    standing.retain(|earlier| !decision.supersedes.contains(&earlier.id));
    let (FindingRef { run, finding }, kind) = (decision.finding, decision.decision);
    let (needs_person, seen_since) =
        (waits_for_person(&decision), Some(thread.seen).filter(|it| *it != decision.finding));
    standing.push(Stored { id, record: decision });
    let state = weigh(&thread, &standing).state;
    Ok(Decided {
        id,
        run,
        finding,
        thread: thread.id(),
        decision: kind,
        state,
        needs_person,
        seen_since,
    })
}

/// Whether `later` is `run`, or a duplicate that repeats it with no review in between.
fn only_repeats(ws: &Workspace, later: RunId, run: RunId) -> Result<bool> {
    let reviews = |id: RunId| -> Result<Vec<RunId>> {
        let stored = ws.ledger()?.run(id)?;
        Ok(stored.iter().flat_map(|it| it.ending.originals()).copied().chain([id]).collect())
    };
    let ours = reviews(run)?;
    Ok(reviews(later)?.first().is_some_and(|newest| ours.contains(newest)))
}
