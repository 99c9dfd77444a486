//! Bringing the index up to date with the refs, in work that grows with what is new.

use anyhow::Result;
use gix::ObjectId;
use rustc_hash::FxHashSet;

use super::keys::{self, LatestPlace, Link, List};
use super::{IndexState, Row, Tables};
use crate::ledger::commits::{Walk, listings};
use crate::ledger::format::{
    self, Abridged, Abridgement, EntryPage, Identity, JudgmentRecord, Kind, Listing, Purge, decode,
};
use crate::ledger::queries::unsuperseded;
use crate::ledger::records::read_listed;
use crate::ledger::tips::Tips;
use crate::ledger::{Culprit, Problem, read_each};
use crate::model::{BlobId, CommitId, Decision, Key, ReviewerName, Run};
use crate::repo::Repo;
use crate::repo::storage::{CommitParts, ObjectFault, Objects};

/// One problem fails the gate as well as a million do, and every command reads this list.
const PROBLEMS_KEPT: usize = 100;
/// These bound the memory that a long ledger takes.
const COMMITS_AT_ONCE: usize = 4096;
const RECORDS_AT_ONCE: usize = 16_384;

/// Runs inside a write transaction, so the refs that it lists are no older than those indexed.
pub fn run(tables: Tables, repo: &Repo, objects: &mut Objects) -> Result<(IndexState, Tips)> {
    if let Some(state) = tables.state().ok().filter(|state| !state.has_healed(objects)) {
        // Refs that change while they are listed can seem lost, so a loss is looked at twice.
        for _ in 0..2 {
            let tips = Tips::list(repo)?;
            let commits = tips.commits();
            let is_known = |id| tables.has(List::Commits(None).at(CommitId(id)));
            let walk = Walk::from(objects, &commits, is_known)?;
            let is_tip = |id: &ObjectId| commits.binary_search(id).is_ok();
            if walk.frontier(&state.frontier()).iter().all(is_tip) {
                return Update::new(tables, state).apply(repo, objects, walk, tips);
            }
        }
    }
    tables.reset()?;
    let tips = Tips::list(repo)?;
    let walk = Walk::from(objects, &tips.commits(), |_| Ok(false))?;
    let state = IndexState { generation: Some(getrandom::u64()?), ..IndexState::default() };
    Update::new(tables, state).apply(repo, objects, walk, tips)
}

/// What the index keeps of a record.
#[derive(Default)]
struct Facts {
    links: Vec<Link>,
    reviewer: Option<ReviewerName>,
    takes: Vec<LatestPlace>,
    ends: Vec<LatestPlace>,
    purge: Option<Purge>,
}

enum ReadFailure {
    Object(ObjectFault),
    Content(anyhow::Error),
}

struct Update<'a> {
    tables: Tables<'a>,
    state: IndexState,
    was_empty: bool,
    links: Vec<(Link, i64)>,
    taken: Vec<(LatestPlace, i64)>,
    ended: FxHashSet<LatestPlace>,
}

impl<'a> Update<'a> {
    fn new(tables: Tables<'a>, state: IndexState) -> Self {
        let was_empty = state.records == 0;
        Self { tables, state, was_empty, links: vec![], taken: vec![], ended: FxHashSet::default() }
    }

    fn apply(
        mut self,
        repo: &Repo,
        objects: &mut Objects,
        walk: Walk,
        tips: Tips,
    ) -> Result<(IndexState, Tips)> {
        let mut seen = FxHashSet::default();
        for commits in walk.commits.chunks(COMMITS_AT_ONCE) {
            let new = self.new_listings(objects, commits, &mut seen)?;
            // A blobless clone's plain fetch brings none of them. What stays missing becomes a problem.
            let _ = repo.fetch_missing(&new.iter().map(|it| BlobId(it.blob)).collect::<Vec<_>>());
            for some in new.chunks(RECORDS_AT_ONCE) {
                for (listing, facts) in some.iter().zip(read_each(objects, some, facts)) {
                    self.add(listing, facts)?;
                }
            }
        }
        self.settle_latest()?;
        let commits = walk.commits.iter().map(|(id, _)| (List::Commits(None).at(CommitId(*id)), 0));
        self.links.extend(commits);
        self.note_refs(&tips, &walk);
        let decided = self.links.iter().map(|(link, _)| *link);
        let decided =
            decided.filter(|link| link.list == List::DecisionsByThread.number()).collect();
        self.tables.add_links(self.links)?;
        note_disputes(self.tables, objects, decided)?;
        self.state.frontier =
            walk.frontier(&self.state.frontier()).into_iter().map(CommitId).collect();
        self.state.tips = Some(tips.fingerprint());
        self.tables.set_note("state", &self.state)?;
        Ok((self.state, tips))
    }

