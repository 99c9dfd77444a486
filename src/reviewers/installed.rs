//! Which reviewers this machine can start. Nothing here starts one.

use std::path::Path;

use anyhow::Result;

use super::{environment, linters};
use crate::model::{Agent, Linter, Program, Reviewer, ReviewerName};
use crate::repo::Repo;
use crate::text::Hinted;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Detected {
    pub name: ReviewerName,
    pub paid: bool,
    /// What it sends away or executes, if anything.
    pub caution: Option<String>,
}

/// The installed linters that fit the code at HEAD, and then the installed agents.
pub fn detect(repo: &Repo) -> Result<Vec<Detected>> {
    let mut found: Vec<_> =
        Linter::ALL.iter().copied().filter(|it| linters::find(repo, *it).is_some()).collect();
    if !found.is_empty() {
        let tree = repo.head()?.map(|head| repo.snapshot(head)).transpose()?.map(|it| it.tree);
        let files = tree.map(|tree| repo.changes(None, tree)).transpose()?.unwrap_or_default();
        found.retain(|linter| files.iter().any(|file| linters::is_sign_of(*linter, &file.path)));
    }
    let linters = found.into_iter().map(|it| (it.as_str(), Program::Linter(it), false));
    let agents = Agent::ALL.iter().filter(|it| environment::find(it.as_str()).is_some());
    let agents = agents.map(|it| (it.as_str(), Program::Agent(*it), true));
    let detected = linters.chain(agents).map(|(name, program, paid)| {
        Ok(Detected { name: name.parse()?, paid, caution: program.caution() })
    });
    detected.collect()
}

/// Why a reviewer could not start, and what to do about it.
pub fn diagnose(repo: &Repo, reviewer: &Reviewer) -> Option<Hinted> {
    let missing = |program: &str| Hinted {
        message: format!("{program} was not found"),
        hint: format!("install it, or: git review reviewers remove {}", reviewer.name),
    };
    let absent = |program: &str| environment::find(program).is_none().then(|| missing(program));
    match &reviewer.program {
        Program::Builtin => None,
        Program::Linter(linter) => {
            linters::find(repo, *linter).is_none().then(|| missing(linter.as_str()))
        }
        Program::Agent(agent) => absent(agent.as_str()),
        Program::Command { words, .. } => {
            // A relative path is looked for in the checkout.
            let is_in_checkout =
                |word: &&String| word.contains('/') && Path::new(word).is_relative();
            absent(words.first().filter(|word| !is_in_checkout(word))?)
        }
        Program::Endpoint { key_env, .. } => {
            let name = key_env.as_ref().filter(|name| std::env::var_os(name).is_none())?;
            let hint = format!("export {name} in the shell in which you commit");
            Some(Hinted { message: format!("{name} is not set"), hint })
        }
    }
}
