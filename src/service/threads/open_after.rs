//! What is open once some runs have ended, which is what `run` and `wait` end with.

use anyhow::Result;
use itertools::Itertools;

use super::status::worst;
use crate::history::{
    Closed, ThreadList, Tracked, Unread, change, count_backlog, count_defects, group_all,
};
use crate::model::{ListedThread, ReviewerKind, RunView, defects};
use crate::rules::gate::blocks;
use crate::workspace::Workspace;

#[derive(Clone, Debug)]
pub struct OpenAfter {
    /// The defects that the change brought.
    pub open: usize,
    pub blocking: usize,
    /// The other threads, and how many defects they are, if that was worked out.
    pub backlog: usize,
    pub backlog_defects: Option<usize>,
    /// The worst of the change's own, and of the backlog that these runs were asked about.
    pub threads: Vec<ListedThread>,
    pub unlisted: usize,
}

/// `runs` are newest first. Of one reviewer's runs on a branch, the newest speaks for the rest.
pub fn open_after(ws: &Workspace, runs: &[RunView]) -> Result<OpenAfter> {
    let (mut wanted, mut others, mut unread) = (Vec::new(), Vec::new(), Unread::default());
    let has_result = |run: &&RunView| {
        let is_outdated = runs.len() > 1 && run.is_moot();
        !is_outdated && (run.reviewed || run.outcome.is_some() || run.finding_count > 0)
    };
    for view in runs.iter().filter(has_result).unique_by(|run| (&run.reviewer, &run.change)) {
        let Some(run) = ws.ledger()?.run(view.run)? else { continue };
        let change = change::of_scope(ws, &run.scope)?;
        let list = ThreadList::of(ws, &change)?;
        let reviewers = list.reviewers(Some(&run.reviewer))?;
        let (threads, more) = match (run.scope.base, run.reviewer_kind) {
            (Some(_), ReviewerKind::Exhaustive) => list.load_own(reviewers, Closed::None)?,
            _ => (list.load_from(reviewers, Closed::None)?, Unread::default()),
        };
        unread.extend(more);
        for it in threads.into_iter().filter(|it| it.weight.state.is_active()) {
            // A linter reports its whole backlog every time, and a model only what it came across.
            let was_asked_for = run.scope.base.is_none()
                || run.reviewer_kind == ReviewerKind::Sampled && it.thread.seen.run == run.id;
            if it.is_own() || was_asked_for { wanted.push(it) } else { others.push(it) }
        }
    }
    group_all(ws, &mut wanted)?;
    let threshold = ws.settings()?.fail_on;
    let is_blocker =
        |it: &&Tracked| blocks(it.origin, it.weight.state, it.thread.severity, threshold);
    let (open, threads) =
        (count_defects(wanted.iter().filter(|it| it.is_own())), worst(ws, &wanted)?);
    let blocking = count_defects(wanted.iter().filter(is_blocker));
    let unlisted = count_defects(&wanted).saturating_sub(defects(&threads).count());
    let mut all = others;
    all.append(&mut wanted);
    Ok(OpenAfter {
        open,
        blocking,
        backlog: all.iter().filter(|it| !it.is_own()).count() + unread.total().active,
        backlog_defects: count_backlog(ws, &mut all, &unread)?,
        unlisted,
        threads,
    })
}
