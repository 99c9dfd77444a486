//! Chooses many findings of one run at once, for `decide`.

use anyhow::Result;
use itertools::Itertools;

use super::Filter;
use crate::history::address::{find_in_run, findings_of};
use crate::history::{ThreadList, change, read_texts, threads_now};
use crate::model::{FindingRef, ListedThread};
use crate::runner::ended_run;
use crate::workspace::Workspace;

/// The run's findings whose threads pass the filter as they stand today. Each keeps its address in
/// that run.
pub fn matching_in_run(ws: &Workspace, run: &str, filter: &Filter) -> Result<Vec<ListedThread>> {
    let run = ended_run(ws, run)?;
    let ids = findings_of(ws, run.id)?.iter().map(|it| it.seen.finding.to_string()).collect_vec();
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let findings = find_in_run(ws, run.clone(), &ids.iter().map(String::as_str).collect_vec())?;
    let change = change::of_scope(ws, &run.scope)?;
    let mut threads = ThreadList::of(ws, &change)?.track(&run, threads_now(ws, &findings)?)?;
    read_texts(ws, &mut threads)?;
    let admitted =
        threads.iter().zip(&findings).filter(|(it, _)| filter.admits(it) && filter.has_rule(it));
    let listed = admitted.unique_by(|(it, _)| it.id).map(|(tracked, found)| {
        let FindingRef { run, finding } = found.thread.seen;
        ListedThread { run, finding, ..tracked.listed() }
    });
    Ok(listed.collect())
}
