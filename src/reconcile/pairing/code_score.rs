//! Scores a thread and a finding of one rule that no key has paired.
//!
//! Where the thread's code was followed to the finding, the alignment's likeness is the score.
//! Otherwise the words of their lines must agree, and the more so the further apart they are.

use std::ops::Range;

use itertools::Itertools;

use super::Prior;
use super::by_key::Face;
use super::settle::Bar;
use super::sketch::Sketch;
use super::terms::words;
use crate::model::Span;
use crate::reconcile::trace::CodeChange;

pub const BAR: Bar = Bar { link: 0.6, margin: 0.1, doubt: 0.3 };
/// The scores of pairs that are doubted and linked. Within each range, the closer fit ranks higher.
const POSSIBLE: Range<f32> = 0.35..0.5;
const SURE: Range<f32> = BAR.link..0.9;

// How much of two sets of words is shared. Every comparison here asks for one of these, or for all.
const A_LITTLE: f32 = 0.2;
const SOME: f32 = 1.0 / 3.0;
const HALF: f32 = 0.5;
const MOST: f32 = 2.0 / 3.0;

/// How many lines apart the parts of one edited statement may end up.
const CLOSE: u32 = 6;
/// A replacement of up to this many lines is taken for a rewrite of the same statement.
const SHORT_REWRITE: u32 = 4;

/// Nothing is known of the thread but its place.
pub fn unread_score(was: Face, now: Face) -> f32 {
    if was.overlaps(now) || was.span.is_none() { POSSIBLE.start } else { 0.0 }
}

pub fn score(prior: &Prior, was: &Sketch, now: &Sketch) -> f32 {
    if was.face.names_another_package(now.face) {
        return 0.0;
    }
    let pair = Comparison::of(prior, was, now);
    let Some(span) = was.face.span else {
        let is_about_one_file = was.face.path == now.face.path && now.face.span.is_none();
        return match is_about_one_file && pair.wording >= MOST {
            true => within(SURE, pair.wording),
            false => pair.doubt_if(pair.is_repeat || is_about_one_file && pair.wording >= SOME),
        };
    };
    if pair.is_other_occurrence() {
        return pair.doubt_if(pair.is_repeat && pair.is_close);
    }
    pair.by_flagged_lines(span).max(pair.by_definition())
}

fn within(scores: Range<f32>, fit: f32) -> f32 {
    scores.start + fit * (scores.end - scores.start)
}

/// The smallest part of the project that holds both.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// The top level of a script is no function: its parts have little in common.
    Function,
    File,
    Project,
}

impl Reach {
    /// The more lines there are to choose from, the more of them are alike by chance.
    fn least_likeness(self) -> f32 {
        match self {
            Self::Function => SOME,
            Self::File => HALF,
            Self::Project => MOST,
        }
    }
}

