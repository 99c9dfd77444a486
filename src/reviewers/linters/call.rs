//! Starting a linter in one folder of a checkout.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;
use regex::bytes::RegexBuilder;

use super::super::output::{self, Silence};
use super::super::process::Output;
use super::super::project::Files;
use super::super::{ReviewJob, environment};
use super::{InstalledLinter, clippy, settings};
use crate::formats::Root;
use crate::model::{
    Linter, RepoPath, Report, ReportFormat, ReviewerKind, WordChoice, folder_of_match,
};
use crate::platform::{ARGUMENT_BYTES, with_slashes};

pub(super) struct LinterCall<'a> {
    pub job: &'a ReviewJob<'a>,
    pub linter: &'a std::sync::Arc<Linter>,
    pub installed: InstalledLinter,
    /// The checkout, as programs that resolve links name it.
    pub top: &'a Path,
    pub folder: &'a RepoPath,
    pub files: &'a Files,
}

impl LinterCall<'_> {
    /// The files that it will check, if that can be known beforehand.
    pub fn planned_files(&self) -> Result<Option<Vec<RepoPath>>> {
        if self.linter.takes_files() {
            return Ok(Some(self.usual_files().cloned().collect()));
        }
        if self.linter.list_files.is_empty() {
            return Ok(None);
        }
        let output = self.start(&[], &self.linter.list_files)?;
        if output.code()? != 0 {
            return Err(output.failure());
        }
        let listed = String::from_utf8_lossy(&output.stdout);
        let inside = |line: &str| {
            let path = self.dir().join(line);
            RepoPath::joined("", &with_slashes(path.strip_prefix(self.top).ok()?.to_str()?))
        };
        Ok(Some(listed.lines().filter_map(inside).collect()))
    }

    /// With `only`, it checks just those of the planned files.
    pub fn report(
        &self,
        planned: Option<&[RepoPath]>,
        only: Option<&BTreeSet<RepoPath>>,
    ) -> Result<Report> {
        let checked = match (planned, only) {
            _ if self.linter.format == Some(ReportFormat::Cargo) => clippy::check(self),
            (Some(files), Some(only)) => {
                self.check_in_batches(files.iter().filter(|it| only.contains(it)))
            }
            (Some(files), None) if self.linter.takes_files() => self.check_in_batches(files.iter()),
            _ => self.check_whole(),
        };
        // Many tools call it an error to find none of their files.
        let has_no_work =
            || self.usual_files().next().is_none() && planned.is_none_or(<[_]>::is_empty);
        let mut report = match checked {
            Err(_) if has_no_work() && self.job.supervisor.stopped.get().is_none() => {
                Report::empty(ReviewerKind::Exhaustive)
            }
            checked => checked?,
        };
        let declared = planned.map(<[_]>::to_vec).or(report.covered.take());
        report.covered = Some(declared.unwrap_or_else(|| vec![self.folder.clone()]));
        for gap in report.gaps.iter_mut().filter(|it| it.path.is_none()) {
            gap.path = Some(self.folder.clone()).filter(|it| !it.as_str().is_empty());
        }
        Ok(report)
    }

    fn check_whole(&self) -> Result<Report> {
        let mut report = self.check(&[], &[])?.0;
        if let Some(choice) = self.choose()?.0.filter(|it| !it.again_with.is_empty()) {
            report.append(self.check(&[], &choice.again_with)?.0);
        }
        Ok(report)
    }

    fn check_in_batches<'p>(&self, files: impl Iterator<Item = &'p RepoPath>) -> Result<Report> {
        let mut bytes = 0;
        let batches = files.chunk_by(|path| {
            bytes += path.as_str().len() + 3;
            bytes / ARGUMENT_BYTES
        });
        let mut whole = Report::empty(ReviewerKind::Exhaustive);
        for (_, batch) in &batches {
            let words = batch.map(|path| format!("./{}", path.relative_to(self.folder)));
            whole.append(self.check(&words.collect_vec(), &[])?.0);
        }
        Ok(whole)
    }

    pub fn check(&self, files: &[String], more: &[String]) -> Result<(Report, Output)> {
        let output = self.start(files, more)?;
        let may_be_silent =
            self.linter.silent_when_clean || self.linter.format == Some(ReportFormat::Lines);
        let silence = if may_be_silent { Silence::Clean } else { Silence::Failure };
        let report = self.job.with_root(|root| {
            let (prefix, linter) = (self.folder.clone(), Some(self.linter.clone()));
            output::read(&output, &Root { prefix, linter, ..*root }, silence)
        });
        output::accept(&output, &report, |code| self.linter.finds_with(code))?;
        Ok((report?, output))
    }

    pub fn dir(&self) -> PathBuf {
        self.folder
            .folders_and_self()
            .last()
            .filter(|it| !it.is_empty())
            .map_or(self.top.into(), |it| self.top.join(it))
    }

    fn start(&self, files: &[String], more: &[String]) -> Result<Output> {
        let (linter, reviewer) = (self.linter, self.job.reviewer);
        let (chosen, settings) = self.choose()?;
        let scratch = tempfile::tempdir()?;
        let places = [
            ("{settings}", settings.map(|it| self.top.join(it.as_str())).unwrap_or_default()),
            // Beside the checkout, which is cleaned before each run.
            ("{cache}", self.top.with_added_extension("target")),
            ("{scratch}", scratch.path().join("unused")),
        ];
        let filled = |word: &String| {
            places
                .iter()
                .fold(word.clone(), |word, (name, it)| word.replace(name, &it.to_string_lossy()))
        };
        let variables = linter.env.iter().chain(&reviewer.env).map(String::as_str);
        let InstalledLinter { program, folders } = &self.installed;
        let mut command = environment::command(program, &self.dir(), folders, variables);
        command.envs(linter.set_env.iter().map(|(name, value)| (name, filled(value))));
        let has_args = linter.command.iter().any(|word| word == "{args}");
        let last = (!has_args).then_some("{args}".to_owned());
        // A linter that picks its own files gets these in place of the folders to search.
        let is_narrowed = !files.is_empty() && !linter.takes_files();
        for word in linter.command.iter().skip(1).chain(&last) {
            match word.as_str() {
                "." if is_narrowed => &mut command,
                "{args}" if is_narrowed => command.args(self.args_without_folders()),
                "{args}" => command.args(&reviewer.args),
                "{choice}" => command.args(chosen.iter().flat_map(|it| &it.words).map(filled)),
                "{files}" => command.args(files),
                _ => command.arg(filled(word)),
            };
        }
        command.args(files.iter().filter(|_| is_narrowed)).args(more);
        self.job.supervisor.run(command, &[])
    }

    /// A folder after a flag may be that flag's value, and stays.
    fn args_without_folders(&self) -> impl Iterator<Item = &String> {
        let args = &self.job.reviewer.args;
        let is_searched = move |at: usize| {
            let follows_flag = args[..at].last().is_some_and(|it| it.starts_with('-'));
            !follows_flag && self.dir().join(&args[at]).is_dir()
        };
        args.iter().enumerate().filter(move |(at, _)| !is_searched(*at)).map(|(_, word)| word)
    }

    /// The choice that applies, and the file for `{settings}`.
    fn choose(&self) -> Result<(Option<&WordChoice>, Option<RepoPath>)> {
        let is_match = |condition: &str, text: &str| {
            let regex = RegexBuilder::new(condition).unicode(false).build();
            anyhow::Ok(
                regex
                    .context("a condition in `choices` is not a regular expression")?
                    .is_match(text.as_bytes()),
            )
        };
        let (args, settings) = (self.job.reviewer.args.join(" "), self.nearest_settings()?);
        let first = settings.first().map(|(path, _)| path.clone());
        for choice in &self.linter.choices {
            if !choice.if_args.as_ref().map_or(Ok(true), |it| is_match(it, &args))? {
                continue;
            }
            let Some(condition) = &choice.if_settings else { return Ok((Some(choice), first)) };
            for (path, text) in &settings {
                if is_match(condition, text)? {
                    return Ok((Some(choice), Some(path.clone())));
                }
            }
        }
        Ok((None, first))
    }

    /// The settings files of this folder, or of the nearest one above it, each with its name and text.
    fn nearest_settings(&self) -> Result<Vec<(RepoPath, String)>> {
        let patterns = self.linter.trusted_settings();
        let mut found = Vec::new();
        for (path, entry) in self.files {
            let place = patterns
                .clone()
                .enumerate()
                .find_map(|(rank, it)| Some((folder_of_match(it, path)?, rank)));
            let Some((folder, rank)) = place.filter(|it| self.folder.is_within(&it.0.into()))
            else {
                continue;
            };
            if let Some(text) =
                settings::text_of(self.job.repo, patterns.clone(), path, Some(*entry))?
            {
                let text = format!("{}\n{text}", path.relative_to(&folder.into()));
                found.push((folder.len(), rank, path.clone(), text));
            }
        }
        let nearest = found.into_iter().max_set_by_key(|it| it.0).into_iter().sorted();
        Ok(nearest.map(|(_, _, path, text)| (path, text)).collect())
    }

    /// The files of this folder that their name or their first line shows to be of its kind.
    pub fn usual_files(&self) -> impl Iterator<Item = &RepoPath> {
        let files =
            self.files.iter().filter(|(path, it)| it.mode.is_file() && path.is_within(self.folder));
        let files = files.filter(|(path, entry)| {
            let is_named = self.linter.usually_checks(path);
            let may_be_script =
                entry.mode == crate::repo::FileMode::Executable || !path.file_name().contains('.');
            let is_asked = !self.linter.interpreters.is_empty() && (is_named || may_be_script);
            match is_asked
                .then(|| first_line(&self.top.join(path.as_str())))
                .as_deref()
                .and_then(|it| it.strip_prefix("#!"))
            {
                Some(line) => line
                    .split(['/', ' ', '\t'])
                    .any(|word| self.linter.interpreters.iter().any(|it| it == word)),
                None => is_named,
            }
        });
        files.map(|(path, _)| path).filter(|path| self.job.reviewer.wants(path))
    }
}

/// Empty if the file holds no text.
fn first_line(file: &Path) -> String {
    let lines = std::fs::File::open(file).ok().map(|it| BufReader::new(it.take(200)).lines());
    lines.and_then(|mut it| it.next()?.ok()).unwrap_or_default()
}
