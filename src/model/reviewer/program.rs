//! What a reviewer starts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{Linter, words};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Program {
    Builtin,
    Linter(Arc<Linter>),
    Agent(Agent),
    /// A command that starts an agent which speaks the Agent Client Protocol.
    Acp {
        words: Vec<String>,
    },
    Command {
        words: Vec<String>,
        /// The exit codes, besides 0, with which it says that it found something.
        /// Unless they are set, those of the linter that it starts, or else 1.
        exit_codes: Option<Vec<i32>>,
    },
    /// A server that speaks OpenAI's chat completions.
    Endpoint {
        url: String,
        /// The variable that holds its key.
        key_env: Option<String>,
    },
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
    /// Whether we write its prompt.
    pub fn is_model(&self) -> bool {
        matches!(self, Self::Agent(_) | Self::Acp { .. } | Self::Endpoint { .. })
    }

    /// The ready-made reviewer of this name.
    pub fn ready_made(name: &str) -> Option<Self> {
        let builtin = name.eq_ignore_ascii_case("builtin").then_some(Self::Builtin);
        builtin
            .or(Linter::ready_made(name).cloned().map(Self::Linter))
            .or(name.parse().ok().map(Self::Agent))
    }

    pub fn ready_made_names() -> impl Iterator<Item = &'static str> {
        let linters = Linter::ready_made_names();
        ["builtin"].into_iter().chain(linters).chain(Agent::ALL.iter().map(|agent| agent.as_str()))
    }
}

pub fn is_interpreter(name: &str) -> bool {
    let name =
        name.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    ["sh", "bash", "dash", "zsh", "python", "node", "ruby", "perl"].contains(&name)
}

/// Which word of a command is a path to the code that it runs: `./lint` or `sh lint.sh`.
pub fn script_position(words: &[String]) -> Option<usize> {
    let program = words.first()?;
    let name = program.rsplit('/').next()?.trim_end_matches(".exe");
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
            ("C:/Git/bin/bash.exe -e lint.sh", Some(2)),
            ("sh -ec lint", None),
            ("python -m mypy a.py", None),
            ("node -e code", None),
        ] {
            let words: Vec<_> = command.split(' ').map(String::from).collect();
            assert_eq!(script_position(&words), position, "{command}");
        }
    }
}
