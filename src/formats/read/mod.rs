//! Reads a report of any known format, which it recognises from the content.

mod cargo;
mod checkstyle;
mod collector;
mod gitlab;
mod json;
mod linters;
mod native;
mod paths;
mod plain;
mod rdjson;
mod sarif;
mod schema;
mod shellcheck;
#[cfg(test)]
mod tests;
mod values;

use crate::model::{Report, ReviewerKind};
use crate::redact::redact;
use crate::text::Hinted;
use collector::Collector;
pub use paths::Root;
pub use schema::{answer_schema, report_schema};

/// The largest report, in bytes.
pub const REPORT_LIMIT: usize = 1 << 30;
/// The most findings in a report, and the most items in any other list of it.
const FINDING_LIMIT: usize = 1_000_000;

const FORMATS_HINT: &str = "give SARIF 2.1.0, rdjson, cargo's or ShellCheck's JSON, GitLab Code \
    Quality, Checkstyle XML, `path:line: message` lines, or {\"findings\": [{\"title\": \"...\"}]}";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    /// The output shows that no review took place, for this cause.
    #[error("{0}")]
    NotAReview(String),
    /// It may be a report, but not one that we can read.
    #[error("{0}")]
    Unreadable(Hinted),
}

type Result<T, E = ReadError> = std::result::Result<T, E>;

fn not_a_review(cause: &str) -> ReadError {
    ReadError::NotAReview(collector::clipped(&redact(cause), 400).into())
}

fn unreadable(why: &str) -> ReadError {
    let message = collector::clipped(&redact(why), 400).into();
    ReadError::Unreadable(Hinted { message, hint: FORMATS_HINT.into() })
}

fn past_limit(what: &str) -> ReadError {
    ReadError::Unreadable(Hinted {
        message: format!("the report has more than {what}"),
        hint: "review fewer files or rules at a time".into(),
    })
}

pub fn read(bytes: &[u8], root: &Root) -> Result<Report> {
    if bytes.len() > REPORT_LIMIT {
        return Err(past_limit("1 GiB"));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let text = after_thinking(&text);
    let mut collector = Collector::default();
    if text.trim_start().starts_with('<') && checkstyle::read(text, &mut collector)? {
        return collector.finish(root);
    }
    match json::read(text, &mut collector)? {
        Some(prose) => finish_beside(prose, collector, root),
        None if plain::read(text, root, &mut collector)? => collector.finish(root),
        None => Err(no_report(text)),
    }
}

/// Reads a model's answer to our prompt, which has to hold the native report.
pub fn read_answer(text: &str, root: &Root) -> Result<Report> {
    let text = after_thinking(text);
    let mut collector = Collector::default();
    let prose = json::read(text, &mut collector)?;
    let prose = prose.filter(|_| collector.kind == ReviewerKind::Sampled);
    finish_beside(prose.ok_or_else(|| no_report(text))?, collector, root)
}

/// A refusal may come in any words and any language, so an empty report has to rule it out.
fn finish_beside(prose: Vec<&str>, collector: Collector, root: &Root) -> Result<Report> {
    let needs_to_vouch = collector.kind == ReviewerKind::Sampled && !collector.claims_complete;
    let report = collector.finish(root)?;
    match prose.first() {
        Some(words) if needs_to_vouch && report.findings.is_empty() => Err(not_a_review(&format!(
            "the output holds no report with \"complete\": true, only an empty one and: {words}"
        ))),
        _ => Ok(report),
    }
}

/// A reasoning model may draft reports before it answers.
fn after_thinking(text: &str) -> &str {
    match text.trim_start().strip_prefix("<think>") {
        Some(thoughts) => thoughts.split_once("</think>").unwrap_or_default().1,
        None => text,
    }
}

fn no_report(text: &str) -> ReadError {
    let start = text.trim();
    let start = &start[..start.floor_char_boundary(4096)];
    match start.lines().next() {
        None => not_a_review("the output is empty"),
        Some(_) if start.contains('\0') => unreadable("this is a binary file, not a report"),
        Some(line) => not_a_review(&format!("the output holds no report: {line}")),
    }
}
