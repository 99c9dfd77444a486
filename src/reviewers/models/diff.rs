//! A change as a model sees it: numbered lines, with secrets taken out.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::RepoPath;
use crate::reconcile::Outline;
use crate::redact::redact;
use crate::repo::{FileChange, FileEntry, Repo};
use crate::reviewers::ReviewJob;
use crate::reviewers::binary::{hidden_text, is_binary};
use crate::text::{counted, printable};

const CONTEXT_LINES: u32 = 10;
const BRIEF_CONTEXT_LINES: u32 = 2;
const NAMED_FUNCTIONS: usize = 5;
const LONGEST_LINE: usize = 20_000;
/// The start of a deleted file is enough to tell what went.
const DELETED_LINES: usize = 200;
/// Generators put their notice in a file's first lines.
const NOTICE_LINES: usize = 5;

pub struct FileDiff {
    pub path: RepoPath,
    pub heading: String,
    pub lines: Vec<String>,
    /// Why some of the change is not in `lines`.
    pub gap: Option<String>,
    /// The file after the change, redacted.
    pub outline: Option<Outline>,
    /// Its lines that are in `lines`, and those where something was added or removed, from 0.
    pub shown: Vec<usize>,
    pub changed: Vec<usize>,
}

/// Renders the wanted changes, and moves binary and generated files to the excluded ones.
pub fn render(job: &mut ReviewJob) -> Result<Vec<FileDiff>> {
    job.fetch_changes()?;
    let partners = renames(&job.changes);
    let longest = LONGEST_LINE.min(job.reviewer.part_bytes / 2);
    let mut files = Vec::new();
    for change in &job.changes {
        job.supervisor.check_stop()?;
        let mut file =
            FileDiff::new(&change.path, heading(change, partners.get(&change.path).copied()));
        if !partners.contains_key(&change.path) {
            let diff = job.repo.unified_diff(change, CONTEXT_LINES)?;
            file.gap = hidden_text(job.repo, change, &diff)?;
            if file.gap.is_none() && is_binary(&diff) || is_generated(job, &change.path)? {
                job.excluded.push(change.path.clone());
                continue;
            }
            file.add_lines(&diff, sides(job.repo, change)?, longest);
        }
        if change.after.is_none() && file.lines.len() > DELETED_LINES {
            let rest = counted(file.lines.split_off(DELETED_LINES).len(), "more deleted line");
            file.lines.push(format!("[{rest}]"));
        }
        files.push(file);
    }
    Ok(files)
}

/// The other path of each file that moved without a change.
fn renames<'a>(changes: &[&'a FileChange]) -> FxHashMap<&'a RepoPath, &'a RepoPath> {
    let deleted = changes.iter().filter(|change| change.after.is_none());
    let mut deleted: FxHashMap<_, _> =
        deleted.filter_map(|it| Some((it.before?.blob, &it.path))).collect();
    let added = changes.iter().filter(|change| change.before.is_none());
    let pairs = added.filter_map(|it| Some((&it.path, deleted.remove(&it.after?.blob)?)));
    pairs.flat_map(|(to, from)| [(to, from), (from, to)]).collect()
}

fn heading(change: &FileChange, partner: Option<&RepoPath>) -> String {
    let what = match (change.before, change.after, partner) {
        (None, _, Some(from)) => format!("moved unchanged from {from}"),
        (_, _, Some(to)) => format!("moved unchanged to {to}"),
        (None, Some(after), _) => format!("new, mode {}", after.mode.octal()),
        (Some(before), Some(after), _) if before.mode != after.mode => {
            format!("mode {} to {}", before.mode.octal(), after.mode.octal())
        }
        (_, Some(_), _) => "changed".into(),
        (_, None, _) => "deleted".into(),
    };
    printable(&format!("File {} ({what})", change.path)).into_owned()
}

/// Only the default branch's version counts, or a change could exempt itself with a comment.
fn is_generated(job: &ReviewJob, path: &RepoPath) -> Result<bool> {
    let Some(tree) = job.reviewer.trusted_tree.filter(|_| job.reviewer.exclusion(path).is_none())
    else {
        return Ok(false);
    };
    let has_notice = |tree| -> Result<bool> {
        let blob = job.repo.blob_at(tree, path)?;
        let text =
            blob.map(|blob| job.repo.text_blob(blob)).transpose()?.flatten().unwrap_or_default();
        Ok(String::from_utf8_lossy(&text).lines().take(NOTICE_LINES).any(|line| {
            line.contains("@generated")
                || line.contains("DO NOT EDIT") && line.to_lowercase().contains("generated")
        }))
    };
    let before = job.request.scope.base.map_or(tree, |base| base.tree);
    Ok(has_notice(tree)? && has_notice(before)?)
}

