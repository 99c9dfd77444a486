//! Walks commits newest first, and stops as soon as nothing of interest is left.

use std::collections::BinaryHeap;

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::model::CommitId;
use crate::repo::{Commit, Repo};

/// How many commits older than the cut-off are still visited, in case a clock was wrong.
const SKEW_ALLOWANCE: usize = 64;

pub enum Parents {
    Visit,
    /// All that this commit reaches is accounted for.
    Skip,
}

/// Visits `start` and its ancestors, down to about the time `cut_off`.
pub fn walk(
    repo: &Repo,
    start: CommitId,
    cut_off: i64,
    mut visit: impl FnMut(&Commit) -> Result<Parents>,
) -> Result<()> {
    let mut queue = Queue::default();
    queue.offer(repo, start, true)?;
    let mut too_old = 0;
    while queue.wanted > 0 && too_old <= SKEW_ALLOWANCE {
        let Some((commit, wanted)) = queue.take() else { break };
        too_old = if commit.time < cut_off { too_old + 1 } else { 0 };
        let wanted = wanted && matches!(visit(&commit)?, Parents::Visit);
        // Skipped ancestors are followed only to keep other paths from entering them.
        if wanted || queue.wanted > 0 {
            for &parent in &commit.parents {
                queue.offer(repo, parent, wanted)?;
            }
        }
    }
    Ok(())
}

#[derive(Default)]
struct Queue {
    by_time: BinaryHeap<(i64, std::cmp::Reverse<usize>, CommitId)>,
    /// Every commit that was offered. One that is still queued has its data, and whether it is wanted.
    seen: FxHashMap<CommitId, Option<(Commit, bool)>>,
    wanted: usize,
}

impl Queue {
    fn offer(&mut self, repo: &Repo, id: CommitId, wanted: bool) -> Result<()> {
        if let Some(known) = self.seen.get_mut(&id) {
            if let (Some((_, was_wanted @ true)), false) = (known, wanted) {
                *was_wanted = false;
                self.wanted -= 1;
            }
        } else if let Some(commit) = repo.commit(id)? {
            self.by_time.push((commit.time, std::cmp::Reverse(self.seen.len()), id));
            self.seen.insert(id, Some((commit, wanted)));
            self.wanted += usize::from(wanted);
        }
        Ok(())
    }

    fn take(&mut self) -> Option<(Commit, bool)> {
        let (_, _, id) = self.by_time.pop()?;
        let (commit, wanted) = self.seen.get_mut(&id)?.take()?;
        self.wanted -= usize::from(wanted);
        Some((commit, wanted))
    }
}
