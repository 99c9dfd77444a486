//! For each remote, the records that it lacks. Kept in the index so that a sync looks only at those.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::keys::{List, place};
use super::{Row, Tables};
use crate::ledger::commits::{Walk, listings};
use crate::ledger::format::{Identity, Kind};
use crate::ledger::read_each;
use crate::model::{CommitId, RunId, ShortHash};
use crate::repo::storage::Objects;

/// What a record that was held back is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waits {
    /// For the remote to have this commit.
    Commit(CommitId),
    /// For this run to be published.
    Run(RunId),
    /// For a record that is published to need it.
    Need,
}

impl Waits {
    fn stored(self) -> String {
        match self {
            Self::Commit(commit) => commit.to_string(),
            Self::Run(run) => run.to_string(),
            Self::Need => "need".into(),
        }
    }
}

/// How up to date the list of one remote's unsent records is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemoteSurvey {
    /// The commits that reach every commit of the ledger that was seen there.
    pub frontier: Vec<CommitId>,
    /// The arrival number of the last record that was looked at.
    through: i64,
    /// How many of the runs and decisions up to there are sent or held back.
    pub settled: u64,
}

/// The code that a remote had when this clone last published there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemoteCode {
    /// The commits that its refs pointed at, as far as this clone had them. Sorted.
    pub tips: Vec<CommitId>,
    /// Where its branches were then and before, so that a run which ends after its branch was
    /// merged and deleted is still published.
    pub branch_tips: Vec<CommitId>,
}

/// The part of the index that is about one remote.
#[derive(Clone, Copy)]
pub struct Unsent<'a> {
    pub tables: Tables<'a>,
    pub remote: ShortHash,
}

