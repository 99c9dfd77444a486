//! Free text and code, and the records that do without some of it.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    pub fn retain(&mut self, keep: impl Fn(u32) -> bool) {
        let claims = (0..).zip(&mut self.claims);
        claims.filter(|(position, _)| !keep(*position)).for_each(|(_, claim)| *claim = None);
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
    /// These lose all of their free text. One that cannot be read is dropped whole.
    #[serde(skip_serializing_if = "is_default")]
    pub records: BTreeSet<RecordId>,
}

impl Purge {
    pub fn extend(&mut self, other: Self) {
        self.claims.extend(other.claims);
        self.records.extend(other.records);
    }

    /// Every record that it touches.
    pub fn targets(&self) -> BTreeSet<RecordId> {
        self.records.iter().copied().chain(self.claims.iter().map(|claim| claim.0)).collect()
    }
}

/// A record that holds free text.
pub(super) trait Wordy {
    fn scrub(&mut self, id: RecordId, purged: &Purge);
}

impl Wordy for Texts {
    fn scrub(&mut self, id: RecordId, purged: &Purge) {
        let whole = purged.records.contains(&id);
        self.retain(|position| !whole && !purged.claims.contains(&TextRef(id, position)));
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
