//! A type for each kind of id, so that one cannot pass for another.

use std::fmt;
use std::str::FromStr;

use sha2::{Digest, Sha256};
use smol_str::{SmolStr, ToSmolStr};

use super::{Malformed, serialize_as_text};

/// How many hex digits of an id people are shown.
pub const SHORT_ID: usize = 8;
/// As in git, a shorter prefix names nothing.
pub const SHORTEST_PREFIX: usize = 4;

macro_rules! hash_id {
    ($(#[$meta:meta])* $name:ident, $bytes:literal) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub [u8; $bytes]);

        impl $name {
            /// The SHA-256 of `parts`, each preceded by its length, cut to this id's size.
            pub fn of<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> Self {
                let mut hasher = Sha256::new();
                for part in parts {
                    hasher.update((part.as_ref().len() as u64).to_be_bytes());
                    hasher.update(part);
                }
                let digest = hasher.finalize();
                Self(std::array::from_fn(|index| digest[index]))
            }

            pub fn short(&self) -> String {
                format!("{self:.SHORT_ID$}")
            }
        }

        impl AsRef<[u8]> for $name {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut digits = [0; $bytes * 2];
                f.pad(faster_hex::hex_encode(&self.0, &mut digits).map_err(|_| fmt::Error)?)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.short())
            }
        }

        impl FromStr for $name {
            type Err = Malformed;

            fn from_str(text: &str) -> Result<Self, Malformed> {
                let bytes = faster_hex::hex_decode_array(text.as_bytes());
                bytes.map(Self).map_err(|_| Malformed::new(text, format!("{} hex digits", $bytes * 2)))
            }
        }

        serialize_as_text!($name);
    };
}

hash_id! {
    /// Names a record by its canonical bytes.
    RecordId, 32
}
hash_id! {
    /// Names a run by its request and a nonce.
    RunId, 16
}
hash_id! {
    /// Names a thread by its first finding.
    ThreadId, 8
}
hash_id! {
    /// Is equal for work that need not be done twice: a policy, a snapshot, a diff or a patch.
    Key, 32
}
hash_id! {
    /// Tells whether a piece of redacted code, or a reviewer's set-up, is still the same.
    ShortHash, 8
}
hash_id! {
    /// The random part of the id of a finding that was added by hand.
    AdditionId, 6
}

impl RecordId {
    /// The plain SHA-256 of a record, as `sha256sum` prints it.
    pub fn of_record(canonical: &[u8]) -> Self {
        Self(Sha256::digest(canonical).into())
    }
}

macro_rules! git_id {
    ($name:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub gix::ObjectId);

        impl $name {
            pub fn short(&self) -> String {
                self.0.to_hex_with_len(7).to_string()
            }
        }

        impl AsRef<[u8]> for $name {
            fn as_ref(&self) -> &[u8] {
                self.0.as_bytes()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = Malformed;

            fn from_str(text: &str) -> Result<Self, Malformed> {
                let id = gix::ObjectId::from_hex(text.as_bytes());
                id.map(Self).map_err(|_| Malformed::new(text, "a full git object id"))
            }
        }

        serialize_as_text!($name);
    };
}

git_id!(CommitId);
git_id!(TreeId);
git_id!(BlobId);

/// Names a finding within its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FindingId {
    /// `F3`: the third in the report.
    Reported(u32),
    /// `A` and twelve hex digits: added by hand, so that two clones cannot pick the same id.
    Added(AdditionId),
}

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reported(ordinal) => write!(f, "F{ordinal}"),
            Self::Added(id) => write!(f, "A{id}"),
        }
    }
}

impl FromStr for FindingId {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let id = match text.split_at_checked(1) {
            Some(("F" | "f", ordinal)) => ordinal.parse().ok().map(Self::Reported),
            Some(("A" | "a", digits)) => digits.parse().ok().map(Self::Added),
            _ => None,
        };
        id.ok_or_else(|| Malformed::new(text, "a finding id such as F3"))
    }
}

serialize_as_text!(FindingId);

/// A finding's full address, `RUN/F3`.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
pub struct FindingRef {
    pub finding: FindingId,
    pub run: RunId,
}

impl FindingRef {
    /// The id of the thread that starts with this finding.
    pub fn thread_id(&self) -> ThreadId {
        ThreadId::of([self.run.as_ref(), self.finding.to_smolstr().as_bytes()])
    }

    pub fn short(&self) -> String {
        format!("{}/{}", self.run.short(), self.finding)
    }
}

impl fmt::Display for FindingRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.run, self.finding)
    }
}

/// A reviewer's name: lower case, and safe in a file name, a shell word and a terminal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ReviewerName(SmolStr);

impl ReviewerName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ReviewerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl FromStr for ReviewerName {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let starts_well = text.starts_with(|c: char| c.is_ascii_alphanumeric());
        if starts_well && text.len() <= 64 && text.chars().all(allowed) {
            Ok(Self(text.to_ascii_lowercase().into()))
        } else {
            let expected = "a reviewer's name: use up to 64 letters, digits, '.', '_' or '-'";
            Err(Malformed::new(text, expected))
        }
    }
}

serialize_as_text!(ReviewerName);
