//! From a table of settings to a reviewer: its checks and its defaults.

use std::path::{Component, Path};

use anyhow::{Result, bail, ensure};

use super::file::{BudgetTable, ReviewerTable, suggestion, unknown_key};
use super::shared::Shared;
use crate::formats::compile_line_pattern;
use crate::model::{
    Budget, DEFAULT_RETRIES, Linter, Program, RepoPath, Reviewer, ReviewerKind, ReviewerName,
    micros, script_position,
};
use crate::platform::with_slashes;
use crate::reviewers;
use crate::text::hinted;

const QUIET_SECONDS: u32 = 10;
const INACTIVE_SECONDS: u32 = 30 * 60;
const DAILY_RUNS: u64 = 250;
const DAILY_TOKENS: u64 = 100_000_000;
const DAILY_USD: f64 = 25.0;
/// A command's prices are unknown to us, so its limit leaves more room.
const DAILY_USD_OF_A_COMMAND: f64 = 100.0;
const PART_BYTES: usize = 160_000;
/// Local models have short contexts, and some servers cut a long prompt without saying so.
const PART_BYTES_OF_AN_ENDPOINT: usize = 32_000;
const LEAST_PART_BYTES: usize = 1_000;

/// What holds for all reviewers.
pub(super) struct Common<'a> {
    pub shared: Option<&'a Shared<'a>>,
    pub exclude: Vec<String>,
    pub guidelines: Vec<String>,
}

pub(super) fn reviewer(
    name: &ReviewerName,
    entry: ReviewerTable,
    source: String,
    common: &Common,
) -> Result<Reviewer> {
    let program = program(name, &entry)?;
    check_keys(&entry, &program)?;
    let kind = kind(&program, entry.exhaustive)?;
    let sampled = kind == ReviewerKind::Sampled;
    let paid = entry.paid.unwrap_or(sampled);
    let generated = common.shared.filter(|_| sampled).map(Shared::generated).transpose()?;
    let guidelines = common.guidelines.iter().chain(&entry.guidelines).filter(|_| sampled);
    let exclude = [generated.unwrap_or_default(), common.exclude.clone(), entry.exclude].concat();
    let trusted_files = entry.trusted_files.iter().flatten();
    let mut reviewer = Reviewer {
        name: name.clone(),
        kind,
        dir: entry.dir.as_deref().map(folder).transpose()?.flatten(),
        args: entry.args.unwrap_or_default(),
        version: entry.version.unwrap_or_default(),
        model: entry.model,
        env: entry.env.unwrap_or_default(),
        guidelines: guidelines.map(|text| text.trim()).collect::<Vec<_>>().join("\n\n"),
        exclude: exclude.iter().map(|pattern| from_the_top(pattern)).collect(),
        severity: entry.severity.into_iter().map(|(rule, level)| (rule, level.0)).collect(),
        part_bytes: part_bytes(entry.part_bytes, &program)?,
        retries: entry.retries.map_or(DEFAULT_RETRIES, u32::from),
        optional: entry.optional.unwrap_or(false),
        paid,
        budget: budget(
            entry.budget,
            if paid { usual_budget(&program) } else { Budget::default() },
        )?,
        allowance: Budget::default(),
        quiet_seconds: entry.quiet_seconds.unwrap_or(if paid { QUIET_SECONDS } else { 0 }).into(),
        inactive_seconds: entry.inactive_seconds.map_or(INACTIVE_SECONDS, u32::from).into(),
        trusted_tree: common.shared.map(|shared| shared.snapshot.tree),
        trusted_files: trusted_files.map(|it| trusted_file(it)).collect::<Result<_>>()?,
        program,
        source,
        code: None,
        approved: true,
    };
    if let Some(shared) = common.shared {
        reviewer.code = reviewers::code(shared.repo, &reviewer)?;
    }
    Ok(reviewer)
}

/// Git would match nothing with `./vendor`, which can only mean `/vendor`.
fn from_the_top(pattern: &str) -> String {
    if pattern.trim_start_matches('!').starts_with("./") {
        pattern.replacen("./", "/", 1)
    } else {
        pattern.to_owned()
    }
}

/// `None` for the top.
fn folder(written: &str) -> Result<Option<RepoPath>> {
    let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if !Path::new(written).components().all(is_inside) {
        return Err(hinted(format!("`dir` cannot be {written:?}"), "name a folder from the top"));
    }
    Ok(RepoPath::joined("", &with_slashes(written)))
}

