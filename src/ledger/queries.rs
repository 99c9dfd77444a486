//! Finding runs, judgments and decisions, in work that grows with the answer.

use std::cell::Cell;
use std::cmp::Reverse;
use std::ops::RangeInclusive;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Ledger;
use super::format::{Body, JudgmentRecord};
use super::index::keys::{Link, List, place, places_starting};
use crate::model::{
    CommitId, Correction, Decision, FixLoop, Judgment, Key, RecordId, Rename, ReviewerName, Run,
    RunId, ShortHash, Stored, ThreadId, TreeId,
};
use crate::rules::decisions::split_superseded;

const EVERYWHERE: RangeInclusive<i64> = i64::MIN..=i64::MAX;
/// Enough to show that an abbreviated id is ambiguous.
const CANDIDATES: usize = 10;
const RUNS_AT_ONCE: usize = 4096;

/// Which judgments are meant. They may be any reviewer's.
#[derive(Clone, Copy, Debug)]
pub enum By<'a> {
    /// On this commit, or on uncommitted work above it.
    Commit(CommitId),
    /// Only on uncommitted work above it.
    DraftOn(CommitId),
    Tree(TreeId),
    CommitPatch(Key),
    ChangePatch(Key),
    /// Caused by this run, or by an addition to it.
    Run(RunId),
    /// Caused by this decision or correction.
    Record(RecordId),
    /// Of this change, where no other judgment of this change rests on them.
    Change(&'a str),
    /// With this judgment in their basis.
    Superseding(RecordId),
    /// That follow this judgment without superseding it.
    Following(RecordId),
    /// Indexed since `arrivals` returned this.
    After(u64),
}

impl Ledger {
    pub fn run(&self, id: RunId) -> Result<Option<Run>> {
        Ok(self.runs_at(List::RunsById.at(id))?.into_iter().find(|run| run.id == id))
    }

    /// A few of the runs whose ids start with these hex digits.
    pub fn runs_starting(&self, digits: &str) -> Result<Vec<RunId>> {
        let Some(places) = places_starting(digits) else { return Ok(Vec::new()) };
        let runs = self.runs_within(List::RunsById, places, Some(CANDIDATES))?;
        let digits = digits.to_ascii_lowercase();
        Ok(runs.iter().map(|run| run.id).filter(|id| id.to_string().starts_with(&digits)).collect())
    }

    /// Newest first, as are all lists of runs. One from the future counts from when it arrived.
    pub fn runs(&self, reviewer: Option<&ReviewerName>, limit: Option<usize>) -> Result<Vec<Run>> {
        self.runs_within(List::RunsByStart(reviewer), EVERYWHERE, limit)
    }

    /// What `keep` takes from each run, newest first. The runs are not all held at once.
    pub fn map_runs<T>(&self, keep: impl Fn(Run) -> T) -> Result<Vec<T>> {
        let rows = self.ask(|tables| tables.within(List::RunsByStart(None), EVERYWHERE, None))?;
        let (mut kept, mut seen) = (Vec::new(), FxHashSet::default());
        for rows in rows.chunks(RUNS_AT_ONCE) {
            let sound =
                || rows.iter().filter(|it| !self.is_problem(it.listing.id)).cloned().collect();
            let runs = self.read_rows::<Run>(|| Ok(sound()))?;
            let runs = runs.into_iter().map(|it| it.record).filter(|run| seen.insert(run.id));
            kept.extend(runs.map(&keep));
        }
        Ok(kept)
    }

    /// The runs that have `key` among their `lookup_keys`.
    pub fn runs_with_key(&self, key: Key) -> Result<Vec<Run>> {
        self.runs_at(List::RunsByKey.at(key))
    }

    pub fn runs_at_tree(&self, reviewer: &ReviewerName, tree: TreeId) -> Result<Vec<Run>> {
        self.runs_at(List::RunsByTree(reviewer).at(tree))
    }

    /// The same without the runs that a newer one `repeats`, which are not even read again. A run
    /// whose findings are lost stays, since no other makes up for that.
    pub fn distinct_runs_at_tree(&self, reviewer: &ReviewerName, tree: TreeId) -> Result<Vec<Run>> {
        let state = self.state();
        let key = (reviewer.clone(), tree, state.generation, state.records);
        self.distinct_runs.get_or_compute(key, || self.find_distinct_runs(reviewer, tree))
    }

