//! What every model's review has in common: the prompt, the parts, and the kinds of failure.

mod context;
mod definitions;
mod diff;
mod endpoint;
mod fault;
mod parts;
pub(super) mod prompt;
mod proof;

use anyhow::{Context, Result};
use serde_json::Value;

pub(super) use fault::Fault;

use super::ReviewJob;
use super::agents::{self, Session};
use crate::formats;
use crate::model::{Agent, JudgeAnswer, Program, Question, Report, ReviewerKind, Tool};
use endpoint::Endpoint;

pub(super) enum Model<'a> {
    Agent(Agent),
    Acp(&'a [String]),
    Endpoint(Endpoint),
}

pub(super) struct Answer {
    text: String,
    /// How many tokens the server says that it read.
    input_tokens: Option<u64>,
    is_from_agent: bool,
}

impl<'a> Model<'a> {
    fn of(job: &mut ReviewJob<'a>) -> Result<Self> {
        let (name, model) = match &job.reviewer.program {
            Program::Agent(agent) => (agent.as_str(), Self::Agent(*agent)),
            Program::Acp { words } => ("acp", Self::Acp(words)),
            Program::Endpoint { url, key_env } => {
                ("endpoint", Self::Endpoint(Endpoint::new(url, key_env.as_deref())?))
            }
            Program::Builtin | Program::Linter(_) | Program::Command { .. } => {
                anyhow::bail!("{} is not a model", job.reviewer.name)
            }
        };
        job.tool = Some(Tool { name: name.into(), version: job.reviewer.model.clone() });
        Ok(model)
    }

    /// The answer, and the fault if it is not about all of the prompt.
    fn ask(
        &mut self,
        job: &ReviewJob,
        mut prompt: String,
        schema: &Value,
    ) -> Result<(String, Option<Fault>)> {
        job.secrets.remove_from(&mut prompt);
        let from_agent = |text| Answer { text, input_tokens: None, is_from_agent: true };
        let checkout = job.request.checkout;
        if !matches!(self, Self::Endpoint(_)) && job.checked_out.get().is_none() {
            job.check_out()?;
            agents::remove_agent_config(job.repo, checkout, job.request.scope.head.tree)?;
        }
        let answer = match self {
            Self::Endpoint(endpoint) => endpoint.ask(job, &prompt, schema)?,
            Self::Acp(words) => from_agent(agents::acp::ask(job, words, &prompt)?),
            Self::Agent(agent) => from_agent(Session::reading(job, *agent, schema).ask(&prompt)?),
        };
        anyhow::ensure!(!answer.text.trim().is_empty(), "the model's answer was empty");
        let cut = proof::cut(&prompt, &proof::mark(job.request.run), &answer);
        Ok((answer.text, cut))
    }
}

/// Reviews the change in as many calls as it takes.
pub(super) fn review(job: &mut ReviewJob) -> Result<()> {
    let mut model = Model::of(job)?;
    let files = diff::render(job)?;
    let plan = parts::plan(&files, job.reviewer.part_bytes);
    if plan.parts.is_empty() && plan.gaps.is_empty() {
        return Ok(());
    }
    let mut whole = Report::empty(ReviewerKind::Sampled);
    whole.gaps.clone_from(&plan.gaps);
    let mut covered = Vec::new();
    let outcome = plan.parts.iter().enumerate().try_for_each(|(index, part)| {
        let mut review_part = || {
            let prompt = prompt::review(job, &plan, index, context::sections(job, &files, part)?)?;
            let (answer, cut) = model.ask(job, prompt, &formats::answer_schema())?;
            let report = job.with_root(|root| formats::read_answer(&answer, root));
            if let Some(cut) = cut {
                // What it found in the rest is paid for, and may be right.
                whole.findings.extend(report.into_iter().flat_map(|it| it.findings));
                return Err(cut.into());
            }
            let mut report = report?;
            whole.findings.append(&mut report.findings);
            whole.verdicts.append(&mut report.verdicts);
            whole.gaps.append(&mut report.gaps);
            covered.extend(part.finished.iter().cloned());
            anyhow::Ok(())
        };
        match plan.parts.len() {
            1 => review_part(),
            count => review_part().with_context(|| format!("part {} of {count}", index + 1)),
        }
    });
    whole.covered = Some(covered);
    job.report = Some(whole);
    outcome
}

/// Puts the questions to the model in one call.
pub(super) fn recheck(job: &mut ReviewJob, questions: &[Question]) -> Result<Vec<JudgeAnswer>> {
    let prompt = prompt::recheck(job.request.run, questions)?;
    match Model::of(job)?.ask(job, prompt, &formats::verdicts_schema())? {
        (_, Some(cut)) => Err(cut.into()),
        (answer, None) => Ok(formats::read_verdicts(&answer)?),
    }
}
