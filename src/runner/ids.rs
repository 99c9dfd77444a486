//! From the ids that people type to runs, which may not have ended yet.

use anyhow::Result;
use itertools::Itertools;

use super::queue::Unended;
use crate::history::Addressed;
use crate::history::address::{find_in_run, split_address};
use crate::model::{Run, RunId, SHORTEST_PREFIX};
use crate::text::{hinted, printable};
use crate::workspace::Workspace;

/// The run whose id is `prefix` or starts with it.
pub fn resolve_run(ws: &Workspace, prefix: &str) -> Result<RunId> {
    let unended = Unended::read(ws)?;
    let digits = prefix.to_ascii_lowercase();
    let mut found = Vec::new();
    if digits.len() >= SHORTEST_PREFIX && digits.bytes().all(|it| it.is_ascii_hexdigit()) {
        found = ws.ledger()?.runs_starting(&digits)?;
        let live = unended.jobs.iter().map(|job| job.run.id);
        found.extend(live.filter(|id| id.to_string().starts_with(&digits)));
    }
    let prefix = printable(prefix);
    match found[..] {
        [id] => Ok(id),
        [] => Err(hinted(format!("no run has the id `{prefix}`"), "git review runs")),
        _ => Err(hinted(
            format!("`{prefix}` is ambiguous: it may be {}", found.iter().join(" or ")),
            "give more digits",
        )),
    }
}

/// The run with this id or prefix, which must have ended.
pub fn ended_run(ws: &Workspace, id: &str) -> Result<Run> {
    let id = resolve_run(ws, id)?;
    ws.ledger()?.run(id)?.ok_or_else(|| {
        let short = id.short();
        hinted(format!("run {short} has not ended"), format!("git review wait {short}"))
    })
}

/// The finding at `RUN/F3`.
pub fn resolve_finding(ws: &Workspace, address: &str) -> Result<Addressed> {
    let (run, finding) = split_address(address)?;
    Ok(find_in_run(ws, ended_run(ws, run)?, &[finding])?.swap_remove(0))
}
