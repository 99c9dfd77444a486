//! A new run, and the keys by which later requests will find it.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use super::lines::line_between;
use crate::model::{
    Ending, Key, Keys, ReviewerKind, ReviewerName, Run, RunId, Scope, Snapshot, Trigger,
};
use crate::repo::{FileChange, Repo};
use crate::rules::runs::{Line, burst_key};
use crate::runner::Order;
use crate::workspace::Workspace;

/// A longer run stores no keys for its single commits.
const KEYED_COMMITS: usize = 100;

/// A run with its id, paths, keys and start time. It counts as lost until it is given an ending.
pub fn new_run(
    ws: &Workspace,
    reviewer: &ReviewerName,
    kind: ReviewerKind,
    policy: Key,
    mut scope: Scope,
    trigger: Trigger,
) -> Result<Run> {
    let repo = &ws.repo;
    let changes = scope.base.map(|base| changes_between(repo, base, scope.head)).transpose()?;
    let diff = changes.as_deref().map_or_else(|| Key::of([scope.head.tree]), Repo::diff_key);
    let changes = changes.unwrap_or_default();
    scope.paths = changes.iter().map(|change| change.path.clone()).collect();
    let mut keys = Keys::new(policy, scope.head.tree, diff);
    keys.commits = line_of(repo, &scope).steps.len().try_into()?;
    if kind == ReviewerKind::Sampled {
        keys.changes = change_keys(repo, &changes)?;
    }
    let mut nonce = [0; 16];
    getrandom::fill(&mut nonce).map_err(|error| anyhow::anyhow!("no random numbers: {error}"))?;
    let request =
        [reviewer.as_str().as_bytes(), keys.snapshot.as_ref(), keys.diff.as_ref(), &nonce];
    Ok(Run {
        id: RunId::of(request),
        reviewer: reviewer.clone(),
        reviewer_kind: kind,
        trigger,
        scope,
        keys,
        ending: Ending::Lost,
        tool: None,
        settings: None,
        started: Timestamp::now(),
        milliseconds: 0,
        usage: Default::default(),
        findings: 0,
        coverage: Default::default(),
    })
}

/// The run that carries out an order from `base`.
pub fn ordered_run(ws: &Workspace, order: &Order, base: Option<Snapshot>) -> Result<Run> {
    let Order { reviewer, head, change, trigger, .. } = order;
    let scope = Scope { base, change: change.clone(), head: *head, paths: Vec::new() };
    let run = new_run(ws, &reviewer.name, reviewer.kind, reviewer.policy(), scope, *trigger)?;
    Ok(Run { settings: Some(reviewer.source.clone()), ..run })
}

/// The commits of a scope, or one step if the graph does not connect its ends.
pub fn line_of(repo: &Repo, scope: &Scope) -> Line {
    let base = scope.base.filter(|_| !scope.head.dirty);
    let line = base.and_then(|base| line_between(repo, base.commit, scope.head.commit).ok());
    line.unwrap_or_else(|| Line::direct(scope.base, scope.head))
}

/// Lets a run of several commits be found from them, after a rebase or a cherry-pick. A commit
/// counts alone only if the reviewer sees all of it: no later one in the run rewrites its lines.
pub fn add_commit_keys(repo: &Repo, run: &mut Run) -> Result<()> {
    let line = line_of(repo, &run.scope);
    let Some(base) = run.scope.base else { return Ok(()) };
    let is_plain = line.steps.iter().all(|step| step.upstream.is_none());
    let is_keyed = (2..=KEYED_COMMITS).contains(&line.steps.len());
    if run.reviewer_kind != ReviewerKind::Sampled || !is_plain || !is_keyed {
        return Ok(());
    }
    let seen = repo.edit_marks(&changes_between(repo, base, run.scope.head)?)?.into_iter().counts();
    let snapshots = [base].into_iter().chain(line.steps.iter().map(|step| step.snapshot));
    for (before, after) in snapshots.tuple_windows() {
        let changes = changes_between(repo, before, after)?;
        if before == base {
            run.keys.changes.push(burst_key(repo.patch_key(&changes)?));
        }
        let edits = repo.edit_marks(&changes)?.into_iter().counts();
        if edits.iter().all(|(mark, count)| seen.get(mark) >= Some(count)) {
            run.keys.changes.extend(change_keys(repo, &changes)?);
        }
    }
    Ok(())
}

pub fn changes_between(repo: &Repo, base: Snapshot, head: Snapshot) -> Result<Vec<FileChange>> {
    repo.changes(Some(base.tree), head.tree)
}

/// The diff key, and the patch key if that is another. An empty change has none.
pub fn change_keys(repo: &Repo, changes: &[FileChange]) -> Result<Vec<Key>> {
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    Ok([Repo::diff_key(changes), repo.patch_key(changes)?].into_iter().dedup().collect())
}
