//! Finds the judgments that a snapshot's threads come from: by ancestry, by rewrite, by patch, and
//! last by the change's name.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::commit_walk::{Parents, walk};
use super::rewrites::Rewrites;
use super::standpoint::{Standpoint, commit_patch};
use crate::ledger::{By, Ledger};
use crate::model::{Cause, CommitId, Judgment, RecordId, ReviewerName, Stored};
use crate::policy::lineage::{self, Frontier, Kin, Names, Node};
use crate::repo::Commit;
use crate::service::Workspace;

/// Working out a patch key reads files, so it is done for the nearest unjudged commits only.
const PATCHES_PER_WALK: usize = 64;

pub(super) type Judged = Rc<Stored<Judgment>>;

/// One reviewer's judgments that count at a snapshot.
#[derive(Clone, Default)]
pub(super) struct Predecessors {
    pub lines: Vec<(Judged, Kin)>,
    pub basis: Vec<Judged>,
}

/// By the names that the reviewers have now.
pub(super) fn predecessors(
    ws: &Workspace,
    at: &Standpoint,
) -> Result<BTreeMap<ReviewerName, Predecessors>> {
    let ledger = ws.ledger()?;
    let mut search = Search {
        ws,
        ledger,
        names: Names::new(ledger.renames()?),
        rewrites: OnceCell::new(),
        judgments: FxHashMap::default(),
        candidates: BTreeMap::new(),
    };
    search.by_history(at.snapshot.commit)?;
    search.by_name(at)?;
    let mut found = BTreeMap::new();
    for (reviewer, frontier) in search.frontiers()? {
        let judged = |id: &RecordId| search.judgments.get(id).cloned();
        let lines = frontier.lines.iter().filter_map(|(id, kin)| Some((judged(id)?, *kin)));
        let basis = frontier.basis.keys().filter_map(judged).collect();
        found.insert(reviewer, Predecessors { lines: lines.collect(), basis });
    }
    Ok(found)
}

/// The answer for one commit, cached so that the next walk can stop there.
#[derive(Serialize, Deserialize)]
struct Memo {
    /// It accounts for the judgments that had arrived, and the rewrites noted, up to these.
    arrivals: u64,
    rewrites: u64,
    candidates: Vec<(RecordId, Kin)>,
}

fn memo_key(commit: CommitId) -> String {
    format!("predecessors {commit}")
}

struct Search<'a> {
    ws: &'a Workspace,
    ledger: &'a Ledger,
    names: Names,
    rewrites: OnceCell<Rewrites>,
    judgments: FxHashMap<RecordId, Judged>,
    candidates: BTreeMap<ReviewerName, BTreeMap<RecordId, Kin>>,
}

/// What a walk has learned so far.
struct Progress {
    /// For each reviewer, its judgment on the commit that was visited last.
    newer: BTreeMap<ReviewerName, RecordId>,
    visited: FxHashSet<CommitId>,
    patches_left: usize,
}

