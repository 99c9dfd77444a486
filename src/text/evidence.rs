//! Evidence in words.

use crate::rules::decisions::Grounds;
use std::fmt;

use super::printable;
use crate::model::{Evidence, ShortHash, VerdictFlaw};

/// A few words for people.
impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hash = |mark: &Option<ShortHash>| mark.map_or("none".into(), |mark| mark.short());
        match self {
            Self::SameCode => f.write_str("same code"),
            Self::SameClaim => f.write_str("same words"),
            Self::SimilarCode { score } => write!(f, "code {}% alike", score / 10),
            Self::SimilarText { score } => write!(f, "reworded, {}% match", score / 10),
            Self::SameFingerprint => f.write_str("same fingerprint from the tool"),
            Self::NamedByReviewer => f.write_str("the reviewer named this thread"),
            Self::Moved => f.write_str("moved"),
            Self::FoundByExcerpt => f.write_str("found by its stored excerpt"),
            Self::SameDefect { thread } => write!(f, "same defect as {}", thread.short()),
            Self::NoPartner => f.write_str("nothing like it before"),
            Self::RivalPartners => f.write_str("it resembles several findings"),
            Self::WeakPartner => {
                f.write_str("similar to another finding, but not clearly the same")
            }
            Self::SeverityKept { reported } => {
                write!(f, "now called {reported}, but its code is unchanged")
            }
            Self::NotCovered => f.write_str("its file was not reviewed"),
            Self::CoverageGap => f.write_str("the review was incomplete"),
            Self::Silent => f.write_str("not mentioned, and its code is unchanged"),
            Self::SetupChanged => {
                f.write_str("gone, but the reviewer's version or settings changed")
            }
            Self::ConfigurationChanged { path } => write!(f, "gone, but {path} changed"),
            Self::RuleVanished => {
                f.write_str("gone with no change that explains it; its rule may be off")
            }
            Self::CodeNotFound => f.write_str("its code could not be followed"),
            Self::CodeReturned => f.write_str("the old code is back"),
            Self::DoubtfulPredecessor => {
                f.write_str("found in what may be an earlier version of this branch")
            }
            Self::Unsettled => f.write_str("no later review has cleared the doubt"),
            Self::VerdictPresent => f.write_str("the reviewer says it is still there"),
            Self::VerdictUnsure => f.write_str("the reviewer is unsure"),
            Self::VerdictRejected { flaw } => {
                write!(f, "the reviewer says fixed, but {}", flaw.explanation())
            }
            Self::SuppressionComment { line } => write!(f, "silenced in the code at line {line}"),
            Self::Filtered => f.write_str("filtered by the reviewer"),
            Self::CodeDeleted => f.write_str("code deleted"),
            Self::NoLongerReported => f.write_str("no longer reported in a reviewed file"),
            Self::VerdictFixed { path, line, .. } => {
                write!(f, "the reviewer says fixed at {path}:{line}")
            }
            Self::Decision { .. } => f.write_str("by a decision"),
            Self::CodeHashes { before, after } => {
                write!(f, "code {} to {}", hash(before), hash(after))
            }
            Self::Judged { judge, verdict } => write!(f, "rechecked by {judge}: {verdict}"),
            Self::CodeChanged => f.write_str("its code changed in more than layout"),
            Self::RedactedLineChanged => f.write_str("its redacted line may have changed"),
            Self::SeverityRose { from, to } => write!(f, "severity rose from {from} to {to}"),
            Self::NewEvidence => f.write_str("the reviewer quotes other code"),
            Self::AddedByHand => f.write_str("added by hand"),
            Self::Linked { thread } => write!(f, "linked by hand to {}", thread.short()),
            Self::Unlinked { thread } => write!(f, "unlinked by hand from {}", thread.short()),
            Self::Later { kind } => f.write_str(&printable(kind)),
        }
    }
}

impl VerdictFlaw {
    fn explanation(self) -> &'static str {
        match self {
            Self::NoQuote => "quotes no code",
            Self::NotInCode => "its quotation is not in the code",
            Self::OnlyComment => "quotes only a comment",
            Self::Unchanged => "quotes code that did not change",
            Self::Unrelated => "quotes an unrelated change",
        }
    }
}

impl fmt::Display for Grounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disagreement => f.write_str("its decisions disagree"),
            Self::SeverityRose { from } => write!(f, "it was decided as {from}, and is now worse"),
            Self::CodeChanged => f.write_str("its code or evidence changed after the decision"),
        }
    }
}
