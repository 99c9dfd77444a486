//! A result's `fixes`. They are read apart, so that one which is malformed costs only itself.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::log::ArtifactLocation;
use super::lookup::Lookup;
use crate::formats::read::values::Number;
use crate::model::TextPosition::{Column, EndOfLine, Offset};
use crate::model::{Replaced, Replacement, TextUnit};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fix<'a> {
    #[serde(borrow)]
    artifact_changes: Vec<ArtifactChange<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ArtifactChange<'a> {
    #[serde(borrow)]
    artifact_location: ArtifactLocation<'a>,
    replacements: Vec<SarifReplacement>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SarifReplacement {
    deleted_region: DeletedRegion,
    inserted_content: Option<Content>,
}

#[derive(Deserialize)]
struct Content {
    text: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DeletedRegion {
    start_line: Number,
    start_column: Number,
    end_line: Number,
    end_column: Number,
    char_offset: Number,
    char_length: Number,
    byte_offset: Number,
    byte_length: Number,
}

/// Fixes are alternatives. This takes the first that stays within the result's own `file`.
pub fn edits(
    fixes: &RawValue,
    file: &ArtifactLocation,
    lookup: &Lookup,
    known_unit: Option<TextUnit>,
) -> Option<Vec<Replacement>> {
    let unit = match lookup.run.column_kind.as_deref() {
        Some("unicodeCodePoints") => TextUnit::Character,
        Some("utf16CodeUnits") => TextUnit::Utf16,
        _ => known_unit.unwrap_or(TextUnit::Unknown),
    };
    let is_own = |it: &ArtifactLocation| {
        it.uri.is_some() && it.uri == file.uri || lookup.uri(it) == lookup.uri(file)
    };
    let fixes: Vec<Fix> = serde_json::from_str(fixes.get()).ok()?;
    let fix = fixes
        .into_iter()
        .find(|fix| fix.artifact_changes.iter().all(|it| is_own(&it.artifact_location)))?;
    let edit = |it: SarifReplacement| {
        let text = it.inserted_content.map_or(Some(String::new()), |content| content.text)?;
        Some(Replacement { of: it.deleted_region.replaced(unit)?, text })
    };
    fix.artifact_changes.into_iter().flat_map(|change| change.replacements).map(edit).collect()
}

impl DeletedRegion {
    fn replaced(&self, unit: TextUnit) -> Option<Replaced> {
        let by_offset = |offset: Number, length: Number, unit| {
            let end = offset.0?.checked_add(length.0.unwrap_or(0))?;
            Some(Replaced::Between(Offset(offset.0?), Offset(end), unit))
        };
        let by_line = self.start_line.0.map(|line| {
            let end_line = self.end_line.0.unwrap_or(line);
            let end =
                self.end_column.0.map_or(EndOfLine(end_line), |column| Column(end_line, column));
            Replaced::Between(Column(line, self.start_column.0.unwrap_or(1)), end, unit)
        });
        by_line
            .or_else(|| by_offset(self.char_offset, self.char_length, unit))
            .or_else(|| by_offset(self.byte_offset, self.byte_length, TextUnit::Byte))
    }
}
