//! Agent CLIs. An adapter gives the flags and reads the events; all else is shared.

pub mod acp;
mod claude;
mod codex;
mod gemini;
mod opencode;
mod variables;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::models::Fault;
use super::process::{Stream, Supervisor};
use super::{ReviewJob, environment};
use crate::model::{Agent, CancelReason, RepoPath, TreeId, Usage};
use crate::repo::{FileChange, Repo};

/// Files and folders through which a repository instructs or configures an agent. No flag makes
/// every agent ignore them, so they are taken out of the checkout.
const AGENT_FILES: &[&str] = &[
    ".agents",
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".goose",
    ".kiro",
    ".qwen",
    ".opencode",
    ".cursorrules",
    ".env",
    ".goosehints",
    ".geminiignore",
    ".mcp.json",
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "CONTEXT.md",
    "GEMINI.md",
    "QWEN.md",
    "opencode.json",
    "opencode.jsonc",
];

/// Copilot's, which share their folder with workflows that are there to be reviewed.
const UNDER_GITHUB: &[&str] = &[
    "agents",
    "copilot",
    "copilot-instructions.md",
    "extensions",
    "hooks",
    "instructions",
    "lsp.json",
    "mcp.json",
    "skills",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access<'a> {
    /// Its answer keeps to this schema.
    Read(&'a Value),
    /// It may also edit files in the checkout.
    Edit,
}

/// How to start an agent.
pub(super) struct Session<'a> {
    pub supervisor: &'a Supervisor<'a>,
    pub agent: Agent,
    pub access: Access<'a>,
    pub checkout: &'a Path,
    pub model: Option<&'a str>,
    pub args: &'a [String],
    pub env: &'a [String],
    pub retries: u32,
}

struct Adapter {
    /// Adds its flags. Files that they name go in the scratch folder.
    configure: fn(&mut Command, &Session, &Path) -> Result<()>,
    /// Escapes what it would take for a command in a prompt.
    quote: fn(&str) -> String,
    read_event: fn(&Value, &mut Transcript),
    /// The failed request that a line of stderr tells of, for those that retry in silence.
    read_stderr: fn(&str) -> Option<Fault>,
}

/// What an agent has said so far.
#[derive(Default)]
struct Transcript {
    answer: String,
    /// Whether it said that it was done.
    finished: bool,
    usage: Usage,
    /// The latest failure, and how many requests in a row have failed.
    fault: Option<Fault>,
    failures: u32,
}

impl Transcript {
    fn fail(&mut self, fault: Fault) {
        (self.fault, self.finished) = (Some(fault), false);
        self.failures += 1;
    }

    fn recover(&mut self) {
        (self.fault, self.failures) = (None, 0);
    }

    fn finish(&mut self) {
        self.recover();
        self.finished = true;
    }
}

/// Removes the agents' own files from a checkout, and returns them.
pub(super) fn remove_agent_config(
    repo: &Repo,
    checkout: &Path,
    tree: TreeId,
) -> Result<Vec<FileChange>> {
    let mut files = repo.changes(None, tree)?;
    files.retain(|file| is_agent_file(&file.path));
    for file in &files {
        repo.put_file(checkout, &file.path, None)?;
    }
    Ok(files)
}

/// Case is ignored, as some file systems ignore it.
fn is_agent_file(path: &RepoPath) -> bool {
    let is_among =
        |names: &[&str], part: &str| names.iter().any(|it| it.eq_ignore_ascii_case(part));
    let parts = path.as_str().trim_matches('"').split('/');
    std::iter::once("").chain(parts.clone()).zip(parts).any(|(folder, part)| {
        is_among(AGENT_FILES, part)
            || is_among(&[".github"], folder) && is_among(UNDER_GITHUB, part)
    })
}

impl<'a> Session<'a> {
    pub fn reading(job: &'a ReviewJob, agent: Agent, schema: &'a Value) -> Self {
        Self {
            supervisor: &job.supervisor,
            agent,
            access: Access::Read(schema),
            checkout: job.request.checkout,
            model: job.reviewer.model.as_deref(),
            args: &job.reviewer.args,
            env: &job.reviewer.env,
            retries: job.reviewer.retries,
        }
    }

    pub fn ask(&self, prompt: &str) -> Result<String> {
        let supervisor = self.supervisor;
        let adapter = self.adapter();
        let scratch = tempfile::tempdir()?;
        let mut command = self.command()?;
        (adapter.configure)(&mut command, self, scratch.path())?;
        command.args(self.model.into_iter().flat_map(|model| ["--model", model])).args(self.args);
        let mut transcript = Transcript::default();
        let before = supervisor.usage();
        let mut listen = |stream, line: &[u8]| {
            if stream == Stream::Stdout {
                let event = serde_json::from_slice(line).unwrap_or_default();
                (adapter.read_event)(&event, &mut transcript);
            } else if let Some(fault) = (adapter.read_stderr)(&String::from_utf8_lossy(line)) {
                transcript.fail(fault);
            }
            supervisor.set_usage(before.plus(transcript.usage));
            match &transcript.fault {
                Some(fault) if fault.is_final() || transcript.failures > self.retries => {
                    Err(fault.clone().into())
                }
                _ => Ok(()),
            }
        };
        let output =
            supervisor.listen(command, (adapter.quote)(prompt).as_bytes(), Some(&mut listen))?;
        // The answer that used up the budget is paid for.
        if transcript.finished && output.status == Err(CancelReason::BudgetExhausted) {
            return Ok(transcript.answer);
        }
        match (output.code()?, transcript.fault) {
            (_, Some(fault)) => Err(fault.into()),
            (0, None) if transcript.finished => Ok(transcript.answer),
            (0, None) => bail!("{} ended without finishing its answer", self.agent),
            _ => Err(Fault::new(None, &output.failure().to_string()).into()),
        }
    }

    fn adapter(&self) -> Adapter {
        match self.agent {
            Agent::Claude => claude::ADAPTER,
            Agent::Codex => codex::ADAPTER,
            Agent::Gemini => gemini::ADAPTER,
            Agent::Opencode => opencode::ADAPTER,
        }
    }

    /// The program with its environment, and no arguments yet.
    fn command(&self) -> Result<Command> {
        let name = self.agent.as_str();
        let program = environment::find(name).with_context(|| format!("{name} is not on PATH"))?;
        let own = variables::of(self.agent, self.model, self.args);
        let variables = own.iter().chain(self.env).map(String::as_str);
        Ok(environment::command(program, self.checkout, &[], variables))
    }
}

/// An agent's own folder: the one that `variable` names, or else `name` in the home folder.
fn own_folder(variable: &str, name: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(name)))
}

/// The usage of an agent that reports two counts, and no cost.
fn tokens_in(counts: &Value) -> Usage {
    let [input_tokens, output_tokens] =
        ["input_tokens", "output_tokens"].map(|key| counts[key].as_u64());
    Usage { cost_micros: None, input_tokens, output_tokens }
}

/// The sum of those of the counts that are there.
fn total<const N: usize>(counts: [&Value; N]) -> Option<u64> {
    counts.into_iter().filter_map(Value::as_u64).reduce(u64::saturating_add)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
