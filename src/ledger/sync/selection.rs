//! Choosing what to publish: the records about commits that the remote has, and those that they
//! rest on. Which text goes with the latter is in `claims`.

use anyhow::{Result, ensure};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Counts;
use super::audience::Audience;
use super::terms::{Subject, Terms};
use super::words::without_words;
use crate::ledger::format::{self, Abridged, Abridgement, Filed, Kind, Listing, Live};
use crate::ledger::index::keys::List;
use crate::ledger::index::{Row, Survey, Unsent, Waits};
use crate::ledger::{By, Ledger};
use crate::model::{Cause, CommitId, Mark, RecordId, Run, RunId, hinted};
use crate::repo::storage::Batch;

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
    remote: Mark,
    survey: &'a Survey,
    going: FxHashMap<i64, Listing>,
    copies: Vec<format::Encoded>,
    visited_judgments: FxHashSet<RecordId>,
    visited_runs: FxHashSet<RunId>,
    only_joins: bool,
}

enum Work {
    Judgment(RecordId),
    Run(RunId),
}

impl<'a> Selection<'a> {
    pub fn new(ledger: &'a Ledger, remote: Mark, survey: &'a Survey) -> Self {
        Self {
            ledger,
            remote,
            survey,
            going: FxHashMap::default(),
            copies: Vec::new(),
            visited_judgments: FxHashSet::default(),
            visited_runs: FxHashSet::default(),
            only_joins: true,
        }
    }

