//! One interface to GitHub, GitLab and Gitea or Forgejo.

mod address;
mod gitea;
mod github;
mod gitlab;
mod http;

use anyhow::Result;

pub use address::{Address, has_token_variable};
pub use http::{ForgeError, if_found};

use super::{CommentId, Conversation, Discussion, ForgeKind, LineComment, Pull};
use crate::model::CommitId;

pub trait Forge {
    fn kind(&self) -> ForgeKind;
    fn pull(&self, number: u64) -> Result<Pull>;
    /// The open pull requests from a branch. `owner` has the repository that the branch is in.
    fn pulls_from(&self, owner: &str, branch: &str) -> Result<Vec<u64>>;
    /// The pull request whose merge brought a commit.
    fn pull_that_merged(&self, commit: CommitId) -> Result<Option<u64>>;
    fn conversation(&self, pull: &Pull) -> Result<Conversation>;
    /// Who approves the pull request's present tip, and since when.
    fn approvals(&self, pull: &Pull, read: &Conversation) -> Result<Vec<PullApproval>> {
        Ok(super::waiving::approvals_among(&read.reviews, pull.tip))
    }
    fn may_write(&self, login: &str) -> Result<bool>;

    /// No more than `ForgeKind::comments_per_call`. The forge takes all of them or none.
    fn comment_on_lines(&self, pull: &Pull, comments: &[LineComment]) -> Result<()>;
    fn comment(&self, pull: &Pull, body: &str) -> Result<()>;
    fn reply(&self, pull: &Pull, discussion: &Discussion, body: &str) -> Result<()>;
    fn edit(&self, pull: &Pull, comment: CommentId, body: &str) -> Result<()>;
    fn delete(&self, pull: &Pull, comment: CommentId) -> Result<()>;
    fn set_resolved(&self, pull: &Pull, discussion: &Discussion, is_resolved: bool) -> Result<()>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullApproval {
    pub login: String,
    pub is_bot: bool,
    pub at: jiff::Timestamp,
}

impl ForgeKind {
    pub fn comments_per_call(self) -> usize {
        match self {
            Self::Github | Self::Gitea => 30,
            Self::Gitlab => 1,
        }
    }

    pub fn can_resolve(self) -> bool {
        self != Self::Gitea
    }
}

pub fn connect(kind: ForgeKind, address: &Address) -> Result<Box<dyn Forge>> {
    let token = address.token(kind)?;
    Ok(match kind {
        ForgeKind::Github => Box::new(github::Github::new(address, &token)?),
        ForgeKind::Gitlab => Box::new(gitlab::Gitlab::new(address, &token)),
        ForgeKind::Gitea => Box::new(gitea::Gitea::new(address, &token)?),
    })
}

/// An account as GitHub's and Gitea's REST interfaces give it.
#[derive(Clone, serde::Deserialize)]
struct Account {
    login: String,
    id: Option<i64>,
    #[serde(rename = "type", alias = "__typename")]
    kind: Option<String>,
}

/// A comment or a review, as both give it.
#[derive(serde::Deserialize)]
struct RestComment {
    id: u64,
    user: Option<Account>,
    body: Option<String>,
    html_url: Option<String>,
    created_at: Option<jiff::Timestamp>,
    submitted_at: Option<jiff::Timestamp>,
    updated_at: Option<jiff::Timestamp>,
}

/// What the forges call an account that has been deleted.
const NOBODY: &str = "ghost";

impl Account {
    /// Gitea gives its runner's account the id -2.
    fn is_app(&self) -> bool {
        self.kind.as_deref() == Some("Bot") || self.id == Some(-2)
    }
}

impl RestComment {
    fn into_comment(self, list: fn(u64) -> CommentId) -> super::Comment {
        let id = list(self.id);
        super::Comment {
            id,
            is_app: self.user.as_ref().is_some_and(Account::is_app),
            author: self.user.map_or(NOBODY.into(), |it| it.login),
            body: self.body.unwrap_or_default(),
            url: self.html_url.unwrap_or_default(),
            at: self.submitted_at.or(self.created_at).unwrap_or_default(),
            // The API does not say who edited a comment. Only in a general comment does a later
            // `updated_at` show an edit: in the other kinds, a push moves it too.
            may_be_altered: matches!(id, CommentId::General(_))
                && self.updated_at > self.created_at,
            marker: None,
        }
    }
}

#[derive(serde::Deserialize)]
struct RestPull {
    number: u64,
    html_url: String,
    user: Option<Account>,
    head: RestBranch,
    base: RestBranch,
}

#[derive(serde::Deserialize)]
struct RestBranch {
    #[serde(rename = "ref")]
    name: String,
    sha: String,
    #[serde(default)]
    repo: serde_json::Value,
}

impl RestPull {
    fn into_pull(self) -> Result<Pull> {
        Ok(Pull {
            number: self.number,
            is_from_fork: self.head.repo["id"] != self.base.repo["id"],
            url: self.html_url,
            author: self.user.map_or(NOBODY.into(), |it| it.login),
            branch: self.head.name,
            base: self.base.name,
            tip: self.head.sha.parse()?,
        })
    }
}

/// The commented line, which is the last of the hunk that comes with a comment.
fn commented_code(hunk: &str) -> Option<String> {
    let line = hunk.lines().rfind(|line| !line.starts_with('\\'))?;
    line.strip_prefix(['+', ' ']).filter(|code| !code.trim().is_empty()).map(String::from)
}
