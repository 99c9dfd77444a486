//! A claim that is stored apart from what refers to it, so that it can be shared or withheld.

use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Claim, RecordId};

/// Where a claim is stored: a text record, and a position in it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct TextRef(pub RecordId, pub u32);

/// A stored claim is read when it is first asked for, so threads that are only counted cost no text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Text {
    Fresh(Arc<Claim>),
    /// A record, and the claim's position in it.
    Stored(Arc<TextRecord>, u32),
}

/// A record's claims by position. Those that this clone cannot read are `None` or past the end.
pub type StoredClaims = Vec<Option<Arc<Claim>>>;

/// A text record, which all texts in it share. Two are equal if their ids are.
pub struct TextRecord {
    pub id: RecordId,
    claims: OnceLock<StoredClaims>,
    read: Box<dyn Fn() -> StoredClaims + Send + Sync>,
}

static UNREAD: LazyLock<Claim> =
    LazyLock::new(|| Claim { title: "(the text is not in this clone)".into(), ..Claim::default() });

impl Text {
    pub fn claim(&self) -> &Claim {
        self.readable().unwrap_or(&UNREAD)
    }

    /// Whether it was withheld from this clone, purged or damaged.
    pub fn is_unread(&self) -> bool {
        self.readable().is_none()
    }

    /// `None` until it has been stored.
    pub fn stored_at(&self) -> Option<TextRef> {
        match self {
            Self::Fresh(_) => None,
            Self::Stored(record, position) => Some(TextRef(record.id, *position)),
        }
    }

    fn readable(&self) -> Option<&Claim> {
        match self {
            Self::Fresh(claim) => Some(claim),
            Self::Stored(record, position) => {
                record.claims.get_or_init(&record.read).get(*position as usize)?.as_deref()
            }
        }
    }
}

impl From<Claim> for Text {
    fn from(claim: Claim) -> Self {
        Self::Fresh(Arc::new(claim))
    }
}

impl TextRecord {
    pub fn new(id: RecordId, read: impl Fn() -> StoredClaims + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { id, claims: OnceLock::new(), read: Box::new(read) })
    }

    /// A record that this clone lacks.
    pub fn withheld(id: RecordId) -> Arc<Self> {
        Self::new(id, Vec::new)
    }

    pub fn is_loaded(&self) -> bool {
        self.claims.get().is_some()
    }

    /// Takes the claims from one who has read many records at once.
    pub fn preload(&self, claims: StoredClaims) {
        self.claims.get_or_init(|| claims);
    }
}

impl PartialEq for TextRecord {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for TextRecord {}

impl fmt::Debug for TextRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)
    }
}
