//! Choosing the decisions to publish, and with them the text.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::claims::Claims;
use super::selection::Selection;
use crate::ledger::format::{Abridgement, Kind};
use crate::model::{Decision, RecordId, Stored};

impl Selection<'_> {
    /// Sends the text and decisions that go with the public `judgments`, and those of `decisions`
    /// whose runs and threads the remote knows.
    pub(super) fn send_text_and_decisions(
        &mut self,
        judgments: &[RecordId],
        decisions: &[&Stored<Decision>],
    ) -> Result<()> {
        if !(self.keeps_any(Kind::Text)?
            || self.keeps_any(Kind::Decision)?
            || self.keeps_any(Kind::Abridged)?)
        {
            return Ok(());
        }
        let claims = Claims::of(self, judgments)?;
        let on_live = self.ledger.decisions(&claims.live_threads())?;
        let mut superseded = Vec::new();
        for decision in on_live.iter().chain(decisions.iter().copied()) {
            if !self.shares(decision.id)?
                && self.shares_run(decision.finding.run)?
                && claims.shows_thread_of(self, decision)?
                && self.send_id(decision.id)?
            {
                superseded.extend(&decision.supersedes);
            }
        }
        self.send_superseded(superseded)?;
        claims.send(self)
    }

    /// If a public decision supersedes a private one, that one goes too, without its reason.
    /// Otherwise the decisions that it had superseded would count again on the remote.
    fn send_superseded(&mut self, mut pending: Vec<RecordId>) -> Result<()> {
        let mut visited = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if visited.insert(id)
                && !self.shares(id)?
                && !self.ledger.is_problem(id)
                && let Some(decision) = self.ledger.decision(id)?
            {
                pending.extend(&decision.supersedes);
                let mut copy = Abridgement::Decision(Box::new(decision));
                copy.leave_out_words();
                self.send_copy(id, copy)?;
            }
        }
        Ok(())
    }
}
