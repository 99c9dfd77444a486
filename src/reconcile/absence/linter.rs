//! What an exhaustive reviewer's silence says of a thread: fixed, silenced, or no longer checked.

use super::coverage::Coverage;
use super::settings::Settings;
use super::{Fate, edits, silencer};
use crate::model::{Evidence, RepoPath, Severity, ShortHash, Thread};
use crate::reconcile::Review;
use crate::reconcile::trace::{CodeChange, Trace};
use crate::reconcile::tracker::CodeTracker;

/// One run of an exhaustive reviewer.
pub struct LinterRun<'a> {
    tracker: &'a CodeTracker<'a>,
    setup: ShortHash,
    is_ours: bool,
    coverage: Coverage<'a>,
    settings: Settings<'a>,
    fires_elsewhere: &'a dyn Fn(&str) -> bool,
}

impl<'a> LinterRun<'a> {
    pub fn new(tracker: &'a CodeTracker<'a>, review: &Review<'a>, coverage: Coverage<'a>) -> Self {
        Self {
            tracker,
            setup: review.setup,
            is_ours: review.is_ours,
            coverage,
            fires_elsewhere: review.fires_elsewhere,
            settings: Settings::new(tracker.code, review.tool),
        }
    }

    pub fn fate(&self, thread: &Thread, trace: &Trace) -> Fate {
        let home =
            thread.path().filter(|_| trace.place.is_none()).and_then(|it| self.tracker.home(it));
        let traced = trace.place.as_ref().map(|place| &place.path);
        let path = traced.or(home.as_ref().map(|home| &home.0)).or(thread.path());
        let is_removed = trace.change == CodeChange::MaybeMoved && home.is_none();
        if self.coverage.has_gap(path) {
            return Fate::Carried(Evidence::CoverageGap);
        }
        let claim = thread.text.claim();
        if trace.change.is_same_code() && self.coverage.may_be_past_cap(claim) {
            return Fate::Carried(Evidence::NotCovered);
        }
        let is_rescanned = self.coverage.covers_package(thread) && thread.setup == Some(self.setup);
        let is_covered = self.coverage.covers(path)
            || !trace.change.is_same_code() && self.coverage.was_asked_for(path)
            || self.has_looked(thread, trace, path);
        if !is_covered && !is_removed && !is_rescanned {
            return match self.coverage.is_whole {
                true => Fate::Silenced(Evidence::Filtered),
                false => Fate::Carried(Evidence::NotCovered),
            };
        }
        if let Some(line) = silencer::find(self.tracker, thread, trace) {
            return Fate::Silenced(Evidence::SuppressionComment { line });
        }
        if self.is_ours && thread.setup.is_some_and(|setup| setup != self.setup) {
            return Fate::Silenced(Evidence::SetupChanged);
        }
        let lost_rule =
            self.coverage.lacks_rule(claim.rule.as_deref()).then_some(Evidence::RuleVanished);
        if let Some(change) = self.changed_setup(thread, trace, path).or(lost_rule) {
            return match edits::are_in_reach(self.tracker, thread, trace) {
                true => in_doubt(thread, change),
                false => Fate::Silenced(change),
            };
        }
        if thread.text.claim().suppressed.is_some() && !edits::are_near(self.tracker, thread, trace)
        {
            return Fate::Silenced(Evidence::Filtered);
        }
        // Any change may fix what is about no file of ours.
        let has_no_code = is_rescanned || self.coverage.is_whole && path.is_none();
        match self.unchecked_rule(thread, trace, path).filter(|_| !has_no_code) {
            Some(sign) => in_doubt(thread, sign),
            None => Fate::Resolved(Evidence::NoLongerReported),
        }
    }

