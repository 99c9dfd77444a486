//! GitLab Code Quality, which is a subset of Code Climate's format.

use serde::Deserialize;

use super::Result;
use super::collector::Collector;
use super::values::{self, BoundedList, Item, Number, Position, Str};
use crate::model::{Reported, Severity, ShortHash};

#[derive(Deserialize)]
pub struct Issue<'a> {
    description: String,
    check_name: Option<String>,
    #[serde(borrow)]
    fingerprint: Option<Str<'a>>,
    severity: Option<Str<'a>>,
    location: Option<IssueLocation<'a>>,
    content: Option<IssueContent>,
}

#[derive(Default, Deserialize)]
struct IssueLocation<'a> {
    #[serde(borrow)]
    path: Option<Str<'a>>,
    lines: Option<Ends<Number>>,
    positions: Option<Ends<Position>>,
}

#[derive(Deserialize)]
struct Ends<T> {
    begin: Option<T>,
    end: Option<T>,
}

#[derive(Deserialize)]
struct IssueContent {
    body: Option<String>,
}

impl Item for Issue<'_> {}

pub fn collect(issues: BoundedList<Issue>, collector: &mut Collector) -> Result<()> {
    collector.begin(Some("code-quality"), None, None);
    for issue in issues.0 {
        let location = issue.location.unwrap_or_default();
        let on = |line: Option<Number>| (line.unwrap_or_default(), Number::default());
        let positions = location.positions.and_then(|it| values::span_between(it.begin, it.end));
        let lines = location.lines.and_then(|it| values::span(on(it.begin), on(it.end)));
        let severity = collector
            .severity(issue.check_name.as_deref(), severity(&issue.severity.unwrap_or_default()));
        let finding = Reported {
            body: issue.content.and_then(|content| content.body).unwrap_or_default(),
            path: location.path.and_then(|path| collector.paths.note(&path)),
            span: positions.or(lines),
            rule: issue.check_name,
            fingerprint: issue.fingerprint.map(|fingerprint| ShortHash::of([&*fingerprint])),
            ..Reported::new(issue.description, severity)
        };
        collector.add(finding)?;
    }
    Ok(())
}

/// GitLab's five steps are ours, and its `critical` is only the fourth.
fn severity(word: &str) -> Option<Severity> {
    if word.eq_ignore_ascii_case("critical") {
        Some(Severity::High)
    } else {
        values::severity(word)
    }
}
