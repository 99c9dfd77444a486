//! Installing, inspecting and removing git's hooks.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::folder::{HookContent, HookFile, HooksFolder, is_tracked};
use super::script::{self, GitHook, NEW_FILE};
use super::{Binary, Trouble, exclude, files, lfs};
use crate::repo::{GitVersion, Repo};

/// The first git that runs hooks named in its configuration.
const CONFIG_HOOKS_SINCE: GitVersion = GitVersion(2, 54);

/// Makes git call `binary` on exactly these events, wherever that is safe. `inspect` tells the rest.
pub fn install(repo: &Repo, binary: &Binary, events: &[GitHook]) -> Result<()> {
    let (in_config, in_scripts) =
        if has_config_hooks(repo)? { (events, &[][..]) } else { (&[][..], events) };
    let folders = HooksFolder::all(repo)?;
    // Add LFS's lines before any file of ours is removed, and again at the end for new files.
    lfs::add_hooks(repo, &folders)?;
    let mut made = Vec::new();
    for &event in GitHook::ALL {
        set_config_hook(repo, event, in_config.contains(&event).then_some(binary))?;
        for folder in &folders {
            if !in_scripts.contains(&event) {
                take_out(folder, event)?;
            } else if let Some(path) = put_in(folder, event, binary)? {
                made.extend(folder.shown(&path));
            }
        }
    }
    exclude::add(repo, &made)?;
    lfs::add_hooks(repo, &folders)
}

/// Takes out all that `install` put in, and names what it had to leave.
pub fn uninstall(repo: &Repo) -> Result<Vec<Trouble>> {
    let folders = HooksFolder::ever_used(repo)?;
    lfs::add_hooks(repo, &folders)?;
    let mut left = Vec::new();
    for &event in GitHook::ALL {
        set_config_hook(repo, event, None)?;
        for folder in &folders {
            left.extend(take_out(folder, event)?.into_iter().map(|path| {
                let what = format!("{} still calls git review, to no effect", path.display());
                Trouble::remark(what, "delete those lines by hand")
            }));
        }
    }
    Ok(left)
}

/// Says where these hooks will not fire, or not for long.
pub fn inspect(repo: &Repo, binary: &Binary, events: &[GitHook]) -> Result<Vec<Trouble>> {
    let in_config = has_config_hooks(repo)?;
    let folders = HooksFolder::all(repo)?;
    let mut troubles = Vec::new();
    for &event in events {
        if let Some(command) = repo.config(&config_key(event, "command")).filter(|_| in_config) {
            troubles.extend(inspect_config_hook(repo, event, &command, binary));
            continue;
        }
        for folder in &folders {
            troubles.extend(inspect_file(folder, &folder.file(event)?, event, binary));
        }
    }
    for folder in &folders {
        troubles.extend(lfs::inspect(repo, folder)?);
    }
    let relative = repo.config("core.hooksPath").filter(|path| !path.starts_with(['/', '~']));
    if let Some(path) = relative.filter(|_| !in_config) {
        let what = format!("core.hooksPath is relative ({path}), so a new work tree has no hooks");
        troubles.push(Trouble::remark(what, "after git worktree add: git review init"));
    }
    Ok(troubles.into_iter().unique().collect())
}

fn has_config_hooks(repo: &Repo) -> Result<bool> {
    Ok(repo.git_version()? >= CONFIG_HOOKS_SINCE)
}

fn config_key(event: GitHook, name: &str) -> String {
    format!("hook.git-review-{event}.{name}")
}

fn set_config_hook(repo: &Repo, event: GitHook, binary: Option<&Binary>) -> Result<()> {
    let command = binary.map(|binary| event.command(&binary.quoted));
    super::set_config(repo, &config_key(event, "command"), command.as_deref())?;
    super::set_config(repo, &config_key(event, "event"), binary.map(|_| event.as_str()))
}

/// Returns the file if all of it is ours.
fn put_in(folder: &HooksFolder, event: GitHook, binary: &Binary) -> Result<Option<PathBuf>> {
    let hook = folder.file(event)?;
    let HookContent::Editable(old) = hook.content else { return Ok(None) };
    let theirs = old.as_deref().filter(|script| !script.trim_ascii().is_empty());
    let new = script::with_block(theirs.unwrap_or(NEW_FILE), event, &binary.quoted)?;
    if old.as_ref() != Some(&new) {
        files::replace(&hook.path, &new, files::EXECUTABLE)?;
    }
    Ok((script::without_block(&new, event)? == NEW_FILE).then_some(hook.path))
}

