//! Ready-made linters. Each examines the whole tree, under the default branch's settings for it.

mod clippy;
mod eslint;
mod ruff;
mod semgrep;
mod shellcheck;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use serde::de::DeserializeOwned;

use super::process::Output;
use super::setup::{cached, version};
use super::{ReviewJob, environment, loads, trusted};
use crate::model::{
    Gap, Linter, RepoPath, Report, Reported, Reviewer, Severity, ShortHash, Span, Tool, TreeId,
};
use crate::repo::{FileChange, Repo};

/// One run of a linter.
struct Lint<'a> {
    job: &'a ReviewJob<'a>,
    program: PathBuf,
    /// The checkout, as programs that resolve links name it.
    top: PathBuf,
    /// Every file of the snapshot.
    files: Vec<FileChange>,
}

/// What a linter's run gives: its version, and its report.
type Linted = (String, Report);

pub(super) fn review(job: &mut ReviewJob, linter: Linter) -> Result<()> {
    let program = find(job.repo, linter).with_context(|| format!("{linter} is not installed"))?;
    job.check_out()?;
    let files = job.repo.changes(None, job.request.scope.head.tree)?;
    let lint = Lint { job, program, top: dunce::canonicalize(job.request.checkout)?, files };
    let (settings, gaps) = lint.restore_settings(linter)?;
    let (version, mut report) = match linter {
        Linter::Ruff => ruff::run(&lint),
        Linter::Clippy => clippy::run(&lint),
        Linter::Eslint => eslint::run(&lint),
        Linter::Semgrep => semgrep::run(&lint),
        Linter::Shellcheck => shellcheck::run(&lint),
    }?;
    // A finding that goes when the settings change was not fixed, so they count as the version.
    let version = Some(format!("{version}, settings {}", settings.short()));
    job.tool = Some(Tool { name: linter.to_string(), version });
    report.gaps.extend(gaps);
    job.conclude(report);
    Ok(())
}

pub(super) fn setup(repo: &Repo, reviewer: &Reviewer, linter: Linter) -> Result<Option<ShortHash>> {
    let Some(program) = find(repo, linter) else { return Ok(None) };
    let mut words = vec![program.to_string_lossy().into_owned(), "--version".into()];
    let (mut variables, mut files) = (Vec::new(), vec![program]);
    if linter == Linter::Clippy {
        words.insert(1, "clippy".into());
        variables.extend(clippy::VARIABLES);
        files.extend(clippy::rustup_files());
    }
    let version = version(repo, reviewer, &words, &variables, &files)?;
    let shared = reviewer.trusted_tree.map(|tree| {
        let (subject, state) = (reviewer.name.as_str(), format!("{tree} {}", reviewer.policy()));
        cached(repo, subject, &state, || shared_settings(repo, reviewer, linter, tree))
    });
    let own = own_settings(repo, reviewer, linter)?;
    Ok(Some(ShortHash::of([Some(version), shared.transpose()?, Some(own)].iter().flatten())))
}

/// A hash of the settings that the linter gets from the default branch.
fn shared_settings(
    repo: &Repo,
    reviewer: &Reviewer,
    linter: Linter,
    tree: TreeId,
) -> Result<ShortHash> {
    let files = repo.changes(None, tree)?.into_iter().map(|file| file.path);
    let settings = files.filter(|path| linter.is_configured_by(path)).collect();
    let mut parts = Vec::new();
    for path in loads::of_reviewer(reviewer, settings, |path| trusted::read(repo, tree, path))? {
        parts.extend(match trusted::read(repo, tree, &path)? {
            Some(bytes) => settings_in(linter, &path, &bytes),
            None => repo.id_at(tree, &path)?.map(|folder| format!("{path}\n{folder}")),
        });
    }
    Ok(ShortHash::of(parts))
}

/// A hash of the user's settings, on which a linter falls back if the project has none at its top.
fn own_settings(repo: &Repo, reviewer: &Reviewer, linter: Linter) -> Result<ShortHash> {
    let names = linter.settings_files().iter().chain(&["pyproject.toml"]);
    let names = names.map(|name| RepoPath::from(*name)).filter(|it| linter.is_configured_by(it));
    let home = etcetera::choose_base_strategy()?;
    let folders =
        [home.home_dir().into(), home.config_dir(), home.config_dir().join(linter.as_str())];
    let mut parts = Vec::new();
    for name in names {
        let own = folders.iter().filter_map(|it| std::fs::read(it.join(name.as_str())).ok());
        parts.extend(own.filter_map(|bytes| settings_in(linter, &name, &bytes)));
        let shared = reviewer.trusted_tree.map(|tree| trusted::read(repo, tree, &name));
        if shared.transpose()?.flatten().is_some_and(|it| settings_in(linter, &name, &it).is_some())
        {
            parts.clear();
            break;
        }
    }
    Ok(ShortHash::of(parts))
}

/// The part of a file that configures the linter, so that a new dependency is no change.
fn settings_in(linter: Linter, path: &RepoPath, bytes: &[u8]) -> Option<String> {
    let tables: &[&str] = match (linter, path.file_name()) {
        (Linter::Ruff, "pyproject.toml") => &["tool.ruff", "project.requires-python"],
        (Linter::Clippy, "Cargo.toml") => &["lints", "workspace.lints"],
        _ => &[],
    };
    let text = String::from_utf8_lossy(bytes);
    if tables.is_empty() {
        return Some(format!("{path}\n{text}"));
    }
    let whole = toml::Value::Table(text.parse().ok()?);
    let found = tables
        .iter()
        .filter_map(|table| table.split('.').try_fold(&whole, |value, key| value.get(key)));
    found.map(|value| format!("{path}\n{value}")).reduce(|a, b| a + &b)
}

