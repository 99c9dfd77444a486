//! A linter's settings in one tree, and the folders that it runs in.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use etcetera::BaseStrategy;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::super::project::Files;
use super::super::{loads, trusted};
use crate::model::{
    Linter, RepoPath, Reviewer, RunsIn, ShortHash, TreeId, folder_of_match, settings_text,
};
use crate::repo::{FileChange, FileEntry, FileMode, Repo};

/// Folders whose settings are for other code, or whose projects are not ours to check.
const NO_PROJECTS: &str = "__fixtures__ config fixtures linters node_modules template templates \
    testdata third_party vendor";

/// What a tree holds for one linter.
#[derive(Clone, Serialize, Deserialize)]
pub struct LinterSettings {
    tree: TreeId,
    /// The folders whose settings show that the project uses the linter.
    pub configured: Vec<RepoPath>,
    pub folders: Vec<RepoPath>,
    /// The other files and folders that its settings name.
    pub loaded: BTreeSet<RepoPath>,
    /// Those of them that are workspace packages made to hold settings.
    pub packages: Vec<RepoPath>,
    /// The files outside the repository that they name.
    outside: Vec<String>,
    pub hash: ShortHash,
}

impl LinterSettings {
    /// It looks at every file's name, so it is kept until the default branch changes what it saw.
    pub fn of(repo: &Repo, reviewer: &Reviewer, linter: &Linter, tree: TreeId) -> Result<Self> {
        let state = format!("{linter:?} {}", reviewer.policy());
        let memo = repo.named_memo(&format!("settings {}", reviewer.name), state);
        let kept = memo.get::<Self>().filter(|it| repo.has_tree(it.tree));
        let found = match kept {
            Some(kept) if kept.tree == tree => return Ok(kept),
            Some(kept)
                if !repo
                    .changes(Some(kept.tree), tree)?
                    .iter()
                    .any(|it| kept.may_differ_after(linter, it)) =>
            {
                Self { tree, ..kept }
            }
            _ => Self::read(repo, reviewer, linter, tree)?,
        };
        memo.set(&found);
        Ok(found)
    }

    fn may_differ_after(&self, linter: &Linter, change: &FileChange) -> bool {
        change.before.is_none()
            || change.after.is_none()
            || change.path.file_name() == "package.json"
            || is_among(linter.trusted_settings(), &change.path)
            || self.loaded.iter().any(|it| change.path.is_within(it))
    }

    fn read(repo: &Repo, reviewer: &Reviewer, linter: &Linter, tree: TreeId) -> Result<Self> {
        let files = files_of(repo, tree)?;
        let mut texts = BTreeMap::new();
        for (path, entry) in &files {
            texts.extend(
                text_of(repo, linter.trusted_settings(), path, Some(*entry))?.map(|it| (path, it)),
            );
        }
        let read = |path: &RepoPath| match texts.get(path) {
            Some(text) => Ok(Some(text.clone().into_bytes())),
            None => trusted::read(repo, tree, path),
        };
        let workspace = workspace_packages(repo, &files)?;
        let roots = texts.keys().map(|path| (*path).clone()).collect();
        let loaded = loads::of_reviewer(reviewer, roots, &workspace, read)?;
        let mut loaded = trusted::whole_submodules(repo, tree, loaded)?;
        loaded.retain(|path| {
            !is_among(linter.trusted_settings(), path) || reviewer.trusts(path).is_some()
        });

        let mut parts = texts.iter().map(|(path, text)| format!("{path}\n{text}")).collect_vec();
        for path in &loaded {
            parts.extend(repo.id_at(tree, path)?.map(|id| format!("{path}\n{id}")));
        }
        let is_for_settings = |name: &str| name.contains("config") || name.contains("plugin");
        let packages =
            workspace.into_iter().filter(|(name, it)| is_for_settings(name) && loaded.contains(it));
        let configured = configured_folders(repo, linter, &files)?;
        Ok(Self {
            tree,
            folders: folders(reviewer, linter, &configured, &files),
            packages: packages.map(|(_, folder)| folder).collect(),
            configured,
            loaded,
            outside: loads::outside_settings(&reviewer.args, texts.values()),
            hash: ShortHash::of(parts),
        })
    }

    /// A hash of the user's settings: those that the project's name, and those on which the linter
    /// falls back where the project has none.
    pub fn of_the_user(&self, linter: &Linter) -> Result<ShortHash> {
        let is_configured =
            |folder: &RepoPath| self.configured.iter().any(|it| folder.is_within(it));
        let names = linter.user_settings.iter().filter(|_| !self.folders.iter().all(is_configured));
        let home = etcetera::choose_base_strategy()?;
        let files = names.chain(&self.outside).map(|name| match name.strip_prefix("~/") {
            Some(name) => home.home_dir().join(name),
            None => home.config_dir().join(name),
        });
        Ok(ShortHash::of(
            files.filter(|it| it.is_file()).map(std::fs::read).collect::<Result<Vec<_>, _>>()?,
        ))
    }
}

