//! A thread lives where its code lives: which judgments are related, and which threads they bring.

use crate::model::{Ancestry, CommitId};

/// The commits that a message names as its sources, as `git merge --squash` and
/// `git cherry-pick -x` write them.
pub fn copied_commits(message: &str) -> impl Iterator<Item = CommitId> {
    const LIMIT: usize = 256;
    let is_squash = message.contains("Squashed commit of the following:");
    let source = move |line: &str| match line.strip_prefix("(cherry picked from commit ") {
        Some(rest) => rest.strip_suffix(')')?.parse().ok(),
        None if is_squash => line.strip_prefix("commit ")?.parse().ok(),
        None => None,
    };
    message.lines().filter_map(source).take(LIMIT)
}

/// Where the commit of a judgment that bears our branch's name lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchState {
    /// It is uncommitted work, on an earlier commit of ours or beside our own uncommitted work.
    EarlierDraft,
    /// History leads to it, or from us to it.
    OnTheBranch,
    /// The branch's reflog has it.
    FormerTip,
    /// It is on the branch's upstream and was never ours.
    Teammates,
    Unknown,
}

/// The default branch is seldom rewritten, and its reviews often arrive before its commits do. So
/// its name alone proves nothing.
pub fn ancestry_by_name(state: BranchState, has_base: bool) -> Option<Ancestry> {
    let is_earlier = match state {
        BranchState::EarlierDraft | BranchState::FormerTip => true,
        BranchState::OnTheBranch | BranchState::Teammates => false,
        BranchState::Unknown => has_base,
    };
    is_earlier.then_some(Ancestry::Rewritten)
}

/// What is here of the code that a thread is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeState {
    /// The very lines that its change wrote, in the same function.
    OwnLines,
    Same,
    Changed,
    Deleted,
    /// Neither its old file nor anything like its excerpt is here.
    Lost,
    /// It has no code to be known by.
    Unplaced,
}

/// What is here of the edits that a thread was first reported on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditState {
    Present,
    Undone,
}

/// Whether a thread that no ancestor has comes from a relative.
pub fn comes_along(ancestry: Ancestry, code: CodeState, edit: EditState) -> bool {
    use CodeState::*;
    match (ancestry, code) {
        (Ancestry::Ancestor, _) | (_, OwnLines) => true,
        (Ancestry::SharesLine, _) | (_, Lost) | (Ancestry::Copied, Deleted) => false,
        // The next judgment resolves these if their code has gone, and stores the evidence.
        (Ancestry::Rewritten, Changed | Deleted) => true,
        (Ancestry::Rewritten | Ancestry::Copied, Same | Changed | Unplaced) => {
            edit == EditState::Present
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Ancestry::*;
    use CodeState::*;
    use EditState::*;

    #[test]
    fn a_thread_comes_with_its_code_and_goes_with_its_commit() {
        for (why, ancestry, code, edit, expected) in [
            ("history keeps all", Ancestor, Lost, Undone, true),
            ("an amend tries a fix", Rewritten, Changed, Present, true),
            ("a force-push leaves no trace", Rewritten, Lost, Present, false),
            ("the commit that broke a caller is dropped", Rewritten, Same, Undone, false),
            ("a squash keeps a remark on the design", Copied, Unplaced, Present, true),
            ("another commit of the branch is picked", Copied, Changed, Undone, false),
            ("its file was not picked", Copied, Deleted, Present, false),
            ("a squash with conflicts", SharesLine, OwnLines, Undone, true),
            ("two branches wrote one stock line", SharesLine, Same, Present, false),
        ] {
            assert_eq!(comes_along(ancestry, code, edit), expected, "{why}");
        }
    }

    #[test]
    fn a_name_leads_only_to_the_branchs_own_past() {
        for (state, has_base, is_related) in [
            (BranchState::FormerTip, false, true),
            (BranchState::EarlierDraft, false, true),
            (BranchState::Unknown, true, true),
            (BranchState::Unknown, false, false),
            (BranchState::Teammates, true, false),
            (BranchState::OnTheBranch, true, false),
        ] {
            assert_eq!(ancestry_by_name(state, has_base).is_some(), is_related, "{state:?}");
        }
    }

    #[test]
    fn only_gits_own_messages_name_sources() {
        let id = "1".repeat(40);
        for (message, count) in [
            (format!("Fix\n\n(cherry picked from commit {id})"), 1),
            (format!("Squashed commit of the following:\n\ncommit {id}\n\ncommit {id}"), 2),
            (format!("See\ncommit {id}"), 0),
        ] {
            assert_eq!(copied_commits(&message).count(), count);
        }
    }
}
