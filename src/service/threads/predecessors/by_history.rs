//! Predecessors that the commit graph leads to: ancestors, and the commits that those were made from.

use std::collections::BTreeMap;

use anyhow::Result;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::commit_walk::{Parents, walk};
use super::relatives::Effort;
use super::rewrites::Rewrites;
use super::{Judged, Search};
use crate::ledger::By;
use crate::model::{CommitId, RecordId, ReviewerName};
use crate::repo::Commit;
use crate::rules::lineage::Kin;

/// Working out a patch key reads files, so it is done for the nearest commits only.
pub const PATCHES_PER_WALK: usize = 64;
const WHOLE_CHANGES_PER_WALK: usize = 3;
/// A walk that meets no memo gives up after this many commits, and one more for each so many
/// judgments. By then it is quicker to go through all judgments than to ask for each commit's.
const WALK_LIMIT: u64 = 256;
const JUDGMENTS_PER_COMMIT: u64 = 400;
/// More new records than this are a fetch, and not a few writes on the commit at hand.
const FEW_ARRIVALS: u64 = 64;

/// The answer for one commit, cached so that the next walk can stop there.
#[derive(Serialize, Deserialize)]
struct Memo {
    /// It accounts for the judgments that had arrived, and the rewrites noted, up to these.
    arrivals: u64,
    rewrites: u64,
    candidates: Vec<(RecordId, Kin)>,
}

fn memo_key(commit: CommitId) -> String {
    format!("predecessors {commit}")
}

/// What a walk has learned so far.
#[derive(Default)]
pub struct Progress {
    pub visited: FxHashSet<CommitId>,
    /// For each reviewer, its judgment on the commit that was visited last.
    newer: BTreeMap<ReviewerName, RecordId>,
    pub patches: usize,
}

impl Search<'_> {
    pub(super) fn by_history(&mut self, start: CommitId) -> Result<()> {
        let (arrivals, rewrites) = (self.ledger.arrivals()?, Rewrites::revision(self.ws));
        match self.ledger.memo::<Memo>(&memo_key(start)).filter(|it| it.rewrites == rewrites) {
            Some(memo) if memo.arrivals == arrivals => return self.recall(&memo),
            Some(memo) if self.extend_in_place(start, &memo, arrivals)? => {}
            _ => self.walk_down(start, arrivals)?,
        }
        // A fetch may bring missing commits, and with them predecessors, but no new judgment.
        if arrivals > 0 && !self.ws.repo.is_shallow() && self.ws.repo.commit(start)?.is_some() {
            let frontiers = self.frontiers()?.into_values();
            let candidates = frontiers.flat_map(|it| it.lines.into_iter().chain(it.basis));
            let memo = Memo { arrivals, rewrites, candidates: candidates.collect() };
            self.ledger.set_memo(&memo_key(start), &memo);
        }
        Ok(())
    }

    /// Answers from the memo and what is new, if all of that only builds on `start`'s own
    /// judgments. So a write does not read all the earlier ones on its commit.
    fn extend_in_place(&mut self, start: CommitId, memo: &Memo, arrivals: u64) -> Result<bool> {
        if arrivals.abs_diff(memo.arrivals) > FEW_ARRIVALS {
            return Ok(false);
        }
        let is_here = |it: &Judged| it.snapshot.commit == start && !it.snapshot.dirty;
        let mut own = FxHashSet::default();
        for &(id, _) in &memo.candidates {
            own.extend(self.judgment(id)?.filter(is_here).map(|it| it.id));
        }
        if own.is_empty() {
            return Ok(false);
        }
        let new = self.fetch(By::After(memo.arrivals))?;
        own.extend(new.iter().map(|it| it.id));
        if !new.iter().all(|it| is_here(it) && it.basis.iter().any(|id| own.contains(id))) {
            return Ok(false);
        }
        self.offer_all(&new, Kin::Ancestor);
        self.recall(memo).map(|()| true)
    }

    /// Visits `start` and its ancestors, as far as the commits that have memos.
    fn walk_down(&mut self, start: CommitId, arrivals: u64) -> Result<()> {
        let Some(cut_off) = self.oldest_commit_time()? else { return Ok(()) };
        let limit = WALK_LIMIT + arrivals / JUDGMENTS_PER_COMMIT;
        let mut progress = Progress::default();
        // The judgments that arrived up to this one are all accounted for.
        let mut accounted = arrivals;
        let ws = self.ws;
        walk(&ws.repo, start, cut_off, |commit| {
            self.visit(commit, commit.time >= cut_off, &mut progress)?;
            match self.ledger.memo::<Memo>(&memo_key(commit.id)) {
                Some(memo) => {
                    accounted = accounted.min(memo.arrivals);
                    self.recall(&memo)?;
                }
                None if progress.visited.len() as u64 > limit => accounted = 0,
                None => return Ok(Parents::Visit),
            }
            Ok(Parents::Skip)
        })?;
        if progress.visited.is_empty() {
            // The commit is gone, but its judgments are not.
            let own = self.committed(By::Commit(start))?;
            self.offer_all(&own, Kin::Ancestor);
        }
        self.late_arrivals(start, accounted, progress)
    }

    fn oldest_commit_time(&self) -> Result<Option<i64>> {
        let mut times = Vec::new();
        for reviewer in self.ledger.reviewers()? {
            times.extend(self.ledger.oldest_commit_time(&reviewer)?);
        }
        Ok(times.into_iter().min())
    }

    fn recall(&mut self, memo: &Memo) -> Result<()> {
        for &(id, kin) in &memo.candidates {
            if let Some(judgment) = self.judgment(id)? {
                self.offer(&judgment, kin);
            }
        }
        Ok(())
    }

    /// Offers the judgments on a commit and on its relatives. A commit that `is_recent` is not
    /// older than all judgments, and so may be a copy of one that has them.
    pub(super) fn visit(
        &mut self,
        commit: &Commit,
        is_recent: bool,
        progress: &mut Progress,
    ) -> Result<()> {
        progress.visited.insert(commit.id);
        let own = self.committed(By::Commit(commit.id))?;
        self.offer_all(&own, Kin::Ancestor);
        progress.newer.extend(own.iter().map(|it| (self.reviewer(it).clone(), it.id)));

        let effort = Effort {
            patch: is_recent && progress.patches < PATCHES_PER_WALK,
            whole_change: progress.visited.len() <= WHOLE_CHANGES_PER_WALK,
        };
        progress.patches += usize::from(effort.patch);
        let relatives = self.relatives(commit, &own, effort)?;
        for (judgments, kin) in relatives {
            for judgment in judgments.iter().filter(|it| it.snapshot != commit.snapshot()) {
                let newer = progress.newer.get(self.reviewer(judgment)).copied();
                self.offer_unless_derived(judgment, kin, newer)?;
            }
        }
        Ok(())
    }
}
