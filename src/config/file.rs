//! One settings file: what it may hold, and what to say when it holds something else.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::model::{Key, Malformed, ReviewerName, Severity, WaiveRule};
use crate::text::hinted;

const SIZE_LIMIT: usize = 1 << 20;

// The comments on these fields are the rows of docs/reference/settings.md.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct SettingsFile {
    /// The least severity that blocks: `info`, `low`, `medium`, `high` or `critical`.
    pub fail_on: Option<WrittenSeverity>,
    /// The reviewer that [rechecks](../recheck.md) the threads of commands, imports and people.
    /// Unset, no code is sent for that.
    pub judge: Option<ReviewerName>,
    /// [Whose waivers](../pull-requests.md#who-may-waive) `ci` counts: `"anyone"` (the default),
    /// `"not-author"`, or a list of logins.
    #[cfg_attr(test, schemars(with = "String"))]
    pub waive: Option<WrittenWaiveRule>,
    /// The logins whose comments on a pull request can block, or `["*"]`.
    pub blocking_comments: Option<Vec<String>>,
    /// How many reviews run at once.
    pub jobs: Option<std::num::NonZeroUsize>,
    /// Files to leave out, as in `.gitignore`. A finding in one is kept, as `suppressed`.
    pub exclude: Vec<String>,
    /// Text for every sampled reviewer.
    pub guidelines: Option<String>,
    /// Files with more such text, read from the default branch. At most 64 KiB in all.
    pub guideline_files: Vec<String>,
    #[cfg_attr(test, schemars(skip))]
    pub reviewers: BTreeMap<ReviewerName, ReviewerTable>,
    /// What `trust` has approved. It counts only in the clone's own file.
    #[cfg_attr(test, schemars(skip))]
    pub trusted: BTreeMap<ReviewerName, Key>,
}

/// A `[reviewers.NAME]` table.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct ReviewerTable {
    /// The ready-made reviewer to start. By default, NAME.
    #[serde(rename = "use")]
    pub ready_made: Option<String>,
    /// A [program of your own](../reviewers.md#a-command-of-your-own) and its arguments, as a
    /// list. No shell reads it.
    pub command: Option<Vec<String>>,
    /// The address of an OpenAI-compatible server. It needs a `model`.
    pub endpoint: Option<String>,
    /// A table that [describes a linter](linters.md#describing-a-linter), or replaces keys of a
    /// ready-made one.
    #[cfg_attr(test, schemars(with = "String"))]
    pub linter: Option<toml::Table>,
    /// The folder that a linter or a command runs in.
    pub dir: Option<String>,
    /// An agent that speaks the Agent Client Protocol, and its arguments.
    pub acp: Option<Vec<String>>,
    /// The variable that holds the endpoint's key.
    pub key_env: Option<String>,
    /// The model of an agent or an endpoint.
    pub model: Option<String>,
    /// More arguments for a linter, an agent or a command.
    pub args: Option<Vec<String>>,
    /// What prints an exhaustive command's version, when started in an empty folder. Unset, the
    /// program's file stands for the version.
    pub version: Option<Vec<String>>,
    /// More [variables](../security.md#the-environment) to hand over, by name.
    pub env: Option<Vec<String>>,
    /// More files and folders that [come from the default branch](../security.md#what-a-reviewer-loads):
    /// paths from the top, without wildcards. `!` marks code to review, and the last match decides.
    pub trusted_files: Option<Vec<String>>,
    /// The codes, besides 0, with which a command says that it found something. By default 1, or
    /// those of the linter that it starts.
    pub exit_codes: Option<Vec<i32>>,
    /// Whether a command always gives the same findings for the same code.
    pub exhaustive: Option<bool>,
    /// Whether it gets a quiet period and a budget by default, and pauses after a failure.
    pub paid: Option<bool>,
    /// A day's limits: `runs`, `tokens` (in and out) and `usd` (where the cost is reported).
    #[cfg_attr(test, schemars(with = "String"))]
    pub budget: BudgetTable,
    /// How long a hook's request waits for another commit.
    pub quiet_seconds: Option<u32>,
    /// How long it may show neither output nor CPU time before it is cancelled.
    pub inactive_seconds: Option<std::num::NonZeroU32>,
    /// The most diff and context that a model gets in one call. At least 1000.
    pub part_bytes: Option<usize>,
    /// How often a failed call to a model is tried again.
    pub retries: Option<u8>,
    /// `false` switches off a reviewer that an earlier file defines.
    pub enabled: Option<bool>,
    /// Whether `check` passes without its review. Its findings still count.
    pub optional: Option<bool>,
    /// More files to leave out, for this reviewer.
    pub exclude: Vec<String>,
    /// More guidelines, for this reviewer.
    pub guidelines: Option<String>,
    /// Severities by rule, where `*` is any text. An exact rule wins, then the longest pattern.
    pub severity: BTreeMap<String, WrittenSeverity>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct BudgetTable {
    pub runs: Option<u64>,
    pub tokens: Option<u64>,
    pub usd: Option<f64>,
}

/// A severity in either case, as on the command line.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub(super) struct WrittenSeverity(pub Severity);

impl TryFrom<String> for WrittenSeverity {
    type Error = Malformed;

