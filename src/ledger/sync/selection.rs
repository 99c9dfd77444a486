//! Choosing what to publish: the records about commits that the remote has, and those that they
//! rest on. Which text goes with the latter is in `claims`.

use anyhow::{Result, ensure};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::audience::Audience;
use super::condition::{Condition, Subject};
use super::{Counts, Peer};
use crate::ledger::format::{self, Abridged, Abridgement, JudgmentRecord, Kind, Listing};
use crate::ledger::index::keys::List;
use crate::ledger::index::{RemoteSurvey, Row, Tables, Unsent, Waits};
use crate::ledger::{By, Ledger};
use crate::model::{Cause, CommitId, RecordId, Run, RunId, Stored};
use crate::repo::storage::Batch;
use crate::text::hinted;

/// How many runs or judgments are read at once.
const BATCH: usize = 1024;

pub struct Outgoing {
    pub listings: Vec<Listing>,
    /// The abridged copies among them, which are not stored yet.
    pub batch: Batch,
    pub only_joins: bool,
    /// Records whose reason to wait has changed. `None` is for one that is now going.
    pub held: Vec<(Row, Option<Waits>)>,
    pub staying: Counts,
}

pub struct Selection<'a> {
    pub(super) ledger: &'a Ledger,
    peer: &'a Peer,
    survey: &'a RemoteSurvey,
    /// By arrival number.
    going: FxHashMap<i64, Listing>,
    going_ids: FxHashSet<RecordId>,
    copies: Vec<format::Encoded>,
    /// The records that `send_ids` has dealt with. Judgments share most of their parts.
    offered: FxHashSet<RecordId>,
    visited_judgments: FxHashSet<RecordId>,
    visited_runs: FxHashSet<RunId>,
    only_joins: bool,
}

/// What has yet to be sent, each with all that it rests on.
#[derive(Default)]
struct Pending {
    judgments: Vec<RecordId>,
    runs: Vec<RunId>,
}

impl<'a> Selection<'a> {
    pub fn new(ledger: &'a Ledger, peer: &'a Peer, survey: &'a RemoteSurvey) -> Self {
        Self {
            ledger,
            peer,
            survey,
            going: FxHashMap::default(),
            going_ids: FxHashSet::default(),
            copies: Vec::new(),
            offered: FxHashSet::default(),
            visited_judgments: FxHashSet::default(),
            visited_runs: FxHashSet::default(),
            only_joins: true,
        }
    }

    pub fn everything(mut self) -> Result<Outgoing> {
        let all = self.examine(self.ask(|unsent| unsent.all())?)?;
        let sound = all.iter().filter(|(_, condition)| !matches!(condition, Condition::Damaged));
        sound.for_each(|(row, _)| self.send(row));
        self.only_joins &= self.going.is_empty();
        // None is marked as held, so if the push fails the next sync looks at them all again.
        self.finish(all.into_iter().map(|(row, _)| (row, None)).collect())
    }

    pub fn public_to(mut self, audience: &Audience) -> Result<Outgoing> {
        let new = self.examine(self.ask(|unsent| unsent.waiting_for(None))?)?;
        let mut public =
            audience.has(new.iter().filter_map(|(_, condition)| condition.commit()))?;
        let old = self.examine(self.due(audience)?)?;
        public.extend(old.iter().filter_map(|(_, condition)| condition.commit()));
        self.send_public(&new.iter().chain(&old).collect_vec(), &public)?;
        let is_going = |row: &Row| self.going.contains_key(&row.n);
        let kept = new
            .into_iter()
            .filter(|(row, _)| !is_going(row))
            .map(|(row, it)| (row, Some(it.waits())));
        let released = old.into_iter().filter(|(row, _)| is_going(row)).map(|(row, _)| (row, None));
        let held = kept.chain(released).collect();
        self.finish(held)
    }

    /// The records that were held back for commits that the remote now has.
    fn due(&self, audience: &Audience) -> Result<Vec<Row>> {
        if !self.ask(|unsent| unsent.holds_any())? {
            return Ok(Vec::new());
        }
        let gained = audience.gained()?;
        self.waiting_for(&gained.into_iter().map(Waits::Commit).collect_vec())
    }

    fn waiting_for(&self, any: &[Waits]) -> Result<Vec<Row>> {
        self.ask(|unsent| any.iter().map(|it| unsent.waiting_for(Some(*it))).flatten_ok().collect())
    }

    fn examine(&self, rows: Vec<Row>) -> Result<Vec<(Row, Condition)>> {
        let condition = self.ledger.read_each(&rows, |objects, row| {
            objects
                .blob(row.listing.blob)
                .map_or(Condition::Damaged, |bytes| Condition::of(&row.listing, &bytes))
        });
        let resolve = |(row, condition)| {
            let Condition::Correction(id) = condition else { return Ok((row, condition)) };
            let caused = self.ledger.judgments(By::Record(id))?;
            Ok((
                row,
                caused
                    .first()
                    .map_or(Condition::Needed, |it| Condition::at(it.snapshot, Subject::Other)),
            ))
        };
        rows.into_iter().zip(condition).map(resolve).collect()
    }

