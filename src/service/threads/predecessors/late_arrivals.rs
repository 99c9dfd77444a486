//! Judgments that arrived after a memo was made, and may belong below it: a slow run, or a fetch.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::by_history::{PATCHES_PER_WALK, Progress};
use super::commit_walk::{Parents, walk};
use super::{Judged, Search};
use crate::ledger::By;
use crate::model::{CommitId, Key};
use crate::rules::lineage::Kin;

/// The judgments that count if a commit turns out to be an ancestor, and how.
type Awaiting = Vec<(Judged, Kin)>;

impl Search<'_> {
    /// Offers those that arrived `after` this one and precede `start`.
    pub(super) fn late_arrivals(
        &mut self,
        start: CommitId,
        after: u64,
        mut progress: Progress,
    ) -> Result<()> {
        let mut late = self.committed(By::After(after))?;
        late.retain(|judgment| !progress.visited.contains(&judgment.snapshot.commit));
        let Some(cut_off) = late.iter().map(|it| it.lineage.commit_time).min() else {
            return Ok(());
        };
        let mut awaiting: FxHashMap<CommitId, Awaiting> = FxHashMap::default();
        let groups =
            late.into_iter().into_group_map_by(|it| (it.snapshot.commit, it.lineage.change_patch));
        for ((commit, change_patch), judgments) in groups {
            for (heir, kin) in self.heirs(commit, change_patch)? {
                awaiting
                    .entry(heir)
                    .or_default()
                    .extend(judgments.iter().map(|it| (it.clone(), kin)));
            }
        }
        let ws = self.ws;
        walk(&ws.repo, start, cut_off, |commit| {
            // No record leads to a squash or a cherry-pick that nobody has judged yet.
            let may_be_copy = commit.time >= cut_off && progress.patches < PATCHES_PER_WALK;
            if may_be_copy && !progress.visited.contains(&commit.id) {
                self.visit(commit, true, &mut progress)?;
            }
            self.offer_awaiting(commit.id, awaiting.remove(&commit.id).unwrap_or_default())?;
            Ok(if awaiting.is_empty() { Parents::Skip } else { Parents::Visit })
        })
    }

    /// The commit itself, and those that are known to be made from it.
    fn heirs(&mut self, commit: CommitId, change: Option<Key>) -> Result<Vec<(CommitId, Kin)>> {
        let noted = self.rewrites().successors(commit).into_iter().map(|it| (it, Kin::Rewritten));
        let mut heirs = noted.collect_vec();
        let by_patch = change.into_iter().flat_map(|patch| {
            [(By::CommitPatch(patch), Kin::Namesake), (By::ChangePatch(patch), Kin::Rebased)]
        });
        for (by, kin) in by_patch.chain([(By::Replacing(commit), Kin::Rewritten)]) {
            let judged = self.committed(by)?.into_iter().map(|it| it.snapshot.commit);
            heirs.extend(judged.unique().filter(|&heir| heir != commit).map(|heir| (heir, kin)));
        }
        heirs.push((commit, Kin::Ancestor));
        Ok(heirs)
    }

    fn offer_awaiting(&mut self, commit: CommitId, awaiting: Awaiting) -> Result<()> {
        let has_relatives = awaiting.iter().any(|(_, kin)| *kin != Kin::Ancestor);
        let own = if has_relatives { self.committed(By::Commit(commit))? } else { Vec::new() };
        for (judgment, kin) in awaiting {
            let own = own.iter().filter(|own| self.reviewer(own) == self.reviewer(&judgment));
            let first = own.filter(|_| kin != Kin::Ancestor).min_by_key(|own| own.depth);
            self.offer_unless_derived(&judgment, kin, first.map(|own| own.id))?;
        }
        Ok(())
    }
}