/// A linter of the user's own, or a ready-made one with some keys replaced.
fn own_linter(name: &str, keys: &toml::Table) -> Result<Program> {
    let linter = Linter::with_keys(name, keys.clone()).map_err(|error| {
        let usual =
            || (error.message().to_owned(), "docs/reference/linters.md lists the keys".into());
        let (problem, hint) = unknown_key(error.message()).unwrap_or_else(usual);
        hinted(format!("in `linter`: {problem}"), hint)
    })?;
    ensure!(
        !linter.command.is_empty(),
        "`linter` needs a `command`, or `use` for a ready-made one"
    );
    ensure!(!linter.files.is_empty(), "`linter` needs `files`, such as [\"*.py\"]");
    for words in [&linter.command, &linter.version] {
        ensure!(
            !is_in_repository(words),
            "a linter starts a program that is installed; for a script of the repository, use `command`"
        );
    }
    if let Some(pattern) = linter.lines.iter().find(|it| compile_line_pattern(it).is_none()) {
        let hint = "use %f once, and any of %l, %c, %e, %k, %t, %r, %m and %s";
        return Err(hinted(format!("`linter.lines` cannot hold {pattern:?}"), hint));
    }
    linter.env.iter().try_for_each(|name| check_variable(name))?;
    Ok(Program::Linter(linter.into()))
}

/// Gives a command's program and script `/` for a separator. A script that is not recognised as
/// one would be taken from the reviewed code.
pub(super) fn spell_paths(words: &mut [String]) {
    if let Some(program) = words.first_mut() {
        *program = with_slashes(program);
    }
    if let Some(at) = script_position(words) {
        words[at] = with_slashes(&words[at]);
    }
}

fn is_in_repository(words: &[String]) -> bool {
    let mut words = words.to_vec();
    spell_paths(&mut words);
    script_position(&words).is_some_and(|at| Path::new(&words[at]).is_relative())
}

fn trusted_file(written: &str) -> Result<(RepoPath, bool)> {
    let released = written.strip_prefix('!');
    let path = RepoPath::joined("", released.unwrap_or(written).trim_start_matches('/'));
    let path = path.filter(|_| !written.contains('*')).ok_or_else(|| {
        let message = format!("`trusted-files` cannot hold {written:?}");
        hinted(message, "name a file or a folder from the top, without wildcards")
    })?;
    Ok((path, released.is_none()))
}

fn program(name: &ReviewerName, entry: &ReviewerTable) -> Result<Program> {
    let with_args = |words: &[String]| {
        let mut words = [words, entry.args.as_deref().unwrap_or_default()].concat();
        spell_paths(&mut words);
        words
    };
    match (&entry.ready_made, &entry.command, &entry.endpoint, &entry.acp) {
        (None, None, None, Some(words)) => {
            let words = with_args(words);
            let is_installed = |name: &String| {
                !name.is_empty() && (!name.contains('/') || Path::new(name).is_absolute())
            };
            ensure!(
                words.first().is_some_and(is_installed),
                "`acp` names a program on PATH, or one by its full path"
            );
            ensure!(!is_in_repository(&words), "`acp` names a script by its full path");
            ensure!(
                entry.model.is_none(),
                "ACP has no option for the model: give the agent's own in `args`"
            );
            Ok(Program::Acp { words })
        }
        (ready_made, None, None, None) => {
            let wanted = ready_made.as_deref().unwrap_or(name.as_str());
            if let Some(keys) = &entry.linter {
                return own_linter(wanted, keys);
            }
            Program::ready_made(wanted).ok_or_else(|| {
                let nearest = suggestion(wanted, Program::ready_made_names());
                let own =
                    format!("For a command of your own: git review reviewers add {name} -- CMD");
                hinted(
                    format!("there is no ready-made reviewer `{wanted}`"),
                    format!("{nearest}\n{own}"),
                )
            })
        }
        (None, Some(words), None, None) => {
            ensure!(words.first().is_some_and(|it| !it.is_empty()), "`command` names no program");
            Ok(Program::Command { words: with_args(words), exit_codes: entry.exit_codes.clone() })
        }
        (None, None, Some(url), None) => {
            check_url(url)?;
            ensure!(entry.model.is_some(), "an endpoint needs a `model`");
            Ok(Program::Endpoint { url: url.clone(), key_env: entry.key_env.clone() })
        }
        _ => bail!("give only one of `use`, `command`, `acp` and `endpoint`"),
    }
}

