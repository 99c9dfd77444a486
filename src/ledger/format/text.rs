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

/// What stands where free text was withheld or purged. It is part of the format: a release with
/// other words would take this for text that has yet to be purged.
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

    /// Takes out the text that `purged` names.
    pub fn scrub(&mut self, purged: &Purge) {
        if let Abridgement::Text(texts) = &mut self.copy {
            for (position, claim) in (0..).zip(&mut texts.claims) {
                claim.take_if(|_| purged.covers(TextRef(self.of, position)));
            }
        } else if purged.records.contains(&self.of) {
            self.copy.leave_out_words();
        }
    }

    /// A purge of the text in it that holds `needle`.
    pub fn holding(mut self, needle: &str) -> Purge {
        let mut purge = Purge::default();
        if let Abridgement::Text(texts) = &self.copy {
            let claims = (0..).zip(&texts.claims);
            let holders = claims.filter(|(_, it)| it.as_ref().is_some_and(|it| holds(it, needle)));
            purge.claims.extend(holders.map(|(position, _)| TextRef(self.of, position)));
        } else if self.copy.words().iter().any(|words| words.contains(needle)) {
            purge.records.insert(self.of);
        }
        purge
    }
}

impl Abridgement {
    pub fn leave_out_words(&mut self) {
        self.words().into_iter().for_each(|words| *words = LEFT_OUT.into());
    }

    /// Its free text, other than claims.
    fn words(&mut self) -> Vec<&mut String> {
        match self {
            Self::Correction(correction) => vec![&mut correction.reason],
            Self::Decision(decision) => vec![&mut decision.reason],
            Self::Run(run) => {
                let ending = match &mut run.ending {
                    Ending::Failed { cause } => Some(cause),
                    Ending::Cancelled { note, .. } => note.as_mut(),
                    Ending::Completed { .. } | Ending::Lost | Ending::Skipped { .. } => None,
                };
                run.coverage.gaps.iter_mut().map(|gap| &mut gap.why).chain(ending).collect()
            }
            Self::Text(_) => Vec::new(),
        }
    }
}

fn holds(claim: &Claim, needle: &str) -> bool {
    let Claim {
        body,
        comment: _,
        edits,
        excerpt,
        fingerprint: _,
        quote,
        rule,
        scope,
        suppressed,
        title,
    } = claim;
    let optional = [quote, rule, scope, suppressed].into_iter().flatten();
    let edited = edits.iter().flat_map(|edit| [&edit.old, &edit.new]);
    let mut words =
        optional.chain([body, title]).chain(edited).chain(excerpt.iter().map(|it| &it.lines));
    words.any(|words| words.contains(needle))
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

    /// Whether it takes any text out of this record.
    pub fn touches(&self, record: RecordId) -> bool {
        let mut claims = self.claims.range(TextRef(record, 0)..=TextRef(record, u32::MAX));
        self.records.contains(&record) || claims.next().is_some()
    }

    /// Every record that it takes text out of, or drops.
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
