//! The threads that a reviewer is given with a change.

use anyhow::Result;
use itertools::Itertools;

use crate::history::{self, Access, Closed, ThreadList, ThreadSet};
use crate::model::{
    Change, ListedThread, Program, RepoPath, Reviewer, ReviewerKind, State, Thread, ThreadId,
};
use crate::reconcile;
use crate::workspace::Workspace;

#[derive(Default)]
pub struct ShownThreads {
    /// Those that want a verdict.
    pub open: Vec<ListedThread>,
    pub decided: Vec<ListedThread>,
}

impl ShownThreads {
    pub fn of(ws: &Workspace, change: &Change, reviewer: &Reviewer) -> Result<Self> {
        if matches!(reviewer.program, Program::Builtin | Program::Linter(_)) {
            return Ok(Self::default());
        }
        let mut threads = ThreadList::of(ws, change)?.load(Some(&reviewer.name), Closed::None)?;
        let (mut open, decided): (Vec<_>, Vec<_>) =
            history::list(ws, &mut threads)?.into_iter().partition(|it| it.state.is_active());
        // An edit contests a dismissal, and without a verdict even a fix would.
        let dismissed = decided.iter().filter(|it| it.state == State::Dismissed).collect_vec();
        if reviewer.kind == ReviewerKind::Sampled && !dismissed.is_empty() {
            let edited = edited(ws, change, reviewer)?;
            open.extend(dismissed.into_iter().filter(|it| edited.contains(&it.thread)).cloned());
        }
        Ok(Self { open, decided })
    }

    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.open.iter().chain(&self.decided).filter_map(|it| it.path.as_ref()).unique()
    }
}

fn edited(ws: &Workspace, change: &Change, reviewer: &Reviewer) -> Result<Vec<ThreadId>> {
    let set = ThreadSet::at(ws, change, &reviewer.name, Closed::None, Access::Read)?;
    let live = set.threads.iter().filter(|it| !it.is_resolved()).collect_vec();
    let edited = reconcile::edited(&live, &set.code).into_iter().flat_map(Thread::ids).collect();
    set.code.was_readable()?;
    Ok(edited)
}