/// Returns the files that go on calling us.
fn take_out(folder: &HooksFolder, event: GitHook) -> Result<Vec<PathBuf>> {
    let mut left = Vec::new();
    for path in folder.possible_files(event) {
        let Some(old) = files::read_if_present(&path)? else { continue };
        let mut new = script::without_block(&old, event).unwrap_or_else(|_| old.clone());
        if new != old && (path.is_symlink() || is_tracked(&path)?) {
            new.clone_from(&old);
        }
        if new == NEW_FILE && folder.shown(&path).is_some() {
            files::remove_with_empty_folder(&path)?;
        } else if new == NEW_FILE {
            files::remove(&path)?;
        } else if new != old {
            files::replace(&path, &new, files::EXECUTABLE)?;
        }
        if event.is_called_in(&new) {
            left.push(path);
        }
    }
    Ok(left)
}

fn inspect_config_hook(
    repo: &Repo,
    event: GitHook,
    command: &str,
    ours: &Binary,
) -> Option<Trouble> {
    let switches = [config_key(event, "enabled"), format!("hook.{event}.enabled")];
    match switches.iter().find(|key| repo.flag(key) == Some(false)) {
        Some(key) => Some(Trouble::fault(
            format!("the {event} hook is switched off by {key}"),
            format!("git config {key} true"),
        )),
        None => {
            let words = shlex::split(command).unwrap_or_default();
            inspect_binary(words.iter().skip_while(|word| *word != "-x").nth(1)?, ours)
        }
    }
}

fn inspect_file(
    folder: &HooksFolder,
    hook: &HookFile,
    event: GitHook,
    ours: &Binary,
) -> Option<Trouble> {
    let (path, work_tree) = (hook.path.display(), folder.work_tree.display());
    if folder.is_huskys() && !folder.path.is_dir() {
        let what = format!("no hook fires in {work_tree}, as husky is not set up there");
        return Some(Trouble::fault(what, "run there: npx husky && git review init"));
    }
    if folder.is_switched_off() {
        let what = format!("no hook fires in {work_tree}, as core.hooksPath is not a folder");
        return Some(Trouble::fault(what, "git config --unset core.hooksPath && git review init"));
    }
    match &hook.content {
        HookContent::CallsUs => None,
        HookContent::NotExecutable => Some(Trouble::fault(
            format!("{event} will not fire in {work_tree}: {path} is not executable"),
            "make it executable or delete it, then: git review init",
        )),
        HookContent::Untouchable(why) => {
            let line = event.line(&ours.quoted);
            let input = if event.reads_input() { ", with the hook's input" } else { "" };
            Some(Trouble::fault(
                format!("{event} will not fire in {work_tree}: {path} {why}"),
                format!("have it run this line{input}:\n{line}"),
            ))
        }
        HookContent::Editable(script) => match script.as_deref().and_then(script::binary_in) {
            None => Some(Trouble::fault(
                format!("{event} will not fire in {work_tree}: {path} does not call git review"),
                "git review init",
            )),
            Some(binary) => inspect_binary(&binary, ours)
                .or_else(|| hook.is_lefthooks.then(|| lefthook_advice(event, ours))),
        },
    }
}

fn inspect_binary(called: &str, ours: &Binary) -> Option<Trouble> {
    match same_file::is_same_file(called, &ours.path) {
        Ok(true) => None,
        Ok(false) => Some(Trouble::remark(
            format!("the hooks call another copy of the binary, {called}"),
            "git review init",
        )),
        Err(_) => Some(Trouble::fault(
            format!("the hooks call {called}, which is missing: the binary has moved"),
            "git review init",
        )),
    }
}

fn lefthook_advice(event: GitHook, binary: &Binary) -> Trouble {
    let run = serde_json::Value::from(format!("{} {{0}}", event.command(&binary.quoted)));
    let input = if event.reads_input() { "\n      use_stdin: true" } else { "" };
    Trouble::remark(
        format!("lefthook owns {event}, and drops our lines whenever it reinstalls"),
        format!(
            "add this to lefthook-local.yml, then run lefthook install:\n\
             {event}:\n  commands:\n    git-review:\n      run: {run}{input}"
        ),
    )
}
