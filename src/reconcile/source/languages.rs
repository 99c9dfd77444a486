//! What the matcher knows of particular languages, as one table. Their linters have a table of their own.

use std::sync::LazyLock;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::heredocs::Heredoc;
use super::literals::Literal;
use crate::model::Reach::{File, Line, Next, NextOrFile};
use crate::model::{Linter, Reach, RepoPath};

type Words = &'static [&'static str];

pub struct Language {
    /// File extensions, whole file names, and interpreters on a `#!` line. The first is its name.
    pub names: Words,
    pub line_comments: Words,
    pub block_comments: &'static [(&'static str, &'static str)],
    /// Quotes of strings that may span lines, longest first.
    pub long_quotes: Words,
    /// Quotes of strings that end with their line.
    pub quotes: Words,
    /// Strings and the like that end by other rules.
    pub literals: &'static [Literal],
    pub heredoc: Option<Heredoc>,
    /// The keywords that introduce a named definition.
    pub definitions: Words,
    /// Whether `name(...) {` is a definition too.
    pub bare_definitions: bool,
    /// Phrases that silence no one linter of the table: in lower case, with no space after a colon.
    markers: &'static [(&'static str, Reach)],
    /// Whether such files may hold the command line of a linter.
    pub runs_tools: bool,
}

/// What the markers of linters that are not in the table tend to say. Plain sentences say it too.
pub const MARKER_WORDS: &[(&str, Reach)] = &[
    ("ignore", NextOrFile),
    ("disable", NextOrFile),
    ("suppress", Next),
    ("skip", Next),
    ("allow", Next),
    ("waive", Next),
];

/// What holds in every language, and all that is known of a file in none.
static ANY: Language = Language {
    names: &["text"],
    line_comments: &[],
    block_comments: &[],
    long_quotes: &[],
    quotes: &[],
    literals: &[],
    heredoc: None,
    definitions: &[],
    bare_definitions: false,
    markers: &[
        ("noqa", Line),
        ("nosec", Next),
        ("nolint", Next),
        ("noinspection", Next),
        ("deepcode ignore", Next),
        ("skipcq", Next),
        ("trunk-ignore", Next),
        ("trunk-ignore-all", File),
        ("pragma:allowlist", Next),
    ],
    runs_tools: false,
};

const SLASHES: Language = Language {
    line_comments: &["//"],
    block_comments: &[("/*", "*/")],
    quotes: &["\"", "'"],
    bare_definitions: true,
    markers: &[],
    ..ANY
};

const HASHES: Language =
    Language { line_comments: &["#"], block_comments: &[], bare_definitions: false, ..SLASHES };

