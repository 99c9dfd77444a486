//! GitHub. Only GraphQL knows whether a thread is resolved, and only it can resolve one.

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use super::http::{Client, Effect, PAGE_LIMIT, encoded, if_found};
use super::{Account, Address, Forge, ForgeError, NOBODY, RestComment, RestPull, commented_code};
use crate::forge::{
    Comment, CommentId, Conversation, Discussion, ForgeKind, LineComment, Marker, Position, Pull,
    Review, Stance, is_same_login,
};
use crate::model::{CommitId, Severity};

const THREADS: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  viewer { login }
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes {
        id isResolved resolvedBy { login } path diffSide originalLine originalStartLine
        comments(first: 100) { COMMENTS }
      }
    }
  } }
}";
const MORE_COMMENTS: &str = "query($id: ID!, $after: String) {
  node(id: $id) { ... on PullRequestReviewThread { comments(first: 100, after: $after) { COMMENTS } } }
}";
const COMMENTS: &str = "pageInfo { hasNextPage endCursor } nodes {
  fullDatabaseId body url createdAt diffHunk author { __typename login } editor { login }
  originalCommit { oid } pullRequestReview { state } copilotCodeReviewSeverity
}";
/// Older enterprise servers do not know this field.
const COPILOT_FIELD: &str = "copilotCodeReviewSeverity";

