//! Files in trees.

use std::sync::Arc;

use anyhow::Result;
use gix::ObjectId;
use gix::objs::Kind;
use gix::objs::tree::{EntryKind, EntryMode};
use rustc_hash::FxHashMap;

use super::Repo;
use super::storage::read_loose;
use crate::model::{BlobId, RepoPath, TreeId};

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
    pub(super) fn new(mode: EntryMode, id: ObjectId) -> Option<Self> {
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
}

pub(super) type TreeEntries = FxHashMap<Box<[u8]>, (EntryMode, ObjectId)>;

impl Repo {
    /// Whether the tree is here now. Unlike all that reads one, this fetches nothing.
    pub fn has_tree(&self, id: TreeId) -> bool {
        self.has_object(id.0)
    }

    /// The file or link at `path`.
    pub fn blob_at(&self, tree: TreeId, path: &RepoPath) -> Result<Option<BlobId>> {
        let entry = self.entry_at(tree, path)?;
        Ok(entry.filter(|it| it.mode != FileMode::Submodule).map(|it| it.blob))
    }

    pub fn entry_at(&self, tree: TreeId, path: &RepoPath) -> Result<Option<FileEntry>> {
        Ok(self.lookup(tree, path)?.and_then(|(mode, id)| FileEntry::new(mode, id)))
    }

    /// The id of the file or folder at `path`.
    pub fn id_at(&self, tree: TreeId, path: &RepoPath) -> Result<Option<ObjectId>> {
        Ok(self.lookup(tree, path)?.map(|(_, id)| id))
    }

    fn lookup(&self, tree: TreeId, path: &RepoPath) -> Result<Option<(EntryMode, ObjectId)>> {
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
        Ok(Some((mode, id)))
    }

    fn folder(&self, id: ObjectId) -> Result<Arc<TreeEntries>> {
        self.folders.get_or_compute(id, || {
            let data = self.required_object(id, Kind::Tree)?;
            let entries = gix::objs::TreeRef::from_bytes(&data, id.kind())?.entries.into_iter();
            let folder =
                entries.map(|it| (it.filename.to_vec().into(), (it.mode, it.oid.to_owned())));
            Ok(Arc::new(folder.collect()))
        })
    }

    /// A partial clone fetches it if need be. For many, call `fetch_missing` first.
    pub fn blob(&self, id: BlobId) -> Result<Vec<u8>> {
        self.required_object(id.0, Kind::Blob)
    }

    /// For a blob that a record names, which may never have left the clone that made it. So this
    /// fetches nothing. `None` if it is not here, or has more than `limit` bytes.
    pub(super) fn blob_within(&self, id: BlobId, limit: usize) -> Result<Option<Vec<u8>>> {
        let gix = self.gix();
        if id.0.kind() != gix.object_hash() {
            return Ok(None);
        }
        let objects = self.common_dir.join("objects");
        if let Some(bytes) = read_loose(&objects, id.0, Kind::Blob, limit as u64) {
            return Ok(Some(bytes));
        }
        match gix.try_find_header(id.0)? {
            Some(header) if header.size() <= limit as u64 => self.object_data(id.0, Kind::Blob),
            _ => Ok(None),
        }
    }
}
