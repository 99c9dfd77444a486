//! How decisions bear on a thread.

use super::authority::may_waive;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::model::{Decision, DecisionKind, RecordId, Severity, Standing, State, Stored, Thread};

/// Why a dismissal no longer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grounds {
    Disagreement,
    SeverityRose { from: Severity },
    CodeChanged,
}

/// A thread's state once its decisions are weighed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Weight {
    pub state: State,
    /// Present exactly when the state is contested.
    pub grounds: Option<Grounds>,
    pub needs_person: bool,
}

/// Splits decisions into those that still stand and those that another one names as replaced.
pub fn split_superseded(
    decisions: Vec<Stored<Decision>>,
) -> (Vec<Stored<Decision>>, Vec<Stored<Decision>>) {
    let replaced: BTreeSet<RecordId> =
        decisions.iter().flat_map(|decision| decision.supersedes.iter().copied()).collect();
    decisions.into_iter().partition(|decision| !replaced.contains(&decision.id))
}

/// Whether a decision is only a proposal, because its actor may not waive at this threshold.
pub fn waits_for_person(decision: &Decision, threshold: Severity) -> bool {
    asks_for(decision.decision) != State::Open
        && !may_waive(decision.actor.role, decision.severity, threshold)
}

/// The standing decisions that a new one replaces. A proposal replaces only other proposals.
pub fn replaced_by(
    new: &Decision,
    standing: &[Stored<Decision>],
    threshold: Severity,
) -> Vec<RecordId> {
    let waits = |decision: &Decision| waits_for_person(decision, threshold);
    standing.iter().filter(|old| !waits(new) || waits(old)).map(|old| old.id).collect()
}

/// Whether a decision takes its thread off the list without saying that it is fixed.
pub fn sets_aside(decision: &Decision, threshold: Severity) -> bool {
    !waits_for_person(decision, threshold)
        && matches!(asks_for(decision.decision), State::Dismissed | State::Deferred)
}

/// Takes the thread's decisions as `split_superseded` gives them.
pub fn weigh(
    thread: &Thread,
    standing: &[Stored<Decision>],
    superseded: &[Stored<Decision>],
    threshold: Severity,
    now: Timestamp,
) -> Weight {
    let waits = |decision: &Decision| waits_for_person(decision, threshold);
    let undecided = match thread.standing {
        Standing::Open => State::Open,
        Standing::Uncertain { .. } => State::Uncertain,
        Standing::Suppressed => State::Suppressed,
        Standing::Resolved(_) => State::Resolved,
    };
    // `fixed` acts through the judgment that it causes, and so only on successors of that snapshot.
    let binding: Vec<&Decision> = standing
        .iter()
        .map(|decision| &decision.record)
        .filter(|decision| !waits(decision) && decision.decision != DecisionKind::Fixed)
        .filter(|decision| !decision.has_ended(now))
        .collect();
    let asked: BTreeSet<State> = binding.iter().map(|it| asks_for(it.decision)).collect();
    let closed_by = thread.closing_decision();
    let (state, grounds) = match asked.first() {
        _ if closed_by.is_some() && is_fix_disputed(standing, threshold) => {
            (State::Contested, Some(Grounds::Disagreement))
        }
        // It was closed under a laxer threshold than this one.
        _ if standing.iter().any(|it| Some(it.id) == closed_by && waits(it)) => (State::Open, None),
        _ if !thread.standing.is_active() => (undecided, None),
        Some(_) if asked.len() > 1 => (State::Contested, Some(Grounds::Disagreement)),
        None | Some(State::Open) => (undecided, None),
        Some(&asked) => match challenge(thread, &with_renewed(binding, superseded, threshold)) {
            Some(grounds) => (State::Contested, Some(grounds)),
            None => (asked, None),
        },
    };
    let needs_person =
        state.is_active() && standing.iter().any(|it| waits(it) && !it.has_ended(now));
    Weight { state, grounds, needs_person }
}

/// Whether one standing decision calls the thread fixed, and another keeps it open.
pub fn is_fix_disputed(standing: &[Stored<Decision>], threshold: Severity) -> bool {
    let binding = || standing.iter().filter(|it| !waits_for_person(it, threshold));
    [State::Resolved, State::Open]
        .iter()
        .all(|&state| binding().any(|it| asks_for(it.decision) == state))
}

/// What a decision does beside being weighed on reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Close,
    Reopen,
}

