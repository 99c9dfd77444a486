//! Giving a reviewer the default branch's copy of each file that configures it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::linters::files_of;
use super::project::Files;
use super::{ReviewJob, loads};
use crate::model::{Gap, Key, Program, RepoPath, Reviewer, TreeId};
use crate::repo::{FileChange, FileMode, Repo};

const UNDECIDED: &str = "the reviewer may load it, and got the default branch's copy; \
    list it in `trusted-files`, with a leading ! if it is code to review";

/// A checkout, once it has those copies.
pub(super) struct Restored {
    pub files: Files,
    /// The changed files that were only inferred to be part of the reviewer. They may as well be
    /// code that it examines, and then it has not seen the change.
    pub gaps: Vec<Gap>,
}

/// Restores the files and folders that the reviewer has `loaded`, and each differing file for which
/// `is_settings` holds. `may_be_code` tells the files that the reviewer might examine.
pub(super) fn restore(
    job: &ReviewJob,
    loaded: &BTreeSet<RepoPath>,
    is_settings: impl Fn(&FileChange) -> Result<bool>,
    may_be_code: impl Fn(&RepoPath) -> bool,
) -> Result<Restored> {
    let (repo, reviewer, scope) = (job.repo, job.reviewer, job.request.scope);
    require_script(repo, reviewer, scope.head.tree)?;
    let mut files = files_of(repo, scope.head.tree)?;
    let is_loaded = |path: &RepoPath| {
        path.folders_and_self().any(|it| loaded.contains(&it.into()))
            && reviewer.trusts(path) != Some(false)
    };
    let (mut differing, mut inferred) = (Vec::new(), Vec::new());
    for file in
        repo.changes(Some(scope.head.tree), reviewer.trusted_tree.unwrap_or(scope.head.tree))?
    {
        if !is_settings(&file)? {
            if !is_loaded(&file.path) {
                continue;
            }
            inferred.push(file.path.clone());
        }
        files.remove(&file.path);
        files.extend(file.after.map(|entry| (file.path.clone(), entry)));
        differing.push(file);
    }
    repo.put_changes(job.request.checkout, &differing)?;

    let changed: BTreeSet<_> = job.request.changes.iter().map(|it| &it.path).collect();
    // The scope of a whole tree includes the files that it lacks.
    let is_in_scope = |path: &RepoPath| scope.base.is_none() || changed.contains(path);
    let undecided = inferred.into_iter().filter(|path| {
        is_in_scope(path)
            && reviewer.wants(path)
            && may_be_code(path)
            && reviewer.trusts(path).is_none()
    });
    let gaps = undecided.map(|path| Gap { path: Some(path), why: UNDECIDED.into() }).collect();
    Ok(Restored { files, gaps })
}

pub(super) fn loaded_by_command(repo: &Repo, reviewer: &Reviewer) -> Result<BTreeSet<RepoPath>> {
    let Some(tree) = reviewer.trusted_tree else { return Ok(BTreeSet::new()) };
    let loaded =
        loads::of_reviewer(reviewer, Vec::new(), &BTreeMap::new(), |path| read(repo, tree, path))?;
    whole_submodules(repo, tree, loaded)
}

/// Puts its submodule in the place of each file that lies in one.
pub(super) fn whole_submodules(
    repo: &Repo,
    tree: TreeId,
    paths: BTreeSet<RepoPath>,
) -> Result<BTreeSet<RepoPath>> {
    let whole = |path: RepoPath| {
        for part in path.folders_and_self().map(RepoPath::from) {
            if repo.entry_at(tree, &part)?.is_some_and(|it| it.mode == FileMode::Submodule) {
                return Ok(part);
            }
        }
        Ok(path)
    };
    paths.into_iter().map(whole).collect()
}

/// A hash of the default branch's files that a command loads, if it loads any.
pub fn code(repo: &Repo, reviewer: &Reviewer) -> Result<Option<Key>> {
    let (Program::Command { .. }, Some(tree)) = (&reviewer.program, reviewer.trusted_tree) else {
        return Ok(None);
    };
    let mut ids = BTreeMap::new();
    for path in loaded_by_command(repo, reviewer)? {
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
    let Some(script) = reviewer.script() else { return Ok(()) };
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
