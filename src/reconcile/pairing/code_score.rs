//! Scores a thread and a finding of one rule that no key has paired.

use itertools::Itertools;

use super::Prior;
use super::by_key::Face;
use super::settle::Bar;
use super::sketch::Sketch;
use super::terms::words;
use crate::model::Span;
use crate::reconcile::trace::CodeChange;

pub const BAR: Bar = Bar { link: 0.6, margin: 0.1, doubt: 0.3 };
/// The score of a pair that is possible, but never enough for a link.
const POSSIBLE: f32 = 0.35;
/// How many lines apart the parts of one edited statement may end up.
const CLOSE: u32 = 6;
/// A replacement of up to this many lines is taken for a rewrite of the same statement.
const SHORT_REWRITE: u32 = 4;

/// Nothing is known of the thread but its place.
pub fn unread_score(was: Face, now: Face) -> f32 {
    if was.overlaps(now) || was.span.is_none() { POSSIBLE } else { 0.0 }
}

pub fn score(prior: &Prior, was: &Sketch, now: &Sketch) -> f32 {
    if was.face.names_another_package(now.face) {
        return 0.0;
    }
    let pair = Comparison::of(prior, was, now);
    let Some(span) = was.face.span else {
        let is_about_one_file = pair.in_file && now.face.span.is_none();
        return if is_about_one_file { pair.wording - 0.1 } else { pair.doubt_if(pair.is_repeat) };
    };
    if pair.is_other_occurrence() {
        return pair.doubt_if(pair.is_repeat && pair.is_close);
    }
    pair.by_flagged_lines(span).max(pair.by_definition())
}

impl Prior<'_> {
    /// Whether what the thread points at may have gone where the alignment did not follow it.
    fn has_lost_its_code(&self) -> bool {
        let trace = &self.trace;
        let is_cut_out = trace.change == CodeChange::Edited && !trace.keeps_start;
        !self.is_closed() && (is_cut_out || !trace.change.is_followed())
    }
}

struct Comparison<'a> {
    prior: &'a Prior<'a>,
    was: &'a Sketch<'a>,
    now: &'a Sketch<'a>,
    /// Whether the two have the same message.
    is_repeat: bool,
    in_file: bool,
    in_scope: bool,
    /// The top level of a script is one scope too, however little its parts have in common.
    in_function: bool,
    is_close: bool,
    /// How alike the titles are, from 0 to 1.
    wording: f32,
    /// How alike the flagged lines are.
    code: f32,
    /// How alike the very expressions are that the two point at.
    subject: f32,
}

impl<'a> Comparison<'a> {
    fn of(prior: &'a Prior, was: &'a Sketch, now: &'a Sketch) -> Self {
        let is_repeat = was.face.words() == now.face.words();
        let in_file = was.face.path == now.face.path;
        let in_scope = in_file && was.face.claim.scope == now.face.claim.scope;
        Self {
            prior,
            was,
            now,
            is_repeat,
            in_file,
            in_scope,
            in_function: in_scope && was.face.claim.scope.is_some(),
            is_close: in_file && was.face.line().abs_diff(now.face.line()) <= CLOSE,
            wording: if is_repeat { 1.0 } else { was.title.likeness(&now.title) },
            code: was.lines.likeness(&now.lines).max(was.first_line.likeness(&now.first_line)),
            subject: was.subject.likeness(&now.subject),
        }
    }

    fn link(&self) -> f32 {
        BAR.link + 0.3 * self.code
    }

    fn doubt_if(&self, is_possible: bool) -> f32 {
        let fit = self.code + self.subject + f32::from(u8::from(self.in_function));
        if is_possible { POSSIBLE + 0.05 * fit } else { 0.0 }
    }

    /// Whether they are on the first and the second `x` of a line such as `f(x, x)`.
    fn is_other_occurrence(&self) -> bool {
        self.was.occurrence != self.now.occurrence
            && !self.prior.trace.change.is_same_code()
            && self.subject == 1.0
    }

    fn by_flagged_lines(&self, span: Span) -> f32 {
        let (trace, overlaps) = (&self.prior.trace, self.was.face.overlaps(self.now.face));
        let by_place = match trace.change {
            _ if trace.is_ambiguous => self.doubt_if(overlaps || self.is_repeat && self.is_close),
            change if change.is_followed() && overlaps => return self.in_place(span),
            CodeChange::Replaced if overlaps => self.in_replacement(span),
            CodeChange::Lost if self.is_repeat && self.in_scope && self.code >= 0.5 => self.link(),
            _ => self.doubt_if(self.is_possible_elsewhere(span)),
        };
        // The same call, say, in a function that was rewritten around it.
        let is_restated = self.in_function && self.is_same_kind() && self.subject >= 0.8;
        let by_subject = self.doubt_if(is_restated && !trace.change.is_same_code());
        let by_words = if self.prior.has_lost_its_code() { self.as_moved() } else { 0.0 };
        by_place.max(by_subject).max(by_words)
    }

    /// "Too complex" goes where the body of a function goes, whatever becomes of its header.
    fn by_definition(&self) -> f32 {
        let Some((was, now)) = self.was.measured.as_ref().zip(self.now.measured.as_ref()) else {
            return 0.0;
        };
        let likeness = was.likeness(now);
        match self.prior {
            prior if prior.is_closed() => 0.0,
            prior if likeness >= 0.6 && !prior.is_decided => 0.3 + likeness / 2.0,
            _ => self.doubt_if(was.share_in(now).max(now.share_in(was)) >= 0.6),
        }
    }

