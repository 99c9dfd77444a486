//! Starting reviewers, and turning what they do into a report or a cause of failure.

mod agents;
mod binary;
pub mod builtin;
mod command;
mod environment;
mod fix;
mod http;
mod installed;
mod linters;
mod loads;
mod models;
mod output;
mod process;
mod project;
mod setup;
mod tree;
mod trusted;

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

pub use environment::RUN_VARIABLE;
pub use fix::{Fixer, FixerInput, fix};
pub use http::http_settings;
pub use installed::{Detected, detect, diagnose};
pub use linters::ignored_settings;
pub use setup::setup;
pub use tree::end_processes;
pub use trusted::code;

use crate::formats::{ReviewedFiles, Root};
use crate::model::{
    CancelReason, EarlierRun, JudgeAnswer, ListedThread, Program, Question, RepoPath, Report,
    Reviewer, RunId, Scope, ShortHash, Tool, TreeId, Usage,
};
use crate::redact::redact;
use crate::repo::storage::create_state_folder;
use crate::repo::{CheckedOut, FileChange, Repo};
use crate::text::printable;
use environment::Secrets;
use process::Supervisor;

const CAUSE_CHARACTERS: usize = 500;

pub struct Request<'a> {
    pub run: RunId,
    pub scope: &'a Scope,
    /// All of the scope's changes. For a whole tree, every file is an addition.
    pub changes: &'a [FileChange],
    pub open: &'a [ListedThread],
    pub decided: &'a [ListedThread],
    pub context: &'a ChangeContext,
    /// The runs that a linter may build on, newest first.
    pub earlier: &'a [EarlierRun],
    /// Where the snapshot is checked out, if the reviewer needs its files.
    pub checkout: &'a Path,
    /// The local file that takes its raw output.
    pub log: &'a Path,
}

/// What a model is told beside the diff.
#[derive(Default)]
pub struct ChangeContext {
    /// The pull request's.
    pub title: Option<String>,
    pub messages: Vec<String>,
    /// Other reviewers' threads in the changed files.
    pub others: Vec<ListedThread>,
    /// From the version of the head that was reviewed last, if it has been amended since.
    pub amended: Vec<FileChange>,
}

#[derive(Debug)]
pub struct Attempt {
    /// After a failure or a stop, the findings so far.
    pub report: Option<Report>,
    pub usage: Usage,
    /// Changed files that it was not meant to examine.
    pub excluded: Vec<RepoPath>,
    pub end: End,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    Finished,
    /// Every changed file was excluded, and nothing was started.
    NothingToReview,
    /// With its cause, redacted and on one line.
    Failed(String),
    Stopped(CancelReason),
}

/// The runner's side of an attempt.
pub trait Watch: Sync {
    /// Output or CPU time was seen. This may be called often.
    fn active(&self);
    /// The attempt's total so far.
    fn spent(&self, usage: Usage);
    fn should_stop(&self) -> Option<CancelReason>;
    /// The money that the budget still allows, for a reviewer that can keep to a limit itself.
    fn cost_left(&self) -> Option<u64> {
        None
    }
}

pub fn review(repo: &Repo, reviewer: &Reviewer, request: &Request, watch: &dyn Watch) -> Attempt {
    attempt(repo, reviewer, request, watch, |job| job.perform())
}

/// Has a model or a command answer questions about earlier findings. The attempt has no report.
pub fn recheck(
    repo: &Repo,
    judge: &Reviewer,
    request: &Request,
    questions: &[Question],
    watch: &dyn Watch,
) -> (Attempt, Vec<JudgeAnswer>) {
    let mut answers = Vec::new();
    let attempt = attempt(repo, judge, request, watch, |job| {
        answers = match &judge.program {
            Program::Command { words, .. } => command::recheck(job, words, questions)?,
            _ => models::recheck(job, questions)?,
        };
        answers.iter_mut().for_each(|answer| job.secrets.remove_from(&mut answer.reason));
        Ok(())
    });
    (attempt, answers)
}

