//! The threads that a pull request is about, as rows.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use itertools::Itertools;

use super::PullSession;
use crate::forge::{Defect, Marker};
use crate::history::{self, Closed, ThreadList, Tracked};
use crate::model::{
    Change, Evidence, ListedThread, ReviewerKind, ReviewerName, Standing, State, ThreadId,
};
use crate::reconcile::{ReviewerThreads, same_defects};

pub(super) struct Listing {
    pub threads: Vec<Tracked>,
    pub defects: Vec<Defect>,
    /// Everybody with threads or runs on this line of history.
    pub reviewers: Vec<ReviewerName>,
    kinds: HashMap<ReviewerName, ReviewerKind>,
}

impl PullSession<'_> {
    /// The change's own threads, and those of the backlog that were decided or commented on.
    pub(super) fn listing(&self) -> Result<Listing> {
        let (mut threads, reviewers) = self.threads_at(self.change)?;
        let at_tip: HashSet<_> = threads.iter().flat_map(Tracked::ids).collect();
        if let Some(merge) = self.merge {
            let is_new = |it: &Tracked| it.ids().all(|id| !at_tip.contains(&id));
            threads.extend(self.threads_at(merge)?.0.into_iter().filter(is_new));
        }
        let mut kinds = HashMap::new();
        for Tracked { reviewer, thread, .. } in threads.iter().unique_by(|it| &it.reviewer) {
            let run = self.ws.ledger()?.run(thread.seen.run)?;
            kinds
                .insert(reviewer.clone(), run.map_or(ReviewerKind::Sampled, |it| it.reviewer_kind));
        }
        let listed = history::list(self.ws, &mut threads)?;
        let mut defects: Vec<Defect> = Vec::new();
        let mut row_of = HashMap::<ThreadId, usize>::new();
        for (listed, tracked) in listed.into_iter().zip(&threads) {
            let is_linted = kinds[&listed.reviewer] == ReviewerKind::Exhaustive;
            if let Some(defect) = row_of.get(&listed.thread).map(|&at| &mut defects[at]) {
                defect.is_linted &= is_linted;
                defect.threads.push(listed);
                continue;
            }
            row_of.extend(listed.also.iter().map(|&id| (id, defects.len())));
            let is_at_tip = at_tip.contains(&listed.thread);
            defects.push(Defect {
                threads: vec![listed],
                is_at_tip,
                is_linted,
                evidence: evidence(tracked),
            });
        }
        Ok(Listing { threads, defects, reviewers, kinds })
    }

    fn threads_at(&self, change: &Change) -> Result<(Vec<Tracked>, Vec<ReviewerName>)> {
        let reviewers = history::predecessors(self.ws, change)?;
        let names = reviewers.keys().cloned().collect();
        let mut paths: BTreeSet<_> =
            history::resolved_in_change(self.ws, change, &reviewers)?.paths;
        paths.extend(
            self.conversation
                .discussions
                .iter()
                .filter_map(|it| Some(it.position.as_ref()?.path.clone())),
        );
        let mut threads =
            ThreadList::of(self.ws, change)?.load_from(reviewers, Closed::Near(paths))?;
        let posted: HashSet<_> = self.posted_threads().collect();
        threads.retain(|it| {
            it.is_own()
                || !it.decisions.is_empty()
                || !it.agreeing.is_empty()
                || it.ids().any(|id| posted.contains(&id))
        });
        Ok((threads, names))
    }

    pub(super) fn posted_threads(&self) -> impl Iterator<Item = ThreadId> {
        let identities =
            self.conversation.comments().flat_map(|(comment, _)| match &comment.marker {
                Some(Marker::Finding { defect, .. }) => std::slice::from_ref(defect),
                Some(Marker::Summary { defects, .. }) => defects,
                _ => &[],
            });
        identities.flat_map(|it| it.threads.iter().copied())
    }
}

impl Listing {
    pub fn thread(&self, id: ThreadId) -> Option<&Tracked> {
        self.threads.iter().find(|it| it.ids().contains(&id))
    }

    pub fn row_of(&self, id: ThreadId) -> Option<usize> {
        self.defects.iter().position(|it| it.ids().contains(&id))
    }

    pub fn threads_in(&self, rows: &[usize]) -> impl Iterator<Item = &ListedThread> {
        rows.iter().flat_map(|&at| &self.defects[at].threads)
    }

    /// The threads that are about one defect. Unlike a row, a group also holds those set aside.
    pub fn groups(&self) -> Vec<Vec<&Tracked>> {
        let unresolved = self.threads.iter().filter(|it| it.weight.state != State::Resolved);
        let by_reviewer = unresolved
            .into_group_map_by(|it| &it.reviewer)
            .into_iter()
            .sorted_by_key(|it| it.0)
            .collect_vec();
        let lists = by_reviewer.iter().map(|(reviewer, threads)| ReviewerThreads {
            kind: self.kinds[*reviewer],
            threads: threads.iter().map(|it| &it.thread).collect(),
        });
        let groups = same_defects(&lists.collect_vec()).into_iter();
        groups
            .map(|group| group.into_iter().map(|(list, at)| by_reviewer[list].1[at]).collect())
            .collect()
    }
}

/// `None` for a decision, whose author and reason say more than its id.
fn evidence(tracked: &Tracked) -> Option<String> {
    match &tracked.thread.standing {
        Standing::Resolved(how) if !matches!(how.evidence, Evidence::Decision { .. }) => {
            Some(how.evidence.to_string())
        }
        _ => None,
    }
}
