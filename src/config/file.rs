//! One settings file: what it may hold, and what to say when it holds something else.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::model::{Key, Malformed, ReviewerName, Severity, WaiveRule};
use crate::text::hinted;

const SIZE_LIMIT: usize = 1 << 20;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct SettingsFile {
    pub fail_on: Option<WrittenSeverity>,
    pub judge: Option<ReviewerName>,
    pub waive: Option<WrittenWaiveRule>,
    pub blocking_comments: Option<Vec<String>>,
    pub jobs: Option<std::num::NonZeroUsize>,
    pub exclude: Vec<String>,
    pub guidelines: Option<String>,
    pub guideline_files: Vec<String>,
    pub reviewers: BTreeMap<ReviewerName, ReviewerTable>,
    /// What `trust` has approved. It counts only in the clone's own file.
    pub trusted: BTreeMap<ReviewerName, Key>,
}

/// A `[reviewers.NAME]` table.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct ReviewerTable {
    #[serde(rename = "use")]
    pub ready_made: Option<String>,
    pub command: Option<Vec<String>>,
    pub endpoint: Option<String>,
    /// The keys of an entry in the table of linters.
    pub linter: Option<toml::Table>,
    pub dir: Option<String>,
    pub acp: Option<Vec<String>>,
    pub key_env: Option<String>,
    pub model: Option<String>,
    pub args: Option<Vec<String>>,
    pub version: Option<Vec<String>>,
    pub env: Option<Vec<String>>,
    pub trusted_files: Option<Vec<String>>,
    pub exit_codes: Option<Vec<i32>>,
    pub exhaustive: Option<bool>,
    pub paid: Option<bool>,
    pub budget: BudgetTable,
    pub quiet_seconds: Option<u32>,
    pub inactive_seconds: Option<std::num::NonZeroU32>,
    pub part_bytes: Option<usize>,
    pub retries: Option<u8>,
    pub enabled: Option<bool>,
    pub optional: Option<bool>,
    pub exclude: Vec<String>,
    pub guidelines: Option<String>,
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
