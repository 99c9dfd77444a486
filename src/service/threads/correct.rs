//! `link` and `unlink`: a wrong entry is corrected by a further judgment, and stays as it was.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use super::Word;
use super::address::{Addressed, find, find_address};
use super::amend::Amendment;
use super::entries::{Reconciled, listed_entries};
use super::gate::is_blocker;
use super::joins::join_change;
use super::listing::Tracked;
use crate::model::{Cause, Correction, FindingRef, Mark, Role, Ruling, Severity, Thread, hinted};
use crate::reconcile;
use crate::service::Workspace;

/// Says that two findings, each given as `RUN/F3`, are one defect.
pub fn link(ws: &Workspace, first: &str, second: &str, word: &Word) -> Result<Reconciled> {
    let mut pair = [find_address(ws, first)?, find_address(ws, second)?];
    pair.sort_by_key(|finding| finding.judgment.depth);
    let [older, newer] = &pair;
    let as_duplicate = format!("git review decide {second} duplicate --of {first} -m \"why\"");
    let names = ws.names()?;
    if older.run.id == newer.run.id {
        return Err(hinted("two findings of one run are never one thread", as_duplicate));
    }
    if names.current(&older.run.reviewer) != names.current(&newer.run.reviewer) {
        return Err(hinted("the threads of two reviewers are never merged", as_duplicate));
    }
    correct(ws, &[older, newer], Some(older.thread.seen), word, |threads| {
        let Some((a, b)) = threads.into_iter().collect_tuple() else {
            return Err(hinted("they are one thread already", format!("git review show {second}")));
        };
        let reviewer = &newer.run.reviewer;
        let blocks = |threads: Vec<Thread>| {
            let tracked = Tracked::weigh_all(ws, reviewer, threads)?;
            anyhow::Ok(tracked.iter().any(|it| is_blocker(it, Severity::High)))
        };
        let was_blocking = blocks(vec![a.clone(), b.clone()])?;
        let mut ruling =
            reconcile::link(a, b).map_err(|error| hinted(error.to_string(), as_duplicate))?;
        if word.role == Role::Agent && was_blocking && !blocks(ruling.threads.clone())? {
            // An agent may not unblock by linking, so the dismissal that it inherits is contested.
            for thread in &mut ruling.threads {
                thread.substance = Mark::of(["linked by an agent", &thread.seen.to_string()]);
            }
            if !blocks(ruling.threads.clone())? {
                let message = "this link would unblock a high or critical finding";
                return Err(hinted(message, "a person must make it"));
            }
        }
        Ok(ruling)
    })
}

/// Says that a finding is not the defect whose thread it was put in.
pub fn unlink(ws: &Workspace, address: &str, word: &Word) -> Result<Reconciled> {
    let finding = find_address(ws, address)?;
    let seen = finding.thread.seen;
    let not_linked = || {
        let message = format!("{} is not linked to an earlier finding", seen.short());
        hinted(message, format!("see its history with: git review show {address}"))
    };
    correct(ws, &[&finding], None, word, |mut threads| {
        let now = threads.pop().filter(|now| now.first != seen).ok_or_else(not_linked)?;
        let ledger = ws.ledger()?;
        // A link by hand is in the thread's history, and the matcher's own in the run's judgment.
        let history = ledger.history(&[&now])?.into_iter().flatten().map(|(_, entry)| entry);
        let mut links = history.chain(ledger.entries(finding.judgment.id)?).map(|it| it.relation);
        let prior = links.find_map(|it| it.prior().filter(|_| it.current() == Some(seen)));
        let FindingRef { run, finding } = prior.ok_or_else(not_linked)?;
        let mut before = find(ws, &run.to_string(), &finding.to_string())?.thread;
        ledger.read_texts([&mut before.text])?;
        Ok(reconcile::unlink(now, before, seen))
    })
}

/// Replaces the threads of `findings` with what `rule` makes of them. The last one is corrected.
fn correct(
    ws: &Workspace,
    findings: &[&Addressed],
    link_to: Option<FindingRef>,
    word: &Word,
    rule: impl FnOnce(Vec<Thread>) -> Result<Ruling>,
) -> Result<Reconciled> {
    let ledger = ws.ledger()?;
    let mut writer = ledger.lock()?;
    let (Some((mut amendment, positions)), Some(last)) =
        (Amendment::holding(ws, findings)?, findings.last())
    else {
        let hint = "check out a commit that comes after both, and try again";
        return Err(hinted("those findings are not on one line of history", hint));
    };
    let positions = positions.into_iter().unique().collect_vec();
    let mut threads = positions.iter().map(|&at| amendment.state.threads[at].clone()).collect_vec();
    ledger.read_texts(threads.iter_mut().map(|thread| &mut thread.text))?;
    let Ruling { entries, threads } = rule(threads)?;
    for at in positions.into_iter().sorted().rev() {
        amendment.state.threads.remove(at);
    }
    amendment.state.threads.extend(threads);
    let (finding, reason) = (last.thread.seen, word.checked_reason(ws, &last.run)?);
    let correction =
        Correction { actor: word.actor(ws), at: Timestamp::now(), finding, link_to, reason };
    let id = writer.add_correction(&correction)?;
    let reviewer = amendment.reviewer.clone();
    amendment.store(ws, &mut writer, Cause::Correction(id), entries.clone())?;
    writer.commit(&format!("Correct the thread of {}", finding.short()))?;
    join_change(ws, &last.run)?;
    Ok(Reconciled {
        reviewer: Some(reviewer),
        entries: listed_entries(ws, entries)?,
        ..Reconciled::of(Some(finding.run))
    })
}
