//! Letting Git LFS have its hooks.
//!
//! LFS writes a hook only where there is no file, and gives up at the first that it finds. So a
//! file that we made keeps it out, and without its pre-push hook a push leaves content behind.

use std::path::Path;

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;

use super::folder::{HookContent, HooksFolder};
use super::script::{self, GitHook};
use super::{Trouble, files};
use crate::repo::{Repo, output_of};

/// The hooks that both we and LFS use.
const SHARED_EVENTS: [GitHook; 3] = [GitHook::PrePush, GitHook::PostCommit, GitHook::PostMerge];
/// LFS alone uses this one, but never gets to it if our pre-push hook is there.
const POST_CHECKOUT: &str = "post-checkout";

/// Whether LFS is set up, and holds content of this repository. `hooks/pre-push` asks the same.
fn is_used(repo: &Repo) -> bool {
    let storage = repo.config("lfs.storage").unwrap_or_else(|| "lfs".into());
    let objects = repo.common_dir().join(storage).join("objects");
    repo.config("filter.lfs.clean").is_some()
        && objects.read_dir().is_ok_and(|mut entries| entries.next().is_some())
}

/// For a hook to call, since a repository may start to use LFS at any time.
pub fn let_lfs_in(repo: &Repo) -> Result<()> {
    folder_if_used(repo)?.map_or(Ok(()), |folder| add_hooks_in(repo, &folder))
}

/// Why a push from this work tree would leave content behind.
pub fn lfs_fault(repo: &Repo) -> Result<Option<Trouble>> {
    folder_if_used(repo)?.map_or(Ok(None), |folder| inspect(repo, &folder))
}

fn folder_if_used(repo: &Repo) -> Result<Option<HooksFolder>> {
    repo.work_dir().filter(|_| is_used(repo)).map(|top| HooksFolder::of(top.into())).transpose()
}

/// Adds LFS's own lines to the files that we made, as if LFS had come first.
pub(super) fn add_hooks(repo: &Repo, folders: &[HooksFolder]) -> Result<()> {
    folders.iter().filter(|_| is_used(repo)).try_for_each(|folder| add_hooks_in(repo, folder))
}

fn add_hooks_in(repo: &Repo, folder: &HooksFolder) -> Result<()> {
    let mut blocking = Vec::new();
    for event in SHARED_EVENTS {
        let hook = folder.file(event)?;
        if let HookContent::Editable(Some(script)) = hook.content
            && keeps_lfs_out(&script, event)
        {
            blocking.push((event, hook.path, script));
        }
    }
    // Husky's own files keep LFS out whatever we do, and a git-lfs that is not on `PATH` cannot
    // give its lines. In both cases our pre-push block goes on running LFS, or stops the push.
    if blocking.is_empty() || folder.is_huskys() || repo.git_output(["lfs", "version"]).is_err() {
        return Ok(());
    }
    let written = tempfile::tempdir()?;
    write_lfs_hooks(repo, written.path()).context("cannot add the hooks of Git LFS")?;
    let lfs_hook = |name: &str| std::fs::read(written.path().join(name));
    for (event, path, script) in blocking {
        let joined = script::with_owner(&script, &lfs_hook(event.as_str())?);
        files::replace(&path, &joined, files::EXECUTABLE)?;
    }
    for name in SHARED_EVENTS.map(GitHook::as_str).into_iter().chain([POST_CHECKOUT]) {
        if folder.path.join(name).symlink_metadata().is_err() {
            files::replace(&folder.path.join(name), &lfs_hook(name)?, files::EXECUTABLE)?;
        }
    }
    Ok(())
}

fn write_lfs_hooks(repo: &Repo, into: &Path) -> Result<()> {
    let setting = format!("core.hooksPath={}", into.display());
    output_of(repo.git().args(["-c", &setting, "lfs", "update"])).map(drop)
}

/// Whether we made this script, and no line outside our block runs LFS.
fn keeps_lfs_out(script: &[u8], event: GitHook) -> bool {
    let rest = script::without_block(script, event);
    script::is_made_by_us(script) && rest.is_ok_and(|rest| !runs_lfs(&rest, event))
}

fn runs_lfs(script: &[u8], event: GitHook) -> bool {
    let code = script.lines().filter_map(|line| line.split_str("#").next());
    let mut after_lfs = code.filter_map(|line| Some(line.split_once_str("lfs")?.1));
    after_lfs.any(|rest| rest.contains_str(format!(" {event}")))
}

/// Names a pre-push hook that we made and that never runs LFS, as those of version 0.1 did not.
pub(super) fn inspect(repo: &Repo, folder: &HooksFolder) -> Result<Option<Trouble>> {
    let hook = folder.file(GitHook::PrePush)?;
    let HookContent::Editable(Some(script)) = &hook.content else { return Ok(None) };
    if !script::is_made_by_us(script) || runs_lfs(script, GitHook::PrePush) {
        return Ok(None);
    }
    let path = hook.path.display();
    Ok(Some(match is_used(repo) {
        true => Trouble::fault(
            format!("{path} keeps Git LFS from running, so pushes leave its content behind"),
            "git review init, and for each remote that you pushed to: git lfs push --all REMOTE",
        ),
        false => {
            Trouble::remark(format!("{path} would keep Git LFS from running"), "git review init")
        }
    }))
}