fn attempt(
    repo: &Repo,
    reviewer: &Reviewer,
    request: &Request,
    watch: &dyn Watch,
    work: impl FnOnce(&mut ReviewJob) -> Result<()>,
) -> Attempt {
    let secrets = Secrets::of(reviewer.variables());
    let (changes, excluded): (Vec<_>, Vec<_>) =
        request.changes.iter().partition(|change| reviewer.wants(&change.path));
    let excluded = excluded.into_iter().map(|change| change.path.clone()).collect();
    let supervisor = match Supervisor::new(request.run, request.log, reviewer.allowance, watch) {
        Ok(supervisor) => supervisor,
        Err(error) => {
            let end = failure(&error, &secrets);
            return Attempt { report: None, usage: Usage::default(), excluded, end };
        }
    };
    let mut job = ReviewJob {
        repo,
        reviewer,
        request,
        supervisor,
        secrets,
        changes,
        excluded,
        tool: None,
        checked_out: OnceLock::new(),
        report: None,
    };
    let end = match work(&mut job) {
        Err(error) => ending(&error, &job.supervisor, &job.secrets),
        Ok(()) if job.report.is_none() => End::NothingToReview,
        Ok(()) => End::Finished,
    };
    let usage = job.supervisor.usage();
    let report = job.report.take().map(|mut report| {
        (report.tool, report.usage) = (job.tool.take().or(report.tool), usage);
        if let Some(gap) = job.checked_out.get().and_then(CheckedOut::gap) {
            report.gaps.push(gap);
            report.state = None;
        }
        apply_settings(reviewer, &mut report);
        job.with_root(|root| {
            job.secrets.remove_from_report(&mut report, &|path| root.files.has(path))
        });
        report
    });
    job.excluded.sort();
    Attempt { report, usage, excluded: job.excluded, end }
}

/// One attempt under way. What it has found and spent outlives an error.
struct ReviewJob<'a> {
    repo: &'a Repo,
    reviewer: &'a Reviewer,
    request: &'a Request<'a>,
    supervisor: Supervisor<'a>,
    secrets: Secrets,
    /// The changes that the reviewer wants.
    changes: Vec<&'a FileChange>,
    excluded: Vec<RepoPath>,
    /// Which program it is, where we know better than its report.
    tool: Option<Tool>,
    checked_out: OnceLock<CheckedOut>,
    report: Option<Report>,
}