    /// Whether an import has examined an unchanged file that it says nothing of. It must report on
    /// the files around it, and new settings or an edit elsewhere must explain the silence.
    fn has_looked(&self, thread: &Thread, trace: &Trace, path: Option<&RepoPath>) -> bool {
        let is_reconfigured =
            thread.setup != Some(self.setup) || self.settings.governing(path).is_some();
        is_reconfigured && self.coverage.surrounds(path)
            || trace.change.is_same_code()
                && self.coverage.misses_only(path)
                && edits::are_in_reach(self.tracker, thread, trace)
    }

    /// Whether later runs' silence about a thread is as doubtful as this one's.
    pub fn casts_lasting_doubt(&self, thread: &Thread, evidence: &Evidence) -> bool {
        matches!(evidence, Evidence::RuleVanished | Evidence::ConfigurationChanged { .. })
            || self.settings.governing(thread.path()).is_some()
    }

    /// What has changed about the reviewer since it last reported the thread.
    fn changed_setup(
        &self,
        thread: &Thread,
        trace: &Trace,
        path: Option<&RepoPath>,
    ) -> Option<Evidence> {
        if thread.setup.is_some_and(|setup| setup != self.setup) {
            return Some(Evidence::SetupChanged);
        }
        // A rule that still fires in this file is on. It may be laxer, so the code must differ too.
        let is_edited = !trace.change.is_same_code() && trace.change != CodeChange::Lost;
        if is_edited && self.coverage.fires_in(thread.text.claim().rule.as_deref(), path) {
            return None;
        }
        match self.settings.governing(path) {
            Some(file) => Some(Evidence::ConfigurationChanged { path: file.clone() }),
            None => thread.setup.is_none().then_some(Evidence::SetupChanged),
        }
    }

    /// A sign that the rule was switched off for this code where no configuration file shows it.
    fn unchecked_rule(
        &self,
        thread: &Thread,
        trace: &Trace,
        path: Option<&RepoPath>,
    ) -> Option<Evidence> {
        let rule = thread.text.claim().rule.as_deref();
        // The file that it moved to may be one that the linter skips.
        let is_out_of_sight = path != thread.path() && !self.coverage.fires_in(rule, path);
        let is_in_linted_folder = || {
            path.map(RepoPath::folder) == thread.path().map(RepoPath::folder)
                || self.coverage.reports_beside(path)
        };
        let is_explained = || {
            edits::are_near(self.tracker, thread, trace)
                || is_in_linted_folder() && edits::define_its_name(self.tracker, thread, trace)
        };
        if is_out_of_sight && !is_explained() {
            return Some(Evidence::RuleVanished);
        }
        if self.coverage.fires(rule) || !trace.change.is_followed() {
            return None;
        }
        let sign = self.sign_of_rule_switched_off(thread, trace, path);
        sign.filter(|_| !rule.is_some_and(self.fires_elsewhere))
    }

    fn sign_of_rule_switched_off(
        &self,
        thread: &Thread,
        trace: &Trace,
        path: Option<&RepoPath>,
    ) -> Option<Evidence> {
        let rule = thread.text.claim().rule.as_deref();
        let is_edited = trace.change > CodeChange::Intact;
        let script = rule.and_then(|rule| self.settings.script_naming_rule(rule));
        let script = script.or_else(|| self.settings.script_naming_linter().filter(|_| !is_edited));
        if let Some(script) = script {
            return Some(Evidence::ConfigurationChanged { path: script.clone() });
        }
        let may_be_fixed = if self.coverage.fell_silent_widely(rule) && !self.coverage.is_whole {
            is_edited
        } else {
            let is_vouched_for =
                trace.change == CodeChange::Untouched && self.coverage.is_declared(path);
            is_vouched_for || edits::are_in_reach(self.tracker, thread, trace)
        };
        (!may_be_fixed).then_some(Evidence::RuleVanished)
    }
}

/// A fix or a setting ended it, and we cannot tell which. Only a serious one is worth a person's time.
fn in_doubt(thread: &Thread, evidence: Evidence) -> Fate {
    if thread.severity >= Severity::High {
        Fate::Uncertain(evidence)
    } else {
        Fate::Silenced(evidence)
    }
}
