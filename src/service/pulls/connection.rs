//! Chooses the forge, and remembers who may write there.

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::Result;

use crate::forge::{
    self, Address, CiJob, Conversation, Forge, ForgeError, ForgeKind, Marker, Pull,
};
use crate::text::{hinted, printable};
use crate::workspace::Workspace;

const KIND_SETTING: &str = "review.forge";

#[derive(Clone, Debug, Default)]
pub struct ForgeChoice {
    pub kind: Option<ForgeKind>,
    pub remote: Option<String>,
}

pub struct Connection {
    pub forge: Box<dyn Forge>,
    pub remote: String,
    may_write: RefCell<HashMap<String, bool>>,
}

impl ForgeChoice {
    /// A fork's pull requests are in the repository that it was forked from.
    fn remote(&self, ws: &Workspace) -> String {
        let names = ws.repo.remote_names();
        let usual =
            ["upstream", "origin"].into_iter().find(|it| names.iter().any(|name| name == it));
        self.remote
            .clone()
            .or(usual.map(String::from))
            .or(names.into_iter().next())
            .unwrap_or("origin".into())
    }

    /// Whether a variable holds a token for the job's own forge.
    pub fn has_token(&self, ws: &Workspace, job: &CiJob) -> bool {
        let Ok(address) = Address::of(&ws.repo, &self.remote(ws)) else { return false };
        match self.stated_kind(ws, job, &address) {
            Ok(kind) => forge::has_token_variable(kind.unwrap_or(ForgeKind::Gitea)),
            // `connect` names the mistake.
            Err(_) => true,
        }
    }

    /// A token is never sent on a guess from the host's name.
    fn stated_kind(
        &self,
        ws: &Workspace,
        job: &CiJob,
        address: &Address,
    ) -> Result<Option<ForgeKind>> {
        match self.kind.or(address.known_kind()) {
            None => {
                Ok(ws.repo.config(KIND_SETTING).map(|it| it.parse()).transpose()?.or(job.forge))
            }
            kind => Ok(kind),
        }
    }

    pub fn connect(&self, ws: &Workspace, job: &CiJob) -> Result<Connection> {
        let remote = self.remote(ws);
        let mut address = Address::of(&ws.repo, &remote)?;
        let kind = self.stated_kind(ws, job, &address)?;
        let kind = kind
            .or_else(|| address.answers_as_gitea().then_some(ForgeKind::Gitea))
            .ok_or_else(|| {
                let message = format!(
                    "cannot tell which forge the remote {} is on, or it is down",
                    printable(&remote)
                );
                hinted(message, "give --forge github, --forge gitlab or --forge gitea")
            })?;
        if let Some(project) = job.pull_project.clone() {
            address = address.with_project(project);
        }
        Ok(Connection {
            forge: forge::connect(kind, &address)?,
            remote,
            may_write: RefCell::default(),
        })
    }

    /// Later commands, and the MCP server, then need no `--forge`.
    pub(super) fn remember(&self, ws: &Workspace) -> Result<()> {
        match self.kind.filter(|it| ws.repo.config(KIND_SETTING).as_deref() != Some(it.as_str())) {
            Some(kind) => {
                ws.repo.git_output(["config", "--local", KIND_SETTING, kind.as_str()]).map(drop)
            }
            None => Ok(()),
        }
    }
}

/// Whether the forge kept us from reading, and not a mistake in what was asked.
pub fn is_unavailable(error: &anyhow::Error) -> bool {
    use ForgeError::{BadToken, Down, Forbidden, Limited};
    matches!(ForgeError::of(error), Some(BadToken | Forbidden(_) | Limited | Down(_)))
}

impl Connection {
    pub fn may_write(&self, login: &str) -> Result<bool> {
        if let Some(&known) = self.may_write.borrow().get(login) {
            return Ok(known);
        }
        let may_write = self.forge.may_write(login)?;
        self.may_write.borrow_mut().insert(login.into(), may_write);
        Ok(may_write)
    }

    /// Anybody can type a marker. It counts from this token, from an app, and from those who may write.
    pub fn read(&self, pull: &Pull) -> Result<Conversation> {
        let mut conversation = self.forge.conversation(pull)?;
        let viewer = conversation.viewer.clone().unwrap_or_default();
        for comment in conversation.comments_mut() {
            if let Some(marker) = Marker::read(&comment.body)
                && (comment.is_app
                    || forge::is_same_login(&viewer, &comment.author)
                    || self.may_write(&comment.author)?)
            {
                comment.marker = Some(marker);
            }
        }
        Ok(conversation)
    }

    /// The open pull request from the current branch.
    pub fn pull_of_branch(&self, ws: &Workspace) -> Result<u64> {
        let (repo, hint) = (&ws.repo, "give the pull request's number");
        let branch = repo
            .branch()?
            .ok_or_else(|| hinted("HEAD is on no branch, so its pull request is unknown", hint))?;
        let setting = |key| repo.config(&format!("branch.{branch}.{key}"));
        // The forges' own clients check a fork's pull request out in this way.
        if let Some(number) = setting("merge")
            .and_then(|it| it.strip_suffix("/head")?.rsplit('/').next()?.parse().ok())
        {
            return Ok(number);
        }
        let pushed_to =
            setting("pushRemote").or(repo.config("remote.pushDefault")).or(setting("remote"));
        let mut remotes = pushed_to.into_iter().chain(["origin".into(), self.remote.clone()]);
        let home = remotes.find_map(|remote| Address::of(repo, &remote).ok());
        match self.forge.pulls_from(home.as_ref().map_or("", Address::owner), &branch)?[..] {
            [number] => Ok(number),
            [] => {
                Err(hinted(format!("no open pull request comes from {}", printable(&branch)), hint))
            }
            _ => Err(hinted(
                format!("several open pull requests come from {}", printable(&branch)),
                hint,
            )),
        }
    }
}
