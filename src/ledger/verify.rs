//! Reading the whole ledger to find damage.

use anyhow::Result;
use gix::ObjectId;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::commits::{Walk, listings};
use super::format::{self, Identity, JudgmentRecord, Kind, Listing, Purge};
use super::index::keys::List;
use super::index::{Index, Row};
use super::tips::Tips;
use super::{Ledger, Problem};
use crate::repo::storage::{ObjectFault, Objects};

const AT_ONCE: usize = 16_384;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    pub problem: Problem,
    pub harm: Harm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    /// A commit or tree is lost or corrupt here. The records behind it may well be whole.
    History(ObjectId),
    /// A record's object is lost or corrupt here. Another clone may have it.
    Object(ObjectId),
    /// A record is not what it claims to be, or lacks a part.
    Content,
    /// A record was written by a later version.
    Later,
    Ref,
    Index,
    /// An older clone has brought purged text back.
    Purged,
}

pub(super) struct Unread {
    pub listing: Listing,
    damage: Damage,
}

impl Ledger {
    /// Reads every commit and record, and changes nothing.
    pub fn verify(&self) -> Result<Vec<Damage>> {
        self.refresh()?;
        let tips = self.tips();
        let mut found = history_damage(&mut self.repo.objects(), &tips)?;
        found.extend(
            tips.misnamed
                .iter()
                .map(|name| Damage { problem: Problem::misnamed(name), harm: Harm::Ref }),
        );
        let listings = self.listings()?;
        let unread = self.unreadable_among(&listings);
        let lost = unread.iter().map(|it| it.listing.identity()).collect();
        found.extend(unread.into_iter().map(|it| it.damage));
        let broken = self.incomplete(&listings, &lost)?.into_iter();
        found.extend(broken.map(|(_, problem)| Damage { problem, harm: Harm::Content }));
        drop(listings);
        if found.is_empty() && !self.is_index_whole()? {
            let problem =
                Problem::new("the index".to_owned(), "it does not agree with the records");
            found.push(Damage { problem, harm: Harm::Index });
        }
        if self.reach_of(&self.state().purged)? > 0 {
            let problem = Problem::new("the history".to_owned(), "it holds text that was purged");
            found.push(Damage { problem, harm: Harm::Purged });
        }
        Ok(found)
    }

    /// A purge of all that is damaged. Records of a later version are not.
    pub fn damaged(&self) -> Result<Purge> {
        let unread = self.unreadable_among(&self.listings()?).into_iter();
        self.dropping(unread.filter(|it| it.damage.harm != Harm::Later).map(|it| it.listing))
    }

    fn is_index_whole(&self) -> Result<bool> {
        let fresh = Index::temporary(&self.repo, &mut self.repo.objects())?;
        self.refresh()?;
        let state = self.state();
        // Beside a writer, or with records that went bad after they were indexed, the two differ.
        let is_comparable =
            state.frontier() == fresh.state.frontier() && state.problems == fresh.state.problems;
        let expected = fresh.tables().map(|tables| tables.digest()).transpose()?;
        let found = self.ask(|tables| Ok(Some(tables.digest()?).filter(|_| tables.is_intact())))?;
        Ok(!is_comparable || state.records == 0 || found == expected)
    }

    pub(super) fn unreadable_among(&self, listings: &[Listing]) -> Vec<Unread> {
        let read = |objects: &mut Objects, listing: &Listing| {
            let (problem, harm) = match objects.blob(listing.blob) {
                Err(fault) if fault.is_local() => {
                    (Problem::new(listing.id, fault), Harm::Object(listing.blob))
                }
                Err(fault) => (Problem::new(listing.id, fault), Harm::Content),
                Ok(bytes) => {
                    let why = format::validate(listing, &bytes).err()?;
                    let harm =
                        format::later(listing, &bytes).map_or(Harm::Content, |_| Harm::Later);
                    (Problem::new(listing.id, why), harm)
                }
            };
            Some(Unread { listing: listing.clone(), damage: Damage { problem, harm } })
        };
        listings.chunks(AT_ONCE).flat_map(|some| self.read_each(some, read)).flatten().collect()
    }

