//! Whether a change may pass. Authorship plays no part.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::model::{Severity, ShortHash, State, Thread, words};

words! {
    GateVerdict, "a verdict of the gate" {
        Passed = "passed",
        Blocked = "blocked",
        NotReviewed = "not-reviewed",
    }
}

/// For a thread that was not already active at the base.
pub fn blocks(state: State, severity: Severity, threshold: Severity) -> bool {
    state.is_active() && severity >= threshold
}

/// A thread as it stands at a change's base.
#[derive(Clone, Copy, Debug)]
pub struct AtBase {
    pub state: State,
    pub severity: Severity,
    pub code_hash: ShortHash,
    /// Whether it has ever been dismissed or deferred in this form.
    pub was_set_aside: bool,
}

impl AtBase {
    /// Whether the change is free of the thread, because it was a problem already.
    ///
    /// Decisions hold on every branch. So confirming a dismissed thread that the change made worse
    /// makes it active at the base too, and that must not excuse it.
    pub fn excuses(&self, now: &Thread) -> bool {
        let is_worse = now.code_hash != self.code_hash || now.severity > self.severity;
        self.state.is_active() && !(self.was_set_aside && is_worse)
    }
}

/// A known blocker outranks a missing review, and only the absence of both passes.
pub fn verdict(blockers: usize, shortfalls: usize) -> GateVerdict {
    match (blockers, shortfalls) {
        (0, 0) => GateVerdict::Passed,
        (0, _) => GateVerdict::NotReviewed,
        _ => GateVerdict::Blocked,
    }
}

/// Whether any of the lines `first..=last` was written by a change. An empty range among the
/// `written` ones marks a deletion, which touches the line on either side of it.
pub fn touches(written: &[std::ops::Range<u32>], first: u32, last: u32) -> bool {
    let from = written.partition_point(|range| range.end < first);
    let mut near = written.iter().skip(from).take_while(|it| it.start <= last.saturating_add(1));
    near.any(|range| range.is_empty() || (range.start <= last && first < range.end))
}

/// The names that a unified diff of one file takes away and does not put back.
pub fn removed_names(diff: &str) -> BTreeSet<String> {
    let added: BTreeSet<&str> = side(diff, '+').flat_map(names).collect();
    let removed = side(diff, '-').flat_map(names);
    removed.filter(|name| !added.contains(name)).map(str::to_owned).collect()
}

/// The functions, types and constants whose declarations a unified diff removes or rewrites.
pub fn redeclared_names(diff: &str) -> impl Iterator<Item = &str> {
    const KEYWORDS: &[&str] = &[
        "class",
        "const",
        "def",
        "enum",
        "fn",
        "fun",
        "func",
        "function",
        "interface",
        "struct",
        "trait",
        "type",
    ];
    let pairs = side(diff, '-').flat_map(|line| names(line).tuple_windows());
    pairs.filter(|(keyword, _)| KEYWORDS.contains(keyword)).map(|(_, name)| name)
}

fn side(diff: &str, sign: char) -> impl Iterator<Item = &str> {
    let hunks = diff.lines().skip_while(|line| !line.starts_with("@@"));
    hunks.filter_map(move |line| line.strip_prefix(sign))
}

/// The names that a message puts in quotation marks or backticks.
pub fn quoted_names(message: &str) -> impl Iterator<Item = &str> {
    message.split(['`', '\'', '"']).skip(1).step_by(2).flat_map(names)
}

fn names(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_active_threads_at_the_threshold_block() {
        let blocking = |state: &&State| blocks(**state, Severity::High, Severity::High);
        let states: Vec<_> = State::ALL.iter().filter(blocking).copied().collect();
        assert_eq!(states, [State::Open, State::Uncertain, State::Contested]);
        assert!(!blocks(State::Open, Severity::Medium, Severity::High));
    }

    #[test]
    fn a_deletion_touches_its_neighbours_and_an_insertion_does_not() {
        let written = [3..5, 9..9];
        let touched: Vec<u32> = (1..12).filter(|&line| touches(&written, line, line)).collect();
        assert_eq!(touched, [3, 4, 8, 9]);
        assert!(touches(&written, 1, 3) && !touches(&written, 5, 7));
    }
}
