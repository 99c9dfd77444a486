//! A repository with its ledger and settings: what every use case starts from.

use std::ffi::OsStr;
use std::path::{Component, Path};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use crate::config::Settings;
use crate::ledger::Ledger;
use crate::model::{Change, RepoPath};
use crate::repo::Repo;
use crate::rules::lineage::Names;
use crate::text::hinted;

/// The ledger and the settings are read on first use. A face that lives long opens a workspace for
/// each request, and so sees what has arrived since the last.
pub struct Workspace {
    pub repo: Arc<Repo>,
    ledger: OnceLock<Ledger>,
    settings: OnceLock<Settings>,
    /// The change that decisions are about, where that is not checked out.
    pub(crate) subject: Option<Change>,
}

impl Workspace {
    pub fn discover() -> Result<Self> {
        Self::at(&std::env::current_dir()?)
    }

    pub fn at(folder: &Path) -> Result<Self> {
        let repo = Arc::new(Repo::discover(folder)?);
        Ok(Self { repo, ledger: OnceLock::new(), settings: OnceLock::new(), subject: None })
    }

    /// Puts these settings in the place of those that would be loaded.
    pub fn with_settings(self, settings: Settings) -> Self {
        Self { settings: settings.into(), ..self }
    }

    pub fn with_subject(self, change: Change) -> Self {
        Self { subject: Some(change), ..self }
    }

    pub fn ledger(&self) -> Result<&Ledger> {
        get_or_load(&self.ledger, || Ledger::open(self.repo.clone()))
    }

    pub fn settings(&self) -> Result<&Settings> {
        get_or_load(&self.settings, || Settings::load(&self.repo))
    }

    /// The names that reviewers go by now.
    pub(crate) fn names(&self) -> Result<Names> {
        Ok(Names::new(self.ledger()?.renames()?))
    }

    /// Calls `act` in the work tree at `dir`, or in this one if that has gone.
    pub(crate) fn in_work_tree<T>(&self, dir: &OsStr, act: impl FnOnce(&Self) -> T) -> T {
        let other = (self.repo.home_dir() != dir).then(|| Self::at(Path::new(dir)).ok()).flatten();
        act(other
            .as_ref()
            .filter(|it| it.repo.common_dir() == self.repo.common_dir())
            .unwrap_or(self))
    }

    /// `None` if a record that `read` needs is damaged. The ledger then has that among its problems.
    pub(crate) fn unless_damaged<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        match read() {
            Err(_) if self.ledger()?.has_met_damage() => Ok(None),
            read => read.map(Some),
        }
    }

    /// A path as the user typed it: from the current folder, or absolute.
    pub fn path(&self, typed: &Path) -> Result<RepoPath> {
        let outside = || {
            let message = format!("{} is outside this repository", typed.display());
            hinted(message, "give a path inside the work tree")
        };
        let prefix = self.repo.prefix().to_bytes().into_owned();
        // The way to the top may lead through a link, as `/tmp` does on macOS.
        let top = self.repo.work_dir().filter(|_| typed.is_absolute()).and_then(|top| {
            typed.ancestors().filter(|it| dunce::canonicalize(it).is_ok_and(|it| it == top)).last()
        });
        let (start, rest) = match top.and_then(|top| typed.strip_prefix(top).ok()) {
            Some(rest) => (&[][..], rest),
            None => (prefix.as_slice(), typed),
        };
        let mut parts: Vec<&[u8]> =
            start.split(|&b| b == b'/').filter(|it| !it.is_empty()).collect();
        for component in rest.components() {
            match component {
                Component::Normal(part) => parts.push(part.as_encoded_bytes()),
                Component::CurDir => {}
                Component::ParentDir => drop(parts.pop().ok_or_else(outside)?),
                Component::RootDir | Component::Prefix(_) => return Err(outside()),
            }
        }
        Ok(RepoPath::from_bytes(&parts.join(&b'/')))
    }
}

fn get_or_load<T>(cell: &OnceLock<T>, load: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(loaded) = cell.get() {
        return Ok(loaded);
    }
    let loaded = load()?;
    Ok(cell.get_or_init(|| loaded))
}

/// The pager that git would start here.
pub fn pager() -> Option<Command> {
    Workspace::discover().ok()?.repo.shell_command("GIT_PAGER", Vec::new())
}

/// Whether the user has turned git's colours off.
pub fn is_colour_off() -> bool {
    let setting = Workspace::discover().ok().and_then(|ws| ws.repo.config("color.ui"));
    setting.is_some_and(|it| {
        ["never", "false", "no", "off"].contains(&it.to_ascii_lowercase().as_str())
    })
}
