//! A file's functions and definitions, for those who show code to a model. Lines count from 0.

use std::ops::Range;

use itertools::Itertools;

use super::excerpt::clip;
use super::source::{Document, Language};
use crate::model::RepoPath;

const LINE_BYTES: usize = 400;
/// A shorter name is a local variable or a keyword.
const SHORTEST_NAME: usize = 3;
const LONGEST_CONSTANT: usize = 20;
const DECLARATIONS: &[&str] =
    &["const", "let", "var", "val", "static", "export", "pub", "final", "#define"];
const DEFINITIONS: &str = "def|class|fn|func|function|fun|struct|enum|trait|interface|type|module";

pub struct Outline(Document);

impl Outline {
    pub fn new(path: &RepoPath, text: &str) -> Self {
        Self(Document::new(path, text.into()))
    }

    pub fn path(&self) -> &RepoPath {
        &self.0.path
    }

    pub fn text(&self) -> &str {
        self.0.text()
    }

    pub fn language_of(path: &RepoPath) -> &'static str {
        Language::of(path, "").name()
    }

    /// The name and the lines of the innermost definition around a line.
    pub fn scope_at(&self, line: usize) -> Option<(&str, Range<usize>)> {
        let scope = self.0.scopes().at(line);
        (!scope.name.is_empty()).then(|| (scope.name.as_str(), scope.lines.clone()))
    }

    /// The names that the code on these lines uses.
    pub fn names(&self, lines: Range<usize>) -> impl Iterator<Item = &str> {
        let is_name = |word: &&str| {
            word.len() >= SHORTEST_NAME
                && !word.starts_with(|c: char| c.is_ascii_digit())
                && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        self.0.words(self.0.tokens().on_lines(lines)).filter(is_name)
    }

    /// The lines of the function, the type or the top-level value of this name.
    pub fn definition(&self, name: &str) -> Option<Range<usize>> {
        let (document, count) = (&self.0, self.0.line_count());
        document.text().contains(name).then_some(())?;
        let scope = document.scopes().iter().find(|scope| scope.own_name() == name);
        scope.map(|scope| scope.lines.clone()).or_else(|| {
            let first = (0..count).find(|&line| declares(document.line(line), name))?;
            let continues =
                |&line: &usize| document.line(line).starts_with([' ', '\t', ')', ']', '}']);
            Some(
                first
                    ..first
                        + 1
                        + (first + 1..count).take(LONGEST_CONSTANT).take_while(continues).count(),
            )
        })
    }

    /// Extended regular expressions, one of which matches a line of any file that defines a name.
    pub fn definition_patterns(names: &[&str]) -> Vec<String> {
        let (any, declarations) = (names.join("|"), DECLARATIONS.join("|"));
        let patterns = [
            format!(r"({DEFINITIONS})[ *]+(\([^)]*\) *|self\.)?({any})([^A-Za-z0-9_]|$)"),
            format!(r"^(({declarations})[^ ]* +)*({any})( *[:=]| )"),
            format!(r"^[[:space:]]*[A-Za-z][^=.(]*[ *:]({any}) *\([^;]*$"),
        ];
        patterns.into_iter().filter(|_| !names.is_empty()).collect()
    }

    /// Each line after its number and `|`.
    pub fn numbered(&self, lines: Range<usize>) -> String {
        numbered(&self.0, lines)
    }
}

pub(super) fn numbered(document: &Document, lines: Range<usize>) -> String {
    let lines = lines.start..lines.end.min(document.line_count());
    lines.map(|at| format!("{}|{}\n", at + 1, clip(document.line(at), LINE_BYTES))).join("")
}

/// As in `NAME = 1`, `pub const NAME: u32 = 1` and `#define NAME 1`.
fn declares(line: &str, name: &str) -> bool {
    let Some((before, after)) = line.split_once(name) else { return false };
    let is_keyword = |word: &str| DECLARATIONS.contains(&word.split('(').next().unwrap_or(word));
    let is_whole_word = before.is_empty() || before.ends_with(' ') && !before.starts_with(' ');
    is_whole_word
        && before.split_whitespace().all(is_keyword)
        && (after.trim_start().starts_with(['=', ':'])
            || !before.is_empty() && after.starts_with(' '))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_and_top_level_values_are_definitions_and_locals_are_not() {
        let text =
            "RATES = {\n    'a': 1,\n}\n\ndef tax(amount):\n    total = 1\n    return total\n";
        let outline = Outline::new(&"a.py".into(), text);
        let found = ["RATES", "tax", "total", "RATE"].map(|name| outline.definition(name));
        assert_eq!(found, [Some(0..3), Some(4..7), None, None]);
    }
}