struct Comparison<'a> {
    prior: &'a Prior<'a>,
    was: &'a Sketch<'a>,
    now: &'a Sketch<'a>,
    /// Whether the two have the same message.
    is_repeat: bool,
    reach: Reach,
    /// In one function, or both at the top level of one file.
    in_scope: bool,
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
        let reach = match in_file || prior.thread.path() == now.face.path {
            true if in_scope && was.face.claim.scope.is_some() => Reach::Function,
            true => Reach::File,
            false => Reach::Project,
        };
        Self {
            prior,
            was,
            now,
            is_repeat,
            reach,
            in_scope,
            is_close: in_file && was.face.line().abs_diff(now.face.line()) <= CLOSE,
            wording: if is_repeat { 1.0 } else { was.title.likeness(&now.title) },
            code: was.lines.likeness(&now.lines).max(was.first_line.likeness(&now.first_line)),
            subject: was.subject.likeness(&now.subject),
        }
    }

    fn link(&self) -> f32 {
        within(SURE, self.code)
    }

    fn doubt_if(&self, is_possible: bool) -> f32 {
        let signs = [self.code, self.subject, f32::from(self.in_function())];
        let fit = signs.iter().sum::<f32>() / signs.len() as f32;
        if is_possible { within(POSSIBLE, fit) } else { 0.0 }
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
            change if change.is_same_code() => {
                return self.doubt_if(self.is_repeat && self.in_scope || self.is_of_one_name());
            }
            CodeChange::Replaced if overlaps => self.in_replacement(span),
            CodeChange::Lost if self.is_repeat && self.in_scope && self.code >= HALF => self.link(),
            _ => self.doubt_if(self.is_possible_elsewhere()),
        };
        by_place.max(self.by_words())
    }

    /// "Too complex" goes where the body of a function goes, whatever becomes of its header.
    fn by_definition(&self) -> f32 {
        let bodies = self.was.measured.as_ref().zip(self.now.measured.as_ref());
        let Some((was, now)) = bodies.filter(|_| !self.prior.is_closed()) else { return 0.0 };
        match was.likeness(now) {
            likeness if likeness >= MOST && !self.prior.is_decided => {
                within(BAR.doubt..SURE.end, likeness)
            }
            _ => self.doubt_if(was.share_in(now).max(now.share_in(was)) >= HALF),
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
            true if is_unchanged && self.is_repeat => within(SURE, HALF),
            true => self.doubt_if(self.is_repeat),
            false if prior.is_closed() && !is_unchanged => 0.0,
            // Without a rule, only the words say that it is the same check.
            false if prior.claim().rule.is_none() => self.wording.min(trace.likeness.midpoint(1.0)),
            false => trace.likeness.midpoint(self.wording),
        }
    }

    /// The finding is on the code that took the place of the thread's.
    fn in_replacement(&self, span: Span) -> f32 {
        let least = if is_short(span) && self.in_scope { A_LITTLE } else { HALF };
        if self.is_repeat && self.code >= least && !self.prior.is_closed() {
            return self.link();
        }
        let is_one_for_one = is_short(span) && self.was.face.span.is_some_and(is_short);
        let is_related = self.in_function() || self.in_scope && self.code > 0.0;
        self.doubt_if(self.is_repeat && is_related || is_one_for_one || self.code >= HALF)
    }

    /// The thread's code changed, and the finding is not on what it became.
    fn is_possible_elsewhere(&self) -> bool {
        let trace = &self.prior.trace;
        let least = match trace.change {
            CodeChange::Lost if self.in_scope => return self.wording >= HALF,
            CodeChange::Lost if self.reach == Reach::File => 0.0,
            // The token that it was on is gone, and may be what the finding nearby is on.
            CodeChange::Edited | CodeChange::Replaced if self.is_close && !trace.keeps_start => {
                SOME
            }
            // It may have been extracted, or been aligned with a similar line of its function.
            CodeChange::Edited if trace.likeness < MOST || self.in_function() => MOST,
            CodeChange::Edited => return false,
            CodeChange::Deleted if !self.in_scope => return false,
            // Nothing of its line is left, in a function that has other code for it.
            CodeChange::Replaced | CodeChange::MaybeMoved
                if self.in_function() && trace.likeness == 0.0 =>
            {
                0.0
            }
            _ => self.reach.least_likeness(),
        };
        self.is_repeat && self.code >= least
    }

    /// Code that is moved and rewritten at once leaves no trace but its words.
    fn by_words(&self) -> f32 {
        let Self { was, now, reach, subject, prior, .. } = *self;
        // The messages must be the same but for numbers and names.
        if prior.is_closed() || !self.is_repeat && was.template != now.template {
            return 0.0;
        }
        let shares_a_name = was.telling_names.likeness(&now.telling_names) > 0.0;
        // The same call, say, in code that was rewritten around it.
        let is_restated =
            subject > MOST && (self.in_function() || shares_a_name && reach == Reach::File);
        if prior.trace.change == CodeChange::Edited && prior.trace.keeps_start {
            return self.doubt_if(is_restated && self.in_function());
        }
        // A line may also live on inside a longer one, if a name vouches for that.
        let kept = if shares_a_name { was.lines.share_in(&now.lines) } else { 0.0 };
        let context = was.excerpt.likeness(&now.excerpt);
        let has_its_neighbours = context >= reach.least_likeness();
        let is_like =
            self.code >= MOST && subject >= HALF && (self.in_function() || has_its_neighbours);
        let is_whole =
            kept == 1.0 && subject > MOST && (reach != Reach::Project || self.code == 1.0);
        if (is_like || is_whole) && self.may_have_moved() {
            return self.link();
        }
        let keeps_context = context >= MOST && self.code >= SOME;
        self.doubt_if(is_restated || kept >= MOST || keeps_context || self.is_of_one_name())
    }

    /// Whether words alone may link the two. A decision is passed on only along code that was
    /// followed. One function losing a line and another gaining its like are, as a rule, two edits.
    fn may_have_moved(&self) -> bool {
        let is_between_functions = !self.in_scope
            && self.was.keeps_apart_from(self.now)
            && self.now.keeps_apart_from(self.was);
        let is_known_gone = self.prior.trace.change != CodeChange::Lost;
        self.is_repeat && is_known_gone && !self.prior.is_decided && !is_between_functions
    }

    fn in_function(&self) -> bool {
        self.reach == Reach::Function
    }

    /// Whether both say the same of one name in one file, as in "MAX_SIZE is never used".
    fn is_of_one_name(&self) -> bool {
        self.is_repeat && self.reach != Reach::Project && names_its_code(self.was.face)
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
