//! Starting `git`, and the programs that git would start.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};

use super::Repo;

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

/// The first two numbers of git's version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GitVersion(pub u32, pub u32);

impl GitVersion {
    /// The oldest that knows every option that we pass unasked.
    pub const OLDEST: Self = Self(2, 30);
}

impl fmt::Display for GitVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// What a git command prints, without the last line end. Its stderr goes in the error.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().context("cannot start git")?;
    checked(command, &output)
}

fn checked(command: &Command, output: &Output) -> Result<String> {
    ensure!(
        output.status.success(),
        "`git {}` failed: {}",
        command.get_args().map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" "),
        String::from_utf8_lossy(&output.stderr).trim(),
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\r', '\n']).to_owned())
}

/// Whether a setting is true for git in the current folder.
pub fn flag_from_git(key: &str) -> Result<bool> {
    Ok(output_of(Command::new("git").args(["config", "--bool", "--default=false", key]))? == "true")
}

pub(super) fn plain_git() -> Command {
    let mut git = Command::new("git");
    clear_git_variables(&mut git).env("GIT_NO_REPLACE_OBJECTS", "1").stdin(Stdio::null());
    git
}

impl Repo {
    /// Lets git pack loose objects if it sees fit, as its own commands do after they write.
    pub fn maintain(&self) -> Result<()> {
        if self.flag("maintenance.auto") == Some(false) {
            return Ok(());
        }
        self.git_output(["maintenance", "run", "--auto", "--quiet"]).map(drop)
    }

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

    /// For a question to which git says "there is none" by exiting with 1.
    pub fn git_answer(
        &self,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Option<String>> {
        let mut git = self.git();
        let output = git.args(args).output().context("cannot start git")?;
        (output.status.code() != Some(1)).then(|| checked(&git, &output)).transpose()
    }

    /// Like `flag`, but it also obeys `git -c KEY=VALUE`, which gix does not read.
    pub fn flag_for_this_command(&self, key: &str) -> Result<bool> {
        let given = std::env::var_os("GIT_CONFIG_PARAMETERS").unwrap_or_default();
        match given.to_string_lossy().to_lowercase().contains(key) {
            true => flag_from_git(key),
            false => Ok(self.flag(key) == Some(true)),
        }
    }

    pub fn git_version(&self) -> Result<GitVersion> {
        let printed = self.git_output(["version"])?;
        let mut numbers = printed.split([' ', '.']).filter_map(|word| word.parse().ok());
        let version = numbers.next().zip(numbers.next());
        let (major, minor) = version.with_context(|| format!("git calls itself {printed:?}"))?;
        Ok(GitVersion(major, minor))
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
}
