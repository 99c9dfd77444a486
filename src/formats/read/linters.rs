//! What particular linters mean by their rules, in whatever format they report.

use crate::model::{Reported, Severity};

/// Rules by which ruff, flake8, pylint, mypy and ShellCheck say that they gave up on a file.
const UNPARSED: &[&str] =
    &["invalid-syntax", "E902", "E999", "E0001", "syntax-error", "syntax", "SC1072", "SC1073"];

pub fn means_unparsed(finding: &Reported) -> bool {
    match &finding.rule {
        Some(rule) => UNPARSED.contains(&rule.as_str()),
        None => ["SyntaxError: ", "Parsing error: "].iter().any(|it| finding.title.starts_with(it)),
    }
}

/// Ruff calls everything an error, so its rule has to tell: code that cannot work or is open to
/// attack is high, a likely bug is medium, and style is low.
pub fn ruff_severity(rule: Option<&str>) -> Severity {
    let Some(rule) = rule.filter(|rule| !UNPARSED.contains(rule)) else { return Severity::High };
    let family = rule.trim_end_matches(|c: char| c.is_ascii_digit());
    let Ok(number) = rule[family.len()..].parse::<u32>() else { return Severity::Medium };
    match (family, number) {
        ("F", 501..=509 | 521 | 524 | 525 | 621..=634 | 701..=707 | 821..=823) | ("PLE", _) => {
            Severity::High
        }
        ("S", 102 | 105..=107 | 301 | 307 | 501 | 506 | 602 | 605 | 608) => Severity::High,
        ("F", 401 | 541) | ("S", 101) => Severity::Low,
        ("F" | "B" | "S" | "ASYNC" | "BLE" | "PLW", _) | ("E", 722) => Severity::Medium,
        _ => Severity::Low,
    }
}
