//! What every model's review has in common: the prompt, the parts, and the kinds of failure.

mod diff;
pub(super) mod endpoint;
mod fault;
mod parts;
pub(super) mod prompt;

use anyhow::{Context, Result};

pub(super) use fault::Fault;

use super::ReviewJob;
use crate::formats;
use crate::model::{Report, ReviewerKind};

/// Reviews the change in as many calls as it takes. `ask` sends a prompt and returns the answer.
pub(super) fn review(
    job: &mut ReviewJob,
    mut ask: impl FnMut(&ReviewJob, &str) -> Result<String>,
) -> Result<()> {
    let files = diff::render(job)?;
    let plan = parts::plan(files, job.reviewer.part_bytes);
    if plan.parts.is_empty() && plan.gaps.is_empty() {
        return Ok(());
    }
    let mut whole = Report::empty(ReviewerKind::Sampled);
    whole.gaps.clone_from(&plan.gaps);
    let mut covered = Vec::new();
    let outcome = plan.parts.iter().enumerate().try_for_each(|(index, part)| {
        let mut prompt = prompt::review(job, &plan, index);
        job.secrets.remove_from(&mut prompt);
        let answer = ask(job, &prompt).and_then(|answer| read(job, &answer));
        let mut report = match plan.parts.len() {
            1 => answer?,
            count => answer.with_context(|| format!("part {} of {count}", index + 1))?,
        };
        whole.findings.append(&mut report.findings);
        whole.verdicts.append(&mut report.verdicts);
        whole.gaps.append(&mut report.gaps);
        covered.extend(part.finished.iter().cloned());
        Ok(())
    });
    whole.covered = Some(covered);
    job.report = Some(whole);
    outcome
}

fn read(job: &ReviewJob, answer: &str) -> Result<Report> {
    anyhow::ensure!(!answer.trim().is_empty(), "the model's answer was empty");
    Ok(job.with_root(|root| formats::read_answer(answer, root))?)
}
