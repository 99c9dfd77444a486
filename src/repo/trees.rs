//! Files in trees, and how two trees differ.

use std::sync::Arc;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::diff::tree::recorder::Change;
use gix::objs::tree::{EntryKind, EntryMode};
use gix::objs::{Kind, TreeRefIter};
use rustc_hash::FxHashMap;

use super::{Repo, locked};
use crate::model::{BlobId, RepoPath, TreeId};

/// A long-lived process forgets the folders that it has read when it has this many.
const CACHED_FOLDERS: usize = 20_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    pub path: RepoPath,
    pub before: Option<FileEntry>,
    pub after: Option<FileEntry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileEntry {
    /// For a submodule this is its commit, which `Repo::blob` does not find.
    pub blob: BlobId,
    pub mode: FileMode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileMode {
    Regular,
    Executable,
    Link,
    Submodule,
}

impl FileMode {
    pub fn is_file(self) -> bool {
        matches!(self, Self::Regular | Self::Executable)
    }

    pub fn octal(self) -> &'static str {
        match self {
            Self::Regular => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
            Self::Submodule => "160000",
        }
    }
}

impl FileEntry {
    /// `None` for a folder.
    fn new(mode: EntryMode, id: ObjectId) -> Option<Self> {
        let mode = match mode.kind() {
            EntryKind::Tree => return None,
            EntryKind::Blob => FileMode::Regular,
            EntryKind::BlobExecutable => FileMode::Executable,
            EntryKind::Link => FileMode::Link,
            EntryKind::Commit => FileMode::Submodule,
        };
        Some(Self { blob: BlobId(id), mode })
    }
}

impl FileChange {
    /// The blobs on both sides.
    pub fn blobs(&self) -> impl Iterator<Item = BlobId> + use<> {
        let sides = [self.before, self.after].into_iter().flatten();
        sides.filter(|side| side.mode != FileMode::Submodule).map(|side| side.blob)
    }

    fn recorded(change: Change) -> Option<Self> {
        let (path, before, after) = match change {
            Change::Addition { entry_mode, oid, path, .. } => {
                (path, None, FileEntry::new(entry_mode, oid))
            }
            Change::Deletion { entry_mode, oid, path, .. } => {
                (path, FileEntry::new(entry_mode, oid), None)
            }
            Change::Modification { previous_entry_mode, previous_oid, entry_mode, oid, path } => (
                path,
                FileEntry::new(previous_entry_mode, previous_oid),
                FileEntry::new(entry_mode, oid),
            ),
        };
        (before != after).then(|| Self { path: RepoPath::from_bytes(&path), before, after })
    }
}

type Folder = FxHashMap<Box<[u8]>, (EntryMode, ObjectId)>;
pub(super) type FolderCache = FxHashMap<ObjectId, Arc<Folder>>;

impl Repo {
    pub fn has_tree(&self, id: TreeId) -> bool {
        self.has_object(id.0)
    }

    /// The files that differ, sorted by path. A rename is a deletion and an addition.
    /// With no `from`, every file is an addition.
    pub fn changes(&self, from: Option<TreeId>, to: TreeId) -> Result<Vec<FileChange>> {
        let from = from.unwrap_or_else(|| TreeId(to.0.kind().empty_tree()));
        if from == to {
            return Ok(Vec::new());
        }
        self.compare_trees(from, to).or_else(|error| {
            self.promisor_remote().ok_or(error)?;
            // A treeless clone: git fetches the trees that it needs to compare.
            self.git_output(["diff-tree", "-r", "-s", &from.to_string(), &to.to_string()])?;
            self.compare_trees(from, to)
        })
    }

    fn compare_trees(&self, from: TreeId, to: TreeId) -> Result<Vec<FileChange>> {
        let read = |id: TreeId| {
            let data = self.object_data(id.0, Kind::Tree)?;
            data.with_context(|| format!("tree {} is not in this clone", id.short()))
        };
        let (before, after) = (read(from)?, read(to)?);
        let mut recorder = gix::diff::tree::Recorder::default();
        gix::diff::tree(
            TreeRefIter::from_bytes(&before, to.0.kind()),
            TreeRefIter::from_bytes(&after, to.0.kind()),
            gix::diff::tree::State::default(),
            &self.gix().objects,
            &mut recorder,
        )?;
        let mut changes: Vec<_> =
            recorder.records.into_iter().filter_map(FileChange::recorded).collect();
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    /// The file or link at `path`.
    pub fn blob_at(&self, tree: TreeId, path: &RepoPath) -> Result<Option<BlobId>> {
        let entry = self.entry_at(tree, path)?;
        Ok(entry.filter(|it| it.mode != FileMode::Submodule).map(|it| it.blob))
    }

    pub fn entry_at(&self, tree: TreeId, path: &RepoPath) -> Result<Option<FileEntry>> {
        let (mut mode, mut id) = (EntryMode::from(EntryKind::Tree), tree.0);
        for name in path.to_bytes().split(|&byte| byte == b'/') {
            if !mode.is_tree() {
                return Ok(None);
            }
            match self.folder(id)?.get(name) {
                Some(&entry) => (mode, id) = entry,
                None => return Ok(None),
            }
        }
        Ok(FileEntry::new(mode, id))
    }

    /// A tree that this clone lacks reads as empty, and is not remembered.
    fn folder(&self, id: ObjectId) -> Result<Arc<Folder>> {
        if let Some(folder) = locked(&self.folders).get(&id) {
            return Ok(folder.clone());
        }
        let Some(data) = self.object_data(id, Kind::Tree)? else { return Ok(Arc::default()) };
        let tree = gix::objs::TreeRef::from_bytes(&data, id.kind())?;
        let entries = tree.entries.iter();
        let folder = entries.map(|it| (it.filename.to_vec().into(), (it.mode, it.oid.to_owned())));
        let folder = Arc::new(folder.collect::<Folder>());
        let mut cache = locked(&self.folders);
        if cache.len() >= CACHED_FOLDERS {
            cache.clear();
        }
        cache.insert(id, folder.clone());
        Ok(folder)
    }

    /// `None` if this clone lacks it.
    pub fn blob(&self, id: BlobId) -> Result<Option<Vec<u8>>> {
        self.object_data(id.0, Kind::Blob)
    }

    /// A blob's size in bytes, without reading it.
    pub fn blob_size(&self, id: BlobId) -> Result<Option<u64>> {
        let gix = self.gix();
        if id.0.kind() != gix.object_hash() {
            return Ok(None);
        }
        Ok(gix.try_find_header(id.0)?.map(|header| header.size()))
    }
}
