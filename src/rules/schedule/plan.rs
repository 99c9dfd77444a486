//! Whether a request needs a reviewer.

use super::Reuse;
use crate::model::{Key, RunId, Snapshot, Trigger};

/// What is known of a request whose line has commits.
#[derive(Clone, Debug)]
pub struct Situation {
    pub trigger: Trigger,
    /// Where a review would start. `None` is the whole tree.
    pub base: Option<Snapshot>,
    /// The runs that cover the whole line, if they may be reused.
    pub reuse: Option<Reuse>,
    /// Whether this very commit has a run already.
    pub has_run: bool,
    pub setback: Option<Setback>,
}

/// A run on the same code that trying again by itself would only repeat.
#[derive(Clone, Copy, Debug)]
pub struct Setback {
    pub run: RunId,
    /// Whether it had this scope, and was under way when the request was made.
    pub is_shared: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Plan {
    /// A hook has nothing to add.
    Idle,
    Review {
        base: Option<Snapshot>,
    },
    /// Nothing that the reviewer reads has changed.
    Nothing {
        base: Option<Snapshot>,
    },
    /// `key` is the diff or patch key that matched. `None` is the snapshot key.
    Duplicate {
        base: Option<Snapshot>,
        originals: Vec<RunId>,
        key: Option<Key>,
    },
}

pub fn plan(Situation { trigger, base, reuse, has_run, setback }: Situation) -> Plan {
    let is_hook = trigger == Trigger::Hook;
    match (reuse, setback) {
        (Some(_), _) if is_hook && has_run => Plan::Idle,
        (Some(Reuse { base, originals, .. }), _) if originals.is_empty() => Plan::Nothing { base },
        (Some(Reuse { base, originals, key }), _) => Plan::Duplicate { base, originals, key },
        (None, Some(_)) if is_hook => Plan::Idle,
        (None, Some(Setback { run, is_shared: true })) => {
            Plan::Duplicate { base, originals: vec![run], key: None }
        }
        (None, _) => Plan::Review { base },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_repeats_nothing_and_a_request_always_gets_an_answer() {
        let (run, base) = (RunId::of(["run"]), None);
        let reuse =
            |originals: &[RunId]| Some(Reuse { base, originals: originals.into(), key: None });
        let setback = |is_shared| Some(Setback { run, is_shared });
        let duplicate = Plan::Duplicate { base, originals: vec![run], key: None };
        for (trigger, reuse, has_run, setback, expected) in [
            (Trigger::Hook, None, false, None, Plan::Review { base }),
            (Trigger::Hook, reuse(&[run]), false, None, duplicate.clone()),
            (Trigger::Hook, reuse(&[run]), true, None, Plan::Idle),
            (Trigger::Hook, None, true, setback(false), Plan::Idle),
            (Trigger::Request, reuse(&[run]), true, None, duplicate.clone()),
            (Trigger::Request, reuse(&[]), false, None, Plan::Nothing { base }),
            (Trigger::Request, None, true, setback(true), duplicate.clone()),
            (Trigger::Request, None, true, setback(false), Plan::Review { base }),
        ] {
            let situation = Situation { trigger, base, reuse, has_run, setback };
            assert_eq!(plan(situation.clone()), expected, "{situation:?}");
        }
    }
}
