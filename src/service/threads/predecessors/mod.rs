//! Finds the judgments that a snapshot's threads come from: by ancestry, by rewrite, by patch, and
//! last by the change's name.

mod by_history;
mod by_name;
mod commit_walk;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::rewrites::Rewrites;
use super::standpoint::Standpoint;
use crate::ledger::{By, Ledger};
use crate::model::{Judgment, RecordId, ReviewerName, Stored, TreeId};
use crate::policy::lineage::{self, Frontier, Kin, Names, Node};
use crate::service::Workspace;

pub(super) type Judged = Rc<Stored<Judgment>>;

/// One reviewer's judgments that count at a snapshot.
#[derive(Clone, Default)]
pub(super) struct Predecessors {
    pub lines: Vec<(Judged, Kin)>,
    pub basis: Vec<Judged>,
    /// After a revert that nothing has judged yet, the last judgment of this same tree.
    pub twin: Option<Judged>,
}

/// By the names that the reviewers have now.
pub(super) fn predecessors(
    ws: &Workspace,
    at: &Standpoint,
) -> Result<BTreeMap<ReviewerName, Predecessors>> {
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
        let twin = search.twin(&reviewer, &frontier, at.snapshot.tree)?;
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
        tree: TreeId,
    ) -> Result<Option<Judged>> {
        let mut lines = frontier.lines.keys().filter_map(|id| self.judgments.get(id));
        if lines.any(|line| line.snapshot.tree == tree) {
            return Ok(None);
        }
        let twins = self.fetch(By::Tree(tree))?.into_iter();
        Ok(twins
            .filter(|twin| self.reviewer(twin) == reviewer)
            .max_by_key(|twin| (twin.depth, twin.id)))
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