pub fn files_of(repo: &Repo, tree: TreeId) -> Result<Files> {
    Ok(repo.changes(None, tree)?.into_iter().filter_map(|it| Some((it.path, it.after?))).collect())
}

pub fn is_among<'p>(mut patterns: impl Iterator<Item = &'p String>, path: &RepoPath) -> bool {
    patterns.any(|pattern| folder_of_match(pattern, path).is_some())
}

/// The part of a file that these patterns call settings, if it has any.
pub fn text_of<'p>(
    repo: &Repo,
    patterns: impl Iterator<Item = &'p String> + Clone,
    path: &RepoPath,
    entry: Option<FileEntry>,
) -> Result<Option<String>> {
    let is_readable = |entry: &FileEntry| {
        entry.mode != FileMode::Submodule
            && is_among(patterns.clone(), path)
            // The workflow that runs a linter often has the name of its settings.
            && path.folder() != ".github/workflows"
    };
    let Some(entry) = entry.filter(is_readable) else { return Ok(None) };
    Ok(settings_text(patterns, path, &encoding_rs::UTF_8.decode(&repo.blob(entry.blob)?).0))
}

/// Whether a change alters what the linter's own settings files say.
pub fn is_reconfigured_by(repo: &Repo, linter: &Linter, change: &FileChange) -> Result<bool> {
    let text = |entry| text_of(repo, linter.trusted_settings(), &change.path, entry);
    Ok(text(change.before)? != text(change.after)?)
}

pub fn configured_folders(repo: &Repo, linter: &Linter, files: &Files) -> Result<Vec<RepoPath>> {
    let mut folders = BTreeSet::new();
    for (path, entry) in files {
        if text_of(repo, linter.settings.iter(), path, Some(*entry))?.is_some() {
            folders.extend(linter.settings.iter().find_map(|it| folder_of_match(it, path)));
        }
    }
    Ok(folders.into_iter().map(RepoPath::from).filter(is_project).collect())
}

fn is_project(folder: &RepoPath) -> bool {
    let is_foreign = |(depth, name): (usize, &str)| {
        // `config` rules a folder out only as its last part: `a/config`, but not `config/a`.
        (depth == 0 || name != "config") && NO_PROJECTS.split(' ').any(|it| it == name)
    };
    !folder.as_str().rsplit('/').enumerate().any(is_foreign)
}

/// The folders to run in: each project under the reviewer's own folder, or else that one.
pub fn folders(
    reviewer: &Reviewer,
    linter: &Linter,
    configured: &[RepoPath],
    files: &Files,
) -> Vec<RepoPath> {
    let own = reviewer.dir.clone().unwrap_or_else(|| "".into());
    let marked: BTreeSet<RepoPath> = match linter.runs_in {
        None => BTreeSet::new(),
        Some(_) if linter.projects.is_empty() => configured.iter().cloned().collect(),
        Some(_) => {
            let markers = files
                .keys()
                .filter(|it| is_among(linter.projects.iter(), it) && reviewer.wants(it));
            markers.map(|it| it.folder().into()).filter(is_project).collect()
        }
    };
    let has_code = |folder: &RepoPath| {
        let inside = files.range(folder.clone()..).map(|it| it.0);
        let mut inside = inside.take_while(|it| it.as_str().starts_with(folder.as_str()));
        inside.any(|it| it.is_within(folder) && linter.usually_checks(it) && reviewer.wants(it))
    };
    let is_in_a_project = marked.iter().any(|it| own.is_within(it));
    let inner = marked.into_iter().filter(|it| *it != own && it.is_within(&own) && has_code(it));
    let mut folders = Vec::from_iter(is_in_a_project.then(|| own.clone()));
    for folder in inner {
        if linter.runs_in == Some(RunsIn::Each) || !folders.iter().any(|it| folder.is_within(it)) {
            folders.push(folder);
        }
    }
    if folders.is_empty() { vec![own] } else { folders }
}

/// The folders of the repository's npm packages, by name.
fn workspace_packages(repo: &Repo, files: &Files) -> Result<BTreeMap<String, RepoPath>> {
    let manifests =
        files.iter().filter(|(path, it)| path.file_name() == "package.json" && it.mode.is_file());
    let mut packages = BTreeMap::new();
    for (path, entry) in manifests.filter(|(path, _)| !path.folder().is_empty()) {
        let manifest: serde_json::Value =
            serde_json::from_slice(&repo.blob(entry.blob)?).unwrap_or_default();
        packages.extend(manifest["name"].as_str().map(|name| (name.into(), path.folder().into())));
    }
    Ok(packages)
}
