//! The stored form of every record. Nothing here reads or writes a repository.
//!
//! A record's bytes must have sorted keys. The bulky types declare their fields in that order, and
//! the rest are sorted as they are written.

mod account;
mod envelope;
mod leaf;
mod name;
mod shelf;
mod table;
mod text;

pub use account::{Account, Notable};
pub use envelope::{
    Body, Encoded, Salt, check_header, decode, encode, later, recognise, schema, validate,
};
pub use leaf::{Leaf, stored_at};
pub use name::{Identity, Kind, Listing};
pub use shelf::{Closed, Drawer, Live, Shelf, Slot};
pub use text::{Abridged, Abridgement, Purge, Texts};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Judgment, RecordId, is_default};

/// A judgment, and where its entries and threads are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Filed {
    pub about: Judgment,
    pub accounts: Vec<RecordId>,
    /// The resolved threads.
    #[serde(default, skip_serializing_if = "is_default")]
    pub closed: Closed,
    /// All other threads.
    pub live: Live,
}
