//! Step 1: finds the judgments that a snapshot's threads come from.
//!
//! `by_history` walks down from the commit, and offers the judgments on each commit that it meets
//! and on that one's `relatives`. Its answer is cached, and `late_arrivals` adds what the cache
//! cannot know. `by_name` is the last resort. Of all that were offered, `rules::lineage` keeps
//! those that no other has taken into account.

mod by_history;
mod by_name;
mod commit_walk;
mod late_arrivals;
mod relatives;
mod rewrites;
mod standpoint;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use rustc_hash::FxHashMap;

pub use rewrites::note_rewrites;
pub use standpoint::{Standpoint, parent_tree};

use crate::ledger::{By, Ledger};
use crate::model::{CommitId, Judgment, RecordId, ReviewerName, Snapshot, Stored};
use crate::rules::lineage::{self, Frontier, Kin, Names, Node};
use crate::workspace::Workspace;
use rewrites::Rewrites;

pub type Judged = Rc<Stored<Judgment>>;

/// One reviewer's judgments that count at a snapshot.
#[derive(Clone, Default)]
pub struct Predecessors {
    /// Those that its threads come from: one, or several where lines of history meet.
    pub lines: Vec<(Judged, Kin)>,
    /// Those that the next judgment supersedes.
    pub basis: Vec<Judged>,
    /// After a revert that nothing has judged yet, the last judgment of this same tree.
    pub twin: Option<Judged>,
}

impl Predecessors {
    /// Whether the reviewer has never judged this line of history as a whole.
    pub fn are_none(&self) -> bool {
        self.lines.iter().all(|(_, kin)| kin.is_partial())
    }
}

/// By the names that the reviewers have now.
pub type ByReviewer = BTreeMap<ReviewerName, Predecessors>;

pub fn predecessors(ws: &Workspace, at: &Standpoint) -> Result<ByReviewer> {
    let ledger = ws.ledger()?;
    let mut search = Search {
        ws,
        ledger,
        names: ws.names()?,
        rewrites: OnceCell::new(),
        judgments: FxHashMap::default(),
        candidates: BTreeMap::new(),
    };
    search.by_history(at.snapshot.commit)?;
    search.by_name(at)?;
    let mut found = BTreeMap::new();
    for (reviewer, frontier) in search.frontiers()? {
        let twin = search.twin(&reviewer, &frontier, at.snapshot)?;
        let judged = |id: &RecordId| search.judgments.get(id).cloned();
        let lines = frontier.lines.iter().filter_map(|(id, kin)| Some((judged(id)?, *kin)));
        let basis = frontier.basis.keys().filter_map(judged).collect();
        found.insert(reviewer, Predecessors { lines: lines.collect(), basis, twin });
    }
    Ok(found)
}

struct Search<'a> {
    ws: &'a Workspace,
    ledger: &'a Ledger,
    names: Names,
    rewrites: OnceCell<Rewrites>,
    judgments: FxHashMap<RecordId, Judged>,
    candidates: BTreeMap<ReviewerName, BTreeMap<RecordId, Kin>>,
}

impl Search<'_> {
    fn twin(
        &mut self,
        reviewer: &ReviewerName,
        frontier: &Frontier,
        at: Snapshot,
    ) -> Result<Option<Judged>> {
        let mut lines = frontier.lines.keys().filter_map(|id| self.judgments.get(id));
        if lines.any(|line| line.snapshot.tree == at.tree) {
            return Ok(None);
        }
        let mut twins = self.fetch(By::Tree(at.tree))?;
        twins.retain(|twin| self.reviewer(twin) == reviewer);
        twins.sort_by_key(|twin| (twin.depth, twin.id));
        for twin in twins.into_iter().rev() {
            if !self.comes_after(&twin, at.commit)? {
                return Ok(Some(twin));
            }
        }
        Ok(None)
    }

    /// Whether a judgment is on a descendant of `commit`.
    fn comes_after(&self, judgment: &Judgment, commit: CommitId) -> Result<bool> {
        let theirs = judgment.snapshot.commit;
        Ok(theirs != commit && self.ws.repo.is_ancestor(commit, theirs)?)
    }

    /// A relative that rests on our own judgment `ours` is a copy of us, not our origin.
    fn offer_unless_derived(
        &mut self,
        judgment: &Judged,
        kin: Kin,
        ours: Option<RecordId>,
    ) -> Result<()> {
        let derived = |ours| lineage::rests_on(judgment.id, ours, &mut |id| self.node(id));
        if !ours.map_or(Ok(false), derived)? {
            self.offer(judgment, kin);
        }
        Ok(())
    }

    fn offer_all(&mut self, judgments: &[Judged], kin: Kin) {
        judgments.iter().for_each(|judgment| self.offer(judgment, kin));
    }

    fn offer(&mut self, judgment: &Judged, kin: Kin) {
        let candidates = self.candidates.entry(self.reviewer(judgment).clone()).or_default();
        candidates.entry(judgment.id).and_modify(|known| *known = kin.min(*known)).or_insert(kin);
    }

    /// Also drops the candidates that no longer count.
    fn frontiers(&mut self) -> Result<BTreeMap<ReviewerName, Frontier>> {
        let mut frontiers = BTreeMap::new();
        for (reviewer, candidates) in std::mem::take(&mut self.candidates) {
            let frontier = lineage::frontier(&candidates, &mut |id| self.node(id))?;
            let mut left = frontier.lines.clone();
            left.extend(&frontier.basis);
            self.candidates.insert(reviewer.clone(), left);
            frontiers.insert(reviewer, frontier);
        }
        Ok(frontiers)
    }

    fn node(&mut self, id: RecordId) -> Result<Option<Node>> {
        let node = |it: Judged| Node {
            depth: it.depth,
            basis: it.basis.clone(),
            follows: it.follows.clone(),
        };
        Ok(self.judgment(id)?.map(node))
    }

    fn judgment(&mut self, id: RecordId) -> Result<Option<Judged>> {
        if !self.judgments.contains_key(&id) {
            self.judgments.extend(self.ledger.judgment(id)?.map(|found| (id, Rc::new(found))));
        }
        Ok(self.judgments.get(&id).cloned())
    }

    fn fetch(&mut self, by: By) -> Result<Vec<Judged>> {
        let found: Vec<Judged> = self.ledger.judgments(by)?.into_iter().map(Rc::new).collect();
        self.judgments.extend(found.iter().map(|judgment| (judgment.id, judgment.clone())));
        Ok(found)
    }

    /// Leaves out judgments of uncommitted work, which never alter a commit's threads.
    fn committed(&mut self, by: By) -> Result<Vec<Judged>> {
        let mut found = self.fetch(by)?;
        found.retain(|judgment| !judgment.snapshot.dirty);
        Ok(found)
    }

    fn reviewer<'a>(&'a self, judgment: &'a Judgment) -> &'a ReviewerName {
        self.names.current(&judgment.reviewer)
    }

    fn rewrites(&self) -> &Rewrites {
        self.rewrites.get_or_init(|| Rewrites::load(self.ws))
    }
}