    fn send_public(
        &mut self,
        candidates: &[&(Row, Condition)],
        public: &FxHashSet<CommitId>,
    ) -> Result<()> {
        let (mut pending, mut decisions) = (Pending::default(), Vec::new());
        for (row, condition) in candidates {
            match condition {
                Condition::Commit(commit, _) if !public.contains(commit) => {}
                Condition::Commit(_, Subject::Judgment) => pending.judgments.push(row.listing.id),
                Condition::Commit(_, Subject::Run(run)) => {
                    self.send(row);
                    pending.runs.push(*run);
                }
                Condition::Commit(_, Subject::Other) | Condition::Always => self.send(row),
                Condition::Decision(decision) => decisions.push(&**decision),
                Condition::Needed | Condition::Correction(_) | Condition::Damaged => {}
            }
        }
        let judgments = pending.judgments.clone();
        self.send_with_basis(pending)?;
        let runs = self.visited_runs.iter().map(|run| Waits::Run(*run)).collect_vec();
        let waiting = self.examine(self.waiting_for(&runs)?)?;
        decisions.extend(waiting.iter().filter_map(|(_, condition)| condition.decision()));
        self.send_text_and_decisions(&judgments, &decisions)
    }

    fn send_with_basis(&mut self, mut pending: Pending) -> Result<()> {
        while !(pending.judgments.is_empty() && pending.runs.is_empty()) {
            let Pending { mut judgments, mut runs } = std::mem::take(&mut pending);
            judgments.retain(|id| self.visited_judgments.insert(*id));
            runs.retain(|id| self.visited_runs.insert(*id));
            judgments.chunks(BATCH).try_for_each(|ids| self.send_judgments(ids, &mut pending))?;
            runs.chunks(BATCH).try_for_each(|ids| self.send_runs(ids, &mut pending))?;
        }
        Ok(())
    }

    fn send_judgments(&mut self, ids: &[RecordId], pending: &mut Pending) -> Result<()> {
        let ledger = self.ledger;
        let mut judgments = ledger.readable_judgments(ids)?;
        let unsent = self.send_ids(judgments.iter().map(|it| it.id))?;
        judgments.retain(|judgment| unsent.contains(&judgment.id));
        let parts = judgments.iter().map(|stored| ledger.live_parts(stored.id, stored));
        self.send_ids(parts.flatten_ok().collect::<Result<Vec<_>>>()?)?;
        ledger.closed_slots(judgments.iter().map(|it| &it.closed), |part| self.send_id(part))?;
        for judgment in judgments.into_iter().map(|stored| stored.record.about) {
            self.only_joins &= judgment.is_join();
            pending.runs.extend(match judgment.cause {
                Cause::Run(run) => Some(run),
                Cause::Addition(finding) => Some(finding.run),
                Cause::Decision(_) | Cause::Correction(_) | Cause::Join => None,
            });
            pending.judgments.extend(judgment.basis.into_iter().chain(judgment.follows));
        }
        Ok(())
    }

    /// A run never goes without its judgment, or another clone would reuse it as a clean one.
    fn send_runs(&mut self, ids: &[RunId], pending: &mut Pending) -> Result<()> {
        let rows_on = |list: List, tables: Tables| -> Result<Vec<Row>> {
            ids.iter().map(|id| tables.at(list.at(id))).flatten_ok().collect()
        };
        for run in self.ledger.select::<Run>(|tables| rows_on(List::RunsById, tables))? {
            pending.runs.extend(run.ending.originals());
            if !self.going_ids.contains(&run.id) {
                self.send_private_run(run)?;
            }
        }
        let caused: Vec<Stored<JudgmentRecord>> = self.ledger.select(|tables| {
            let mut rows = rows_on(List::JudgmentsByCause, tables)?;
            rows.retain(|row| !self.visited_judgments.contains(&row.listing.id));
            Ok(rows)
        })?;
        let own = caused.iter().filter(|stored| matches!(stored.about.cause, Cause::Run(_)));
        pending.judgments.extend(own.map(|stored| stored.id));
        Ok(())
    }

    /// A private run that a public judgment rests on goes without its free text and its paths.
    fn send_private_run(&mut self, run: Stored<Run>) -> Result<()> {
        let rows = self.ledger.ask(|tables| tables.at(List::RunsById.at(run.record.id)))?;
        if self.is_any_shared(&rows)? {
            return Ok(());
        }
        let mut bare = run.record.clone();
        bare.scope.paths.clear();
        bare.coverage.excluded.clear();
        bare.coverage.gaps.iter_mut().for_each(|gap| gap.path = None);
        let mut bare = Abridgement::Run(Box::new(bare));
        bare.leave_out_words();
        if bare != Abridgement::Run(Box::new(run.record)) {
            return self.send_copy(run.id, bare);
        }
        rows.iter().for_each(|row| self.send(row));
        Ok(())
    }

