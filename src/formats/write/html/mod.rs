//! One self-contained page. It holds its data as JSON, and its script shows that as text only.

mod trend;

use std::io::{self, Write};

use itertools::Itertools;
use jiff::Timestamp;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Export, present};
use crate::model::{
    Agreement, Decision, Excerpt, Gate, ListedEvent, ListedSide, ListedThread, ReviewerName, Run,
    Stored, ThreadDetail, ThreadId, Waiver, waived_defects,
};
use crate::text::{at_commit, next_commands, printable_lines};
use trend::{Clock, OpenOverTime};

/// What the page shows beside its export, which holds no threads.
pub struct Page<'a> {
    pub summary: Summary,
    /// Newest first.
    pub runs: Vec<Run>,
    pub has_active: bool,
    /// One thread for each defect, a batch at a time.
    pub rows: Box<dyn Iterator<Item = io::Result<Vec<ThreadDetail>>> + 'a>,
}

/// What `status` and `check` say, whatever the export's filter.
pub struct Summary {
    pub gate: Gate,
    pub counts: Counts,
    pub reviewers: Vec<ReviewerRow>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub open: usize,
    pub blocking: usize,
    pub fixed: usize,
    pub needs_you: usize,
    pub backlog: usize,
}

#[derive(Serialize)]
pub struct ReviewerRow {
    pub name: ReviewerName,
    pub reviewed: bool,
    pub detail: Option<String>,
}

pub fn html(out: &mut dyn Write, export: &Export, page: Page) -> io::Result<()> {
    let Page { summary, runs, rows, .. } = page;
    let Summary { gate, counts, reviewers } = summary;
    let blockers: FxHashSet<_> = gate.blockers.iter().map(|it| it.thread).collect();
    let clock = Clock::new(&runs);
    let (opening, closing) = include_str!("page.html").split_once("{data}").unwrap_or_default();
    write!(out, "{}{{\"threads\":[", opening.replace("{style}", include_str!("page.css")))?;
    let (mut open, mut separator) = (OpenOverTime::new(&clock), "");
    for batch in rows {
        let batch = batch?;
        batch.iter().for_each(|it| open.add(&it.listed, &it.history));
        let row = |it: ThreadDetail| {
            let mut row = thread(&it.listed, &it.history, &it.superseded_decisions, &clock);
            row["blocks"] = blockers.contains(&it.listed.thread).into();
            embedded(&row)
        };
        for row in batch.into_par_iter().map(row).collect::<io::Result<Vec<_>>>()? {
            write!(out, "{}{row}", std::mem::replace(&mut separator, ","))?;
        }
    }
    let unreviewed = gate.shortfalls.iter().map(|it| &it.message).chain(&export.unreviewed);
    let about = json!({
        "commit": export.commit.map(|commit| commit.short()),
        "change": export.change.as_deref().map(printable_lines),
        "filter": export.filter.as_deref().map(printable_lines),
        "verdict": gate.verdict,
        "base": gate.base.map(|base| base.short()),
        "failOn": gate.fail_on,
        "counts": counts,
        "reviewers": reviewers,
        "waivers": waived_defects(&gate.waivers).into_iter().map(waiver).collect_vec(),
        "warnings": gate.warnings.iter().map(|it| printable_lines(it)).collect_vec(),
        "unreviewed": unreviewed.unique().map(|it| printable_lines(it)).collect_vec(),
        "open": open.totals(),
        "spend": trend::spend(&runs),
    });
    let script = concat!(
        include_str!("elements.js"),
        include_str!("charts.js"),
        include_str!("overview.js"),
        include_str!("detail.js"),
        include_str!("list.js")
    );
    // The members of `about` go on in the object that holds the threads.
    write!(out, "],{}{}", &embedded(&about)?[1..], closing.replace("{script}", script))
}

/// In JSON, `<` stands only in strings. Without it, nothing can end the script element.
fn embedded(value: &Value) -> io::Result<String> {
    Ok(serde_json::to_string(value)?.replace('<', "\\u003c"))
}

