//! Whose word lets a waiver count, by what the forge shows.

use itertools::Itertools;
use jiff::Timestamp;

use super::{PullApproval, Review, Stance, is_bot, is_same_login};
use crate::model::{CommitId, WaiveRule};

/// Each reviewer's latest stance counts, and only on the commit that it was taken on.
pub fn approvals_among(reviews: &[Review], tip: CommitId) -> Vec<PullApproval> {
    let stances = reviews.iter().rev().filter(|it| it.stance != Stance::Comments);
    let latest = stances.unique_by(|it| it.comment.author.to_ascii_lowercase());
    let approving = latest.filter(|it| it.stance == Stance::Approves && it.commit == Some(tip));
    let approval = |Review { comment, .. }: &Review| PullApproval {
        login: comment.author.clone(),
        is_bot: is_bot(comment),
        at: comment.at,
    };
    approving.map(approval).collect()
}

/// Somebody with write access, who has made a waiver or approved the pull request.
#[derive(Clone, Copy)]
pub struct Voucher<'a> {
    pub login: &'a str,
    pub is_bot: bool,
}

/// The author may be able to make a bot speak, so a bot counts only where it is named.
pub fn may_vouch(rule: &WaiveRule, author: &str, voucher: Voucher) -> bool {
    match rule {
        WaiveRule::Anyone => true,
        WaiveRule::NotAuthor => !voucher.is_bot && !is_same_login(author, voucher.login),
        WaiveRule::Logins(logins) => logins.iter().any(|it| is_same_login(it, voucher.login)),
    }
}

/// Nobody approves a decision before it is made. A forge's clock may count whole seconds.
pub fn approves_decision(approval: &PullApproval, decided: Option<Timestamp>) -> bool {
    decided.is_none_or(|decided| approval.at.as_second() >= decided.as_second())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forge::post::tests::comment;

    #[test]
    fn the_rule_names_who_may_vouch() {
        let listed = WaiveRule::Logins(vec!["Lead".into()]);
        for (rule, login, is_bot, expected) in [
            (&WaiveRule::NotAuthor, "lead", false, true),
            (&WaiveRule::NotAuthor, "DEV", false, false),
            (&WaiveRule::NotAuthor, "helper", true, false),
            (&listed, "lead", false, true),
            (&listed, "other", false, false),
        ] {
            assert_eq!(may_vouch(rule, "dev", Voucher { login, is_bot }), expected, "{login}");
        }
    }

    #[test]
    fn an_approval_holds_for_its_commit_until_it_is_withdrawn() {
        let [old, tip] = ["1", "2"].map(|digit| digit.repeat(40).parse().unwrap());
        let review = |login, stance, commit| Review {
            comment: comment(1, login, ""),
            commit: Some(commit),
            stance,
        };
        let reviews = [
            review("stale", Stance::Approves, old),
            review("withdrawn", Stance::Approves, tip),
            review("withdrawn", Stance::RequestsChanges, tip),
            review("lead", Stance::Approves, tip),
            review("lead", Stance::Comments, tip),
        ];
        let approvals = approvals_among(&reviews, tip);
        assert_eq!(approvals.iter().map(|it| &it.login).collect_vec(), ["lead"]);
        let later = approvals[0].at + jiff::SignedDuration::from_secs(1);
        assert!(approves_decision(&approvals[0], Some(approvals[0].at)));
        assert!(!approves_decision(&approvals[0], Some(later)));
    }
}
