//! Settings: the default branch's `.reviews.toml`, under the user's own, under this clone's.

mod edit;
mod file;
#[cfg(test)]
mod reference;
mod resolve;
mod shared;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use itertools::Itertools;

pub use edit::{NewReviewer, add_reviewer, remove_reviewer, rename_reviewer, revoke_trust, trust};

use crate::model::{
    CommitId, Key, Program, RepoPath, Reviewer, ReviewerName, Severity, WaiveRule, is_forge_token,
};
use crate::repo::Repo;
use crate::text::hinted;
use file::{ReviewerTable, SettingsFile};
use resolve::Common;
use shared::Shared;

pub const SHARED_FILE: &str = ".reviews.toml";
const DEFAULT_JOBS: usize = 4;
const GUIDELINES_LIMIT: usize = 64 << 10;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Those that may be started, by name.
    pub reviewers: Vec<Reviewer>,
    /// Those of `.reviews.toml` that wait for `git review trust`.
    pub untrusted: Vec<Reviewer>,
    /// What trusting them would approve.
    pub approvals: Vec<Approval>,
    pub fail_on: Severity,
    pub waive: WaiveRule,
    /// The logins whose comments on a pull request can block, or `*`.
    pub blocking_comments: Vec<String>,
    /// How many reviews may run at once.
    pub jobs: usize,
    /// The reviewer that rechecks the threads of all but agents and endpoints.
    judge: Option<ReviewerName>,
    pub warnings: Vec<String>,
}

/// What `.reviews.toml` asks to do in one reviewer's name.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Approval {
    pub reviewer: ReviewerName,
    /// The keys that start, send or spend something, as TOML.
    pub powers: String,
    pub caution: Option<String>,
    /// Changes with those keys, and with the files that the command loads.
    #[serde(skip)]
    key: Key,
}

impl Settings {
    pub fn load(repo: &Repo) -> Result<Self> {
        Layers::read(repo, Shared::find(repo)?)?.settings()
    }

    /// Takes `.reviews.toml` from `base`. With no reviewer configured, there is `builtin`.
    pub fn for_ci(repo: &Repo, base: CommitId, label: &str) -> Result<Self> {
        let layers = Layers::read(repo, Some(Shared::at(repo, base, label)?))?;
        let mut settings = layers.settings()?;
        if settings.all().next().is_none() {
            settings.reviewers.push(layers.ready_made("builtin")?);
        }
        Ok(settings)
    }

    /// Approves every reviewer, without saving that.
    pub fn approve_all(&mut self) {
        let approved = self.untrusted.drain(..).map(|it| Reviewer { approved: true, ..it });
        self.reviewers.extend(approved);
        self.approvals.clear();
    }

    /// Every configured reviewer, trusted or not.
    pub fn all(&self) -> impl Iterator<Item = &Reviewer> {
        self.reviewers.iter().chain(&self.untrusted)
    }

    /// A reviewer that may be started.
    pub fn reviewer(&self, name: &ReviewerName) -> Result<&Reviewer> {
        if self.untrusted.iter().any(|it| it.name == *name) {
            let message = format!("{name} comes from {SHARED_FILE}, and is not trusted yet");
            return Err(hinted(message, "git review trust"));
        }
        self.reviewers.iter().find(|it| it.name == *name).ok_or_else(|| self.unknown(name))
    }

    /// The reviewer that `judge` names, if it names one.
    pub fn judge(&self) -> Result<Option<&Reviewer>> {
        let Some(name) = &self.judge else { return Ok(None) };
        let judge = self.reviewer(name).with_context(|| format!("`judge` is {name}"))?;
        if !(judge.program.is_model() || matches!(judge.program, Program::Command { .. })) {
            return Err(hinted(
                format!("{name} cannot be the `judge`"),
                "name an agent, an endpoint or a command",
            ));
        }
        Ok(Some(judge))
    }

    /// Who rechecks a reviewer's threads. An agent or an endpoint does that itself.
    pub fn judge_of(&self, reviewer: &ReviewerName) -> Result<Option<&Reviewer>> {
        match self.all().find(|it| it.name == *reviewer && it.program.is_model()) {
            Some(own) => Ok(own.approved.then_some(own)),
            None => self.judge(),
        }
    }

