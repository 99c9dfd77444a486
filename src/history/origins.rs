//! Gathers the facts by which `rules::gate` tells a change's own threads from the backlog.

use std::cell::OnceCell;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::search::{ByReviewer, predecessors};
use super::thread_set::{Access, Closed, Ranked, SnapshotCode, projected, rank, sole_source};
use super::{Tracked, judgment_of};
use crate::ledger::Section;
use crate::model::{
    Cause, Change, Correction, Ending, RecordId, ReviewerKind, ReviewerName, Run, Severity,
    Snapshot, Thread, Trigger,
};
use crate::reconcile::WrittenLines;
use crate::rules::decisions::sets_aside;
use crate::rules::gate::{AtBase, Question, ThreadFacts, origin};
use crate::workspace::Workspace;

pub struct Origins<'a> {
    ws: &'a Workspace,
    base: Snapshot,
    head: Snapshot,
    threshold: Severity,
    at_base: OnceCell<ByReviewer>,
}

/// Where a reviewer's threads at the base come from.
enum BaseList {
    Measured(RecordId),
    From(Vec<Ranked>),
}

impl<'a> Origins<'a> {
    pub fn new(ws: &'a Workspace, base: Snapshot, head: Snapshot, threshold: Severity) -> Self {
        Self { ws, base, head, threshold, at_base: OnceCell::new() }
    }

    /// Sets the origin of one reviewer's threads. `run` is its latest at the head, and both ends
    /// have the `unread` sections.
    pub fn assign(
        &self,
        threads: &mut [Tracked],
        run: Option<&Run>,
        closed: &Closed,
        unread: &[Section],
    ) -> Result<()> {
        let Some(reviewer) = threads.first().map(|it| it.reviewer.clone()) else { return Ok(()) };
        if !super::thread_set::can_compare(&self.ws.repo, self.head)? {
            return Ok(());
        }
        let kind = run.map_or(ReviewerKind::Sampled, |run| run.reviewer_kind);
        let measured = run.map(|run| self.measurement(&reviewer, run)).transpose()?.flatten();
        let before = match self.list_at_base(&reviewer, measured.as_ref())? {
            BaseList::Measured(judgment) => self.ws.ledger()?.live_except(judgment, unread)?,
            BaseList::From(sources) => {
                let base = Change::nameless(self.base);
                projected(self.ws, &base, &reviewer, sources, closed, unread)?
            }
        };
        let before = Tracked::weigh_all(self.ws, &reviewer, before, self.threshold)?;
        let by_id: FxHashMap<_, _> =
            before.iter().flat_map(|it| it.ids().map(move |id| (id, it))).collect();
        let versions = threads.iter().map(|it| {
            it.ids()
                .filter_map(|id| by_id.get(&id).copied())
                .filter(|then| it.thread.names_missing_file() || !then.thread.names_missing_file())
                .max_by_key(|it| (it.weight.state.is_active(), it.thread.severity))
        });
        let mut versions = versions.collect_vec();

        let code = SnapshotCode::between(self.ws, self.base.tree, self.head.tree)?;
        let mut lines = WrittenLines::new(&code);
        if kind == ReviewerKind::Exhaustive {
            add_unlinked_versions(&mut versions, threads, &before, &lines);
        }
        // A thread that still has the very claim of the base, excerpt and all, is on the same code.
        let is_as_before = |now: &Thread, then: &Thread| {
            (&now.text, now.code_hash, now.path()) == (&then.text, then.code_hash, then.path())
        };
        let written = threads.iter().zip(&versions).map(|(it, then)| {
            !then.is_some_and(|then| is_as_before(&it.thread, &then.thread))
                && lines.include(&it.thread)
        });
        let written = written.collect_vec();
        // Only a finding on a line that the change wrote can be a new defect that passes for an old one.
        let doubtful = (0..threads.len())
            .filter_map(|at| Some((at, &versions[at].filter(|_| written[at])?.thread)));
        let doubtful = doubtful
            .filter(|&(at, then)| {
                then.seen != threads[at].thread.seen && !threads[at].thread.is_resolved()
            })
            .collect_vec();
        let pairs = doubtful.iter().map(|&(at, then)| (then, &threads[at].thread)).collect_vec();
        let strayed = doubtful
            .iter()
            .zip(lines.were_followed(&pairs, kind))
            .filter(|(_, is_followed)| !is_followed);
        let strayed: FxHashSet<usize> = strayed.map(|((at, _), _)| *at).collect();
        code.was_readable()?;

        let joined = (0..threads.len())
            .filter(|&at| {
                versions[at].is_some() && threads[at].ids().any(|id| !by_id.contains_key(&id))
            })
            .collect_vec();
        let links =
            links_by_hand(self.ws, &joined.iter().map(|&at| &threads[at].thread).collect_vec())?;
        let links: FxHashMap<_, _> = joined
            .into_iter()
            .zip(links)
            .filter_map(|(at, it)| Some((at, it?.actor.role)))
            .collect();
        let can_run = self.can_run(&reviewer, run)?;

        for (at, tracked) in threads.iter_mut().enumerate() {
            let is_gap = |run: &Run| {
                run.coverage.gaps.iter().any(|gap| {
                    gap.path
                        .as_ref()
                        .zip(tracked.thread.path())
                        .is_some_and(|(gap, path)| path.is_within(gap))
                })
            };
            let was_unreadable = measured.as_ref().is_some_and(is_gap);
            let at_base = match versions[at] {
                Some(then) => AtBase::Present {
                    then: facts(then),
                    was_set_aside: self.was_set_aside(then),
                    is_followed: !strayed.contains(&at),
                    linked_by: links.get(&at).copied(),
                },
                None if was_unreadable => AtBase::CannotTell,
                None if measured.is_some() => AtBase::NotReported,
                None if can_run => AtBase::NotYetRun,
                None => AtBase::CannotTell,
            };
            let inherited = tracked.thread.inherited || was_unreadable;
            tracked.origin = origin(
                Question { now: facts(tracked), inherited, is_written: written[at], at_base },
                self.threshold,
            );
        }
        Ok(())
    }

