//! For a model without tools: the whole of each changed function, and what those functions use.

use std::ops::Range;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::diff::{FileDiff, outline};
use crate::model::RepoPath;
use crate::reconcile::Outline;
use crate::reviewers::ReviewJob;
use crate::text::{counted, printable};

const FUNCTION_LINES: usize = 300;
const DEFINITION_LINES: usize = 60;
const MOST_NAMES: usize = 100;
const MOST_FILES: usize = 100;
/// A name that more files define, such as `new`, does not tell which is meant.
const MOST_NAMESAKES: usize = 2;

/// The changed functions that the diff shows only in part, and the definitions.
pub fn of_change(job: &ReviewJob, files: &[&FileDiff]) -> Result<[String; 2]> {
    let (mut functions, mut on_changed_lines, mut nearby) = (String::new(), Vec::new(), Vec::new());
    let mut shown = FxHashSet::default();
    let changed =
        files.iter().filter_map(|file| Some((file, file.outline.as_ref()?))).collect_vec();
    for (file, outline) in &changed {
        shown.extend(file.shown.iter().map(|&line| (file.path.clone(), line)));
        for lines in
            file.changed.iter().filter_map(|&line| outline.scope_at(line)).map(|it| it.1).unique()
        {
            if lines.len() <= FUNCTION_LINES {
                nearby.extend(outline.names(lines.clone()));
                functions.extend(unless_shown(&mut shown, outline, lines, FUNCTION_LINES));
            }
        }
        on_changed_lines
            .extend(file.changed.iter().flat_map(|&line| outline.names(line..line + 1)));
    }
    let names = on_changed_lines.into_iter().chain(nearby).unique().take(MOST_NAMES).collect_vec();
    let others = other_files(job, &names, files)?;
    let mut definitions = String::new();
    for name in names {
        let defined_in = |outline| Some((outline, Outline::definition(outline, name)?));
        let mut found = changed.iter().map(|it| it.1).filter_map(defined_in).collect_vec();
        if found.is_empty() {
            found = others.iter().filter_map(defined_in).collect();
        }
        if found.len() <= MOST_NAMESAKES {
            for (outline, lines) in found {
                definitions.extend(unless_shown(&mut shown, outline, lines, DEFINITION_LINES));
            }
        }
    }
    Ok([functions, definitions])
}

/// The files in the change's languages that may define one of the names.
fn other_files(job: &ReviewJob, names: &[&str], files: &[&FileDiff]) -> Result<Vec<Outline>> {
    let tree = job.request.scope.head.tree;
    let languages = files.iter().map(|file| Outline::language_of(&file.path)).collect_vec();
    let mut paths = job.repo.files_matching(tree, &Outline::definition_patterns(names))?;
    paths.retain(|path| {
        job.reviewer.wants(path)
            && languages.contains(&Outline::language_of(path))
            && files.iter().all(|file| file.path != *path)
    });
    let folder = |path: &RepoPath| path.as_str().strip_suffix(path.file_name()).map(str::to_owned);
    paths.sort_by_cached_key(|path| files.iter().all(|file| folder(&file.path) != folder(path)));
    let read = |path| outline(job.repo, path, job.repo.entry_at(tree, path)?);
    paths.iter().take(MOST_FILES).map(read).collect()
}

/// Numbered lines under their file's name, if the prompt does not have them all yet.
fn unless_shown(
    shown: &mut FxHashSet<(RepoPath, usize)>,
    outline: &Outline,
    lines: Range<usize>,
    most: usize,
) -> Option<String> {
    let (path, rest) = (outline.path(), lines.len().saturating_sub(most));
    let lines = lines.start..lines.end - rest;
    let news = lines.clone().filter(|&line| shown.insert((path.clone(), line))).count();
    let rest = if rest > 0 { format!("[{}]\n", counted(rest, "more line")) } else { String::new() };
    (news > 0)
        .then(|| format!("File {}\n{}{rest}\n", printable(path.as_str()), outline.numbered(lines)))
}
