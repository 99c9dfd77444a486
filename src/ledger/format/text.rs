//! Free text and code, and the records that do without some of it.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Identity, Kind, Listing, decode};
use crate::model::{
    Claim, Correction, Decision, Ending, RecordId, Run, Snapshot, TextRef, is_default,
};

/// What stands where free text was withheld or purged.
const LEFT_OUT: &str = "(the text is not in this clone)";

/// Claims that one judgment was the first to need.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Texts {
    /// Whether only entries refer to these claims. They may quote an earlier snapshot.
    #[serde(default, skip_serializing_if = "is_default")]
    pub aside: bool,
    /// A claim is null only in an abridged copy.
    pub claims: Vec<Option<Arc<Claim>>>,
    pub snapshot: Snapshot,
}

impl Texts {
    pub fn claim(&self, position: u32) -> Option<&Arc<Claim>> {
        self.claims.get(position as usize)?.as_ref()
    }

    /// The claims of two copies of one record.
    pub fn union(mut self, other: Self) -> Self {
        for (claim, other) in self.claims.iter_mut().zip(other.claims) {
            *claim = claim.take().or(other);
        }
        self
    }
}

/// Stands in for a record whose text is partly withheld or purged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Abridged {
    pub copy: Abridgement,
    pub of: RecordId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Abridgement {
    Correction(Box<Correction>),
    Decision(Box<Decision>),
    Run(Box<Run>),
    Text(Box<Texts>),
}

impl Abridged {
    /// A record as a copy of itself with nothing left out. `None` if its kind holds no free text.
    pub fn read(listing: &Listing, bytes: &[u8]) -> Result<Option<Self>> {
        let of = listing.id;
        let copy = match listing.kind() {
            Some(Kind::Abridged) => return decode(of, bytes).map(Some),
            Some(Kind::Correction) => Abridgement::Correction(Box::new(decode(of, bytes)?)),
            Some(Kind::Decision) => Abridgement::Decision(Box::new(decode(of, bytes)?)),
            Some(Kind::Run) => Abridgement::Run(Box::new(decode(of, bytes)?)),
            Some(Kind::Text) => Abridgement::Text(Box::new(decode(of, bytes)?)),
            _ => return Ok(None),
        };
        Ok(Some(Self { copy, of }))
    }

    pub fn scrub(&mut self, purged: &Purge) {
        match &mut self.copy {
            Abridgement::Correction(body) => body.scrub(self.of, purged),
            Abridgement::Decision(body) => body.scrub(self.of, purged),
            Abridgement::Run(body) => body.scrub(self.of, purged),
            Abridgement::Text(body) => body.scrub(self.of, purged),
        }
    }
}

/// Names what should never have been stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Purge {
    #[serde(skip_serializing_if = "is_default")]
    pub claims: BTreeSet<TextRef>,
    /// These are dropped whole, since they cannot be read.
    #[serde(skip_serializing_if = "is_default")]
    pub dropped: BTreeSet<Identity>,
    /// These lose all of their free text.
    #[serde(skip_serializing_if = "is_default")]
    pub records: BTreeSet<RecordId>,
}

impl Purge {
    pub fn extend(&mut self, other: Self) {
        self.claims.extend(other.claims);
        self.dropped.extend(other.dropped);
        self.records.extend(other.records);
    }

    pub fn covers(&self, claim: TextRef) -> bool {
        self.records.contains(&claim.0) || self.claims.contains(&claim)
    }

    /// Every record that it touches.
    pub fn targets(&self) -> BTreeSet<RecordId> {
        let (claims, dropped) =
            (self.claims.iter().map(|it| it.0), self.dropped.iter().map(|it| it.id));
        self.records.iter().copied().chain(claims).chain(dropped).collect()
    }
}

impl FromIterator<Self> for Purge {
    fn from_iter<I: IntoIterator<Item = Self>>(purges: I) -> Self {
        let mut all = Self::default();
        purges.into_iter().for_each(|purge| all.extend(purge));
        all
    }
}

/// A record that holds free text.
pub(super) trait Wordy {
    fn scrub(&mut self, id: RecordId, purged: &Purge);
}

impl Wordy for Texts {
    fn scrub(&mut self, id: RecordId, purged: &Purge) {
        for (position, claim) in (0..).zip(&mut self.claims) {
            claim.take_if(|_| purged.covers(TextRef(id, position)));
        }
    }
}

impl Wordy for Decision {
    fn scrub(&mut self, id: RecordId, purged: &Purge) {
        if purged.records.contains(&id) {
            self.reason = LEFT_OUT.into();
        }
    }
}

impl Wordy for Correction {
    fn scrub(&mut self, id: RecordId, purged: &Purge) {
        if purged.records.contains(&id) {
            self.reason = LEFT_OUT.into();
        }
    }
}

impl Wordy for Run {
    fn scrub(&mut self, id: RecordId, purged: &Purge) {
        if !purged.records.contains(&id) {
            return;
        }
        match &mut self.ending {
            Ending::Failed { cause } => *cause = LEFT_OUT.into(),
            Ending::Cancelled { note, .. } => *note = None,
            Ending::Completed { .. } | Ending::Lost | Ending::Skipped { .. } => {}
        }
        self.coverage.gaps.iter_mut().for_each(|gap| gap.why = LEFT_OUT.into());
    }
}