/// One file's change, with little context.
pub fn brief(job: &ReviewJob, change: &FileChange) -> Result<String> {
    let mut file = FileDiff::new(&change.path, heading(change, None));
    let diff = job.repo.unified_diff(change, BRIEF_CONTEXT_LINES)?;
    file.add_lines(&diff, sides(job.repo, change)?, LONGEST_LINE);
    Ok(format!("{}\n{}\n", file.heading, file.lines.join("\n")))
}

fn sides(repo: &Repo, change: &FileChange) -> Result<[Outline; 2]> {
    Ok([outline(repo, &change.path, change.before)?, outline(repo, &change.path, change.after)?])
}

/// A whole file is redacted at once, since a hunk may start in the middle of a private key.
pub fn outline(repo: &Repo, path: &RepoPath, side: Option<FileEntry>) -> Result<Outline> {
    let text = side.map(|it| repo.text_blob(it.blob)).transpose()?.flatten().unwrap_or_default();
    Ok(Outline::new(path, &redact(&String::from_utf8_lossy(&text))))
}

impl FileDiff {
    pub fn new(path: &RepoPath, heading: String) -> Self {
        let (lines, shown, changed) = Default::default();
        Self { path: path.clone(), heading, lines, gap: None, outline: None, shown, changed }
    }

    fn add_lines(&mut self, diff: &str, sides: [Outline; 2], longest: usize) {
        let [before, after] = sides.each_ref().map(|side| side.text().lines().collect::<Vec<_>>());
        let (mut old, mut new) = (0, 0);
        // By the position of each hunk's first line, the functions that the hunk changes.
        let mut hunks: Vec<(usize, Vec<&str>)> = Vec::new();
        for line in diff.lines().skip_while(|line| !line.starts_with("@@ ")) {
            let (gutter, text) = match line.split_at_checked(1) {
                Some(("@", _)) => {
                    [old, new] = hunk_starts(line);
                    hunks.push((self.lines.len(), Vec::new()));
                    self.lines.push(if new > 0 { "...".into() } else { String::new() });
                    continue;
                }
                Some(("-", raw)) => {
                    old += 1;
                    ("-".to_owned(), before.get(old - 1).copied().unwrap_or(raw))
                }
                Some((sign @ ("+" | " "), raw)) => {
                    (old, new) = (old + usize::from(sign == " "), new + 1);
                    (format!("{sign}{new}"), after.get(new - 1).copied().unwrap_or(raw))
                }
                _ => continue,
            };
            let (side, at) =
                if gutter == "-" { (&sides[0], old - 1) } else { (&sides[1], new - 1) };
            self.shown.extend((gutter != "-").then_some(at));
            if let Some((_, functions)) = hunks.last_mut().filter(|_| !gutter.starts_with(' ')) {
                functions.extend(side.scope_at(at).map(|(name, _)| name));
                self.changed.push(new.saturating_sub(1));
            }
            if text.len() <= longest {
                self.lines.push(format!("{gutter}|{text}"));
                continue;
            }
            self.lines.push(format!("{gutter}|[a line of {} bytes is left out]", text.len()));
            if gutter.starts_with('+') {
                let why =
                    format!("line {new} is too long for a model; exclude the file if it is data");
                self.gap.get_or_insert(why);
            }
        }
        for (at, functions) in hunks.into_iter().filter(|(_, functions)| !functions.is_empty()) {
            // From the top of the file, the functions' own headers are in view.
            if !self.lines[at].is_empty() {
                let names = functions.into_iter().unique().take(NAMED_FUNCTIONS).join(", ");
                self.lines[at] = format!("... in {names}");
            }
        }
        self.lines.retain(|line| !line.is_empty());
        let [_, after] = sides;
        self.outline = Some(after);
    }
}

/// How many lines of each side come before a hunk such as `@@ -3,7 +3,8 @@`.
fn hunk_starts(header: &str) -> [usize; 2] {
    ['-', '+'].map(|sign| {
        let range = header.split(' ').find_map(|word| word.strip_prefix(sign)).unwrap_or_default();
        let start: usize = range.split(',').next().and_then(|it| it.parse().ok()).unwrap_or(0);
        start.saturating_sub(usize::from(!range.ends_with(",0")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_numbered_and_taken_from_the_redacted_files() {
        let mut file = FileDiff::new(&"a".into(), String::new());
        let diff =
            "--- a/a\n+++ b/a\n@@ -2,2 +2,3 @@\n b\n-secret\n+c\n+a long line\n\\ No newline\n";
        file.add_lines(
            diff,
            ["a\nb\n[x]\n", "a\nb\nc\na long line"].map(|it| Outline::new(&"a".into(), it)),
            5,
        );
        assert_eq!(
            file.lines,
            ["...", " 2|b", "-|[x]", "+3|c", "+4|[a line of 11 bytes is left out]"]
        );
        assert!(file.gap.is_some_and(|why| why.starts_with("line 4 ")));
    }
}
