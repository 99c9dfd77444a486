//! The part of a shared file, such as `pyproject.toml`, that configures one linter.

use itertools::Itertools;

use super::folder_of_match;
use crate::model::RepoPath;

/// The parts of a file that the patterns name, or `None` if it has none. A new dependency in the
/// same file is then no change of settings.
pub fn settings_text<'p>(
    patterns: impl Iterator<Item = &'p String>,
    path: &RepoPath,
    text: &str,
) -> Option<String> {
    let fitting = patterns.filter(|pattern| folder_of_match(pattern, path).is_some());
    let sections = fitting.map(|it| it.split_once('#').map(|(_, section)| section)).collect_vec();
    if sections.contains(&None) {
        return Some(text.into());
    }
    let whole: Option<serde_json::Value> = match path.file_name().rsplit('.').next() {
        _ if sections.is_empty() => return None,
        Some("toml") => toml::from_str(text).ok(),
        Some("json") => serde_json::from_str(text).ok(),
        _ => None,
    };
    let part = |section: &str| match &whole {
        Some(whole) => Some(section.split('.').try_fold(whole, |it, key| it.get(key))?.to_string()),
        None if path.as_str().ends_with(".cfg") || path.as_str().ends_with(".ini") => {
            ini_sections(section, text)
        }
        None => Some(lines_about(&[section], text).join("\n")).filter(|it| !it.is_empty()),
    };
    sections.into_iter().flatten().filter_map(part).reduce(|a, b| format!("{a}\n{b}"))
}

/// `[mypy]` and `[mypy-shop.*]` for `mypy`.
fn ini_sections(name: &str, text: &str) -> Option<String> {
    let mut is_inside = false;
    let inside = text.lines().filter(|line| {
        if is_header(line) {
            is_inside = line.split_once('[').is_some_and(|(_, header)| header.starts_with(name));
        }
        is_inside && !line.trim().is_empty()
    });
    Some(inside.collect_vec().join("\n")).filter(|it| !it.is_empty())
}

/// The lines of a manifest that have one of the words, or lie in a section or a block that does.
pub fn lines_about<'t>(words: &[&str], text: &'t str) -> Vec<&'t str> {
    let (mut in_section, mut block_indent, mut lines) = (false, None, Vec::new());
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let (indent, trimmed) = (line.len() - line.trim_start().len(), line.trim());
        let mentions = words.iter().any(|word| line.to_ascii_lowercase().contains(word));
        // An indented `[...]` may be a value, so it ends no section.
        if is_header(trimmed) && (mentions || indent == 0) {
            in_section = mentions;
        }
        block_indent = block_indent.filter(|&outer| indent > outer).or(mentions.then_some(indent));
        if in_section || block_indent.is_some() {
            lines.push(trimmed.trim_end_matches(','));
        }
    }
    lines
}

/// `[section]` in TOML or INI, perhaps after a byte order mark or before a comment.
fn is_header(line: &str) -> bool {
    let code = line.trim_start_matches('\u{feff}').split(['#', ';']).next().unwrap_or_default();
    code.starts_with('[') && code.trim_end().ends_with(']')
}
