//! GitLab, where every comment is a note in a discussion.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use super::http::{Client, encoded, if_found};
use super::{Address, Forge, PullApproval};
use crate::forge::{
    Comment, CommentId, Conversation, Discussion, ForgeKind, LineComment, Marker, Position, Pull,
    commands_in, is_bots_login,
};
use crate::model::CommitId;

/// The least role that may push.
const DEVELOPER: u64 = 30;

pub struct Gitlab {
    client: Client,
    project: String,
    viewer: OnceCell<String>,
    /// Rights are asked for by a user's id. These are the users that replies have named.
    ids: RefCell<HashMap<String, u64>>,
    /// When each user last approved, by the system's notes.
    approved: RefCell<HashMap<String, Timestamp>>,
    versions: OnceCell<Vec<Version>>,
}

#[derive(Deserialize)]
struct User {
    id: u64,
    username: String,
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    web_url: String,
    author: User,
    source_branch: String,
    target_branch: String,
    sha: CommitId,
    source_project_id: Option<u64>,
    target_project_id: Option<u64>,
}

#[derive(Deserialize)]
struct Notes {
    id: String,
    #[serde(default)]
    individual_note: bool,
    notes: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    body: String,
    author: User,
    created_at: Timestamp,
    #[serde(default)]
    system: bool,
    #[serde(default)]
    internal: bool,
    resolved: Option<bool>,
    resolved_by: Option<User>,
    #[serde(default)]
    position: Value,
}

/// The diff as one push left it.
#[derive(Deserialize)]
struct Version {
    head_commit_sha: CommitId,
    base_commit_sha: String,
    start_commit_sha: String,
    created_at: Option<Timestamp>,
}

impl Gitlab {
    pub fn new(address: &Address, token: &str) -> Self {
        let (viewer, ids, approved, versions) = Default::default();
        Self {
            client: Client::new(format!("{}/api/v4", address.site), Some(("Bearer", token.into()))),
            project: format!("/projects/{}", encoded(&address.project)),
            viewer,
            ids,
            approved,
            versions,
        }
    }

    fn path(&self, pull: &Pull, rest: &str) -> String {
        format!("{}/merge_requests/{}/{rest}", self.project, pull.number)
    }

    fn login(&self, user: &User) -> String {
        self.ids.borrow_mut().insert(user.username.clone(), user.id);
        user.username.clone()
    }

    /// The latest version with the pull request's tip. Only the pull request being written to may
    /// ask, since the list is kept.
    fn version(&self, pull: &Pull) -> Result<&Version> {
        if self.versions.get().is_none() {
            let versions = self.client.get(&self.path(pull, "versions"))?;
            self.versions.get_or_init(|| versions);
        }
        let mut versions = self.versions.get().into_iter().flatten();
        versions
            .find(|it| it.head_commit_sha == pull.tip)
            .context("GitLab has no diff of this push yet")
    }

    fn add(
        &self,
        pull: &Pull,
        Notes { id, individual_note, mut notes }: Notes,
        into: &mut Conversation,
    ) {
        for note in notes.iter().filter(|it| it.system && it.body == "approved this merge request")
        {
            self.approved.borrow_mut().insert(self.login(&note.author), note.created_at);
        }
        // Internal notes are hidden from some who can read the ledger.
        notes.retain(|note| !note.system && !note.internal);
        let Some(first) = notes.first() else { return };
        let position = position(&first.position);
        // A reply turns any note into a discussion, our summary too.
        let is_general = position.is_none()
            && (individual_note
                || Marker::read(&first.body).is_some()
                || !commands_in(&first.body).is_empty());
        let comment = |note: &Note| Comment {
            id: if is_general { CommentId::General(note.id) } else { CommentId::Line(note.id) },
            author: self.login(&note.author),
            is_app: false,
            body: note.body.clone(),
            url: format!("{}#note_{}", pull.url, note.id),
            at: note.created_at,
            may_be_altered: false,
            marker: None,
        };
        if is_general {
            return into.general.extend(notes.iter().map(comment));
        }
        into.discussions.push(Discussion {
            id,
            position,
            first: comment(first),
            replies: notes[1..].iter().map(comment).collect(),
            is_resolved: first.resolved == Some(true),
            resolved_by: first.resolved_by.as_ref().map(|it| self.login(it)),
            severity: None,
        });
    }
}

fn position(position: &Value) -> Option<Position> {
    let line = |value: &Value| u32::try_from(value.as_u64()?).ok();
    let first = line(&position["line_range"]["start"]["new_line"]);
    Some(Position {
        path: position["new_path"].as_str()?.into(),
        lines: line(&position["new_line"]).map(|last| (first.unwrap_or(last).min(last), last)),
        commit: position["head_sha"].as_str().and_then(|id| id.parse().ok()),
        code: None,
    })
}

impl Forge for Gitlab {
    fn kind(&self) -> ForgeKind {
        ForgeKind::Gitlab
    }

