//! How a commit's tree names a record: `ID.KIND.HINT`.

use gix::ObjectId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::model::{BlobId, RecordId, ShortHash, words};

words! {
    Kind, "a kind of record" {
        Abridged = "abridged",
        EntryPage = "account",
        Correction = "correction",
        Decision = "decision",
        ResolvedNode = "drawer",
        Fix = "fix",
        Judgment = "judgment",
        ThreadChunk = "leaf",
        Purge = "purge",
        Rename = "rename",
        Run = "run",
        OpenIndex = "shelf",
        Text = "text",
    }
}

impl Kind {
    /// Whether records of this kind are reached only from others, so that indexing need not check them.
    pub fn is_part(self) -> bool {
        use Kind::*;
        matches!(self, EntryPage | Correction | ResolvedNode | ThreadChunk | OpenIndex | Text)
    }
}

/// A record as a tree lists it. Only reading the blob shows whether it is what it claims to be.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Listing {
    pub id: RecordId,
    /// `KIND.HINT`, or `None` for a stray file, which is not named like a record.
    pub suffix: Option<SmolStr>,
    pub blob: ObjectId,
}

/// A listing without its hint: what tells it from any other, a false one with its id included.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Identity {
    pub blob: BlobId,
    pub id: RecordId,
    #[schemars(with = "String")]
    pub kind: SmolStr,
}

impl Listing {
    /// Git looks for deltas between objects whose names end alike. So the name ends in a hash of
    /// the `series` that successive versions of this record share.
    pub fn new(id: RecordId, kind: Kind, series: &str, blob: ObjectId) -> Self {
        let hint = ShortHash::of([kind.as_str(), series]);
        Self { id, suffix: Some(smol_str::format_smolstr!("{kind}.{hint:.12}")), blob }
    }

    pub fn parse(name: &str, blob: ObjectId) -> Self {
        let is_word = |word: &str| {
            let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
            (1..=32).contains(&word.len()) && word.bytes().all(allowed)
        };
        let named = name.split_once('.').and_then(|(id, suffix)| {
            let (kind, hint) = suffix.split_once('.')?;
            let id = id.parse().ok().filter(|_| is_word(kind) && is_word(hint))?;
            Some(Self { id, suffix: Some(suffix.into()), blob })
        });
        named.unwrap_or_else(|| Self::stray(blob))
    }

    /// It gets an id too, so that it can be reported and purged like a record.
    pub fn stray(blob: ObjectId) -> Self {
        Self { id: RecordId::of([blob.as_bytes()]), suffix: None, blob }
    }

    pub fn name(&self) -> String {
        format!("{}.{}", self.id, self.suffix.as_deref().unwrap_or_default())
    }

    pub fn is_stray(&self) -> bool {
        self.suffix.is_none()
    }

    /// `None` for a stray file, or a kind that a later version added.
    pub fn kind(&self) -> Option<Kind> {
        let word = self.kind_word();
        Kind::ALL.iter().copied().find(|kind| kind.as_str() == word)
    }

    pub fn identity(&self) -> Identity {
        Identity { blob: BlobId(self.blob), id: self.id, kind: self.kind_word().into() }
    }

    fn kind_word(&self) -> &str {
        self.suffix.as_ref().and_then(|it| it.split('.').next()).unwrap_or_default()
    }
}
