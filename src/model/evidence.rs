//! The stored grounds for a judgment's entries.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{RecordId, ThreadId};

/// One reason. It holds no free text or code: those go in a claim, which can be withheld or purged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Evidence {
    NoPartner,
    AddedByHand,
    Decision { decision: RecordId },
    Linked { thread: ThreadId },
    Unlinked { thread: ThreadId },
}

/// A few words for people.
impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoPartner => f.write_str("nothing like it before"),
            Self::AddedByHand => f.write_str("added by hand"),
            Self::Decision { decision } => write!(f, "decision {}", decision.short()),
            Self::Linked { thread } => write!(f, "linked by hand to {}", thread.short()),
            Self::Unlinked { thread } => write!(f, "unlinked by hand from {}", thread.short()),
        }
    }
}