    fn new_listings(
        &mut self,
        objects: &mut Objects,
        commits: &[(ObjectId, CommitParts)],
        seen: &mut FxHashSet<Key>,
    ) -> Result<Vec<Listing>> {
        let trees = read_each(objects, commits, |objects, (_, it)| listings(objects, it.tree));
        let mut new = Vec::new();
        for ((commit, _), tree) in commits.iter().zip(trees) {
            for listing in tree.unwrap_or_else(|(tree, fault)| {
                self.note_fault(*commit, tree, fault);
                Vec::new()
            }) {
                let Identity { blob, id, kind } = listing.identity();
                let is_first = seen.insert(Key::of([blob.0.as_bytes(), &id.0, kind.as_bytes()]));
                if is_first && (self.was_empty || self.tables.find(&listing.identity())?.is_none())
                {
                    new.push(listing);
                }
            }
        }
        Ok(new)
    }

    fn add(
        &mut self,
        listing: &Listing,
        facts: Result<Option<Box<Facts>>, ReadFailure>,
    ) -> Result<()> {
        self.state.records += 1;
        let n = self.state.records;
        self.tables.add_record(n, listing)?;
        self.links.push((List::Records.at(listing.id), n));
        match facts {
            Ok(Some(facts)) => self.add_facts(listing.kind(), *facts, n),
            Ok(None) => {}
            Err(ReadFailure::Object(fault)) => self.note_fault(listing.id, listing.blob, fault),
            Err(ReadFailure::Content(why)) => self.note(Problem::new(listing.id, why)),
        }
        Ok(())
    }

    fn add_facts(&mut self, kind: Option<Kind>, facts: Facts, n: i64) {
        match kind {
            Some(Kind::Run) => self.state.runs_and_decisions += 1,
            Some(Kind::Decision) => {
                self.state.runs_and_decisions += 1;
                self.state.latest_decision = n;
            }
            // An abridged record may be the copy of a decision.
            Some(Kind::Abridged) => self.state.latest_decision = n,
            Some(Kind::Judgment) => self.state.latest_judgment = n,
            Some(Kind::Rename) => self.state.has_renames = true,
            _ => {}
        }
        if let Some(kind @ (Kind::Judgment | Kind::Rename | Kind::Fix)) = kind {
            self.links.push((Link { list: List::Arrivals(kind).number(), place: n }, n));
        }
        self.links.extend(facts.links.into_iter().map(|link| (link, n)));
        self.links.extend(facts.ends.iter().map(|ended| (ended.succeeded, n)));
        self.taken.extend(facts.takes.into_iter().map(|taken| (taken, n)));
        self.ended.extend(facts.ends);
        self.state.reviewers.extend(facts.reviewer);
        if let Some(purge) = facts.purge {
            self.state.purged.extend(purge);
        }
    }

    /// A judgment may arrive before or after the one that rests on it.
    fn settle_latest(&mut self) -> Result<()> {
        for (taken, n) in &self.taken {
            if !self.ended.contains(taken) && !self.tables.has(taken.succeeded)? {
                self.links.push((taken.latest, *n));
            }
        }
        if !self.was_empty {
            self.ended.iter().try_for_each(|ended| self.tables.remove_link(ended.latest))?;
        }
        Ok(())
    }

    fn note_refs(&mut self, tips: &Tips, walk: &Walk) {
        self.state.problems.retain(|problem| problem.blocks);
        for (commit, fault) in &walk.unreadable {
            self.note_fault(*commit, *commit, fault.clone());
        }
        for name in &tips.misnamed {
            self.note(Problem::misnamed(name));
        }
    }

