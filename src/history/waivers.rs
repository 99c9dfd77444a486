//! What took a change's threads off the list: fixes, and the waivers that stand in for them.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::origins::links_by_hand;
use super::search::{ByReviewer, predecessors};
use super::{Tracked, commits, group_all};
use crate::model::{
    Change, DecisionKind, Evidence, Relation, RepoPath, Severity, State, Thread, ThreadId, Waiver,
    WaiverKind,
};
use crate::rules::decisions::waits_for_person;
use crate::rules::gate::Origin;
use crate::workspace::Workspace;

/// Where a change may have resolved threads, and which of those there were resolved before it.
pub struct Resolved {
    pub paths: BTreeSet<RepoPath>,
    before: FxHashSet<(ThreadId, u32)>,
}

impl Resolved {
    pub fn was_before(&self, tracked: &Tracked) -> bool {
        tracked.ids().any(|id| self.before.contains(&(id, tracked.thread.returns)))
    }
}

/// On the default branch, the change is its last commit.
pub fn resolved_in_change(
    ws: &Workspace,
    change: &Change,
    at_head: &ByReviewer,
) -> Result<Resolved> {
    let (ledger, head) = (ws.ledger()?, change.head);
    let parent = || {
        ws.repo
            .existing_commit(head.commit)?
            .parents
            .first()
            .map(|&it| ws.repo.snapshot(it))
            .transpose()
    };
    let start = change.base().map_or_else(parent, |base| Ok(Some(base)))?;
    let at_start =
        start.map(|it| predecessors(ws, &Change::nameless(it))).transpose()?.unwrap_or_default();
    let mut resolved = Resolved { paths: BTreeSet::new(), before: FxHashSet::default() };
    for (reviewer, earlier) in at_head {
        let before =
            at_start.get(reviewer).into_iter().flatten().map(|it| it.judgment.id).collect_vec();
        for judgment in earlier.iter().map(|it| it.judgment.id).filter(|id| !before.contains(id)) {
            let apart =
                ws.unless_damaged(|| ledger.closed_apart(judgment, before.first().copied()))?;
            resolved.paths.extend(apart.iter().flatten().filter_map(Thread::path).cloned());
        }
    }
    for earlier in at_start.values().flatten() {
        let closed =
            ws.unless_damaged(|| ledger.closed(earlier.judgment.id, Some(&resolved.paths)))?;
        resolved
            .before
            .extend(closed.iter().flatten().flat_map(|it| it.ids().map(|id| (id, it.returns))));
    }
    Ok(resolved)
}

/// Of these threads, those that would block but for somebody's word.
pub fn waivers(
    ws: &Workspace,
    change: &Change,
    threads: &[Tracked],
    threshold: Severity,
) -> Result<Vec<Waiver>> {
    let counting = threads.iter().filter(|it| it.origin.counts(it.thread.severity, threshold));
    let (mut waived, mut grounds) = (Vec::new(), FxHashMap::default());
    for tracked in counting.sorted_by(|a, b| a.by_urgency(b)) {
        if let Some(ground) = who_and_why(ws, change, tracked, threshold)? {
            grounds.insert(tracked.id, ground);
            waived.push(Tracked { agreeing: Vec::new(), ..tracked.clone() });
        }
    }
    group_all(ws, &mut waived)?;
    let waiver = |Tracked { id, reviewer, thread, agreeing, .. }: &Tracked| {
        let (kind, by, reason) = grounds[id].clone();
        Waiver {
            thread: *id,
            kind,
            by,
            reason,
            reviewer: reviewer.clone(),
            severity: thread.severity,
            title: thread.text.claim().title.clone(),
            path: thread.path().cloned(),
            line: thread.line(),
            also: agreeing
                .iter()
                .map(|it| it.thread)
                .filter(|it| grounds[it] == grounds[id])
                .collect(),
        }
    };
    Ok(waived.iter().map(waiver).collect())
}

fn who_and_why(
    ws: &Workspace,
    change: &Change,
    tracked: &Tracked,
    threshold: Severity,
) -> Result<Option<(WaiverKind, String, String)>> {
    let decision = match tracked.weight.state {
        State::Suppressed => {
            let (by, reason) = suppression(ws, change, &tracked.thread)?;
            return Ok(Some((WaiverKind::Suppressed, by, reason)));
        }
        State::Dismissed | State::Deferred => {
            let binding = tracked
                .decisions
                .iter()
                .rfind(|it| !waits_for_person(it, threshold) && it.decision != DecisionKind::Fixed);
            binding.map(|it| it.record.clone())
        }
        State::Resolved => tracked
            .thread
            .closing_decision()
            .map(|id| ws.ledger()?.decision(id))
            .transpose()?
            .flatten(),
        State::Open | State::Uncertain | State::Contested if tracked.origin == Origin::Linked => {
            let link = links_by_hand(ws, &[&tracked.thread])?.pop().flatten();
            return Ok(link.map(|it| (WaiverKind::Linked, it.actor.name, it.reason)));
        }
        State::Open | State::Uncertain | State::Contested => None,
    };
    Ok(decision.and_then(|it| {
        let kind = match it.decision {
            DecisionKind::FalsePositive => WaiverKind::FalsePositive,
            DecisionKind::AcceptedRisk => WaiverKind::AcceptedRisk,
            DecisionKind::Duplicate => WaiverKind::Duplicate,
            DecisionKind::Deferred => WaiverKind::Deferred,
            DecisionKind::Fixed => WaiverKind::Fixed,
            DecisionKind::Confirmed | DecisionKind::Reopened => return None,
        };
        Some((kind, it.actor.name, it.reason))
    }))
}

/// Nobody signs a suppression. It is put down to whoever last changed the file that holds it.
fn suppression(ws: &Workspace, change: &Change, thread: &Thread) -> Result<(String, String)> {
    let history = ws.ledger()?.history(&[thread])?.into_iter().flatten();
    let silenced =
        history.map(|(_, entry)| entry).find(|it| matches!(it.relation, Relation::Silenced { .. }));
    let evidence = silenced.and_then(|entry| entry.evidence.into_iter().next());
    let file = match &evidence {
        Some(Evidence::ConfigurationChanged { path }) => Some(path),
        Some(Evidence::SetupChanged) => None,
        _ => thread.path(),
    };
    let by = file
        .map(|file| commits::last_author(&ws.repo, change.head.commit, file))
        .transpose()?
        .flatten();
    let reason = thread
        .text
        .claim()
        .suppressed
        .clone()
        .unwrap_or_else(|| evidence.unwrap_or(Evidence::Filtered).to_string());
    Ok((by.unwrap_or_else(|| crate::text::REVIEWERS_SETTINGS.into()), reason))
}
