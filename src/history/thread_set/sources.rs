//! One reviewer's predecessors: in order, and with what has changed since each.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::Access;
use super::code::{can_compare, changed_between};
use crate::history::search::{Earlier, Judgments};
use crate::model::{Ancestry, Change, RepoPath, ReviewerKind, Run, Snapshot, Source, Thread};
use crate::reconcile::Changed;
use crate::rules::lineage::rested_on;
use crate::workspace::Workspace;

/// A predecessor, and how it stands to the others.
pub struct Ranked {
    pub earlier: Earlier,
    /// The latest run that it rests on.
    pub run: Option<Run>,
    /// Whether a later commit of ours has a judgment.
    is_older: bool,
    /// Whether a linter has since listed the whole tree.
    pub is_outdated: bool,
    /// Whether the first predecessor had yet to take it into account.
    pub is_news: bool,
}

/// The one that is nearest to `head` comes first, whatever the order in which they arrived.
pub fn rank(ws: &Workspace, earlier: Vec<Earlier>, head: Snapshot) -> Result<Vec<Ranked>> {
    let judgments = Judgments::of(ws);
    let runs: Vec<_> = earlier.iter().map(|it| judgments.latest_run(&it.judgment)).try_collect()?;
    let mut ranked = Vec::new();
    for (one, run) in earlier.iter().zip(&runs) {
        let entered = one.entered.unwrap_or(head.commit);
        let (mut is_older, mut is_outdated) = (false, false);
        for (other, its_run) in earlier.iter().zip(&runs) {
            let at = other.judgment.snapshot.commit;
            let is_peer = one.ancestry == Ancestry::Ancestor && entered == at;
            if other.ancestry == Ancestry::Ancestor
                && !is_peer
                && ws.repo.is_ancestor(entered, at)?
            {
                is_older = true;
                let tree = run.as_ref().map(|it| it.scope.head.tree);
                if let Some(whole) = its_run
                    .as_ref()
                    .filter(|it| it.lists_whole_tree() && Some(it.scope.head.tree) != tree)
                {
                    is_outdated |= ws.repo.is_ancestor(entered, whole.scope.head.commit)?;
                }
            }
        }
        ranked.push(Ranked {
            earlier: one.clone(),
            run: run.clone(),
            is_older,
            is_outdated,
            is_news: true,
        });
    }
    ranked.sort_by_key(
        |Ranked { earlier: Earlier { judgment, ancestry, .. }, run, is_older, .. }| {
            let is_reviewed_here = run.as_ref().is_some_and(|run| run.scope.head.tree == head.tree);
            let is_copy = *ancestry >= Ancestry::Copied;
            (
                is_copy,
                *is_older,
                !is_reviewed_here,
                *ancestry != Ancestry::Rewritten,
                Reverse(judgment.depth),
                judgment.id,
            )
        },
    );
    if let [first, rest @ ..] = &mut ranked[..] {
        let floor = rest.iter().map(|it| it.earlier.judgment.depth).min().unwrap_or(u64::MAX);
        let below = rested_on([first.earlier.judgment.id], floor, &judgments)?;
        rest.iter_mut().for_each(|it| it.is_news = !below.contains_key(&it.earlier.judgment.id));
    }
    Ok(ranked)
}

/// The predecessors whose threads have to be read. A linter's list can be long, and an earlier state
/// of the branch holds all that it rests on.
pub(super) fn needed(sources: &[Ranked]) -> Vec<&Ranked> {
    let holds_rest = sources.first().is_some_and(Ranked::is_linters_earlier_state);
    let is_needed =
        |it: &&Ranked| it.is_news || !holds_rest || it.earlier.ancestry != Ancestry::Ancestor;
    sources.iter().filter(is_needed).collect()
}

/// The predecessor whose threads are the head's as they stand, with no join.
pub fn sole_source(sources: &[Ranked], access: Access) -> Option<&Ranked> {
    let is_whole = |it: &&Ranked| {
        it.earlier.ancestry == Ancestry::Ancestor
            || access == Access::Write && it.is_linters_earlier_state()
    };
    needed(sources).into_iter().exactly_one().ok().filter(is_whole)
}

impl Ranked {
    fn is_linters_earlier_state(&self) -> bool {
        self.earlier.ancestry == Ancestry::Rewritten
            && self.run.as_ref().is_some_and(|run| run.reviewer_kind == ReviewerKind::Exhaustive)
    }

    /// What differs between the code that it last saw reviewed and the change's head.
    pub fn changed(
        &self,
        ws: &Workspace,
        threads: &[Thread],
        change: &Change,
    ) -> Result<Vec<Changed>> {
        let (repo, head, judgment) = (&ws.repo, change.head, &self.earlier.judgment);
        let mut changed = Vec::new();
        if !can_compare(repo, head)? {
            return Ok(changed);
        }
        // A join has put some threads where they were at its own snapshot.
        let seen = self.run.iter().map(|run| run.scope.head).chain([judgment.snapshot]);
        for snapshot in seen.dedup_by(|a, b| a.tree == b.tree).filter(|it| it.tree != head.tree) {
            changed.extend(match can_compare(repo, snapshot)? {
                true => changed_between(repo, Some(snapshot.tree), head.tree)?,
                false => self.changed_without_tree(ws, threads, change)?,
            });
        }
        Ok(changed)
    }

    /// Its threads know their own files. Any code that moved out of those is in a file that has
    /// changed since its branch began.
    fn changed_without_tree(
        &self,
        ws: &Workspace,
        threads: &[Thread],
        change: &Change,
    ) -> Result<Vec<Changed>> {
        let (repo, tree) = (&ws.repo, change.head.tree);
        let mut changed = Vec::new();
        let places = threads.iter().filter_map(|thread| thread.place.as_ref());
        for (path, source) in places.map(|place| (&place.path, place.source)).unique() {
            let before = match source {
                Source::Missing => continue,
                Source::Withheld => None,
                Source::Blob(blob) => Some(blob),
            };
            changed.push(Changed { path: path.clone(), before, after: repo.blob_at(tree, path)? });
        }
        let known: BTreeSet<RepoPath> = changed.iter().map(|change| change.path.clone()).collect();
        changed.retain(|change| change.before != change.after);
        let parent = repo.commit(change.head.commit)?.and_then(|it| it.parents.first().copied());
        let starts =
            [self.earlier.judgment.lineage.base, change.base().map(|it| it.commit), parent];
        let start = starts
            .into_iter()
            .flatten()
            .map(|it| repo.commit(it))
            .flatten_ok()
            .next()
            .transpose()?;
        let others = changed_between(repo, start.map(|commit| commit.tree), tree)?;
        changed.extend(others.into_iter().filter(|change| !known.contains(&change.path)));
        Ok(changed)
    }
}
