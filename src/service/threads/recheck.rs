//! `recheck`: a second look at the threads that are in doubt, or at some that are named.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use itertools::Itertools;

use crate::history::change::Selector;
use crate::history::{Wanted, predecessors};
use crate::model::{CancelReason, ReviewerKind};
use crate::runner::{RecheckJob, Rechecked, resolve_finding, sync_in_background};
use crate::text::hinted;
use crate::workspace::Workspace;

/// With no `addresses`, all doubtful threads at HEAD.
pub fn recheck(
    ws: &Workspace,
    addresses: &[String],
    interrupted: &AtomicBool,
) -> Result<Rechecked> {
    let named: Vec<_> = addresses.iter().map(|it| resolve_finding(ws, it)).try_collect()?;
    let Some(change) = Selector::default().find(ws)? else { return Ok(Rechecked::default()) };
    let (settings, names) = (ws.settings()?, ws.names()?);
    for finding in &named {
        let (address, reviewer) =
            (finding.thread.seen.short(), names.current(&finding.run.reviewer));
        if finding.run.reviewer_kind == ReviewerKind::Exhaustive && !finding.thread.is_by_hand() {
            let message =
                format!("{address} is a linter's, and only its next report can resolve it");
            return Err(hinted(message, "git review run, or import that report"));
        }
        if settings.judge_of(reviewer)?.is_none() {
            let hint = "name a reviewer in .git/reviews.toml, as in: judge = \"claude\"";
            return Err(hinted(format!("no judge is set for the threads of {reviewer}"), hint));
        }
    }
    let mut reviewers = predecessors(ws, &change)?.into_keys().collect_vec();
    let wanted = if named.is_empty() {
        Wanted::InDoubt { except: Vec::new() }
    } else {
        reviewers.retain(|it| named.iter().any(|named| names.current(&named.run.reviewer) == it));
        Wanted::Named(named.iter().map(|it| it.thread.id()).collect())
    };
    let judged = reviewers.into_iter().map(|it| settings.judge_of(&it).map(|judge| (it, judge)));
    let should_stop = &|| interrupted.load(Ordering::Relaxed).then_some(CancelReason::UserStop);
    let job =
        RecheckJob { ws, home: ws, change: &change, wanted, most_calls: usize::MAX, should_stop };
    let rechecked = job.perform(judged.try_collect()?)?;
    if !rechecked.answers.is_empty() {
        sync_in_background(ws)?;
    }
    Ok(rechecked)
}