impl Unsent<'_> {
    pub fn survey(self) -> Result<Option<RemoteSurvey>> {
        self.tables.note(&self.remote.to_string())
    }

    /// A note of its own, since it grows with the remote's refs and every status reads the survey.
    pub fn code(self) -> Result<RemoteCode> {
        Ok(self.tables.note(&self.code_key())?.unwrap_or_default())
    }

    /// The stored survey, if `update` would find nothing new.
    pub fn current_survey(self, seen: &[CommitId], records: i64) -> Result<Option<RemoteSurvey>> {
        for &commit in seen {
            if !self.has_had(commit)? {
                return Ok(None);
            }
        }
        let is_reached = |survey: &RemoteSurvey| survey.frontier.iter().all(|it| seen.contains(it));
        Ok(self.survey()?.filter(|survey| survey.through == records && is_reached(survey)))
    }

    pub fn has_had(self, commit: CommitId) -> Result<bool> {
        self.tables.has(List::Commits(Some(self.remote)).at(commit))
    }

    /// Takes in the records that have arrived, and removes those that `seen` reaches.
    pub fn update(self, objects: &mut Objects, seen: &[CommitId]) -> Result<RemoteSurvey> {
        let mut survey = self.survey()?.unwrap_or_default();
        let tips = seen.iter().map(|tip| tip.0).collect_vec();
        let walk = Walk::from(objects, &tips, |id| self.has_had(CommitId(id)))?;
        let frontier = walk.frontier(&survey.frontier.iter().map(|it| it.0).collect_vec());
        if !frontier.iter().all(|id| tips.contains(id)) {
            self.forget()?;
            return self.update(objects, seen);
        }
        let trees =
            read_each(objects, &walk.commits, |objects, (_, it)| listings(objects, it.tree));
        // The records of a tree that cannot be read stay on the list, and go once more.
        let mut sent: FxHashSet<_> =
            trees.into_iter().flatten().flatten().map(|it| it.identity()).collect();
        for row in self.tables.arrived_after(survey.through)? {
            survey.through = row.n;
            if !sent.remove(&row.listing.identity()) {
                let values = (self.key(), row.n, row.listing.kind().map(Kind::as_str));
                self.tables.execute("INSERT INTO unsent VALUES (?, ?, ?, NULL)", values)?;
            }
        }
        self.strike_off(sent)?;
        let commits =
            walk.commits.iter().map(|(id, _)| List::Commits(Some(self.remote)).at(CommitId(*id)));
        self.tables.add_links(commits.map(|link| (link, 0)).collect())?;
        survey.frontier = frontier.into_iter().map(CommitId).collect();
        self.save(survey)
    }

    /// In order, so that many of them touch each page of the index once.
    fn strike_off(self, sent: FxHashSet<Identity>) -> Result<()> {
        let sent = sent.iter().sorted_unstable_by_key(|identity| identity.id);
        let rows = sent.map(|identity| self.tables.find(identity)).flatten_ok();
        let numbers: Vec<i64> = rows.map_ok(|row| row.n).try_collect()?;
        numbers.into_iter().sorted_unstable().try_for_each(|n| {
            self.tables.execute("DELETE FROM unsent WHERE remote = ? AND n = ?", [self.key(), n])
        })
    }

    fn forget(self) -> Result<()> {
        self.tables.set_note(&self.code_key(), &RemoteCode::default())?;
        self.tables.execute("DELETE FROM unsent WHERE remote = ?", [self.key()])?;
        self.tables.execute(
            "DELETE FROM link WHERE list = ?",
            [List::Commits(Some(self.remote)).number()],
        )?;
        self.tables.set_note(&self.remote.to_string(), &RemoteSurvey::default())
    }

    /// Notes why records are held back, and where the remote's branches are.
    pub fn hold(self, held: &[(Row, Option<Waits>)], code: &RemoteCode) -> Result<()> {
        let Some(survey) = self.survey()? else { return Ok(()) };
        for (row, waits) in held {
            // Arrival numbers change if another process rebuilds the index.
            let Some(row) = self.tables.find(&row.listing.identity())? else { continue };
            let values = (waits.map(Waits::stored), self.key(), row.n);
            self.tables
                .execute("UPDATE unsent SET waits = ? WHERE remote = ? AND n = ?", values)?;
        }
        self.tables.set_note(&self.code_key(), code)?;
        self.save(survey).map(drop)
    }

    fn save(self, mut survey: RemoteSurvey) -> Result<RemoteSurvey> {
        let all = self.tables.state()?.runs_and_decisions;
        let later = self.tables.arrived_after(survey.through)?;
        let open = self.waiting_for(None)?.into_iter().chain(later);
        let open =
            open.filter(|row| matches!(row.listing.kind(), Some(Kind::Run | Kind::Decision)));
        survey.settled = all.saturating_sub(open.count() as u64);
        self.tables.set_note(&self.remote.to_string(), &survey)?;
        Ok(survey)
    }

    /// `None` asks for the records that no sync has held back.
    pub fn waiting_for(self, waits: Option<Waits>) -> Result<Vec<Row>> {
        let sql = "SELECT n, id, suffix, blob FROM unsent INDEXED BY unsent_waits
                   JOIN record USING (n) WHERE remote = ? AND waits IS ?";
        self.tables.rows(sql, (self.key(), waits.map(Waits::stored)))
    }

    pub fn all(self) -> Result<Vec<Row>> {
        let sql = "SELECT n, id, suffix, blob FROM unsent JOIN record USING (n) WHERE remote = ?";
        self.tables.rows(sql, [self.key()])
    }

    /// How many unsent records are of this kind.
    pub fn count(self, kind: Kind) -> Result<usize> {
        let sql =
            "SELECT count(*) FROM unsent INDEXED BY unsent_kinds WHERE remote = ? AND kind = ?";
        let count: i64 =
            self.tables.0.query_row(sql, (self.key(), kind.as_str()), |row| row.get(0))?;
        Ok(count.try_into()?)
    }

    pub fn count_all(self) -> Result<usize> {
        Kind::ALL.iter().map(|kind| self.count(*kind)).sum()
    }

    pub fn holds_any(self) -> Result<bool> {
        let sql = "SELECT 1 FROM unsent INDEXED BY unsent_waits WHERE remote = ? AND waits > ''";
        Ok(self.tables.0.prepare_cached(sql)?.exists([self.key()])?)
    }

    /// A record that arrived after the survey counts as unsent.
    pub fn is_sent(self, row: &Row, survey: &RemoteSurvey) -> Result<bool> {
        let mut select =
            self.tables.0.prepare_cached("SELECT 1 FROM unsent WHERE remote = ? AND n = ?")?;
        Ok(row.n <= survey.through && !select.exists([self.key(), row.n])?)
    }

    fn code_key(self) -> String {
        format!("{} code", self.remote)
    }

    fn key(self) -> i64 {
        place(self.remote)
    }
}
