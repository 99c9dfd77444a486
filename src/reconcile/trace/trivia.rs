//! Tells edits that change nothing of substance: a renaming, or a new version number.

use crate::reconcile::align::{Alignment, Target};
use crate::reconcile::source::{Context, Document, Token};

/// How far from a renamed word its other uses are looked for, in tokens.
const NEARBY: usize = 1000;

/// Whether each lost token merely gave way to the fresh one of the same rank.
pub fn are_trivial(
    alignment: &Alignment,
    lost: &[usize],
    target: &Target,
    fresh: &[usize],
) -> bool {
    let (old, new) = (&alignment.old, &target.document);
    lost.len() == fresh.len()
        && lost.iter().zip(fresh).all(|(&was, &now)| {
            is_version(old, old.tokens()[was]) && is_version(new, new.tokens()[now])
                || is_renamed(old, was, new, now)
        })
}

/// As `1.2` in a string, or `v1.2.3` anywhere. Four parts make an address, which matters.
fn is_version(document: &Document, token: Token) -> bool {
    let spelling = document.spelling(token).trim_start_matches('v');
    let dots = spelling.matches('.').count();
    spelling.starts_with(|c: char| c.is_ascii_digit())
        && (dots == 2 || dots == 1 && token.context == Context::String)
}

/// Whether one name gave way to another throughout its scope, where it is also introduced.
fn is_renamed(old: &Document, was: usize, new: &Document, now: usize) -> bool {
    let (before, after) = (old.tokens()[was], new.tokens()[now]);
    let is_name = |document: &Document, token: Token| {
        token.is_word()
            && token.context == Context::Code
            && !document.spelling(token).starts_with(|c: char| c.is_ascii_digit())
    };
    if !is_name(old, before) || !is_name(new, after) {
        return false;
    }
    let names_scope = |document: &Document, at: usize| {
        let scope = document.scopes().at(document.tokens().line_of(at));
        scope.own_name() == document.spelling(document.tokens()[at])
    };
    let is_complete = uses(old, was, after).count() == 0 && uses(new, now, before).count() == 0;
    let is_bound = || uses(old, was, before).any(|at| is_binding(old, at));
    is_complete && (names_scope(old, was) && names_scope(new, now) || is_bound())
}

fn uses(document: &Document, near: usize, word: Token) -> impl Iterator<Item = usize> {
    let tokens = document.tokens();
    let scope = tokens.on_lines(document.scopes().at(tokens.line_of(near)).lines.clone());
    let nearby = scope.start.max(near.saturating_sub(NEARBY))..scope.end.min(near + NEARBY);
    nearby.filter(move |&at| tokens[at].hash == word.hash)
}

/// Whether a name is introduced here: in a header, after `for` or `as`, or by an assignment.
fn is_binding(document: &Document, at: usize) -> bool {
    let tokens = document.tokens();
    let spelling = |at: usize| tokens.get(at).map_or("", |&token| document.spelling(token));
    let (line, previous) = (tokens.line_of(at), spelling(at.wrapping_sub(1)));
    let scope = document.scopes().at(line);
    let in_header = || tokens.on_line(line).take(16).any(|at| spelling(at) == scope.own_name());
    let is_assigned = matches!(
        (spelling(at + 1), spelling(at + 2)),
        ("=", next) if next != "=" && !matches!(previous, "(" | ",")
    ) || (spelling(at + 1), spelling(at + 2)) == (":", "=");
    previous != "."
        && (is_assigned
            || matches!(previous, "for" | "as" | "let" | "var" | "const")
            || line <= scope.lines.start + 2 && spelling(at + 1) != "(" && in_header())
}
