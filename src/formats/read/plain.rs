//! Lines of `path:line: message`, as compilers print them.

use super::Result;
use super::collector::Collector;
use super::paths::Root;
use super::values::{self, Number};
use crate::model::{Reported, Severity};

/// Returns whether the text is such a list. Prose that happens to hold such a line is not.
pub fn read(text: &str, root: &Root, collector: &mut Collector) -> Result<bool> {
    let text = anstream::adapter::strip_str(text).to_string();
    let (mut findings, mut others, mut starts_with_one) = (0, 0, false);
    for line in text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()) {
        match parse(line.trim()).filter(|(path, _)| names_a_file(path, root)) {
            Some((path, finding)) => {
                starts_with_one |= others == 0;
                findings += 1;
                let path = collector.paths.note(path);
                collector.add("", Reported { path, ..finding })?;
            }
            None if line.starts_with("Traceback (") => collector.fail("the tool crashed"),
            // Indented lines are quoted source code.
            None => others += usize::from(!line.starts_with([' ', '\t'])),
        }
    }
    collector.begin(None, None, None);
    Ok(starts_with_one || findings > 0 && findings >= others || is_all_clear(text.trim()))
}

/// Whether this is all that ruff or mypy prints when it has examined the code and found nothing.
fn is_all_clear(text: &str) -> bool {
    let of_mypy = text.strip_prefix("Success: no issues found in ").and_then(leading_number);
    text == "All checks passed!" || matches!(of_mypy, Some((_, "source file" | "source files")))
}

fn parse(line: &str) -> Option<(&str, Reported)> {
    let (path, number, rest) = line.match_indices(':').find_map(|(colon, _)| {
        let (number, rest) = leading_number(&line[colon + 1..])?;
        Some((&line[..colon], number, rest))
    })?;
    let (column, message) = leading_number(rest).unwrap_or((Number::default(), rest));
    let labelled =
        message.split_once(':').and_then(|(it, rest)| Some((values::severity(it)?, rest)));
    let (severity, message) = labelled.unwrap_or((Severity::Medium, message));
    let (rule, message) = split_rule(message.trim());
    let finding = Reported {
        span: values::span((number, column), Default::default()),
        rule: rule.map(String::from),
        ..Reported::new(message, severity)
    };
    Some((path, finding))
}

/// `12:` or, as in `a.py:3:12 message`, a number and a space.
fn leading_number(text: &str) -> Option<(Number, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = text[..text.len() - rest.len()].parse().ok()?;
    Some((Number(Some(number)), rest.strip_prefix([':', ' '])?))
}

/// Takes the rule out of `E501 Too long`, `invalid-syntax: No colon` or `Unused [-Wunused]`.
fn split_rule(message: &str) -> (Option<&str>, &str) {
    let is_code = |word: &str| {
        let digits = word.trim_start_matches(|c: char| c.is_ascii_uppercase());
        let is_number = digits.len() >= 3 && digits.bytes().all(|byte| byte.is_ascii_digit());
        is_number && digits.len() < word.len() || word == "invalid-syntax"
    };
    let leading = message.split_once(' ').map(|(word, rest)| (word.trim_end_matches(':'), rest));
    if let Some((code, rest)) = leading.filter(|(word, _)| is_code(word)) {
        return (Some(code), rest.trim_start_matches("[*] "));
    }
    match message.strip_suffix(']').and_then(|start| start.rsplit_once(" [")) {
        Some((text, rule)) if !rule.contains(' ') => (Some(rule), text),
        _ => (None, message),
    }
}

/// Keeps out `Error:429: quota`, `12:30:45: slow down` and `api.example.com:443: refused`.
fn names_a_file(path: &str, root: &Root) -> bool {
    let has_extension = path.rsplit_once('.').is_some_and(|(_, extension)| {
        let is_host = ["com", "net", "org", "io", "ai"].contains(&extension);
        extension.starts_with(char::is_alphabetic)
            && extension.chars().all(char::is_alphanumeric)
            && !is_host
    });
    let is_absolute =
        path.starts_with('/') || path.get(1..3).is_some_and(|it| [":\\", ":/"].contains(&it));
    has_extension && !path.contains(' ') && !path.contains("://")
        || is_absolute
        || [path.replace('\\', "/"), format!("{}/{path}", root.prefix)]
            .iter()
            .any(|path| (root.exists)(&path.trim_start_matches("./").into()))
}