    fn unknown(&self, name: &ReviewerName) -> anyhow::Error {
        let hint = if Program::ready_made(name.as_str()).is_some() {
            format!("git review reviewers add {name}")
        } else if self.all().next().is_some() {
            file::suggestion(name.as_str(), self.all().map(|it| it.name.as_str()))
        } else {
            format!("git review reviewers add {name} -- CMD")
        };
        hinted(format!("no reviewer is called {name}"), hint)
    }
}

/// The ready-made reviewer of this name, without saving it.
pub fn ready_made(repo: &Repo, name: &str) -> Result<Reviewer> {
    Layers::read(repo, Shared::find(repo)?)?.ready_made(name)
}

/// This clone's own file. It is outside the state folder, all of which can be deleted.
pub fn clone_file(repo: &Repo) -> PathBuf {
    repo.common_dir().join("reviews.toml")
}

fn user_file() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.config_dir().join("git-review/config.toml"))
}

/// The files that a reviewer is said to take from the default branch.
fn own_files(reviewer: &Reviewer) -> impl Iterator<Item = RepoPath> {
    let listed = reviewer.trusted_files.iter().filter(|(_, is_trusted)| *is_trusted);
    let listed = listed.map(|(path, _)| path.clone());
    reviewer.script().into_iter().chain(listed)
}

/// The three settings files, and the default branch that one of them is from.
struct Layers<'a> {
    shared: Option<Shared<'a>>,
    project: SettingsFile,
    user: SettingsFile,
    clone: SettingsFile,
}

impl<'a> Layers<'a> {
    fn read(repo: &Repo, shared: Option<Shared<'a>>) -> Result<Self> {
        Ok(Self {
            project: shared.as_ref().map(Shared::file).transpose()?.unwrap_or_default(),
            user: user_file()
                .map(|path| SettingsFile::read(&path))
                .transpose()?
                .unwrap_or_default(),
            clone: SettingsFile::read(&clone_file(repo))?,
            shared,
        })
    }

    /// Later ones win.
    fn files(&self) -> [&SettingsFile; 3] {
        [&self.project, &self.user, &self.clone]
    }

    fn settings(&self) -> Result<Settings> {
        let files = self.files();
        let mut settings = Settings {
            reviewers: Vec::new(),
            untrusted: Vec::new(),
            approvals: Vec::new(),
            fail_on: files.iter().rev().find_map(|it| it.fail_on).map_or(Severity::High, |it| it.0),
            waive: files
                .iter()
                .rev()
                .find_map(|it| it.waive.clone())
                .map(|it| it.0)
                .unwrap_or_default(),
            blocking_comments: files
                .iter()
                .rev()
                .find_map(|it| it.blocking_comments.clone())
                .unwrap_or_default(),
            jobs: files.iter().rev().find_map(|it| it.jobs).map_or(DEFAULT_JOBS, usize::from),
            judge: files.iter().rev().find_map(|it| it.judge.clone()),
            warnings: Vec::new(),
        };
        let common = self.common(&mut settings.warnings)?;
        for name in files.iter().flat_map(|it| it.reviewers.keys()).collect::<BTreeSet<_>>() {
            let added = self.add(name, &common, &mut settings);
            added.with_context(|| format!("reviewer {name} in {}", self.source(name)))?;
        }
        let is_waiting =
            settings.untrusted.iter().any(|it| Some(&it.name) == settings.judge.as_ref());
        let problem = settings.judge().err().filter(|_| !is_waiting);
        settings.warnings.extend(problem.map(|error| format!("{error:#}")));
        if let Some(shared) = &self.shared {
            let common = self.guideline_files().chain([SHARED_FILE]).map(RepoPath::from);
            let paths = common.chain(settings.all().flat_map(own_files)).unique().collect_vec();
            let ignored = shared.ignored_settings(settings.all())?;
            settings.warnings.extend(shared.ignored_changes(&paths)?.into_iter().chain(ignored));
        }
        Ok(settings)
    }

    fn ready_made(&self, name: &str) -> Result<Reviewer> {
        let common = self.common(&mut Vec::new())?;
        resolve::reviewer(&name.parse()?, ReviewerTable::default(), "defaults".into(), &common)
    }

    fn guideline_files(&self) -> impl Iterator<Item = &str> {
        let paths = self.files().into_iter().flat_map(|it| &it.guideline_files);
        paths.map(|path| path.trim_start_matches("./")).unique()
    }

