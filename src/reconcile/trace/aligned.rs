//! Follows a span through an alignment.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{CodeChange, Trace, trivia};
use crate::model::{Place, Source, Span};
use crate::reconcile::align::{Alignment, Spot, Target};
use crate::reconcile::source::{Document, Token, lines_of, quick_hash};

/// Of a very long span, only this many tokens are compared.
const LONGEST_SPAN: usize = 1500;
/// Of a very long line, only this many tokens on each side of the span are.
const MARGIN: usize = 60;
/// Code that keeps less than this of its tokens was replaced, not edited.
const LEAST_LIKENESS: f32 = 0.34;
/// How many lines of a replacement stand for it.
const LONGEST_REPLACEMENT: usize = 30;

/// The tokens on the lines of a span, or on the next line with any if those are blank.
pub fn flagged_tokens(document: &Document, span: Span) -> Range<usize> {
    let tokens = document.tokens();
    let Some(anchor) = document.anchor(span) else { return 0..0 };
    let covered = document.tokens_in(span);
    let end = covered.end.clamp(anchor + 1, anchor + LONGEST_SPAN);
    widened(document, covered.start.min(anchor)..end.min(tokens.len()))
}

/// Widens a range of tokens to whole lines.
fn widened(document: &Document, range: Range<usize>) -> Range<usize> {
    let tokens = document.tokens();
    let lines = tokens.on_lines(tokens.line_of(range.start)..tokens.line_of(range.end - 1) + 1);
    lines.start.max(range.start.saturating_sub(MARGIN))..lines.end.min(range.end + MARGIN)
}

/// The tokens of a span's lines that matter, and where they went.
struct Passage<'a> {
    alignment: &'a Alignment,
    target: &'a Target,
    /// The kept token that is nearest to the anchor, and its new position.
    landing: (usize, usize),
    kept: Vec<usize>,
    lost: Vec<usize>,
    /// The new tokens on the lines that the kept ones are on.
    now: Range<usize>,
    fresh: Vec<usize>,
}

impl<'a> Passage<'a> {
    /// `None` if nothing of it is left.
    fn new(alignment: &'a Alignment, span: Span, anchor: usize) -> Option<Self> {
        let (tokens, flagged) = (alignment.old.tokens(), flagged_tokens(&alignment.old, span));
        // Layout and comments matter only to a finding that is about them.
        let about = tokens[anchor];
        let counts = |token: Token| {
            (about.is_layout() || !token.is_layout()) && (about.is_comment() || !token.is_comment())
        };
        let counted = flagged.clone().filter(|&at| counts(tokens[at]));
        let spots = counted.clone().filter_map(|token| Some((token, alignment.spot(token)?)));
        let (nearest, landing) = spots.min_by_key(|(token, _)| token.abs_diff(anchor))?;
        let target = &alignment.targets[landing.target()];
        let is_near = |spot: &Spot| {
            let distance = spot.token().abs_diff(landing.token());
            spot.target() == landing.target() && distance <= 4 * flagged.len() + MARGIN
        };
        let landed = |token: &usize| alignment.spot(*token).filter(is_near).map(Spot::token);
        let (kept, lost): (Vec<usize>, Vec<usize>) = counted.partition(|it| landed(it).is_some());
        let (first, last) = kept.iter().filter_map(landed).minmax().into_option()?;
        let now = widened(&target.document, first..last + 1);
        let is_fresh = |&at: &usize| target.is_fresh(at) && counts(target.document.tokens()[at]);
        let fresh = now.clone().filter(is_fresh).collect();
        Some(Self {
            alignment,
            target,
            landing: (nearest, landing.token()),
            kept,
            lost,
            now,
            fresh,
        })
    }

    fn likeness(&self) -> f32 {
        let (old, new) = (&self.alignment.old, &self.target.document);
        let kept = weight(old, &self.kept);
        kept / (kept + (weight(old, &self.lost) + weight(new, &self.fresh)) / 2.0)
    }

    fn change(&self) -> CodeChange {
        let unless_reshaped = |change| {
            let is_reshaped = self.kept.iter().any(|&at| self.alignment.is_reshaped(at));
            if is_reshaped { CodeChange::Edited } else { change }
        };
        if self.lost.is_empty() && self.fresh.is_empty() {
            unless_reshaped(CodeChange::Intact)
        } else if trivia::are_trivial(self.alignment, &self.lost, self.target, &self.fresh) {
            unless_reshaped(CodeChange::Renamed)
        } else if self.likeness() >= LEAST_LIKENESS {
            CodeChange::Edited
        } else {
            CodeChange::Replaced
        }
    }

