//! What is wrong with a record, a commit or a ref.

use std::fmt;

use gix::ObjectId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::RecordId;
use crate::text::{Hinted, printable};

/// What a problem is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Culprit {
    /// A record or a commit.
    Id(ObjectId),
    /// A ref, or a part of the ledger such as "the index".
    Name(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// The id of a record or commit, or the name of a ref.
    #[schemars(with = "String")]
    pub record: Culprit,
    pub why: String,
    /// Whether it may hide a finding or a decision, so that no gate can pass.
    pub blocks: bool,
}

impl Problem {
    pub(super) fn new(record: impl Into<Culprit>, why: impl fmt::Display) -> Self {
        // A parser's complaint quotes its input, which may be of any length.
        let why: String = format!("{why:#}").chars().take(200).collect();
        Self { record: record.into(), why: printable(&why).into_owned(), blocks: true }
    }

    pub(super) fn misnamed(name: &str) -> Self {
        let why = "it does not point at the commit that it is named after";
        Self { blocks: false, ..Self::new(name.to_owned(), why) }
    }

    pub(super) fn into_error(self) -> anyhow::Error {
        anyhow::Error::new(self).context(Hinted {
            message: "the ledger is damaged".into(),
            hint: "`git review doctor` names the damage and what can be done about it".into(),
        })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} cannot be read: {}", self.record, self.why)
    }
}

impl std::error::Error for Problem {}

impl From<ObjectId> for Culprit {
    fn from(id: ObjectId) -> Self {
        Self::Id(id)
    }
}

impl From<RecordId> for Culprit {
    fn from(id: RecordId) -> Self {
        Self::Id(ObjectId::Sha256(id.0))
    }
}

impl From<String> for Culprit {
    fn from(text: String) -> Self {
        text.parse().map_or(Self::Name(text), Self::Id)
    }
}

impl From<Culprit> for String {
    fn from(culprit: Culprit) -> Self {
        culprit.to_string()
    }
}

impl fmt::Display for Culprit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => id.fmt(f),
            Self::Name(name) => printable(name).fmt(f),
        }
    }
}
