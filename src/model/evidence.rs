//! The stored grounds for a judgment's entries.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{RecordId, RepoPath, Severity, ShortHash, ThreadId, words};

/// One reason. It holds no free text or code: those go in a claim, which can be withheld or purged.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[rustfmt::skip]
pub enum Evidence {
    // Why two sightings are one thread, or are not. Scores run from 0 to 1000.
    SameCode,
    SameClaim,
    SimilarCode { score: u16 },
    SimilarText { score: u16 },
    SameFingerprint,
    NamedByReviewer,
    Moved,
    FoundByExcerpt,
    SameDefect { thread: ThreadId },
    NoPartner,
    RivalPartners,
    WeakPartner,
    SeverityKept { reported: Severity },

    // Why a thread that was not reported stays.
    NotCovered,
    CoverageGap,
    Silent,
    SetupChanged,
    ConfigurationChanged { path: RepoPath },
    RuleVanished,
    CodeNotFound,
    CodeReturned,
    DoubtfulPredecessor, // Only release 0.1 writes this.
    Unsettled,
    VerdictPresent,
    VerdictUnsure,
    VerdictRejected { flaw: VerdictFlaw },
    SuppressionComment { line: u32 },
    Filtered,

    // What resolves a thread.
    CodeDeleted,
    NoLongerReported,
    VerdictFixed { code: Option<ShortHash>, line: u32, path: RepoPath },
    Decision { decision: RecordId },
    CodeHashes { after: Option<ShortHash>, before: Option<ShortHash> },

    // What a judge said at a second look.
    Judged { judge: super::ReviewerName, verdict: super::JudgeVerdict },

    // What contests a dismissal.
    CodeChanged,
    RedactedLineChanged,
    SeverityRose { from: Severity, to: Severity },
    NewEvidence,

    // What people did.
    AddedByHand,
    Linked { thread: ThreadId },
    Unlinked { thread: ThreadId },

    // A kind that a later release added. It must not make the record unreadable here.
    #[serde(untagged)] Later { kind: String },
}

words! {
    /// Why a verdict `fixed` resolved nothing.
    VerdictFlaw, "a flaw" {
        NoQuote = "no-quote",
        NotInCode = "not-in-code",
        OnlyComment = "only-comment",
        Unchanged = "unchanged",
        Unrelated = "unrelated",
    }
}
