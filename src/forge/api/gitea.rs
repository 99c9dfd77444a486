//! Gitea and Forgejo. They have no threads: the comments on one line are shown together.

use std::cell::{Cell, OnceCell};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use super::http::{Client, encoded, if_found};
use super::{Account, Address, Forge, ForgeError, RestComment, RestPull, commented_code};
use crate::forge::{
    Comment, CommentId, Conversation, Discussion, ForgeKind, LineComment, Marker, Position, Pull,
    Review, Stance, commands_in, is_bot, is_same_login,
};
use crate::model::{CommitId, Severity};
use crate::text::hinted;

pub struct Gitea {
    client: Client,
    repo: String,
    viewer: OnceCell<Option<String>>,
    /// Whether the viewer has begun a review by hand. Any review of ours would publish it.
    has_draft: Cell<bool>,
}

#[derive(Deserialize)]
struct RestReview {
    #[serde(flatten)]
    comment: RestComment,
    state: String,
    commit_id: String,
    dismissed: bool,
    comments_count: u32,
}

#[derive(Deserialize)]
struct ReviewComment {
    #[serde(flatten)]
    comment: RestComment,
    resolver: Option<Account>,
    path: String,
    diff_hunk: String,
    /// The line after the change, and the line before it. One of them is 0.
    position: i64,
    original_position: i64,
}

impl Gitea {
    pub fn new(address: &Address, token: &str) -> Result<Self> {
        let (_, owner, name) = address.parts()?;
        Ok(Self {
            client: Client::new(address.gitea_root()?, Some(("token", token.into()))),
            repo: format!("/repos/{}/{}", encoded(owner), encoded(name)),
            viewer: OnceCell::new(),
            has_draft: Cell::new(false),
        })
    }

    /// A token without the scope `read:user` may not ask whose it is.
    fn viewer(&self) -> Result<Option<String>> {
        if self.viewer.get().is_none() {
            let viewer = match self.client.get::<Account>("/user") {
                Err(error) if matches!(ForgeError::of(&error), Some(ForgeError::Forbidden(_))) => {
                    None
                }
                account => Some(account?.login),
            };
            self.viewer.get_or_init(|| viewer);
        }
        Ok(self.viewer.get().cloned().flatten())
    }

    fn review(&self, pull: &Pull, commit: CommitId, comments: Vec<Value>) -> Result<()> {
        if self.has_draft.get() {
            bail!(
                "this token's user has a pending review, which a comment on a line would publish"
            );
        }
        let review =
            json!({"commit_id": commit, "event": "COMMENT", "body": "", "comments": comments});
        self.client.write(
            Method::POST,
            &format!("{}/pulls/{}/reviews", self.repo, pull.number),
            Some(review),
        )
    }

    /// Only an administrator may ask for another user's rights. Anybody may list the assignees, who
    /// are those with write access, and the members of teams that can only read.
    fn is_assignable_writer(&self, login: &str) -> Result<bool> {
        let assignees: Vec<Account> = self.client.get(&format!("{}/assignees", self.repo))?;
        if !assignees.iter().any(|it| is_same_login(&it.login, login)) {
            return Ok(false);
        }
        let teams = match self.client.get::<Vec<Value>>(&format!("{}/teams", self.repo)) {
            // The repository is a user's, and so has no teams.
            Err(error) if ForgeError::of(&error) == Some(&ForgeError::NotOffered) => Vec::new(),
            teams => teams?,
        };
        let writes = |team: &Value| {
            let rights = [&team["permission"], &team["units_map"]["repo.code"]];
            rights.iter().any(|it| matches!(it.as_str(), Some("write" | "admin" | "owner")))
        };
        if teams.iter().all(writes) {
            return Ok(true);
        }
        let message = format!(
            "only an administrator of the repository may ask whether {login} has write access"
        );
        Err(hinted(message, "use the token of one"))
    }

    fn comment_path(&self, comment: CommentId) -> String {
        format!("{}/issues/comments/{}", self.repo, comment.number())
    }
}

/// A comment on a line, as a discussion of its own, with the review that it is in.
fn alone(read: ReviewComment, review: &Review) -> (Discussion, CommentId) {
    let line = u32::try_from(read.position).ok().filter(|&line| line > 0);
    let discussion = Discussion {
        id: format!("{}:{}:{}", read.position, read.original_position, read.path),
        position: Some(Position {
            path: read.path.as_str().into(),
            lines: line.map(|line| (line, line)),
            commit: review.commit,
            code: line.and_then(|_| commented_code(&read.diff_hunk)),
        }),
        first: read.comment.into_comment(CommentId::Line),
        replies: Vec::new(),
        is_resolved: read.resolver.is_some(),
        resolved_by: read.resolver.map(|it| it.login),
        severity: (review.stance == Stance::RequestsChanges).then_some(Severity::High),
    };
    (discussion, review.comment.id)
}

/// Tells replies from new remarks among the comments on one line.
fn into_discussions(mut comments: Vec<(Discussion, CommentId)>, author: &str) -> Vec<Discussion> {
    comments.sort_by_key(|(it, _)| it.first.id);
    let mut found: Vec<(Discussion, CommentId)> = Vec::new();
    for (new, review) in comments {
        let (comment, marker): (&Comment, _) = (&new.first, Marker::read(&new.first.body));
        let is_parent = |(earlier, its_review): &(Discussion, CommentId)| {
            let is_by_starter = is_same_login(&earlier.first.author, &comment.author);
            // The web page files a reply under the review that it answers.
            let is_filed_under =
                *its_review == review && (!is_by_starter || earlier.first.at < comment.at);
            let goes_on = is_same_login(author, &comment.author)
                || is_by_starter && !earlier.replies.is_empty();
            earlier.id == new.id
                && match &marker {
                    Some(Marker::Reply(reply)) => reply.under == Some(earlier.first.id.to_string()),
                    Some(_) => false,
                    None => {
                        is_filed_under
                            || goes_on && !is_bot(comment)
                            || !commands_in(&comment.body).is_empty()
                    }
                }
        };
        match found.iter().rposition(is_parent) {
            Some(at) => found[at].0.replies.push(new.first),
            None => found.push((new, review)),
        }
    }
    found.into_iter().map(|(discussion, _)| discussion).collect()
}

