//! One self-contained page. It holds its data as JSON, and its script shows that as text only.

mod trend;

use std::io::{self, Write};

use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::FxHashSet;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Each, Export, present};
use crate::model::{
    Agreement, Decision, Excerpt, ListedEvent, ListedSide, ListedThread, Run, Stored,
};
use crate::text::printable_lines;
use trend::Clock;

/// What the page shows beyond the threads as they stand.
#[derive(Default)]
pub struct History {
    /// For each thread of the export, in its order: its events, and its superseded decisions.
    pub threads: Vec<(Vec<ListedEvent>, Vec<Stored<Decision>>)>,
    pub runs: Vec<Run>,
}

#[derive(Serialize)]
struct Data<T> {
    #[serde(flatten)]
    about: Value,
    threads: T,
}

pub fn html(out: &mut dyn Write, export: &Export, history: &History) -> io::Result<()> {
    let clock = Clock::new(&history.runs);
    let merged: FxHashSet<_> = export.rows().flat_map(|it| &it.also).collect();
    let threads =
        || export.threads.iter().zip(&history.threads).filter(|it| !merged.contains(&it.0.thread));
    let about = json!({
        "commit": export.commit.map(|commit| commit.short()),
        "change": export.change.as_deref().map(printable_lines),
        "unreviewed": export.unreviewed,
        "blockers": export.blockers.iter().filter(|it| !merged.contains(it)).map(|it| it.short()).collect_vec(),
        "open": trend::open(threads().map(|(thread, (events, _))| (thread, &events[..])), &clock),
        "spend": trend::spend(&history.runs),
    });
    let row = |(listed, (events, superseded)): (_, &(Vec<_>, Vec<_>))| {
        thread(listed, events, superseded, &clock)
    };
    let data = serde_json::to_string(&Data { about, threads: Each(|| threads().map(row)) })?;
    write!(
        out,
        include_str!("page.html"),
        style = include_str!("page.css"),
        // In JSON, `<` stands only in strings. Without it, nothing can end the script element.
        data = data.replace('<', "\\u003c"),
        script = concat!(include_str!("charts.js"), include_str!("page.js")),
    )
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
        "inherited": thread.inherited.then_some(true),
        "unanchored": (!thread.anchored).then_some(true),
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
    let evidence = entry.evidence.iter().map(ToString::to_string).chain(entry.remark.clone());
    let step = json!({
        "what": entry.relation,
        "at": at.map(|at| at.as_second()),
        "who": format!("at {}", event.commit.short()),
        "why": printable_lines(&evidence.collect_vec().join("; ")),
        "before": entry.before.as_ref().filter(|_| has_changed).and_then(side),
        "after": entry.after.as_ref().filter(|_| has_changed).and_then(side),
    });
    (at, present(step))
}

fn decision(decision: &Decision, is_superseded: bool) -> (Option<Timestamp>, Value) {
    let step = json!({
        "what": decision.decision,
        "at": decision.at.as_second(),
        "who": printable_lines(&format!("by {} ({})", decision.actor.name, decision.actor.role)),
        "why": printable_lines(&decision.reason),
        "superseded": is_superseded,
    });
    (Some(decision.at), step)
}