    fn common(&self, warnings: &mut Vec<String>) -> Result<Common<'_>> {
        let mut guidelines: Vec<_> =
            self.files().iter().filter_map(|it| it.guidelines.clone()).collect();
        for path in self.guideline_files() {
            match self.shared.as_ref().map(|shared| shared.bytes(path)).transpose()?.flatten() {
                Some(bytes) => guidelines.push(file::decode(&bytes, path)?),
                None => {
                    warnings.push(format!("the guidelines {path} are not on the default branch"))
                }
            }
        }
        if guidelines.iter().map(String::len).sum::<usize>() > GUIDELINES_LIMIT {
            let hint = "every call to a model carries them: keep the rules that matter most";
            return Err(hinted("the guidelines are longer than 64 KiB", hint));
        }
        let exclude = self.files().iter().flat_map(|it| it.exclude.clone()).collect();
        Ok(Common { shared: self.shared.as_ref(), exclude, guidelines })
    }

    fn add(&self, name: &ReviewerName, common: &Common, settings: &mut Settings) -> Result<()> {
        let [project, user, clone] = self.files().map(|it| it.reviewers.get(name).cloned());
        let own = [clone, user].into_iter().flatten().reduce(ReviewerTable::over);
        let is_chosen = own.as_ref().is_some_and(|own| self.is_chosen(name, own));
        // The project's table, if it needs approval. Of any other, only harmless keys count.
        let asking = project.clone().filter(|_| !is_chosen);
        let below = asking.clone().unwrap_or_else(|| project.unwrap_or_default().harmless());
        let entry = own.unwrap_or_default().over(below);
        if entry.enabled == Some(false) {
            return Ok(());
        }
        let reviewer = resolve::reviewer(name, entry, self.source(name), common)?;
        let asking = asking.filter(|_| reviewer.program != Program::Builtin);
        match asking.map(|entry| self.approval(&reviewer, &entry)).transpose()? {
            Some(approval) if self.clone.trusted.get(name) != Some(&approval.key) => {
                settings.approvals.push(approval);
                settings.untrusted.push(Reviewer { approved: false, ..reviewer });
            }
            _ => settings.reviewers.push(reviewer),
        }
        Ok(())
    }

    /// Whether the user's `own` table chooses the reviewer, or only adjusts the project's.
    fn is_chosen(&self, name: &ReviewerName, own: &ReviewerTable) -> bool {
        let is_projects = self.clone.trusted.contains_key(name)
            || self.project.reviewers.get(name).is_some_and(ReviewerTable::names_program);
        own.names_program() || Program::ready_made(name.as_str()).is_some() && !is_projects
    }

    fn approval(&self, reviewer: &Reviewer, entry: &ReviewerTable) -> Result<Approval> {
        let of_linter =
            if let Program::Linter(linter) = &reviewer.program { &linter.env[..] } else { &[] };
        let mut variables = entry.env.iter().flatten().chain(&entry.key_env).chain(of_linter);
        if let Some(token) = variables.find(|name| is_forge_token(name)) {
            let message = format!("{SHARED_FILE} may not hand {token} to a reviewer");
            return Err(hinted(
                message,
                "take it out; only your own settings can pass a forge's token",
            ));
        }
        let powers = entry.powers()?;
        let code = reviewer.code.map(|it| it.to_string());
        let key = Key::of([powers.clone()].into_iter().chain(code));
        Ok(Approval {
            reviewer: reviewer.name.clone(),
            powers,
            caution: reviewer.program.caution(),
            key,
        })
    }

    /// The files that bear on a reviewer.
    fn source(&self, name: &ReviewerName) -> String {
        let project = self.shared.as_ref().map(|shared| {
            format!("{} at {}", shared.label(SHARED_FILE), shared.snapshot.commit.short())
        });
        let labels =
            [project.as_deref(), Some("the user's settings"), Some("this clone's settings")];
        let bears = |file: &SettingsFile| {
            let has_guidelines = file.guidelines.is_some() || !file.guideline_files.is_empty();
            file.reviewers.contains_key(name) || has_guidelines || !file.exclude.is_empty()
        };
        let bearing = self.files().into_iter().zip(labels).filter(|(file, _)| bears(file));
        bearing.filter_map(|(_, label)| label).join(", ")
    }
}
