//! Pairs the threads of two reviewers of one snapshot.

use super::by_key::{Several, key};
use super::{Pairing, Prior, Tuning};
use crate::model::{Finding, ReviewerKind, Thread};
use crate::reconcile::source::rule_name;
use crate::reconcile::trace::{CodeChange, Trace};
use crate::reconcile::tracker::CodeTracker;

/// Whose findings are being paired.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reviewers {
    /// A reviewer's run, and its own earlier threads.
    One,
    TwoModels,
    ModelAndLinter,
    TwoLinters,
}

impl Reviewers {
    pub fn two(a: ReviewerKind, b: ReviewerKind) -> Self {
        match (a, b) {
            (ReviewerKind::Sampled, ReviewerKind::Sampled) => Self::TwoModels,
            (ReviewerKind::Exhaustive, ReviewerKind::Exhaustive) => Self::TwoLinters,
            _ => Self::ModelAndLinter,
        }
    }

    pub fn include_a_linter(self) -> bool {
        matches!(self, Self::ModelAndLinter | Self::TwoLinters)
    }
}

impl<'a> Pairing<'a> {
    /// One reviewer's threads stand for the earlier ones, and the other's for a run's findings.
    pub fn across(
        tracker: &'a CodeTracker<'a>,
        threads: &[&'a Thread],
        findings: &'a [Finding],
        reviewers: Reviewers,
        tuning: Tuning,
    ) -> Self {
        let mut pairing = Self::unlinked(tracker, threads, findings, reviewers);
        pairing.link_repeats();
        if reviewers.include_a_linter() {
            pairing.link_by(
                |_| true,
                Several::InOrder,
                None,
                |it| Some(key((it.path, it.span?.line, rule_name(it.claim.rule.as_ref()?)))),
            );
        }
        pairing.group_by_text(tuning);
        pairing
    }

    fn unlinked(
        tracker: &'a CodeTracker<'a>,
        threads: &[&'a Thread],
        findings: &'a [Finding],
        reviewers: Reviewers,
    ) -> Self {
        let prior = |&thread: &&'a Thread| Prior {
            thread,
            trace: Trace::new(CodeChange::Untouched, thread.place.clone()),
            is_decided: false,
            is_called_fixed: false,
            is_reviewed_again: false,
        };
        Self {
            reviewers,
            priors: threads.iter().map(prior).collect(),
            prior_is_linked: vec![false; threads.len()],
            ..Self::new(tracker, findings)
        }
    }
}
