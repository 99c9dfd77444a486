//! A configured source of findings, with every default filled in.

use std::collections::BTreeMap;

use gix::glob::pattern::Case;
use gix::glob::wildmatch::Mode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Key, RepoPath, ReviewerKind, ReviewerName, Severity, TreeId, Usage, grouped, words};

/// Raised when the prompt changes enough that earlier answers should not be reused.
pub const PROMPT_VERSION: u32 = 1;
pub const DEFAULT_RETRIES: u32 = 4;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reviewer {
    pub name: ReviewerName,
    pub kind: ReviewerKind,
    pub program: Program,
    /// More arguments for a ready-made program.
    pub args: Vec<String>,
    pub model: Option<String>,
    /// The variables that it gets beyond the basic ones.
    pub env: Vec<String>,
    pub guidelines: String,
    /// Patterns as in `.gitignore`. The last one that matches decides.
    pub exclude: Vec<String>,
    /// Severities by rule, where `*` stands for any text.
    pub severity: BTreeMap<String, Severity>,
    /// The most bytes of diff that a model gets in one call.
    pub part_bytes: usize,
    /// How often a failed call to a model is tried again.
    pub retries: u32,
    /// Whether `check` passes without it.
    pub optional: bool,
    /// Whether it waits out a quiet period, and pauses after a failure.
    pub paid: bool,
    pub budget: Budget,
    pub quiet_seconds: u64,
    /// How long it may show neither output nor CPU time before it is cancelled.
    pub inactive_seconds: u64,
    /// The default branch's tree, from which its script and a linter's own settings come.
    pub trusted_tree: Option<TreeId>,
    /// Where its settings came from. It holds no local path, since runs record it.
    pub source: String,
    pub policy: Key,
}

/// Limits for one day. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Budget {
    pub runs: Option<u64>,
    pub tokens: Option<u64>,
    /// Millionths of a US dollar.
    pub cost_micros: Option<u64>,
}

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

impl Reviewer {
    /// Whether a change to this file gives it something to review.
    pub fn wants(&self, path: &RepoPath) -> bool {
        match (self.exclusion(path), &self.program) {
            (Some(true), _) => false,
            (_, Program::Linter(linter)) => linter.reads(path) || linter.is_configured_by(path),
            (Some(false), _) => true,
            (None, _) => self.kind == ReviewerKind::Exhaustive || !is_machine_written(path),
        }
    }

    /// Whether the settings exclude this file, or take it back with `!`, if they do either.
    pub fn exclusion(&self, path: &RepoPath) -> Option<bool> {
        let mut patterns =
            self.exclude.iter().rev().filter_map(|it| gix::glob::parse(it.as_bytes()));
        let path = path.as_str();
        let deciding = patterns.find(|pattern| {
            let folders = path.match_indices('/').map(|(end, _)| (&path[..end], true));
            folders.chain([(path, false)]).any(|(part, is_folder)| {
                let name_start = part.rfind('/').map(|slash| slash + 1);
                let (case, mode) = (Case::Sensitive, Mode::NO_MATCH_SLASH_LITERAL);
                pattern.matches_repo_relative_path(
                    part.into(),
                    name_start,
                    Some(is_folder),
                    case,
                    mode,
                )
            })
        });
        deciding.map(|pattern| !pattern.is_negative())
    }

    /// The variables that the settings hand to it by name.
    pub fn variables(&self) -> impl Iterator<Item = &String> {
        let key =
            if let Program::Endpoint { key_env, .. } = &self.program { key_env } else { &None };
        self.env.iter().chain(key)
    }

