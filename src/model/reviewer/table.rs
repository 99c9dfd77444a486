//! The table of known linters. An entry is parsed when it is first needed, since most commands
//! need one or none.

use std::sync::{Arc, LazyLock, OnceLock};

use super::{Linter, is_like};

/// Words that start a tool, and are not its name.
const LAUNCHERS: &str =
    "bundle bunx cargo exec npx pdm pipenv pnpm poetry python python3 run uv uvx yarn";

struct TableEntry {
    name: &'static str,
    text: &'static str,
    parsed: OnceLock<Arc<Linter>>,
}

static TABLE: LazyLock<Vec<TableEntry>> = LazyLock::new(|| {
    let entries = include_str!("linters.toml").split("\n[").skip(1);
    let entries = entries.filter_map(|entry| entry.split_once(']'));
    entries.map(|(name, text)| TableEntry { name, text, parsed: OnceLock::new() }).collect()
});

impl TableEntry {
    fn named(name: &str) -> Option<&'static Self> {
        TABLE.iter().find(|entry| entry.name.eq_ignore_ascii_case(name))
    }

    /// With those of the entry that it is `like`.
    fn keys(&self) -> toml::Table {
        let mut own: toml::Table = self.text.parse().expect("the tests parse every entry");
        let like = own.remove("like").and_then(|name| Self::named(name.as_str()?));
        let mut keys = like.map(Self::keys).unwrap_or_default();
        keys.extend(own);
        keys.insert("name".into(), self.name.into());
        keys
    }

    fn linter(&self) -> &Arc<Linter> {
        let parse = || self.keys().try_into().expect("the tests parse every entry");
        self.parsed.get_or_init(|| Arc::new(parse()))
    }

    fn can_run(&self) -> bool {
        self.text.contains("\ncommand = ")
    }
}

impl Linter {
    /// The ready-made linter of this name.
    pub fn ready_made(name: &str) -> Option<&'static Arc<Self>> {
        TableEntry::named(name).filter(|entry| entry.can_run()).map(TableEntry::linter)
    }

    pub fn ready_made_names() -> impl Iterator<Item = &'static str> {
        TABLE.iter().filter(|entry| entry.can_run()).map(|entry| entry.name)
    }

    /// Every entry, also of tools whose reports we only read.
    pub fn all() -> impl Iterator<Item = &'static Arc<Self>> {
        TABLE.iter().map(TableEntry::linter)
    }

    /// What holds for every tool.
    pub fn any() -> &'static Arc<Self> {
        TableEntry::named("any").expect("the table has it").linter()
    }

    /// Whether a rule, such as a CVE, is about a package and not about a line.
    pub fn is_advisory(rule: &str) -> bool {
        Self::any().advisories.iter().any(|pattern| is_like(pattern, rule))
    }

    /// The tool that a report or a reviewer calls `Semgrep OSS`, `mypy-strict` or `golangci`.
    pub fn called(name: &str) -> Option<&'static Arc<Self>> {
        let name = name.to_ascii_lowercase().replace([' ', '_', '.'], "-") + "-";
        let starts = |known: &str| name.strip_prefix(known).is_some_and(|it| it.starts_with('-'));
        let fitting = TABLE.iter().filter(|it| starts(it.name.trim_end_matches("-lint")));
        fitting.max_by_key(|entry| entry.name.len()).map(TableEntry::linter)
    }

    /// The tool that a command starts, as in `uv run mypy src` or `go vet ./...`.
    pub fn started_by(words: &[String]) -> Option<&'static Arc<Self>> {
        let names = words.iter().filter(|word| !word.starts_with('-'));
        let names = names.filter_map(|word| word.rsplit('/').next());
        let mut names = names.skip_while(|name| LAUNCHERS.split(' ').any(|it| it == *name));
        let program = names.next()?;
        let with_verb =
            names.next().and_then(|verb| TableEntry::named(&format!("{program}-{verb}")));
        with_verb.or_else(|| TableEntry::named(program)).map(TableEntry::linter)
    }

    /// A user's linter: these keys, over those of the ready-made one of this name if there is one.
    pub fn with_keys(name: &str, own: toml::Table) -> Result<Self, toml::de::Error> {
        let mut keys = TableEntry::named(name).map(TableEntry::keys).unwrap_or_default();
        keys.extend(own);
        keys.entry("name").or_insert(name.into());
        keys.try_into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::folder_of_match;

    #[test]
    fn every_entry_parses_as_it_would_in_the_whole_file() {
        let whole: toml::Table = include_str!("linters.toml").parse().unwrap();
        assert_eq!(Linter::all().count(), whole.len());
        for linter in Linter::all() {
            assert_eq!(Linter::ready_made(&linter.name).is_none(), linter.command.is_empty());
            let conditions = linter.choices.iter().flat_map(|it| [&it.if_args, &it.if_settings]);
            for condition in conditions.flatten() {
                regex::bytes::RegexBuilder::new(condition).unicode(false).build().unwrap();
            }
        }
        assert!(Linter::ready_made_names().count() >= 25);
    }

    #[test]
    fn a_tool_is_known_by_its_name_or_its_command() {
        let name = |linter: Option<&'static Arc<Linter>>| linter.map_or("-", |it| &it.name);
        let called = ["Semgrep OSS", "golangci", "tflint-errors", "mypy.strict", "types", "typos"];
        let expected = ["semgrep", "golangci-lint", "tflint-errors", "mypy", "-", "typos"];
        assert_eq!(called.map(|it| name(Linter::called(it))), expected);
        for (command, expected) in [
            ("uv run --frozen mypy src", "mypy"),
            ("python3 -m flake8", "flake8"),
            ("node_modules/.bin/tsc", "tsc"),
            ("go vet ./...", "go-vet"),
            ("go run ./tools/ruff", "-"),
            ("sh mypy.sh", "-"),
        ] {
            let words: Vec<_> = command.split(' ').map(String::from).collect();
            assert_eq!(name(Linter::started_by(&words)), expected, "{command}");
        }
    }

    #[test]
    fn patterns_match_texts_and_the_ends_of_paths() {
        for (pattern, text, fits) in [
            ("F???", "F401", true),
            ("F???", "FA100", false),
            ("*", "", true),
            ("a*a", "a", false),
            ("* source file*", "in 2 source files", true),
            ("[warn] *x*y", "[warn] yx", false),
        ] {
            assert_eq!(is_like(pattern, text), fits, "{pattern} {text}");
        }
        for (pattern, path, folder) in [
            ("*.py", "a/b.py", Some("a")),
            ("pyproject.toml#tool.ruff", "pyproject.toml", Some("")),
            (".cargo/config", "a/b/.cargo/config", Some("a/b")),
            (".semgrep/**", ".semgrep/py/a.yml", Some("")),
            (".github/workflows/*.yml", ".github/workflows/a/b.yml", None),
        ] {
            assert_eq!(folder_of_match(pattern, &path.into()), folder, "{pattern}");
        }
    }
}
