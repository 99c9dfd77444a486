//! Finds the sections of a long list that hold nothing but backlog, and counts their threads. The
//! gate then need not read them.

use std::iter::Sum;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Tracked;
use super::groups::MOST_GROUPED;
use crate::ledger::Section;
use crate::model::{RecordId, RepoPath, ReviewerName, Severity, Thread};
use crate::workspace::Workspace;

/// A number of active threads of the backlog.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Counted {
    pub active: usize,
    /// Those of them that were there before their reviewer was.
    pub inherited: usize,
}

impl Sum for Counted {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            active: sum.active + part.active,
            inherited: sum.inherited + part.inherited,
        })
    }
}

/// The part of the backlog that was counted and not read, by reviewer.
#[derive(Debug, Default)]
pub struct Unread(Vec<(ReviewerName, Counted)>);

impl Unread {
    pub(super) fn of(reviewer: &ReviewerName, counted: Counted) -> Self {
        Self((counted.active > 0).then(|| (reviewer.clone(), counted)).into_iter().collect())
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn total(&self) -> Counted {
        self.0.iter().map(|(_, counted)| *counted).sum()
    }

    pub(super) fn reviewers(&self) -> impl Iterator<Item = &ReviewerName> {
        self.0.iter().map(|(reviewer, _)| reviewer)
    }
}

/// What the decisions make of one chunk's threads.
#[derive(Serialize, Deserialize)]
struct Tally {
    counted: Counted,
    /// Whether all are backlog even on the default branch.
    is_inherited: bool,
    /// Whether one waits for a person or a date, or is in doubt with a thread elsewhere.
    is_unsettled: bool,
}

/// Why a thread would be backlog.
#[derive(Clone, Copy)]
pub enum Excuse {
    /// The change has no base, and the thread was there before its reviewer.
    Inherited,
    /// This judgment, which counts at the base, holds the very same thread.
    SameAt(RecordId),
}

/// `wanted` are the sorted paths whose threads have to be read all the same.
pub fn sections_of_backlog(
    ws: &Workspace,
    (reviewer, judgment): (&ReviewerName, RecordId),
    excuse: impl FnOnce() -> Result<Option<Excuse>>,
    wanted: &[Option<&RepoPath>],
    threshold: Severity,
) -> Result<(Vec<Section>, Counted)> {
    let ledger = ws.ledger()?;
    let mut sections = ledger.sections(judgment)?;
    let Some(excuse) = (!sections.is_empty()).then(excuse).transpose()?.flatten() else {
        return Ok(Default::default());
    };
    let (key, state) =
        (format!("tallies {reviewer}"), format!("{} {threshold}", ledger.latest_decision()));
    let tally = |threads| Tally::of(ws, reviewer, threads, threshold);
    let tallies = ledger.chunk_summaries((&key, &state), &sections, tally)?;
    let at_base = match excuse {
        Excuse::SameAt(base) if base != judgment => Some(ledger.chunks(base)?),
        Excuse::SameAt(_) | Excuse::Inherited => None,
    };
    let is_backlog = |chunk: RecordId| {
        let is_excused = |tally: &Tally| match excuse {
            Excuse::Inherited => tally.is_inherited,
            Excuse::SameAt(_) => at_base.as_ref().is_none_or(|it| it.contains(&chunk)),
        };
        tallies.get(&chunk).is_some_and(|it| !it.is_unsettled && is_excused(it))
    };
    sections.retain(|it| !it.spans_any(wanted) && it.chunks().all(is_backlog));
    let chunks = sections.iter().flat_map(Section::chunks);
    let counted: Counted = chunks.filter_map(|it| Some(tallies.get(&it)?.counted)).sum();
    // A short backlog is read whole, so that it can be counted by defects.
    Ok(if counted.active > MOST_GROUPED { (sections, counted) } else { Default::default() })
}

impl Tally {
    fn of(
        ws: &Workspace,
        reviewer: &ReviewerName,
        threads: Vec<Thread>,
        threshold: Severity,
    ) -> Result<Self> {
        let threads = Tracked::weigh_all(ws, reviewer, threads, threshold)?;
        let active = || threads.iter().filter(|it| it.weight.state.is_active());
        let is_unsettled = |it: &Tracked| {
            it.needs_person()
                || !it.thread.rivals().is_empty()
                || it.decisions.iter().any(|decision| decision.until.is_some())
        };
        Ok(Self {
            counted: Counted {
                active: active().count(),
                inherited: active().filter(|it| it.is_inherited()).count(),
            },
            is_inherited: threads.iter().all(Tracked::is_inherited),
            is_unsettled: threads.iter().any(is_unsettled),
        })
    }
}
