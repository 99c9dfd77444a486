//! Comparing two short texts, to show a person what differs.

use gix::diff::blob::{Algorithm, Diff, InternedInput};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeTag {
    Equal,
    Delete,
    Insert,
}

/// The stretches of lines or words that both sides have, and those that only one has, in order.
pub fn diff_pieces<'a, 'b>(
    before: &'a [&'b str],
    after: &'a [&'b str],
) -> Vec<(ChangeTag, &'a [&'b str])> {
    let mut input = InternedInput::default();
    input.update_before(before.iter().copied());
    input.update_after(after.iter().copied());
    let (mut stretches, mut done) = (Vec::new(), 0);
    for hunk in Diff::compute(Algorithm::Myers, &input).hunks() {
        let (start, end) = (hunk.before.start as usize, hunk.before.end as usize);
        stretches.extend([
            (ChangeTag::Equal, &before[done..start]),
            (ChangeTag::Delete, &before[start..end]),
            (ChangeTag::Insert, &after[hunk.after.start as usize..hunk.after.end as usize]),
        ]);
        done = end;
    }
    stretches.push((ChangeTag::Equal, &before[done..]));
    stretches.retain(|(_, pieces)| !pieces.is_empty());
    stretches
}

#[cfg(test)]
mod tests {
    use super::ChangeTag::{Delete, Equal, Insert};
    use super::*;

    #[test]
    fn each_piece_is_in_one_stretch() {
        let stretches = diff_pieces(&["a", "b", "c"], &["x", "a", "y", "c"]);
        let expected = [(Insert, "x"), (Equal, "a"), (Delete, "b"), (Insert, "y"), (Equal, "c")];
        assert!(
            stretches
                .iter()
                .map(|(tag, it)| (*tag, it.concat()))
                .eq(expected.map(|(tag, it)| (tag, it.to_owned())))
        );
        assert_eq!(diff_pieces(&["a", "b"], &[]), [(Delete, &["a", "b"][..])]);
        assert_eq!(diff_pieces(&[], &[]), []);
    }
}