#[rustfmt::skip]
static LANGUAGES: &[Language] = &[
    Language {
        names: &["py", "pyi", "pyw", "python", "bzl"],
        long_quotes: &["\"\"\"", "'''"],
        definitions: &["def", "class"],
        ..HASHES
    },
    Language {
        names: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "node"],
        long_quotes: &["`"],
        literals: &[Literal::Template, Literal::Regex],
        definitions: &["function", "class", "interface", "namespace", "enum"],
        ..SLASHES
    },
    Language {
        names: &["rs"],
        long_quotes: &["\""],
        quotes: &[],
        literals: &[Literal::RustRaw, Literal::QuoteCharacter],
        definitions: &["fn", "impl", "struct", "enum", "trait", "mod"],
        bare_definitions: false,
        ..SLASHES
    },
    Language {
        names: &["go"],
        long_quotes: &["`"],
        literals: &[Literal::Raw("`")],
        definitions: &["func", "type"],
        markers: &[("go:build", File)],
        bare_definitions: false,
        ..SLASHES
    },
    Language {
        names: &["c", "h", "cc", "cpp", "cxx", "hh", "hpp", "m", "mm", "cu"],
        literals: &[Literal::CppRaw],
        definitions: &["class", "struct", "namespace"],
        markers: &[("#pragma warning", File)],
        ..SLASHES
    },
    Language {
        names: &["java", "kt", "kts", "scala", "groovy", "cs", "swift", "dart"],
        long_quotes: &["\"\"\""],
        literals: &[Literal::Raw("\"\"\""), Literal::Verbatim],
        definitions: &["class", "interface", "enum", "record", "object", "struct", "extension",
                       "fun", "func", "def"],
        markers: &[("@nowarn", Next)],
        ..SLASHES
    },
    Language {
        names: &["php"],
        line_comments: &["//", "# "],
        heredoc: Some(Heredoc::Php),
        definitions: &["function", "class", "trait", "interface"],
        bare_definitions: false,
        ..SLASHES
    },
    Language {
        names: &["rb", "rake", "gemfile", "ruby", "ex", "exs"],
        heredoc: Some(Heredoc::Ruby),
        definitions: &["def", "defp", "class", "module", "defmodule"],
        ..HASHES
    },
    Language {
        names: &["sh", "bash", "zsh", "ksh", "dash", "bats"],
        heredoc: Some(Heredoc::Shell),
        line_comments: &[" #"],
        definitions: &["function"],
        markers: &[("shellcheck source", NextOrFile)],
        bare_definitions: true,
        runs_tools: true,
        ..HASHES
    },
    Language {
        names: &["pl", "pm", "perl", "r", "jl", "ps1"],
        heredoc: Some(Heredoc::Ruby),
        line_comments: &[" #"],
        definitions: &["sub", "function"],
        ..HASHES
    },
    Language {
        names: &["yml", "yaml", "toml", "tf", "hcl", "dockerfile", "makefile", "mk", "cmake", "nix"],
        heredoc: Some(Heredoc::Shell),
        line_comments: &[" #"],
        runs_tools: true,
        ..HASHES
    },
    Language {
        names: &["lua", "sql", "hs"],
        line_comments: &["--"],
        definitions: &["function"],
        bare_definitions: false,
        ..SLASHES
    },
    Language {
        names: &["css", "scss", "less"],
        line_comments: &[],
        ..SLASHES
    },
    Language {
        names: &["md", "html", "xml"],
        block_comments: &[("<!--", "-->")],
        markers: &[],
        ..ANY
    },
];

impl Language {
    /// The language of a file, by its name or else by the `#!` line of its text.
    pub fn of(path: &RepoPath, text: &str) -> &'static Self {
        let interpreter = || {
            let line = text.strip_prefix("#!")?.lines().next()?;
            let mut words = line.split(['/', ' ']).rev();
            words.find_map(|word| Self::named(word.trim_end_matches(|c: char| !c.is_alphabetic())))
        };
        let extension = path.file_name().rsplit('.').next().unwrap_or_default();
        Self::named(extension).or_else(interpreter).unwrap_or(&ANY)
    }

    fn named(name: &str) -> Option<&'static Self> {
        LANGUAGES.iter().find(|it| it.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
    }

    /// The phrases that silence a linter in this language, and then those that do so in any.
    pub fn markers(&self) -> impl Iterator<Item = (&'static str, &'static Reach)> {
        static BY_LANGUAGE: LazyLock<FxHashMap<&str, Vec<(&str, &Reach)>>> = LazyLock::new(|| {
            let of_linters = Linter::all().flat_map(|linter| {
                let comments =
                    linter.comments.iter().map(|(phrase, reach)| (phrase.as_str(), reach));
                Language::of_linter(linter)
                    .into_iter()
                    .map(Language::name)
                    .cartesian_product(comments)
            });
            let others = LANGUAGES.iter().chain([&ANY]).flat_map(|language| {
                language.markers.iter().map(|(phrase, reach)| (language.name(), (*phrase, reach)))
            });
            of_linters
                .chain(others)
                .unique_by(|(name, marker)| (*name, marker.0))
                .into_group_map()
                .into_iter()
                .collect()
        });
        [self.name(), ANY.name()]
            .into_iter()
            .dedup()
            .filter_map(|it| BY_LANGUAGE.get(it))
            .flatten()
            .copied()
    }

    /// The languages of a linter's usual files.
    pub fn of_linter(linter: &Linter) -> Vec<&'static Self> {
        let known = linter.files.iter().filter_map(|it| Self::named(it.rsplit('.').next()?));
        let known = known.unique_by(|it| it.name()).collect_vec();
        if known.is_empty() { vec![&ANY] } else { known }
    }

    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub fn is_known(&self) -> bool {
        self.name() != ANY.name()
    }
}
