//! A pull request and what has been said on it, in one form for every forge.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;

use super::Marker;
use crate::model::{CommitId, RepoPath, Severity, words};

words! {
    ForgeKind, "a forge" {
        Github = "github",
        Gitlab = "gitlab",
        Gitea = "gitea",
    }
}

impl ForgeKind {
    /// What the ledger calls a pull request.
    pub fn change_name(self, number: u64) -> String {
        match self {
            Self::Github | Self::Gitea => format!("pull/{number}"),
            Self::Gitlab => format!("merge-requests/{number}"),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Pull {
    pub number: u64,
    pub url: String,
    pub author: String,
    /// The branch that it comes from, and the one that it goes into.
    pub branch: String,
    pub base: String,
    pub tip: CommitId,
    pub is_from_fork: bool,
}

/// Each list of comments may count its ids by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CommentId {
    Line(u64),
    General(u64),
    Review(u64),
}

impl CommentId {
    pub fn number(self) -> u64 {
        let (Self::Line(number) | Self::General(number) | Self::Review(number)) = self;
        number
    }

    /// Names one of several findings or commands in a comment. The first has the comment's own name.
    pub fn part(self, position: usize) -> String {
        if position == 0 { self.to_string() } else { format!("{self}.{position}") }
    }

    /// Whether `part` made this name from this id.
    pub fn has_part(self, name: &str) -> bool {
        name.split('.').next() == Some(&self.to_string())
    }
}

impl fmt::Display for CommentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line-{number}"),
            Self::General(number) => write!(f, "general-{number}"),
            Self::Review(number) => write!(f, "review-{number}"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: CommentId,
    pub author: String,
    /// Whether the forge itself says that the author is a program.
    pub is_app: bool,
    pub body: String,
    pub url: String,
    pub at: Timestamp,
    /// Whether somebody other than its author may have edited it.
    pub may_be_altered: bool,
    /// Set once the comment is known to be one of ours.
    pub marker: Option<Marker>,
}

/// Where a discussion was started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub path: RepoPath,
    /// The first and the last. `None` for a whole file, or for lines that the change removed.
    pub lines: Option<(u32, u32)>,
    /// The commit that the lines count in.
    pub commit: Option<CommitId>,
    /// The text of the last line.
    pub code: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Discussion {
    /// The forge's own. Discussions that it shows as one have the same.
    pub id: String,
    pub position: Option<Position>,
    pub first: Comment,
    pub replies: Vec<Comment>,
    pub is_resolved: bool,
    pub resolved_by: Option<String>,
    /// What the forge knows of it beside its text.
    pub severity: Option<Severity>,
}

#[derive(Clone, Debug)]
pub struct Review {
    pub comment: Comment,
    pub commit: Option<CommitId>,
    pub stance: Stance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    Approves,
    RequestsChanges,
    Comments,
    Dismissed,
}

/// Each list has the oldest first.
#[derive(Clone, Debug, Default)]
pub struct Conversation {
    /// The login that the token stands for, if the forge tells.
    pub viewer: Option<String>,
    pub discussions: Vec<Discussion>,
    /// The comments on the pull request as a whole.
    pub general: Vec<Comment>,
    pub reviews: Vec<Review>,
}

impl Conversation {
    /// Every comment, with the discussion that it is in.
    pub fn comments(&self) -> impl Iterator<Item = (&Comment, Option<&Discussion>)> {
        let discussed = self.discussions.iter().flat_map(|discussion| {
            [&discussion.first]
                .into_iter()
                .chain(&discussion.replies)
                .map(move |it| (it, Some(discussion)))
        });
        let others = self.general.iter().chain(self.reviews.iter().map(|it| &it.comment));
        discussed.chain(others.map(|it| (it, None)))
    }

    pub fn comments_mut(&mut self) -> impl Iterator<Item = &mut Comment> {
        let discussions = self.discussions.iter_mut();
        let discussed =
            discussions.flat_map(|it| [&mut it.first].into_iter().chain(&mut it.replies));
        discussed.chain(&mut self.general).chain(self.reviews.iter_mut().map(|it| &mut it.comment))
    }

    pub fn is_viewers(&self, comment: &Comment) -> bool {
        self.viewer.as_ref().is_some_and(|viewer| is_same_login(viewer, &comment.author))
    }
}

/// A bot's login comes with or without `[bot]`.
pub fn plain_login(login: &str) -> &str {
    login.strip_suffix("[bot]").unwrap_or(login)
}

pub fn is_same_login(a: &str, b: &str) -> bool {
    plain_login(a).eq_ignore_ascii_case(plain_login(b))
}

/// A comment to put on lines of the pull request's tip.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LineComment {
    pub path: RepoPath,
    /// The file's name at the base.
    pub old_path: RepoPath,
    pub line: u32,
    /// Further down than `line` only for a suggestion that spans lines.
    pub end_line: u32,
    /// Where `line` was at the base. `None` if the change added it.
    pub old_line: Option<u32>,
    pub body: String,
}
