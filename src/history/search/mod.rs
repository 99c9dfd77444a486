//! Finds the judgments that a change's threads come from.
//!
//! `by_history` finds those on its commits, and on the commits that `copies` says they were made
//! from. `by_name` adds those of its branch. `rules::lineage` then drops those that a later one has
//! taken into account. Finding too many does no harm: a thread comes along only with its code.

mod by_history;
mod by_name;
mod copies;
mod graph;

use std::collections::BTreeMap;

use anyhow::Result;

pub use by_history::COMPARED_COMMITS;
pub use copies::{commit_patch, edit_key};
pub use graph::{Judged, Judgments};

use crate::ledger::By;
use crate::model::{Ancestry, Change, CommitId, ReviewerName, Snapshot};
use crate::rules::lineage::{self, Names, Relative};
use crate::workspace::Workspace;

/// A judgment that counts at a change's head.
#[derive(Clone)]
pub struct Earlier {
    pub judgment: Judged,
    pub ancestry: Ancestry,
    /// The commit of ours that brought its code, if that is known.
    pub entered: Option<CommitId>,
}

/// By the names that the reviewers have now.
pub type ByReviewer = BTreeMap<ReviewerName, Vec<Earlier>>;

pub fn predecessors(ws: &Workspace, change: &Change) -> Result<ByReviewer> {
    if ws.ledger()?.arrivals()? == 0 {
        return Ok(ByReviewer::new());
    }
    let mut search =
        Search { ws, names: ws.names()?, judgments: Judgments::of(ws), found: BTreeMap::new() };
    search.by_history(change.head.commit)?;
    search.of_uncommitted(change.head)?;
    search.by_name(change)?;
    search.prune()?;
    let mut found = ByReviewer::new();
    for (reviewer, relatives) in &search.found {
        for &Relative { id, ancestry, entered } in relatives {
            let earlier =
                search.judgments.get(id)?.map(|judgment| Earlier { judgment, ancestry, entered });
            found.entry(reviewer.clone()).or_default().extend(earlier);
        }
    }
    Ok(found)
}

struct Search<'a> {
    ws: &'a Workspace,
    names: Names,
    judgments: Judgments<'a>,
    found: BTreeMap<ReviewerName, Vec<Relative>>,
}

impl Search<'_> {
    fn offer(&mut self, judgment: &Judged, ancestry: Ancestry, entered: Option<CommitId>) {
        let relatives =
            self.found.entry(self.names.current(&judgment.reviewer).clone()).or_default();
        relatives.push(Relative { id: judgment.id, ancestry, entered });
    }

    fn offer_ancestor(&mut self, judgment: &Judged) {
        self.offer(judgment, Ancestry::Ancestor, Some(judgment.snapshot.commit));
    }

    /// Uncommitted work has the judgments of exactly its files, whatever was reviewed in between.
    fn of_uncommitted(&mut self, head: Snapshot) -> Result<()> {
        if head.dirty {
            let found = self.judgments.find(By::Tree(head.tree))?;
            found.iter().filter(|it| it.snapshot == head).for_each(|it| self.offer_ancestor(it));
        }
        Ok(())
    }

    fn prune(&mut self) -> Result<()> {
        for relatives in self.found.values_mut().filter(|it| it.len() > 1) {
            *relatives = lineage::frontier(relatives, &self.judgments)?;
        }
        Ok(())
    }

    /// Leaves out judgments of uncommitted work, which never alter a commit's threads.
    fn committed(&self, by: By) -> Result<Vec<Judged>> {
        let mut found = self.judgments.find(by)?;
        found.retain(|judgment| !judgment.snapshot.dirty);
        Ok(found)
    }

    fn is_by_reviewer_of(&self, judgment: &Judged, others: &[Judged]) -> bool {
        let reviewer = self.names.current(&judgment.reviewer);
        others.iter().any(|it| self.names.current(&it.reviewer) == reviewer)
    }
}