pub struct Github {
    client: Client,
    /// The paths of this repository and of GraphQL.
    repo: String,
    graphql: &'static str,
    owner: String,
    name: String,
    knows_copilot: Cell<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    page_info: PageInfo,
    nodes: Vec<Option<T>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReviewThread {
    id: String,
    is_resolved: bool,
    resolved_by: Option<Account>,
    path: String,
    diff_side: String,
    original_line: Option<u32>,
    original_start_line: Option<u32>,
    comments: Page<ThreadComment>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ThreadComment {
    full_database_id: Value,
    body: String,
    url: String,
    created_at: Timestamp,
    diff_hunk: String,
    author: Option<Account>,
    editor: Option<Account>,
    #[serde(default)]
    original_commit: Value,
    #[serde(default)]
    pull_request_review: Value,
    copilot_code_review_severity: Option<String>,
}

#[derive(Deserialize)]
struct RestReview {
    #[serde(flatten)]
    comment: RestComment,
    state: String,
    commit_id: Option<String>,
}

impl Github {
    pub fn new(address: &Address, token: &str) -> Result<Self> {
        let (_, owner, name) = address.parts()?;
        let (root, rest, graphql) = match address.known_kind() {
            Some(ForgeKind::Github) => (format!("https://api.{}", address.host), "", "/graphql"),
            _ => (address.site.clone(), "/api/v3", "/api/graphql"),
        };
        Ok(Self {
            client: Client::new(root, Some(("Bearer", token.into())))
                .pausing(Duration::from_secs(1)),
            repo: format!("{rest}/repos/{}/{}", encoded(owner), encoded(name)),
            graphql,
            owner: owner.into(),
            name: name.into(),
            knows_copilot: Cell::new(true),
        })
    }

    fn query(&self, query: &str, variables: &Value) -> Result<Value> {
        let left_out = if self.knows_copilot.get() { "" } else { COPILOT_FIELD };
        let text = query.replace("COMMENTS", &COMMENTS.replacen(left_out, "", 1));
        let request = json!({"query": text, "variables": variables});
        let reply = self.client.graphql(self.graphql, request, Effect::Read);
        match reply.as_ref().err().and_then(ForgeError::of) {
            Some(ForgeError::Rejected(why))
                if why.contains(COPILOT_FIELD) && self.knows_copilot.replace(false) =>
            {
                self.query(query, variables)
            }
            _ => reply,
        }
    }

    fn read_threads(&self, pull: &Pull, into: &mut Conversation) -> Result<()> {
        let mut variables = json!({"owner": self.owner, "name": self.name, "number": pull.number});
        for _ in 0..PAGE_LIMIT {
            let data = self.query(THREADS, &variables)?;
            into.viewer = data["viewer"]["login"].as_str().map(String::from);
            let page = Page::<ReviewThread>::deserialize(
                &data["repository"]["pullRequest"]["reviewThreads"],
            )
            .context("cannot understand GitHub's review threads")?;
            for thread in page.nodes.into_iter().flatten() {
                into.discussions.extend(self.discussion(thread)?);
            }
            if !page.page_info.has_next_page {
                return Ok(());
            }
            variables["after"] = json!(page.page_info.end_cursor);
        }
        bail!("the pull request has more than {PAGE_LIMIT} pages of threads")
    }

    fn all_comments(
        &self,
        thread: &str,
        mut page: Page<ThreadComment>,
    ) -> Result<Vec<ThreadComment>> {
        let mut comments = Vec::new();
        for _ in 0..PAGE_LIMIT {
            comments.extend(page.nodes.into_iter().flatten());
            if !page.page_info.has_next_page {
                return Ok(comments);
            }
            let data = self
                .query(MORE_COMMENTS, &json!({"id": thread, "after": page.page_info.end_cursor}))?;
            page = Page::deserialize(&data["node"]["comments"])
                .context("cannot understand GitHub's comments")?;
        }
        bail!("a thread has more than {PAGE_LIMIT} pages of comments")
    }

    fn discussion(&self, thread: ReviewThread) -> Result<Option<Discussion>> {
        let mut comments = self.all_comments(&thread.id, thread.comments)?;
        // The viewer's own drafts are in the list too.
        comments.retain(|it| it.pull_request_review["state"] != "PENDING");
        let Some((first, replies)) = comments.split_first() else { return Ok(None) };
        let last_line = thread.original_line.filter(|_| thread.diff_side == "RIGHT");
        let position = Position {
            path: thread.path.as_str().into(),
            lines: last_line
                .map(|last| (thread.original_start_line.unwrap_or(last).min(last), last)),
            commit: first.original_commit["oid"].as_str().and_then(|id| id.parse().ok()),
            code: last_line.and_then(|_| commented_code(&first.diff_hunk)),
        };
        let is_demand = first.pull_request_review["state"] == "CHANGES_REQUESTED";
        let by_copilot = first.copilot_code_review_severity.as_ref().and_then(|it| it.parse().ok());
        Ok(Some(Discussion {
            id: thread.id,
            position: Some(position),
            first: first.to_comment()?,
            replies: replies.iter().map(ThreadComment::to_comment).collect::<Result<_>>()?,
            is_resolved: thread.is_resolved,
            resolved_by: thread.resolved_by.map(|it| it.login),
            severity: by_copilot.or(is_demand.then_some(Severity::High)),
        }))
    }

    fn comment_path(&self, comment: CommentId) -> String {
        let list = if matches!(comment, CommentId::Line(_)) { "pulls" } else { "issues" };
        format!("{}/{list}/comments/{}", self.repo, comment.number())
    }

    fn post(&self, path: &str, body: Value) -> Result<()> {
        self.client.write(Method::POST, &format!("{}/{path}", self.repo), Some(body))
    }
}

impl ThreadComment {
    fn to_comment(&self) -> Result<Comment> {
        let id = &self.full_database_id;
        let id =
            id.as_u64().or_else(|| id.as_str()?.parse().ok()).context("a comment has no id")?;
        let author = self.author.as_ref().map_or(NOBODY, |it| &it.login);
        Ok(Comment {
            id: CommentId::Line(id),
            author: author.into(),
            is_app: self.author.as_ref().is_some_and(Account::is_app),
            body: self.body.clone(),
            url: self.url.clone(),
            at: self.created_at,
            may_be_altered: self
                .editor
                .as_ref()
                .is_some_and(|it| !is_same_login(&it.login, author)),
            marker: None,
        })
    }
}

impl Forge for Github {
    fn kind(&self) -> ForgeKind {
        ForgeKind::Github
    }

    fn pull(&self, number: u64) -> Result<Pull> {
        self.client.get::<RestPull>(&format!("{}/pulls/{number}", self.repo))?.into_pull()
    }

    fn pulls_from(&self, owner: &str, branch: &str) -> Result<Vec<u64>> {
        let path = format!(
            "{}/pulls?state=open&head={}",
            self.repo,
            encoded(&format!("{owner}:{branch}"))
        );
        let pulls = self.client.list::<RestPull>(&path, "per_page")?.into_iter();
        Ok(pulls.filter(|it| it.head.name == branch).map(|it| it.number).collect())
    }

    fn pull_that_merged(&self, commit: CommitId) -> Result<Option<u64>> {
        let pulls: Vec<Value> =
            self.client.list(&format!("{}/commits/{commit}/pulls", self.repo), "per_page")?;
        Ok(pulls.iter().find(|it| it["merged_at"].is_string()).and_then(|it| it["number"].as_u64()))
    }

    fn conversation(&self, pull: &Pull) -> Result<Conversation> {
        let (repo, number, mut read) = (&self.repo, pull.number, Conversation::default());
        self.read_threads(pull, &mut read)?;
        read.discussions.sort_by_key(|it| it.first.id);
        let general: Vec<RestComment> =
            self.client.list(&format!("{repo}/issues/{number}/comments"), "per_page")?;
        read.general = general.into_iter().map(|it| it.into_comment(CommentId::General)).collect();
        for review in
            self.client.list::<RestReview>(&format!("{repo}/pulls/{number}/reviews"), "per_page")?
        {
            let stance = match review.state.as_str() {
                "PENDING" => continue,
                "APPROVED" => Stance::Approves,
                "CHANGES_REQUESTED" => Stance::RequestsChanges,
                "DISMISSED" => Stance::Dismissed,
                _ => Stance::Comments,
            };
            let commit = review.commit_id.and_then(|id| id.parse().ok());
            read.reviews.push(Review {
                comment: review.comment.into_comment(CommentId::Review),
                commit,
                stance,
            });
        }
        Ok(read)
    }

    fn may_write(&self, login: &str) -> Result<bool> {
        let path = format!("{}/collaborators/{}/permission", self.repo, encoded(login));
        let found = if_found(self.client.get::<Value>(&path))?.unwrap_or_default();
        Ok(matches!(found["permission"].as_str(), Some("admin" | "maintain" | "write")))
    }

    fn comment_on_lines(&self, pull: &Pull, comments: &[LineComment]) -> Result<()> {
        let placed = |it: &LineComment| {
            let mut placed =
                json!({"path": it.path, "line": it.end_line, "side": "RIGHT", "body": it.body});
            if it.line < it.end_line {
                (placed["start_line"], placed["start_side"]) = (json!(it.line), json!("RIGHT"));
            }
            placed
        };
        let body = Marker::Review.above(&format!("Findings at {}.", pull.tip.short()));
        let comments: Vec<_> = comments.iter().map(placed).collect();
        let review =
            json!({"commit_id": pull.tip, "event": "COMMENT", "body": body, "comments": comments});
        self.post(&format!("pulls/{}/reviews", pull.number), review)
    }

    fn comment(&self, pull: &Pull, body: &str) -> Result<()> {
        self.post(&format!("issues/{}/comments", pull.number), json!({"body": body}))
    }

    fn reply(&self, pull: &Pull, discussion: &Discussion, body: &str) -> Result<()> {
        let path =
            format!("pulls/{}/comments/{}/replies", pull.number, discussion.first.id.number());
        self.post(&path, json!({"body": body}))
    }

    fn edit(&self, _: &Pull, comment: CommentId, body: &str) -> Result<()> {
        self.client.write(Method::PATCH, &self.comment_path(comment), Some(json!({"body": body})))
    }

    fn delete(&self, _: &Pull, comment: CommentId) -> Result<()> {
        if_found(self.client.write(Method::DELETE, &self.comment_path(comment), None)).map(drop)
    }

    fn set_resolved(&self, _: &Pull, discussion: &Discussion, is_resolved: bool) -> Result<()> {
        let name = if is_resolved { "resolveReviewThread" } else { "unresolveReviewThread" };
        let query = format!(
            "mutation($id: ID!) {{ {name}(input: {{threadId: $id}}) {{ thread {{ id }} }} }}"
        );
        let request = json!({"query": query, "variables": {"id": discussion.id}});
        self.client.graphql(self.graphql, request, Effect::Write).map(drop)
    }
}
