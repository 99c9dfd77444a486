//! `link` and `unlink`: a wrong entry is corrected by a further judgment, and stays as it was.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use super::{Attribution, Reconciled};
use crate::history::{
    Addressed, Located, Tracked, join_change, listed_entries, locate, thread_set_of,
};
use crate::model::{
    Cause, Correction, FindingRef, ReviewerName, Ruling, Severity, ShortHash, Thread,
};
use crate::reconcile::{self, NotLinkable};
use crate::rules::authority::may_waive;
use crate::runner::resolve_finding;
use crate::text::hinted;
use crate::workspace::Workspace;

/// Says that two findings, each given as `RUN/F3`, are one defect.
pub fn link(ws: &Workspace, first: &str, second: &str, word: &Attribution) -> Result<Reconciled> {
    let mut pair = [resolve_finding(ws, first)?, resolve_finding(ws, second)?];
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
    let threshold = ws.settings()?.fail_on;
    correct(ws, &pair, Some(older.thread.seen), word, |threads| {
        let reviewer = &newer.run.reviewer;
        let must_stay = worst_active(ws, reviewer, &threads)?
            .filter(|&worst| !may_waive(word.role, worst, threshold));
        let linked = threads
            .into_iter()
            .collect_tuple()
            .map_or(Err(NotLinkable::AlreadyOne), |(a, b)| reconcile::link(a, b));
        let mut ruling = linked.map_err(|why| match why {
            NotLinkable::AlreadyOne => {
                hinted("they are one thread already", format!("git review show {second}"))
            }
            NotLinkable::ReportedTogether => {
                hinted("one run reported both, so they are two defects", &as_duplicate)
            }
        })?;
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
    Err(hinted("this link would unblock a finding", "a person must make it"))
}

fn worst_active(
    ws: &Workspace,
    reviewer: &ReviewerName,
    threads: &[Thread],
) -> Result<Option<Severity>> {
    let tracked = Tracked::weigh_all(ws, reviewer, threads.to_vec(), ws.settings()?.fail_on)?;
    Ok(tracked
        .into_iter()
        .filter(|it| it.weight.state.is_active())
        .map(|it| it.thread.severity)
        .max())
}

/// Says that a finding is not the defect whose thread it was put in.
pub fn unlink(ws: &Workspace, address: &str, word: &Attribution) -> Result<Reconciled> {
    let finding = resolve_finding(ws, address)?;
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
        let before = resolve_finding(ws, &prior.ok_or_else(not_linked)?.to_string())?.thread;
        Ok(reconcile::unlink(now, before, seen))
    })
}

/// Replaces the threads of `findings` with what `rule` makes of them. The last one is corrected.
fn correct<'a>(
    ws: &'a Workspace,
    findings: &[Addressed],
    link_to: Option<FindingRef>,
    word: &Attribution,
    rule: impl Fn(Vec<Thread>) -> Result<Ruling>,
) -> Result<Reconciled> {
    let ledger = ws.ledger()?;
    let mut writer = ledger.lock()?;
    let Some((now, last)) = locate(ws, findings)?.zip(findings.last()) else {
        let hint = "check out a commit that comes after both, and try again";
        return Err(hinted("those findings are not on one line of history", hint));
    };
    // It is also stored where the finding was made, since the commits after that may be dropped.
    let then =
        thread_set_of(ws, findings)?.filter(|(then, _)| then.change.head != now.0.change.head);
    let apply = |(mut set, positions): Located<'a>| {
        let positions = positions.into_iter().unique().collect_vec();
        let Ruling { entries, threads } =
            rule(positions.iter().map(|&at| set.threads[at].clone()).collect())?;
        positions.into_iter().sorted().rev().for_each(|at| drop(set.threads.remove(at)));
        set.threads.extend(threads);
        anyhow::Ok((set, entries))
    };
    let (set, entries) = apply(now)?;
    let (finding, reason, reviewer) =
        (last.thread.seen, word.checked_reason(ws, &last.run)?, set.reviewer.clone());
    let correction =
        Correction { actor: word.actor(ws), at: Timestamp::now(), finding, link_to, reason };
    let cause = Cause::Correction(writer.add_correction(&correction)?);
    // The correction may not apply there: an earlier one may have been made since.
    for (set, entries) in
        then.and_then(|then| apply(then).ok()).into_iter().chain([(set, entries.clone())])
    {
        set.amend(&mut writer, cause, entries)?;
    }
    writer.commit(&format!("Correct the thread of {}", finding.short()))?;
    join_change(ws, &last.run)?;
    Ok(Reconciled {
        run: Some(finding.run),
        reviewer: Some(reviewer),
        entries: listed_entries(ws, entries)?,
        ..Reconciled::default()
    })
}
