//! Which reviewers this machine can start. Nothing here starts one.

use anyhow::Result;

use super::{environment, linters, setup};
use crate::model::{Agent, Linter, Program, RepoPath, Reviewer, ReviewerName};
use crate::repo::Repo;
use crate::text::Hinted;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Detected {
    pub name: ReviewerName,
    /// The folders that have its settings. The top is the empty path.
    pub configured: Vec<RepoPath>,
    pub is_installed: bool,
}

/// The linters that the project at HEAD has settings for, the installed ones that fit its code and
/// need none, and then the installed agents.
pub fn detect(repo: &Repo) -> Result<Vec<Detected>> {
    let tree = repo.head()?.map(|head| repo.snapshot(head)).transpose()?.map(|it| it.tree);
    let files = tree.map(|tree| linters::files_of(repo, tree)).transpose()?.unwrap_or_default();
    let mut found = Vec::new();
    for linter in Linter::ready_made_names().filter_map(Linter::ready_made) {
        let Some(used) = linters::used_by_project(repo, linter, &files)? else { continue };
        if used.is_installed || !used.configured.is_empty() {
            found.push(Detected {
                name: linter.name.parse()?,
                configured: used.configured,
                is_installed: used.is_installed,
            });
        }
    }
    for agent in Agent::ALL.iter().filter(|it| environment::find(it.as_str()).is_some()) {
        found.push(Detected {
            name: agent.as_str().parse()?,
            configured: Vec::new(),
            is_installed: true,
        });
    }
    Ok(found)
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
        Program::Linter(linter) => match linters::is_installed(repo, reviewer, linter) {
            Ok(is_installed) => (!is_installed).then(|| missing(&linter.name)),
            Err(error) => {
                Some(Hinted { message: format!("{error:#}"), hint: "git review doctor".into() })
            }
        },
        Program::Agent(agent) => absent(agent.as_str()),
        Program::Acp { words } => absent(words.first()?),
        Program::Command { words, .. } => {
            let absent = |words: &[String]| setup::outside_files(repo, reviewer, words).is_none();
            let script = crate::model::script_position(words).filter(|_| !absent(&words[..1]));
            absent(words).then(|| missing(&words[script.unwrap_or(0)]))
        }
        Program::Endpoint { key_env, .. } => {
            let name = key_env.as_ref().filter(|name| std::env::var_os(name).is_none())?;
            let hint = format!("export {name} in the shell in which you commit");
            Some(Hinted { message: format!("{name} is not set"), hint })
        }
    }
}
