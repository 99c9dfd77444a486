//! The edits that a reviewer offers as the fix of a finding. All are in the finding's own file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ChangeTag, diff_pieces};

/// An edit as a report gives it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Replacement {
    pub of: Replaced,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Replaced {
    /// The occurrence of this code that is nearest to the finding.
    Code(String),
    /// Whole lines, the first and the last, counting from 1.
    Lines(u32, u32),
    /// From the first position up to the second.
    Between(TextPosition, TextPosition, TextUnit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TextPosition {
    /// A line and a column, both from 1.
    Column(u32, u32),
    /// Just before the line's break.
    EndOfLine(u32),
    /// From the start of the file, counting from 0.
    Offset(u32),
}

/// What a tool counts its columns and offsets in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TextUnit {
    Byte,
    Character,
    Utf16,
    /// Then a position can be trusted only where all units agree.
    Unknown,
}

/// An edit as it is stored: whole lines, ended by `\n`. It holds no line number, so it survives a shift.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct SuggestedEdit {
    pub new: String,
    /// Its first line less the finding's first line.
    pub offset: i32,
    /// At least one line.
    pub old: String,
}

/// An edit at the lines of one version of its file, which are known to read as `old`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct PlacedEdit {
    pub line: u32,
    /// Inclusive.
    pub end_line: u32,
    pub old: String,
    /// Whole lines with their line ends. Empty if the old ones are only deleted.
    pub new: String,
}

impl PlacedEdit {
    /// Each line with its sign, as in a diff.
    pub fn signed_lines(&self) -> impl Iterator<Item = (char, &str)> {
        let [old, new] =
            [&self.old, &self.new].map(|it| it.split_inclusive('\n').collect::<Vec<_>>());
        let signed = diff_pieces(&old, &new).into_iter().flat_map(|(tag, lines)| {
            let sign = match tag {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            lines.iter().flat_map(|line| line.lines()).map(move |line| (sign, line))
        });
        signed.collect::<Vec<_>>().into_iter()
    }
}