/// The project's own installed copy, or else the one on `PATH`.
pub(super) fn find(repo: &Repo, linter: Linter) -> Option<PathBuf> {
    let folder = match linter {
        Linter::Clippy => return environment::find("cargo-clippy").and(environment::find("cargo")),
        Linter::Eslint => "node_modules/.bin",
        Linter::Ruff | Linter::Semgrep | Linter::Shellcheck => ".venv/bin",
    };
    let own = installed(repo, &format!("{folder}/{linter}"));
    own.or_else(|| environment::find(linter.as_str()))
}

/// Something that was installed in this work tree, or else in the main one.
fn installed(repo: &Repo, path: &str) -> Option<PathBuf> {
    let within = |repo: &Repo| {
        let found = repo.work_dir()?.join(path);
        (found.exists() && is_committed(repo, path).is_ok_and(|it| !it)).then_some(found)
    };
    let is_linked = repo.git_dir() != repo.common_dir();
    within(repo).or_else(|| {
        let main = is_linked.then(|| repo.work_trees().ok()?.into_iter().next())??;
        main.join(path).exists().then(|| within(&Repo::discover(&main).ok()?))?
    })
}

/// A committed program, or a committed link on the way to it, is code under review.
fn is_committed(repo: &Repo, path: &str) -> Result<bool> {
    let Some(head) = repo.head()? else { return Ok(false) };
    let tree = repo.snapshot(head)?.tree;
    for end in path.match_indices('/').map(|(slash, _)| slash).chain([path.len()]) {
        if repo.entry_at(tree, &path[..end].into())?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a file shows that a project could use this linter.
pub(super) fn is_sign_of(linter: Linter, path: &RepoPath) -> bool {
    match linter {
        Linter::Eslint | Linter::Semgrep => linter.is_configured_by(path),
        Linter::Clippy => path.file_name() == "Cargo.toml",
        Linter::Ruff | Linter::Shellcheck => linter.reads(path) && path.file_name().contains('.'),
    }
}

impl Lint<'_> {
    /// Puts the default branch's settings for the linter in the checkout. Returns their mark, and
    /// the changed files that this kept from the linter.
    fn restore_settings(&self, linter: Linter) -> Result<(ShortHash, Vec<Gap>)> {
        let (repo, head) = (self.job.repo, self.job.request.scope.head.tree);
        let differing = repo.changes(Some(head), self.job.reviewer.trusted_tree.unwrap_or(head))?;
        let mut paths: BTreeSet<_> =
            self.paths().chain(differing.iter().map(|it| &it.path)).collect();
        let settings = paths.iter().copied().filter(|it| linter.is_configured_by(it)).cloned();
        // A committed package could stand in for one of ESLint's plugins.
        let is_package = |path: &RepoPath| {
            linter == Linter::Eslint && path.as_str().split('/').any(|it| it == "node_modules")
        };
        let is_settings = |path: &RepoPath| linter.is_configured_by(path) || is_package(path);
        let restored = trusted::restore(self.job, is_settings, settings.collect())?;
        paths.retain(|path| {
            linter.is_configured_by(path)
                || restored.holds(path)
                || linter == Linter::Clippy && path.file_name() == "Cargo.toml"
        });
        let settings = paths.into_iter().filter_map(|path| {
            settings_in(linter, path, &std::fs::read(self.top.join(path.as_str())).ok()?)
        });
        let mark = ShortHash::of(settings);
        Ok((mark, restored.gaps))
    }

    fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.files.iter().map(|file| &file.path)
    }

    fn command(&self, variables: &[&str]) -> Command {
        let own = self.job.reviewer.env.iter().map(String::as_str);
        environment::command(&self.program, &self.top, variables.iter().copied().chain(own))
    }

    /// The arguments that the settings add.
    fn args(&self) -> &[String] {
        &self.job.reviewer.args
    }

    /// Runs the linter, which must exit with one of `codes`.
    fn run(&self, command: Command, codes: &[i32]) -> Result<Output> {
        let output = self.job.supervisor.run(command, &[])?;
        if codes.contains(&output.code()?) { Ok(output) } else { Err(output.failure()) }
    }

    fn json<T: DeserializeOwned>(&self, command: Command, codes: &[i32]) -> Result<T> {
        let output = self.run(command, codes)?;
        serde_json::from_slice(&output.stdout)
            .map_err(|error| output.failure().context(format!("no report ({error})")))
    }

    /// The first number that the command prints when it is asked for its version.
    fn version(&self, mut command: Command) -> Result<String> {
        command.arg("--version");
        let text = String::from_utf8_lossy(&self.run(command, &[0])?.stdout).into_owned();
        let mut words = text.split_whitespace().map(|word| word.trim_start_matches('v'));
        let number = words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        Ok(number.context("it does not tell its version")?.to_owned())
    }

    /// A path that a linter printed, from the top.
    fn relative(&self, printed: &str) -> RepoPath {
        let path = Path::new(printed);
        let inside = path.strip_prefix(&self.top).or(path.strip_prefix(".")).unwrap_or(path);
        inside.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/").as_str().into()
    }
}

fn finding(
    path: &RepoPath,
    span: Option<Span>,
    rule: Option<String>,
    severity: Severity,
    message: &str,
) -> Reported {
    let (title, body) = message.trim().split_once('\n').unwrap_or((message.trim(), ""));
    let title =
        Some(title).filter(|it| !it.is_empty()).or(rule.as_deref()).unwrap_or("(no message)");
    let (body, path) = (body.trim().to_owned(), Some(path.clone()));
    let finding = Reported::new(title, severity);
    Reported { body, path, span, rule, ..finding }
}
