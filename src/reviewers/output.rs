//! From what a program printed and how it ended to its report. The two have to agree.

use anyhow::{Result, anyhow};

use super::process::{Output, last_lines};
use crate::formats::{self, ReadError, Root};
use crate::model::{Gap, Report, ReviewerKind};

/// What it means if a program exits with 0 and prints no report.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Silence {
    Failure,
    /// For a script, whose exit code may hide a failed step that stderr tells of.
    CleanIfComplete,
    Clean,
}

/// The report of a tool that may print it on either stream, or nothing if it is content.
pub(super) fn read(output: &Output, root: &Root, silence: Silence) -> Result<Report, ReadError> {
    let has_succeeded = output.code().is_ok_and(|code| code == 0);
    let on_stdout = formats::read(&output.stdout, root);
    let has_no_report = matches!(on_stdout, Err(ReadError::Blank | ReadError::NoReport(_)));
    let on_stderr = (has_no_report || !has_succeeded).then(|| formats::read(&output.stderr, root));
    // Warnings of an interpreter look like findings, but are about its own files.
    let is_about_us = |report: &Report| {
        report.findings.iter().filter_map(|it| it.path.as_ref()).any(|it| root.files.has(it))
    };
    let mut report = match (on_stdout, on_stderr) {
        (Ok(mut report), Some(Ok(more))) if report.tool.is_none() && is_about_us(&more) => {
            report.append(more);
            report
        }
        (Err(_), Some(Ok(report))) if has_no_report && is_about_us(&report) => report,
        (Err(ReadError::Blank), Some(Ok(report))) if report.findings.is_empty() => report,
        (Err(ReadError::Blank), Some(other)) if has_succeeded => match (silence, other) {
            (_, Err(error @ (ReadError::NotAReview(_) | ReadError::Unreadable(_)))) => {
                return Err(error);
            }
            (Silence::Clean, _) | (Silence::CleanIfComplete, Err(ReadError::Blank)) => {
                Report::empty(ReviewerKind::Exhaustive)
            }
            _ => return Err(ReadError::Blank),
        },
        (on_stdout, _) => on_stdout?,
    };
    let said = String::from_utf8_lossy(&output.stderr).to_ascii_lowercase();
    let phrase = root.linter.iter().flat_map(|it| &it.gave_up).find(|it| said.contains(*it));
    let why = phrase.map(|phrase| format!("the tool gave up: {phrase}"));
    report.gaps.extend(
        why.or(output.stderr_is_cut.then(|| "it printed too much on stderr".into()))
            .map(|why| Gap { path: None, why }),
    );
    Ok(report)
}

/// Whether the run counts. `finds_with` tells the exit codes that stand for findings.
pub(super) fn accept(
    output: &Output,
    report: &Result<Report, ReadError>,
    finds_with: impl Fn(i32) -> bool,
) -> Result<()> {
    match (output.code()?, report) {
        (0, Ok(_)) => Ok(()),
        (0, Err(error)) => Err(match last_lines(&output.stderr) {
            Some(words) => anyhow!("{error}; on stderr: {words}"),
            None => anyhow!("{error}"),
        }),
        (code, Ok(report))
            if finds_with(code) && !(report.findings.is_empty() && report.gaps.is_empty()) =>
        {
            Ok(())
        }
        (_, Err(error @ ReadError::Unreadable(_))) => {
            Err(output.failure().context(error.to_string()))
        }
        _ => Err(output.failure()),
    }
}
