//! All that the matcher knows of particular languages and their linters, as one table.

use Reach::{File, Line, Next, NextOrFile, Until};

use crate::model::RepoPath;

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
    /// The keywords that introduce a named definition.
    pub definitions: Words,
    /// Whether `name(...) {` is a definition too.
    pub bare_definitions: bool,
    /// Phrases that silence a linter: in lower case, with no space after a colon.
    pub markers: &'static [(&'static str, Reach)],
    /// For each linter its name, then other words that its settings go by. The name of a
    /// configuration file starts with one, and its part of a manifest mentions one.
    pub linters: &'static [Words],
    /// Files that configure linters among other things.
    pub manifests: Words,
    /// Whether such files may hold the command line of a linter.
    pub runs_tools: bool,
}

/// The lines that a suppression marker silences.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Line,
    /// Its own line if that holds code, or else the next statement; either with its block.
    Next,
    /// As `Next`, but the whole file if it comes before any code.
    NextOrFile,
    /// Up to this phrase, or the end of the file.
    Until(&'static str),
    File,
}

/// Words that mark the parts of a manifest which may concern a linter that is not listed.
pub const LINTER_WORDS: Words = &[
    "lint",
    "ruff",
    "flake8",
    "mypy",
    "pyright",
    "bandit",
    "codestyle",
    "docstyle",
    "clippy",
    "checkstyle",
    "spotbugs",
    "pmd",
    "detekt",
    "nowarn",
    "analy",
    "\"xo\"",
    "\"standard\"",
];

/// What holds in every language, and all that is known of a file in none.
static ANY: Language = Language {
    names: &["text"],
    line_comments: &[],
    block_comments: &[],
    long_quotes: &[],
    quotes: &[],
    definitions: &[],
    bare_definitions: false,
    markers: &[
        ("noqa", Line),
        ("nosonar", Line),
        ("nosec", Next),
        ("nosemgrep", Next),
        ("nolint", Next),
        ("noinspection", Next),
        ("lgtm", Next),
        ("codeql", Next),
        ("deepcode ignore", Next),
        ("skipcq", Next),
        ("trunk-ignore", Next),
        ("trunk-ignore-all", File),
        ("pragma:allowlist", Next),
        // What the markers of linters that are not listed here process_queue to say.
        ("ignore", NextOrFile),
        ("disable", NextOrFile),
        ("suppress", Next),
        ("skip", Next),
        ("allow", Next),
        ("waive", Next),
    ],
    linters: &[&["semgrep"], &["sonar"], &["gitleaks"], &["editorconfig"], &["codeql"]],
    manifests: &["pre-commit-config.yaml"],
    runs_tools: false,
};

