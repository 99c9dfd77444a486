//! A configured source of findings, with every default filled in.

mod linter;
mod program;
mod sections;
mod table;

use std::collections::BTreeMap;

use gix::glob::pattern::Case;
use gix::glob::wildmatch::Mode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use linter::*;
pub use program::*;
pub use sections::*;

use super::{Key, RepoPath, ReviewerKind, ReviewerName, Severity, TreeId, Usage};

/// Raised when the prompt changes enough that earlier answers should not be reused.
pub const PROMPT_VERSION: u32 = 1;
pub const DEFAULT_RETRIES: u32 = 4;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reviewer {
    pub name: ReviewerName,
    pub kind: ReviewerKind,
    pub program: Program,
    /// The folder that a linter or a command runs in, unless that is the top.
    #[serde(default)]
    pub dir: Option<RepoPath>,
    /// More arguments for a ready-made program.
    pub args: Vec<String>,
    /// A command that prints the version of a user's command, or no words.
    #[serde(default)]
    pub version: Vec<String>,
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
    /// For each day.
    pub budget: Budget,
    /// The most that one run may spend. A fix loop sets it to what is left of its own budget.
    pub allowance: Budget,
    pub quiet_seconds: u64,
    /// How long it may show neither output nor CPU time before it is cancelled.
    pub inactive_seconds: u64,
    /// The default branch's tree, from which its script and a linter's own settings come.
    pub trusted_tree: Option<TreeId>,
    /// More files and folders that come from there, or with `false`, that do not.
    pub trusted_files: Vec<(RepoPath, bool)>,
    /// Where its settings came from. It holds no local path, since runs record it.
    pub source: String,
    /// Changes with the files of the default branch that a command loads, if it loads any.
    pub code: Option<Key>,
    /// Whether anything may be started for it. One from `.reviews.toml` has to be trusted first.
    #[serde(default)]
    pub approved: bool,
}

/// Limits on spending. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Budget {
    pub runs: Option<u64>,
    pub tokens: Option<u64>,
    /// Millionths of a US dollar.
    pub cost_micros: Option<u64>,
}

impl Reviewer {
    /// A hash of all that can change what it says. Budgets and waiting times cannot.
    pub fn policy(&self) -> Key {
        self.policy_as(&self.name)
    }

    /// The policy that it would have under another name.
    pub fn policy_as(&self, name: &ReviewerName) -> Key {
        let program = match &self.program {
            Program::Builtin => json!(["builtin", env!("CARGO_PKG_VERSION")]),
            Program::Linter(linter) if Linter::ready_made(&linter.name) == Some(linter) => {
                json!(linter.name)
            }
            Program::Linter(linter) => json!(linter),
            Program::Command { words, .. } => json!([words, self.code]),
            Program::Agent(agent) => json!([agent, PROMPT_VERSION]),
            Program::Acp { words } => json!(["acp", words, PROMPT_VERSION]),
            Program::Endpoint { url, .. } => json!([url, PROMPT_VERSION]),
        };
        let program = self.dir.iter().fold(program, |program, dir| json!([program, dir]));
        let Self { kind, args, trusted_files, model, guidelines, exclude, severity, .. } = self;
        let parts =
            json!([name, kind, program, args, trusted_files, model, guidelines, exclude, severity]);
        Key::of([parts.to_string()])
    }

    /// Whether a change to this file gives it something to review.
    pub fn wants(&self, path: &RepoPath) -> bool {
        match self.exclusion(path) {
            Some(is_excluded) => !is_excluded,
            None => self.kind == ReviewerKind::Exhaustive || !is_machine_written(path),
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

    /// Whether a file is part of the reviewer, or is code to review, if the settings say either.
    pub fn trusts(&self, path: &RepoPath) -> Option<bool> {
        let listed = self.trusted_files.iter().rfind(|(place, _)| path.is_within(place));
        let is_script = self.script().as_ref() == Some(path);
        is_script.then_some(true).or(listed.map(|(_, is_trusted)| *is_trusted))
    }

    /// The file of the repository that a command starts, if it starts one.
    pub fn script(&self) -> Option<RepoPath> {
        let Program::Command { words, .. } = &self.program else { return None };
        RepoPath::joined(self.folder(), words.get(script_position(words)?)?)
    }

    /// Where it runs. Empty for the top.
    pub fn folder(&self) -> &str {
        self.dir.as_ref().map_or("", RepoPath::as_str)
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
    const FORGES: &[&str] = &[
        "GITHUB",
        "GH",
        "GITLAB",
        "GLAB",
        "GITEA",
        "FORGEJO",
        "BITBUCKET",
        "ACTIONS",
        "CI",
        "GIT",
    ];
    let variable = variable.to_ascii_uppercase();
    let of_a_forge =
        FORGES.iter().any(|it| variable.strip_prefix(it).is_some_and(|rest| rest.starts_with('_')));
    of_a_forge && names_a_secret(&variable)
        || matches!(&*variable, "SYSTEM_ACCESSTOKEN" | "CI_REPOSITORY_URL")
}

/// Whether a variable's name says that it only chooses something, as `AWS_REGION` does.
pub fn names_a_choice(variable: &str) -> bool {
    #[rustfmt::skip]
    const WORDS: &[&str] = &[
        "REGION", "PROFILE", "LOCATION", "ZONE", "PROJECT", "MODEL", "PROVIDER", "DEPLOYMENT",
        "RESOURCE", "VERSION", "MODE", "LEVEL", "STAGE", "ENV", "ENVIRONMENT", "USE", "DISABLE",
    ];
    let upper = variable.to_ascii_uppercase();
    let may_hold_one = |word| matches!(word, "URL" | "URI" | "DSN" | "AUTH" | "PASS" | "PWD");
    upper.split('_').any(|word| WORDS.contains(&word))
        && !upper.split('_').any(may_hold_one)
        && !names_a_secret(variable)
}

/// Whether a variable's name says that its value is secret.
pub fn names_a_secret(variable: &str) -> bool {
    const WORDS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASSWORD", "PAT", "CREDENTIALS", "HEADERS"];
    variable
        .to_ascii_uppercase()
        .split('_')
        .any(|part| WORDS.iter().any(|word| part.ends_with(word)))
}
