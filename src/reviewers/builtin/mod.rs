//! The reviewer that needs nothing installed: it finds what should never have been committed.

mod checks;
mod examples;
#[cfg(test)]
mod tests;

use crate::model::{RepoPath, Report, Reported, ReviewerKind, Severity, Span, Tool};

/// Changes with the checks, so that a finding that a new version drops is not taken as fixed.
pub(super) const VERSION: &str = "2";

/// Comments that silence the findings on their line. All but ours belong to secret scanners.
const ALLOW_MARKS: &[&str] = &["git-review:allow", "gitleaks:allow", "allowlist secret"];

/// What a check found, by its position in the file.
struct Hit {
    start: usize,
    rule: &'static str,
    severity: Severity,
    /// Never quotes the file.
    title: String,
    advice: &'static str,
}

pub fn review(files: impl Iterator<Item = (RepoPath, Vec<u8>)>) -> Report {
    let mut report = Report::empty(ReviewerKind::Exhaustive);
    report.tool = Some(Tool { name: "builtin".into(), version: Some(VERSION.into()) });
    let covered = report.covered.insert(Vec::new());
    for (path, bytes) in files {
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        report.findings.extend(findings(&path, &text));
        covered.push(path);
    }
    report
}

fn findings(path: &RepoPath, text: &str) -> Vec<Reported> {
    let mut hits = checks::all(path, text);
    hits.sort_by_key(|hit| hit.start);
    let mut hits = hits.into_iter().peekable();
    let (mut findings, mut end) = (Vec::new(), 0);
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        if hits.peek().is_none() {
            break;
        }
        end += line.len();
        let mut on_line: Vec<_> =
            std::iter::from_fn(|| hits.next_if(|it| it.start < end)).collect();
        on_line.dedup_by(|one, other| one.title == other.title);
        let allowed = ALLOW_MARKS.iter().find(|mark| !on_line.is_empty() && line.contains(*mark));
        findings.extend(on_line.into_iter().map(|hit| Reported {
            body: hit.advice.into(),
            path: Some(path.clone()),
            span: Some(Span::lines(number, number)),
            rule: Some(hit.rule.into()),
            // Hidden characters could hide such a comment too.
            suppressed:
                allowed.filter(|_| hit.rule != checks::HIDDEN).map(|it| format!("marked {it}")),
            ..Reported::new(hit.title, hit.severity)
        }));
    }
    findings
}
