//! `link` and `unlink`: a wrong entry is corrected by a further judgment, and stays as it was.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use super::Attribution;
use crate::model::{
    Cause, Correction, FindingRef, ReviewerName, Role, Ruling, Severity, ShortHash, Thread,
};
use crate::reconcile;
use crate::service::threads::address::{Addressed, find};
use crate::service::threads::judging::join_change;
use crate::service::threads::reading::{Reconciled, Tracked, listed_entries, locate};
use crate::text::hinted;
use crate::workspace::Workspace;

/// Says that two findings, each given as `RUN/F3`, are one defect.
pub fn link(ws: &Workspace, first: &str, second: &str, word: &Attribution) -> Result<Reconciled> {
    let mut pair = [find(ws, first)?, find(ws, second)?];
    pair.sort_by_key(|finding| finding.depth);
    let [older, newer] = &pair;
    let as_duplicate = format!("git review decide {second} duplicate --of {first} -m \"why\"");
    let names = ws.names()?;
    if older.run.id == newer.run.id {
        return Err(hinted("two findings of one run are never one thread", as_duplicate));
    }
    if names.current(&older.run.reviewer) != names.current(&newer.run.reviewer) {
        return Err(hinted("the threads of two reviewers are never merged", as_duplicate));
    }
    correct(ws, &pair, Some(older.thread.seen), word, |threads| {
        let reviewer = &newer.run.reviewer;
        let worst = worst_active(ws, reviewer, &threads)?;
        let must_stay = worst.filter(|&worst| word.role == Role::Agent && worst >= Severity::High);
        let Some((a, b)) = threads.into_iter().collect_tuple() else {
            return Err(hinted("they are one thread already", format!("git review show {second}")));
        };
        let mut ruling =
            reconcile::link(a, b).map_err(|error| hinted(error.to_string(), as_duplicate))?;
        if let Some(severity) = must_stay {
            keep_blocking(ws, reviewer, severity, &mut ruling.threads)?;
        }
        Ok(ruling)
    })
}

/// An agent may not unblock by linking, so a dismissal that the thread inherits is contested.
fn keep_blocking(
    ws: &Workspace,
    reviewer: &ReviewerName,
    severity: Severity,
    linked: &mut [Thread],
) -> Result<()> {
    if worst_active(ws, reviewer, linked)? < Some(severity) {
        for thread in linked.iter_mut() {
            thread.code_hash = ShortHash::of(["linked by an agent", &thread.seen.to_string()]);
        }
    }
    if worst_active(ws, reviewer, linked)? >= Some(severity) {
        return Ok(());
    }
    Err(hinted("this link would unblock a high or critical finding", "a person must make it"))
}

fn worst_active(
    ws: &Workspace,
    reviewer: &ReviewerName,
    threads: &[Thread],
) -> Result<Option<Severity>> {
    let tracked = Tracked::weigh_all(ws, reviewer.clone(), threads.to_vec())?;
    Ok(tracked.filter(|it| it.weight.state.is_active()).map(|it| it.thread.severity).max())
}

/// Says that a finding is not the defect whose thread it was put in.
pub fn unlink(ws: &Workspace, address: &str, word: &Attribution) -> Result<Reconciled> {
    let finding = find(ws, address)?;
    let seen = finding.thread.seen;
    let not_linked = || {
        let message = format!("{} is not linked to an earlier finding", seen.short());
        hinted(message, format!("see its history with: git review show {address}"))
    };
    correct(ws, std::slice::from_ref(&finding), None, word, |mut threads| {
        let now = threads.pop().filter(|now| now.first != seen).ok_or_else(not_linked)?;
        let ledger = ws.ledger()?;
        // A link by hand is in the thread's history, and the matcher's own in the run's judgment.
        let history = ledger.history(&[&now])?.into_iter().flatten().map(|(_, entry)| entry);
        let mut links = history.chain(ledger.entries(finding.judgment)?).map(|it| it.relation);
        let prior = links.find_map(|it| it.prior().filter(|_| it.current() == Some(seen)));
        let mut before = find(ws, &prior.ok_or_else(not_linked)?.to_string())?.thread;
        ledger.read_texts([&mut before.text])?;
        Ok(reconcile::unlink(now, before, seen))
    })
}

/// Replaces the threads of `findings` with what `rule` makes of them. The last one is corrected.
fn correct(
    ws: &Workspace,
    findings: &[Addressed],
    link_to: Option<FindingRef>,
    word: &Attribution,
    rule: impl FnOnce(Vec<Thread>) -> Result<Ruling>,
) -> Result<Reconciled> {
    let ledger = ws.ledger()?;
    let mut writer = ledger.lock()?;
    let Some(((mut inventory, positions), last)) = locate(ws, findings)?.zip(findings.last())
    else {
        let hint = "check out a commit that comes after both, and try again";
        return Err(hinted("those findings are not on one line of history", hint));
    };
    let positions = positions.into_iter().unique().collect_vec();
    let mut threads = positions.iter().map(|&at| inventory.threads[at].clone()).collect_vec();
    ledger.read_texts(threads.iter_mut().map(|thread| &mut thread.text))?;
    let Ruling { entries, threads } = rule(threads)?;
    for at in positions.into_iter().sorted().rev() {
        inventory.threads.remove(at);
    }
    inventory.threads.extend(threads);

    let (finding, reason) = (last.thread.seen, word.checked_reason(ws, &last.run)?);
    let correction =
        Correction { actor: word.actor(ws), at: Timestamp::now(), finding, link_to, reason };
    let (cause, reviewer) =
        (Cause::Correction(writer.add_correction(&correction)?), inventory.reviewer.clone());
    inventory.amend(&mut writer, cause, entries.clone())?;
    writer.commit(&format!("Correct the thread of {}", finding.short()))?;
    join_change(ws, &last.run)?;
    Ok(Reconciled {
        run: Some(finding.run),
        reviewer: Some(reviewer),
        entries: listed_entries(ws, entries)?,
        ..Reconciled::default()
    })
}
