//! Weighs the evidence on a live thread that no finding continues. Absence alone resolves nothing.

mod coverage;
mod edits;
mod linter;
mod settings;
mod silencer;
mod steps;

use itertools::Itertools;

pub use coverage::Coverage;
pub use linter::LinterRun;

use super::sighting;
use super::trace::{CodeChange, Trace};
use super::tracker::CodeTracker;
use super::undoing::{FirstEdit, first_edit, left_a_look_alike, only_restores};
use super::{entry, excerpt, resolution, verdict};
use crate::model::{
    Detail, Entry, Evidence, Relation, ShortHash, Source, Standing, Thread, Verdict, VerdictFlaw,
    VerdictKind,
};
use crate::rules::lineage::EditState;

#[derive(Clone, PartialEq, Eq)]
pub enum Fate {
    Carried(Evidence),
    Uncertain(Evidence),
    Silenced(Evidence),
    Resolved(Evidence),
}

pub struct Absence<'a> {
    pub tracker: &'a CodeTracker<'a>,
    pub setup: ShortHash,
    /// `None` for a sampled reviewer, whose silence proves nothing.
    pub linter: Option<LinterRun<'a>>,
}

impl Absence<'_> {
    pub fn fate(&self, thread: &Thread, trace: &Trace, verdict: Option<&Verdict>) -> Fate {
        let is_deleted = self.is_deleted(thread, trace);
        let is_unchanged = trace.change.is_same_code();
        let is_removed = trace.may_be_look_alike()
            || matches!(
                trace.change,
                CodeChange::Replaced | CodeChange::MaybeMoved | CodeChange::Deleted
            );
        match verdict.map(|verdict| (verdict, verdict.verdict)) {
            Some((verdict, VerdictKind::Fixed)) => {
                match verdict::check(self.tracker, verdict, thread, trace) {
                    Ok(evidence) => Fate::Resolved(evidence),
                    Err(_) if is_deleted => Fate::Resolved(Evidence::CodeDeleted),
                    // A fix by deletion leaves nothing to quote.
                    Err(VerdictFlaw::NoQuote)
                        if is_removed || left_a_look_alike(self.tracker, thread, trace) =>
                    {
                        Fate::Resolved(Evidence::CodeDeleted)
                    }
                    Err(flaw) => Fate::Uncertain(Evidence::VerdictRejected { flaw }),
                }
            }
            Some((_, VerdictKind::Present)) if trace.place.is_some() => {
                Fate::Carried(Evidence::VerdictPresent)
            }
            Some((_, VerdictKind::Present)) => Fate::Uncertain(Evidence::VerdictPresent),
            _ if is_deleted => Fate::Resolved(Evidence::CodeDeleted),
            Some(_) if is_unchanged && !trace.surroundings_changed => {
                Fate::Carried(Evidence::VerdictUnsure)
            }
            Some(_) => Fate::Uncertain(Evidence::VerdictUnsure),
            None => match &self.linter {
                Some(linter) if !thread.is_by_hand() => linter.fate(thread, trace),
                _ if is_unchanged => Fate::Carried(Evidence::Silent),
                _ if trace.place.is_some() => Fate::Uncertain(Evidence::CodeChanged),
                _ => Fate::Uncertain(Evidence::CodeNotFound),
            },
        }
    }

    fn is_deleted(&self, thread: &Thread, trace: &Trace) -> bool {
        let Some(place) = &thread.place else { return false };
        match trace.change {
            CodeChange::Deleted => {
                // A linter has no more to say of code in another language, but a model may.
                let code = excerpt::flagged(thread.text.claim(), place.span);
                let has_moved = self.linter.is_none() && self.tracker.gained_elsewhere(place, code);
                // An uncertain thread may have lost its code earlier, to a move that was not followed.
                let is_doubtful = matches!(thread.standing, Standing::Uncertain { .. })
                    && place.span.is_some()
                    && self.tracker.was_already_gone(place);
                !has_moved && !is_doubtful
            }
            CodeChange::Edited | CodeChange::Replaced | CodeChange::MaybeMoved
                if self.linter.is_none() && !thread.inherited =>
            {
                first_edit(self.tracker, thread, trace)
                    == Some(FirstEdit::OfItsLine(EditState::Undone))
                    && (trace.change.is_edit() || only_restores(self.tracker, thread))
            }
            _ => false,
        }
    }

    /// Brings a thread up to date with its fate. A suppressed one that stays so has no entry.
    pub fn apply(
        &self,
        thread: &mut Thread,
        trace: &Trace,
        fate: Fate,
        verdict: Option<&Verdict>,
    ) -> Option<Entry> {
        let remark = verdict.map(|verdict| verdict::remark(verdict, thread));
        let (prior, was) = (thread.seen, thread.standing.clone());
        let (relation, evidence) = match fate {
            Fate::Resolved(evidence) => {
                let mut entry = resolution::resolve(self.tracker, thread, trace, evidence);
                entry.detail.iter_mut().for_each(|detail| detail.remark.clone_from(&remark));
                return Some(entry);
            }
            Fate::Carried(evidence) => (Relation::Carried { prior }, evidence),
            Fate::Uncertain(evidence) => (Relation::UncertainPrior { prior }, evidence),
            Fate::Silenced(evidence) => (Relation::Silenced { prior }, evidence),
        };
        let is_confirmed = evidence == Evidence::VerdictPresent && trace.place.is_some();
        thread.standing = match (relation, &was) {
            (Relation::Silenced { .. }, _) => Standing::Suppressed,
            (_, Standing::Uncertain { rivals, .. }) if evidence == Evidence::Unsettled => {
                Standing::Uncertain { rivals: rivals.clone(), unreported: self.linter.is_some() }
            }
            (Relation::UncertainPrior { .. }, Standing::Open) => Standing::UNCERTAIN,
            _ if was == Standing::UNCERTAIN && is_confirmed => Standing::Open,
            _ => was.clone(),
        };
        let casts_doubt = |linter: &LinterRun| linter.casts_lasting_doubt(thread, &evidence);
        if thread.setup == Some(self.setup) && self.linter.as_ref().is_some_and(casts_doubt) {
            thread.setup = None;
        }
        let grounds = self.grounds(thread, trace, verdict);
        let is_plain = thread.standing == was
            && grounds.is_empty()
            && (remark.is_none() || matches!(relation, Relation::Carried { .. }));
        let reasons = std::iter::once(evidence).chain(grounds).dedup().collect();
        let entry = if is_plain {
            entry::routine(thread, relation, reasons)
        } else {
            let after = resolution::present_view(self.tracker, thread, trace);
            entry::notable(
                thread,
                relation,
                reasons,
                Detail { after, remark, ..entry::about(thread) },
            )
        };
        self.relocate(thread, trace);
        (was != Standing::Suppressed || !is_plain).then_some(entry)
    }

    /// What contests a dismissal. An exhaustive reviewer that sees the defect again raises it then.
    fn grounds(
        &self,
        thread: &mut Thread,
        trace: &Trace,
        verdict: Option<&Verdict>,
    ) -> Vec<Evidence> {
        let insists = verdict.filter(|verdict| verdict.verdict == VerdictKind::Present);
        if trace.change.is_edit() && thread.standing.is_active() && self.linter.is_none() {
            return sighting::note_changed_code(self.tracker, thread, trace.place.as_ref())
                .into_iter()
                .collect();
        }
        let quoted =
            insists.and_then(|verdict| verdict::check(self.tracker, verdict, thread, trace).ok());
        let Some(Evidence::VerdictFixed { code: Some(code), .. }) = quoted else {
            return Vec::new();
        };
        sighting::note_new_evidence(thread, code).into_iter().collect()
    }

    /// A place stays in its old blob while the code around it differs from what was reviewed, so
    /// that a later verdict can still show the change. It must follow a move, though.
    pub fn relocate(&self, thread: &mut Thread, trace: &Trace) {
        let Some((was, now)) = thread.place.as_ref().zip(trace.place.as_ref()) else {
            return resolution::follow_rename(self.tracker, thread);
        };
        let must_follow = was.path != now.path || was.source == Source::Withheld;
        let may_follow = trace.change == CodeChange::Intact
            && (!trace.surroundings_changed || thread.standing == Standing::Suppressed);
        if trace.change != CodeChange::Untouched && (must_follow || may_follow) {
            thread.place = Some(self.tracker.storable(now.clone()));
        }
    }
}
