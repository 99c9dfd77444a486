//! What a good reviewer would read beside the diff. It takes the room that the diff leaves of
//! `part-bytes`, and none of it is in the key of a review.

use std::cmp::Reverse;

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::definitions;
use super::diff::{self, FileDiff};
use super::parts::Part;
use crate::model::{Program, RepoPath};
use crate::redact::redact;
use crate::reviewers::ReviewJob;

const CONVENTION_FILES: &[&str] = &["REVIEW.md", "AGENTS.md", "CLAUDE.md"];
const MESSAGE_CHARACTERS: usize = 2_000;
const LEFT_OUT: &str = "[the rest is left out]";
/// What a section's two tags take.
const TAG_BYTES: usize = 80;

/// Each section's tag and text.
pub fn sections(
    job: &ReviewJob,
    files: &[FileDiff],
    part: &Part,
) -> Result<Vec<(&'static str, String)>> {
    let files = files.iter().filter(|file| part.paths.contains(&file.path)).collect_vec();
    let has_tools = !matches!(job.reviewer.program, Program::Endpoint { .. });
    let [functions, used] = match has_tools {
        true => Default::default(),
        false => definitions::of_change(job, &files)?,
    };
    let mut sections = vec![
        ("conventions", conventions(job, &part.paths)?),
        ("intent", intent(job)),
        ("already-found", already_found(job, &part.paths)),
        ("amended", amended(job, &part.paths)?),
        ("changed-functions", functions),
        ("definitions", used),
    ];
    sections.retain(|(_, text)| !text.is_empty());
    let room = job.reviewer.part_bytes.saturating_sub(part.text.len());
    share(sections.iter_mut().map(|(_, text)| text).collect(), room);
    Ok(sections)
}

/// Cuts the longest texts, at the end of a line, until all fit.
fn share(mut texts: Vec<&mut String>, mut room: usize) {
    texts.sort_by_key(|text| text.len());
    let count = texts.len();
    for (done, text) in texts.into_iter().enumerate() {
        let allowed = (room / (count - done)).saturating_sub(TAG_BYTES);
        if text.len() > allowed {
            let kept = &text[..text.floor_char_boundary(allowed.saturating_sub(LEFT_OUT.len()))];
            *text = kept
                .rfind('\n')
                .map(|end| format!("{}{LEFT_OUT}", &kept[..=end]))
                .unwrap_or_default();
        }
        room = room.saturating_sub(if text.is_empty() { 0 } else { text.len() + TAG_BYTES });
    }
}

/// From the default branch, so that a change cannot write its own rules. Those at the top come first.
fn conventions(job: &ReviewJob, paths: &[RepoPath]) -> Result<String> {
    let Some(tree) = job.reviewer.trusted_tree else { return Ok(String::new()) };
    let folders = paths
        .iter()
        .map(RepoPath::as_str)
        .flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..=end]));
    let folders = [""].into_iter().chain(folders).unique();
    let (mut all, mut seen) = (String::new(), Vec::new());
    for (folder, name) in folders.cartesian_product(CONVENTION_FILES) {
        let path = RepoPath::from(format!("{folder}{name}").as_str());
        let entry = job.repo.entry_at(tree, &path)?.filter(|it| it.mode.is_file());
        let Some(entry) = entry.filter(|it| !seen.contains(&it.blob)) else { continue };
        seen.push(entry.blob);
        job.repo.fetch_missing(&[entry.blob])?;
        let bytes = job.repo.blob(entry.blob)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n");
        if !job.reviewer.guidelines.contains(text.trim()) {
            all.push_str(&format!("From {path}:\n{}\n\n", redact(text.trim())));
        }
    }
    Ok(all)
}

fn intent(job: &ReviewJob) -> String {
    let context = job.request.context;
    let title = context.title.iter().map(|title| ("Pull request", title));
    let texts = title.chain(context.messages.iter().map(|message| ("Commit", message)));
    let line = |(label, text): (&str, &String)| {
        let text: String = redact(text.trim()).chars().take(MESSAGE_CHARACTERS).collect();
        format!("{label}: {}\n", json!(text))
    };
    texts.map(line).collect()
}

fn already_found(job: &ReviewJob, paths: &[RepoPath]) -> String {
    let others = job.request.context.others.iter();
    let here = others.filter(|it| it.path.as_ref().is_some_and(|path| paths.contains(path)));
    let ranked = here.sorted_by_key(|it| (!it.own, Reverse(it.severity)));
    let line = |it: &crate::model::ListedThread| {
        let title = redact(&it.title);
        json!({"by": it.reviewer, "severity": it.severity, "title": title, "path": it.path, "line": it.line})
    };
    ranked.map(|it| format!("{}\n", line(it))).collect()
}

fn amended(job: &ReviewJob, paths: &[RepoPath]) -> Result<String> {
    let changes = job.request.context.amended.iter().filter(|it| paths.contains(&it.path));
    changes.map(|change| diff::brief(job, change)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_section_leaves_the_short_ones_whole() {
        let mut texts = ["line\n".repeat(2_000), "short\n".to_owned(), "line\n".repeat(100)];
        share(texts.iter_mut().collect(), 3_000);
        assert_eq!((texts[1].len(), texts[2].len()), (6, 500));
        assert!(texts[0].ends_with(&format!("line\n{LEFT_OUT}")));
        let total = texts.iter().map(|text| text.len() + TAG_BYTES).sum::<usize>();
        assert!((2_900..=3_000).contains(&total), "{total}");
    }
}
