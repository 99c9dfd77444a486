//! What a report amounts to: whether it is a whole review, and whether that is clean.

use std::collections::BTreeSet;
use std::path::Path;

use crate::model::{Gap, Outcome, RepoPath, ReviewerKind};

/// `claimed` is how the reviewer ended, and `findings` counts those that nothing suppresses.
pub fn outcome(claimed: Outcome, gaps: usize, findings: usize) -> Outcome {
    match (gaps, findings) {
        (1.., _) => Outcome::Partial,
        (0, 1..) => Outcome::Findings,
        (0, 0) if claimed == Outcome::NothingToReview => claimed,
        (0, 0) => Outcome::Clean,
    }
}

/// How many of the gaps `now` were there `then`, in a file or a folder that has not changed since.
/// They hold up no change, since no review could do better.
pub fn old_gaps<'a>(
    now: &[Gap],
    then: impl Iterator<Item = &'a Gap>,
    changed: impl Iterator<Item = &'a RepoPath>,
) -> usize {
    let then: BTreeSet<_> = then.filter_map(|gap| gap.path.as_ref()).collect();
    let touched: BTreeSet<_> = changed.flat_map(RepoPath::folders_and_self).collect();
    let paths = now.iter().filter_map(|gap| gap.path.as_ref());
    paths.filter(|path| then.contains(path) && !touched.contains(path.as_str())).count()
}

/// The `changed` files that a report leaves out, though it lists the files that it `covered`.
/// `explained` are those that it reported on, could not read, or was not meant to.
pub fn omitted<'a, 'b>(
    kind: ReviewerKind,
    changed: impl Iterator<Item = &'a RepoPath>,
    covered: &'b [RepoPath],
    explained: impl Iterator<Item = &'b RepoPath>,
) -> Vec<&'a RepoPath> {
    fn extension(path: &RepoPath) -> Option<&std::ffi::OsStr> {
        Path::new(path.as_str()).extension()
    }
    let known: BTreeSet<&str> = covered.iter().chain(explained).map(RepoPath::as_str).collect();
    // A linter is not expected to read other languages.
    let extensions: BTreeSet<_> = covered.iter().map(extension).collect();
    let is_omitted = |path: &&RepoPath| {
        (kind == ReviewerKind::Sampled || extensions.contains(&extension(path)))
            && !path.folders_and_self().chain([""]).any(|it| known.contains(it))
    };
    changed.filter(is_omitted).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use Outcome::*;

    #[test]
    fn a_gap_is_never_clean() {
        for (claimed, gaps, findings, expected) in [
            (Clean, 1, 0, Partial),
            (Clean, 1, 3, Partial),
            (Clean, 0, 3, Findings),
            (Clean, 0, 0, Clean),
            (NothingToReview, 0, 0, NothingToReview),
        ] {
            assert_eq!(outcome(claimed, gaps, findings), expected);
        }
    }

    #[test]
    fn a_gap_is_old_if_it_has_a_place_that_was_a_gap_and_has_not_changed() {
        let gap = |path: Option<&str>| Gap { path: path.map(RepoPath::from), why: String::new() };
        let then = [None, Some("old.py"), Some("web"), Some("api")].map(gap);
        let changed = ["a.py", "web/a.ts"].map(RepoPath::from);
        for (now, expected) in
            [(None, 0), (Some("old.py"), 1), (Some("api"), 1), (Some("web"), 0), (Some("b.py"), 0)]
        {
            assert_eq!(old_gaps(&[gap(now)], then.iter(), changed.iter()), expected, "{now:?}");
        }
    }

    #[test]
    fn a_linter_must_cover_its_language_and_a_model_everything() {
        let paths = |text: &str| text.split(' ').map(RepoPath::from).collect::<Vec<_>>();
        let (changed, explained) = (paths("a.py b.py lib/c.py d.py notes.txt"), paths("d.py"));
        for (kind, covered, expected) in [
            (ReviewerKind::Exhaustive, "a.py lib", "b.py"),
            (ReviewerKind::Sampled, "a.py lib", "b.py notes.txt"),
            (ReviewerKind::Sampled, "", ""),
        ] {
            let left = omitted(kind, changed.iter(), &paths(covered), explained.iter());
            assert_eq!(itertools::join(left, " "), expected);
        }
    }
}