    /// A run of the same setup on the whole of the base.
    fn measurement(&self, reviewer: &ReviewerName, at_head: &Run) -> Result<Option<Run>> {
        if at_head.reviewer_kind == ReviewerKind::Sampled {
            return Ok(None);
        }
        let runs = super::covering_runs::runs_at_tree(
            self.ws,
            &self.ws.names()?.all_of(reviewer),
            self.base.tree,
        )?;
        Ok(runs
            .into_iter()
            .filter(|it| it.lists_whole_tree() && it.has_setup_of(at_head))
            .min_by_key(|it| it.coverage.gaps.len()))
    }

    /// Whether a run at the base is still to be had. It is not if one has failed there.
    fn can_run(&self, reviewer: &ReviewerName, run: Option<&Run>) -> Result<bool> {
        let is_ours = |run: &Run| {
            run.reviewer_kind == ReviewerKind::Exhaustive && run.trigger != Trigger::Import
        };
        let Some(run) = run.filter(|run| is_ours(run)) else { return Ok(false) };
        let at_base = self.ws.ledger()?.distinct_runs_at_tree(reviewer, self.base.tree)?;
        let has_failed = at_base.iter().any(|it| {
            it.scope.base.is_none()
                && it.has_setup_of(run)
                && !matches!(it.ending, Ending::Cancelled { .. } | Ending::Lost)
        });
        Ok(!has_failed && self.ws.settings()?.all().any(|it| it.name == *reviewer))
    }

