//! Follows a span through an alignment.

use std::ops::Range;

use super::{Course, Trace, trivia};
use crate::model::{Place, Source, Span};
use crate::reconcile::align::{Alignment, Spot, Target};
use crate::reconcile::source::{Document, Token, lines_of};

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

/// The place in the result has no source: the caller knows which blob each path is.
pub fn follow(alignment: &Alignment, span: Span) -> Trace {
    let old = &alignment.old;
    let (tokens, flagged) = (old.tokens(), flagged_tokens(old, span));
    let Some(anchor) = old.anchor(span) else { return Trace::new(Course::Lost, None) };
    let is_about_comment = tokens[anchor].is_comment();
    let is_bare = !flagged.clone().any(|at| !tokens[at].is_layout());
    let counts =
        |token: Token| (is_bare || !token.is_layout()) && (is_about_comment || !token.is_comment());
    let counted: Vec<usize> = flagged.clone().filter(|&at| counts(tokens[at])).collect();
    let kept = counted.iter().filter_map(|&token| Some((token, alignment.spot(token)?)));
    let Some(landing) = kept.clone().min_by_key(|(token, _)| token.abs_diff(anchor)) else {
        return vanished(alignment, anchor);
    };
    let target = &alignment.targets[landing.1.target()];
    let (new, reach) = (&target.document, 4 * flagged.len() + MARGIN);
    let is_near = |spot: Spot| {
        spot.target() == landing.1.target() && spot.token().abs_diff(landing.1.token()) <= reach
    };
    let near = |token: usize| alignment.spot(token).filter(|&it| is_near(it)).map(Spot::token);
    let landed = || counted.iter().filter_map(|&token| near(token));
    let first = landed().min().unwrap_or(landing.1.token());
    let now = widened(new, first..landed().max().unwrap_or(first) + 1);

    let lost: Vec<usize> = counted.iter().copied().filter(|&at| near(at).is_none()).collect();
    let is_fresh = |&at: &usize| target.is_fresh(at) && counts(new.tokens()[at]);
    let fresh: Vec<usize> = now.clone().filter(is_fresh).collect();
    let likeness = likeness(weight(old, &counted), weight(old, &lost), weight(new, &fresh));
    let course = if lost.is_empty() && fresh.is_empty() {
        Course::Intact
    } else if trivia::are_trivial(alignment, &lost, target, &fresh) {
        Course::Retouched
    } else if likeness >= LEAST_LIKENESS {
        Course::Edited
    } else {
        Course::Replaced
    };

    let start = stand_in(target, anchor, landing);
    let last = old.tokens_in(span).end.saturating_sub(1).max(anchor);
    let end = alignment.spot(last).filter(|spot| spot.target() == landing.1.target());
    let end = end.map(Spot::token).filter(|&end| end >= start).unwrap_or(now.end - 1);
    let (old_line, new_line) = (tokens.line_of(anchor), new.tokens().line_of(start));
    let surroundings = tokens.on_lines(old.surroundings(lines_of(span)));
    Trace {
        course,
        place: Some(place(new, carry(old, span, (anchor, last), new, (start, end.max(start))))),
        likeness: if course == Course::Retouched { likeness.max(0.9) } else { likeness },
        keeps_start: landing.0 == anchor,
        moved: old.path != new.path
            || old.scopes().at(old_line).name != new.scopes().at(new_line).name,
        surroundings_changed: alignment.is_edited(surroundings),
        by_excerpt: false,
    }
}

fn weight(document: &Document, tokens: &[usize]) -> f32 {
    tokens.iter().map(|&at| document.tokens()[at].weight()).sum::<u32>() as f32
}

fn likeness(whole: f32, lost: f32, fresh: f32) -> f32 {
    (whole - lost) / (whole - lost + (lost + fresh) / 2.0)
}

/// The new token that is, or took the place of, the anchor, given its nearest kept neighbour.
fn stand_in(target: &Target, anchor: usize, (kept, spot): (usize, Spot)) -> usize {
    let (tokens, at) = (target.document.tokens(), spot.token());
    let line = tokens.on_line(tokens.line_of(at));
    let is_new = |&token: &usize| target.is_fresh(token) || tokens[token].is_layout();
    let is_solid = |&token: &usize| !tokens[token].is_layout();
    let stand_in = if kept < anchor {
        (at + 1..line.end).take(anchor - kept).take_while(is_new).filter(is_solid).last()
    } else {
        (line.start..at).rev().take(kept - anchor).take_while(is_new).filter(is_solid).last()
    };
    stand_in.unwrap_or(at)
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
    let Some(home) = alignment.home() else { return Trace::new(Course::Deleted, None) };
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
        return Trace::new(Course::Replaced, Some(place(new, span)));
    }
    // A function that lost a line here and gained one there may do the same in other words.
    let old_scope = |token: usize| old.scopes().index_at(old.tokens().line_of(token));
    let is_rewritten = [before, after].into_iter().flatten().any(|(was, now)| {
        let scope = new.scopes().index_at(tokens.line_of(now));
        scope != 0 && old_scope(was) == old_scope(anchor) && alignment.has_grown(scope)
    });
    Trace::new(if is_rewritten { Course::Strayed } else { Course::Deleted }, None)
}
