//! What every record has in common: `{"body":…,"kind":…,"version":1}`, named by its SHA-256.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::table::Sorted;
use super::{
    Abridged, Abridgement, EntryPage, JudgmentRecord, Kind, Listing, OpenIndex, Purge,
    ResolvedNode, Texts, ThreadChunk,
};
use crate::model::{Correction, Decision, FixLoop, RecordId, Rename, Run, Snapshot};
use crate::repo::storage::Objects;
use crate::text::hinted;

const VERSION: u64 = 1;
/// The version sorts last, so a record of this version need not be parsed twice.
const ENDING: &[u8] = br#","version":1}"#;

pub trait Body: Serialize + DeserializeOwned + JsonSchema + Clone + Send + Sync + 'static {
    const KIND: Kind;
    /// Whether the type writes its keys in sorted order by itself.
    const IS_SORTED: bool;

    /// The stand-in for a record of this kind that an abridged copy holds.
    fn from_abridgement(_: Abridgement) -> Option<Self> {
        None
    }
}

macro_rules! bodies {
    ($($body:ty: $kind:ident, sorted: $sorted:literal $(, $copy:ident)?;)+) => {
        $(impl Body for $body {
            const KIND: Kind = Kind::$kind;
            const IS_SORTED: bool = $sorted;
            $(
                fn from_abridgement(copy: Abridgement) -> Option<Self> {
                    if let Abridgement::$copy(body) = copy { Some(*body) } else { None }
                }
            )?
        })+

        /// Checks that the bytes are the record that `listing` promises.
        pub fn validate(listing: &Listing, bytes: &[u8]) -> Result<()> {
            match listing.kind() {
                $(Some(Kind::$kind) => decode::<$body>(listing.id, bytes).map(drop),)+
                None if listing.is_stray() => bail!("it is a file that is not named like a record"),
                None if later(listing, bytes).is_some_and(|later| later.optional) => Ok(()),
                None => {
                    check_header(listing.id, bytes)?;
                    bail!("it is of a kind that this version of git review does not know")
                }
            }
        }

        /// The JSON Schema of a record.
        pub fn schema() -> Schema {
            let mut generator = SchemaGenerator::default();
            let kinds = [$((Kind::$kind, generator.subschema_for::<$body>())),+];
            let kinds = kinds.map(|(kind, body)| {
                json_schema!({"properties": {"kind": {"const": kind}, "body": body}})
            });
            json_schema!({
                "$schema": "https://json-schema.org/draft/2020-12/schema",
                "title": "A record in the ledger of git review",
                "type": "object",
                "required": ["body", "kind", "version"],
                "properties": {"salt": {"type": "string"}, "version": {"const": VERSION}},
                "oneOf": kinds,
                "$defs": generator.definitions(),
            })
        }
    };
}

bodies! {
    Abridged: Abridged, sorted: false;
    EntryPage: EntryPage, sorted: true;
    Correction: Correction, sorted: false, Correction;
    Decision: Decision, sorted: false, Decision;
    ResolvedNode: ResolvedNode, sorted: false;
    FixLoop: Fix, sorted: false;
    JudgmentRecord: Judgment, sorted: false;
    ThreadChunk: ThreadChunk, sorted: true;
    Purge: Purge, sorted: false;
    Rename: Rename, sorted: false;
    Run: Run, sorted: false, Run;
    OpenIndex: OpenIndex, sorted: true;
    Texts: Text, sorted: true, Text;
}

/// Random digits in a record with free text, which keep its id from confirming a guess at that
/// text once it is withheld or purged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Salt(String);

impl Salt {
    pub fn random() -> Result<Self> {
        let mut bytes = [0; 12];
        getrandom::fill(&mut bytes)?;
        Ok(Self(faster_hex::hex_string(&bytes)))
    }
}

#[derive(Clone, Debug)]
pub struct Encoded {
    pub listing: Listing,
    pub bytes: Arc<Vec<u8>>,
}

#[derive(Serialize)]
struct Envelope<'a, T> {
    body: T,
    kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    salt: Option<&'a Salt>,
    version: u64,
}

pub fn encode<T: Body>(
    body: &T,
    salt: Option<&Salt>,
    series: &str,
    hash: gix::hash::Kind,
) -> Result<Encoded> {
    let record = Envelope { body, kind: T::KIND, salt, version: VERSION };
    let mut bytes = match T::IS_SORTED {
        true => serde_json::to_vec(&record)?,
        false => serde_json::to_vec(&Sorted(&record))?,
    };
    bytes.shrink_to_fit();
    if bytes.len() as u64 > Objects::SIZE_LIMIT {
        let limit = Objects::SIZE_LIMIT >> 20;
        let message = format!("the {} is too large to store: the limit is {limit} MiB", T::KIND);
        return Err(hinted(message, "shorten its text, or review fewer files at a time"));
    }
    let blob = gix::objs::compute_hash(hash, gix::objs::Kind::Blob, &bytes)?;
    let listing = Listing::new(RecordId::of_record(&bytes), T::KIND, series, blob);
    Ok(Encoded { listing, bytes: bytes.into() })
}

pub fn decode<T: Body>(id: RecordId, bytes: &[u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct Incoming<T> {
        body: T,
        kind: Kind,
    }
    check_header(id, bytes)?;
    let record: Incoming<T> = serde_json::from_str(str::from_utf8(bytes)?)
        .map_err(|error| anyhow!("it is not a well-formed {}: {error}", T::KIND))?;
    ensure!(record.kind == T::KIND, "it is a {}, and should be a {}", record.kind, T::KIND);
    Ok(record.body)
}

pub fn check_header(id: RecordId, bytes: &[u8]) -> Result<()> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    ensure!(RecordId::of_record(bytes) == id, "its content does not match its id");
    if bytes.ends_with(ENDING) {
        return Ok(());
    }
    match serde_json::from_slice(bytes) {
        Ok(Versioned { version }) if version > VERSION => {
            bail!("it has format version {version}, which needs a newer git review")
        }
        _ => bail!("it is not a record in canonical form"),
    }
}

/// All that this version may assume about a record of a later one.
#[derive(Deserialize)]
pub struct Later {
    version: u64,
    /// Whether a record of an unknown kind hides nothing, so that a gate may pass without it.
    #[serde(default)]
    optional: bool,
    /// If it is there, the record is published only to a remote that has this snapshot.
    pub snapshot: Option<Snapshot>,
}

/// `Some` for an undamaged record of a later version, or of a kind that a later version added.
pub fn later(listing: &Listing, bytes: &[u8]) -> Option<Later> {
    if listing.kind().is_some() && bytes.ends_with(ENDING)
        || RecordId::of_record(bytes) != listing.id
    {
        return None;
    }
    let later: Later = serde_json::from_slice(bytes).ok()?;
    (later.version > VERSION || listing.kind().is_none()).then_some(later)
}

/// The record that a blob is, when no tree says so any more.
pub fn recognise(bytes: Vec<u8>, blob: gix::ObjectId) -> Option<Encoded> {
    #[derive(Deserialize)]
    struct OfKind {
        kind: Kind,
    }
    let header: OfKind = serde_json::from_slice(&bytes).ok()?;
    let listing = Listing::new(RecordId::of_record(&bytes), header.kind, "", blob);
    validate(&listing, &bytes).ok().map(|()| Encoded { listing, bytes: bytes.into() })
}
