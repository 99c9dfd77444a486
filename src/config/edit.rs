//! Changes to this clone's own settings. They keep its comments, and are checked before saving.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use super::file::{SettingsFile, read_text};
use super::resolve::spell_paths;
use super::shared::Shared;
use super::{Approval, Layers, Settings, clone_file};
use crate::model::{Program, RepoPath, ReviewerName, script_position};
use crate::platform::with_slashes;
use crate::repo::Repo;
use crate::text::hinted;

/// With no command, endpoint or `ready_made`, its name says what it starts.
#[derive(Clone, Debug, Default)]
pub struct NewReviewer {
    pub command: Vec<String>,
    /// Whether the command starts an agent that speaks the Agent Client Protocol.
    pub acp: bool,
    pub endpoint: Option<String>,
    pub ready_made: Option<String>,
    /// From the current folder.
    pub dir: Option<String>,
    pub key_env: Option<String>,
    pub model: Option<String>,
    pub env: Vec<String>,
    pub exhaustive: bool,
    pub optional: bool,
}

/// The keys that mean nothing once a reviewer starts another program.
const PROGRAM_KEYS: &[&str] = &[
    "use",
    "command",
    "acp",
    "endpoint",
    "linter",
    "dir",
    "key-env",
    "model",
    "args",
    "version",
    "env",
    "trusted-files",
    "exit-codes",
    "exhaustive",
];

/// Adds a reviewer, or changes one and keeps its budget and exclusions.
pub fn add_reviewer(repo: &Repo, name: &ReviewerName, mut new: NewReviewer) -> Result<Settings> {
    let dir = new.dir.as_deref().map(|dir| locate_folder(repo, dir)).transpose()?;
    locate_script(repo, &mut new.command, dir.as_ref())?;
    if new.command.is_empty()
        && new.endpoint.is_none()
        && Program::ready_made(name.as_str()).is_some()
    {
        new.ready_made.get_or_insert_with(|| name.to_string());
    }
    let list = |words: Vec<String>| (!words.is_empty()).then(|| value(Array::from_iter(words)));
    let program = [
        ("use", new.ready_made.as_deref().map(value)),
        (if new.acp { "acp" } else { "command" }, list(new.command)),
        ("endpoint", new.endpoint.map(value)),
    ];
    let options = [
        ("dir", dir.map(|dir| value(if dir.as_str().is_empty() { "." } else { dir.as_str() }))),
        ("key-env", new.key_env.map(value)),
        ("model", new.model.map(value)),
        ("env", list(new.env)),
        ("exhaustive", new.exhaustive.then(|| value(true))),
        ("optional", new.optional.then(|| value(true))),
    ];
    edit(repo, |document, layers| {
        let entry = entry(document, name)?;
        let before = layers.clone.reviewers.get(name).and_then(|it| it.ready_made.as_ref());
        let is_same = before.is_some() && before == new.ready_made.as_ref();
        if program.iter().any(|(_, item)| item.is_some()) && !is_same {
            for key in PROGRAM_KEYS {
                entry.remove(key);
            }
        }
        entry.remove("enabled");
        let enabled = ("enabled", is_defined_elsewhere(layers, name).then(|| value(true)));
        for (key, item) in program.into_iter().chain(options).chain([enabled]) {
            if let Some(item) = item {
                entry.insert(key, item);
            }
        }
        Ok(())
    })
}

fn locate_folder(repo: &Repo, written: &str) -> Result<RepoPath> {
    let from_the_top = || repo.work_dir().map(|top| top.join(written));
    let found = Some(written.into()).filter(|it: &PathBuf| it.is_dir()).or_else(from_the_top);
    let found = found.and_then(|it| dunce::canonicalize(it).ok()).filter(|it| it.is_dir());
    let inside = found
        .as_ref()
        .zip(repo.work_dir())
        .and_then(|(it, top)| it.strip_prefix(top).ok()?.to_str());
    let missing = || {
        hinted(format!("{written} is not a folder of this repository"), "name one, as in --dir web")
    };
    Ok(with_slashes(inside.ok_or_else(missing)?).as_str().into())
}

/// A command starts in a checkout. So a script that the default branch has is named from the top,
/// and any other by its full path.
fn locate_script(repo: &Repo, command: &mut [String], dir: Option<&RepoPath>) -> Result<()> {
    spell_paths(command);
    let Some(word) = script_position(command).and_then(|at| command.get_mut(at)) else {
        return Ok(());
    };
    let found = dunce::canonicalize(&word).ok().filter(|_| Path::new(word).is_relative());
    let Some(full) = found else { return Ok(()) };
    let inside = repo.work_dir().and_then(|top| full.strip_prefix(top).ok()?.to_str());
    *word = match (inside.map(with_slashes).as_deref(), Shared::find(repo)?) {
        (Some(path), Some(shared)) if shared.blob(&path.into())?.is_some() => {
            format!("./{}", RepoPath::from(path).relative_to(dir.unwrap_or(&"".into())))
        }
        // Not the canonical path: a virtual environment's programs are links that must stay so.
        _ => std::path::absolute(&word)?.to_string_lossy().into_owned(),
    };
    Ok(())
}

