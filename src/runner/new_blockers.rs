//! The blockers that reviews have found on a branch, kept for its next commit to mention.
//!
//! The worker works them out, so a commit that has none to mention only reads one small file.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::files::{self, Durability};
use super::queue::Queue;
use crate::history::change::Selector;
use crate::history::{self, Closed, ThreadList, Tracked};
use crate::model::{Change, ListedThread, ReviewerName, ShortHash, ThreadId};
use crate::repo::Repo;
use crate::rules::gate::blocks;
use crate::workspace::Workspace;

#[derive(Default, Serialize, Deserialize)]
struct Mentions {
    due: BTreeSet<ThreadId>,
    made: BTreeSet<ThreadId>,
}

/// Notes what a reviewer has against a change, now that its run is recorded.
pub fn note_blockers(ws: &Workspace, change: &Change, reviewer: &ReviewerName) -> Result<()> {
    let found = blockers(ws, change, Some(reviewer))?;
    if found.is_empty() {
        return Ok(());
    }
    edit(&ws.repo, change.name.as_deref(), |Mentions { due, made }| {
        due.extend(found.iter().map(|it| it.id).filter(|id| !made.contains(id)));
    })
}

/// Those that have not been mentioned and still block, the worst first.
pub fn take_new_blockers(ws: &Workspace) -> Result<Vec<ListedThread>> {
    let branch = ws.repo.branch()?;
    let Mentions { due, .. } = files::read(&path(&ws.repo, branch.as_deref())).unwrap_or_default();
    if due.is_empty() {
        return Ok(Vec::new());
    }
    let Some(change) = Selector::default().find(ws)? else { return Ok(Vec::new()) };
    let mut standing = blockers(ws, &change, None)?;
    edit(&ws.repo, branch.as_deref(), |mentions| {
        mentions.due.retain(|id| !due.contains(id));
        // One that has gone is forgotten, so it is news again if it comes back.
        let known = standing.iter().flat_map(Tracked::ids);
        mentions.made = known.filter(|id| due.contains(id) || mentions.made.contains(id)).collect();
    })?;
    standing.retain(|it| it.ids().any(|id| due.contains(&id)));
    history::list(ws, &mut standing)
}

fn blockers(ws: &Workspace, change: &Change, only: Option<&ReviewerName>) -> Result<Vec<Tracked>> {
    let threshold = ws.settings()?.fail_on;
    let list = ThreadList::of(ws, change)?;
    let (mut threads, _) = list.load_own(list.reviewers(only)?, Closed::None)?;
    threads.retain(|it| blocks(it.origin, it.weight.state, it.thread.severity, threshold));
    Ok(threads)
}

/// A damaged file costs one mention too many or too few, so it is simply replaced.
fn edit(repo: &Repo, branch: Option<&str>, change: impl FnOnce(&mut Mentions)) -> Result<()> {
    let (queue, path) = (Queue::of(repo), path(repo, branch));
    let _guard = queue.lock()?;
    let mut mentions = files::read(&path).unwrap_or_default();
    change(&mut mentions);
    files::write(&path, &mentions, Durability::Cached)?;
    // `hooks/post-commit` looks for this file. No branch has two dots in its name.
    let Some(branch) = branch.filter(|it| !it.contains("..")) else { return Ok(()) };
    let flag = repo.state_dir().join(format!("mentions/refs/heads/{branch}..due"));
    Ok(if mentions.due.is_empty() {
        files::remove(&flag)
    } else {
        files::open_lock(&flag).map(drop)
    }?)
}

fn path(repo: &Repo, branch: Option<&str>) -> PathBuf {
    let name = ShortHash::of([branch.unwrap_or_default()]);
    repo.state_dir().join("mentions").join(format!("{name}.json"))
}