    pub fn choose(mut self, audience: &Audience, everything: bool) -> Result<Outgoing> {
        if everything {
            let all = self.examine(self.ask(|unsent| unsent.all())?)?;
            all.iter()
                .filter(|(_, terms)| !matches!(terms, Terms::Damaged))
                .for_each(|(row, _)| self.send(row));
            self.only_joins &= self.going.is_empty();
            // Should the push fail, the next sync weighs them all again.
            return self.finish(all.into_iter().map(|(row, _)| (row, None)).collect());
        }
        let new = self.examine(self.ask(|unsent| unsent.waiting_for(None))?)?;
        let mut public = audience.has(new.iter().filter_map(|(_, terms)| terms.commit()))?;
        let old = self.examine(self.due(audience)?)?;
        public.extend(old.iter().filter_map(|(_, terms)| terms.commit()));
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

    fn examine(&self, rows: Vec<Row>) -> Result<Vec<(Row, Terms)>> {
        let terms = self.ledger.read_each(&rows, |objects, row| {
            objects
                .blob(row.listing.blob)
                .map_or(Terms::Damaged, |bytes| Terms::of(&row.listing, &bytes))
        });
        let resolve = |(row, terms)| {
            let Terms::Correction(id) = terms else { return Ok((row, terms)) };
            let caused = self.ledger.judgments(By::Record(id))?;
            Ok((
                row,
                caused.first().map_or(Terms::Needed, |it| Terms::at(it.snapshot, Subject::Other)),
            ))
        };
        rows.into_iter().zip(terms).map(resolve).collect()
    }

    fn send_public(
        &mut self,
        candidates: &[&(Row, Terms)],
        public: &FxHashSet<CommitId>,
    ) -> Result<()> {
        let (mut work, mut judgments, mut decisions) = (Vec::new(), Vec::new(), Vec::new());
        for (row, terms) in candidates {
            match terms {
                Terms::Always => self.send(row),
                Terms::Commit(commit, Subject::Judgment) if public.contains(commit) => {
                    judgments.push(row.listing.id)
                }
                Terms::Commit(commit, subject) if public.contains(commit) => {
                    self.send(row);
                    work.extend(if let Subject::Run(run) = subject {
                        Some(Work::Run(*run))
                    } else {
                        None
                    });
                }
                Terms::Decision(decision) => decisions.push(&**decision),
                Terms::Commit(..) | Terms::Needed | Terms::Correction(_) | Terms::Damaged => {}
            }
        }
        work.extend(judgments.iter().copied().map(Work::Judgment));
        self.send_with_basis(work)?;
        let runs = self.visited_runs.iter().map(|run| Waits::Run(*run)).collect_vec();
        let waiting = self.examine(self.waiting_for(&runs)?)?;
        decisions.extend(waiting.iter().filter_map(|(_, terms)| terms.decision()));
        self.send_words(&judgments, &decisions)
    }

    fn send_with_basis(&mut self, mut work: Vec<Work>) -> Result<()> {
        while let Some(next) = work.pop() {
            match next {
                Work::Judgment(id) if self.visited_judgments.insert(id) => {
                    work.extend(self.send_judgment(id)?)
                }
                Work::Run(id) if self.visited_runs.insert(id) => work.extend(self.send_run(id)?),
                Work::Judgment(_) | Work::Run(_) => {}
            }
        }
        Ok(())
    }

    fn send_judgment(&mut self, id: RecordId) -> Result<Vec<Work>> {
        if self.ledger.judgment(id)?.is_none() || !self.send_id(id)? {
            return Ok(Vec::new());
        }
        let filed: Filed = self.ledger.part(id)?;
        let mut parts = filed.accounts.clone();
        parts.extend(if let Live::Shelf(shelf) = filed.live { Some(shelf) } else { None });
        parts.extend(self.ledger.slots(id, &filed)?.iter().map(|slot| slot.leaf));
        self.send_ids(&parts)?;
        let ledger = self.ledger;
        ledger.closed_slots(&filed.closed, &mut |part| self.send_id(part))?;
        let judgment = filed.about;
        self.only_joins &= judgment.cause == Cause::Join;
        let run = match judgment.cause {
            Cause::Run(run) => Some(run),
            Cause::Addition(finding) => Some(finding.run),
            Cause::Decision(_) | Cause::Correction(_) | Cause::Join => None,
        };
        let rests_on = judgment.basis.into_iter().chain(judgment.follows).map(Work::Judgment);
        Ok(rests_on.chain(run.map(Work::Run)).collect())
    }

    /// A run never goes without its judgment, or another clone would reuse it as a clean one.
    fn send_run(&mut self, id: RunId) -> Result<Vec<Work>> {
        let link = List::RunsById.at(id);
        let stored = self.ledger.select::<Run>(|tables| tables.at(link))?;
        let Some(run) = stored.into_iter().find(|run| run.record.id == id) else {
            return Ok(Vec::new());
        };
        let rows = self.ledger.ask(|tables| tables.at(link))?;
        if !self.is_any_shared(&rows)? {
            let mut bare = without_words(run.id, run.record.clone());
            bare.scope.paths.clear();
            bare.coverage.excluded.clear();
            bare.coverage.gaps.iter_mut().for_each(|gap| gap.path = None);
            if bare == run.record {
                rows.iter().for_each(|row| self.send(row));
            } else {
                self.send_copy(run.id, Abridgement::Run(Box::new(bare)))?;
            }
        }
        let own =
            self.ledger.judgments(By::Run(id))?.into_iter().filter(|it| it.cause == Cause::Run(id));
        let originals = run.ending.originals().iter().copied().map(Work::Run);
        Ok(own.map(|judgment| Work::Judgment(judgment.id)).chain(originals).collect())
    }

    fn send(&mut self, row: &Row) {
        let kind = row.listing.kind();
        self.only_joins &= kind.is_some_and(|kind| kind.is_part() || kind == Kind::Judgment);
        self.going.insert(row.n, row.listing.clone());
    }

    /// Sends a record, or the copies that stand in for it. Returns whether that is news.
    pub(super) fn send_id(&mut self, id: RecordId) -> Result<bool> {
        self.send_ids(&[id])
    }

    fn send_ids(&mut self, ids: &[RecordId]) -> Result<bool> {
        let unsent: Vec<Row> = self.ask(|unsent| {
            let rows = ids.iter().map(|id| unsent.tables.versions(*id)).flatten_ok();
            let rows = rows
                .map(|row| row.and_then(|row| Ok((!self.is_shared(unsent, &row)?).then_some(row))));
            rows.flatten_ok().collect()
        })?;
        unsent.iter().for_each(|row| self.send(row));
        Ok(!unsent.is_empty())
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
        self.is_any_shared(&self.ledger.ask(|tables| tables.named(id))?)
    }

    pub(super) fn shares_run(&self, run: RunId) -> Result<bool> {
        let rows = self.ledger.ask(|tables| tables.at(List::RunsById.at(run)))?;
        Ok(self.visited_runs.contains(&run) || self.is_any_shared(&rows)?)
    }

    /// Whether any record of this kind is set to stay home.
    pub(super) fn keeps_any(&self, kind: Kind) -> Result<bool> {
        let going = self.going.values().filter(|it| it.kind() == Some(kind)).count();
        Ok(self.ask(|unsent| unsent.count(kind))? > going)
    }

    fn ask<T: Default>(&self, query: impl Fn(Unsent) -> Result<T>) -> Result<T> {
        self.ledger.ask(|tables| query(Unsent { tables, remote: self.remote }))
    }

    fn finish(self, held: Vec<(Row, Option<Waits>)>) -> Result<Outgoing> {
        // An index that was rebuilt meanwhile has other numbers, and says nothing about this remote.
        let is_rebuilt = self.ask(|unsent| Ok(unsent.survey().as_ref() != Some(self.survey)))?;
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
