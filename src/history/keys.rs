//! A new run, and the keys by which later requests will find it.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use super::commits::line_between;
use crate::model::{Key, Keys, ReviewerKind, ReviewerName, Run, RunId, Scope, Snapshot, Trigger};
use crate::repo::{FileChange, Repo};
use crate::rules::schedule::{Line, burst_key};
use crate::workspace::Workspace;

/// A run with its id, paths, keys and start time.
pub fn new_run(
    ws: &Workspace,
    reviewer: &ReviewerName,
    kind: ReviewerKind,
    policy: Key,
    mut scope: Scope,
    trigger: Trigger,
) -> Result<Run<()>> {
    let repo = &ws.repo;
    let changes = scope.base.map(|base| changes_between(repo, base, scope.head)).transpose()?;
    let diff = changes.as_deref().map_or_else(|| Key::of([scope.head.tree]), Repo::diff_key);
    let changes = changes.unwrap_or_default();
    scope.paths = changes.iter().map(|change| change.path.clone()).collect();
    let mut keys = Keys::new(policy, scope.head.tree, diff);
    let line = line_of(repo, &scope);
    keys.commits = line.steps.len().try_into()?;
    if kind == ReviewerKind::Sampled {
        keys.changes = change_keys(repo, &changes)?;
        // Commits that are reviewed together are covered only together, and are found from the first.
        if let (Some(floor), [first, _, ..]) = (line.floor, &line.steps[..]) {
            keys.changes.push(burst_key(repo.patch_key(&changes_between(
                repo,
                floor,
                first.snapshot,
            )?)?));
        }
    }
    let nonce = random_id()?;
    let request =
        [reviewer.as_str().as_bytes(), keys.snapshot.as_ref(), keys.diff.as_ref(), nonce.as_ref()];
    Ok(Run {
        id: RunId::of(request),
        reviewer: reviewer.clone(),
        reviewer_kind: kind,
        trigger,
        scope,
        keys,
        ending: (),
        tool: None,
        settings: None,
        started: Timestamp::now(),
        milliseconds: 0,
        usage: Default::default(),
        findings: 0,
        suppressed: 0,
        coverage: Default::default(),
    })
}

pub fn random_id() -> Result<RunId> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| anyhow::anyhow!("no random numbers: {error}"))?;
    Ok(RunId::of([bytes]))
}

/// The commits of a scope, or one step if the graph does not connect its ends.
pub fn line_of(repo: &Repo, scope: &Scope) -> Line {
    let base = scope.base.filter(|_| !scope.head.dirty);
    let line = base.and_then(|base| line_between(repo, base.commit, scope.head.commit).ok());
    line.unwrap_or_else(|| Line::direct(scope.base, scope.head))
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
