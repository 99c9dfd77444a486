//! Telling a binary file, which no reviewer misses, from text that a diff fails to show.

use anyhow::Result;

use crate::repo::{FileChange, Repo};

/// Many languages run a file with a NUL in a comment, though git calls it binary.
const SOURCE_EXTENSIONS: &str = "bash bat c cc cjs cmd cpp cs css dart ex go gradle h hpp html java \
    js json jsx kt lua m mjs php pl ps1 py r rb rs scala sh sql swift tf toml ts tsx vue xml yaml yml";

pub(super) fn is_binary(diff: &str) -> bool {
    diff.lines().next_back().is_some_and(|line| line.starts_with("Binary files "))
}

/// Why a file's diff shows no lines, if the file is or was text all the same.
pub(super) fn hidden_text(repo: &Repo, change: &FileChange, diff: &str) -> Result<Option<String>> {
    let Some(after) = change.after.filter(|_| is_binary(diff)) else { return Ok(None) };
    let bytes = repo.blob(after.blob)?;
    if !bytes.contains(&0) {
        return Ok(Some("it is too large to compare, or was binary before".into()));
    }
    let before = change.before.map(|it| repo.text_blob(it.blob)).transpose()?.flatten();
    let extension = change.path.file_name().rsplit_once('.').map_or("", |(_, it)| it);
    let is_text = before.is_some_and(|text| !text.is_empty())
        || SOURCE_EXTENSIONS.split(' ').any(|known| known.eq_ignore_ascii_case(extension))
        || bytes.starts_with(b"#!")
        || encoding_rs::Encoding::for_bom(&bytes).is_some();
    Ok(is_text.then(|| "it holds NUL bytes, so its diff shows no lines".into()))
}