    /// The one judgment that holds a reviewer's list at the base, if there is such a one.
    pub fn judgment_at_base(
        &self,
        reviewer: &ReviewerName,
        run: Option<&Run>,
    ) -> Result<Option<RecordId>> {
        let measured = run.map(|run| self.measurement(reviewer, run)).transpose()?.flatten();
        Ok(match self.list_at_base(reviewer, measured.as_ref())? {
            BaseList::Measured(judgment) => Some(judgment),
            BaseList::From(sources) => {
                sole_source(&sources, Access::Read).map(|it| it.earlier.judgment.id)
            }
        })
    }

    fn list_at_base(&self, reviewer: &ReviewerName, measured: Option<&Run>) -> Result<BaseList> {
        let ws = self.ws;
        let all = match self.at_base.get() {
            Some(all) => all,
            None => predecessors(ws, &Change::nameless(self.base))
                .map(|all| self.at_base.get_or_init(|| all))?,
        };
        let sources = rank(ws, all.get(reviewer).cloned().unwrap_or_default(), self.base)?;
        // The latest run at the base may be by another version of the linter.
        let latest = sources.first().and_then(|it| it.run.as_ref());
        let overruled = measured.filter(|run| {
            !latest.is_some_and(|it| it.scope.head.tree == self.base.tree && it.has_setup_of(*run))
        });
        Ok(match overruled.map(|run| judgment_of(ws, run.id)).transpose()?.flatten() {
            Some(judgment) => BaseList::Measured(judgment.id),
            None => BaseList::From(sources),
        })
    }

    fn was_set_aside(&self, Tracked { thread, decisions, superseded, .. }: &Tracked) -> bool {
        decisions
            .iter()
            .chain(superseded)
            .any(|it| sets_aside(it, self.threshold) && it.code_hash == thread.code_hash)
    }
}

/// The two ends may have been reviewed apart, in two clones or the base last, and so share no ids.
fn add_unlinked_versions<'t>(
    versions: &mut [Option<&'t Tracked>],
    threads: &[Tracked],
    before: &'t [Tracked],
    lines: &WrittenLines,
) {
    let now = (0..threads.len())
        .filter(|&at| versions[at].is_none() && !threads[at].thread.is_resolved())
        .collect_vec();
    if now.is_empty() {
        return;
    }
    // A resolved thread may be back under another id, which can then take its version at the base.
    let live = versions.iter().zip(threads).filter(|(_, now)| !now.thread.is_resolved());
    let taken: FxHashSet<_> = live.filter_map(|(then, _)| Some((*then)?.id)).collect();
    let then = before
        .iter()
        .filter(|it| !taken.contains(&it.id) && !it.thread.is_resolved())
        .filter(|it| !it.thread.names_missing_file())
        .collect_vec();
    let at_head = now.iter().map(|&at| &threads[at].thread).collect_vec();
    for (old, new) in lines.same_findings(&then.iter().map(|it| &it.thread).collect_vec(), &at_head)
    {
        versions[now[new]] = Some(then[old]);
    }
}

fn facts(Tracked { thread, weight, .. }: &Tracked) -> ThreadFacts {
    ThreadFacts {
        state: weight.state,
        severity: thread.severity,
        code_hash: thread.code_hash,
        returns: thread.returns,
    }
}

/// For each thread, the `link` in its history: an agent's if there is one.
pub fn links_by_hand(ws: &Workspace, threads: &[&Thread]) -> Result<Vec<Option<Correction>>> {
    let ledger = ws.ledger()?;
    if threads.is_empty() || !ledger.has_corrections()? {
        return Ok(vec![None; threads.len()]);
    }
    let link_in = |history: crate::ledger::ThreadHistory| {
        let mut links = Vec::new();
        for (judgment, _) in history {
            if let Cause::Correction(id) = judgment.cause {
                links.extend(ledger.correction(id)?.filter(|it| it.link_to.is_some()));
            }
        }
        Ok(links.into_iter().max_by_key(|link| link.actor.role))
    };
    ledger.history(threads)?.into_iter().map(link_in).collect()
}
