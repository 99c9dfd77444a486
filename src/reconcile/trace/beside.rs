//! Findings that are not about the very line that they stand on.

use super::{CodeChange, Trace, flagged_tokens, follow};
use crate::model::{Claim, Place, Source, Span};
use crate::reconcile::align::Alignment;
use crate::reconcile::pairing::Vocabulary;

/// How many lines below a comment its code may start.
const BELOW_COMMENT: usize = 10;

/// What became of the code that a finding is about, if the line that it stood on is gone.
pub fn trace(alignment: &Alignment, claim: &Claim, span: Span) -> Option<Trace> {
    below_comment(alignment, span).or_else(|| whole_file(alignment, claim, span))
}

/// A comment is about the code below it. The finding may have meant either, so it is in doubt.
fn below_comment(alignment: &Alignment, span: Span) -> Option<Trace> {
    let (tokens, flagged) = (alignment.old.tokens(), flagged_tokens(&alignment.old, span));
    if flagged.is_empty() || !tokens[flagged.clone()].iter().all(|it| it.is_comment()) {
        return None;
    }
    let line = tokens.line_of((flagged.end..tokens.len()).find(|&at| tokens[at].is_solid())?) + 1;
    let code = (line <= span.end_line as usize + BELOW_COMMENT)
        .then(|| follow(alignment, Span::lines(line as u32, line as u32)))?;
    let place = code.place.clone().filter(|_| code.change.is_followed())?;
    Some(Trace { moved: code.moved, ..Trace::new(CodeChange::Replaced, Some(place)) })
}

/// Tools that must name a line put a finding about a manifest on its first, whatever is there.
fn whole_file(alignment: &Alignment, claim: &Claim, span: Span) -> Option<Trace> {
    let (old, home) = (&alignment.old, alignment.home()?);
    if span.end_line != 1 || span.column > Some(1) || !old.language.definitions.is_empty() {
        return None;
    }
    let mut vocabulary = Vocabulary::default();
    let said = vocabulary.topics(&format!("{} {}", claim.title, claim.body));
    let place =
        Place { path: home.document.path.clone(), source: Source::Missing, span: Some(span) };
    let trace = Trace { surroundings_changed: true, ..Trace::new(CodeChange::Intact, Some(place)) };
    said.is_disjoint(&vocabulary.topics(old.line(0))).then_some(trace)
}
