//! Giving a reviewer the default branch's copy of each file that configures it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::{ReviewJob, loads};
use crate::model::{Gap, Key, Program, RepoPath, Reviewer, TreeId};
use crate::repo::Repo;

const UNDECIDED: &str = "the reviewer may load it, and got the default branch's copy; \
    list it in `trusted-files`, with a leading ! if it is code to review";

/// What was put in a checkout.
#[derive(Default)]
pub(super) struct Restored {
    /// All that the reviewer loads, whether it differed or not.
    loaded: BTreeSet<RepoPath>,
    /// The changed files that were only inferred to be part of the reviewer. They may as well be
    /// code that it examines, and then it has not seen the change.
    pub gaps: Vec<Gap>,
}

impl Restored {
    /// Whether the reviewer loads this file, or a folder that holds it.
    pub fn holds(&self, path: &RepoPath) -> bool {
        path.folders_and_self().any(|it| self.loaded.contains(&it.into()))
    }
}

/// Restores what the reviewer loads, and each file for which `is_settings` holds. `settings` names
/// those of them that may load others.
pub(super) fn restore(
    job: &ReviewJob,
    is_settings: impl Fn(&RepoPath) -> bool,
    settings: Vec<RepoPath>,
) -> Result<Restored> {
    let (repo, reviewer, scope) = (job.repo, job.reviewer, job.request.scope);
    require_script(repo, reviewer, scope.head.tree)?;
    let Some(trusted) = reviewer.trusted_tree else { return Ok(Restored::default()) };
    let loaded = loads::of_reviewer(reviewer, settings, |path| read(repo, trusted, path))?;
    let mut restored = Restored { loaded, gaps: Vec::new() };
    if restored.loaded.is_empty() {
        return Ok(restored);
    }
    let is_loaded = |path: &RepoPath| restored.holds(path) && reviewer.trusts(path) != Some(false);
    let mut differing = repo.changes(Some(scope.head.tree), trusted)?;
    differing.retain(|file| is_settings(&file.path) || is_loaded(&file.path));
    repo.put_changes(job.request.checkout, &differing)?;

    let changed: BTreeSet<_> = job.request.changes.iter().map(|it| &it.path).collect();
    // The scope of a whole tree includes the files that it lacks.
    let is_in_scope = |path: &RepoPath| scope.base.is_none() || changed.contains(path);
    let undecided = differing.iter().map(|file| &file.path).filter(|path| {
        is_in_scope(path)
            && reviewer.wants(path)
            && !is_settings(path)
            && reviewer.trusts(path).is_none()
    });
    let gaps = undecided.map(|path| Gap { path: Some(path.clone()), why: UNDECIDED.into() });
    restored.gaps = gaps.collect();
    Ok(restored)
}

/// A hash of the default branch's files that a command loads, if it loads any.
pub fn code(repo: &Repo, reviewer: &Reviewer) -> Result<Option<Key>> {
    let (Program::Command { .. }, Some(tree)) = (&reviewer.program, reviewer.trusted_tree) else {
        return Ok(None);
    };
    let mut ids = BTreeMap::new();
    for path in loads::of_reviewer(reviewer, Vec::new(), |path| read(repo, tree, path))? {
        let Some(id) = repo.id_at(tree, &path)? else { continue };
        if reviewer.trusts(&path).is_some() || repo.entry_at(tree, &path)?.is_some() {
            ids.insert(path, id);
            continue;
        }
        // A script's folder, less what the settings call code to review.
        let files = repo.changes(None, TreeId(id))?.into_iter();
        let files = files.filter_map(|it| {
            Some((RepoPath::joined(path.as_str(), it.path.as_str())?, it.after?.blob.0))
        });
        ids.extend(files.filter(|(path, _)| reviewer.trusts(path) != Some(false)));
    }
    Ok((!ids.is_empty()).then(|| Key::of(ids.iter().map(|(path, id)| format!("{id} {path}")))))
}

fn require_script(repo: &Repo, reviewer: &Reviewer, head: TreeId) -> Result<()> {
    let Some(script) = reviewer.program.script() else { return Ok(()) };
    let trusted = reviewer.trusted_tree.map(|tree| repo.entry_at(tree, &script)).transpose()?;
    ensure!(
        trusted.flatten().is_some() || repo.entry_at(head, &script)?.is_none(),
        "its script {script} is not on the default branch: merge it, or name it by its full path"
    );
    Ok(())
}

pub(super) fn read(repo: &Repo, tree: TreeId, path: &RepoPath) -> Result<Option<Vec<u8>>> {
    repo.blob_at(tree, path)?.map(|blob| repo.blob(blob)).transpose()
}
