//! A linter's run may be offered threads that were found in other code. Those that it does not
//! report never were threads here, and are dropped without a trace.

use crate::model::Standing;

/// Where such a thread was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FoundIn {
    /// An older list, which a later one of the whole tree has replaced.
    OutdatedList,
    /// A commit that ours is a copy of, while this run lists our whole tree.
    Copy,
    /// Only a commit that has since been rewritten, and it was in no doubt before.
    DroppedCommit,
}

/// Whether a thread that the run did not report is dropped, given what the matcher made of it.
pub fn never_was_here(found_in: FoundIn, standing: &Standing) -> bool {
    match (found_in, standing) {
        (FoundIn::OutdatedList, _) => true,
        // A fix is worth keeping, and so is the doubt whether one of the run's findings continues it.
        (_, Standing::Resolved(_)) => false,
        (_, Standing::Uncertain { rivals, .. }) => rivals.is_empty(),
        (FoundIn::Copy, Standing::Open | Standing::Suppressed) => true,
        // The run may not have examined its file.
        (FoundIn::DroppedCommit, Standing::Open | Standing::Suppressed) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Evidence, Resolution, ThreadId};

    #[test]
    fn only_what_says_nothing_of_our_code_is_dropped() {
        let evidence = Evidence::CodeDeleted;
        let resolved =
            Standing::Resolved(Resolution { after: None, before: None, evidence }.into());
        for (standing, expected) in [
            (Standing::Open, [true, true, false]),
            (Standing::Suppressed, [true, true, false]),
            (Standing::UNCERTAIN, [true, true, true]),
            (Standing::may_be(vec![ThreadId::of(["rival"])]), [true, false, false]),
            (resolved, [true, false, false]),
        ] {
            let places = [FoundIn::OutdatedList, FoundIn::Copy, FoundIn::DroppedCommit];
            assert_eq!(places.map(|it| never_was_here(it, &standing)), expected, "{standing:?}");
        }
    }
}
