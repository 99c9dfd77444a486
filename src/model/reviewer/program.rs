//! What a reviewer starts.

use serde::{Deserialize, Serialize};

use crate::model::{RepoPath, words};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Program {
    Builtin,
    Linter(Linter),
    Agent(Agent),
    Command {
        words: Vec<String>,
        /// The exit codes, besides 0, with which it says that it found something.
        exit_codes: Vec<i32>,
    },
    /// A server that speaks OpenAI's chat completions.
    Endpoint {
        url: String,
        /// The variable that holds its key.
        key_env: Option<String>,
    },
}

words! {
    Linter, "a linter" {
        Ruff = "ruff",
        Clippy = "clippy",
        Eslint = "eslint",
        Semgrep = "semgrep",
        Shellcheck = "shellcheck",
    }
}

words! {
    Agent, "an agent" {
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
        Opencode = "opencode",
    }
}

impl Program {
    /// The ready-made reviewer of this name.
    pub fn ready_made(name: &str) -> Option<Self> {
        let builtin = name.eq_ignore_ascii_case("builtin").then_some(Self::Builtin);
        builtin.or(name.parse().ok().map(Self::Linter)).or(name.parse().ok().map(Self::Agent))
    }

    pub fn ready_made_names() -> impl Iterator<Item = &'static str> {
        let linters = Linter::ALL.iter().map(|linter| linter.as_str());
        ["builtin"].into_iter().chain(linters).chain(Agent::ALL.iter().map(|agent| agent.as_str()))
    }

    /// The file of the repository that a command starts, if it starts one.
    pub fn script(&self) -> Option<RepoPath> {
        let Self::Command { words, .. } = self else { return None };
        let word = words.get(script_position(words)?)?;
        std::path::Path::new(word).is_relative().then(|| word.trim_start_matches("./").into())
    }
}

pub fn is_interpreter(name: &str) -> bool {
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    ["sh", "bash", "dash", "zsh", "python", "node", "ruby", "perl"].contains(&name)
}

/// Which word of a command is a path to the code that it runs: `./lint` or `sh lint.sh`.
pub fn script_position(words: &[String]) -> Option<usize> {
    let program = words.first()?;
    let name = program.rsplit('/').next()?;
    if !is_interpreter(name) {
        return program.contains('/').then_some(0);
    }
    let takes_code = |word: &String| {
        word.starts_with('-') && word.ends_with(['c', 'm']) || !name.ends_with("sh") && word == "-e"
    };
    let mut before_code =
        words.iter().enumerate().skip(1).take_while(|(_, word)| !takes_code(word));
    before_code.find(|(_, word)| !word.starts_with('-')).map(|(position, _)| position)
}

impl Linter {
    /// Whether a file may be in its language.
    pub fn reads(self, path: &RepoPath) -> bool {
        let extension = path.file_name().rsplit_once('.').map(|(_, extension)| extension);
        let is = |known: &[&str]| extension.is_some_and(|extension| known.contains(&extension));
        match self {
            Self::Ruff => is(&["py", "pyi", "pyw", "ipynb"]),
            Self::Clippy => is(&["rs"]) || matches!(path.file_name(), "Cargo.toml" | "Cargo.lock"),
            Self::Eslint => is(&[
                "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "astro",
            ]),
            Self::Shellcheck => is(&["sh", "bash", "ksh", "dash", "bats"]) || extension.is_none(),
            Self::Semgrep => true,
        }
    }

    /// The names of the files that hold nothing but its settings.
    pub fn settings_files(self) -> &'static [&'static str] {
        match self {
            Self::Ruff => &["ruff.toml", ".ruff.toml"],
            Self::Clippy => &["clippy.toml", ".clippy.toml"],
            Self::Eslint => &[
                "eslint.config.js",
                "eslint.config.mjs",
                "eslint.config.cjs",
                "eslint.config.ts",
                "eslint.config.mts",
                "eslint.config.cts",
                "eslint-suppressions.json",
            ],
            Self::Shellcheck => &[".shellcheckrc", "shellcheckrc"],
            Self::Semgrep => &[".semgrep", ".semgrep.yml", ".semgrep.yaml", ".semgrepignore"],
        }
    }

    pub fn is_configured_by(self, path: &RepoPath) -> bool {
        self.settings_files().contains(&path.file_name())
            || self == Self::Ruff && path.file_name() == "pyproject.toml"
            || self == Self::Clippy
                && path.as_str().trim_end_matches(".toml").ends_with(".cargo/config")
            || self == Self::Semgrep && path.as_str().starts_with(".semgrep/")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_the_program_or_what_an_interpreter_is_given() {
        for (command, position) in [
            ("./lint a.py", Some(0)),
            ("ruff check a.py", None),
            ("bash -e lint.sh a.py", Some(2)),
            ("/usr/bin/python3.12 tools/lint.py", Some(1)),
            ("sh -ec lint", None),
            ("python -m mypy a.py", None),
            ("node -e code", None),
        ] {
            let words: Vec<_> = command.split(' ').map(String::from).collect();
            assert_eq!(script_position(&words), position, "{command}");
        }
    }
}