    fn send(&mut self, row: &Row) {
        let kind = row.listing.kind();
        self.only_joins &= kind.is_some_and(|kind| kind.is_part() || kind == Kind::Judgment);
        self.going.insert(row.n, row.listing.clone());
        self.going_ids.insert(row.listing.id);
    }

    /// Sends a record, or the copies that stand in for it. Returns whether the remote lacked it.
    pub(super) fn send_id(&mut self, id: RecordId) -> Result<bool> {
        Ok(!self.send_ids([id])?.is_empty())
    }

    /// Returns those of `ids` that the remote lacked.
    fn send_ids(&mut self, ids: impl IntoIterator<Item = RecordId>) -> Result<FxHashSet<RecordId>> {
        let ids = ids.into_iter().filter(|id| self.offered.insert(*id)).collect_vec();
        if ids.is_empty() {
            return Ok(FxHashSet::default());
        }
        let news: Vec<(RecordId, Row)> = self.ask(|unsent| {
            let mut news = Vec::new();
            for &id in &ids {
                for row in unsent.tables.versions(id)? {
                    news.extend((!self.is_shared(unsent, &row)?).then_some((id, row)));
                }
            }
            Ok(news)
        })?;
        news.iter().for_each(|(_, row)| self.send(row));
        Ok(news.into_iter().map(|(id, _)| id).collect())
    }

    pub(super) fn send_copy(&mut self, of: RecordId, copy: Abridgement) -> Result<()> {
        self.copies.push(format::encode(&Abridged { copy, of }, None, "", self.ledger.hash())?);
        Ok(())
    }

    /// Whether the remote has it, or is about to.
    fn is_shared(&self, unsent: Unsent, row: &Row) -> Result<bool> {
        Ok(self.going.contains_key(&row.n) || unsent.is_sent(row, self.survey)?)
    }

    pub(super) fn shared_among(&self, rows: &[Row]) -> Result<Vec<Row>> {
        self.ask(|unsent| {
            rows.iter()
                .map(|row| Ok(self.is_shared(unsent, row)?.then(|| row.clone())))
                .flatten_ok()
                .collect()
        })
    }

    fn is_any_shared(&self, rows: &[Row]) -> Result<bool> {
        Ok(!self.shared_among(rows)?.is_empty())
    }

    /// Whether the remote has the record itself, or is about to.
    pub(super) fn shares(&self, id: RecordId) -> Result<bool> {
        Ok(self.going_ids.contains(&id)
            || self.is_any_shared(&self.ledger.ask(|tables| tables.named(id))?)?)
    }

    pub(super) fn shares_run(&self, run: RunId) -> Result<bool> {
        let rows = || self.ledger.ask(|tables| tables.at(List::RunsById.at(run)));
        Ok(self.visited_runs.contains(&run) || self.is_any_shared(&rows()?)?)
    }

    /// Whether any record of this kind will be held back.
    pub(super) fn keeps_any(&self, kind: Kind) -> Result<bool> {
        let going = self.going.values().filter(|it| it.kind() == Some(kind)).count();
        Ok(self.ask(|unsent| unsent.count(kind))? > going)
    }

    fn ask<T: Default>(&self, query: impl Fn(Unsent) -> Result<T>) -> Result<T> {
        self.ledger.ask(|tables| query(self.peer.unsent(tables)))
    }

    fn finish(self, held: Vec<(Row, Option<Waits>)>) -> Result<Outgoing> {
        // An index that was rebuilt meanwhile has other numbers, and says nothing about this remote.
        let is_rebuilt = self.ask(|unsent| Ok(unsent.survey()?.as_ref() != Some(self.survey)))?;
        ensure!(!is_rebuilt, hinted("the index was rebuilt during the sync", "sync again"));
        let going = Counts::of(self.going.values());
        let staying = self.ask(|unsent| {
            Ok(Counts {
                runs: unsent.count(Kind::Run)?.saturating_sub(going.runs),
                decisions: unsent.count(Kind::Decision)?.saturating_sub(going.decisions),
                records: unsent.count_all()?.saturating_sub(going.records),
            })
        })?;
        let mut batch = Batch::new(self.ledger.hash());
        let mut listings = self.going.into_values().collect_vec();
        for copy in self.copies {
            batch.add_blob(copy.listing.blob, copy.bytes);
            listings.push(copy.listing);
        }
        Ok(Outgoing { listings, batch, only_joins: self.only_joins, held, staying })
    }
}
