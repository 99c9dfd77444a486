//! Reads a report of any known format, which it recognises from the content.

mod answer;
mod cargo;
mod checkstyle;
mod collector;
mod gitlab;
mod json;
mod knowledge;
mod lines;
mod native;
mod notebook;
mod paths;
mod rdjson;
mod sarif;
mod schema;
mod shaped;
mod shellcheck;
#[cfg(test)]
mod tests;
mod values;

use crate::model::{Report, ReviewerKind};
use crate::redact::redact;
use crate::text::Hinted;
use answer::after_thinking;
pub use answer::{is_whole_answer, read_verdicts, repeated_mark, stated_usage};
use collector::Collector;
use lines::TextKind;
pub use lines::patterns::compile as compile_line_pattern;
pub use paths::{ReviewedFiles, Root};
pub use schema::{answer_schema, report_schema, verdicts_schema};

/// The largest report, in bytes.
pub const REPORT_LIMIT: usize = 1 << 30;
/// The most findings in a report, and the most items in any other list of it.
const FINDING_LIMIT: usize = 1_000_000;

const FORMATS_HINT: &str = "give SARIF 2.1.0, rdjson, cargo's or ShellCheck's JSON, GitLab Code \
    Quality, Checkstyle XML, `path:line: message` lines, or {\"findings\": [{\"title\": \"...\"}]}";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("the output is empty")]
    Blank,
    /// The output is text that holds no report, and starts with this line.
    #[error("the output holds no report: {0}")]
    NoReport(String),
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
    let (text, ..) =
        checkstyle::declared_encoding(bytes).unwrap_or(encoding_rs::UTF_8).decode(bytes);
    // A linter may quote the tag that ends a model's thoughts.
    let may_think = text.trim_start().starts_with("<think>")
        || text.contains("</think>") && text.contains("\"findings\"");
    let text = if may_think { after_thinking(&text) } else { &text };
    let mut collector = Collector::new(root);
    let beside_xml = checkstyle::read(text, &mut collector)?;
    let rest = beside_xml.as_deref().unwrap_or(text);
    match json::read(rest, &mut collector)? {
        Some(prose) => finish_beside(&prose, collector),
        None if beside_xml.is_some() => {
            finish_beside(&Prose { before: Vec::new(), after: Some(rest) }, collector)
        }
        None => match lines::read(text, &mut collector)? {
            TextKind::Report => collector.finish(),
            TextKind::Blank => Err(ReadError::Blank),
            TextKind::Prose => {
                Err(no_report(lines::first_remark(text, &collector).unwrap_or(text)))
            }
        },
    }
}

/// Reads a model's answer to our prompt, which has to hold the native report.
pub fn read_answer(text: &str, root: &Root) -> Result<Report> {
    let text = after_thinking(text);
    let mut collector = Collector::new(root);
    let prose = json::read(text, &mut collector)?;
    let prose = prose.filter(|_| collector.kind == ReviewerKind::Sampled);
    finish_beside(&prose.ok_or_else(|| no_report(text))?, collector)
}

/// The text around the reports of some output.
struct Prose<'a> {
    before: Vec<&'a str>,
    /// What follows the last report.
    after: Option<&'a str>,
}

/// Such text may be a refusal in any language, a crash, or findings in another format.
fn finish_beside(prose: &Prose, mut collector: Collector) -> Result<Report> {
    let mut pieces = prose.before.iter().copied().chain(prose.after);
    if collector.kind == ReviewerKind::Exhaustive {
        let last_words = prose.after.filter(|_| collector.is_empty());
        let last_words = last_words.and_then(|text| lines::first_remark(text, &collector));
        if let Some(line) =
            last_words.or_else(|| pieces.find_map(|it| lines::doubt(it, &collector)))
        {
            collector
                .gap(None, &format!("it printed more than its report, which was not read: {line}"));
        }
        return collector.finish();
    }
    let claims_complete = collector.claims_complete;
    let report = collector.finish()?;
    match pieces.next().filter(|_| report.findings.is_empty() && !claims_complete) {
        Some(words) => Err(not_a_review(&format!(
            "the output holds no report with \"complete\": true, only an empty one and: {words}"
        ))),
        None => Ok(report),
    }
}

fn no_report(text: &str) -> ReadError {
    let start = text.trim();
    let start = &start[..start.floor_char_boundary(4096)];
    match start.lines().next() {
        None => ReadError::Blank,
        Some(_) if start.contains('\0') => unreadable("this is a binary file, not a report"),
        Some(line) => ReadError::NoReport(collector::clipped(&redact(line), 400).into()),
    }
}
