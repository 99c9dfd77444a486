//! Having an agent or a command edit a checkout, for the fix loop.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::agents::{self, Access, Session};
use super::environment::Secrets;
use super::linters::files_of;
use super::models::prompt;
use super::process::Supervisor;
use super::project::{self, InstalledLinks};
use super::{Attempt, End, Watch, command, ending, failure};
use crate::formats;
use crate::model::{
    Agent, Budget, DEFAULT_RETRIES, ListedThread, Reviewer, RunId, Snapshot, Usage,
};
use crate::repo::Repo;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fixer {
    Agent(Agent),
    /// It reads `{"head", "open"}` on stdin, exits 0 when it is done, and may print `{"usage"}`.
    Command(Vec<String>),
}

pub struct FixerInput<'a> {
    /// Marks its processes, for `end_processes`. No run need have this id.
    pub id: RunId,
    /// What `checkout` holds already.
    pub head: &'a Snapshot,
    pub checkout: &'a Path,
    pub threads: &'a [ListedThread],
    /// The reviewer whose model, arguments, variables and guidelines it shares, if any.
    pub like: Option<&'a Reviewer>,
    pub log: &'a Path,
    /// The most that it may spend.
    pub allowance: Budget,
}

/// Lets the fixer edit the checkout. The attempt has no report.
pub fn fix(repo: &Repo, fixer: &Fixer, request: &FixerInput, watch: &dyn Watch) -> Attempt {
    let secrets = Secrets::of(request.env());
    let (end, usage) = match Supervisor::new(request.id, request.log, request.allowance, watch) {
        Err(error) => (failure(&error, &secrets), Usage::default()),
        Ok(supervisor) => {
            let done = files_of(repo, request.head.tree).and_then(|files| {
                let _links = InstalledLinks::make(repo, request.checkout, &files)?;
                match fixer {
                    Fixer::Agent(agent) => by_agent(repo, *agent, request, &supervisor),
                    Fixer::Command(words) => by_command(repo, words, request, &supervisor),
                }
            });
            let end = done.err().map_or(End::Finished, |it| ending(&it, &supervisor, &secrets));
            (end, supervisor.usage())
        }
    };
    Attempt { report: None, usage, excluded: Vec::new(), end }
}

impl FixerInput<'_> {
    fn env(&self) -> &[String] {
        self.like.map_or(&[], |reviewer| &reviewer.env)
    }
}

fn by_agent(
    repo: &Repo,
    agent: Agent,
    request: &FixerInput,
    supervisor: &Supervisor,
) -> Result<()> {
    let like = request.like;
    let session = Session {
        supervisor,
        agent,
        access: Access::Edit,
        checkout: request.checkout,
        model: like.and_then(|it| it.model.as_deref()),
        args: like.map_or(&[], |it| &it.args),
        env: request.env(),
        retries: like.map_or(DEFAULT_RETRIES, |it| it.retries),
    };
    let prompt = prompt::fix(request.id, request.threads, like.map_or("", |it| &it.guidelines))?;
    let removed = agents::remove_agent_config(repo, request.checkout, request.head.tree)?;
    let answer = session.ask(&prompt);
    for file in removed {
        repo.put_file(request.checkout, &file.path, file.after)?;
    }
    answer.map(drop)
}

fn by_command(
    repo: &Repo,
    words: &[String],
    request: &FixerInput,
    supervisor: &Supervisor,
) -> Result<()> {
    let input = json!({"head": request.head.commit, "open": request.threads});
    let programs = project::program_folders(repo, &"".into(), &[]);
    let command = command::prepare(words, request.checkout, &programs, request.env())?;
    let output = supervisor.run(command, input.to_string().as_bytes())?;
    supervisor.spend(formats::stated_usage(&String::from_utf8_lossy(&output.stdout)));
    if output.code()? == 0 { Ok(()) } else { Err(output.failure()) }
}