    /// The severity that the settings give to a rule. The longest matching pattern wins.
    pub fn severity_of(&self, rule: &str) -> Option<Severity> {
        let matches =
            |pattern: &str| gix::glob::wildmatch(pattern.into(), rule.into(), Mode::IGNORE_CASE);
        let matching = self.severity.iter().filter(|(pattern, _)| matches(pattern));
        let precision = |pattern: &str| (!pattern.contains('*'), pattern.len());
        matching.max_by_key(|(pattern, _)| precision(pattern)).map(|(_, severity)| *severity)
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

    /// What somebody who chooses it should know: what it sends away, and what it executes.
    pub fn caution(&self) -> Option<String> {
        Some(match self {
            Self::Builtin | Self::Command { .. } => return None,
            Self::Linter(Linter::Ruff | Linter::Shellcheck) => return None,
            Self::Linter(Linter::Clippy) => {
                "executes the reviewed code's build scripts and macros".into()
            }
            Self::Linter(Linter::Eslint) => {
                "executes the project's ESLint configuration and plugins".into()
            }
            Self::Linter(Linter::Semgrep) => {
                "downloads rules from semgrep.dev unless the project has its own".into()
            }
            Self::Agent(Agent::Claude) => "sends code to Anthropic".into(),
            Self::Agent(Agent::Codex) => "sends code to OpenAI".into(),
            Self::Agent(Agent::Gemini) => "sends code to Google".into(),
            Self::Agent(Agent::Opencode) => {
                "sends code to the provider that opencode is set up for".into()
            }
            Self::Endpoint { url, .. } => format!("sends code to {url}"),
        })
    }

    /// The file of the repository that a command starts, if it starts one.
    pub fn script(&self) -> Option<RepoPath> {
        let Self::Command { words, .. } = self else { return None };
        let word = words.get(script_position(words)?)?;
        std::path::Path::new(word).is_relative().then(|| word.trim_start_matches("./").into())
    }
}

/// Which word of a command is a path to the code that it runs: `./lint` or `sh lint.sh`.
pub fn script_position(words: &[String]) -> Option<usize> {
    const INTERPRETERS: &[&str] = &["sh", "bash", "dash", "zsh", "python", "node", "ruby", "perl"];
    let program = words.first()?;
    let name =
        program.rsplit('/').next()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if !INTERPRETERS.contains(&name) {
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

    /// Whether a file holds its own settings.
    pub fn is_configured_by(self, path: &RepoPath) -> bool {
        let name = path.file_name();
        match self {
            Self::Ruff => matches!(name, "ruff.toml" | ".ruff.toml" | "pyproject.toml"),
            Self::Clippy => matches!(name, "clippy.toml" | ".clippy.toml"),
            Self::Eslint => {
                name.starts_with("eslint.config.") || name == "eslint-suppressions.json"
            }
            Self::Shellcheck => matches!(name, ".shellcheckrc" | "shellcheckrc"),
            Self::Semgrep => path.as_str().starts_with(".semgrep") || name == ".semgrepignore",
        }
    }
}

/// Lock files and generated files that can be told by name. They are not worth a model's time.
fn is_machine_written(path: &RepoPath) -> bool {
    const NAMES: &[&str] = &[
        "package-lock.json",
        "npm-shrinkwrap.json",
        "pnpm-lock.yaml",
        "go.sum",
        "go.work.sum",
        "Package.resolved",
        "packages.lock.json",
        "pylock.toml",
    ];
    const ENDINGS: &[&str] = &[
        ".lock",
        ".lockb",
        ".lockfile",
        ".lock.hcl",
        ".min.js",
        ".min.css",
        ".js.map",
        ".css.map",
        ".pb.go",
        ".pb.cc",
        ".pb.h",
        "_pb2.py",
        "_pb2.pyi",
        "_pb2_grpc.py",
        ".g.dart",
    ];
    let name = path.file_name();
    NAMES.contains(&name) || ENDINGS.iter().any(|ending| name.ends_with(ending))
}

impl Budget {
    /// `250 runs, 100,000,000 tokens, $25.00`, if there is any limit.
    pub fn describe(&self) -> Option<String> {
        let runs = self.runs.map(|runs| format!("{} runs", grouped(runs)));
        let tokens = self.tokens.map(|tokens| format!("{} tokens", grouped(tokens)));
        let cost = self.cost_micros.map(|micros| format!("${:.2}", micros as f64 / 1e6));
        [runs, tokens, cost].into_iter().flatten().reduce(|text, more| format!("{text}, {more}"))
    }
}

impl Usage {
    /// Each sum is unknown only if both of its parts are.
    pub fn plus(self, more: Self) -> Self {
        let add = |a: Option<u64>, b| a.into_iter().chain(b).reduce(u64::saturating_add);
        Self {
            cost_micros: add(self.cost_micros, more.cost_micros),
            input_tokens: add(self.input_tokens, more.input_tokens),
            output_tokens: add(self.output_tokens, more.output_tokens),
        }
    }
}

/// US dollars in millionths.
pub fn micros(usd: f64) -> u64 {
    (usd * 1e6).round() as u64
}

/// Whether a variable holds a token for a code host.
pub fn is_forge_token(variable: &str) -> bool {
    const FORGES: &[&str] =
        &["GITHUB", "GH", "GITLAB", "GLAB", "GITEA", "FORGEJO", "BITBUCKET", "ACTIONS", "CI_JOB"];
    let variable = variable.to_ascii_uppercase();
    let of_a_forge =
        FORGES.iter().any(|it| variable.strip_prefix(it).is_some_and(|rest| rest.starts_with('_')));
    of_a_forge && names_a_secret(&variable) || variable == "SYSTEM_ACCESSTOKEN"
}

/// Whether a variable's name says that its value is secret.
pub fn names_a_secret(variable: &str) -> bool {
    const WORDS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASSWORD", "PAT", "CREDENTIALS", "HEADERS"];
    variable
        .to_ascii_uppercase()
        .split('_')
        .any(|part| WORDS.iter().any(|word| part.ends_with(word)))
}
