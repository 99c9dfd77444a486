//! The one comment that says how the pull request stands.

use std::cmp::Reverse;

use itertools::Itertools;

use super::wording::{brief, inline};
use super::{Defect, Facts, Likeness, Posts};
use crate::forge::{Identity, Marker};
use crate::formats::write::markdown::{WAIVER_COLUMNS, place, table, waiver_cells};
use crate::model::{GateVerdict, ShortHash, State, ThreadId, waived_defects};
use crate::text::{counted, dollars};

/// GitHub takes 65,536 characters.
const LONGEST: usize = 60_000;

pub struct Summary<'a> {
    pub facts: &'a Facts<'a>,
    pub posts: &'a Posts<'a>,
    /// The change's active defects, the worst first.
    pub open: &'a [usize],
    pub refused: Vec<ShortHash>,
}

impl Summary<'_> {
    pub fn body(&self) -> String {
        let mut bodies = [50, 20, 5].into_iter().map(|rows| self.with_rows(rows));
        bodies.find(|body| body.len() <= LONGEST).unwrap_or_else(|| self.with_rows(1))
    }

    fn with_rows(&self, rows: usize) -> String {
        let Facts { gate, defects, pull, .. } = self.facts;
        let (blocking, others): (Vec<usize>, Vec<_>) =
            self.open.iter().partition(|&&at| self.facts.blocks(&defects[at]));
        let has_comment = |at: usize| self.posts.of(at).is_some_and(|it| it.discussion.is_some());
        let (placed, unplaced): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|&at| has_comment(at) || defects[at].was_heard());
        let verdict = match gate.verdict {
            GateVerdict::Passed => "passed".into(),
            GateVerdict::Blocked => format!("blocked by {}", counted(blocking.len(), "finding")),
            GateVerdict::NotReviewed => "not reviewed".into(),
        };
        let mut text = format!("## git review at {}: {verdict}\n", pull.tip.short());
        for shortfall in gate.shortfalls.iter().take(rows) {
            text += &format!("\n> **Not reviewed:** {}\n", brief(&shortfall.message));
        }

        let columns = "Severity | Place | Finding | Reviewers | Thread";
        let row = |&at: &usize| self.row(at, &defects[at]);
        text += &table("Blocking", columns, &blocking, rows, row);
        text += &table("Not on a line", columns, &unplaced, rows, row);
        // Threads that shared a comment are one row.
        let row_of = |at: Option<usize>| {
            at.and_then(|at| self.posts.of(at)?.identity.threads.first().copied())
        };
        let waived =
            waived_defects(&gate.waivers).into_iter().map(|it| (it, self.position_of(it.thread)));
        let waived =
            waived.sorted_by_key(|(it, _)| (Reverse(it.severity), &it.path, it.line, &it.reviewer));
        let waived = waived
            .unique_by(|(it, at)| (row_of(*at).unwrap_or(it.thread), it.kind, &it.by, &it.reason))
            .collect_vec();
        let told = (0..defects.len()).filter(|&at| has_comment(at)).map(|at| defects[at].lead());
        let told = told.filter(|it| {
            it.state == State::Resolved && !self.facts.is_waived_or_blocking(it.thread)
        });
        let fixed = told
            .chain(&gate.fixed)
            .unique_by(|it| row_of(self.position_of(it.thread)).unwrap_or(it.thread))
            .collect_vec();
        text += &table("Waived", WAIVER_COLUMNS, &waived, rows, |(it, at)| {
            waiver_cells(
                it,
                at.map_or(it.thread, |at| self.posts.shown_id(at, &defects[at])),
                brief,
            )
        });
        text += &table("Fixed", "Severity | File | Finding | Reviewer", &fixed, rows, |it| {
            format!(
                "{} | {} | {} | {}",
                it.severity,
                place(it.path.as_ref(), None, brief),
                brief(&it.title),
                inline(it.reviewer.as_str())
            )
        });
        if !placed.is_empty() {
            text += &format!(
                "\nNot blocking: {} in the comments.\n",
                counted(placed.len(), "more finding")
            );
        }
        text += &self.footer();

        let listed = [blocking, unplaced, waived.iter().filter_map(|it| it.1).collect()];
        let listed = listed.into_iter().flat_map(|list| list.into_iter().take(rows));
        let defects =
            listed.filter(|&at| !has_comment(at)).unique().map(|at| self.identity(at)).collect();
        Marker::Summary { defects, refused: self.refused.clone() }.above(&text)
    }

    fn position_of(&self, thread: ThreadId) -> Option<usize> {
        self.facts.defects.iter().position(|it| it.ids().contains(&thread))
    }

    /// The earlier one while it serves, so that new thread ids alone cause no edit.
    fn identity(&self, at: usize) -> Identity {
        let now = self.facts.defects[at].identity(self.facts.pull.tip);
        let earlier = self.posts.of(at).filter(|it| match it.likeness {
            Some(Likeness::SameThread) => {
                now.threads.iter().all(|id| it.identity.threads.contains(id))
            }
            likeness => it.is_sure() && likeness != Some(Likeness::Rival),
        });
        earlier.map_or(now, |it| it.identity.clone())
    }

    fn row(&self, at: usize, defect: &Defect) -> String {
        let lead = defect.lead();
        let reviewers =
            defect.threads.iter().take(10).map(|it| inline(it.reviewer.as_str())).join(", ");
        let id = self.posts.shown_id(at, defect).short();
        format!(
            "{} | {} | {} | {reviewers} | `{id}`",
            lead.severity,
            place(lead.path.as_ref(), lead.line, brief),
            brief(&lead.title)
        )
    }

    fn footer(&self) -> String {
        let Facts { reviewers, cost_micros, .. } = self.facts;
        let names = reviewers.iter().take(50).map(|it| inline(it)).join(", ");
        format!(
            "\nReviewed by {}. Cost: {}.\n\n<sub>To decide, comment `/review THREAD DECISION REASON`, with \
             false-positive, accepted-risk, deferred, duplicate, fixed, confirmed or reopened.</sub>",
            if names.is_empty() { "nobody" } else { &names },
            cost_micros.map_or("none reported".into(), dollars),
        )
    }
}
