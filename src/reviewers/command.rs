//! A command of the user's own: a request on stdin, a report on stdout.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Serialize;

use super::output::{self, Silence};
use super::process::Output;
use super::project::{self, InstalledLinks};
use super::{ReviewJob, binary, environment, trusted};
use crate::formats::{self, Root};
use crate::model::{
    CommitId, Gap, JudgeAnswer, Linter, ListedThread, Question, RepoPath, ReviewerKind, RunId,
};

const DIFF_LIMIT: usize = 64 << 20;
const CONTEXT_LINES: u32 = 3;

#[derive(Serialize)]
struct Input<'a> {
    run: RunId,
    base: Option<CommitId>,
    head: CommitId,
    paths: Vec<&'a RepoPath>,
    diff: String,
    guidelines: &'a str,
    open: &'a [ListedThread],
    decided: &'a [ListedThread],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    questions: &'a [Question],
}

pub(super) fn review(
    job: &mut ReviewJob,
    words: &[String],
    exit_codes: Option<&[i32]>,
) -> Result<()> {
    let (reviewer, (output, gaps)) = (job.reviewer, start(job, words, &[])?);
    let started = Linter::started_by(words);
    let linter = started.or_else(|| Linter::called(reviewer.name.as_str()));
    let report = job.with_root(|root| {
        let root = Root { prefix: root.prefix.clone(), linter: linter.cloned(), ..*root };
        match (reviewer.kind, started) {
            (ReviewerKind::Sampled, _) => formats::read(&output.stdout, &root),
            (_, Some(_)) => output::read(&output, &root, Silence::Clean),
            (_, None) => output::read(&output, &root, Silence::CleanIfComplete),
        }
    });
    let verdict = output::accept(&output, &report, |code| match exit_codes {
        Some(codes) => codes.contains(&code),
        None => code == 1 || linter.is_some_and(|it| it.finds_with(code)),
    });
    if let Ok(mut report) = report {
        report.gaps.extend(gaps);
        job.supervisor.spend(report.usage);
        job.report = Some(report);
    }
    verdict
}

/// As a judge, it gets the usual request with the questions, and only its verdicts are read.
pub(super) fn recheck(
    job: &ReviewJob,
    words: &[String],
    questions: &[Question],
) -> Result<Vec<JudgeAnswer>> {
    let (output, _) = start(job, words, questions)?;
    let printed = encoding_rs::UTF_8.decode(&output.stdout).0;
    job.supervisor.spend(formats::stated_usage(&printed));
    match (output.code()?, formats::read_verdicts(&printed)) {
        (0, answers) => Ok(answers?),
        // Reviewers exit with 1 to say that they have findings.
        (1, Ok(answers)) if !answers.is_empty() => Ok(answers),
        _ => Err(output.failure()),
    }
}

/// Runs it to its end. The gaps are what it could not see.
fn start(job: &ReviewJob, words: &[String], questions: &[Question]) -> Result<(Output, Vec<Gap>)> {
    let (repo, reviewer) = (job.repo, job.reviewer);
    job.check_out()?;
    let restored = trusted::restore(
        job,
        &trusted::loaded_by_command(repo, reviewer)?,
        |_| Ok(false),
        |_| true,
    )?;
    let is_exhaustive = reviewer.kind == ReviewerKind::Exhaustive;
    if is_exhaustive {
        project::remove_outward_links(job.request.checkout, &restored.files)?;
    }
    let _links = InstalledLinks::make(repo, job.request.checkout, &restored.files)?;
    let (diff, gaps) = diff(job)?;
    let request = job.request;
    let input = serde_json::to_vec(&Input {
        run: request.run,
        base: request.scope.base.map(|base| base.commit),
        head: request.scope.head.commit,
        paths: job.changes.iter().map(|change| &change.path).collect(),
        diff,
        guidelines: &job.reviewer.guidelines,
        open: request.open,
        decided: request.decided,
        questions,
    })?;
    let programs = project::program_folders(repo, &reviewer.folder().into(), &[]);
    let folder = request.checkout.join(reviewer.folder());
    let command = prepare(words, &folder, &programs, &reviewer.env)?;
    let turn = is_exhaustive.then(|| job.wait_for_turn(words)).transpose()?;
    let output = job.supervisor.run(command, &input)?;
    drop(turn);
    Ok((output, gaps.into_iter().chain(restored.gaps).collect()))
}

pub(super) fn prepare(
    words: &[String],
    checkout: &Path,
    programs: &[PathBuf],
    env: &[String],
) -> Result<Command> {
    let (program, arguments) = words.split_first().context("the command is empty")?;
    let program = if program.contains('/') { checkout.join(program) } else { program.into() };
    anyhow::ensure!(checkout.is_dir(), "the reviewed commit lacks the folder that it runs in");
    let checkout = &checkout.components().collect::<PathBuf>();
    let mut command =
        environment::command(program, checkout, programs, env.iter().map(String::as_str));
    command.args(arguments);
    Ok(command)
}

/// The diff of the wanted files, and what a reviewer that reads only the diff would miss.
fn diff(job: &ReviewJob) -> Result<(String, Vec<Gap>)> {
    let (mut diff, mut gaps) = (String::new(), Vec::new());
    job.fetch_changes()?;
    for change in &job.changes {
        let file = job.repo.unified_diff(change, CONTEXT_LINES)?;
        let left_out = if diff.len() + file.len() > DIFF_LIMIT {
            Some(format!("the diff is larger than {} MiB", DIFF_LIMIT >> 20))
        } else {
            diff.push_str(&file);
            binary::hidden_text(job.repo, change, &file)?
        };
        let why = left_out.filter(|_| job.reviewer.kind == ReviewerKind::Sampled);
        gaps.extend(why.map(|why| Gap { path: Some(change.path.clone()), why }));
    }
    Ok((diff, gaps))
}
