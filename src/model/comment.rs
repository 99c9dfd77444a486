//! What ties the ledger to a pull request's comments.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ReviewerName, Run, ShortHash, is_default};

/// The tool of a run that holds somebody's comments.
pub const COMMENTS_TOOL: &str = "pull request comments";
/// It keeps a login such as `claude` apart from the reviewer of that name.
const COMMENTER_PREFIX: &str = "pr.";

/// The comment that a finding or a decision was read from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct CommentRef {
    /// A login.
    pub author: String,
    /// Names it within its pull request.
    pub id: String,
    /// Whether its author was neither an app nor somebody with write access.
    #[serde(default, skip_serializing_if = "is_default")]
    pub outsider: bool,
    pub pull: u64,
    pub url: String,
}

/// Whose waivers `ci` counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum WaiveRule {
    #[default]
    Anyone,
    NotAuthor,
    Logins(Vec<String>),
}

impl ReviewerName {
    pub fn of_commenter(login: &str) -> Self {
        let hashed = || format!("{COMMENTER_PREFIX}{}", ShortHash::of([login])).parse();
        let name = format!("{COMMENTER_PREFIX}{login}").parse().or_else(|_| hashed());
        name.expect("hex digits are a name")
    }

    /// A user may give a reviewer such a name too, so the gate also asks `Run::is_of_comments`.
    pub fn is_commenter(&self) -> bool {
        self.as_str().starts_with(COMMENTER_PREFIX)
    }
}

impl<E> Run<E> {
    pub fn is_of_comments(&self) -> bool {
        self.tool.as_ref().is_some_and(|tool| tool.name == COMMENTS_TOOL)
    }
}