    /// Whether new code beside it has the words that it lost, and those that it kept as well.
    fn is_ambiguous(&self) -> bool {
        let (old, new) = (&self.alignment.old, &self.target.document);
        let beside = (self.now.start.saturating_sub(MARGIN)..self.now.start)
            .chain(self.now.end..self.now.end + MARGIN);
        let fresh = beside.filter(|&at| self.target.is_fresh(at));
        let rival: FxHashSet<&str> = fresh.map(|at| new.spelling(new.tokens()[at])).collect();
        [&self.lost, &self.kept].into_iter().all(|tokens| {
            let words = tokens.iter().map(|&at| old.tokens()[at]).filter(|token| token.is_word());
            let shared = words.clone().filter(|&word| rival.contains(old.spelling(word))).count();
            shared > 0 && 2 * shared >= words.count()
        })
    }

    /// Whether the nearest code before or after it, in its function, is no longer on that side of it.
    fn has_left_its_neighbours(&self, span: Span) -> bool {
        let (alignment, old) = (self.alignment, &self.alignment.old);
        let own = flagged_tokens(old, span);
        let around = old.tokens().on_lines(old.surroundings(lines_of(span)));
        let spot = |at: usize| alignment.spot(at).filter(|_| old.tokens()[at].is_word());
        let before = (around.start..own.start).rev().take(MARGIN).find_map(spot);
        let after = (own.end..around.end).take(MARGIN).find_map(spot);
        let is_beside =
            |it: Spot| alignment.targets[it.target()].document.path == self.target.document.path;
        before.is_some_and(|it| !is_beside(it) || it.token() >= self.now.end)
            || after.is_some_and(|it| !is_beside(it) || it.token() < self.now.start)
    }

    /// A line's first word may have been matched with one on a new line above it, as `self` is when
    /// a call is wrapped in `with self.lock:`. The line is then where the rest of it is.
    fn past_new_lines(&self, start: usize) -> usize {
        let is_on_new_line =
            |token: usize| self.target.is_free(self.target.document.tokens().line_of(token));
        let landed = self.kept.iter().filter_map(|&at| self.alignment.spot(at)).map(Spot::token);
        let mut later = landed.filter(|it| (start..self.now.end).contains(it));
        if is_on_new_line(start) {
            later.find(|&it| !is_on_new_line(it)).unwrap_or(start)
        } else {
            start
        }
    }

    /// The new token that is the anchor, or that took its place.
    fn stand_in(&self, anchor: usize) -> usize {
        let (tokens, (kept, at)) = (self.target.document.tokens(), self.landing);
        let line = tokens.on_line(tokens.line_of(at));
        let is_new = |&token: &usize| self.target.is_fresh(token) || tokens[token].is_layout();
        let is_solid = |&token: &usize| !tokens[token].is_layout();
        let stand_in = if kept < anchor {
            (at + 1..line.end).take(anchor - kept).take_while(is_new).filter(is_solid).last()
        } else {
            (line.start..at).rev().take(kept - anchor).take_while(is_new).filter(is_solid).last()
        };
        stand_in.unwrap_or(at)
    }
}

/// The place in the result has no source: the caller knows which blob each path is.
pub fn follow(alignment: &Alignment, span: Span) -> Trace {
    let old = &alignment.old;
    let Some(anchor) = old.anchor(span) else { return Trace::new(CodeChange::Lost, None) };
    let Some(passage) = Passage::new(alignment, span, anchor) else {
        return vanished(alignment, anchor);
    };
    let (new, change) = (&passage.target.document, passage.change());

    let start = passage.stand_in(anchor);
    let is_whole_line = span.column.is_none() && span.line == span.end_line;
    let start = if is_whole_line { passage.past_new_lines(start) } else { start };
    let last = old.tokens_in(span).end.saturating_sub(1).max(anchor);
    let end = alignment
        .spot(last)
        .filter(|spot| alignment.targets[spot.target()].document.path == new.path);
    let limit = if last - anchor < LONGEST_SPAN { passage.now.end + 2 } else { usize::MAX };
    let end = end.map(Spot::token).filter(|end| (start..limit).contains(end));
    let end = end.unwrap_or(passage.now.end - 1).max(start);
    let scope = |document: &'_ Document, token: usize| {
        quick_hash(&document.scopes().at(document.tokens().line_of(token)).name)
    };
    Trace {
        change,
        place: Some(place(new, carry(old, span, (anchor, last), new, (start, end)))),
        likeness: passage.likeness().max(if change == CodeChange::Renamed { 0.9 } else { 0.0 }),
        keeps_start: passage.landing.0 == anchor,
        is_ambiguous: change == CodeChange::Edited && passage.is_ambiguous(),
        is_displaced: change > CodeChange::Intact && passage.has_left_its_neighbours(span),
        moved: old.path != new.path || scope(old, anchor) != scope(new, start),
        surroundings_changed: !change.is_same_code()
            || alignment.is_edited(old.tokens().on_lines(old.surroundings(lines_of(span)))),
        by_excerpt: false,
    }
}

