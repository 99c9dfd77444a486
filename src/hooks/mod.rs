//! Wiring us into other programs, and out again: git's hooks, and coding agents' settings.

pub mod agents;
mod block;
mod exclude;
pub mod files;
mod folder;
mod git;
mod lfs;
mod script;

use std::path::PathBuf;

use anyhow::{Context, Result};

pub use git::{inspect, install};
pub use lfs::{let_lfs_in, lfs_fault};
pub use script::GitHook;

use crate::platform;
use crate::repo::Repo;

/// This program. Hooks name it by its absolute path, as `PATH` may hold Gerrit's `git-review`.
pub struct Binary {
    pub path: PathBuf,
    /// As one word of shell.
    pub quoted: String,
}

impl Binary {
    pub fn current() -> Result<Self> {
        let real = std::env::current_exe().context("cannot tell where git-review is installed")?;
        // A package manager's link outlives an upgrade, and the file that it points at does not.
        let link = which::which("git-review").ok().filter(|found| found.is_absolute());
        let link = link.filter(|found| same_file::is_same_file(found, &real).unwrap_or(false));
        let path = link.unwrap_or(real);
        let text = path.to_str().context("the path of git-review is not UTF-8")?;
        Ok(Self { quoted: shlex::try_quote(&platform::with_slashes(text))?.into_owned(), path })
    }
}

/// Something about the wiring that the user should hear.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Trouble {
    pub what: String,
    pub remedy: String,
    /// Whether something does not work now.
    pub is_fault: bool,
}

impl Trouble {
    fn fault(what: String, remedy: impl Into<String>) -> Self {
        Self { what, remedy: remedy.into(), is_fault: true }
    }

    fn remark(what: String, remedy: impl Into<String>) -> Self {
        Self { what, remedy: remedy.into(), is_fault: false }
    }
}

/// Takes us out of hooks and agents' settings in every work tree, and names what it had to leave.
pub fn uninstall(repo: &Repo) -> Result<Vec<Trouble>> {
    let mut left = git::uninstall(repo)?;
    for work_tree in repo.work_trees()? {
        left.extend(agents::uninstall(&Repo::discover(&work_tree)?)?);
    }
    exclude::clear(repo)?;
    Ok(left)
}

/// Sets or unsets a key in this repository's own git configuration.
pub fn set_config(repo: &Repo, key: &str, value: Option<&str>) -> Result<()> {
    let arguments = match value {
        Some(value) => vec!["--replace-all", "--", key, value],
        None if repo.config(key).is_none() => return Ok(()),
        None if repo.git_answer(["config", "--local", "--get", key])?.is_none() => return Ok(()),
        None => vec!["--unset-all", key],
    };
    repo.git_output([&["config", "--local"], &arguments[..]].concat()).map(drop)
}
