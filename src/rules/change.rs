//! Where a change starts.

use crate::model::{NoBase, Snapshot, Start};

/// What the repository says about a head whose base nobody has named.
#[derive(Clone, Copy, Debug)]
pub struct Surroundings<'a> {
    pub head: Snapshot,
    pub branch: Option<&'a str>,
    pub default_branch: Option<&'a str>,
    /// The nearest commit that it shares with the default branch, or with a branch that it tracks.
    pub fork: Option<Snapshot>,
    pub is_shallow: bool,
}

pub fn start(facts: Surroundings) -> Start {
    let Surroundings { head, branch, default_branch, fork, is_shallow } = facts;
    match fork {
        _ if branch.is_some() && branch == default_branch => Start::DefaultBranch,
        // A detached checkout of the default branch, as in CI.
        Some(fork) if fork == head && branch.is_none() => Start::DefaultBranch,
        Some(fork) => Start::Base(fork),
        None => Start::Unknown(NoBase {
            named: None,
            is_too_shallow: is_shallow && default_branch.is_some(),
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::fixtures::snapshot;

    #[test]
    fn only_the_default_branch_has_no_base() {
        let (head, fork) = (snapshot(2), snapshot(1));
        let unknown = |is_too_shallow| Start::Unknown(NoBase { named: None, is_too_shallow });
        for (branch, default_branch, fork, is_shallow, expected) in [
            (Some("main"), Some("main"), Some(fork), false, Start::DefaultBranch),
            (None, Some("main"), Some(head), false, Start::DefaultBranch),
            (Some("feat"), Some("main"), Some(head), false, Start::Base(head)),
            (None, Some("main"), Some(fork), false, Start::Base(fork)),
            (Some("orphan"), Some("main"), None, false, unknown(false)),
            (Some("feat"), Some("main"), None, true, unknown(true)),
            (None, None, None, true, unknown(false)),
        ] {
            let facts = Surroundings { head, branch, default_branch, fork, is_shallow };
            assert_eq!(start(facts), expected, "{facts:?}");
        }
    }
}
