//! Tells each thread which other reviewers' threads are about the same defect.
//!
//! The files that the change has threads in are grouped apart from all others. So `status` and
//! `check` need not read a long backlog, and still show the same groups as `findings`.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Tracked, Unread};
use crate::model::{Agreement, RepoPath, ReviewerKind, ThreadId};
use crate::reconcile::{ReviewerThreads, same_defects};
use crate::workspace::Workspace;

/// The longest backlog that a command about the change groups.
pub(super) const MOST_GROUPED: usize = 1000;

/// Groups the threads in the files that the change has threads in.
pub(super) fn group_own_files(ws: &Workspace, threads: &mut [Tracked]) -> Result<()> {
    let (own_files, _) = split(threads);
    group(ws, threads, own_files)
}

/// Groups the rest of a list that `ThreadList` has loaded, if any of that is wanted.
pub fn group_backlog(
    ws: &Workspace,
    threads: &mut [Tracked],
    is_wanted: impl Fn(&Tracked) -> bool,
) -> Result<()> {
    let (_, rest) = split(threads);
    if rest.iter().any(|&at| is_wanted(&threads[at])) { group(ws, threads, rest) } else { Ok(()) }
}

/// How many defects among some active threads are not the change's. `None` if several reviewers
/// have so many threads that grouping them would slow down a command about the change.
pub fn count_backlog(
    ws: &Workspace,
    threads: &mut [Tracked],
    unread: &Unread,
) -> Result<Option<usize>> {
    let backlog = threads.iter().filter(|it| !it.is_own()).count() + unread.total().active;
    if backlog == 0 || threads.iter().map(|it| &it.reviewer).chain(unread.reviewers()).all_equal() {
        return Ok(Some(backlog));
    }
    if backlog > MOST_GROUPED {
        return Ok(None);
    }
    let (own_files, rest) = split(threads);
    group(ws, threads, own_files)?;
    group(ws, threads, rest)?;
    Ok(Some(count_defects(&*threads) - count_defects(threads.iter().filter(|it| it.is_own()))))
}

/// Groups threads that were loaded reviewer by reviewer, or that are no longer active.
pub fn group_all(ws: &Workspace, threads: &mut [Tracked]) -> Result<()> {
    group(ws, threads, (0..threads.len()).collect())
}

/// The threads of reviewers that agree count once.
pub fn count_defects<'a>(threads: impl IntoIterator<Item = &'a Tracked>) -> usize {
    let mut covered = FxHashSet::default();
    threads.into_iter().filter(|it| it.is_first_of_group(&mut covered)).count()
}

impl Tracked {
    /// `covered` gathers the other members of the groups that have been met.
    pub fn is_first_of_group(&self, covered: &mut FxHashSet<ThreadId>) -> bool {
        covered.extend(self.agreeing.iter().map(|it| it.thread));
        !covered.contains(&self.id)
    }
}

/// The positions of the active threads in the change's files, and of those in other files.
fn split(threads: &[Tracked]) -> (Vec<usize>, Vec<usize>) {
    if threads.iter().map(|it| &it.reviewer).all_equal() {
        return Default::default();
    }
    let active = || threads.iter().positions(|it| it.weight.state.is_active());
    let own = active().filter(|&at| threads[at].is_own());
    let files: FxHashSet<Option<&RepoPath>> = own.map(|at| threads[at].thread.path()).collect();
    active().partition(|&at| files.contains(&threads[at].thread.path()))
}

fn group(ws: &Workspace, threads: &mut [Tracked], positions: Vec<usize>) -> Result<()> {
    let by_reviewer = positions.into_iter().into_group_map_by(|&at| &threads[at].reviewer);
    let by_reviewer = by_reviewer.into_iter().sorted().map(|(_, it)| it).collect_vec();
    if by_reviewer.len() < 2 {
        return Ok(());
    }
    let list = |positions: &Vec<usize>| {
        let threads = positions.iter().map(|&at| &threads[at].thread).collect_vec();
        let run = ws.ledger()?.run(threads[0].seen.run)?;
        let kind = run.map_or(ReviewerKind::Sampled, |run| run.reviewer_kind);
        anyhow::Ok(ReviewerThreads { kind, threads })
    };
    let lists: Vec<_> = by_reviewer.iter().map(list).try_collect()?;
    for group in same_defects(&lists) {
        let members = group.into_iter().map(|(list, at)| by_reviewer[list][at]);
        let members = members.sorted_by(|&a, &b| threads[a].by_urgency(&threads[b])).collect_vec();
        for &at in &members {
            let others = members.iter().filter(|&&other| other != at);
            threads[at].agreeing = others.map(|&other| agreement(&threads[other])).collect();
        }
    }
    Ok(())
}

fn agreement(Tracked { reviewer, id, thread, .. }: &Tracked) -> Agreement {
    Agreement {
        thread: *id,
        run: thread.seen.run,
        finding: thread.seen.finding,
        reviewer: reviewer.clone(),
        severity: thread.severity,
        title: thread.text.claim().title.clone(),
        line: thread.line(),
    }
}