/// A key that would do nothing for this program is a mistake.
fn check_keys(entry: &ReviewerTable, program: &Program) -> Result<()> {
    let is_endpoint = matches!(program, Program::Endpoint { .. });
    let is_model = program.is_model();
    let is_command = matches!(program, Program::Command { .. });
    let takes_arguments = !is_endpoint && *program != Program::Builtin;
    ensure!(is_model || entry.model.is_none(), "`model` is only for an agent or an endpoint");
    ensure!(is_endpoint || entry.key_env.is_none(), "`key-env` is only for an endpoint; use `env`");
    ensure!(is_command || entry.exit_codes.is_none(), "`exit-codes` is only for a command");
    let is_linter = matches!(program, Program::Linter(_));
    ensure!(
        is_linter || entry.linter.is_none(),
        "give either `linter`, or `command` or `endpoint`"
    );
    ensure!(
        is_command || is_linter || entry.dir.is_none(),
        "`dir` is only for a command or a linter"
    );
    ensure!(is_command || entry.version.is_none(), "`version` is only for a command");
    ensure!(
        !entry.version.as_deref().is_some_and(is_in_repository),
        "`version` starts outside the repository: name a program on PATH, or give a full path"
    );
    ensure!(
        takes_arguments || entry.args.is_none(),
        "`args` is only for a program that is started"
    );
    ensure!(
        is_command || is_linter || entry.trusted_files.is_none(),
        "`trusted-files` is only for a command or a linter"
    );
    entry.env.iter().flatten().chain(&entry.key_env).try_for_each(|name| check_variable(name))
}

fn check_url(text: &str) -> Result<()> {
    let url = text.parse::<ureq::http::Uri>().ok();
    let url = url.filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
    let Some(authority) = url.as_ref().and_then(|url| url.authority()) else {
        return Err(hinted("the endpoint is not a URL", "write it like http://localhost:11434/v1"));
    };
    if authority.as_str().contains('@') {
        let hint = "put the key in a variable, and name that with `key-env`";
        return Err(hinted("the endpoint holds a user name or a password", hint));
    }
    Ok(())
}

/// The message leaves the text out, since it may be a key that was pasted by mistake.
fn check_variable(name: &str) -> Result<()> {
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    ensure!(is_name, "`env` and `key-env` take the names of variables, not their values");
    Ok(())
}

fn kind(program: &Program, exhaustive: Option<bool>) -> Result<ReviewerKind> {
    let is_exhaustive = match program {
        Program::Builtin | Program::Linter(_) => true,
        Program::Agent(_) | Program::Acp { .. } | Program::Endpoint { .. } => false,
        Program::Command { .. } => exhaustive.unwrap_or(false),
    };
    ensure!(exhaustive.is_none_or(|it| it == is_exhaustive), "`exhaustive` is only for a command");
    Ok(if is_exhaustive { ReviewerKind::Exhaustive } else { ReviewerKind::Sampled })
}

fn part_bytes(given: Option<usize>, program: &Program) -> Result<usize> {
    let is_endpoint = matches!(program, Program::Endpoint { .. });
    let bytes = given.unwrap_or(if is_endpoint { PART_BYTES_OF_AN_ENDPOINT } else { PART_BYTES });
    ensure!(bytes >= LEAST_PART_BYTES, "`part-bytes` must be at least {LEAST_PART_BYTES}");
    Ok(bytes)
}

fn usual_budget(program: &Program) -> Budget {
    let is_command = matches!(program, Program::Command { .. });
    let usd = if is_command { DAILY_USD_OF_A_COMMAND } else { DAILY_USD };
    Budget { runs: Some(DAILY_RUNS), tokens: Some(DAILY_TOKENS), cost_micros: Some(micros(usd)) }
}

fn budget(limits: BudgetTable, usual: Budget) -> Result<Budget> {
    let is_amount = |usd: f64| usd.is_finite() && usd >= 0.0;
    ensure!(limits.usd.is_none_or(is_amount), "`budget.usd` must be an amount, such as 5.00");
    Ok(Budget {
        runs: limits.runs.or(usual.runs),
        tokens: limits.tokens.or(usual.tokens),
        cost_micros: limits.usd.map(micros).or(usual.cost_micros),
    })
}
