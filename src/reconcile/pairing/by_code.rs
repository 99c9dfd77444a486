//! Pairs an exhaustive reviewer's findings. Its words are a template, so the code must decide.

use itertools::Itertools;

use super::by_key::{Face, Key, Several, key};
use super::settle::Bar;
use super::shelf::Shelf;
use super::{Pair, Pairing, Prior, wording_likeness};
use crate::model::{Evidence, Text};
use crate::reconcile::excerpt;
use crate::reconcile::trace::Course;

const BAR: Bar = Bar { link: 0.6, margin: 0.1, doubt: 0.3 };
/// The score of a pair that is possible, but never enough for a link.
const POSSIBLE: f32 = 0.4;
/// A replacement of up to this many lines is taken for a rewrite of the same statement.
const SHORT_REWRITE: u32 = 4;

impl Pairing<'_> {
    pub(super) fn link_by_code(&mut self) {
        self.link_by_start();
        self.link_by_fingerprint();
        let is_unread = |prior: &Prior| matches!(prior.thread.text, Text::Unread(_));
        let is_placed_unread = |prior: &Prior| is_unread(prior) && prior.is_placed();
        self.link_by(is_placed_unread, Several::LeaveAll, None, |it| {
            Some(key((it.path, it.span?, it.severity)))
        });

        let in_file = |it: Face| key((it.path, &it.claim.rule));
        let in_words = |it: Face| key((it.words(), excerpt::mark(it.code())));
        let by_path = |it: Face| key(it.path);
        let shelves =
            [&in_file as &dyn Fn(Face) -> Key, &in_words, &by_path].map(|it| Shelf::new(self, it));
        let mut pairs = Vec::new();
        for (at, prior) in self.free_priors() {
            let was = Face::of_prior(prior);
            let line = was.line();
            let here = match is_unread(prior) {
                true => shelves[2].near(by_path(was), line),
                false => shelves[0].near(in_file(was), line),
            };
            for finding in here.chain(shelves[1].near(in_words(was), line)).unique() {
                let now = Face::of_finding(&self.findings[finding]);
                let score =
                    if is_unread(prior) { unread_score(was, now) } else { score(prior, was, now) };
                pairs.push(Pair { prior: at, finding, score });
            }
        }
        self.settle(pairs, &BAR, |_| None);
    }

    /// The same rule on the same first token, wherever the tool now says that it ends.
    fn link_by_start(&mut self) {
        let atlas = self.atlas;
        let start = |it: Face| {
            let span = it.span.filter(|span| span.column.is_some())?;
            Some((it.path.cloned(), atlas.current(it.path?)?.anchor(span)?))
        };
        let is_placed = |prior: &Prior| prior.is_placed();
        self.link_by(is_placed, Several::InOrder, None, |it| Some(key((start(it)?, it.words()))));
        self.link_by(is_placed, Several::LeaveAll, None, |it| {
            Some(key((it.path, it.span?, it.claim.rule.as_ref()?, it.span?.column?)))
        });
        self.link_by(is_placed, Several::LeaveAll, None, |it| {
            Some(key((start(it)?, it.claim.rule.as_ref()?)))
        });
    }

    /// A fingerprint counts only if the tool gave it once, and the code does not speak against it.
    fn link_by_fingerprint(&mut self) {
        let of_priors = self.priors.iter().filter_map(|prior| prior.claim().fingerprint).counts();
        let of_findings =
            self.findings.iter().filter_map(|it| it.text.claim().fingerprint).counts();
        let is_open_question = |prior: &Prior| match prior.trace.course {
            Course::Deleted => false,
            course => !course.is_same_in_substance() || prior.old_span().is_none(),
        };
        self.link_by(is_open_question, Several::LeaveAll, Some(Evidence::SameFingerprint), |it| {
            let fingerprint = it.claim.fingerprint?;
            let is_unique =
                [&of_priors, &of_findings].iter().all(|it| it.get(&fingerprint) == Some(&1));
            is_unique.then(|| key((fingerprint, &it.claim.rule)))
        });
    }
}

/// Nothing is known of the thread but its place.
fn unread_score(was: Face, now: Face) -> f32 {
    if was.overlaps(now) || was.span.is_none() { POSSIBLE } else { 0.0 }
}

/// For a thread and a finding of one rule.
fn score(prior: &Prior, was: Face, now: Face) -> f32 {
    let trace = &prior.trace;
    let is_repeat = was.words() == now.words();
    let wording =
        if is_repeat { 1.0 } else { wording_likeness(&was.claim.title, &now.claim.title) };
    let code = wording_likeness(was.code(), now.code());
    let in_scope = was.path == now.path && was.claim.scope == now.claim.scope;
    let possible = |is_possible: bool| if is_possible { POSSIBLE + 0.1 * code } else { 0.0 };
    let Some(span) = was.span else {
        return if was.path == now.path && now.span.is_none() {
            wording - 0.1
        } else {
            possible(is_repeat)
        };
    };
    match trace.course {
        course if course.is_followed() && was.overlaps(now) => {
            // Its own token is still there, so a finding on another one is about something else.
            let is_beside = trace.keeps_start && span.column.is_some();
            match (is_beside, course.is_same_in_substance()) {
                (true, true) if is_repeat => 0.9,
                (true, _) => possible(is_repeat),
                _ if prior.is_closed() && course == Course::Edited => possible(is_repeat),
                (false, _) if was.claim.rule.is_none() => wording.min(0.5 + trace.likeness / 2.0),
                (false, _) => (trace.likeness + wording) / 2.0,
            }
        }
        course if course.is_followed() => {
            possible(is_repeat && in_scope && course != Course::Edited)
        }
        Course::Replaced if was.overlaps(now) && !prior.is_closed() => {
            let is_short = span.end_line - span.line < SHORT_REWRITE;
            match is_repeat && (is_short && in_scope || code >= 0.5) {
                true => BAR.link + 0.3 * code,
                false => possible(is_repeat && in_scope || is_short || code >= 0.5),
            }
        }
        Course::Lost if is_repeat && in_scope && code >= 0.5 => BAR.link + 0.3 * code,
        Course::Lost => possible(is_repeat || in_scope && wording >= 0.5),
        Course::Deleted => possible(is_repeat && in_scope && code >= 0.7),
        _ => possible(is_repeat && code >= if in_scope { 0.5 } else { 0.9 }),
    }
}