fn weight(document: &Document, tokens: &[usize]) -> f32 {
    tokens.iter().map(|&at| document.tokens()[at].weight()).sum::<u32>() as f32
}

/// Moves a span, keeping its distance from its first and last tokens where it can.
fn carry(
    old: &Document,
    span: Span,
    was: (usize, usize),
    new: &Document,
    now: (usize, usize),
) -> Span {
    let shift =
        |value: u32, from: u32, to: u32| value.saturating_add(to).saturating_sub(from).max(1);
    let start =
        |document: &Document, at: usize| document.position(document.tokens()[at].bytes().start);
    let end = |document: &Document, at: usize| document.position(document.tokens()[at].bytes().end);
    let (from, to) = (start(old, was.0), start(new, now.0));
    let (end_from, end_to) = (end(old, was.1), end(new, now.1));
    let column = |column: u32, on_same_line: bool, from: u32, to: u32| {
        if on_same_line && column > 1 { shift(column, from, to) } else { column }
    };
    let line = shift(span.line, from.0, to.0);
    Span {
        line,
        column: span.column.map(|it| match it == from.1 && span.line == from.0 {
            true => to.1,
            false => column(it, span.line == from.0, from.1, to.1),
        }),
        end_line: shift(span.end_line, end_from.0, end_to.0).max(line),
        end_column: (span.end_column)
            .map(|it| column(it, span.end_line == end_from.0, end_from.1, end_to.1)),
    }
}

fn place(document: &Document, span: Span) -> Place {
    Place { path: document.path.clone(), source: Source::Missing, span: Some(span) }
}

/// Tells code that was deleted from code that was replaced, by what lies between its neighbours.
fn vanished(alignment: &Alignment, anchor: usize) -> Trace {
    // Its function may have moved to another file, where other code now stands in its place.
    let scope = alignment.old.scopes().at(alignment.old.tokens().line_of(anchor));
    let destination =
        (!scope.name.is_empty()).then(|| alignment.destination(scope.lines.clone())).flatten();
    if let Some((target, lines)) = destination.filter(|it| it.0 > 0 || alignment.home().is_none()) {
        let new = &alignment.targets[target];
        if new.document.surroundings(lines).any(|line| new.is_free(line)) {
            return Trace::new(CodeChange::MaybeMoved, None);
        }
    }
    let Some(home) = alignment.home() else { return Trace::new(CodeChange::Deleted, None) };
    let (old, new) = (&alignment.old, &home.document);
    let tokens = new.tokens();
    let [before, after] = alignment.neighbours(anchor);
    let fresh_run = |run: &mut dyn Iterator<Item = usize>| -> Vec<usize> {
        let solid = run.take(LONGEST_SPAN).filter(|&at| tokens[at].is_solid());
        solid.take_while(|&at| home.is_fresh(at)).collect()
    };
    let mut replacement = fresh_run(&mut (before.map_or(0, |it| it.1 + 1)..tokens.len()));
    if replacement.is_empty() {
        replacement = fresh_run(&mut (0..after.map_or(tokens.len(), |it| it.1)).rev());
    }
    if let Some((first, last)) = replacement.iter().min().zip(replacement.iter().max()) {
        let line = tokens.line_of(*first);
        let end = tokens.line_of(*last).min(line + LONGEST_REPLACEMENT);
        let span = Span::lines(line as u32 + 1, end as u32 + 1);
        return Trace::new(CodeChange::Replaced, Some(place(new, span)));
    }
    // A function that lost a line here and gained one there may do the same in other words.
    let old_scope = |token: usize| old.scopes().index_at(old.tokens().line_of(token));
    let is_rewritten = [before, after].into_iter().flatten().any(|(was, now)| {
        let scope = new.scopes().index_at(tokens.line_of(now));
        scope != 0 && old_scope(was) == old_scope(anchor) && alignment.has_grown(scope)
    });
    Trace::new(if is_rewritten { CodeChange::MaybeMoved } else { CodeChange::Deleted }, None)
}
