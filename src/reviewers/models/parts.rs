//! Dividing a change into parts that each fit one call. Nothing is dropped without a gap.

use super::diff::FileDiff;
use crate::model::{Gap, RepoPath};

const MOST_PARTS: usize = 25;

#[derive(Default)]
pub struct Plan {
    pub parts: Vec<Part>,
    pub gaps: Vec<Gap>,
}

#[derive(Default)]
pub struct Part {
    pub text: String,
    /// The files that have lines here.
    pub paths: Vec<RepoPath>,
    /// The files that are wholly reviewed once this part is.
    pub finished: Vec<RepoPath>,
}

pub fn plan(files: &[FileDiff], mut part_bytes: usize) -> Plan {
    let (mut files, total) = (Vec::from_iter(files), files.iter().map(size).sum::<usize>());
    // Parts would be filled to the brim, and leave no room for context.
    if total > part_bytes {
        part_bytes -= part_bytes / 8;
    }
    // When not all of it fits, one huge file must not crowd out the rest.
    if total > part_bytes.saturating_mul(MOST_PARTS / 2) {
        files.sort_by_cached_key(|file| size(file));
    }
    let mut plan = Plan::default();
    for file in files {
        let fits = plan.add(file, part_bytes);
        let too_large = || {
            format!(
                "the change needs more than {MOST_PARTS} calls; review it in steps, or exclude the file"
            )
        };
        match (if fits { file.gap.clone() } else { Some(too_large()) }, plan.parts.last_mut()) {
            (Some(why), _) => plan.gaps.push(Gap { path: Some(file.path.clone()), why }),
            (None, Some(part)) => part.finished.push(file.path.clone()),
            (None, None) => {}
        }
    }
    plan
}

fn size(file: &FileDiff) -> usize {
    file.lines.iter().chain([&file.heading]).map(|line| line.len() + 1).sum::<usize>() + 1
}

impl Plan {
    /// Adds all of a file or none of it. It is split only if no single part could hold it.
    fn add(&mut self, file: &FileDiff, part_bytes: usize) -> bool {
        if file.lines.is_empty() && file.gap.is_some() {
            return true;
        }
        let pieces = pieces(file, part_bytes);
        let has_room = |part: &Part| part.text.len() + size(file) <= part_bytes;
        let shares_a_part = self.parts.last().is_some_and(has_room);
        if !shares_a_part && self.parts.len() + pieces.len() > MOST_PARTS {
            return false;
        }
        for piece in pieces {
            let mut part = self.parts.pop_if(|_| shares_a_part).unwrap_or_default();
            part.text.push_str(&piece);
            part.paths.push(file.path.clone());
            self.parts.push(part);
        }
        true
    }
}

fn pieces(file: &FileDiff, part_bytes: usize) -> Vec<String> {
    let (mut pieces, mut piece) = (Vec::new(), format!("\n{}\n", file.heading));
    for line in &file.lines {
        if piece.len() + line.len() >= part_bytes {
            pieces.push(std::mem::replace(&mut piece, format!("\n{}, continued\n", file.heading)));
        }
        piece.extend([line, "\n"]);
    }
    pieces.push(piece);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(path: &str, lines: usize) -> FileDiff {
        let lines = (0..lines).map(|line| format!("{path} {line:>40}")).collect();
        FileDiff { lines, ..FileDiff::new(&path.into(), path.into()) }
    }

    #[test]
    fn every_line_is_in_exactly_one_part_that_fits() {
        let files = || vec![file("a", 3), file("b", 100), file("c", 0), file("d", 20)];
        let plan = plan(&files(), 1000);
        let text: String = plan.parts.iter().map(|part| part.text.as_str()).collect();
        assert!(plan.parts.iter().all(|part| part.text.len() <= 1000) && plan.gaps.is_empty());
        for line in files().iter().flat_map(|file| &file.lines) {
            assert_eq!(text.matches(&format!("{line}\n")).count(), 1, "{line}");
        }
        assert_eq!(plan.parts.iter().flat_map(|part| &part.finished).count(), 4);
        assert!(plan.parts[1].finished.is_empty(), "b is not done after its first piece");
    }

    #[test]
    fn a_huge_file_is_a_gap_and_costs_nothing() {
        let plan = plan(&[file("huge", 10_000), file("small", 2)], 1000);
        assert_eq!(plan.parts.len(), 1);
        assert_eq!(plan.parts[0].finished, ["small".into()]);
        assert_eq!(plan.gaps[0].path, Some("huge".into()));
    }
}
