//! Tells edits that change nothing of substance: a renaming, or a new version number.

use super::{flagged_tokens, versions};
use crate::model::Span;
use crate::reconcile::align::{Alignment, Target};
use crate::reconcile::source::{Context, Document, Token};

/// How far from a renamed word its other uses are looked for, in tokens.
const NEARBY: usize = 1000;
/// An edit of more tokens than this is not looked at one by one.
const MOST_TRIVIAL: usize = 200;

/// Words by which a finding says that it is about what something is called.
#[rustfmt::skip]
const ABOUT_NAMES: &[&str] = &[
    "ambiguous", "builtin", "convention", "misleading", "misspel", "poor name", "name should", "named", "naming", "rename",
    "shadow", "spelling", "typo", "unused",
];

/// Whether the lost tokens merely gave way to other names and versions, in the same order.
pub fn are_trivial(
    alignment: &Alignment,
    lost: &[usize],
    target: &Target,
    fresh: &[usize],
) -> bool {
    let (old, new) = (&alignment.old, &target.document);
    if lost.len().max(fresh.len()) > MOST_TRIVIAL {
        return false;
    }
    let (was, lost) = without_versions(old, lost);
    let (now, fresh) = without_versions(new, fresh);
    was == now
        && lost.len() == fresh.len()
        && lost.iter().zip(fresh).all(|(&was, now)| is_renamed(old, was, new, now))
}

/// The kinds of the versions that start among some changed tokens, and the tokens outside any.
fn without_versions(document: &Document, changed: &[usize]) -> (Vec<versions::Kind>, Vec<usize>) {
    let (mut kinds, mut rest) = (Vec::new(), Vec::new());
    for &at in changed {
        match versions::holding(document, at) {
            Some((kind, bytes)) if bytes.start == document.tokens()[at].bytes().start => {
                kinds.push(kind)
            }
            Some(_) => {}
            None => rest.push(at),
        }
    }
    (kinds, rest)
}

/// Whether a finding is about a name that is gone from its lines. The renaming may be its fix.
pub fn renames_subject(alignment: &Alignment, title: &str, span: Span) -> bool {
    let (old, lowered) = (&alignment.old, format!("{title} ").to_lowercase());
    let words = || title.split(|c: char| !c.is_alphanumeric() && c != '_');
    let is_about_names = ABOUT_NAMES.iter().any(|it| lowered.contains(it));
    let is_meant = |name: &str| {
        let is_quoted =
            ['`', '\'', '"'].iter().any(|it| title.contains(&format!("{it}{name}{it}")));
        is_quoted || words().any(|it| it == name) && is_about_names
    };
    let lost = flagged_tokens(old, span).filter(|&at| alignment.spot(at).is_none());
    let names =
        lost.filter(|&at| old.tokens()[at].is_word() && versions::holding(old, at).is_none());
    names.map(|at| old.spelling(old.tokens()[at])).any(is_meant)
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
