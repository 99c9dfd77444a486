//! Gathers the facts by which `rules::lineage` drops threads that were found in other code.

use anyhow::Result;
use rustc_hash::FxHashSet;

use crate::history::thread_set::ThreadSet;
use crate::model::{Ancestry, FindingRef, ReviewerKind, Ruling, Run, Standing, Thread, Trigger};
use crate::rules::lineage::{FoundIn, never_was_here};
use crate::workspace::Workspace;

pub struct Foreign {
    outdated: FxHashSet<FindingRef>,
    /// For our own linter after a rewrite, the threads that were in doubt before its run.
    old_doubts: Option<FxHashSet<FindingRef>>,
}

impl Foreign {
    /// Adds to `threads` the outdated ones that a finding of `run` may continue.
    pub fn offer(run: &Run, prior: &mut ThreadSet, threads: &mut Vec<Thread>) -> Self {
        prior.outdated.retain(|it| it.setup == Some(run.setup_hash()));
        let outdated = prior.outdated.iter().map(|it| it.first).collect();
        threads.append(&mut prior.outdated);
        let is_after_rewrite = run.reviewer_kind == ReviewerKind::Exhaustive
            && run.trigger != Trigger::Import
            && prior.sources.iter().any(|it| it.earlier.ancestry == Ancestry::Rewritten);
        let doubts = threads.iter().filter(|it| it.standing == Standing::UNCERTAIN);
        Self { outdated, old_doubts: is_after_rewrite.then(|| doubts.map(|it| it.first).collect()) }
    }

    pub fn drop_from(
        &self,
        ws: &Workspace,
        run: &Run,
        prior: &ThreadSet,
        ruling: &mut Ruling,
    ) -> Result<()> {
        let mut gone = FxHashSet::default();
        for thread in ruling.threads.iter().filter(|it| it.seen.run != run.id && !it.is_by_hand()) {
            let found_in = if self.outdated.contains(&thread.first) {
                Some(FoundIn::OutdatedList)
            } else if run.lists_whole_tree() && prior.borrowed.contains(&thread.first) {
                Some(FoundIn::Copy)
            } else {
                let is_new_doubt = thread.standing.is_active()
                    && self.old_doubts.as_ref().is_some_and(|it| !it.contains(&thread.first));
                (is_new_doubt && is_of_dropped_commit(ws, run, thread)?)
                    .then_some(FoundIn::DroppedCommit)
            };
            if found_in.is_some_and(|it| never_was_here(it, &thread.standing)) {
                gone.insert(thread.first);
            }
        }
        ruling.forget(|it| gone.contains(&it.first));
        Ok(())
    }
}

/// Whether a thread was only ever seen on one commit, which does not lead to that of `run`.
fn is_of_dropped_commit(ws: &Workspace, run: &Run, thread: &Thread) -> Result<bool> {
    let head_of = |it: FindingRef| anyhow::Ok(ws.ledger()?.run(it.run)?.map(|run| run.scope.head));
    let Some(seen) = head_of(thread.seen)? else { return Ok(false) };
    Ok(head_of(thread.first)? == Some(seen)
        && !ws.repo.is_ancestor(seen.commit, run.scope.head.commit)?)
}