/// A later sighting outweighs the word that an earlier one was fixed.
pub fn move_for(
    decision: &Decision,
    thread: &Thread,
    last_reported: LastReported,
    threshold: Severity,
) -> Option<Move> {
    match decision.decision {
        _ if waits_for_person(decision, threshold) => None,
        DecisionKind::Fixed if last_reported == LastReported::Since => None,
        DecisionKind::Fixed if !thread.is_resolved() => Some(Move::Close),
        DecisionKind::Reopened if !thread.standing.is_active() => Some(Move::Reopen),
        DecisionKind::Confirmed if thread.closing_decision().is_some() => Some(Move::Reopen),
        _ => None,
    }
}

/// Whether a review has reported a thread again since the finding that is being decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LastReported {
    ThisFinding,
    Since,
}

/// Adds the earlier dismissals that these only renew. Dismissing a thread again after a branch has
/// changed its code must not contest it on the branches that still have the old code.
fn with_renewed<'a>(
    mut decisions: Vec<&'a Decision>,
    superseded: &'a [Stored<Decision>],
    threshold: Severity,
) -> Vec<&'a Decision> {
    let mut earlier: BTreeMap<RecordId, &Decision> = superseded
        .iter()
        .filter(|it| sets_aside(it, threshold))
        .map(|it| (it.id, &it.record))
        .collect();
    let mut next = 0;
    while let Some(&decision) = decisions.get(next) {
        decisions.extend(decision.supersedes.iter().filter_map(|id| earlier.remove(id)));
        next += 1;
    }
    decisions
}

/// Grounds against agreeing decisions. One that was made on the thread as it is now is enough.
fn challenge(thread: &Thread, decisions: &[&Decision]) -> Option<Grounds> {
    let against = |decision: &&Decision| {
        if thread.severity > decision.severity {
            Some(Grounds::SeverityRose { from: decision.severity })
        } else {
            (thread.code_hash != decision.code_hash).then_some(Grounds::CodeChanged)
        }
    };
    decisions.iter().map(against).collect::<Option<Vec<_>>>()?.first().copied()
}

