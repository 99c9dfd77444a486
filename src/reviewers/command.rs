//! A command of the user's own: a request on stdin, a report on stdout.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::process::{Output, last_lines};
use super::{ReviewJob, binary, environment, trusted};
use crate::formats;
use crate::model::{CommitId, Gap, ListedThread, RepoPath, Report, ReviewerKind, RunId};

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
}

pub(super) fn review(job: &mut ReviewJob, words: &[String], exit_codes: &[i32]) -> Result<()> {
    job.check_out()?;
    let restored = trusted::restore(job, |_| false, Vec::new())?;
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
    })?;
    let command = prepare(words, request.checkout, &job.reviewer.env)?;
    let output = job.supervisor.run(command, &input)?;
    let report = job.with_root(|root| formats::read(&output.stdout, root));
    let verdict = accept(&output, &report, exit_codes);
    if let Ok(mut report) = report {
        report.gaps.extend(gaps.into_iter().chain(restored.gaps));
        job.supervisor.spend(report.usage);
        job.report = Some(report);
    }
    verdict
}

pub(super) fn prepare(words: &[String], checkout: &Path, env: &[String]) -> Result<Command> {
    let (program, arguments) = words.split_first().context("the command is empty")?;
    let program = if program.contains('/') { checkout.join(program) } else { program.into() };
    let mut command = environment::command(program, checkout, env.iter().map(String::as_str));
    command.args(arguments);
    Ok(command)
}

/// Neither the exit code nor the output alone makes a review: they have to agree.
fn accept(
    output: &Output,
    report: &Result<Report, formats::ReadError>,
    exit_codes: &[i32],
) -> Result<()> {
    match (output.code()?, report) {
        (0, Ok(_)) => Ok(()),
        (0, Err(error)) => match last_lines(&output.stderr) {
            Some(words) => bail!("{error:#}; on stderr: {words}"),
            None => bail!("{error:#}"),
        },
        (code, Ok(report))
            if exit_codes.contains(&code)
                && !(report.findings.is_empty() && report.gaps.is_empty()) =>
        {
            Ok(())
        }
        _ => Err(output.failure()),
    }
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