    fn pull(&self, number: u64) -> Result<Pull> {
        let request: MergeRequest =
            self.client.get(&format!("{}/merge_requests/{number}", self.project))?;
        Ok(Pull {
            number: request.iid,
            url: request.web_url,
            author: self.login(&request.author),
            branch: request.source_branch,
            base: request.target_branch,
            tip: request.sha,
            is_from_fork: request.source_project_id != request.target_project_id,
        })
    }

    fn pulls_from(&self, _: &str, branch: &str) -> Result<Vec<u64>> {
        let path = format!(
            "{}/merge_requests?state=opened&source_branch={}",
            self.project,
            encoded(branch)
        );
        Ok(self
            .client
            .list::<Value>(&path, "per_page")?
            .iter()
            .filter_map(|it| it["iid"].as_u64())
            .collect())
    }

    fn pull_that_merged(&self, commit: CommitId) -> Result<Option<u64>> {
        let path = format!("{}/repository/commits/{commit}/merge_requests", self.project);
        let requests: Vec<Value> = self.client.list(&path, "per_page")?;
        Ok(requests.iter().find(|it| it["state"] == "merged").and_then(|it| it["iid"].as_u64()))
    }

    fn conversation(&self, pull: &Pull) -> Result<Conversation> {
        if self.viewer.get().is_none() {
            let viewer = self.login(&self.client.get("/user")?);
            self.viewer.get_or_init(|| viewer);
        }
        let mut read =
            Conversation { viewer: self.viewer.get().cloned(), ..Conversation::default() };
        for notes in self.client.list(&self.path(pull, "discussions"), "per_page")? {
            self.add(pull, notes, &mut read);
        }
        read.discussions.sort_by_key(|it| it.first.id);
        read.general.sort_by_key(|it| it.id);
        Ok(read)
    }

    /// An approval names no commit, so it counts only if it came after the latest push.
    fn approvals(&self, pull: &Pull, _: &Conversation) -> Result<Vec<PullApproval>> {
        let state: Value = self.client.get(&self.path(pull, "approvals"))?;
        let pushed = self.version(pull)?.created_at;
        let approval = |approval: &Value| {
            let login = self.login(&User::deserialize(&approval["user"]).ok()?);
            let named = approval["approved_at"].as_str().and_then(|it| it.parse().ok());
            let at = named.or_else(|| self.approved.borrow().get(&login).copied())?;
            (at >= pushed?).then(|| PullApproval { is_bot: is_bots_login(&login), login, at })
        };
        Ok(state["approved_by"].as_array().into_iter().flatten().filter_map(approval).collect())
    }

    fn may_write(&self, login: &str) -> Result<bool> {
        let Some(id) = self.ids.borrow().get(login).copied() else { return Ok(false) };
        let member =
            if_found(self.client.get::<Value>(&format!("{}/members/all/{id}", self.project)))?;
        Ok(member.and_then(|it| it["access_level"].as_u64()) >= Some(DEVELOPER))
    }

    fn comment_on_lines(&self, pull: &Pull, comments: &[LineComment]) -> Result<()> {
        let version = self.version(pull)?;
        comments.iter().try_for_each(|comment| {
            let mut position = json!({
                "position_type": "text",
                "base_sha": version.base_commit_sha,
                "start_sha": version.start_commit_sha,
                "head_sha": version.head_commit_sha,
                "old_path": comment.old_path,
                "new_path": comment.path,
                "new_line": comment.line,
            });
            if let Some(line) = comment.old_line {
                position["old_line"] = json!(line);
            }
            let body = json!({"body": comment.body, "position": position});
            self.client.write(Method::POST, &self.path(pull, "discussions"), Some(body))
        })
    }

    fn comment(&self, pull: &Pull, body: &str) -> Result<()> {
        self.client.write(Method::POST, &self.path(pull, "notes"), Some(json!({"body": body})))
    }

    fn reply(&self, pull: &Pull, discussion: &Discussion, body: &str) -> Result<()> {
        let path = self.path(pull, &format!("discussions/{}/notes", encoded(&discussion.id)));
        self.client.write(Method::POST, &path, Some(json!({"body": body})))
    }

    fn edit(&self, pull: &Pull, comment: CommentId, body: &str) -> Result<()> {
        let path = self.path(pull, &format!("notes/{}", comment.number()));
        self.client.write(Method::PUT, &path, Some(json!({"body": body})))
    }

    fn delete(&self, pull: &Pull, comment: CommentId) -> Result<()> {
        let path = self.path(pull, &format!("notes/{}", comment.number()));
        if_found(self.client.write(Method::DELETE, &path, None)).map(drop)
    }

    fn set_resolved(&self, pull: &Pull, discussion: &Discussion, is_resolved: bool) -> Result<()> {
        let path = self
            .path(pull, &format!("discussions/{}?resolved={is_resolved}", encoded(&discussion.id)));
        self.client.write(Method::PUT, &path, Some(json!({"resolved": is_resolved})))
    }
}