    fn find_distinct_runs(&self, reviewer: &ReviewerName, tree: TreeId) -> Result<Vec<Run>> {
        let memo = self.memo(&format!("repeated runs {reviewer} {tree}"));
        let mut repeated: FxHashSet<RecordId> = memo.get().unwrap_or_default();
        let mut runs = self.select::<Run>(|tables| {
            let rows = tables.at(List::RunsByTree(reviewer).at(tree))?.into_iter();
            Ok(rows.filter(|row| !repeated.contains(&row.listing.id)).collect())
        })?;
        runs.sort_by_key(|run| Reverse((run.started, run.record.id)));
        let (mut distinct, known) = (Vec::<Run>::new(), repeated.len());
        for Stored { id, record: run } in runs.into_iter().unique_by(|run| run.record.id) {
            let is_judged = || self.ask(|tables| tables.has(List::JudgmentsByCause.at(run.id)));
            if distinct.iter().any(|it| it.repeats(&run)) && (run.findings == 0 || is_judged()?) {
                repeated.insert(id);
            } else {
                distinct.push(run);
            }
        }
        if repeated.len() > known {
            memo.set(&repeated);
        }
        Ok(distinct)
    }

    fn runs_at(&self, link: Link) -> Result<Vec<Run>> {
        Ok(newest_first(self.select(|tables| tables.at(link))?))
    }

    fn runs_within(
        &self,
        list: List,
        places: RangeInclusive<i64>,
        limit: Option<usize>,
    ) -> Result<Vec<Run>> {
        let mut rows = limit;
        loop {
            let found = Cell::new(0);
            let runs = self.select::<Run>(|tables| {
                tables.within(list, places.clone(), rows).inspect(|rows| found.set(rows.len()))
            })?;
            let mut runs = runs.into_iter().map(|it| it.record).unique_by(|it| it.id).collect_vec();
            // A run and its abridged copy are two rows.
            if runs.len() >= limit.unwrap_or(0) || Some(found.get()) < rows {
                runs.truncate(limit.unwrap_or(usize::MAX));
                return Ok(runs);
            }
            rows = rows.map(|rows| rows.saturating_mul(2));
        }
    }

    /// Those that have runs or judgments.
    pub fn reviewers(&self) -> Result<Vec<ReviewerName>> {
        Ok(self.state().reviewers.iter().cloned().collect())
    }

    pub fn renames(&self) -> Result<Vec<Stored<Rename>>> {
        if self.state().has_renames { self.arrived(0) } else { Ok(Vec::new()) }
    }

    pub fn fix_loops(&self) -> Result<Vec<Stored<FixLoop>>> {
        self.arrived(0)
    }

    /// The records of one kind whose arrival numbers are above `after`, in that order.
    fn arrived<T: Body>(&self, after: u64) -> Result<Vec<Stored<T>>> {
        let first = i64::try_from(after)?.saturating_add(1);
        let list = List::Arrivals(T::KIND);
        let mut records = self.select(|tables| tables.within(list, first..=i64::MAX, None))?;
        records.reverse();
        Ok(records)
    }

    pub fn correction(&self, id: RecordId) -> Result<Option<Correction>> {
        self.record(id)
    }

    pub fn decision(&self, id: RecordId) -> Result<Option<Decision>> {
        self.record(id)
    }

    /// Every decision on these threads, the superseded ones too, in the order of their ids.
    pub fn decisions(&self, threads: &[ThreadId]) -> Result<Vec<Stored<Decision>>> {
        let mut decisions: Vec<Stored<Decision>> = self.at_any(List::DecisionsByThread, threads)?;
        decisions.sort_by_key(|decision| decision.id);
        Ok(decisions)
    }

    /// Whether any judgment or decision can be found by a line of code.
    pub fn has_lines(&self) -> Result<bool> {
        let has_any = |list| self.ask(|tables| Ok(!tables.places(list, 1)?.is_empty()));
        Ok(has_any(List::JudgmentsByLine)? || has_any(List::DecisionsByLine)?)
    }

    /// The judgments that name one of these lines, and those whose finding on one was decided.
    pub fn judgments_on_lines(&self, lines: &[ShortHash]) -> Result<Vec<Stored<Judgment>>> {
        let mut judgments =
            self.at_any(List::JudgmentsByLine, lines)?.into_iter().map(about).collect_vec();
        let decisions: Vec<Stored<Decision>> = self.at_any(List::DecisionsByLine, lines)?;
        for run in decisions.iter().map(|it| it.finding.run).unique() {
            judgments.extend(self.judgments(By::Run(run))?);
        }
        Ok(judgments)
    }

    /// The rechecks that hold the answer to one of these questions.
    pub fn rechecks_answering(&self, keys: &[ShortHash]) -> Result<Vec<Stored<Judgment>>> {
        Ok(self.at_any(List::JudgmentsByAnswer, keys)?.into_iter().map(about).collect())
    }

    pub(super) fn rechecks(&self) -> Result<Vec<Stored<JudgmentRecord>>> {
        self.select(|tables| tables.within(List::JudgmentsByAnswer, EVERYWHERE, None))
    }

