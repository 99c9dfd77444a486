//! Weighs the evidence on a live thread that no finding continues. Absence alone resolves nothing.

use super::atlas::Atlas;
use super::coverage::Coverage;
use super::sighting::{self, NO_SETUP};
use super::source::{Document, Marker, lines_of};
use super::trace::{Course, Trace, flagged_tokens};
use super::{entry, resolution, verdict};
use crate::model::{
    Detail, Entry, Evidence, FindingId, Mark, Relation, Span, Standing, Thread, Verdict,
    VerdictKind,
};

/// Of a longer span, only this many lines are searched for a suppression marker.
const MARKED_LINES: usize = 200;
/// Lines that are less like their earlier form than this were written by a change, not touched by it.
const MOSTLY_NEW: f32 = 0.5;

#[derive(Clone, PartialEq, Eq)]
pub enum Fate {
    Carried(Evidence),
    Uncertain(Evidence),
    Silenced(Evidence),
    Resolved(Evidence),
}

pub struct Absence<'a> {
    pub atlas: &'a Atlas<'a>,
    pub setup: Mark,
    /// `None` for a sampled reviewer, whose silence proves nothing.
    pub coverage: Option<Coverage<'a>>,
}

impl Absence<'_> {
    pub fn fate(&self, thread: &Thread, trace: &Trace, verdict: Option<&Verdict>) -> Fate {
        let is_deleted = self.is_deleted(thread, trace);
        let is_unchanged = trace.course.is_same_in_substance();
        let is_by_hand = matches!(thread.seen.finding, FindingId::Added(_));
        match verdict.map(|verdict| (verdict, verdict.verdict)) {
            Some((verdict, VerdictKind::Fixed)) => {
                match verdict::check(self.atlas, verdict, thread, trace) {
                    Ok(evidence) => Fate::Resolved(evidence),
                    Err(_) if is_deleted => Fate::Resolved(Evidence::CodeDeleted),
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
            None => match &self.coverage {
                Some(coverage) if !is_by_hand => self.exhaustive_fate(coverage, thread, trace),
                _ if is_unchanged => Fate::Carried(Evidence::Silent),
                _ if trace.place.is_some() => Fate::Uncertain(Evidence::CodeChanged),
                _ => Fate::Uncertain(Evidence::CodeNotFound),
            },
        }
    }

    fn is_deleted(&self, thread: &Thread, trace: &Trace) -> bool {
        let Some(place) = &thread.place else { return false };
        match trace.course {
            Course::Deleted => {
                place.span.is_none_or(|span| !self.atlas.was_already_gone(place, span))
            }
            // What stands there now stood there before: the change that brought the code is undone.
            Course::Edited | Course::Replaced
                if trace.likeness < MOSTLY_NEW && !thread.inherited =>
            {
                let before = self.atlas.code.blob_before(thread.first.run, &place.path);
                before.is_some() && before == self.atlas.code.blob_at(&place.path)
            }
            _ => false,
        }
    }

    fn exhaustive_fate(&self, coverage: &Coverage, thread: &Thread, trace: &Trace) -> Fate {
        let home =
            thread.path().filter(|_| trace.place.is_none()).and_then(|it| self.atlas.home(it));
        let traced = trace.place.as_ref().map(|place| &place.path);
        let path = traced.or(home.as_ref().map(|home| &home.0)).or(thread.path());
        let is_removed = trace.course == Course::Strayed && home.is_none();
        if coverage.has_gap(path) {
            return Fate::Carried(Evidence::CoverageGap);
        }
        if !coverage.covers(path) && !is_removed {
            return Fate::Carried(Evidence::NotCovered);
        }
        if let Some(line) = self.silencer(thread, trace) {
            return Fate::Silenced(Evidence::SuppressionComment { line });
        }
        if let Some(file) = coverage.reconfigured(path) {
            return Fate::Uncertain(Evidence::ConfigurationChanged { path: file.clone() });
        }
        if thread.setup != self.setup {
            return Fate::Uncertain(Evidence::SetupChanged);
        }
        let rule = thread.text.claim().rule.as_deref();
        let is_vouched = trace.course == Course::Untouched && coverage.is_declared(path);
        let has_left = path != thread.path();
        let is_suspect =
            has_left || !is_vouched && !rule.is_some_and(|it| coverage.reports_rule(it));
        let is_filtered = thread.text.claim().suppressed.is_some();
        if is_filtered && !self.is_explained(thread, trace) {
            return Fate::Silenced(Evidence::Filtered);
        }
        if is_suspect && !self.is_explained(thread, trace) {
            return Fate::Uncertain(Evidence::RuleVanished);
        }
        Fate::Resolved(Evidence::NoLongerReported)
    }

    /// Whether anything changed in or around a thread's lines, or in the use of a name on them.
    fn is_explained(&self, thread: &Thread, trace: &Trace) -> bool {
        if trace.surroundings_changed || trace.course > Course::Intact || trace.by_excerpt {
            return true;
        }
        let explained = || {
            let (place, now) = (thread.place.as_ref()?, trace.place.as_ref()?);
            let blob = self
                .atlas
                .blob_of(place)
                .filter(|&it| Some(it) != self.atlas.code.blob_at(&now.path))?;
            let (alignment, new) =
                (self.atlas.alignment(&place.path, blob)?, self.atlas.current(&now.path)?);
            let (old, span) = (&alignment.old, place.span?);
            let is_edited = |at: usize| {
                old.tokens()[at].is_word() && alignment.is_edited_word(old.tokens()[at].hash)
            };
            let is_relaid = with_neighbours(old, span) != with_neighbours(&new, now.span?);
            Some(is_relaid || place.path == now.path && flagged_tokens(old, span).any(is_edited))
        };
        explained().unwrap_or(false)
    }

    /// The line of a marker in the code that explains why the thread is no longer reported.
    fn silencer(&self, thread: &Thread, trace: &Trace) -> Option<u32> {
        let was = thread.place.as_ref()?;
        let is_lost = trace.course == Course::Lost;
        let now = trace.place.as_ref().or(is_lost.then_some(was))?;
        let new = self.atlas.current(&now.path)?;
        let old = self.atlas.blob_of(was).and_then(|blob| self.atlas.document(&was.path, blob));
        let lines = |span: Option<Span>| {
            let lines = span.map_or(0..MARKED_LINES, lines_of);
            lines.start..lines.end.min(lines.start + MARKED_LINES)
        };
        let (old_lines, new_lines) =
            (lines(was.span), if is_lost { 0..new.line_count() } else { lines(now.span) });
        let rule = thread.text.claim().rule.as_deref();
        let is_unchanged = trace.course.is_same_in_substance();
        let is_silenced =
            thread.standing == Standing::Suppressed && thread.text.claim().suppressed.is_none();
        // A marker that already stood like this while the thread was reported does not silence it.
        let is_new = |marker: &Marker| {
            let is_same = |other: &Marker| {
                other.reads_as(marker)
                    && other.covers(old_lines.start) == marker.covers(new_lines.start)
            };
            old.as_ref().is_none_or(|old| !old.markers_over(old_lines.clone()).any(is_same))
        };
        let silences = |marker: &&Marker| match rule.is_some_and(|rule| marker.names(rule)) {
            true => is_unchanged || is_silenced || is_new(marker),
            false if is_lost => false,
            false => {
                (is_silenced || is_new(marker))
                    && (is_unchanged || marker.is_blanket() || rule.is_none())
            }
        };
        new.markers_over(new_lines.clone()).find(silences).map(|marker| marker.line as u32 + 1)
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
                let mut entry = resolution::resolve(self.atlas, thread, trace, evidence);
                entry.detail.iter_mut().for_each(|detail| detail.remark.clone_from(&remark));
                return Some(entry);
            }
            Fate::Carried(evidence) => (Relation::Carried { prior }, evidence),
            Fate::Uncertain(evidence) => (Relation::UncertainPrior { prior }, evidence),
            Fate::Silenced(evidence) => (Relation::Silenced { prior }, evidence),
        };
        let no_rivals = Standing::Uncertain { rivals: Vec::new() };
        thread.standing = match (relation, &was) {
            (Relation::Silenced { .. }, _) => Standing::Suppressed,
            (Relation::UncertainPrior { .. }, Standing::Open) => no_rivals,
            _ if was == no_rivals
                && evidence == Evidence::VerdictPresent
                && trace.place.is_some() =>
            {
                Standing::Open
            }
            _ => was.clone(),
        };
        let is_reconfigured =
            self.coverage.as_ref().is_some_and(|it| it.reconfigured(thread.path()).is_some());
        if is_reconfigured || evidence == Evidence::RuleVanished {
            thread.setup = NO_SETUP;
        }
        let grounds = self.grounds(thread, trace, verdict);
        let is_plain = thread.standing == was
            && grounds.is_empty()
            && (remark.is_none() || matches!(relation, Relation::Carried { .. }));
        let mut reasons = vec![evidence];
        reasons.extend(grounds.into_iter().filter(|it| *it != reasons[0]).collect::<Vec<_>>());
        let entry = if is_plain {
            entry::routine(thread, relation, reasons)
        } else {
            let after = resolution::present_view(self.atlas, thread, trace);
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
        if matches!(trace.course, Course::Edited | Course::Replaced)
            && thread.standing.is_active()
            && self.coverage.is_none()
        {
            return sighting::note_changed_code(self.atlas, thread, trace.place.as_ref())
                .into_iter()
                .collect();
        }
        let quoted =
            insists.and_then(|verdict| verdict::check(self.atlas, verdict, thread, trace).ok());
        let Some(Evidence::VerdictFixed { code: Some(code), .. }) = quoted else {
            return Vec::new();
        };
        sighting::note_new_evidence(thread, code).into_iter().collect()
    }

    /// A place stays in its old blob while the code around it differs from what was reviewed, so
    /// that a later verdict can still show the change. It must follow a move, though.
    pub fn relocate(&self, thread: &mut Thread, trace: &Trace) {
        let Some((was, now)) = thread.place.as_ref().zip(trace.place.as_ref()) else {
            return resolution::follow_rename(self.atlas, thread);
        };
        let must_follow = was.path != now.path || was.source == crate::model::Source::Withheld;
        let may_follow = trace.course == Course::Intact
            && (!trace.surroundings_changed || thread.standing == Standing::Suppressed);
        if trace.course != Course::Untouched && (must_follow || may_follow) {
            thread.place = Some(self.atlas.storable(now.clone()));
        }
    }
}

fn with_neighbours(document: &Document, span: Span) -> &str {
    let lines = lines_of(span);
    document.lines(lines.start.saturating_sub(2)..lines.end + 2)
}
