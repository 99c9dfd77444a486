//! Giving a reviewer the default branch's copy of each file that configures it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::linters::files_of;
use super::project::Files;
use super::{ReviewJob, loads};
use crate::model::{Gap, Key, Program, RepoPath, Reviewer, TreeId};
use crate::platform;
use crate::repo::{FileChange, FileMode, Repo};

const UNDECIDED: &str = "the reviewer may load it, and got the default branch's copy; \
    list it in `trusted-files`, with a leading ! if it is code to review";
const SAME_NAME: &str =
    "another path differs from it only in case, and this system holds one of the two";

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
    // Where the file system ignores case, `Tools/lint.sh` takes the place of `tools/lint.sh`.
    let loaded: BTreeSet<_> = loaded.iter().map(in_lower_case).collect();
    let is_loaded = |path: &RepoPath| {
        in_lower_case(path).folders_and_self().any(|it| loaded.contains(&it.into()))
            && reviewer.trusts(path) != Some(false)
    };
    let is_settings = |file: &FileChange| {
        let path = in_lower_case(&file.path);
        let may_stand_in = platform::IGNORES_CASE && path != file.path;
        anyhow::Ok(
            is_settings(file)? || may_stand_in && is_settings(&FileChange { path, ..*file })?,
        )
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
    let mut gaps: Vec<_> =
        undecided.map(|path| Gap { path: Some(path), why: UNDECIDED.into() }).collect();
    if platform::IGNORES_CASE {
        let hidden = differing_only_in_case(files.keys()).into_iter();
        let hidden = hidden.filter(|it| is_in_scope(it) && reviewer.wants(it) && may_be_code(it));
        gaps.extend(hidden.map(|path| Gap { path: Some(path.clone()), why: SAME_NAME.into() }));
    }
    Ok(Restored { files, gaps })
}

fn in_lower_case(path: &RepoPath) -> RepoPath {
    path.as_str().to_lowercase().as_str().into()
}

fn differing_only_in_case<'a>(paths: impl Iterator<Item = &'a RepoPath>) -> Vec<&'a RepoPath> {
    let alike = paths.into_group_map_by(|path| in_lower_case(path)).into_values();
    alike.filter(|paths| paths.len() > 1).flatten().sorted().collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_collide_by_the_case_of_a_name_or_a_folder() {
        let paths = ["a/x.py", "A/x.py", "A/y.py", "É.py", "é.py", "b.py"].map(RepoPath::from);
        let found = differing_only_in_case(paths.iter());
        assert!(found.iter().map(|it| it.as_str()).eq(["A/x.py", "a/x.py", "É.py", "é.py"]));
    }
}
