//! The hidden first line of each of our comments. It is the only record of what we have said, so a
//! job needs no memory of earlier ones.

use serde::{Deserialize, Serialize};

use crate::model::{ShortHash, ThreadId, is_default};

const OPENING: &str = "<!-- git-review ";
const CLOSING: &str = " -->";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "kebab-case")]
pub enum Marker {
    Finding {
        defect: Identity,
        /// Where a forge cannot resolve, the comment itself is edited to tell.
        #[serde(default, skip_serializing_if = "is_default")]
        is_closed: bool,
    },
    Reply(Reply),
    Summary {
        /// The defects that it lists, and that have no comment of their own.
        #[serde(default, skip_serializing_if = "is_default")]
        defects: Vec<Identity>,
        /// The `spot` of each defect that the forge would not take a comment on.
        #[serde(default, skip_serializing_if = "is_default")]
        refused: Vec<ShortHash>,
    },
    /// The body of a review that carries findings.
    Review,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    /// The first comment of its discussion.
    #[serde(skip_serializing_if = "is_default")]
    pub under: Option<String>,
    /// The command or comment that it answers.
    #[serde(skip_serializing_if = "is_default")]
    pub answers: Option<String>,
    /// Whether it says that the defect is off the list, or that it is back.
    #[serde(skip_serializing_if = "is_default")]
    pub closes: Option<bool>,
    /// Whether it turns down the command that it answers.
    #[serde(skip_serializing_if = "is_default")]
    pub refuses: bool,
}

/// How a defect is known again. A job that may not publish has new thread ids each time, so there
/// are hashes of its content too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The first is the one that the comment shows.
    pub threads: Vec<ThreadId>,
    /// For each thread: its reviewer, its rule or title, and its line of code.
    pub claims: Vec<ShortHash>,
    /// Its file, reviewer and title.
    pub wording: ShortHash,
    /// Its file and its line of code.
    pub code: ShortHash,
    /// The commit, line and column where it was first told.
    pub spot: ShortHash,
    /// Whether only linters reported it, so that their silence means it has gone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_linted: bool,
}

impl Marker {
    /// Only a first line counts, so a comment that quotes one of ours has none.
    pub fn read(body: &str) -> Option<Self> {
        let line = body.lines().next()?.trim_end();
        serde_json::from_str(line.strip_prefix(OPENING)?.strip_suffix(CLOSING)?).ok()
    }

    pub fn above(&self, text: &str) -> String {
        format!("{OPENING}{}{CLOSING}\n\n{}", serde_json::json!(self), text.trim())
    }

    /// What stands below the marker of one of our comments.
    pub fn text_of(body: &str) -> &str {
        body.split_once('\n').map_or("", |(_, text)| text.trim())
    }
}
