//! The message of a commit that the fix loop makes.

use itertools::Itertools;

use super::{counted, printable, shortened};
use crate::model::ListedThread;

const SUBJECT_CHARACTERS: usize = 72;
const TITLE_CHARACTERS: usize = 120;

pub fn commit_message(threads: &[ListedThread]) -> String {
    let only_file = threads.iter().map(|it| it.path.as_ref()).all_equal_value().ok().flatten();
    let subject = match (threads, only_file) {
        ([only], _) => {
            format!("Fix \"{}\"", shortened(&inert(&only.title), SUBJECT_CHARACTERS - 6))
        }
        (_, Some(path)) => {
            format!("Fix {} in {}", counted(threads.len(), "finding"), inert(path.file_name()))
        }
        (_, None) => format!("Fix {}", counted(threads.len(), "finding")),
    };
    let item = |it: &ListedThread| {
        let line = it.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = it.path.as_ref().map(|path| format!("{path}{line}: ")).unwrap_or_default();
        let title = shortened(&it.title, TITLE_CHARACTERS);
        format!("- {} ({}, {})", inert(&format!("{place}{title}")), it.reviewer, it.severity)
    };
    let trailers = threads.iter().map(|it| format!("Review-Finding: {}", it.address())).join("\n");
    format!("{subject}\n\n{}\n\n{trailers}", threads.iter().map(item).join("\n"))
}

/// A reviewer's words as one line on which no forge acts: it closes no issue, mentions nobody and
/// skips no pipeline.
fn inert(text: &str) -> String {
    let replacements = [
        ("#", "# "),
        ("@", "@ "),
        ("://", ": //"),
        ("GH-", "GH "),
        ("gh-", "gh "),
        ("[", "("),
        ("]", ")"),
    ];
    replacements
        .iter()
        .fold(printable(text).into_owned(), |text, (from, to)| text.replace(from, to))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_gives_a_forge_no_order() {
        assert_eq!(
            inert("Closes #12, GH-3 and https://x/issues/4 @ann [skip ci]\nSigned-off-by: Ann"),
            "Closes # 12, GH 3 and https: //x/issues/4 @ ann (skip ci) Signed-off-by: Ann"
        );
    }
}
