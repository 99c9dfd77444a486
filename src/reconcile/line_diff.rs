//! Whole lines that differ between two versions of a file.

use std::sync::Arc;

use gix::diff::blob::{Algorithm, Hunk, InternedInput, diff_with_slider_heuristics};
use rustc_hash::FxHashMap;

use super::{Code, excerpt};
use crate::model::{BlobId, ShortHash};

/// Shorter lines occur everywhere, and lead to no particular change.
const SHORTEST_TELLING_LINE: usize = 6;

/// An absent file is empty. `None` if it is binary, huge or not in this clone.
pub fn text_of(code: &dyn Code, blob: Option<BlobId>) -> Option<Arc<str>> {
    blob.map_or_else(|| Some("".into()), |blob| code.text(blob))
}

/// Lines count from 0.
pub fn hunks(before: &str, after: &str) -> Vec<Hunk> {
    let input = InternedInput::new(before, after);
    diff_with_slider_heuristics(Algorithm::Myers, &input).hunks().collect()
}

/// Hashes of the lines that the changed files gained or lost, whatever their indentation.
pub fn changed_lines(code: &dyn Code) -> Vec<ShortHash> {
    let mut hashes = Vec::new();
    for file in code.changed() {
        let [before, after] =
            [file.before, file.after].map(|it| text_of(code, it).unwrap_or_default());
        let mut balance = FxHashMap::<&str, i32>::default();
        for (text, step) in [(&before, -1), (&after, 1)] {
            text.lines().for_each(|line| *balance.entry(line.trim()).or_default() += step);
        }
        balance.retain(|line, count| *count != 0 && line.len() >= SHORTEST_TELLING_LINE);
        hashes.extend(balance.into_keys().map(excerpt::mark));
    }
    hashes
}

/// Hashes of the lines that a diff shows as added, those that only moved too.
pub fn added_lines(code: &dyn Code) -> Vec<ShortHash> {
    let mut hashes = Vec::new();
    for file in code.changed() {
        let [before, after] =
            [file.before, file.after].map(|it| text_of(code, it).unwrap_or_default());
        let lines: Vec<_> = after.lines().collect();
        let added = hunks(&before, &after).into_iter().flat_map(|hunk| hunk.after);
        hashes.extend(added.filter_map(|at| lines.get(at as usize).copied()).map(excerpt::mark));
    }
    hashes
}
