//! A thread's history in words, and the commands that fit its state.

use itertools::Itertools;

use super::moment;
use crate::model::{Decision, ListedEvent, ListedThread, RelationKind, State};

impl RelationKind {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Carried => "still open",
            Self::Recurred => "came back",
            _ => self.as_str(),
        }
    }
}

impl Decision {
    /// `false-positive`, `duplicate of 5993fdaa/F2`, `deferred until 2027-03-01`.
    pub fn in_words(&self) -> String {
        let of = self.duplicate_of.map(|it| format!("of {}", it.short()));
        let until = self.until.map(|it| format!("until {}", moment(it)));
        [self.decision.to_string()].into_iter().chain(of).chain(until).join(" ")
    }
}

/// What one may want to do with a thread as it stands, each with its command.
pub fn next_commands(thread: &ListedThread, history: &[ListedEvent]) -> Vec<(String, String)> {
    let findings = thread.addresses().map(|it| it.short()).join(" ");
    let decide = |label: &str, words: &str| {
        (label.to_owned(), format!("git review decide {findings} {words} -m \"why\""))
    };
    if let Some(proposal) = thread.proposal() {
        let of = proposal.duplicate_of.map(|it| format!("--of {}", it.short()));
        let until = proposal.until.map(|it| format!("--until {it:.0}"));
        let words = [proposal.decision.to_string()].into_iter().chain(of).chain(until).join(" ");
        return vec![decide("To agree with the agent", &words), decide("To refuse", "confirmed")];
    }
    let wrong = decide("Fix it and commit, or if it is wrong", "false-positive");
    match thread.state {
        State::Open => vec![wrong],
        State::Uncertain if thread.rivals.is_empty() => {
            vec![decide("If it is fixed", "fixed"), decide("If it is wrong", "false-positive")]
        }
        State::Uncertain => {
            let candidates = history.iter().rev().find_map(|it| it.entry.candidates.as_ref());
            let link = candidates.into_iter().flatten().map(|it| {
                let (own, other) = (thread.address().short(), it.finding.short());
                (
                    format!("If it is the same as {other}"),
                    format!("git review link {other} {own} -m \"why\""),
                )
            });
            link.chain([wrong]).collect()
        }
        State::Contested => {
            vec![decide("To keep it open", "confirmed"), decide("To dismiss it", "false-positive")]
        }
        State::Dismissed | State::Deferred | State::Resolved => {
            vec![decide("To bring it back", "reopened")]
        }
        // The next run would only suppress it again.
        State::Suppressed => Vec::new(),
    }
}