impl ReviewJob<'_> {
    fn perform(&mut self) -> Result<()> {
        match &self.reviewer.program {
            _ if self.changes.is_empty() => Ok(()),
            Program::Builtin => self.run_builtin(),
            Program::Command { words, exit_codes } => {
                command::review(self, words, exit_codes.as_deref())
            }
            Program::Linter(linter) => linters::review(self, linter),
            Program::Agent(_) | Program::Acp { .. } | Program::Endpoint { .. } => {
                models::review(self)
            }
        }
    }

    fn run_builtin(&mut self) -> Result<()> {
        let files = self.changes.iter().filter_map(|change| Some((&change.path, change.after?)));
        let files: Vec<_> = files.filter(|(_, entry)| entry.mode.is_file()).collect();
        self.repo.fetch_missing(&files.iter().map(|(_, entry)| entry.blob).collect_vec())?;
        let read = files.into_iter().map(|(path, entry)| {
            self.supervisor.watch.active();
            anyhow::Ok((path.clone(), self.repo.blob(entry.blob)?))
        });
        let report = read.process_results(|files| builtin::review(files))?;
        self.conclude(report);
        Ok(())
    }

    /// Takes the report of a tool that picks its own files. Those that it passed over are excluded.
    fn conclude(&mut self, mut report: Report) {
        let gaps: FxHashSet<_> = report.gaps.iter().filter_map(|gap| gap.path.as_ref()).collect();
        let covered = report.covered.get_or_insert_default();
        covered.retain(|path| !gaps.contains(path));
        let known: FxHashSet<_> = covered.iter().chain(gaps).map(RepoPath::as_str).collect();
        let is_known = |path: &RepoPath| {
            [""].into_iter().chain(path.folders_and_self()).any(|it| known.contains(it))
        };
        let passed_over =
            self.changes.iter().filter(|it| it.after.is_some() && !is_known(&it.path));
        self.excluded.extend(passed_over.map(|change| change.path.clone()));
        if self.request.scope.base.is_none() {
            // For a whole tree, that would be every file in another language.
            self.excluded.clear();
        }
        self.report = Some(report);
    }

    fn check_out(&self) -> Result<()> {
        let checked_out = self.repo.check_out(&self.request.scope.head, self.request.checkout)?;
        self.checked_out.get_or_init(|| checked_out);
        Ok(())
    }

    fn fetch_changes(&self) -> Result<()> {
        self.repo
            .fetch_missing(&self.changes.iter().flat_map(|change| change.blobs()).collect_vec())
    }

    /// Lends what a reader of reports needs to find the files that they name.
    fn with_root<T>(&self, read: impl FnOnce(&Root) -> T) -> T {
        let files = TreeFiles { repo: self.repo, tree: self.request.scope.head.tree };
        let dir = dunce::canonicalize(self.request.checkout);
        let root = Root::new(dir.as_deref().unwrap_or(self.request.checkout), &files);
        read(&Root { prefix: self.reviewer.folder().into(), ..root })
    }

    /// Waits until no other run of this clone has this command going, since some linters refuse to
    /// run twice at once. The turn lasts until the file is dropped.
    fn wait_for_turn(&self, words: &[String]) -> Result<File> {
        let folder = self.repo.state_dir().join("turns");
        create_state_folder(&folder)?;
        let turn = File::create(folder.join(ShortHash::of(words).to_string()))?;
        loop {
            match turn.try_lock() {
                Ok(()) => return Ok(turn),
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) => self.supervisor.check_stop()?,
            }
            self.supervisor.watch.active();
            std::thread::sleep(process::POLL);
        }
    }
}

/// A tree's files, for a reader of reports. One that cannot be read fails the run when its findings
/// are anchored.
pub struct TreeFiles<'a> {
    pub repo: &'a Repo,
    pub tree: TreeId,
}

impl ReviewedFiles for TreeFiles<'_> {
    fn has(&self, path: &RepoPath) -> bool {
        self.repo.blob_at(self.tree, path).is_ok_and(|it| it.is_some())
    }

    fn read(&self, path: &RepoPath) -> Option<Vec<u8>> {
        trusted::read(self.repo, self.tree, path).ok()?
    }

    fn all(&self) -> Vec<RepoPath> {
        self.repo.changes(None, self.tree).into_iter().flatten().map(|it| it.path).collect()
    }
}

fn apply_settings(reviewer: &Reviewer, report: &mut Report) {
    report.kind = reviewer.kind;
    let is_excluded = |path: &RepoPath| reviewer.exclusion(path) == Some(true);
    report.gaps.retain(|gap| !gap.path.as_ref().is_some_and(is_excluded));
    for finding in &mut report.findings {
        let severity = finding.rule.as_deref().and_then(|rule| reviewer.severity_of(rule));
        finding.severity = severity.unwrap_or(finding.severity);
        if finding.path.as_ref().is_some_and(is_excluded) {
            finding.suppressed.get_or_insert_with(|| "the settings exclude this file".into());
        }
    }
}

fn ending(error: &anyhow::Error, supervisor: &Supervisor, secrets: &Secrets) -> End {
    supervisor.stopped.get().map_or_else(|| failure(error, secrets), End::Stopped)
}

fn failure(error: &anyhow::Error, secrets: &Secrets) -> End {
    End::Failed(cause(error, secrets))
}

fn cause(error: &anyhow::Error, secrets: &Secrets) -> String {
    let mut cause = format!("{error:#}");
    secrets.remove_from(&mut cause);
    printable(&redact(&cause)).chars().take(CAUSE_CHARACTERS).collect()
}
