//! The judgments as a graph, each read once.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::ledger::By;
use crate::model::{CommitId, Judgment, RecordId, Run, Stored};
use crate::rules::lineage::{Graph, Node};
use crate::workspace::Workspace;

/// How far below a join or a correction the run is looked for that it rests on.
const STEPS_TO_A_RUN: usize = 10_000;

pub type Judged = Rc<Stored<Judgment>>;

pub struct Judgments<'a> {
    ws: &'a Workspace,
    read: RefCell<FxHashMap<RecordId, Judged>>,
}

impl<'a> Judgments<'a> {
    pub fn of(ws: &'a Workspace) -> Self {
        Self { ws, read: RefCell::default() }
    }

    pub fn get(&self, id: RecordId) -> Result<Option<Judged>> {
        if let Some(known) = self.read.borrow().get(&id) {
            return Ok(Some(known.clone()));
        }
        Ok(self.keep(self.ws.ledger()?.judgment(id)?).pop())
    }

    pub fn find(&self, by: By) -> Result<Vec<Judged>> {
        Ok(self.keep(self.ws.ledger()?.judgments(by)?))
    }

    pub fn keep(&self, judgments: impl IntoIterator<Item = Stored<Judgment>>) -> Vec<Judged> {
        let judgments: Vec<Judged> = judgments.into_iter().map(Rc::new).collect();
        self.read.borrow_mut().extend(judgments.iter().map(|it| (it.id, it.clone())));
        judgments
    }

    /// The run that caused a judgment, or else the latest on its main line.
    pub fn latest_run(&self, judgment: &Judged) -> Result<Option<Run>> {
        let mut next = Some(judgment.clone());
        for _ in 0..STEPS_TO_A_RUN {
            let Some(judgment) = next else { break };
            if let Some(run) = judgment.cause.run() {
                return self.ws.ledger()?.run(run);
            }
            let below = judgment.basis.iter().chain(&judgment.follows).next();
            next = below.map(|&id| self.get(id)).transpose()?.flatten();
        }
        Ok(None)
    }
}

impl Graph for Judgments<'_> {
    type Error = anyhow::Error;

    fn node(&self, id: RecordId) -> Result<Option<Node>> {
        Ok(self.get(id)?.map(|it| Node {
            depth: it.depth,
            basis: it.basis.clone(),
            seen: [&it.follows[..], &it.passed_over].concat(),
            commit: it.snapshot.commit,
            base: it.lineage.base,
        }))
    }

    fn is_ancestor(&self, ancestor: CommitId, of: CommitId) -> Result<bool> {
        self.ws.repo.is_ancestor(ancestor, of)
    }
}
