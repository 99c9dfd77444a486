//! What the flagged lines say of two findings whose words are alike.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::reconcile::pairing::Prior;
use crate::reconcile::pairing::by_key::Face;
use crate::reconcile::pairing::terms::{is_filler, words};

fn code_words(face: Face<'_>) -> FxHashSet<&str> {
    words(face.code()).collect()
}

pub fn are_twin_lines(a: Face, b: Face) -> bool {
    let [ours, theirs] = [a, b].map(code_words);
    2 * ours.intersection(&theirs).count() >= ours.len().max(theirs.len())
}

/// Whether two lines look alike, and each finding names something that only its own line has.
pub fn are_about_twin_lines(a: Face, b: Face) -> bool {
    are_twin_lines(a, b) && own_names(a, b).next().is_some() && own_names(b, a).next().is_some()
}

/// Whether a finding is on code that the thread's did not become, and is plainly about that code.
/// So it is if each speaks of something on its own line that the other never mentions, or if the
/// thread's line is gone and the finding's has nothing of it.
pub fn is_on_other_code(prior: &Prior, now: Face) -> bool {
    let (was, is_followed) = (Face::of_prior(prior), prior.trace.change.is_followed());
    // Where a fix has been in between, even a line in the very same place may be a new one.
    let is_sure = prior.trace.change.is_same_code()
        || is_followed && !prior.trace.may_be_look_alike() && !prior.is_closed();
    if is_sure && was.overlaps(now) || was.code().is_empty() || now.code().is_empty() {
        return false;
    }
    let has_own_subject = |face: Face, other: Face| {
        let said = || words(&other.claim.title).chain(words(&other.claim.body));
        own_names(face, other).any(|name| is_telling(name) && !said().contains(&name))
    };
    let have_nothing_in_common =
        || !code_words(was).intersection(&code_words(now)).any(|it| is_telling(it));
    has_own_subject(was, now) && has_own_subject(now, was)
        || !is_followed && was.words() != now.words() && have_nothing_in_common()
}

/// The words of a finding's title that are on its line, and not on the other's.
fn own_names<'a>(face: Face<'a>, other: Face<'a>) -> impl Iterator<Item = &'a str> {
    let is_on = |face: Face, word: &str| words(face.code()).contains(&word);
    words(&face.claim.title).filter(move |it| is_on(face, it) && !is_on(other, it))
}

fn is_telling(word: &str) -> bool {
    !is_filler(word) && !word.starts_with(|c: char| c.is_ascii_digit())
}