    /// Goes through whichever is shorter: the hashes, or the list.
    fn at_any<T: Body>(&self, list: List, hashes: &[impl AsRef<[u8]>]) -> Result<Vec<Stored<T>>> {
        let wanted: Vec<_> = hashes.iter().map(place).sorted_unstable().dedup().collect();
        self.select(|tables| {
            let mut places = tables.places(list, wanted.len())?;
            match places.len() < wanted.len() {
                true => places.retain(|place| wanted.binary_search(place).is_ok()),
                false => places.clone_from(&wanted),
            }
            let at = |place| tables.at(Link { list: list.number(), place });
            places.into_iter().dedup().map(at).flatten_ok().collect()
        })
    }

    pub fn has_corrections(&self) -> Result<bool> {
        self.ask(|tables| Ok(!tables.places(List::Corrections, 1)?.is_empty()))
    }

    /// The unsuperseded decisions of every thread that has more than one.
    pub fn rival_decisions(&self) -> Result<Vec<Stored<Decision>>> {
        let decisions = self.select(|tables| {
            let at = |place| tables.at(Link { list: List::DecisionsByThread.number(), place });
            tables
                .places(List::Disputed, u32::MAX as usize)?
                .into_iter()
                .map(at)
                .flatten_ok()
                .collect()
        })?;
        Ok(unsuperseded(decisions))
    }

    /// `None` also if it is among the `problems`.
    pub fn judgment(&self, id: RecordId) -> Result<Option<Stored<Judgment>>> {
        Ok(self.readable_judgments(&[id])?.pop().map(about))
    }

    /// Leaves out those that this clone lacks, and those that are among the `problems`.
    pub(super) fn readable_judgments(
        &self,
        ids: &[RecordId],
    ) -> Result<Vec<Stored<JudgmentRecord>>> {
        let read = self.try_versions(ids, |_, versions| Ok(versions.into_iter().next()))?;
        let mut judgments = Vec::new();
        for (&id, read) in ids.iter().zip(read) {
            match read {
                Ok(filed) => judgments.extend(filed.map(|record| Stored { id, record })),
                Err(_) if self.is_problem(id) => {}
                Err(problem) => return Err(self.failed_read(problem)),
            }
        }
        Ok(judgments)
    }

    pub fn judgments(&self, by: By) -> Result<Vec<Stored<Judgment>>> {
        Ok(self.filed(by)?.into_iter().map(about).collect())
    }

    fn filed(&self, by: By) -> Result<Vec<Stored<JudgmentRecord>>> {
        let link = match by {
            By::Commit(commit) => List::JudgmentsByCommit.at(commit),
            By::DraftOn(commit) => List::JudgmentsOfDrafts.at(commit),
            By::Tree(tree) => List::JudgmentsByTree.at(tree),
            By::CommitPatch(key) => List::JudgmentsByCommitPatch.at(key),
            By::ChangePatch(key) => List::JudgmentsByChangePatch.at(key),
            By::Run(run) => List::JudgmentsByCause.at(run),
            By::Record(record) => List::JudgmentsByCause.at(record),
            By::Superseding(judgment) => List::Successors(None).at(judgment),
            By::Following(judgment) => List::JudgmentsByFollowed.at(judgment),
            By::Change(change) => return self.latest(Some(change)),
            By::After(arrival) if arrival >= self.arrivals()? => return Ok(Vec::new()),
            By::After(arrival) => return self.arrived(arrival),
        };
        self.select(|tables| tables.at(link))
    }

    pub(super) fn latest(&self, change: Option<&str>) -> Result<Vec<Stored<JudgmentRecord>>> {
        self.select(|tables| tables.within(List::Latest(change), EVERYWHERE, None))
    }

    /// A number that changes whenever a decision arrives.
    pub fn latest_decision(&self) -> i64 {
        self.state().latest_decision
    }

    /// A number that grows with each judgment. When it starts again, all memos are lost.
    pub fn arrivals(&self) -> Result<u64> {
        Ok(self.state().latest_judgment.try_into()?)
    }
}

pub(super) fn about(filed: Stored<JudgmentRecord>) -> Stored<Judgment> {
    Stored { id: filed.id, record: filed.record.about }
}

fn newest_first(runs: Vec<Stored<Run>>) -> Vec<Run> {
    let runs = runs.into_iter().map(|run| run.record).unique_by(|run| run.id);
    runs.sorted_by_key(|run| Reverse((run.started, run.id))).collect()
}

/// Each once, in the order of their ids.
pub(super) fn unsuperseded(decisions: Vec<Stored<Decision>>) -> Vec<Stored<Decision>> {
    let (standing, _) = split_superseded(decisions);
    standing.into_iter().sorted_by_key(|it| it.id).dedup_by(|a, b| a.id == b.id).collect()
}
