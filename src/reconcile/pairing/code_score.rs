//! Scores a thread and a finding of one rule that no key has paired.

use itertools::Itertools;

use super::Prior;
use super::by_key::Face;
use super::settle::Bar;
use super::terms::{wording_likeness, words};
use crate::model::Span;
use crate::reconcile::trace::Course;

pub const BAR: Bar = Bar { link: 0.6, margin: 0.1, doubt: 0.3 };
/// The score of a pair that is possible, but never enough for a link.
const POSSIBLE: f32 = 0.4;
/// How many lines apart the parts of one edited statement may end up.
const CLOSE: u32 = 6;
/// A replacement of up to this many lines is taken for a rewrite of the same statement.
const SHORT_REWRITE: u32 = 4;
/// A name of this many letters is seldom shared by chance.
const TELLING_NAME: usize = 8;

/// Nothing is known of the thread but its place.
pub fn unread_score(was: Face, now: Face) -> f32 {
    if was.overlaps(now) || was.span.is_none() { POSSIBLE } else { 0.0 }
}

pub fn score(prior: &Prior, was: Face, now: Face) -> f32 {
    let (trace, likeness) = (&prior.trace, Likeness::of(was, now));
    let Likeness { is_repeat, in_scope, wording, code } = likeness;
    let in_file = was.path == now.path;
    let Some(span) = was.span else {
        return if in_file && now.span.is_none() {
            wording - 0.1
        } else {
            likeness.possible(is_repeat)
        };
    };
    let is_close = in_file && was.line().abs_diff(now.line()) <= CLOSE;
    let was_in_file = in_file || prior.thread.path() == now.path;
    let is_of_same_name = is_repeat && was_in_file && names_its_code(was);
    let is_possible = match trace.course {
        _ if trace.is_ambiguous => was.overlaps(now) || is_repeat && is_close,
        course if course.is_followed() && was.overlaps(now) => {
            return likeness.in_place(prior, span, now);
        }
        Course::Replaced if was.overlaps(now) => return likeness.in_replacement(prior, span),
        Course::Lost if is_repeat && in_scope && code >= 0.5 => return BAR.link + 0.3 * code,
        course if course.is_same_in_substance() => is_repeat && in_scope || is_of_same_name,
        // The token that it was on is gone, and may be what the finding nearby is on.
        Course::Edited | Course::Replaced if is_close && !trace.keeps_start => {
            is_repeat && code >= 0.3
        }
        // Most of it is gone, perhaps to a function that was extracted.
        Course::Edited => is_repeat && trace.likeness < 0.6 && code >= 0.7,
        Course::Lost => is_repeat && (in_file || code >= 0.6) || in_scope && wording >= 0.5,
        Course::Deleted => is_repeat && in_scope && code >= 0.4,
        Course::Strayed if in_scope => is_repeat,
        // A long rewrite may go on past the lines that stand for it.
        Course::Replaced if in_scope && !is_short(span) && trace.likeness == 0.0 => is_repeat,
        _ => is_repeat && code >= if in_file { 0.5 } else { 0.7 },
    };
    // Code that is moved and rewritten at once leaves no trace but its names.
    let is_gone = matches!(trace.course, Course::Replaced | Course::Deleted | Course::Lost)
        || trace.course == Course::Edited && !trace.keeps_start;
    let may_have_moved = is_gone
        && is_repeat
        && !prior.is_closed()
        && (is_of_same_name || keeps_names(was.code(), now.code()));
    likeness.possible(is_possible || may_have_moved)
}

/// Whether most words of the old code are in the new, in any letter case, a long one among them.
fn keeps_names(old: &str, new: &str) -> bool {
    let names =
        |code| words(code).map(|word| word.trim_matches('_').to_lowercase()).unique().collect_vec();
    let (old, new) = (names(old), names(new));
    let kept = old.iter().filter(|name| new.contains(name)).collect_vec();
    kept.len() * 3 >= old.len() * 2 && kept.iter().any(|name| name.len() >= TELLING_NAME)
}

#[derive(Clone, Copy)]
struct Likeness {
    is_repeat: bool,
    in_scope: bool,
    /// Of the titles, and of the lines, from 0 to 1.
    wording: f32,
    code: f32,
}

impl Likeness {
    fn of(was: Face, now: Face) -> Self {
        let is_repeat = was.words() == now.words();
        let [was_head, now_head] =
            [was, now].map(|it| it.code().lines().next().unwrap_or_default());
        Self {
            is_repeat,
            in_scope: was.path == now.path && was.claim.scope == now.claim.scope,
            wording: if is_repeat {
                1.0
            } else {
                wording_likeness(&was.claim.title, &now.claim.title)
            },
            code: wording_likeness(was.code(), now.code())
                .max(wording_likeness(was_head, now_head)),
        }
    }

    fn possible(self, is_possible: bool) -> f32 {
        if is_possible { POSSIBLE + 0.1 * self.code } else { 0.0 }
    }

    /// The finding is on the lines that the thread's code was followed to.
    fn in_place(self, prior: &Prior, span: Span, now: Face) -> f32 {
        let (trace, is_unchanged) = (&prior.trace, prior.trace.course.is_same_in_substance());
        // Its own token is still there, so a finding on another one is about something else.
        let is_beside = trace.keeps_start && span.column.is_some() && !holds_start(now, span);
        match is_beside {
            true if is_unchanged && self.is_repeat => 0.75,
            true => self.possible(self.is_repeat),
            false if prior.is_closed() && !is_unchanged => 0.0,
            false if prior.claim().rule.is_none() => self.wording.min(0.5 + trace.likeness / 2.0),
            false => (trace.likeness + self.wording) / 2.0,
        }
    }

    /// The finding is on the code that took the place of the thread's.
    fn in_replacement(self, prior: &Prior, span: Span) -> f32 {
        let is_short = is_short(span);
        let least = if is_short && self.in_scope { 0.2 } else { 0.5 };
        if self.is_repeat && self.code >= least && !prior.is_closed() {
            return BAR.link + 0.3 * self.code;
        }
        self.possible(self.is_repeat && self.in_scope || is_short || self.code >= 0.5)
    }
}

fn is_short(span: Span) -> bool {
    span.end_line.saturating_sub(span.line) < SHORT_REWRITE
}

/// Whether a finding's span holds the point at which another starts, as far as columns tell.
fn holds_start(finding: Face, other: Span) -> bool {
    let start = (other.line, other.column.unwrap_or(0));
    finding.span.is_some_and(|it| {
        (it.line, it.column.unwrap_or(0)) <= start
            && start < (it.end_line, it.end_column.unwrap_or(0))
    })
}

/// Whether a message spells out a name, such as `MAX_SIZE` or `userId`, from its own lines.
pub fn names_its_code(face: Face) -> bool {
    let is_name = |word: &&str| word.chars().skip(1).any(|c| c == '_' || c.is_uppercase());
    words(&face.claim.title).filter(is_name).any(|name| words(face.code()).contains(&name))
}
