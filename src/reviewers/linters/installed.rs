//! Which linters a project uses, where each is installed, and in which version.

use std::path::PathBuf;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::super::project::{self, Files};
use super::super::{environment, setup::version};
use super::clippy;
use super::settings::{self, LinterSettings};
use crate::model::{Linter, RepoPath, ReportFormat, Reviewer, ShortHash};
use crate::repo::Repo;

#[derive(PartialEq, Eq, Hash, Clone)]
pub struct InstalledLinter {
    pub program: PathBuf,
    /// The project's own folders of programs, which come before those of `PATH`.
    pub folders: Vec<PathBuf>,
}

impl InstalledLinter {
    /// The copy that the project has installed for this folder, or for one of the `configured` ones
    /// under it, or else the one on `PATH`.
    fn find(
        repo: &Repo,
        linter: &Linter,
        folder: &RepoPath,
        configured: &[RepoPath],
    ) -> Option<Self> {
        let name = linter.command.first()?;
        let places =
            [folder].into_iter().chain(configured.iter().filter(|it| it.is_within(folder)));
        let mut each = places.map(|it| project::program_folders(repo, it, &linter.installed_in));
        let own = each.next().unwrap_or_default();
        let holds_it =
            |folders: &Vec<PathBuf>| folders.iter().any(|it| environment::is_in(it, name));
        let folders = if holds_it(&own) { own } else { each.find(holds_it).unwrap_or(own) };
        let has_all = linter.needs.iter().all(|it| environment::find_in(&folders, it).is_some());
        Some(Self { program: environment::find_in(&folders, name).filter(|_| has_all)?, folders })
    }

    pub fn require(
        repo: &Repo,
        linter: &Linter,
        folder: &RepoPath,
        configured: &[RepoPath],
    ) -> Result<Self> {
        Self::find(repo, linter, folder, configured)
            .with_context(|| format!("{} is not installed", linter.name))
    }

    /// The numbers in its first line that has any. The rest may describe the machine.
    pub fn version(&self, repo: &Repo, reviewer: &Reviewer, linter: &Linter) -> Result<String> {
        let usual = ["--version".to_owned()];
        let (program, arguments) = match linter.version.split_first() {
            Some((name, rest)) => (environment::find_in(&self.folders, name), rest),
            None => (None, &usual[..]),
        };
        let program = program.unwrap_or(self.program.clone());
        let words = [&[program.to_string_lossy().into_owned()], arguments].concat();
        let mut files = vec![self.program.clone(), program];
        files.extend(clippy::rustup_files().filter(|_| linter.format == Some(ReportFormat::Cargo)));
        let variables = [linter.env.as_slice(), &reviewer.env].concat();
        let answer = version(repo, reviewer, &words, &variables, &files)?;
        let numbers = |line: &str| {
            let words = line
                .split(|c: char| !c.is_ascii_digit() && c != '.')
                .map(|it| it.trim_matches('.'));
            Some(words.filter(|word| word.contains('.')).join(" ")).filter(|it| !it.is_empty())
        };
        Ok(answer.lines().find_map(numbers).unwrap_or_else(|| ShortHash::of([&answer]).short()))
    }
}

/// The default branch's settings, and the installed copies that serve its folders.
fn copies(
    repo: &Repo,
    reviewer: &Reviewer,
    linter: &Linter,
) -> Result<(Option<LinterSettings>, Vec<InstalledLinter>)> {
    let settings = reviewer
        .trusted_tree
        .map(|tree| LinterSettings::of(repo, reviewer, linter, tree))
        .transpose()?;
    let own = [reviewer.dir.clone().unwrap_or_else(|| "".into())];
    let (folders, configured) =
        settings.as_ref().map_or((&own[..], &[][..]), |it| (&it.folders, &it.configured));
    let found = folders.iter().filter_map(|it| InstalledLinter::find(repo, linter, it, configured));
    let found = found.unique_by(|it| it.program.clone()).collect();
    Ok((settings, found))
}

pub fn is_installed(repo: &Repo, reviewer: &Reviewer, linter: &Linter) -> Result<bool> {
    Ok(!copies(repo, reviewer, linter)?.1.is_empty())
}

pub fn setup(repo: &Repo, reviewer: &Reviewer, linter: &Linter) -> Result<Option<ShortHash>> {
    let (settings, copies) = copies(repo, reviewer, linter)?;
    let versions: Vec<_> =
        copies.iter().map(|it| it.version(repo, reviewer, linter)).try_collect()?;
    let mut parts = versions.into_iter().sorted().dedup().collect_vec();
    // Another release of ours may run the linter, or read its report, in another way.
    parts.push(serde_json::to_string(linter)?);
    if let Some(settings) = settings {
        parts.extend([settings.hash, settings.of_the_user(linter)?].map(|it| it.to_string()));
    }
    Ok((!copies.is_empty()).then(|| ShortHash::of(parts)))
}

/// How a project uses a linter.
pub struct LinterUse {
    /// The folders that have its settings.
    pub configured: Vec<RepoPath>,
    pub is_installed: bool,
}

/// `None` unless the project has settings for the linter, or has files for one that needs none.
pub fn used_by_project(repo: &Repo, linter: &Linter, files: &Files) -> Result<Option<LinterUse>> {
    let configured = settings::configured_folders(repo, linter, files)?;
    let signs = if linter.projects.is_empty() { &linter.files } else { &linter.projects };
    let has_code = || files.keys().any(|path| settings::is_among(signs.iter(), path));
    let fits = !configured.is_empty() || linter.needs_no_settings && has_code();
    let is_installed = || InstalledLinter::find(repo, linter, &"".into(), &configured).is_some();
    Ok(fits.then(is_installed).map(|is_installed| LinterUse { configured, is_installed }))
}
