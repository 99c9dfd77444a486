//! What is wrong with a record, a commit or a ref.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::{Hinted, printable};

/// It is also the cause of the error for a part of a judgment that cannot be read, where
/// `downcast_ref` finds it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// The id of a record or commit, or the name of a ref.
    pub record: String,
    pub why: String,
    /// Whether it may hide a finding or a decision, so that no gate can pass.
    pub blocks: bool,
}

impl Problem {
    pub(super) fn new(record: impl fmt::Display, why: impl fmt::Display) -> Self {
        // A parser's complaint quotes its input, which may be of any length.
        let why: String = format!("{why:#}").chars().take(200).collect();
        Self { record: record.to_string(), why: printable(&why).into_owned(), blocks: true }
    }

    pub(super) fn misnamed(name: &str) -> Self {
        let why = "it does not point at the commit that it is named after";
        Self { blocks: false, ..Self::new(name, why) }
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
        write!(f, "{} cannot be read: {}", printable(&self.record), self.why)
    }
}

impl std::error::Error for Problem {}
