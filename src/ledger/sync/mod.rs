//! Exchanging records with one remote: fetch, publish one commit, and delete the heads below it.
//!
//! What goes is chosen in `selection`, by each record's `condition` and the commits that the
//! `audience` has. `decisions` and `claims` add the text that may go with it.

mod audience;
mod claims;
mod condition;
mod decisions;
mod peer;
pub mod remotes;
mod selection;

use std::fs::File;
use std::time::Duration;

use anyhow::{Context, Result};
use gix::ObjectId;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

pub use peer::Peer;

use super::append::{AppendLock, Draft, lock_file};
use super::format::{Kind, Listing};
use super::index::keys::List;
use super::tips::{Tips, is_named_after};
use super::{Ledger, Problem};
use crate::model::CommitId;
use crate::repo::storage::{Batch, Fetch, Push, Pushed, RefChange, Transport};
use crate::text::hinted;
use audience::Audience;
use selection::{Outgoing, Selection};

/// More deletions than this go in pushes of their own, to keep within a command line.
const DELETIONS_PER_PUSH: usize = 500;
/// Among more records than this, git's search for deltas takes most of the time and saves little.
const DELTA_SEARCH_LIMIT: usize = 20_000;
const AFTER_REFUSAL: &str = "your reviews are safe in this clone; if the server takes only branches, \
    run `git config review.refPrefix refs/heads/reviews/` in every clone and sync again";

/// Which records a sync publishes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Publish {
    Nothing,
    /// Those about commits that the remote has.
    #[default]
    Public,
    /// Also those about unpushed commits and uncommitted work.
    Everything,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Counts {
    pub runs: usize,
    pub decisions: usize,
    /// Records of every kind, those two included.
    pub records: usize,
}

impl Counts {
    fn of<'a>(listings: impl IntoIterator<Item = &'a Listing>) -> Self {
        let kinds = listings.into_iter().map(Listing::kind).counts();
        let count = |kind| kinds.get(&Some(kind)).copied().unwrap_or(0);
        Self {
            runs: count(Kind::Run),
            decisions: count(Kind::Decision),
            records: kinds.values().sum(),
        }
    }
}

/// One sync: `fetch`, perhaps `publish`, and then `settle`. A clone runs one at a time, and appends
/// go on meanwhile.
pub struct Exchange<'a> {
    ledger: &'a Ledger,
    peer: &'a Peer,
    transport: Transport<'a>,
    /// The remote's refs, apart from the ledger's heads.
    refs: Vec<(String, ObjectId)>,
    /// The remote's heads whose records this clone now has.
    heads: Vec<CommitId>,
    has_fetched: bool,
    /// Whether some of those heads reach what has been purged.
    holds_purged_text: bool,
    /// A head that was pushed, with its parents.
    pushed: Option<(CommitId, Vec<CommitId>)>,
    /// What is wrong with the remote's refs, or with the records that came from there.
    pub problems: Vec<Problem>,
    _lock: File,
}

impl Ledger {
    pub fn exchange<'a>(
        &'a self,
        peer: &'a Peer,
        progress: &'a dyn Fn(&str),
    ) -> Result<Exchange<'a>> {
        let lock = lock_file(&self.repo, "sync.lock")?;
        self.refresh()?;
        Ok(Exchange {
            ledger: self,
            peer,
            transport: Transport {
                repo: &self.repo,
                remote: peer.remote.clone(),
                progress,
                finds_deltas: true,
            },
            refs: Vec::new(),
            heads: Vec::new(),
            has_fetched: false,
            holds_purged_text: false,
            pushed: None,
            problems: Vec::new(),
            _lock: lock,
        })
    }
}

