//! How two trees differ.
//!
//! gix's tree diff decodes every entry of both sides. This one passes over equal entries by their
//! bytes, which is most of the work when a few files of a large folder change.

use std::cmp::Ordering;

use anyhow::Result;
use gix::ObjectId;
use gix::objs::tree::EntryRef;
use gix::objs::{Kind, TreeRefIter};

use super::{FileChange, FileEntry, Repo};
use crate::model::{RepoPath, TreeId};

/// A folder's path, with its closing `/`, and its tree on each side.
type Folders = (Vec<u8>, [Option<ObjectId>; 2]);

impl Repo {
    /// The files that differ, sorted by path. A rename is a deletion and an addition.
    /// With no `from`, every file is an addition.
    pub fn changes(&self, from: Option<TreeId>, to: TreeId) -> Result<Vec<FileChange>> {
        let from = from.unwrap_or_else(|| TreeId(to.0.kind().empty_tree()));
        self.differences.get_or_compute((from, to), || self.compare_trees(from, to))
    }

    fn compare_trees(&self, from: TreeId, to: TreeId) -> Result<Vec<FileChange>> {
        let mut changes = Vec::new();
        let top: Folders = (Vec::new(), [Some(from.0), Some(to.0)]);
        let mut folders = Vec::from_iter((from != to).then_some(top));
        while let Some((folder, [before, after])) = folders.pop() {
            let (before, after) = (self.tree_bytes(before)?, self.tree_bytes(after)?);
            let mut entries = DifferingEntries { sides: [&before, &after], hash: to.0.kind() };
            while let Some(sides) = entries.next_pair()? {
                let Some(entry) = sides[0].or(sides[1]) else { continue };
                let mut path = [folder.as_slice(), entry.filename].concat();
                if entry.mode.is_tree() {
                    path.push(b'/');
                    folders.push((path, sides.map(|side| Some(side?.oid.to_owned()))));
                    continue;
                }
                let [before, after] = sides.map(|it| FileEntry::new(it?.mode, it?.oid.to_owned()));
                if before != after {
                    changes.push(FileChange { path: RepoPath::from_bytes(&path), before, after });
                }
            }
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    fn tree_bytes(&self, id: Option<ObjectId>) -> Result<Vec<u8>> {
        id.map_or(Ok(Vec::new()), |id| self.required_object(id, Kind::Tree))
    }
}

/// What is left of two trees' bytes. Each entry is a mode, a space, a name, a NUL and an id.
struct DifferingEntries<'a> {
    sides: [&'a [u8]; 2],
    hash: gix::hash::Kind,
}

impl<'a> DifferingEntries<'a> {
    /// The next name that differs, with its entry on each side that has it.
    fn next_pair(&mut self) -> Result<Option<[Option<EntryRef<'a>>; 2]>> {
        while let Some((entry, rest)) = self.split(self.sides[0])
            && let Some(other_rest) = self.sides[1].strip_prefix(entry)
        {
            self.sides = [rest, other_rest];
        }
        let first = |side| TreeRefIter::from_bytes(side, self.hash).next().transpose();
        let pair = match (first(self.sides[0])?, first(self.sides[1])?) {
            (None, None) => return Ok(None),
            // Entries compare by name in git's order, where a folder differs from a file.
            (Some(a), Some(b)) => match a.cmp(&b) {
                Ordering::Less => [Some(a), None],
                Ordering::Greater => [None, Some(b)],
                Ordering::Equal => [Some(a), Some(b)],
            },
            (a, b) => [a, b],
        };
        for side in (0..2).filter(|&side| pair[side].is_some()) {
            self.sides[side] = self.split(self.sides[side]).map_or(&[], |(_, rest)| rest);
        }
        Ok(Some(pair))
    }

    fn split(&self, entries: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        entries.split_at_checked(memchr::memchr(0, entries)? + 1 + self.hash.len_in_bytes())
    }
}
