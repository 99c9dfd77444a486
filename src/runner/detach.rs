//! Starting our own binary so that it outlives, and never holds up, whatever started it.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::ledger::remotes::REMOTE_KEY;
use crate::platform;
use crate::repo::clear_git_variables;
use crate::repo::storage::BACKGROUND_VARIABLE;
use crate::workspace::Workspace;

/// Runs `git review ARGS` in `dir`, in a session of its own, with no pipes and none of the
/// variables that git gives a hook. One of our own tells it that nobody can be asked.
pub fn detach(dir: &Path, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    clear_git_variables(&mut command).args(args).current_dir(dir).env(BACKGROUND_VARIABLE, "1");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child =
        platform::spawn_detached(command).context("cannot start a background process")?;
    // A long-lived caller would otherwise collect zombies.
    std::thread::spawn(move || child.wait());
    Ok(())
}

/// Starts a sync that nobody waits for, if `init --remote` has asked for those.
pub fn sync_in_background(ws: &Workspace) -> Result<()> {
    match ws.repo.config(REMOTE_KEY) {
        Some(_) => detach(ws.repo.home_dir(), ["sync"]),
        None => Ok(()),
    }
}