    fn note_fault(&mut self, record: impl Into<Culprit>, object: ObjectId, fault: ObjectFault) {
        let wanted = &mut self.state.wanted;
        if fault.is_local() && wanted.len() < PROBLEMS_KEPT && !wanted.contains(&BlobId(object)) {
            wanted.push(BlobId(object));
        }
        self.note(Problem::new(record, fault));
    }

    fn note(&mut self, problem: Problem) {
        let problems = &mut self.state.problems;
        let alike =
            problems.iter().take(2 * PROBLEMS_KEPT).filter(|it| it.blocks == problem.blocks);
        if alike.count() < PROBLEMS_KEPT && !problems.contains(&problem) {
            problems.push(problem);
        }
    }
}

/// Brings the list of disputed threads up to date for the threads with new decisions.
fn note_disputes(tables: Tables, objects: &mut Objects, decided: FxHashSet<Link>) -> Result<()> {
    let mut disputed = Vec::new();
    for thread in decided {
        let rows = tables.at(thread)?;
        if rows.len() > 1 {
            let read = |row: &Row| read_listed(objects, &row.listing, &Purge::default());
            let link = Link { list: List::Disputed.number(), ..thread };
            match unsuperseded(rows.iter().map(read).collect::<Result<_>>()?).len() {
                0 | 1 => tables.remove_link(link)?,
                _ => disputed.push((link, 0)),
            }
        }
    }
    tables.add_links(disputed)
}

fn facts(objects: &mut Objects, listing: &Listing) -> Result<Option<Box<Facts>>, ReadFailure> {
    if listing.kind().is_some_and(Kind::is_part) {
        return Ok(Facts::of_part(objects, listing).map(Box::new));
    }
    let bytes = match listing.is_stray() {
        true => Vec::new(),
        false => objects.blob(listing.blob).map_err(ReadFailure::Object)?,
    };
    Facts::of(listing, &bytes).map(|facts| Some(Box::new(facts))).map_err(ReadFailure::Content)
}

impl Facts {
    fn of(listing: &Listing, bytes: &[u8]) -> Result<Self> {
        let id = listing.id;
        Ok(match listing.kind() {
            Some(Kind::Run) => Self::of_run(&decode(id, bytes)?),
            Some(Kind::Decision) => Self::of_decision(&decode(id, bytes)?),
            Some(Kind::Purge) => Self { purge: Some(decode(id, bytes)?), ..Self::default() },
            Some(Kind::Judgment) => {
                let stored: JudgmentRecord = decode(id, bytes)?;
                let (takes, ends) = LatestPlace::of(id, &stored);
                let links = keys::of_judgment(&stored);
                let reviewer = Some(stored.about.reviewer);
                Self { links, reviewer, takes, ends, purge: None }
            }
            Some(Kind::Abridged) => {
                let abridged: Abridged = decode(id, bytes)?;
                let mut facts = match &abridged.copy {
                    Abridgement::Run(run) => Self::of_run(run),
                    Abridgement::Decision(decision) => Self::of_decision(decision),
                    Abridgement::Correction(_) | Abridgement::Text(_) => Self::default(),
                };
                facts.links.push(List::Copies.at(abridged.of));
                facts
            }
            _ => format::validate(listing, bytes).map(|()| Self::default())?,
        })
    }

    /// Only entry pages that resolve a thread have any. A damaged part is reported when it is needed.
    fn of_part(objects: &mut Objects, listing: &Listing) -> Option<Self> {
        if listing.kind() != Some(Kind::EntryPage) {
            return None;
        }
        let bytes = objects.blob(listing.blob).ok()?;
        memchr::memmem::find(&bytes, br#""resolved""#)?;
        let resolutions = decode::<EntryPage>(listing.id, &bytes).ok()?.resolutions().ok()?;
        let links = resolutions.iter().map(|(thread, _)| List::Resolutions.at(thread));
        Some(Self { links: links.collect(), ..Self::default() })
    }

    fn of_run(run: &Run) -> Self {
        let reviewer = Some(run.reviewer.clone());
        Self { links: keys::of_run(run), reviewer, ..Self::default() }
    }

    fn of_decision(decision: &Decision) -> Self {
        Self { links: keys::of_decision(decision), ..Self::default() }
    }
}
