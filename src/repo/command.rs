//! Starting `git`, and the programs that git would start.

use std::ffi::{OsStr, OsString};
use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::Repo;
use crate::model::BlobId;

/// What git sets for a hook, and what would point a child's git at the wrong repository.
const REPOSITORY_VARIABLES: [&str; 15] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REFLOG_ACTION",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Keeps a child from inheriting the variables that tie git to one repository.
pub fn clear_git_variables(command: &mut Command) -> &mut Command {
    REPOSITORY_VARIABLES.iter().fold(command, |command, name| command.env_remove(name))
}

/// What a git command prints, without the last line end. Its stderr goes in the error.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().context("cannot start git")?;
    ensure!(
        output.status.success(),
        "`git {}` failed: {}",
        command.get_args().map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" "),
        String::from_utf8_lossy(&output.stderr).trim(),
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\r', '\n']).to_owned())
}

pub(super) fn plain_git() -> Command {
    let mut git = Command::new("git");
    clear_git_variables(&mut git).env("GIT_NO_REPLACE_OBJECTS", "1").stdin(Stdio::null());
    git
}

impl Repo {
    /// `git` at the top of this repository, with no stdin.
    pub fn git(&self) -> Command {
        let mut git = plain_git();
        git.current_dir(self.work_dir().unwrap_or(&self.git_dir));
        if self.named_by_variable || self.work_dir.is_none() {
            git.env("GIT_DIR", &self.git_dir);
            git.envs(self.work_dir().map(|dir| ("GIT_WORK_TREE", dir)));
        }
        git
    }

    pub fn git_output(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String> {
        output_of(self.git().args(args))
    }

    /// The user's `GIT_PAGER` or `GIT_EDITOR`, ready to run as git would. `None` for `cat`.
    pub fn shell_command(&self, var: &str, arguments: Vec<OsString>) -> Option<Command> {
        let line = self.git_output(["var", var]).ok()?;
        if matches!(line.as_str(), "" | "cat") {
            return None;
        }
        let prepared = gix::command::prepare(line).command_may_be_shell_script().args(arguments);
        Command::try_from(prepared.stdin(Stdio::inherit()).stdout(Stdio::inherit())).ok()
    }

    /// In a partial clone, fetches those of `blobs` that are absent, in one request.
    pub fn fetch_missing(&self, blobs: &[BlobId]) -> Result<()> {
        let Some(remote) = self.promisor_remote() else { return Ok(()) };
        let gix = self.gix();
        let missing: Vec<_> = blobs.iter().filter(|blob| !gix.has_object(blob.0)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let mut wanted = tempfile::tempfile()?;
        wanted.write_all(itertools::join(missing, "\n").as_bytes())?;
        wanted.rewind()?;
        let mut git = self.git();
        git.args(["-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet", "--no-tags"]);
        git.args(["--no-write-fetch-head", "--recurse-submodules=no", "--no-auto-maintenance"]);
        git.args(["--filter=blob:none", "--stdin", "--", &remote]);
        output_of(git.env("GIT_TERMINAL_PROMPT", "0").stdin(wanted)).map(drop)
    }

    /// The remote that holds what a partial clone lacks.
    pub(super) fn promisor_remote(&self) -> Option<String> {
        let gix = self.gix();
        let config = gix.config_snapshot();
        let promises = |name: &String| {
            config.boolean(format!("remote.{name}.promisor").as_str()) == Some(true)
        };
        let marked = gix.remote_names().iter().map(ToString::to_string).find(promises);
        marked.or_else(|| self.config("extensions.partialClone"))
    }
}
