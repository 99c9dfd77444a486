//! `decide`: appends decisions.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::Attribution;
use crate::history::address::find_in_run;
use crate::history::{Addressed, join_change, locate, threads_now};
use crate::ledger::Writer;
use crate::model::{
    Actor, Cause, CommentRef, Decision, DecisionKind, FindingId, FindingRef, RecordId, RunId,
    Severity, State, Stored, Thread, ThreadId,
};
use crate::reconcile;
use crate::rules::decisions::{
    LastReported, Move, move_for, replaced_by, split_superseded, waits_for_person, weigh,
};
use crate::runner::{ended_run, resolve_finding};
use crate::text::{counted, hinted};
use crate::workspace::Workspace;

#[derive(Clone, Debug)]
pub struct DecideRequest {
    /// Each is a run's id or prefix, and a finding of that run.
    pub findings: Vec<(String, String)>,
    pub decision: DecisionKind,
    pub word: Attribution,
    /// For `duplicate`: the address of the finding that these repeat.
    pub of: Option<String>,
    /// For `deferred`: when the threads come back.
    pub until: Option<Timestamp>,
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

/// Decides all of the findings, or none if any address is wrong. The result has them by run.
pub fn decide(ws: &Workspace, request: &DecideRequest) -> Result<Vec<Decided>> {
    decide_as(ws, request, &Signature { name: ws.repo.user_name(), comment: None })
}

/// Who decides, and the comment in which they said so.
pub struct Signature {
    pub name: String,
    pub comment: Option<Box<CommentRef>>,
}

pub fn decide_as(ws: &Workspace, request: &DecideRequest, by: &Signature) -> Result<Vec<Decided>> {
    if request.until.is_some() && request.decision != DecisionKind::Deferred {
        return Err(hinted("--until goes only with `deferred`", "leave it out"));
    }
    let named = request.findings.iter().map(|(run, finding)| (run, finding.as_str()));
    let named = named.into_group_map();
    let runs = request.findings.iter().map(|(run, _)| run).unique();
    let by_run: Vec<_> =
        runs.map(|run| find_in_run(ws, ended_run(ws, run)?, &named[run])).try_collect()?;
    let duplicate_of = original(ws, request, &by_run)?;
    let mut decided = Vec::new();
    for findings in &by_run {
        decided.extend(decide_in_run(ws, request, by, findings, duplicate_of)?);
    }
    Ok(decided)
}

/// The finding that `--of` names.
fn original(
    ws: &Workspace,
    request: &DecideRequest,
    by_run: &[Vec<Addressed>],
) -> Result<Option<FindingRef>> {
    let Some(of) = &request.of else { return Ok(None) };
    if request.decision != DecisionKind::Duplicate {
        return Err(hinted("--of goes only with `duplicate`", "leave it out"));
    }
    let original = resolve_finding(ws, of)?.thread;
    let (standing, _) = split_superseded(ws.ledger()?.decisions(&original.ids().collect_vec())?);
    if let Some(further) = standing.iter().find_map(|decision| decision.duplicate_of) {
        return Err(hinted(
            format!("{of} is itself a duplicate"),
            format!("use --of {}", further.short()),
        ));
    }
    if by_run.iter().flatten().any(|finding| finding.thread.first == original.first) {
        return Err(hinted("a thread cannot be a duplicate of itself", "name another with --of"));
    }
    Ok(Some(original.seen))
}

fn decide_in_run(
    ws: &Workspace,
    request: &DecideRequest,
    by: &Signature,
    findings: &[Addressed],
    duplicate_of: Option<FindingRef>,
) -> Result<Vec<Decided>> {
    let Some(first) = findings.first() else { return Ok(Vec::new()) };
    let (ledger, kind, threshold) = (ws.ledger()?, request.decision, ws.settings()?.fail_on);
    let actor = Actor { name: by.name.clone(), role: request.word.role };
    let reason = request.word.checked_reason(ws, &first.run)?;
    let summary = match findings {
        [_] => format!("Decide {}: {kind}", first.thread.seen.short()),
        _ => format!("Decide {}: {kind}", counted(findings.len(), "finding")),
    };
    let mut writer = ledger.lock()?;
    let mut decided = Vec::new();
    for (finding, mut thread) in findings.iter().zip(threads_now(ws, findings)?) {
        let mut decisions = ledger.decisions(&thread.ids().collect_vec())?;
        // Whoever decides on the latest sighting has today's code in front of them.
        let about = if thread.seen == finding.thread.seen { &thread } else { &finding.thread };
        let mut record = Decision {
            actor: actor.clone(),
            at: Timestamp::now(),
            comment: by.comment.clone(),
            decision: kind,
            duplicate_of,
            finding: finding.thread.seen,
            reason: reason.clone(),
            severity: about.severity,
            code_hash: about.code_hash,
            supersedes: Vec::new(),
            thread: thread.id(),
            until: request.until,
        };
        record.supersedes = replaced_by(&record, &split_superseded(decisions.clone()).0, threshold);
        let decision = Stored { id: writer.add_decision(&record)?, record };
        if close_or_reopen(ws, &mut writer, finding, &mut thread, &decision)? {
            // The next judgment rests on this one, which it can find only once it is stored.
            writer.commit(&summary)?;
            join_change(ws, &finding.run)?;
            writer = ledger.lock()?;
        }
        decisions.push(decision.clone());
        decided.push(Decided::new(&decision, &thread, decisions, threshold));
    }
    writer.commit(&summary)?;
    Ok(decided)
}

/// Adds the judgment that a decision causes, and says whether there is one.
fn close_or_reopen(
    ws: &Workspace,
    writer: &mut Writer,
    finding: &Addressed,
    thread: &mut Thread,
    decision: &Stored<Decision>,
) -> Result<bool> {
    let last_reported = last_reported(ws, thread.seen.run, finding.run.id)?;
    let Some(step) = move_for(decision, thread, last_reported, ws.settings()?.fail_on) else {
        return Ok(false);
    };
    let Some((mut set, positions)) = locate(ws, std::slice::from_ref(finding))? else {
        return Ok(false);
    };
    let entry = match step {
        Move::Close => reconcile::close(thread, decision.id, &set.code),
        Move::Reopen => reconcile::reopen(thread, decision.id),
    };
    positions.iter().for_each(|&at| set.threads[at] = thread.clone());
    set.amend(writer, Cause::Decision(decision.id), vec![entry]).map(|()| true)
}

impl Decided {
    /// `all` holds every decision on the thread, this one too.
    fn new(
        decision: &Stored<Decision>,
        thread: &Thread,
        all: Vec<Stored<Decision>>,
        threshold: Severity,
    ) -> Self {
        let (standing, superseded) = split_superseded(all);
        Self {
            id: decision.id,
            run: decision.finding.run,
            finding: decision.finding.finding,
            thread: thread.id(),
            decision: decision.decision,
            state: weigh(thread, &standing, &superseded, threshold, Timestamp::now()).state,
            needs_person: waits_for_person(decision, threshold),
            seen_since: Some(thread.seen).filter(|&seen| seen != decision.finding),
        }
    }
}

/// A duplicate that repeats `run`, with no review in between, has reported nothing anew.
fn last_reported(ws: &Workspace, latest: RunId, run: RunId) -> Result<LastReported> {
    let reviews = |id: RunId| -> Result<Vec<RunId>> {
        Ok(ws
            .ledger()?
            .run(id)?
            .iter()
            .flat_map(|it| it.ending.originals())
            .copied()
            .chain([id])
            .collect())
    };
    let is_repeated = latest == run || reviews(run)?.contains(&reviews(latest)?[0]);
    Ok(if is_repeated { LastReported::ThisFinding } else { LastReported::Since })
}
