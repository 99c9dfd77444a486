//! Setting coding agents up in one work tree, with receipts that let us undo it to the byte.

mod edits;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use edits::Assistant;
use edits::Edit;

use super::{Binary, Trouble, exclude, files, folder::is_tracked};
use crate::model::Key;
use crate::platform;
use crate::repo::Repo;
use crate::text::hinted;

/// By the file's usual name, from the top of the work tree.
type Receipts = BTreeMap<String, Receipt>;

#[derive(Serialize, Deserialize)]
struct Receipt {
    /// The file without our part. `None` if we made it.
    before: Option<Vec<u8>>,
    written: Key,
}

/// Every edit, worked out before the first is made, so that a refusal changes nothing.
#[derive(Default)]
pub struct AgentEdits {
    writes: BTreeMap<PathBuf, Vec<u8>>,
    receipts: Receipts,
    /// New files that name this machine's paths.
    private: Vec<PathBuf>,
}

impl AgentEdits {
    pub fn new(repo: &Repo, binary: &Binary, assistants: &[Assistant]) -> Result<Self> {
        let mut plan = Self { receipts: receipts(repo)?, ..Self::default() };
        for &(name, edit) in assistants.iter().flat_map(|assistant| assistant.edits()) {
            plan.add(repo, binary, name, edit).map_err(|error| {
                hinted(format!("cannot edit {name}: {error:#}"), "fix it, and run this again")
            })?;
        }
        Ok(plan)
    }

    fn add(&mut self, repo: &Repo, binary: &Binary, name: &str, edit: Edit) -> Result<()> {
        let path = resolve(repo, name)?;
        let old = files::read_if_present(&path)?;
        // A tracked file reaches other machines, where our path means nothing.
        let absolute = platform::with_slashes(&binary.path.to_string_lossy());
        let program = if is_tracked(&path)? { &["git", "review"][..] } else { &[&*absolute] };
        let new = edit.apply(old.as_deref().unwrap_or_default(), program)?;
        if old.as_ref() == Some(&new) {
            return Ok(());
        }
        let before = match (self.receipts.get(name), old) {
            (Some(receipt), Some(old)) => receipt.undo(edit, &old)?,
            (_, old) => old,
        };
        if before.is_none() && edit != Edit::Instructions {
            self.private.push(name.into());
        }
        self.receipts.insert(name.into(), Receipt { before, written: Key::of([&new]) });
        self.writes.insert(path, new);
        Ok(())
    }

    pub fn apply(self, repo: &Repo) -> Result<()> {
        if self.writes.is_empty() {
            return Ok(());
        }
        files::replace(&receipts_file(repo), &serde_json::to_vec(&self.receipts)?, files::PRIVATE)?;
        exclude::add(repo, &self.private)?;
        self.writes.iter().try_for_each(|(path, new)| files::replace(path, new, files::PLAIN))
    }
}

impl Assistant {
    pub fn files(self) -> impl Iterator<Item = &'static str> {
        self.edits().iter().map(|(name, _)| *name)
    }
}

impl Receipt {
    /// The file without our part, keeping whatever the user has changed since.
    fn undo(&self, edit: Edit, current: &[u8]) -> Result<Option<Vec<u8>>> {
        if Key::of([current]) == self.written {
            return Ok(self.before.clone());
        }
        let rest = edit.undo(current)?;
        let is_blank = rest.iter().all(|byte| byte.is_ascii_whitespace() || b"{}".contains(byte));
        Ok(Some(rest).filter(|_| self.before.is_some() || !is_blank))
    }
}

/// Names the files that were set up here and are no longer as `init` would write them.
pub fn inspect(repo: &Repo, binary: &Binary) -> Result<Vec<Trouble>> {
    let known = receipts(repo)?;
    let is_set_up = |assistant: &&Assistant| {
        let mut own = assistant.edits().iter().filter(|(_, edit)| *edit != Edit::Instructions);
        own.any(|(name, _)| known.contains_key(*name))
    };
    let troubles = Assistant::ALL.iter().filter(is_set_up).filter_map(|&assistant| {
        let what = match AgentEdits::new(repo, binary, &[assistant]) {
            Ok(plan) if plan.writes.is_empty() => return None,
            Ok(_) => format!("the settings of {assistant} are out of date"),
            Err(error) => error.to_string(),
        };
        Some(Trouble::remark(what, format!("git review init --agent {assistant}")))
    });
    Ok(troubles.collect())
}

pub(super) fn uninstall(repo: &Repo) -> Result<Vec<Trouble>> {
    let mut receipts = receipts(repo)?;
    if receipts.is_empty() {
        return Ok(Vec::new());
    }
    let mut left = Vec::new();
    for &(name, edit) in Assistant::ALL.iter().flat_map(|assistant| assistant.edits()) {
        let Some(receipt) = receipts.remove(name) else { continue };
        if let Err(error) = restore(repo, name, edit, &receipt) {
            let what = format!("{name} is left as it is: {error:#}");
            left.push(Trouble::remark(what, "delete its git-review lines by hand"));
        }
    }
    files::remove(&receipts_file(repo))?;
    Ok(left)
}

fn restore(repo: &Repo, name: &str, edit: Edit, receipt: &Receipt) -> Result<()> {
    let path = resolve(repo, name)?;
    let Some(current) = files::read_if_present(&path)? else { return Ok(()) };
    match receipt.undo(edit, &current)? {
        Some(before) => files::replace(&path, &before, files::PLAIN),
        None if name.contains('/') => files::remove_with_empty_folder(&path),
        None => files::remove(&path),
    }
}

/// Follows links, as from `CLAUDE.md` to `AGENTS.md`, but never out of the work tree's own files.
fn resolve(repo: &Repo, name: &str) -> Result<PathBuf> {
    let top = repo.work_dir().context("this repository has no work tree")?;
    let mut path = top.to_owned();
    for part in Path::new(name) {
        path.push(part);
        if path.is_symlink() {
            path = dunce::canonicalize(&path).context("it is a broken link")?;
        }
    }
    let is_inside = path.starts_with(top) && !path.starts_with(top.join(".git"));
    is_inside.then_some(path).context("it is a link that leaves the work tree")
}

fn receipts_file(repo: &Repo) -> PathBuf {
    repo.git_dir().join("review-agents.json")
}

fn receipts(repo: &Repo) -> Result<Receipts> {
    let file = receipts_file(repo);
    let Some(bytes) = files::read_if_present(&file)? else { return Ok(Receipts::new()) };
    serde_json::from_slice(&bytes).map_err(|error| {
        hinted(format!("{} is damaged: {error}", file.display()), "delete it, and run this again")
    })
}