impl Search<'_> {
    fn by_history(&mut self, start: CommitId) -> Result<()> {
        let (arrivals, rewrites) = (self.ledger.arrivals()?, Rewrites::revision(self.ws));
        let memo: Option<Memo> = self.ledger.memo(&memo_key(start));
        if let Some(memo) = memo.filter(|it| (it.arrivals, it.rewrites) == (arrivals, rewrites)) {
            return self.recall(&memo);
        }
        let Some(cut_off) = self.oldest_commit_time()? else { return Ok(()) };
        let mut progress = Progress {
            newer: BTreeMap::new(),
            visited: FxHashSet::default(),
            patches_left: PATCHES_PER_WALK,
        };
        let mut accounted = arrivals;
        let ws = self.ws;
        walk(&ws.repo, start, cut_off, |commit| {
            self.visit(commit, commit.time >= cut_off, &mut progress)?;
            let Some(memo) = self.ledger.memo::<Memo>(&memo_key(commit.id)) else {
                return Ok(Parents::Visit);
            };
            accounted = accounted.min(memo.arrivals);
            self.recall(&memo).map(|()| Parents::Skip)
        })?;
        if progress.visited.is_empty() {
            // The commit is gone, but its judgments are not.
            return self
                .committed(By::Commit(start))
                .map(|own| self.offer_all(&own, Kin::Ancestor));
        }
        self.late_arrivals(start, accounted, &progress.visited)?;
        let frontiers = self.frontiers()?.into_values();
        let candidates = frontiers.flat_map(|it| it.lines.into_iter().chain(it.basis)).collect();
        self.ledger.set_memo(&memo_key(start), &Memo { arrivals, rewrites, candidates });
        Ok(())
    }

    fn oldest_commit_time(&self) -> Result<Option<i64>> {
        let mut times = Vec::new();
        for reviewer in self.ledger.reviewers()? {
            times.extend(self.ledger.oldest_commit_time(&reviewer)?);
        }
        Ok(times.into_iter().min())
    }

    fn recall(&mut self, memo: &Memo) -> Result<()> {
        for &(id, kin) in &memo.candidates {
            if let Some(judgment) = self.judgment(id)? {
                self.offer(&judgment, kin);
            }
        }
        Ok(())
    }

    fn visit(&mut self, commit: &Commit, is_recent: bool, progress: &mut Progress) -> Result<()> {
        progress.visited.insert(commit.id);
        let own = self.committed(By::Commit(commit.id))?;
        self.offer_all(&own, Kin::Ancestor);
        progress.newer.extend(own.iter().map(|it| (self.reviewer(it).clone(), it.id)));

        let mut origins = self.rewrites().origins(commit.id);
        origins.extend(own.iter().flat_map(|judgment| &judgment.lineage.replaces));
        let mut relatives = Vec::new();
        for origin in origins {
            relatives.push((self.committed(By::Commit(origin))?, Kin::Rewritten));
        }
        let mut twins = self.fetch(By::Tree(commit.tree))?;
        twins.retain(|twin| !own.iter().any(|own| self.reviewer(own) == self.reviewer(twin)));
        relatives.push((twins, Kin::Former));

        let mut patch = own.iter().find_map(|judgment| judgment.lineage.commit_patch);
        if own.is_empty() && is_recent && progress.patches_left > 0 {
            progress.patches_left -= 1;
            // A blobless clone may lack the files. The commit is then known by ancestry alone.
            patch = commit_patch(&self.ws.repo, commit).unwrap_or_default();
        }
        if let Some(patch) = patch {
            for (by, kin) in [
                (By::ChangePatch(patch), Kin::Namesake),
                (By::CommitPatch(patch), Kin::Picked(Some(commit.id))),
            ] {
                let mut earlier = self.committed(by)?;
                earlier.retain(|judgment| judgment.lineage.commit_time <= commit.time);
                relatives.push((earlier, kin));
            }
        }
        for (judgments, kin) in relatives {
            for judgment in judgments {
                let newer = progress.newer.get(self.reviewer(&judgment)).copied();
                self.offer_unless_derived(&judgment, kin, newer)?;
            }
        }
        Ok(())
    }

    /// Judgments that arrived after a memo was made may belong below it: a slow run, or a fetch.
    fn late_arrivals(
        &mut self,
        start: CommitId,
        after: u64,
        visited: &FxHashSet<CommitId>,
    ) -> Result<()> {
        let mut landings: FxHashMap<CommitId, Vec<(Judged, Kin)>> = FxHashMap::default();
        let mut cut_off = i64::MAX;
        for judgment in self.committed(By::After(after))? {
            let commit = judgment.snapshot.commit;
            if visited.contains(&commit) {
                continue;
            }
            let mut places = vec![(commit, Kin::Ancestor)];
            places.extend(
                self.rewrites().successors(commit).into_iter().map(|it| (it, Kin::Rewritten)),
            );
            let squashes =
                judgment.lineage.change_patch.map(|it| (By::CommitPatch(it), Kin::Namesake));
            for (by, kin) in [(By::Replacing(commit), Kin::Rewritten)].into_iter().chain(squashes) {
                places.extend(self.committed(by)?.iter().map(|it| (it.snapshot.commit, kin)));
            }
            cut_off = cut_off.min(judgment.lineage.commit_time);
            for (place, kin) in places {
                landings.entry(place).or_default().push((judgment.clone(), kin));
            }
        }
        let ws = self.ws;
        walk(&ws.repo, start, cut_off, |commit| {
            for (judgment, kin) in landings.remove(&commit.id).unwrap_or_default() {
                let own = self.committed(By::Commit(commit.id))?;
                let own = own.iter().filter(|own| self.reviewer(own) == self.reviewer(&judgment));
                let first = own.min_by_key(|own| own.depth).filter(|_| kin != Kin::Ancestor);
                self.offer_unless_derived(&judgment, kin, first.map(|own| own.id))?;
            }
            Ok(if landings.is_empty() { Parents::Skip } else { Parents::Visit })
        })
    }

    /// The fallback for a snapshot that a reviewer has not run on: a force-push, or an amend that no
    /// hook saw.
    fn by_name(&mut self, at: &Standpoint) -> Result<()> {
        let Some(change) = &at.change else { return Ok(()) };
        let mut named = self.fetch(By::Change(change))?;
        let own = self.committed(By::Commit(at.snapshot.commit))?;
        named.retain(|judgment| {
            let reviewer = self.reviewer(judgment);
            let ran =
                |own: &Judged| matches!(own.cause, Cause::Run(_)) && self.reviewer(own) == reviewer;
            let is_known =
                self.candidates.get(reviewer).is_some_and(|it| it.contains_key(&judgment.id));
            !is_known && (at.snapshot.dirty || !own.iter().any(ran))
        });
        for judgment in named {
            if let Some(kin) = self.kin_by_name(&judgment, at, change)? {
                self.offer(&judgment, kin);
            }
        }
        Ok(())
    }

    fn kin_by_name(
        &self,
        judgment: &Judgment,
        at: &Standpoint,
        change: &str,
    ) -> Result<Option<Kin>> {
        let repo = &self.ws.repo;
        let (theirs, ours) = (judgment.snapshot.commit, at.snapshot.commit);
        if theirs == ours {
            return Ok((judgment.snapshot.dirty && at.snapshot.dirty).then_some(Kin::Former));
        }
        let Some(commit) = repo.commit(ours)? else { return Ok(None) };
        let is_here = repo.commit(theirs)?.is_some();
        let leads_to = |commit: CommitId| anyhow::Ok(is_here && repo.is_ancestor(theirs, commit)?);
        if leads_to(ours)? {
            return Ok(judgment.snapshot.dirty.then_some(Kin::Draft));
        }
        let is_later = judgment.lineage.commit_time > commit.time
            || self.rewrites().successors(ours).contains(&theirs)
            || (is_here && repo.is_ancestor(ours, theirs)?);
        let is_on = |reference: String| repo.resolve(&reference).map_or(Ok(false), leads_to);
        if is_later || is_on(format!("refs/heads/{change}"))? {
            return Ok(None);
        }
        if repo.former_tips(change)?.contains(&theirs) {
            return Ok(Some(if judgment.snapshot.dirty { Kin::Draft } else { Kin::Former }));
        }
        // Still on the upstream branch and never ours: a teammate's work, not our past.
        if is_on(format!("{change}@{{upstream}}"))? {
            return Ok(None);
        }
        // The default branch is seldom rewritten, and its ledger often arrives before its code.
        Ok(Some(if at.is_on_default_branch(repo)? { Kin::Picked(None) } else { Kin::Namesake }))
    }

    /// A relative that rests on our own judgment `ours` is a copy of us, not our origin.
    fn offer_unless_derived(
        &mut self,
        judgment: &Judged,
        kin: Kin,
        ours: Option<RecordId>,
    ) -> Result<()> {
        let derived = |ours| lineage::rests_on(judgment.id, ours, &mut |id| self.node(id));
        if !ours.map_or(Ok(false), derived)? {
            self.offer(judgment, kin);
        }
        Ok(())
    }

    fn offer_all(&mut self, judgments: &[Judged], kin: Kin) {
        judgments.iter().for_each(|judgment| self.offer(judgment, kin));
    }

    fn offer(&mut self, judgment: &Judged, kin: Kin) {
        let candidates = self.candidates.entry(self.reviewer(judgment).clone()).or_default();
        candidates.entry(judgment.id).and_modify(|known| *known = kin.min(*known)).or_insert(kin);
    }

    fn frontiers(&mut self) -> Result<BTreeMap<ReviewerName, Frontier>> {
        let mut frontiers = BTreeMap::new();
        for (reviewer, candidates) in std::mem::take(&mut self.candidates) {
            let frontier = lineage::frontier(&candidates, &mut |id| self.node(id))?;
            let mut left = frontier.lines.clone();
            left.extend(&frontier.basis);
            self.candidates.insert(reviewer.clone(), left);
            frontiers.insert(reviewer, frontier);
        }
        Ok(frontiers)
    }

    fn node(&mut self, id: RecordId) -> Result<Option<Node>> {
        let node = |it: Judged| Node {
            depth: it.depth,
            basis: it.basis.clone(),
            follows: it.follows.clone(),
        };
        Ok(self.judgment(id)?.map(node))
    }

    fn judgment(&mut self, id: RecordId) -> Result<Option<Judged>> {
        if !self.judgments.contains_key(&id) {
            self.judgments.extend(self.ledger.judgment(id)?.map(|found| (id, Rc::new(found))));
        }
        Ok(self.judgments.get(&id).cloned())
    }

    fn fetch(&mut self, by: By) -> Result<Vec<Judged>> {
        let found: Vec<Judged> = self.ledger.judgments(by)?.into_iter().map(Rc::new).collect();
        self.judgments.extend(found.iter().map(|judgment| (judgment.id, judgment.clone())));
        Ok(found)
    }

    /// Leaves out judgments of uncommitted work, which never alter a commit's threads.
    fn committed(&mut self, by: By) -> Result<Vec<Judged>> {
        let mut found = self.fetch(by)?;
        found.retain(|judgment| !judgment.snapshot.dirty);
        Ok(found)
    }

    fn reviewer<'a>(&'a self, judgment: &'a Judgment) -> &'a ReviewerName {
        self.names.current(&judgment.reviewer)
    }

    fn rewrites(&self) -> &Rewrites {
        self.rewrites.get_or_init(|| Rewrites::load(self.ws))
    }
}
