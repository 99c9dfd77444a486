//! Keeps the pages in `docs/reference/` as the code describes them.

use std::path::Path;

use itertools::Itertools;
use schemars::JsonSchema;

const UPDATE: &str = "UPDATE_DOCS=1 cargo test --lib reference";

/// Fails if the page is stale, unless `UPDATE_DOCS` asks to rewrite it.
#[track_caller]
pub fn assert_current(page: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference").join(page);
    let text = format!("<!-- Generated from the code by: {UPDATE} -->\n\n{text}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    let stored = std::fs::read_to_string(&path).unwrap();
    assert!(stored.lines().eq(text.lines()), "{page} is stale. Run: {UPDATE}");
}

pub fn table<Cells: AsRef<[String]>>(
    columns: &[&str],
    rows: impl IntoIterator<Item = Cells>,
) -> String {
    let cell = |text: &String| text.replace('\n', " ").replace('|', "\\|");
    let rows = rows.into_iter().map(|row| row.as_ref().iter().map(cell).join(" | "));
    let rows: String = rows.map(|row| format!("| {row} |\n")).collect();
    format!("| {} |\n{}|\n{rows}", columns.join(" | "), "|---".repeat(columns.len()))
}

/// A table of a struct's keys, each with its doc comment. Neighbours with one comment share a row.
pub fn table_of_keys<T: JsonSchema>() -> String {
    let schema = schemars::schema_for!(T);
    let keys = schema.get("properties").and_then(|it| it.as_object()).unwrap();
    let rows = keys.iter().map(|(key, field)| {
        let meaning = field["description"].as_str();
        [format!("`{key}`"), meaning.unwrap_or_else(|| panic!("`{key}` needs a comment")).into()]
    });
    let rows = rows.coalesce(|a, b| match a[1] == b[1] {
        true => Ok([format!("{}, {}", a[0], b[0]), a[1].clone()]),
        false => Err((a, b)),
    });
    table(&["Key", "Meaning"], rows)
}