const SLASHES: Language = Language {
    line_comments: &["//"],
    block_comments: &[("/*", "*/")],
    quotes: &["\"", "'"],
    bare_definitions: true,
    markers: &[],
    linters: &[],
    manifests: &[],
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
        markers: &[
            ("ruff:noqa", File), ("flake8:noqa", File), ("ruff:disable", Until("ruff:enable")),
            ("ruff:ignore", Next), ("ruff:file-ignore", File),
            ("pylint:disable", Until("pylint:enable")), ("pylint:disable-next", Next),
            ("pylint:skip-file", File), ("type:ignore", NextOrFile), ("pyright:ignore", Line),
            ("ty:ignore", Line), ("mypy:ignore-errors", File), ("mypy:disable-error-code", File),
        ],
        linters: &[
            &["ruff"], &["flake8", "codestyle", "docstyle"], &["pylint"], &["mypy"],
            &["pyright"], &["bandit"],
        ],
        manifests: &["pyproject.toml", "setup.cfg", "tox.ini"],
        ..HASHES
    },
    Language {
        names: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "node"],
        long_quotes: &["`"],
        definitions: &["function", "class", "interface", "namespace", "enum"],
        markers: &[
            ("eslint-disable", Until("eslint-enable")), ("eslint-disable-line", Line),
            ("eslint-disable-next-line", Next), ("eslint ", File),
            ("oxlint-disable", Until("oxlint-enable")), ("oxlint-disable-line", Line),
            ("oxlint-disable-next-line", Next), ("biome-ignore", Next), ("biome-ignore-all", File),
            ("biome-ignore-start", Until("biome-ignore-end")), ("deno-lint-ignore", Next),
            ("deno-lint-ignore-file", File), ("jshint ignore", Next), ("@ts-ignore", Next),
            ("@ts-expect-error", Next), ("@ts-nocheck", File),
        ],
        linters: &[
            &["eslint", "tsconfig"], &["oxlint", "eslintignore", "eslintrc.json", "tsconfig"],
            &["biome"], &["jshint"],
        ],
        manifests: &["package.json", "deno.json"],
        ..SLASHES
    },
    Language {
        names: &["rs"],
        long_quotes: &["\""],
        quotes: &[],
        definitions: &["fn", "impl", "struct", "enum", "trait", "mod"],
        bare_definitions: false,
        markers: &[("#[allow", Next), ("#[expect", Next), ("#![allow", File), ("#![expect", File)],
        linters: &[&["clippy", "[lints", ".lints"]],
        manifests: &["cargo.toml"],
        ..SLASHES
    },
    Language {
        names: &["go"],
        long_quotes: &["`"],
        definitions: &["func", "type"],
        bare_definitions: false,
        markers: &[
            ("nolint", NextOrFile), ("lint:ignore", Next), ("lint:file-ignore", File),
            ("revive:disable", Until("revive:enable")), ("go:build", File),
        ],
        linters: &[&["golangci", "staticcheck", "revive"], &["staticcheck"], &["revive"]],
        ..SLASHES
    },
    Language {
        names: &["c", "h", "cc", "cpp", "cxx", "hh", "hpp", "m", "mm", "cu"],
        definitions: &["class", "struct", "namespace"],
        markers: &[
            ("nolintnextline", Next), ("nolintbegin", Until("nolintend")),
            ("cppcheck-suppress", Next), ("cppcheck-suppress-file", File),
            ("diagnostic ignored", Until("diagnostic pop")), ("#pragma warning", File),
        ],
        linters: &[&["clang-tidy"], &["cpplint"], &["cppcheck"]],
        ..SLASHES
    },
    Language {
        names: &["java", "kt", "kts", "scala", "groovy", "cs", "swift", "dart"],
        long_quotes: &["\"\"\""],
        definitions: &["class", "interface", "enum", "record", "object", "struct", "extension",
                       "fun", "func", "def"],
        markers: &[
            ("@suppresswarnings", Next), ("@suppressfbwarnings", Next), ("@suppresslint", Next),
            ("@suppress", Next), ("@file:suppress", File), ("@nowarn", Next), ("nopmd", Line),
            ("checkstyle:off", Until("checkstyle:on")), ("[suppressmessage", Next),
            ("#pragma warning disable", Until("#pragma warning restore")),
            ("swiftlint:disable", Until("swiftlint:enable")), ("swiftlint:disable:next", Next),
            ("swiftlint:disable:this", Line), ("ignore:", Next), ("ignore_for_file:", File),
        ],
        linters: &[
            &["checkstyle"], &["pmd"], &["spotbugs"], &["detekt"], &["swiftlint"],
            &["roslyn", "globalconfig", "editorconfig", "nowarn", "analy"],
            &["dart", "analysis_options"],
        ],
        manifests: &["pom.xml", "build.gradle", "build.gradle.kts", "directory.build.props"],
        ..SLASHES
    },
    Language {
        names: &["php"],
        line_comments: &["//", "# "],
        definitions: &["function", "class", "trait", "interface"],
        bare_definitions: false,
        markers: &[
            ("phpcs:ignore", Next), ("phpcs:disable", Until("phpcs:enable")),
            ("phpcs:ignorefile", File), ("@phpstan-ignore", Next), ("@psalm-suppress", Next),
        ],
        linters: &[&["phpcs"], &["phpstan"], &["psalm"]],
        ..SLASHES
    },
    Language {
        names: &["rb", "rake", "gemfile", "ruby", "ex", "exs"],
        definitions: &["def", "defp", "class", "module", "defmodule"],
        markers: &[
            ("rubocop:disable", Until("rubocop:enable")), ("rubocop:todo", Until("rubocop:enable")),
            ("standard:disable", Until("standard:enable")), ("credo:disable-for-next-line", Next),
            ("credo:disable-for-this-file", File),
        ],
        linters: &[&["rubocop", "standard.yml"], &["brakeman"], &["credo"]],
        ..HASHES
    },
    Language {
        names: &["sh", "bash", "zsh", "ksh", "dash", "bats"],
        line_comments: &[" #"],
        definitions: &["function"],
        bare_definitions: true,
        markers: &[("shellcheck disable", NextOrFile), ("shellcheck source", NextOrFile)],
        linters: &[&["shellcheck"]],
        runs_tools: true,
        ..HASHES
    },
    Language {
        names: &["pl", "pm", "perl", "r", "jl", "ps1"],
        line_comments: &[" #"],
        definitions: &["sub", "function"],
        markers: &[("no critic", Until("use critic"))],
        linters: &[&["perlcritic"], &["lintr"]],
        ..HASHES
    },
    Language {
        names: &["yml", "yaml", "toml", "tf", "hcl", "dockerfile", "makefile", "mk", "cmake", "nix"],
        line_comments: &[" #"],
        markers: &[
            ("yamllint disable", Until("yamllint enable")), ("yamllint disable-line", Next),
            ("hadolint ignore", Next), ("hadolint global ignore", File), ("zizmor:ignore", Next),
            ("tflint-ignore", Next), ("tfsec:ignore", Next), ("trivy:ignore", Next),
            ("checkov:skip", File),
        ],
        linters: &[
            &["yamllint"], &["hadolint"], &["tflint"], &["trivy"], &["checkov"], &["zizmor"],
        ],
        runs_tools: true,
        ..HASHES
    },
    Language {
        names: &["lua", "sql", "hs"],
        line_comments: &["--"],
        definitions: &["function"],
        bare_definitions: false,
        markers: &[
            ("luacheck:ignore", NextOrFile), ("noqa:disable", Until("noqa:enable")),
            ("hlint ignore", File),
        ],
        linters: &[&["luacheck"], &["sqlfluff"], &["hlint"]],
        ..SLASHES
    },
    Language {
        names: &["css", "scss", "less"],
        line_comments: &[],
        markers: &[
            ("stylelint-disable", Until("stylelint-enable")), ("stylelint-disable-line", Line),
            ("stylelint-disable-next-line", Next),
        ],
        linters: &[&["stylelint"]],
        ..SLASHES
    },
    Language {
        names: &["md", "html", "xml"],
        block_comments: &[("<!--", "-->")],
        markers: &[
            ("markdownlint-disable", Until("markdownlint-enable")),
            ("markdownlint-disable-line", Line), ("markdownlint-disable-next-line", Next),
            ("markdownlint-disable-file", File), ("vale off", Until("vale on")),
        ],
        linters: &[&["markdownlint"], &["vale.ini"], &["htmlhint"]],
        manifests: &[],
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

    /// The row that holds for all languages.
    pub fn any() -> &'static Self {
        &ANY
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        LANGUAGES.iter().chain([&ANY])
    }

    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub fn is_known(&self) -> bool {
        self.name() != ANY.name()
    }
}