impl Forge for Gitea {
    fn kind(&self) -> ForgeKind {
        ForgeKind::Gitea
    }

    fn pull(&self, number: u64) -> Result<Pull> {
        self.client.get::<RestPull>(&format!("{}/pulls/{number}", self.repo))?.into_pull()
    }

    fn pulls_from(&self, _: &str, branch: &str) -> Result<Vec<u64>> {
        let pulls =
            self.client.list::<RestPull>(&format!("{}/pulls?state=open", self.repo), "limit")?;
        Ok(pulls.into_iter().filter(|it| it.head.name == branch).map(|it| it.number).collect())
    }

    fn pull_that_merged(&self, commit: CommitId) -> Result<Option<u64>> {
        let pull =
            if_found(self.client.get::<Value>(&format!("{}/commits/{commit}/pull", self.repo)))?;
        Ok(pull.and_then(|it| it["number"].as_u64()))
    }

    fn conversation(&self, pull: &Pull) -> Result<Conversation> {
        let mut read = Conversation { viewer: self.viewer()?, ..Conversation::default() };
        // This list has no pages.
        let general: Vec<RestComment> =
            self.client.get(&format!("{}/issues/{}/comments", self.repo, pull.number))?;
        read.general = general.into_iter().map(|it| it.into_comment(CommentId::General)).collect();
        let (path, mut on_lines) =
            (format!("{}/pulls/{}/reviews", self.repo, pull.number), Vec::new());
        self.has_draft.set(false);
        for listed in self.client.list::<RestReview>(&path, "limit")? {
            let comments = || {
                self.client
                    .get::<Vec<ReviewComment>>(&format!("{path}/{}/comments", listed.comment.id))
            };
            let comments = if listed.comments_count > 0 { if_found(comments())? } else { None };
            let comments = comments.unwrap_or_default();
            let stance = match listed.state.as_str() {
                "APPROVED" | "REQUEST_CHANGES" if listed.dismissed => Stance::Dismissed,
                "APPROVED" => Stance::Approves,
                "REQUEST_CHANGES" => Stance::RequestsChanges,
                _ => Stance::Comments,
            };
            let comment = listed.comment.into_comment(CommentId::Review);
            let review = Review { comment, commit: listed.commit_id.parse().ok(), stance };
            if listed.state == "PENDING" {
                let is_by_hand = |it: &ReviewComment| {
                    it.comment.body.as_deref().and_then(Marker::read).is_none()
                };
                let is_viewers = read.viewer.is_none() || read.is_viewers(&review.comment);
                self.has_draft
                    .update(|known| known || is_viewers && comments.iter().any(is_by_hand));
                continue;
            }
            on_lines.extend(comments.into_iter().map(|it| alone(it, &review)));
            read.reviews.push(review);
        }
        read.discussions = into_discussions(on_lines, &pull.author);
        Ok(read)
    }

    fn may_write(&self, login: &str) -> Result<bool> {
        let path = format!("{}/collaborators/{}/permission", self.repo, encoded(login));
        match if_found(self.client.get::<Value>(&path)) {
            Err(error) if matches!(ForgeError::of(&error), Some(ForgeError::Forbidden(_))) => {
                self.is_assignable_writer(login)
            }
            found => Ok(matches!(
                found?.unwrap_or_default()["permission"].as_str(),
                Some("owner" | "admin" | "write")
            )),
        }
    }

    fn comment_on_lines(&self, pull: &Pull, comments: &[LineComment]) -> Result<()> {
        let placed =
            |it: &LineComment| json!({"path": it.path, "new_position": it.line, "body": it.body});
        self.review(pull, pull.tip, comments.iter().map(placed).collect())
    }

    fn comment(&self, pull: &Pull, body: &str) -> Result<()> {
        let path = format!("{}/issues/{}/comments", self.repo, pull.number);
        self.client.write(Method::POST, &path, Some(json!({"body": body})))
    }

    fn reply(&self, pull: &Pull, discussion: &Discussion, body: &str) -> Result<()> {
        let position = discussion.position.as_ref().context("the discussion is on no line")?;
        let mut lines = discussion.id.split(':').map(|it| it.parse::<i64>().unwrap_or(0));
        let (new, old) = (lines.next(), lines.next());
        let comment =
            json!({"path": position.path, "new_position": new, "old_position": old, "body": body});
        self.review(pull, position.commit.unwrap_or(pull.tip), vec![comment])
    }

    fn edit(&self, _: &Pull, comment: CommentId, body: &str) -> Result<()> {
        self.client.write(Method::PATCH, &self.comment_path(comment), Some(json!({"body": body})))
    }

    fn delete(&self, _: &Pull, comment: CommentId) -> Result<()> {
        if_found(self.client.write(Method::DELETE, &self.comment_path(comment), None)).map(drop)
    }

    fn set_resolved(&self, _: &Pull, _: &Discussion, _: bool) -> Result<()> {
        Err(ForgeError::NotOffered.into())
    }
}
