//! Turning us on in a repository, checking that all is well, and turning us off again.

mod doctor;
mod first_look;
mod hook;
mod init;
mod manual;

use anyhow::Result;
use serde::Serialize;

pub use doctor::doctor;
pub use first_look::{FirstLook, first_look, first_run};
pub use hook::{
    after_push, are_hooks_on, ensure_lfs_is_pushed, gate_push, hooked_workspace, is_gated_here,
    new_blockers, on_hook, on_noted_commit,
};
pub use init::{InitRequest, ReviewerTerms, Started, init, offers, uninstall};
pub use manual::{InstalledManual, Manual, install_manual};

pub use crate::hooks::GitHook;
pub use crate::hooks::agents::Assistant;
use crate::hooks::{self, Binary, Trouble};
use crate::ledger::remotes::REMOTE_KEY;
use crate::model::words;
use crate::repo::Repo;

/// Keys of git's configuration. A hook acts only where `init` has set the first, since its script
/// may also serve other repositories.
const HOOKS_KEY: &str = "review.hooks";
const GATE_KEY: &str = "review.gate";

words! {
    Health, "a level" {
        Fine = "ok",
        Note = "note",
        Problem = "problem",
    }
}

/// One thing that was looked at.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    pub topic: &'static str,
    pub level: Health,
    pub what: String,
    pub remedy: Option<String>,
}

impl Diagnosis {
    fn fine(topic: &'static str, what: impl Into<String>) -> Self {
        Self { topic, level: Health::Fine, what: what.into(), remedy: None }
    }

    /// A note that asks for no step.
    fn remark(topic: &'static str, what: impl Into<String>) -> Self {
        Self { level: Health::Note, ..Self::fine(topic, what) }
    }

    fn note(topic: &'static str, what: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { topic, level: Health::Note, what: what.into(), remedy: Some(remedy.into()) }
    }

    fn problem(topic: &'static str, what: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { level: Health::Problem, ..Self::note(topic, what, remedy) }
    }

    fn of(topic: &'static str, Trouble { what, remedy, is_fault }: Trouble) -> Self {
        if is_fault { Self::problem(topic, what, remedy) } else { Self::note(topic, what, remedy) }
    }
}

fn is_gated(repo: &Repo) -> bool {
    repo.flag(GATE_KEY) == Some(true)
}

/// Pre-push is left alone unless there is work for it.
fn wanted_events(repo: &Repo) -> Vec<GitHook> {
    let on_push = is_gated(repo) || repo.config(REMOTE_KEY).is_some();
    GitHook::ALL.iter().copied().filter(|&event| on_push || event != GitHook::PrePush).collect()
}

fn hook_checks(repo: &Repo, binary: &Binary) -> Result<Vec<Diagnosis>> {
    let troubles = hooks::inspect(repo, binary, &wanted_events(repo))?;
    let checks = troubles.into_iter().map(|trouble| Diagnosis::of("hooks", trouble));
    Ok(checks.chain(jujutsu_note(repo)).collect())
}

fn jujutsu_note(repo: &Repo) -> Option<Diagnosis> {
    repo.work_dir()?.join(".jj").is_dir().then(|| {
        Diagnosis::note(
            "hooks",
            "jj runs no git hooks: its commits start no review, and no gate stops `jj git push`",
            "after `jj commit`: git review run; before `jj git push`: git review check",
        )
    })
}
