//! What is installed in the user's work tree and is in no commit: packages, their programs, and
//! checked-out submodules.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::model::{CommitId, RepoPath, ShortHash, is_like};
use crate::platform::{PROGRAM_FOLDERS, link};
use crate::repo::{FileEntry, FileMode, Repo, clear_way};

/// The folders that a package manager fills, beside the files that it reads.
const PACKAGE_FOLDERS: &[(&str, &[&str])] = &[
    ("node_modules", &["package.json"]),
    (".venv", &["pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "Pipfile"]),
    ("venv", &["pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt"]),
    ("vendor", &["composer.json"]),
];

pub(super) type Files = BTreeMap<RepoPath, FileEntry>;

/// The folders of installed programs that serve `folder`, nearest first.
pub(super) fn program_folders(repo: &Repo, folder: &RepoPath, more: &[String]) -> Vec<PathBuf> {
    let holders = [""].into_iter().chain(folder.folders_and_self()).unique().collect_vec();
    let names = PROGRAM_FOLDERS.iter().copied().chain(more.iter().map(String::as_str));
    let paths = holders.into_iter().rev().cartesian_product(names);
    paths.filter_map(|(folder, name)| installed(repo, &RepoPath::joined(folder, name)?)).collect()
}

/// Something that was installed in this work tree, or else in the main one.
pub(super) fn installed(repo: &Repo, path: &RepoPath) -> Option<PathBuf> {
    let within = |repo: &Repo| {
        let found = repo.work_dir()?.join(path.as_str());
        (found.exists() && is_committed(repo, path).is_ok_and(|it| !it)).then_some(found)
    };
    within(repo).or_else(|| {
        let main = main_work_tree(repo).filter(|main| main.join(path.as_str()).exists())?;
        within(&Repo::discover(main).ok()?)
    })
}

/// `None` unless this is a linked work tree.
fn main_work_tree(repo: &Repo) -> Option<&Path> {
    let is_linked = repo.git_dir() != repo.common_dir() && repo.common_dir().ends_with(".git");
    repo.common_dir().parent().filter(|_| is_linked)
}

/// What is committed, or lies behind a committed link, is code under review.
fn is_committed(repo: &Repo, path: &RepoPath) -> Result<bool> {
    let Some(head) = repo.head()? else { return Ok(false) };
    let tree = repo.snapshot(head)?.tree;
    for part in path.folders_and_self() {
        if repo.entry_at(tree, &part.into())?.is_some() {
            return Ok(true);
        }
    }
    Ok(repo.id_at(tree, path)?.is_some())
}

/// Links in a checkout to what is installed. They are taken out again when this is dropped.
pub(super) struct InstalledLinks {
    top: PathBuf,
    packages: Vec<RepoPath>,
    submodules: Vec<RepoPath>,
}

impl InstalledLinks {
    /// `files` are those that the checkout holds.
    pub fn make(repo: &Repo, checkout: &Path, files: &Files) -> Result<Self> {
        let top = dunce::canonicalize(checkout)?;
        let mut links = Self { top, packages: Vec::new(), submodules: Vec::new() };
        for path in package_folders(files) {
            let place = links.top.join(path.as_str());
            // Some projects commit a few packages, and install the rest beside them.
            let is_mirrored = path.file_name() == "node_modules" && !files.contains_key(&path);
            let beside_committed = || {
                Some(
                    installed(repo, &RepoPath::joined(path.as_str(), ".bin")?)?
                        .parent()?
                        .to_owned(),
                )
            };
            let is_free = place.symlink_metadata().is_err();
            let source = installed(repo, &path).or_else(beside_committed);
            let Some(source) = source.filter(|_| is_free || is_mirrored) else { continue };
            let work_tree =
                source.ancestors().nth(path.folders_and_self().count()).unwrap_or(&source);
            let linked = match is_mirrored {
                true => links.mirror(&source, &place, work_tree),
                false => link(&source, &place).map_err(Into::into),
            };
            links.packages.extend(is_free.then(|| path.clone()));
            linked.with_context(|| format!("cannot link {path} into the checkout"))?;
        }
        for (path, entry) in files.iter().filter(|(_, it)| it.mode == FileMode::Submodule) {
            let filled = links.fill_submodule(repo, path, CommitId(entry.blob.0));
            filled.with_context(|| format!("cannot check out the submodule {path}"))?;
        }
        Ok(links)
    }

    /// Whether a file is somebody else's code.
    pub fn hold(&self, path: &RepoPath) -> bool {
        self.packages.iter().chain(&self.submodules).any(|folder| path.is_within(folder))
    }

    /// Links each package by itself. One of the workspace then leads to the checkout's copy, and a
    /// tool's cache does not end up in the user's folder.
    fn mirror(&self, source: &Path, place: &Path, work_tree: &Path) -> Result<()> {
        fs::create_dir_all(place)?;
        for entry in fs::read_dir(source)? {
            let (from, name) = entry.map(|it| (it.path(), it.file_name()))?;
            let to = place.join(&name);
            match name.as_encoded_bytes() {
                _ if to.is_symlink() || to.is_file() => {}
                [b'@', ..] if from.is_dir() => self.mirror(&from, &to, work_tree)?,
                b".cache" | b".tmp" => {}
                _ if to.exists() => {}
                _ => link(&self.in_checkout(&from, work_tree).unwrap_or(from), &to)?,
            }
        }
        Ok(())
    }

    fn in_checkout(&self, package: &Path, work_tree: &Path) -> Option<PathBuf> {
        let target = package.is_symlink().then(|| dunce::canonicalize(package).ok())??;
        let inside = target.strip_prefix(work_tree).ok()?;
        let is_own = inside.iter().all(|part| part != "node_modules");
        Some(self.top.join(inside)).filter(|it| is_own && it.exists())
    }

    /// It gets a checkout of its own, which is kept between runs, at the commit that is recorded.
    fn fill_submodule(&mut self, repo: &Repo, path: &RepoPath, commit: CommitId) -> Result<()> {
        let folders = repo.work_dir().into_iter().chain(main_work_tree(repo));
        let mut folders = folders.map(|top| top.join(path.as_str()));
        let Some(folder) = folders.find(|it| it.join(".git").exists()) else { return Ok(()) };
        let submodule = Repo::discover(&folder)?;
        // The clone lacks a commit that `git submodule update` has not fetched.
        let known = submodule.commit(commit)?.map(|_| commit);
        let Some(commit) = known.or(submodule.head()?) else { return Ok(()) };
        let own = self
            .top
            .with_added_extension("submodules")
            .join(ShortHash::of([path.as_str()]).to_string());
        submodule.check_out(&submodule.snapshot(commit)?, &own)?;
        self.submodules.push(path.clone());
        Ok(link(&own, &clear_way(&self.top, path)?)?)
    }
}

impl Drop for InstalledLinks {
    /// What stays behind is removed before the checkout is used again.
    fn drop(&mut self) {
        for path in self.packages.iter().chain(&self.submodules) {
            let _ = fs::remove_dir_all(self.top.join(path.as_str()));
        }
        for path in &self.submodules {
            let _ = fs::create_dir(self.top.join(path.as_str()));
        }
    }
}

fn package_folders(files: &Files) -> BTreeSet<RepoPath> {
    let beside = files.keys().flat_map(|file| {
        let is_read = |names: &[&str]| names.iter().any(|it| is_like(it, file.file_name()));
        PACKAGE_FOLDERS.iter().filter(move |it| is_read(it.1)).map(|it| (file.folder(), it.0))
    });
    let at_the_top = PACKAGE_FOLDERS.iter().filter(|it| it.0 != "vendor").map(|it| ("", it.0));
    beside.chain(at_the_top).filter_map(|(folder, name)| RepoPath::joined(folder, name)).collect()
}

/// A checkout holds a link that leads out of it as a plain file, which a linter would take for code.
pub(super) fn remove_outward_links(checkout: &Path, files: &Files) -> Result<()> {
    let links = files.iter().filter(|(_, entry)| entry.mode == FileMode::Link);
    let mut replaced = links.filter(|(path, _)| !checkout.join(path.as_str()).is_symlink());
    replaced.try_for_each(|(path, _)| clear_way(checkout, path).map(drop))
}
