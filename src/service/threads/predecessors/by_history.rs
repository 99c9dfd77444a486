//! Predecessors that the commit graph leads to: ancestors, and the commits that those were made from.

use std::collections::BTreeMap;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::commit_walk::{Parents, walk};
use super::{Judged, Search};
use crate::ledger::By;
use crate::model::{CommitId, RecordId, ReviewerName};
use crate::policy::lineage::Kin;
use crate::repo::Commit;
use crate::service::threads::rewrites::Rewrites;
use crate::service::threads::standpoint::{Standpoint, commit_patch};

/// Working out a patch key reads files, so it is done for the nearest unjudged commits only.
const PATCHES_PER_WALK: usize = 64;
const WHOLE_CHANGES_PER_WALK: usize = 3;
/// A walk that meets no memo gives up after this many commits, and one more for so many records of
/// the ledger. By then it is quicker to go through all judgments once than to ask for each commit's.
const WALK_LIMIT: (u64, u64) = (256, 400);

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
struct Progress {
    /// For each reviewer, its judgment on the commit that was visited last.
    newer: BTreeMap<ReviewerName, RecordId>,
    visited: FxHashSet<CommitId>,
    patches_left: usize,
}

impl Search<'_> {
    pub(super) fn by_history(&mut self, start: CommitId) -> Result<()> {
        let (arrivals, rewrites) = (self.ledger.arrivals()?, Rewrites::revision(self.ws));
        let memo: Option<Memo> = self.ledger.memo(&memo_key(start));
        if let Some(memo) = memo.filter(|it| (it.arrivals, it.rewrites) == (arrivals, rewrites)) {
            return self.recall(&memo);
        }
        let Some(cut_off) = self.oldest_commit_time()? else { return Ok(()) };
        let mut progress = Progress {
            newer: BTreeMap::new(),
            visited: FxHashSet::default(),
            patches_left: PATCHES_PER_WALK,
        };
        let mut accounted = arrivals;
        let ws = self.ws;
        walk(&ws.repo, start, cut_off, |commit| {
            self.visit(commit, commit.time >= cut_off, &mut progress)?;
            match self.ledger.memo::<Memo>(&memo_key(commit.id)) {
                Some(memo) => {
                    accounted = accounted.min(memo.arrivals);
                    self.recall(&memo)?;
                }
                None if progress.visited.len() as u64 > WALK_LIMIT.0 + arrivals / WALK_LIMIT.1 => {
                    accounted = 0
                }
                None => return Ok(Parents::Visit),
            }
            Ok(Parents::Skip)
        })?;
        if progress.visited.is_empty() {
            // The commit is gone, but its judgments are not.
            return self
                .committed(By::Commit(start))
                .map(|own| self.offer_all(&own, Kin::Ancestor));
        }
        self.late_arrivals(start, accounted, &progress.visited)?;
        let frontiers = self.frontiers()?.into_values();
        let candidates = frontiers.flat_map(|it| it.lines.into_iter().chain(it.basis)).collect();
        self.ledger.set_memo(&memo_key(start), &Memo { arrivals, rewrites, candidates });
        Ok(())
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

    fn visit(&mut self, commit: &Commit, is_recent: bool, progress: &mut Progress) -> Result<()> {
        progress.visited.insert(commit.id);
        let own = self.committed(By::Commit(commit.id))?;
        self.offer_all(&own, Kin::Ancestor);
        progress.newer.extend(own.iter().map(|it| (self.reviewer(it).clone(), it.id)));

        let mut origins = self.rewrites().origins(commit.id);
        origins.extend(own.iter().flat_map(|judgment| &judgment.lineage.replaces));
        let mut relatives = Vec::new();
        for origin in origins {
            relatives.push((self.committed(By::Commit(origin))?, Kin::Rewritten));
        }
        let mut twins = self.fetch(By::Tree(commit.tree))?;
        twins.retain(|twin| !own.iter().any(|own| self.reviewer(own) == self.reviewer(twin)));
        relatives.push((twins, Kin::Former));

        let mut patch = own.iter().find_map(|judgment| judgment.lineage.commit_patch);
        let mut whole = own.iter().find_map(|judgment| judgment.lineage.change_patch);
        if own.is_empty() && progress.visited.len() <= WHOLE_CHANGES_PER_WALK {
            let at = Standpoint { snapshot: commit.snapshot(), change: None };
            whole = at.change_patch(&self.ws.repo).unwrap_or_default();
        }
        if let Some(whole) = whole {
            // The same change on another base: a forge's trial merge of this branch, say.
            relatives.push((self.committed(By::ChangePatch(whole))?, Kin::Picked(None)));
        }
        if own.is_empty() && is_recent && progress.patches_left > 0 {
            progress.patches_left -= 1;
            // A blobless clone may lack the files. The commit is then known by ancestry alone.
            patch = commit_patch(&self.ws.repo, commit).unwrap_or_default();
        }
        if let Some(patch) = patch {
            let picked = Kin::Picked(Some(commit.id));
            // A later copy cannot have been squashed into this commit, so it is trusted less.
            let squashed = self.committed(By::ChangePatch(patch))?.into_iter();
            let (earlier, later) = squashed.partition(|it| it.lineage.commit_time <= commit.time);
            let copies = self.committed(By::CommitPatch(patch))?;
            relatives.extend([(earlier, Kin::Namesake), (later, picked), (copies, picked)]);
        }
        for (judgments, kin) in relatives {
            for judgment in judgments {
                let newer = progress.newer.get(self.reviewer(&judgment)).copied();
                self.offer_unless_derived(&judgment, kin, newer)?;
            }
        }
        Ok(())
    }

    /// Judgments that arrived after a memo was made may belong below it: a slow run, or a fetch.
    fn late_arrivals(
        &mut self,
        start: CommitId,
        after: u64,
        visited: &FxHashSet<CommitId>,
    ) -> Result<()> {
        let mut landings: FxHashMap<CommitId, Vec<(Judged, Kin)>> = FxHashMap::default();
        let mut cut_off = i64::MAX;
        for judgment in self.committed(By::After(after))? {
            let commit = judgment.snapshot.commit;
            if visited.contains(&commit) {
                continue;
            }
            let mut places = vec![(commit, Kin::Ancestor)];
            places.extend(
                self.rewrites().successors(commit).into_iter().map(|it| (it, Kin::Rewritten)),
            );
            let by_patch = judgment.lineage.change_patch.into_iter().flat_map(|patch| {
                [
                    (By::CommitPatch(patch), Kin::Namesake),
                    (By::ChangePatch(patch), Kin::Picked(None)),
                ]
            });
            for (by, kin) in [(By::Replacing(commit), Kin::Rewritten)].into_iter().chain(by_patch) {
                places.extend(
                    self.committed(by)?
                        .iter()
                        .map(|it| (it.snapshot.commit, kin))
                        .filter(|it| it.0 != commit),
                );
            }
            cut_off = cut_off.min(judgment.lineage.commit_time);
            for (place, kin) in places {
                landings.entry(place).or_default().push((judgment.clone(), kin));
            }
        }
        let ws = self.ws;
        walk(&ws.repo, start, cut_off, |commit| {
            for (judgment, kin) in landings.remove(&commit.id).unwrap_or_default() {
                let own = if kin == Kin::Ancestor {
                    Vec::new()
                } else {
                    self.committed(By::Commit(commit.id))?
                };
                let own = own.iter().filter(|own| self.reviewer(own) == self.reviewer(&judgment));
                let first = own.min_by_key(|own| own.depth);
                self.offer_unless_derived(&judgment, kin, first.map(|own| own.id))?;
            }
            Ok(if landings.is_empty() { Parents::Skip } else { Parents::Visit })
        })
    }
}
