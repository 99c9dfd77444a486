//! The lines of a pull request's diff, which are the only ones that take a comment.

use std::collections::HashMap;

use gix::bstr::ByteSlice;

use crate::model::RepoPath;

#[derive(Debug, Default)]
pub struct DiffLines(HashMap<RepoPath, FileLines>);

#[derive(Debug)]
pub struct FileLines {
    pub old_path: RepoPath,
    /// For each line that the diff shows, its number at the base if it was there.
    pub lines: HashMap<u32, Option<u32>>,
}

impl DiffLines {
    /// From what `git diff` prints.
    pub fn parse(patch: &str) -> Self {
        let (mut files, mut lines) = (HashMap::new(), patch.lines());
        while lines.any(|line| line.starts_with("diff --git ")) {
            let section = lines.clone().take_while(|line| !line.starts_with("diff --git "));
            files.extend(file(section));
        }
        Self(files)
    }

    pub fn file(&self, path: &RepoPath) -> Option<&FileLines> {
        self.0.get(path)
    }
}

fn file<'a>(mut section: impl Iterator<Item = &'a str>) -> Option<(RepoPath, FileLines)> {
    let old_path = path(section.find_map(|line| line.strip_prefix("--- "))?);
    let path = path(section.next()?.strip_prefix("+++ ")?)?;
    let (mut lines, mut old, mut new) = (HashMap::new(), 0, 0);
    for line in section {
        match line.bytes().next() {
            Some(b'@') => {
                let mut starts =
                    line.split(' ').skip(1).map(|it| it.get(1..)?.split(',').next()?.parse().ok());
                (old, new) = (starts.next()??, starts.next()??);
            }
            Some(b'\\') => {}
            Some(b'-') => old += 1,
            sign => {
                let was_there = sign != Some(b'+');
                lines.insert(new, was_there.then_some(old));
                (old, new) = (old + u32::from(was_there), new + 1);
            }
        }
    }
    Some((path.clone(), FileLines { old_path: old_path.unwrap_or(path), lines }))
}

/// `None` for `/dev/null`. Git quotes an odd name, and puts a tab after one with a space.
fn path(label: &str) -> Option<RepoPath> {
    let label = label.trim_end_matches('\t').as_bytes().as_bstr();
    let (name, _) = gix::quote::ansi_c::undo(label).ok()?;
    name.strip_prefix(b"a/").or(name.strip_prefix(b"b/")).map(RepoPath::from_bytes)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn lines_are_numbered_on_both_sides_through_a_rename() {
        let diff = DiffLines::parse(
            "diff --git a/x b/x\nBinary files differ\n\
             diff --git a/gone b/gone\n--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n\
             diff --git \"a/o ld\" \"b/\\303\\251\"\n--- a/o ld\t\n+++ \"b/\\303\\251\"\n\
             @@ -4,3 +5,3 @@ fn\n same\n--- removed\n+++ added\n same\n\\ No newline\n",
        );
        let file = diff.file(&"é".into()).unwrap();
        assert_eq!((file.old_path.as_str(), diff.0.len()), ("o ld", 1));
        assert_eq!(
            file.lines.clone().into_iter().sorted().collect_vec(),
            [(5, Some(4)), (6, None), (7, Some(6))]
        );
    }
}