impl Exchange<'_> {
    /// Brings in what the remote has, and returns how much of it was new here.
    pub fn fetch(&mut self) -> Result<Counts> {
        let ledger = self.ledger;
        let mut heads = self.list_heads()?;
        let before = ledger.state().records;
        let known = ledger.survey(self.peer)?.frontier.iter().map(|it| it.0).collect_vec();
        let is_incomplete = !ledger.state().wanted.is_empty() && !heads.is_empty();
        if is_incomplete || self.had(&heads)?.len() < heads.len() {
            let old = self.peer.seen(&ledger.tips());
            self.transfer(if is_incomplete { Fetch::Again } else { Fetch::Beyond(&known) })?;
            let new = self.peer.seen(&ledger.tips());
            heads.extend(new.into_iter().filter(|head| !old.contains(head)));
            ledger.survey(self.peer)?;
        }
        self.heads = self.had(&heads)?;
        let arrived = ledger.ask(|tables| tables.arrived_after(before))?;
        let mut arrived = arrived.into_iter().map(|row| row.listing).collect_vec();
        let purged = ledger.drop_purged()?;
        arrived.retain(|listing| !purged.contains(&listing.identity()));
        self.holds_purged_text = !purged.is_empty();
        let parts = arrived.iter().filter(|it| it.kind().is_some_and(Kind::is_part)).collect_vec();
        self.problems.extend(ledger.check_hashes(&parts));
        Ok(Counts::of(&arrived))
    }

    /// Fetches the remote's whole ledger again, for the sake of objects that were lost here.
    pub fn refetch(&mut self) -> Result<()> {
        self.transfer(Fetch::Again)
    }

    fn transfer(&mut self, how: Fetch) -> Result<()> {
        let seen = self.peer.seen_prefix();
        self.ledger.repo.clear_ref_locks(&seen, Duration::ZERO);
        let fetched = self.transport.fetch(&self.peer.heads, &seen, how);
        fetched.with_context(|| format!("cannot fetch from {}", self.peer.remote.name))?;
        self.has_fetched = true;
        (self.transport.progress)("Indexing");
        self.ledger.refresh()
    }

    fn list_heads(&mut self) -> Result<Vec<CommitId>> {
        let advertised = self.transport.advertised();
        let advertised =
            advertised.with_context(|| format!("cannot reach {}", self.peer.remote.name))?;
        let mut heads = Vec::new();
        for (name, id) in advertised {
            match name.strip_prefix(&self.peer.heads) {
                Some(rest) if !rest.contains('/') && is_named_after(rest, id) => {
                    heads.push(CommitId(id))
                }
                Some(_) => self.problems.push(Problem::misnamed(&name)),
                None => self.refs.push((name, id)),
            }
        }
        Ok(heads)
    }

    /// Those of `heads` that are known to have been on the remote, each once.
    fn had(&self, heads: &[CommitId]) -> Result<Vec<CommitId>> {
        self.ledger.ask(|tables| {
            let unsent = self.peer.unsent(tables);
            let had = heads.iter().unique().map(|&head| Ok(unsent.has_had(head)?.then_some(head)));
            had.flatten_ok().collect()
        })
    }

    /// Returns what went and what stayed. The remote counts as having the `vouched` commits,
    /// whatever its refs say.
    pub fn publish(&mut self, what: Publish, vouched: &[CommitId]) -> Result<(Counts, Counts)> {
        let (ledger, peer) = (self.ledger, self.peer);
        if what == Publish::Nothing {
            return Ok(Default::default());
        }
        let survey = ledger.survey(peer)?;
        let code = ledger.ask(|tables| peer.unsent(tables).code())?;
        let audience = Audience::new(&ledger.repo, &peer.remote, &self.refs, vouched, &code)?;
        let selection = Selection::new(ledger, peer, &survey);
        let outgoing = match what {
            Publish::Everything => selection.everything()?,
            _ => selection.public_to(&audience)?,
        };
        if !outgoing.held.is_empty() || audience.now != code {
            ledger.tell(|tables| peer.unsent(tables).hold(&outgoing.held, &audience.now))?;
        }
        let counts = (Counts::of(&outgoing.listings), outgoing.staying);
        self.transport.finds_deltas = outgoing.listings.len() <= DELTA_SEARCH_LIMIT;
        let head = match survey.frontier[..] {
            [] if outgoing.listings.is_empty() => return Ok(counts),
            [head] if outgoing.listings.is_empty() => head,
            _ => self.commit(outgoing, &survey.frontier)?,
        };
        let replaced = self.replace_heads(head);
        replaced.with_context(|| format!("cannot publish to {}", peer.remote.name))?;
        self.pushed = Some((head, survey.frontier));
        Ok(counts)
    }

    fn commit(&self, outgoing: Outgoing, parents: &[CommitId]) -> Result<CommitId> {
        let Outgoing { mut batch, listings, only_joins, .. } = outgoing;
        let draft = match only_joins {
            true => Draft::deterministic(&mut batch, &listings)?,
            false => Draft::own(&mut batch, &listings, "Publish review records")?,
        };
        let parents = parents.iter().map(|it| it.0).collect();
        let head = self.ledger.add_commit(&mut batch, &draft, parents)?;
        // A write can fail beside `git gc`.
        let store = || self.ledger.repo.store(&batch);
        store().or_else(|_| store())?;
        Ok(CommitId(head))
    }

    pub fn has_changed_remote(&self) -> bool {
        self.pushed.as_ref().is_some_and(|(head, _)| !self.heads.contains(head))
    }

    /// No head is deleted before the one that contains it has arrived.
    fn replace_heads(&self, head: CommitId) -> Result<()> {
        let prefix = &self.peer.heads;
        let creation = [format!("{head}:{prefix}{head}")];
        let below = self.heads.iter().filter(|it| **it != head);
        let deletions = below.map(|it| format!(":{prefix}{it}")).collect_vec();
        if !self.heads.contains(&head) {
            let both = [&creation[..], &deletions].concat();
            if (1..=DELETIONS_PER_PUSH).contains(&deletions.len())
                && self.transport.push(&both, Push::Atomic)? == Pushed::Taken
            {
                return Ok(());
            }
            // Another clone may be creating the very same head, so one refusal is not final.
            if self.transport.push(&creation, Push::EachRef)? != Pushed::Taken
                && let Pushed::Refused(why) = self.transport.push(&creation, Push::EachRef)?
            {
                return Err(hinted(why, AFTER_REFUSAL));
            }
        }
        self.delete(&deletions)
    }

    /// Others race to delete the same heads, and one that stays does no harm unless it holds
    /// purged text.
    fn delete(&self, refspecs: &[String]) -> Result<()> {
        let pushes = refspecs
            .chunks(DELETIONS_PER_PUSH)
            .map(|some| self.transport.push(some, Push::EachRef));
        if pushes.filter(|pushed| !matches!(pushed, Ok(Pushed::Taken))).count() == 0
            || !self.holds_purged_text
        {
            return Ok(());
        }
        let names = self.transport.advertised()?.into_iter().map(|(name, _)| name);
        match names.filter(|name| refspecs.contains(&format!(":{name}"))).join(" ").as_str() {
            "" => Ok(()),
            left => Err(hinted(
                "it refuses to delete the heads that hold purged text",
                format!("ask its administrator to delete {left}"),
            )),
        }
    }

    /// Leaves one anchor and one head above all that was fetched, and notes what the remote has.
    pub fn settle(&self) -> Result<()> {
        let ledger = self.ledger;
        let lock = AppendLock::take(&ledger.repo)?;
        ledger.refresh()?;
        let mut seen = ledger.survey(self.peer)?.frontier;
        let mut unindexed = None;
        if let Some((head, parents)) = &self.pushed {
            seen = vec![*head];
            let is_indexed = ledger.ask(|tables| tables.has(List::Commits(None).at(head)))?;
            unindexed = (!is_indexed).then_some((head.0, parents));
        }
        ledger.transact(&lock, &mut Batch::new(ledger.hash()), |batch, tips| {
            let mut changes = self.keep_only(&seen, tips);
            // What was only pushed came from under the anchor. The next append will have it as a
            // parent, so it needs no merge of its own.
            if self.has_fetched || !tips.is_merged() {
                let mut frontier = ledger.state().frontier();
                if let Some((head, parents)) = unindexed {
                    frontier.retain(|id| !parents.contains(&CommitId(*id)));
                    frontier.push(head);
                }
                changes.extend(ledger.merge(batch, tips, frontier)?);
            }
            Ok(ledger.safe_beside_gc(changes))
        })?;
        ledger.survey(self.peer).map(drop)
    }

    /// The changes that leave `seen` as the only heads noted for this remote.
    fn keep_only(&self, seen: &[CommitId], tips: &Tips) -> Vec<RefChange> {
        let prefix = self.peer.seen_prefix();
        let wanted = seen.iter().map(|id| (format!("{prefix}{id}"), id.0)).collect_vec();
        let present = tips.seen.iter().filter(|it| !wanted.contains(it)).map(|(name, _)| name);
        let spare = present.chain(&tips.misnamed).filter(|name| name.starts_with(&prefix));
        let missing = wanted.iter().filter(|it| !tips.seen.contains(it));
        let set = missing.map(|(name, to)| RefChange::Set { name: name.clone(), to: *to });
        set.chain(spare.map(|name| RefChange::Delete { name: name.clone() })).collect()
    }
}