/// A reviewer that another file defines is switched off for this clone.
pub fn remove_reviewer(repo: &Repo, name: &ReviewerName) -> Result<Settings> {
    edit(repo, |document, layers| {
        take_entry(document, name)?;
        if is_defined_elsewhere(layers, name) {
            entry(document, name)?.insert("enabled", value(false));
        }
        Ok(())
    })
}

/// Moves this clone's entry, if there is one. Other files are for their owners to change.
pub fn rename_reviewer(repo: &Repo, from: &ReviewerName, to: &ReviewerName) -> Result<Settings> {
    edit(repo, |document, layers| {
        let settings = layers.settings()?;
        let is_configured = |name: &ReviewerName| settings.all().any(|it| it.name == *name);
        if !is_configured(from) {
            return Ok(());
        }
        if is_configured(to) {
            let hint = format!(
                "git review reviewers remove {from}, which keeps its threads; then run this again"
            );
            return Err(hinted(format!("{from} and {to} are both configured"), hint));
        }
        if is_defined_elsewhere(layers, from) {
            let message = format!("{from} is configured in {}", layers.source(from));
            return Err(hinted(
                message,
                "rename it there first, then run this again to move its threads",
            ));
        }
        let Some(moved) = take_entry(document, from)? else { return Ok(()) };
        take_entry(document, to)?;
        table(document, "reviewers")?.insert(to.as_str(), moved);
        if layers.clone.reviewers.get(from).is_some_and(|entry| !entry.names_program()) {
            entry(document, to)?.insert("use", value(from.as_str()));
        }
        Ok(())
    })
}

/// Approves exactly what was shown, so that a change in the meantime is asked about again.
pub fn trust(repo: &Repo, approvals: &[Approval]) -> Result<Settings> {
    edit(repo, |document, _| {
        let trusted = table(document, "trusted")?;
        for approval in approvals {
            trusted.insert(approval.reviewer.as_str(), value(approval.key.to_string()));
        }
        Ok(())
    })
}

pub fn revoke_trust(repo: &Repo) -> Result<Settings> {
    edit(repo, |document, _| {
        document.remove("trusted");
        Ok(())
    })
}

fn is_defined_elsewhere(layers: &Layers, name: &ReviewerName) -> bool {
    layers.project.reviewers.contains_key(name) || layers.user.reviewers.contains_key(name)
}

fn edit(
    repo: &Repo,
    change: impl FnOnce(&mut DocumentMut, &Layers) -> Result<()>,
) -> Result<Settings> {
    let path = clone_file(repo);
    let cannot_write = || format!("cannot write {}", path.display());
    fs::create_dir_all(repo.state_dir()).with_context(cannot_write)?;
    let lock =
        fs::File::create(repo.state_dir().join("settings.lock")).with_context(cannot_write)?;
    lock.lock()?;
    let mut layers = Layers::read(repo, Shared::find(repo)?)?;
    let mut document: DocumentMut = read_text(&path)?.parse()?;
    change(&mut document, &layers)?;
    let text = document.to_string();
    layers.clone = SettingsFile::parse(&text, &path.display().to_string())?;
    let settings = layers.settings()?;
    let mut draft =
        tempfile::NamedTempFile::new_in(repo.common_dir()).with_context(cannot_write)?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(&path).with_context(cannot_write)?;
    Ok(settings)
}

fn table<'a>(document: &'a mut DocumentMut, key: &str) -> Result<&'a mut dyn TableLike> {
    let mut empty = Table::new();
    empty.set_implicit(true);
    let item = document.entry(key).or_insert(Item::Table(empty));
    item.as_table_like_mut().with_context(|| format!("`{key}` is not a table"))
}

/// The key as the file spells it, since names ignore case.
fn spelling(reviewers: &dyn TableLike, name: &ReviewerName) -> String {
    let mut keys = reviewers.iter().map(|(key, _)| key);
    keys.find(|key| key.eq_ignore_ascii_case(name.as_str())).unwrap_or(name.as_str()).to_owned()
}

fn entry<'a>(document: &'a mut DocumentMut, name: &ReviewerName) -> Result<&'a mut dyn TableLike> {
    let reviewers = table(document, "reviewers")?;
    let key = spelling(reviewers, name);
    if !reviewers.contains_key(&key) {
        reviewers.insert(&key, toml_edit::table());
    }
    let entry = reviewers.get_mut(&key).and_then(Item::as_table_like_mut);
    entry.with_context(|| format!("`reviewers.{name}` is not a table"))
}

fn take_entry(document: &mut DocumentMut, name: &ReviewerName) -> Result<Option<Item>> {
    let reviewers = table(document, "reviewers")?;
    Ok(reviewers.remove(&spelling(reviewers, name)))
}