    /// The finding is on the lines that the thread's code was followed to.
    fn in_place(&self, span: Span) -> f32 {
        let (prior, trace) = (self.prior, &self.prior.trace);
        let is_unchanged = trace.change.is_same_code();
        // Its own token is still there, so a finding on another one is about something else.
        let is_beside =
            trace.keeps_start && span.column.is_some() && !holds_start(self.now.face, span);
        match is_beside {
            true if is_unchanged && self.is_repeat => 0.75,
            true => self.doubt_if(self.is_repeat),
            false if prior.is_closed() && !is_unchanged => 0.0,
            false if prior.claim().rule.is_none() => self.wording.min(0.5 + trace.likeness / 2.0),
            false => (trace.likeness + self.wording) / 2.0,
        }
    }

    /// The finding is on the code that took the place of the thread's.
    fn in_replacement(&self, span: Span) -> f32 {
        let least = if is_short(span) && self.in_scope { 0.2 } else { 0.5 };
        if self.is_repeat && self.code >= least && !self.prior.is_closed() {
            return self.link();
        }
        let is_one_for_one = is_short(span) && self.was.face.span.is_some_and(is_short);
        let is_related = self.in_function || self.in_scope && self.code > 0.0;
        self.doubt_if(self.is_repeat && is_related || is_one_for_one || self.code >= 0.5)
    }

    /// The finding is not where the thread's code was followed to.
    fn is_possible_elsewhere(&self, span: Span) -> bool {
        let Self { is_repeat, in_file, in_scope, in_function, code, .. } = *self;
        let trace = &self.prior.trace;
        match trace.change {
            change if change.is_same_code() => is_repeat && in_scope || self.is_of_one_name(),
            // The token that it was on is gone, and may be what the finding nearby is on.
            CodeChange::Edited | CodeChange::Replaced if self.is_close && !trace.keeps_start => {
                is_repeat && code >= 0.3
            }
            // It may have been extracted, or been aligned with a similar line of its function.
            CodeChange::Edited => is_repeat && code >= 0.7 && (trace.likeness < 0.6 || in_function),
            CodeChange::Lost => {
                is_repeat && (in_file || code >= 0.6) || in_scope && self.wording >= 0.5
            }
            CodeChange::Deleted => is_repeat && in_scope && code >= 0.4,
            CodeChange::MaybeMoved if in_function => is_repeat,
            // A long rewrite may go on past the lines that stand for it.
            CodeChange::Replaced if in_function && !is_short(span) && trace.likeness == 0.0 => {
                is_repeat
            }
            _ => is_repeat && code >= if in_file { 0.5 } else { 0.7 },
        }
    }

    /// Code that is moved and rewritten at once leaves no trace but its words.
    fn as_moved(&self) -> f32 {
        let Self { was, now, code, subject, .. } = *self;
        if !self.is_same_kind() {
            return 0.0;
        }
        let context = was.excerpt.likeness(&now.excerpt);
        let shares_a_name = was.telling_names.likeness(&now.telling_names) > 0.0;
        let kept = was.lines.share_in(&now.lines);
        let least_context = if self.was_in_file() { 0.5 } else { 0.65 };
        let moved_with_neighbours = code >= 0.7 && subject >= 0.6 && context >= least_context;
        let moved_in_function = self.in_function && code >= 0.6 && subject >= 0.5;
        let moved_whole =
            shares_a_name && kept == 1.0 && subject >= 0.8 && (self.was_in_file() || code == 1.0);
        // A decision is passed on only along code that was followed.
        let is_known_gone = self.prior.trace.change != CodeChange::Lost;
        // One function losing a line and another gaining its like are, as a rule, two edits.
        let is_between_functions =
            !self.in_scope && was.keeps_apart_from(now) && now.keeps_apart_from(was);
        let may_link =
            self.is_repeat && is_known_gone && !self.prior.is_decided && !is_between_functions;
        if may_link && (moved_with_neighbours || moved_in_function || moved_whole) {
            return self.link();
        }
        let keeps_names = shares_a_name && kept >= 0.66;
        let keeps_subject = shares_a_name && subject >= 0.8 && self.was_in_file();
        let keeps_context = context >= 0.6 && code >= 0.4;
        self.doubt_if(self.is_of_one_name() || keeps_names || keeps_subject || keeps_context)
    }

    /// Whether the messages are the same but for numbers and names.
    fn is_same_kind(&self) -> bool {
        self.is_repeat || self.was.template == self.now.template
    }

    fn was_in_file(&self) -> bool {
        self.in_file || self.prior.thread.path() == self.now.face.path
    }

    /// Whether both say the same of one name in one file, as in "MAX_SIZE is never used".
    fn is_of_one_name(&self) -> bool {
        self.is_repeat && self.was_in_file() && names_its_code(self.was.face)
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

/// Whether a message measures a function or a file, as "too many lines (373)" does.
pub fn is_measure(title: &str) -> bool {
    (counts(title, "too") || counts(title, "complexity")) && !measures_line(title)
}

/// As "line too long (91)" does.
pub fn measures_line(title: &str) -> bool {
    counts(title, "line")
}

/// Whether a message has a number and this word.
fn counts(title: &str, word: &str) -> bool {
    title.contains(|c: char| c.is_ascii_digit())
        && words(title).any(|it| it.eq_ignore_ascii_case(word))
}
