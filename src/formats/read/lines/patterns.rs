//! Lines in one tool's own form, described as in Vim's `errorformat`.

use std::sync::Arc;

use regex::bytes::{Regex, RegexBuilder};

use super::super::values::{self, Number};
use super::grammar::{FindingLine, Vocabulary};
use crate::model::Linter;

/// What each `%` item stands for. `%s` skips any text.
const ITEMS: &[(char, &str)] = &[
    ('f', "(?<f>.+?)"),
    ('l', r"(?<l>\d+)"),
    ('c', r"(?<c>\d+)"),
    ('e', r"(?<e>\d+)"),
    ('k', r"(?<k>\d+)"),
    ('t', r"(?<t>\w+)"),
    ('r', "(?<r>.+?)"),
    ('m', "(?<m>.+?)"),
    ('s', ".*?"),
    ('%', "%"),
];

pub struct LinePattern {
    regex: Regex,
    linter: Arc<Linter>,
}

/// `None` unless it names a file, has only known items, and has each at most once.
pub fn compile(pattern: &str) -> Option<Regex> {
    let (mut source, mut rest) = (String::from("^"), pattern);
    while let Some((literal, after)) = rest.split_once('%') {
        let (item, meaning) = ITEMS.iter().find(|(item, _)| after.starts_with(*item))?;
        source += &(regex::escape(literal) + meaning);
        rest = &after[item.len_utf8()..];
    }
    let source = format!("{source}{}$", regex::escape(rest));
    RegexBuilder::new(&source).unicode(false).build().ok().filter(|_| source.contains("<f>"))
}

impl LinePattern {
    pub fn all_of(linter: &Arc<Linter>) -> impl Iterator<Item = Self> {
        let regexes = linter.lines.iter().filter_map(|pattern| compile(pattern));
        regexes.map(|regex| Self { regex, linter: linter.clone() })
    }

    /// Whether it is more than a file's name, which any text may hold.
    pub fn is_distinctive(&self) -> bool {
        !self.regex.as_str().starts_with("^(?<f>.+?)$")
    }

    pub fn finding<'a>(&'a self, line: &'a str, words: &dyn Vocabulary) -> Option<FindingLine<'a>> {
        let found = self.regex.captures(line.as_bytes())?;
        let item = |name| line.get(found.name(name)?.range());
        let number = |name| item(name).and_then(Number::parse).unwrap_or_default();
        let (path, level) = (item("f").filter(|it| words.is_file(it))?, item("t"));
        level.is_none_or(|it| words.is_level(it)).then(|| FindingLine {
            path,
            cell: None,
            span: values::span((number("l"), number("c")), (number("e"), number("k"))),
            level,
            rule: item("r"),
            message: item("m").or(self.linter.message.as_deref()).unwrap_or(line),
        })
    }
}