    /// Names the records whose bytes are not those that their ids promise.
    pub(super) fn check_hashes(&self, listings: &[&Listing]) -> Vec<Problem> {
        let checked = self.read_each(listings, |objects, listing| {
            let checked = objects.blob(listing.blob).map_err(anyhow::Error::new);
            let why = checked.and_then(|bytes| format::check_header(listing.id, &bytes)).err()?;
            Some(Problem::new(listing.id, why))
        });
        checked.into_iter().flatten().collect()
    }

    /// The judgments that lack a part and the runs that lack their judgment, if the records in
    /// `lost` count as gone. Such a run must go, so that its commit counts as not reviewed.
    pub(super) fn incomplete(
        &self,
        listings: &[Listing],
        lost: &FxHashSet<Identity>,
    ) -> Result<Vec<(Listing, Problem)>> {
        let mut found = self.broken_judgments(listings, lost)?;
        let unindexed = listings.iter().filter(|it| self.is_problem(it.id)).cloned().collect_vec();
        let is_later =
            |it: &Unread| it.damage.harm == Harm::Later && !lost.contains(&it.listing.identity());
        // Any of those may be the judgment that seems to be missing.
        if self.unreadable_among(&unindexed).iter().any(is_later) {
            return Ok(found);
        }
        let broken: FxHashSet<_> = found.iter().map(|(listing, _)| listing.id).collect();
        let runs = self.map_runs(|run| (run.findings > 0).then_some(run.id))?;
        let orphans: Vec<Row> = self.ask(|tables| {
            let mut orphans = Vec::new();
            for &run in runs.iter().flatten() {
                let judgments = tables.at(List::JudgmentsByCause.at(run))?;
                if judgments.iter().all(|row| broken.contains(&row.listing.id)) {
                    orphans.extend(tables.at(List::RunsById.at(run))?);
                }
            }
            Ok(orphans)
        })?;
        let problem =
            |row: &Row| Problem::new(row.listing.id, "it is a run whose findings are lost");
        found.extend(orphans.iter().map(|row| (row.listing.clone(), problem(row))));
        Ok(found)
    }

    fn broken_judgments(
        &self,
        listings: &[Listing],
        lost: &FxHashSet<Identity>,
    ) -> Result<Vec<(Listing, Problem)>> {
        let whole = listings.iter().filter(|it| !lost.contains(&it.identity())).collect_vec();
        let present: FxHashSet<_> = whole.iter().map(|listing| listing.id).collect();
        let latest: FxHashSet<_> = self.latest(None)?.iter().map(|judgment| judgment.id).collect();
        let mut sound = FxHashSet::default();
        let mut check = |judgment: &Listing| -> Result<()> {
            let stored: JudgmentRecord = self.part(judgment.id)?;
            let parts = self.live_parts(judgment.id, &stored)?;
            let mut closed = FxHashSet::default();
            self.closed_slots(
                [&stored.closed],
                |it| Ok(!sound.contains(&it) && closed.insert(it)),
            )?;
            if let Some(part) = parts.iter().chain(&closed).find(|part| !present.contains(part)) {
                anyhow::bail!("its part {} is missing or damaged", part.short());
            }
            sound.extend(closed);
            if latest.contains(&judgment.id) {
                self.live(judgment.id)?;
                self.entries(judgment.id)?;
            }
            Ok(())
        };
        let judgments = whole
            .into_iter()
            .filter(|it| it.kind() == Some(Kind::Judgment) && !self.is_problem(it.id));
        Ok(judgments
            .filter_map(|it| Some((it.clone(), Problem::new(it.id, check(it).err()?))))
            .collect())
    }
}

fn history_damage(objects: &mut Objects, tips: &Tips) -> Result<Vec<Damage>> {
    let walk = Walk::from(objects, &tips.commits(), |_| Ok(false))?;
    let trees = super::read_each(objects, &walk.commits, |objects, (id, commit)| {
        listings(objects, commit.tree).err().map(|(tree, fault)| (*id, tree, fault))
    });
    let commits = walk.unreadable.into_iter().map(|(id, fault)| (id, id, fault));
    let damage = |(commit, object, fault): (ObjectId, ObjectId, ObjectFault)| Damage {
        harm: if fault.is_local() { Harm::History(object) } else { Harm::Ref },
        problem: Problem::new(commit, fault),
    };
    Ok(commits.chain(trees.into_iter().flatten()).map(damage).collect())
}
