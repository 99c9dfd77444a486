//! Starting our own binary so that it outlives, and never holds up, whatever started it.

use crate::ledger::remotes::REMOTE_KEY;
use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use process_wrap::std::CommandWrap;

use crate::repo::clear_git_variables;
use crate::repo::storage::BACKGROUND_VARIABLE;
use crate::workspace::Workspace;

/// Runs `git review ARGS` in `dir`, in a session of its own, with no pipes and none of the
/// variables that git gives a hook. One of our own tells it that nobody can be asked.
pub fn detach(dir: &Path, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    clear_git_variables(&mut command).args(args).current_dir(dir).env(BACKGROUND_VARIABLE, "1");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = in_own_session(command).spawn().context("cannot start a background process")?;
    // A long-lived caller would otherwise collect zombies.
    std::thread::spawn(move || child.wait());
    Ok(())
}

#[cfg(unix)]
fn in_own_session(command: Command) -> CommandWrap {
    let mut wrapped = CommandWrap::from(command);
    wrapped.wrap(process_wrap::std::ProcessSession);
    wrapped
}

#[cfg(windows)]
fn in_own_session(mut command: Command) -> CommandWrap {
    const DETACHED_PROCESS: u32 = 0x8;
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    let flags = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP;
    std::os::windows::process::CommandExt::creation_flags(&mut command, flags);
    CommandWrap::from(command)
}

/// Starts a sync that nobody waits for, if `init --remote` has asked for those.
pub fn sync_in_background(ws: &Workspace) -> Result<()> {
    match ws.repo.config(REMOTE_KEY) {
        Some(_) => detach(ws.repo.home_dir(), ["sync"]),
        None => Ok(()),
    }
}
