//! Whether the change that a relative's thread is about has reached our history.

use super::EditState;

/// What is known of a thread that no ancestor has.
#[derive(Clone, Copy, Debug, Default)]
pub struct ArrivalFacts {
    /// What is here of the edits that it was first reported on, if those can be read.
    pub edit: Option<EditState>,
    /// Whether its change is taken to be here where it cannot be read.
    pub is_vouched_for: bool,
    /// Whether its judgment is on a commit that one of ours was copied from.
    pub is_copied: bool,
    /// Whether a commit of ours makes the very edits of that commit.
    pub is_repeated: bool,
    /// Whether its branch wrote its line.
    pub is_line_written: bool,
    /// For a thread whose code differs now, whether our base or the commit that brought the copy had
    /// its line.
    pub had_line: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// Its line was here and has changed since, so it counts as an ancestor's thread does.
    WasHere,
    Edit(EditState),
}

pub fn arrival(facts: ArrivalFacts) -> Arrival {
    let ArrivalFacts { edit, is_vouched_for, is_copied, is_repeated, is_line_written, had_line } =
        facts;
    let assumed = if is_vouched_for { EditState::Present } else { EditState::Undone };
    match had_line {
        Some(true) if is_line_written || is_copied && is_vouched_for => Arrival::WasHere,
        // Another commit of its branch wrote the line, and we repeat only this one.
        Some(false) if is_line_written && is_repeated => Arrival::Edit(EditState::Undone),
        _ => Arrival::Edit(edit.unwrap_or(assumed)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Arrival::*;
    use EditState::*;

    #[test]
    fn the_line_decides_then_the_edits_and_then_the_branch() {
        let unknown = ArrivalFacts::default();
        let copy = ArrivalFacts { is_copied: true, is_vouched_for: true, ..unknown };
        let written = ArrivalFacts { is_line_written: true, ..unknown };
        let picked = ArrivalFacts { is_repeated: true, is_line_written: true, ..copy };
        for (why, facts, had_line, expected) in [
            ("a squash with conflicts, then a fix", written, Some(true), WasHere),
            ("a squash of a branch that began on it, then a fix", copy, Some(true), WasHere),
            ("two branches have one stock line", unknown, Some(true), Edit(Undone)),
            ("another commit of its branch is picked", picked, Some(false), Edit(Undone)),
            ("a squash that altered its line", copy, Some(false), Edit(Present)),
            (
                "its commit was dropped",
                ArrivalFacts { edit: Some(Undone), ..copy },
                None,
                Edit(Undone),
            ),
            ("nothing speaks for it", unknown, None, Edit(Undone)),
        ] {
            assert_eq!(arrival(ArrivalFacts { had_line, ..facts }), expected, "{why}");
        }
    }
}