fn asks_for(kind: DecisionKind) -> State {
    match kind {
        DecisionKind::Confirmed | DecisionKind::Reopened => State::Open,
        DecisionKind::FalsePositive | DecisionKind::AcceptedRisk | DecisionKind::Duplicate => {
            State::Dismissed
        }
        DecisionKind::Deferred => State::Deferred,
        DecisionKind::Fixed => State::Resolved,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{
        Actor, Claim, Evidence, FindingId, FindingRef, Resolution, Role, RunId, ShortHash,
    };
    use DecisionKind::*;

    const NOW: Timestamp = Timestamp::constant(100, 0);

    fn thread(severity: Severity) -> Thread {
        let first = FindingRef { run: RunId::of(["run"]), finding: FindingId::Reported(1) };
        Thread {
            first,
            aliases: Vec::new(),
            seen: first,
            text: Claim::default().into(),
            severity,
            place: None,
            standing: Standing::Open,
            inherited: false,
            code_hash: ShortHash::of(["code"]),
            setup: None,
            returns: 0,
            event: None,
        }
    }

    fn weigh(thread: &Thread, decisions: &[Stored<Decision>]) -> Weight {
        let (standing, superseded) = split_superseded(decisions.to_vec());
        super::weigh(thread, &standing, &superseded, Severity::High, NOW)
    }

    fn decided(thread: &Thread, decision: DecisionKind, role: Role) -> Stored<Decision> {
        let record = Decision {
            comment: None,
            actor: Actor { name: "Test".into(), role },
            at: jiff::Timestamp::UNIX_EPOCH,
            decision,
            duplicate_of: None,
            finding: thread.seen,
            reason: "why".into(),
            severity: thread.severity,
            code_hash: thread.code_hash,
            supersedes: Vec::new(),
            thread: thread.id(),
            until: None,
        };
        Stored { id: RecordId::of([decision.as_str(), role.as_str()]), record }
    }

    #[test]
    fn a_dismissal_holds_until_there_are_grounds() {
        let low = thread(Severity::Low);
        let dismissal = [decided(&low, FalsePositive, Role::Person)];
        assert_eq!(weigh(&low, &dismissal).state, State::Dismissed);
        assert_eq!(weigh(&thread(Severity::Info), &dismissal).state, State::Dismissed);
        let worse = weigh(&thread(Severity::High), &dismissal);
        assert_eq!(worse.grounds, Some(Grounds::SeverityRose { from: Severity::Low }));
        let rewritten = Thread { code_hash: ShortHash::of(["other code"]), ..low };
        assert_eq!(weigh(&rewritten, &dismissal).state, State::Contested);
    }

    #[test]
    fn a_dismissal_that_is_renewed_for_other_code_still_holds_for_its_own() {
        let old = thread(Severity::Low);
        let new = Thread { code_hash: ShortHash::of(["other code"]), ..old.clone() };
        let chain = |steps: &[(&Thread, DecisionKind)]| {
            let mut decisions: Vec<Stored<Decision>> = Vec::new();
            for &(thread, kind) in steps {
                let mut next = decided(thread, kind, Role::Person);
                next.record.supersedes.extend(decisions.last().map(|it| it.id));
                decisions.push(next);
            }
            decisions
        };
        let renewed = chain(&[(&old, FalsePositive), (&new, AcceptedRisk)]);
        assert_eq!([&old, &new].map(|it| weigh(it, &renewed).state), [State::Dismissed; 2]);
        let withdrawn = chain(&[(&old, FalsePositive), (&old, Reopened), (&new, AcceptedRisk)]);
        assert_eq!(weigh(&old, &withdrawn).state, State::Contested);
    }

    #[test]
    fn decisions_that_ask_for_different_states_contest_the_thread() {
        let thread = thread(Severity::Low);
        let both = |a, b| [a, b].map(|kind| decided(&thread, kind, Role::Person));
        assert_eq!(weigh(&thread, &both(Confirmed, FalsePositive)).state, State::Contested);
        assert_eq!(weigh(&thread, &both(AcceptedRisk, FalsePositive)).state, State::Dismissed);
    }

    #[test]
    fn an_agent_cannot_unblock_a_serious_finding_or_undo_a_person_by_trying() {
        let high = thread(Severity::High);
        for kind in [FalsePositive, AcceptedRisk, Deferred, Duplicate, Fixed] {
            let proposal = decided(&high, kind, Role::Agent);
            assert!(
                replaced_by(&proposal, &[decided(&high, Confirmed, Role::Person)], Severity::High)
                    .is_empty()
            );
            let weight = weigh(&high, &[proposal]);
            assert_eq!((weight.state, weight.needs_person), (State::Open, true));
        }
        let medium = thread(Severity::Medium);
        let weight = weigh(&medium, &[decided(&medium, Deferred, Role::Agent)]);
        assert_eq!((weight.state, weight.needs_person), (State::Deferred, false));
    }

    #[test]
    fn what_an_agent_set_aside_counts_again_at_a_lower_threshold() {
        let open = thread(Severity::Medium);
        let fixed = decided(&open, Fixed, Role::Agent);
        let how = Resolution {
            after: None,
            before: None,
            evidence: Evidence::Decision { decision: fixed.id },
        };
        let closed = Thread { standing: Standing::Resolved(how.into()), ..open.clone() };
        for (thread, decision, state) in [
            (&open, decided(&open, FalsePositive, Role::Agent), State::Dismissed),
            (&closed, fixed, State::Resolved),
        ] {
            let at = |threshold| {
                super::weigh(thread, std::slice::from_ref(&decision), &[], threshold, NOW).state
            };
            assert_eq!([Severity::High, Severity::Medium].map(at), [state, State::Open]);
        }
    }

    #[test]
    fn a_deferral_holds_until_its_end() {
        let thread = thread(Severity::High);
        for (role, until, expected) in [
            (Role::Person, 101, (State::Deferred, false)),
            (Role::Person, 100, (State::Open, false)),
            (Role::Agent, 101, (State::Open, true)),
            (Role::Agent, 100, (State::Open, false)),
        ] {
            let mut deferral = decided(&thread, Deferred, role);
            deferral.record.until = Some(Timestamp::constant(until, 0));
            let weight = weigh(&thread, &[deferral]);
            assert_eq!((weight.state, weight.needs_person), expected, "{role} {until}");
        }
    }

    #[test]
    fn only_naming_a_decision_supersedes_it() {
        let thread = thread(Severity::Low);
        let old = decided(&thread, FalsePositive, Role::Person);
        let mut new = decided(&thread, Reopened, Role::Person);
        new.record.supersedes = replaced_by(&new, std::slice::from_ref(&old), Severity::High);
        assert_eq!(split_superseded(vec![new.clone(), old.clone()]), (vec![new], vec![old]));
    }
}
