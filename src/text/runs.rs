//! A run or a reviewer in a few words, the same in every face.

use std::fmt;

use itertools::Itertools;

use super::{counted, dollars, elapsed, grouped, printable};
use crate::model::{
    ActivityState, CancelReason, Ending, Freshness, Outcome, ReviewerActivity, ReviewerKind,
    RunView, Status,
};
use crate::rules::schedule::Limit;

impl Ending {
    /// Why a run is no review of its whole scope.
    pub fn shortfall(&self) -> Option<String> {
        match self {
            Self::Failed { cause } => Some(cause.clone()),
            Self::Cancelled { reason, .. } => Some(reason.to_string()),
            Self::Lost => Some(CancelReason::ProcessLost.to_string()),
            Self::Completed { outcome: Outcome::Partial } => Some("not all was examined".into()),
            Self::Completed { .. } | Self::Skipped { .. } => None,
        }
    }
}

impl Freshness {
    /// `None` where there is nothing to point out.
    fn in_words(self) -> Option<&'static str> {
        match self {
            Self::Current => None,
            Self::Behind => Some("not at HEAD"),
            Self::Superseded => Some("a later run covers it"),
            Self::Obsolete => Some("its commit is gone"),
            Self::Inactive => Some("no sign of life"),
        }
    }
}

impl Limit {
    pub fn shortage(self) -> String {
        format!("not enough {self} left for today")
    }
}

impl RunView {
    /// How it ended, or what it is doing.
    pub fn result(&self) -> String {
        let unsuppressed = self.finding_count.saturating_sub(self.suppressed_count);
        let and_suppressed = |rest: &str| match self.suppressed_count {
            0 => rest.to_owned(),
            count => format!("{rest}, {} suppressed", grouped(count.into())),
        };
        let findings = and_suppressed(&counted(unsuppressed as usize, "finding"));
        let original = self.duplicate_of.map(|id| id.short()).unwrap_or_default();
        let why = self.reason.iter().chain(&self.note).map(|text| printable(text)).join(": ");
        match (self.status, self.outcome) {
            (_, Some(Outcome::Clean)) => and_suppressed("clean"),
            (_, Some(Outcome::Findings)) => findings,
            (_, Some(Outcome::Partial)) => format!("partial, {findings}"),
            (_, Some(Outcome::NothingToReview)) => "nothing to review".into(),
            (Status::Skipped, _)
                if self.reviewed
                    && self.finding_count > 0
                    && self.reviewer_kind == ReviewerKind::Sampled =>
            {
                format!("reused {original}: {findings}")
            }
            (Status::Skipped, _) if self.reviewed => format!("reused {original}: nothing new"),
            (Status::Skipped, _) if self.live => format!("waiting to reuse {original}"),
            (Status::Skipped, _) => {
                format!("would reuse {original}, but that is not a complete review: {why}")
            }
            (status, _) if why.is_empty() => status.to_string(),
            (status, _) => format!("{status}: {why}"),
        }
    }

    /// Its size, time, cost and freshness in brackets, as far as they are worth saying.
    pub fn remarks(&self) -> String {
        let remarks = [
            self.dirty.then(|| "uncommitted".to_owned()),
            self.base.is_none().then(|| "whole tree".to_owned()),
            (self.commits > 1).then(|| counted(self.commits as usize, "commit")),
            (self.milliseconds >= 100).then(|| elapsed(self.milliseconds)),
            self.usage.cost_micros.map(dollars),
            self.freshness.in_words().map(String::from),
        ];
        let remarks = remarks.into_iter().flatten().join(", ");
        if remarks.is_empty() { remarks } else { format!(" ({remarks})") }
    }
}

/// One line that is safe to print.
impl fmt::Display for RunView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (run, commit) = (self.run.short(), self.commit.short());
        write!(f, "{} run {run} at {commit}: {}{}", self.reviewer, self.result(), self.remarks())
    }
}

impl ReviewerActivity {
    /// The spending against the cap that is nearest to the user's mind, if there is any.
    fn spending(&self) -> Option<String> {
        let (spent, budget) = (&self.spent_today, &self.budget);
        let money = spent.cost_micros.known.zip(budget.cost_micros);
        let tokens = spent.tokens.known.zip(budget.tokens);
        let (used, cap) = match (spent.forbids_start(budget), money, tokens) {
            _ if spent.runs == 0 => return None,
            (None | Some(Limit::Money), Some((used, cap)), _) => {
                let unknown = if spent.cost_micros.unknown_runs > 0 { "over " } else { "" };
                (format!("{unknown}{}", dollars(used)), dollars(cap))
            }
            (None | Some(Limit::Tokens), _, Some((used, cap))) => {
                (grouped(used), format!("{} tokens", grouped(cap)))
            }
            _ => (grouped(spent.runs), format!("{} runs", grouped(budget.runs?))),
        };
        Some(format!("{used} of {cap} today"))
    }
}

/// One line, without the reviewer's name.
impl fmt::Display for ReviewerActivity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.state.as_str().replace('-', " "))?;
        let commits = (self.commits > 0).then(|| counted(self.commits, "commit"));
        let facts: Vec<_> = commits.into_iter().chain(self.detail.clone()).collect();
        if !facts.is_empty() {
            write!(f, ": {}", printable(&facts.join(", ")))?;
        }
        self.spending().iter().try_for_each(|spending| write!(f, "; {spending}"))?;
        let has_failed = matches!(self.state, ActivityState::Failed | ActivityState::Paused);
        self.next.iter().try_for_each(|next| {
            let is_retry = has_failed && next.starts_with("git review run");
            write!(
                f,
                " ({}{})",
                if is_retry { "once the cause is gone: " } else { "" },
                printable(next)
            )
        })
    }
}