fn thread(
    thread: &ListedThread,
    events: &[ListedEvent],
    superseded: &[Stored<Decision>],
    clock: &Clock,
) -> Value {
    let decisions = thread.decisions.iter().map(|it| decision(it, false));
    let decisions = decisions.chain(superseded.iter().map(|it| decision(it, true)));
    let steps = events
        .iter()
        .map(|it| event(it, clock))
        .merge_by(decisions.sorted_by_key(|it| it.0), |a, b| a.0 <= b.0);
    present(json!({
        "id": thread.thread.short(),
        "address": thread.address().short(),
        "state": thread.state,
        "severity": thread.severity,
        "title": printable_lines(&thread.title),
        "body": printable_lines(&thread.body),
        "path": thread.path.as_ref().map(|path| printable_lines(path.as_str())),
        "line": thread.line,
        "endLine": thread.end_line,
        "scope": thread.scope.as_deref().map(printable_lines),
        "reviewer": thread.reviewer,
        "also": Some(thread.agreeing.iter().map(agreement).collect_vec()).filter(|it| !it.is_empty()),
        "rule": thread.rule.as_deref().map(printable_lines),
        "code": thread.excerpt.as_ref().map(code),
        "own": thread.own.then_some(true),
        "fileMissing": thread.lacks_its_file().then_some(true),
        "rivals": ids(&thread.rivals).filter(|_| thread.state.is_active()),
        "edit": Some(edited_lines(thread)).filter(|it| !it.is_empty()),
        "aliases": ids(&thread.aliases),
        "commands": next_commands(thread, events),
        "needsYou": thread.needs_person.then_some(true),
        "grounds": thread.grounds,
        "steps": steps.map(|(_, step)| step).collect_vec(),
    }))
}

fn agreement(other: &Agreement) -> Value {
    json!({
        "id": other.thread.short(),
        "address": other.address().short(),
        "reviewer": other.reviewer,
        "title": printable_lines(&other.title),
    })
}

/// Each line of the suggested edit, after its sign.
fn edited_lines(thread: &ListedThread) -> Vec<Value> {
    let lines = thread.edits.iter().flat_map(|edit| edit.signed_lines());
    lines.map(|(sign, code)| json!([sign, printable_lines(code)])).collect()
}

fn ids(ids: &[ThreadId]) -> Option<Vec<String>> {
    (!ids.is_empty()).then(|| ids.iter().map(|id| id.short()).collect())
}

fn waiver(waiver: &Waiver) -> Value {
    present(json!({
        "id": waiver.thread.short(),
        "kind": waiver.kind,
        "severity": waiver.severity,
        "title": printable_lines(&waiver.title),
        "path": waiver.path.as_ref().map(|path| printable_lines(path.as_str())),
        "line": waiver.line,
        "by": printable_lines(&waiver.by),
        "reason": printable_lines(&waiver.reason),
    }))
}

fn code(excerpt: &Excerpt) -> Value {
    json!([excerpt.lead, printable_lines(&excerpt.lines)])
}

fn event(event: &ListedEvent, clock: &Clock) -> (Option<Timestamp>, Value) {
    let entry = &event.entry;
    let at = clock.time_of(event);
    let side =
        |side: &ListedSide| Some(json!({"line": side.line, "code": code(side.excerpt.as_ref()?)}));
    let excerpt = |side: &Option<ListedSide>| side.as_ref().and_then(|it| it.excerpt.clone());
    let has_changed = entry.prior.is_some() && excerpt(&entry.before) != excerpt(&entry.after);
    let titles = entry.before.as_ref().zip(entry.after.as_ref());
    // Without a prior finding, `before` is only one that it may be the same as.
    let earlier =
        titles.filter(|(before, after)| entry.prior.is_some() && before.title != after.title);
    let step = json!({
        "kind": entry.relation,
        "what": entry.relation.in_words(),
        "at": at.map(|at| at.as_second()),
        "who": at_commit(event.commit, event.dirty),
        "address": entry.current.map(|it| it.short()),
        "why": printable_lines(&entry.reasons()),
        "remark": entry.remark.as_deref().map(printable_lines),
        "earlierTitle": earlier.map(|(before, _)| printable_lines(&before.title)),
        "before": entry.before.as_ref().filter(|_| has_changed).and_then(side),
        "after": entry.after.as_ref().filter(|_| has_changed).and_then(side),
    });
    (at, present(step))
}

fn decision(decision: &Decision, is_superseded: bool) -> (Option<Timestamp>, Value) {
    let step = json!({
        "kind": decision.decision,
        "what": decision.in_words(),
        "at": decision.at.as_second(),
        "who": printable_lines(&format!("by {} ({})", decision.actor.name, decision.actor.role)),
        "why": printable_lines(&decision.reason),
        "superseded": is_superseded,
    });
    (Some(decision.at), step)
}
