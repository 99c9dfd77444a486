//! A run in a few words, the same in every face.

use std::fmt;

use itertools::Itertools;

use super::RunView;
use crate::model::{Freshness, Outcome, Status};
use crate::text::{counted, dollars, elapsed, printable};

impl RunView {
    /// How it ended, or what it is doing.
    pub fn result(&self) -> String {
        let findings = counted(self.finding_count as usize, "finding");
        let original = self.duplicate_of.map(|id| id.short()).unwrap_or_default();
        let why = self.reason.iter().chain(&self.note).map(|text| printable(text)).join(": ");
        match (self.status, self.outcome) {
            (_, Some(Outcome::Clean)) => "clean".into(),
            (_, Some(Outcome::Findings)) => findings,
            (_, Some(Outcome::Partial)) => format!("partial, {findings}"),
            (_, Some(Outcome::NothingToReview)) => "nothing to review".into(),
            (Status::Skipped, _) if self.reviewed && self.finding_count > 0 => {
                format!("skipped: already reviewed in {original}, {findings}")
            }
            (Status::Skipped, _) if self.reviewed => {
                format!("skipped: already reviewed in {original}")
            }
            (Status::Skipped, _) if self.live => format!("skipped: waiting for {original}"),
            (Status::Skipped, _) => format!("skipped for {original}, which fell short: {why}"),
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
            (self.freshness != Freshness::Current).then(|| self.freshness.to_string()),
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
