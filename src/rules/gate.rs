//! Which threads a change answers for, and whether it may pass. Authorship plays no part.

use std::ops::Range;

use crate::model::{GateVerdict, Role, Severity, ShortHash, State};
use crate::rules::authority::may_waive;

/// Whose a thread is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The change brought it.
    Own,
    /// It was there before the change.
    Backlog,
    /// It would be the change's own, had somebody not linked it to a thread of the base.
    Linked,
    /// Taken for backlog because the change did not write its lines. Nothing reviewed the base.
    UntouchedLines,
    /// Only a run at the base can tell, and that has yet to be made.
    Unmeasured,
}

/// A thread at one end of a change.
#[derive(Clone, Copy, Debug)]
pub struct ThreadFacts {
    pub state: State,
    pub severity: Severity,
    pub code_hash: ShortHash,
    /// How often it has come back.
    pub returns: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum AtBase {
    Present {
        then: ThreadFacts,
        /// Whether it has ever been dismissed or deferred with the code that it has there.
        was_set_aside: bool,
        /// Whether the thread is on the code that it was on there, and not on a likeness of it.
        is_followed: bool,
        /// Who linked a finding of the change to it by hand.
        linked_by: Option<Role>,
    },
    /// The same setup examined its file there, and did not report it.
    NotReported,
    /// We can run the reviewer there, and have not.
    NotYetRun,
    /// We cannot: it is a model or an import, or it could not read the file there.
    CannotTell,
}

#[derive(Clone, Copy, Debug)]
pub struct Question {
    pub now: ThreadFacts,
    /// Whether it lay in untouched code when its reviewer first looked.
    pub inherited: bool,
    /// Whether the change wrote its lines. One without a place counts as written.
    pub is_written: bool,
    pub at_base: AtBase,
}

pub fn origin(question: Question, threshold: Severity) -> Origin {
    let Question { now, inherited, is_written, at_base } = question;
    match at_base {
        AtBase::Present { then, was_set_aside, .. } if !excuses(then, was_set_aside, now) => {
            Origin::Own
        }
        AtBase::Present { linked_by: Some(role), .. } => {
            if may_waive(role, now.severity, threshold) { Origin::Linked } else { Origin::Own }
        }
        AtBase::Present { is_followed: true, .. } => Origin::Backlog,
        AtBase::Present { .. } | AtBase::NotReported => Origin::Own,
        AtBase::NotYetRun | AtBase::CannotTell if is_written || !inherited => Origin::Own,
        AtBase::NotYetRun => Origin::Unmeasured,
        AtBase::CannotTell => Origin::UntouchedLines,
    }
}

/// On the default branch, everything counts but what was there before its reviewer.
pub fn origin_without_base(inherited: bool) -> Origin {
    if inherited { Origin::Backlog } else { Origin::Own }
}

/// Whether the base had this very problem, and no less of it.
fn excuses(then: ThreadFacts, was_set_aside: bool, now: ThreadFacts) -> bool {
    // Decisions hold on every branch, so confirming a dismissed thread makes it active at the base
    // too. That must not excuse the change which altered its code.
    let is_altered = was_set_aside && now.code_hash != then.code_hash;
    let was_there = match then.state {
        State::Open | State::Uncertain | State::Contested => true,
        State::Dismissed | State::Deferred | State::Suppressed => !now.state.is_active(),
        State::Resolved => now.state == State::Resolved && now.returns == then.returns,
    };
    was_there && !is_altered && now.severity <= then.severity
}

impl Origin {
    /// Whether it blocks, or would if nothing had set it aside.
    pub fn counts(self, severity: Severity, threshold: Severity) -> bool {
        matches!(self, Self::Own | Self::Linked) && severity >= threshold
    }
}

pub fn blocks(origin: Origin, state: State, severity: Severity, threshold: Severity) -> bool {
    origin == Origin::Own && state.is_active() && severity >= threshold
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
pub fn touches(written: &[Range<u32>], first: u32, last: u32) -> bool {
    let from = written.partition_point(|range| range.end < first);
    let mut near = written.iter().skip(from).take_while(|it| it.start <= last.saturating_add(1));
    near.any(|range| range.is_empty() || (range.start <= last && first < range.end))
}

#[cfg(test)]
mod tests {
    use super::*;
    use Origin::*;
    use Severity::{High, Medium};
    use State::*;

    fn facts(state: State, severity: Severity, code: &str) -> ThreadFacts {
        ThreadFacts { state, severity, code_hash: ShortHash::of([code]), returns: 0 }
    }

    fn of(now: ThreadFacts, at_base: AtBase) -> Origin {
        origin(Question { now, inherited: false, is_written: true, at_base }, High)
    }

    #[test]
    fn the_base_excuses_only_what_it_really_has() {
        let came_back = ThreadFacts { returns: 1, ..facts(Resolved, High, "a") };
        for (then, was_set_aside, now, expected) in [
            (facts(Open, High, "a"), false, facts(Open, High, "a"), Backlog),
            (facts(Open, High, "a"), false, facts(Uncertain, Medium, "edited"), Backlog),
            (facts(Open, Medium, "a"), false, facts(Open, High, "a"), Own),
            (facts(Open, High, "a"), true, facts(Open, High, "edited"), Own),
            (facts(Dismissed, High, "a"), true, facts(Dismissed, High, "a"), Backlog),
            (facts(Dismissed, High, "a"), true, facts(Dismissed, High, "edited"), Own),
            (facts(Suppressed, High, "a"), false, facts(Open, High, "a"), Own),
            (facts(Open, High, "a"), false, facts(Suppressed, High, "a"), Backlog),
            (facts(Resolved, High, "a"), false, facts(Resolved, High, "a"), Backlog),
            (facts(Resolved, High, "a"), false, came_back, Own),
        ] {
            let at_base =
                AtBase::Present { then, was_set_aside, is_followed: true, linked_by: None };
            assert_eq!(of(now, at_base), expected, "{then:?} {now:?}");
        }
    }

    #[test]
    fn a_likeness_is_new_unless_a_person_says_otherwise() {
        let then = facts(Open, High, "a");
        for (is_followed, linked_by, expected) in [
            (false, None, Own),
            (false, Some(Role::Person), Linked),
            (true, Some(Role::Agent), Own),
        ] {
            let at_base = AtBase::Present { then, was_set_aside: false, is_followed, linked_by };
            assert_eq!(of(then, at_base), expected);
        }
    }

    #[test]
    fn lines_decide_only_where_the_base_was_not_measured() {
        for (at_base, inherited, is_written, expected) in [
            (AtBase::NotReported, true, false, Own),
            (AtBase::NotYetRun, true, false, Unmeasured),
            (AtBase::NotYetRun, true, true, Own),
            (AtBase::CannotTell, true, false, UntouchedLines),
            (AtBase::CannotTell, false, false, Own),
        ] {
            let question = Question { now: facts(Open, High, "a"), inherited, is_written, at_base };
            assert_eq!(origin(question, High), expected, "{question:?}");
        }
    }

    #[test]
    fn only_the_changes_active_threads_at_the_threshold_block() {
        let states = State::ALL.iter().copied().filter(|&state| blocks(Own, state, High, High));
        assert!(states.eq([Open, Uncertain, Contested]));
        assert!(!blocks(Own, Open, Medium, High) && !blocks(Backlog, Open, High, High));
    }

    #[test]
    fn a_deletion_touches_its_neighbours_and_an_insertion_does_not() {
        let written = [3..5, 9..9];
        let touched: Vec<u32> = (1..12).filter(|&line| touches(&written, line, line)).collect();
        assert_eq!(touched, [3, 4, 8, 9]);
        assert!(touches(&written, 1, 3) && !touches(&written, 5, 7));
    }
}
