//! The place on a remote where the ledger is kept, and what this clone has seen there.

use anyhow::Result;

use crate::ledger::Ledger;
use crate::ledger::format::Kind;
use crate::ledger::index::{RemoteSurvey, Tables, Unsent, Waits};
use crate::ledger::tips::{SEEN, SHARED, Tips};
use crate::model::{CommitId, ShortHash};
use crate::repo::Repo;
use crate::repo::storage::Remote;
use crate::text::{hinted, printable};

/// How far back a status looks for pushed commits. A sync has no such limit.
const PUSHED_COMMITS: usize = 50;

pub struct Peer {
    pub(super) remote: Remote,
    /// What the names of its heads start with.
    pub(super) heads: String,
    /// Changes with the address, so that what one place has seen says nothing about another.
    key: ShortHash,
}

impl Peer {
    pub fn new(repo: &Repo, name: &str) -> Result<Self> {
        let remote = repo.remote(name)?;
        let prefix = repo.config("review.refPrefix").unwrap_or_else(|| SHARED.into());
        let heads = format!("{}/heads/", prefix.trim_end_matches('/'));
        let is_valid = gix::refs::FullName::try_from(format!("{heads}0")).is_ok();
        if !is_valid || !heads.starts_with("refs/") || heads == "refs/heads/" {
            let message =
                format!("review.refPrefix is `{}`, which is no place for refs", printable(&prefix));
            return Err(hinted(message, "git config review.refPrefix refs/heads/reviews/"));
        }
        Ok(Self { key: ShortHash::of([&remote.address, &heads]), remote, heads })
    }

    /// Where this clone keeps the heads that it has seen there.
    pub(super) fn seen_prefix(&self) -> String {
        format!("{SEEN}{}/", self.key)
    }

    pub(super) fn seen(&self, tips: &Tips) -> Vec<CommitId> {
        let prefix = self.seen_prefix();
        let own = tips.seen.iter().filter(|(name, _)| name.starts_with(&prefix));
        own.map(|(_, id)| CommitId(*id)).collect()
    }

    pub(super) fn unsent<'a>(&self, tables: Tables<'a>) -> Unsent<'a> {
        Unsent { tables, remote: self.key }
    }
}

impl Ledger {
    /// How many runs and decisions a sync has yet to publish or to hold back.
    pub fn unsynced(&self, peer: &Peer) -> Result<u64> {
        let stored = self.ask(|tables| peer.unsent(tables).survey())?;
        let survey = stored.map_or_else(|| self.survey(peer), Ok)?;
        let new = self.state().runs_and_decisions.saturating_sub(survey.settled);
        Ok(new + self.ask(|tables| self.released_runs(peer, tables))?)
    }

    /// The runs that were held back for commits of the current branch that have been pushed since.
    fn released_runs(&self, peer: &Peer, tables: Tables) -> Result<u64> {
        let (repo, unsent) = (&self.repo, peer.unsent(tables));
        if !unsent.holds_any()? {
            return Ok(0);
        }
        let Some(branch) = repo.branch()? else { return Ok(0) };
        let known = unsent.code()?.tips;
        let mut next = repo.tracked_tip(&peer.remote, &format!("refs/heads/{branch}"))?;
        let mut runs = 0;
        for _ in 0..PUSHED_COMMITS {
            let Some(id) = next.filter(|id| !known.contains(id)) else { break };
            let held = unsent.waiting_for(Some(Waits::Commit(id)))?;
            runs += held.iter().filter(|row| row.listing.kind() == Some(Kind::Run)).count() as u64;
            next = repo.commit(id)?.and_then(|commit| commit.parents.first().copied());
        }
        Ok(runs)
    }

    /// Whether this clone has ever had records from, or published any to, that place.
    pub fn has_seen(&self, peer: &Peer) -> bool {
        !peer.seen(&self.tips()).is_empty()
    }

    /// Brings the list of what the remote lacks up to date.
    pub(super) fn survey(&self, peer: &Peer) -> Result<RemoteSurvey> {
        let (seen, records) = (peer.seen(&self.tips()), self.state().records);
        match self.ask(|tables| peer.unsent(tables).current_survey(&seen, records))? {
            Some(survey) => Ok(survey),
            None => self.tell(|tables| peer.unsent(tables).update(&mut self.repo.objects(), &seen)),
        }
    }
}