    fn try_from(word: String) -> Result<Self, Malformed> {
        word.parse().map(Self)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct WrittenWaiveRule(pub WaiveRule);

impl TryFrom<toml::Value> for WrittenWaiveRule {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let login = |it: &toml::Value| Some(it.as_str()?.trim().trim_start_matches('@').to_owned());
        let rule = match &value {
            toml::Value::String(word) if word.eq_ignore_ascii_case("anyone") => {
                Some(WaiveRule::Anyone)
            }
            toml::Value::String(word) if word.eq_ignore_ascii_case("not-author") => {
                Some(WaiveRule::NotAuthor)
            }
            toml::Value::Array(logins) => {
                logins.iter().map(login).collect::<Option<_>>().map(WaiveRule::Logins)
            }
            _ => None,
        };
        rule.map(Self).ok_or(r#"`waive` is "anyone", "not-author", or a list of logins"#)
    }
}

impl ReviewerTable {
    pub fn names_program(&self) -> bool {
        let defines_linter = self.linter.as_ref().is_some_and(|it| it.contains_key("command"));
        defines_linter
            || self.ready_made.is_some()
            || self.command.is_some()
            || self.endpoint.is_some()
            || self.acp.is_some()
    }

    /// The keys that can start nothing, send nothing and spend nothing.
    pub fn harmless(&self) -> Self {
        Self {
            optional: self.optional,
            exclude: self.exclude.clone(),
            guidelines: self.guidelines.clone(),
            severity: self.severity.clone(),
            ..Self::default()
        }
    }

    /// All other keys, as TOML: what `trust` approves.
    pub fn powers(&self) -> Result<String> {
        let mut powers = toml::Table::try_from(self)?;
        let harmless = toml::Table::try_from(self.harmless())?;
        powers.retain(|key, value| harmless.get(key) != Some(value));
        Ok(powers.into_iter().map(|(key, value)| format!("{key} = {value}\n")).collect())
    }

    /// These keys, and for the rest those of `below`. Exclusions and severities add up.
    pub fn over(self, below: Self) -> Self {
        // A key or an argument that was meant for one program must not reach another.
        let below = if self.names_program() { below.harmless() } else { below };
        Self {
            ready_made: self.ready_made.or(below.ready_made),
            command: self.command.or(below.command),
            endpoint: self.endpoint.or(below.endpoint),
            linter: self.linter.or(below.linter),
            dir: self.dir.or(below.dir),
            acp: self.acp.or(below.acp),
            key_env: self.key_env.or(below.key_env),
            model: self.model.or(below.model),
            args: self.args.or(below.args),
            version: self.version.or(below.version),
            env: self.env.or(below.env),
            trusted_files: self.trusted_files.or(below.trusted_files),
            exit_codes: self.exit_codes.or(below.exit_codes),
            exhaustive: self.exhaustive.or(below.exhaustive),
            paid: self.paid.or(below.paid),
            budget: BudgetTable {
                runs: self.budget.runs.or(below.budget.runs),
                tokens: self.budget.tokens.or(below.budget.tokens),
                usd: self.budget.usd.or(below.budget.usd),
            },
            quiet_seconds: self.quiet_seconds.or(below.quiet_seconds),
            inactive_seconds: self.inactive_seconds.or(below.inactive_seconds),
            part_bytes: self.part_bytes.or(below.part_bytes),
            retries: self.retries.or(below.retries),
            enabled: self.enabled.or(below.enabled),
            optional: self.optional.or(below.optional),
            exclude: [below.exclude, self.exclude].concat(),
            guidelines: self.guidelines.or(below.guidelines),
            severity: below.severity.into_iter().chain(self.severity).collect(),
        }
    }
}

impl SettingsFile {
    /// A file that is not there is empty.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_text(path)?, &path.display().to_string())
    }

    pub fn parse(text: &str, label: &str) -> Result<Self> {
        if text.len() > SIZE_LIMIT {
            let message = format!("{label} is larger than 1 MiB");
            return Err(hinted(message, "move long guidelines to `guideline-files`"));
        }
        toml::from_str(text).map_err(|error| explain(&error, text, label))
    }
}

pub(super) fn read_text(path: &Path) -> Result<String> {
    use std::io::ErrorKind::{NotADirectory, NotFound};
    match std::fs::read(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(String::new()),
        read => {
            let label = path.display().to_string();
            decode(&read.with_context(|| format!("cannot read {label}"))?, &label)
        }
    }
}

pub(super) fn decode(bytes: &[u8], label: &str) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.replace("\r\n", "\n")),
        _ => Err(hinted(format!("{label} is not UTF-8"), "save it as UTF-8")),
    }
}

fn explain(error: &toml::de::Error, text: &str, label: &str) -> anyhow::Error {
    let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
    let number = before.matches('\n').count() + 1;
    let line: String = text.lines().nth(number - 1).unwrap_or_default().chars().take(120).collect();
    let (problem, hint) = unknown_key(error.message()).unwrap_or_else(|| {
        (error.message().to_owned(), format!("correct this line: {}", line.trim()))
    });
    hinted(format!("{label}, line {number}: {problem}"), hint)
}

/// The problem and the hint, if serde's message is about an unknown key.
pub(super) fn unknown_key(message: &str) -> Option<(String, String)> {
    // It names the unknown key first, and then the known ones.
    let mut words = message.split('`').skip(1).step_by(2);
    let key = words.next().filter(|_| message.starts_with("unknown field"))?;
    Some((format!("unknown key `{key}`"), suggestion(key, words)))
}

/// The known word that is nearest to a mistyped one, or else all of them.
pub(super) fn suggestion<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> String {
    let (word, known) = (word.to_lowercase(), known.collect::<Vec<_>>());
    let likeness = known.iter().map(|it| (strsim::jaro_winkler(&word, it), it));
    match likeness.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, nearest)) if likeness > 0.8 => format!("did you mean `{nearest}`?"),
        _ => format!("use one of {}", known.join(", ")),
    }
}
