//! The judgments that the commit graph leads to. The answer is cached, so that the next search looks
//! only at the commits and the judgments that are new.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{Judged, Search};
use crate::history::rewrites::Rewrites;
use crate::history::thread_set::SnapshotCode;
use crate::ledger::By;
use crate::model::{Ancestry, CommitId, RecordId, ShortHash};
use crate::reconcile::changed_lines;
use crate::rules::lineage::{Relative, rested_on};

/// How many first parents are searched for a cached answer.
const MEMO_DISTANCE: usize = 2_000;
/// Recognising a copy by its edits reads its files, so that is done for the nearest commits only.
/// Older copies are found by the lines that their threads are on.
pub const COMPARED_COMMITS: usize = 64;

#[derive(Serialize, Deserialize)]
struct Memo {
    /// It accounts for the judgments that had arrived, and the rewrites noted, up to these.
    arrivals: u64,
    rewrites: u64,
    relatives: Vec<Relative>,
}

impl Search<'_> {
    pub(super) fn by_history(&mut self, head: CommitId) -> Result<()> {
        let (repo, ledger) = (&self.ws.repo, self.ws.ledger()?);
        if repo.commit(head)?.is_none() {
            // The commit is gone, but its judgments are not.
            self.committed(By::Commit(head))?.iter().for_each(|it| self.offer_ancestor(it));
            return Ok(());
        }
        let (arrivals, rewrites, edge) =
            (ledger.arrivals()?, Rewrites::revision(self.ws)?, repo.shallow_edge()?);
        match self.nearest_memo(head, edge)? {
            Some((at, memo))
                if (at, memo.arrivals, memo.rewrites) == (head, arrivals, rewrites) =>
            {
                return self.recall(&memo);
            }
            Some((at, memo)) => self.extend(head, at, &memo, rewrites)?,
            None => self.search_all(head)?,
        }
        self.prune()?;
        let relatives = self.found.values().flatten().copied().collect();
        ledger.memo(&memo_key(head, edge)).set(&Memo { arrivals, rewrites, relatives });
        Ok(())
    }

    fn nearest_memo(&self, head: CommitId, edge: ShortHash) -> Result<Option<(CommitId, Memo)>> {
        let mut next = Some(head);
        for _ in 0..MEMO_DISTANCE {
            let Some(commit) = next else { break };
            if let Some(memo) = self.ws.ledger()?.memo(&memo_key(commit, edge)).get() {
                return Ok(Some((commit, memo)));
            }
            next = self.ws.repo.commit(commit)?.and_then(|it| it.parents.first().copied());
        }
        Ok(None)
    }

    fn recall(&mut self, memo: &Memo) -> Result<()> {
        for &Relative { id, ancestry, entered } in &memo.relatives {
            if let Some(judgment) = self.judgments.get(id)? {
                self.offer(&judgment, ancestry, entered);
            }
        }
        Ok(())
    }

    fn search_all(&mut self, head: CommitId) -> Result<()> {
        let all = self.committed(By::After(0))?;
        self.offer_ancestors_among(head, &all)?;
        let rewrites = Rewrites::load(self.ws)?;
        for commit in self.ws.repo.nearest_commits(head, COMPARED_COMMITS)? {
            self.offer_copies(commit, &rewrites, |_| true)?;
        }
        let strays = self.unaccounted(all)?;
        self.offer_by_older_lines(head, &strays)
    }

    /// Adds to the answer for the ancestor `at` what the commits and the judgments since then bring.
    fn extend(&mut self, head: CommitId, at: CommitId, memo: &Memo, rewrites: u64) -> Result<()> {
        let repo = &self.ws.repo;
        let new: FxHashSet<_> = repo.commits_between(at, head)?.into_iter().collect();
        for &commit in &new {
            self.committed(By::Commit(commit))?.iter().for_each(|it| self.offer_ancestor(it));
        }
        let mut late = self.committed(By::After(memo.arrivals))?;
        late.retain(|judgment| !new.contains(&judgment.snapshot.commit));
        self.offer_ancestors_among(head, &late)?;
        self.recall(memo)?;
        // A slow run or a fetch may have brought the original of a commit that was searched before.
        let strays = self.unaccounted(late)?;
        let ids: FxHashSet<RecordId> = strays.iter().map(|it| it.id).collect();
        let has_notes = memo.rewrites != rewrites;
        if new.is_empty() && ids.is_empty() && !has_notes {
            return Ok(());
        }
        let notes = Rewrites::load(self.ws)?;
        let reach = if ids.is_empty() && !has_notes {
            new.len().min(COMPARED_COMMITS)
        } else {
            COMPARED_COMMITS
        };
        for commit in repo.nearest_commits(head, reach)? {
            if new.contains(&commit) {
                self.offer_copies(commit, &notes, |_| true)?;
            } else if !ids.is_empty() {
                self.offer_copies(commit, &notes, |it| ids.contains(&it.id))?;
            }
            if has_notes {
                self.offer_noted(commit, &notes)?;
            }
        }
        for judgment in
            self.on_changed_lines(at, head)?.iter().filter(|it| !new.contains(&it.snapshot.commit))
        {
            self.offer(judgment, Ancestry::SharesLine, Some(head));
        }
        self.offer_by_older_lines(head, &strays)
    }

    fn offer_ancestors_among(&mut self, head: CommitId, judgments: &[Judged]) -> Result<()> {
        let commits = judgments.iter().map(|it| it.snapshot.commit).unique().collect_vec();
        let ancestors = self.ws.repo.ancestors_among(&[head], &commits)?;
        let own = judgments.iter().filter(|it| ancestors.contains(&it.snapshot.commit));
        own.for_each(|judgment| self.offer_ancestor(judgment));
        Ok(())
    }

    /// Those that are not among the relatives so far, and that none of these rests on.
    fn unaccounted(&self, mut judgments: Vec<Judged>) -> Result<Vec<Judged>> {
        let found: FxHashSet<_> = self.found.values().flatten().map(|it| it.id).collect();
        judgments.retain(|judgment| !found.contains(&judgment.id));
        if let Some(floor) = judgments.iter().map(|it| it.depth).min() {
            let below = rested_on(found, floor, &self.judgments)?;
            judgments.retain(|judgment| !below.contains_key(&judgment.id));
        }
        Ok(judgments)
    }

    /// Offers the strays that are about lines which our history has changed since they began.
    fn offer_by_older_lines(&mut self, head: CommitId, strays: &[Judged]) -> Result<()> {
        if strays.is_empty() || !self.ws.ledger()?.has_lines()? {
            return Ok(());
        }
        let Some(since) = self.earliest_start(head, strays)? else { return Ok(()) };
        let ids: FxHashSet<RecordId> = strays.iter().map(|it| it.id).collect();
        for judgment in self.on_changed_lines(since, head)?.iter().filter(|it| ids.contains(&it.id))
        {
            self.offer(judgment, Ancestry::SharesLine, None);
        }
        Ok(())
    }

    /// The first commit of ours that one of these began on. Dates only say which to try first.
    fn earliest_start(&self, head: CommitId, strays: &[Judged]) -> Result<Option<CommitId>> {
        let repo = &self.ws.repo;
        let bases = strays.iter().filter_map(|it| it.lineage.base).unique();
        let bases: Vec<_> = bases.map(|base| repo.commit(base)).flatten_ok().try_collect()?;
        let mut bases = bases.iter().sorted_by_key(|it| it.time).map(|it| it.id).collect_vec();
        let mut earliest = None;
        while let Some(start) =
            bases.iter().map(|&it| repo.merge_base(it, head)).flatten_ok().next().transpose()?
        {
            let earlier = repo.ancestors_among(&[start], &bases)?;
            bases.retain(|it| *it != start && earlier.contains(it));
            earliest = Some(start);
        }
        Ok(earliest)
    }

    fn on_changed_lines(&self, from: CommitId, to: CommitId) -> Result<Vec<Judged>> {
        let (repo, ledger) = (&self.ws.repo, self.ws.ledger()?);
        if from == to || !ledger.has_lines()? {
            return Ok(Vec::new());
        }
        let code =
            SnapshotCode::between(self.ws, repo.snapshot(from)?.tree, repo.snapshot(to)?.tree)?;
        let lines = changed_lines(&code);
        code.was_readable()?;
        let mut found = self.judgments.keep(ledger.judgments_on_lines(&lines)?);
        found.retain(|judgment| !judgment.snapshot.dirty);
        Ok(found)
    }
}

/// Deepening a shallow clone brings more ancestors, so the key holds where its history ends.
fn memo_key(commit: CommitId, shallow_edge: ShortHash) -> String {
    format!("relatives {commit} {shallow_edge}")
}
