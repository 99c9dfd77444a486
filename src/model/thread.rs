//! One defect over time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Evidence, FindingId, FindingRef, Place, RecordId, RepoPath, Severity, ShortHash, Text,
    ThreadId, is_default, words,
};

/// A thread as one judgment left it. Decisions are kept apart, and weighed when it is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    /// Its first finding, from which its id comes.
    pub first: FindingRef,
    /// The ids of threads that turned out to be this one. They stay valid.
    pub aliases: Vec<ThreadId>,
    /// Its latest finding, to which `text` belongs.
    pub seen: FindingRef,
    pub text: Text,
    /// That of its latest finding. A sampled reviewer lowers it only once the code has changed.
    pub severity: Severity,
    /// Where its code was last found. The blob may be older than the judgment's snapshot.
    pub place: Option<Place>,
    pub standing: Standing,
    /// Found in code that the reviewed change did not touch.
    pub inherited: bool,
    /// Stands for its code. A dismissal stores the value it was made on, and holds while that stays.
    pub code_hash: ShortHash,
    /// The reviewer's version and settings when it last reported this. `None` if no run's silence
    /// can speak for it: it was added by hand, or went missing when the settings changed.
    pub setup: Option<ShortHash>,
    /// How often it has come back. Of two versions, the one with the higher count knows more.
    pub returns: u32,
    /// The entry page that holds its latest notable entry. The ledger sets this.
    pub event: Option<RecordId>,
}

impl Thread {
    pub fn id(&self) -> ThreadId {
        self.first.thread_id()
    }

    /// Its id, then its aliases.
    pub fn ids(&self) -> impl Iterator<Item = ThreadId> {
        std::iter::once(self.id()).chain(self.aliases.iter().copied())
    }

    pub fn is_resolved(&self) -> bool {
        matches!(self.standing, Standing::Resolved(_))
    }

    /// Whether it names a file that was not there.
    pub fn names_missing_file(&self) -> bool {
        self.place.as_ref().is_some_and(|place| place.source == super::Source::Missing)
    }

    /// Whether its latest finding was added by hand, so that no reviewer's silence bears on it.
    pub fn is_by_hand(&self) -> bool {
        matches!(self.seen.finding, FindingId::Added(_))
    }

    /// The decision `fixed` that resolved it.
    pub fn closing_decision(&self) -> Option<RecordId> {
        let Standing::Resolved(how) = &self.standing else { return None };
        if let Evidence::Decision { decision } = how.evidence { Some(decision) } else { None }
    }

    /// The threads that an uncertain one may be.
    pub fn rivals(&self) -> &[ThreadId] {
        match &self.standing {
            Standing::Uncertain { rivals, .. } => rivals,
            Standing::Open | Standing::Suppressed | Standing::Resolved(_) => &[],
        }
    }

    /// Takes some of its rivals away. A thread that loses its last one is open.
    pub fn drop_rivals(&mut self, is_gone: impl Fn(&ThreadId) -> bool) {
        if self.rivals().iter().any(&is_gone) {
            let rivals: Vec<_> = self.rivals().iter().copied().filter(|id| !is_gone(id)).collect();
            self.standing =
                if rivals.is_empty() { Standing::Open } else { Standing::may_be(rivals) };
        }
    }

    pub fn path(&self) -> Option<&RepoPath> {
        self.place.as_ref().map(|place| &place.path)
    }

    pub fn line(&self) -> Option<u32> {
        self.place.as_ref().and_then(Place::line)
    }
}

/// What the evidence says of a thread, before any decision is weighed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Open,
    Uncertain {
        /// The threads that it may be. Empty if it disappeared without enough evidence.
        rivals: Vec<ThreadId>,
        /// Whether a linter now reports one of those in its place. Only that one is listed.
        #[serde(default, skip_serializing_if = "is_default")]
        unreported: bool,
    },
    Suppressed,
    Resolved(Box<Resolution>),
}

impl Standing {
    /// Gone or changed, without enough evidence to resolve it.
    pub const UNCERTAIN: Self = Self::may_be(Vec::new());

    pub const fn may_be(rivals: Vec<ThreadId>) -> Self {
        Self::Uncertain { rivals, unreported: false }
    }

    pub fn is_active(&self) -> bool {
        matches!(self, Self::Open | Self::Uncertain { .. })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Resolution {
    /// The code that took its place, if any did.
    pub after: Option<ShortHash>,
    /// The code that the finding was seen in, if it was anchored.
    pub before: Option<ShortHash>,
    pub evidence: Evidence,
}

words! {
    /// A thread's standing, with its decisions weighed.
    State, "a state" {
        Open = "open",
        Uncertain = "uncertain",
        Contested = "contested",
        Dismissed = "dismissed",
        Deferred = "deferred",
        Suppressed = "suppressed",
        Resolved = "resolved",
    }
}

impl State {
    /// Whether it is on the list of what is wrong.
    pub fn is_active(self) -> bool {
        match self {
            Self::Open | Self::Uncertain | Self::Contested => true,
            Self::Dismissed | Self::Deferred | Self::Suppressed | Self::Resolved => false,
        }
    }
}
