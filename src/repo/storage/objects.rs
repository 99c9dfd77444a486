//! Reading objects that may be missing, damaged or far too large.

use std::path::Path;
use std::sync::Arc;

use gix::ObjectId;
use gix::objs::{Find, FindHeader, Kind, TreeRefIter};
use gix::odb::loose;
use gix::odb::pack::cache::lru::MemoryCappedHashmap;
use parking_lot::Mutex;

use super::CommitParts;
use crate::repo::Repo;

const DELTA_CACHE_BYTES: usize = 16 << 20;
/// gix maps whole packs, and keeps each page that it has read in memory until they are closed.
const READS_PER_OPENING: usize = 1024;

/// Why an object cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ObjectFault {
    #[error("its object is missing")]
    Missing,
    #[error("its object is damaged: {0}")]
    Corrupt(String),
    #[error("it has {0} bytes, and the limit is {limit}", limit = Objects::SIZE_LIMIT)]
    Oversized(u64),
    #[error("it is not a well-formed {0}")]
    Malformed(Kind),
}

impl ObjectFault {
    /// Whether fetching the object again could help.
    pub fn is_local(&self) -> bool {
        matches!(self, Self::Missing | Self::Corrupt(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub name: String,
    pub id: ObjectId,
    pub is_folder: bool,
}

/// One thread's access to the object database. Clones share its open packs.
#[derive(Clone)]
pub struct Objects {
    handle: gix::odb::Handle,
    packs: Arc<Mutex<OpenPacks>>,
}

struct OpenPacks {
    store: Arc<gix::odb::Store>,
    reads: usize,
}

impl Repo {
    pub fn objects(&self) -> Objects {
        let store = self.gix().objects.store();
        let handle = handle_on(&store);
        Objects { handle, packs: Arc::new(OpenPacks { store, reads: 0 }.into()) }
    }
}

impl Objects {
    /// The most bytes that an object of the ledger may have.
    pub const SIZE_LIMIT: u64 = 32 << 20;

    /// For many look-ups that may miss, each of which would list the packs again.
    pub fn without_rescans(mut self) -> Self {
        self.handle.refresh_never();
        self
    }

    pub fn hash(&self) -> gix::hash::Kind {
        self.handle.store_ref().object_hash()
    }

    pub fn is_readable(&self, id: ObjectId) -> bool {
        let Ok(Some(header)) = self.handle.try_header(&id) else { return false };
        !self.read_once(id, header.kind).is_err_and(|fault| fault.is_local())
    }

    pub fn is_commit(&self, id: ObjectId) -> bool {
        matches!(self.handle.try_header(&id), Ok(Some(header)) if header.kind == Kind::Commit)
    }

    pub fn blob(&mut self, id: ObjectId) -> Result<Vec<u8>, ObjectFault> {
        self.read(id, Kind::Blob)
    }

    pub fn commit(&mut self, id: ObjectId) -> Result<CommitParts, ObjectFault> {
        let bytes = self.read(id, Kind::Commit)?;
        CommitParts::parse(&bytes, self.hash()).ok_or(ObjectFault::Malformed(Kind::Commit))
    }

    pub fn tree(&mut self, id: ObjectId) -> Result<Vec<TreeEntry>, ObjectFault> {
        if id.is_empty_tree() {
            return Ok(Vec::new());
        }
        let bytes = self.read(id, Kind::Tree)?;
        let entries = TreeRefIter::from_bytes(&bytes, self.hash()).map(|entry| {
            let entry = entry.map_err(|_| ObjectFault::Malformed(Kind::Tree))?;
            let name = String::from_utf8_lossy(entry.filename).into_owned();
            Ok(TreeEntry { name, id: entry.oid.to_owned(), is_folder: entry.mode.is_tree() })
        });
        entries.collect()
    }

    pub(super) fn read(&mut self, id: ObjectId, kind: Kind) -> Result<Vec<u8>, ObjectFault> {
        self.use_packs(|packs| packs.reads >= READS_PER_OPENING)?;
        match self.read_once(id, kind) {
            // A repack can outrun gix's list of packs, or fill the room that it set aside for it.
            Err(fault) if fault.is_local() => {
                self.use_packs(|_| true)?;
                self.read_once(id, kind)
            }
            result => result,
        }
    }

    /// Counts a read, and moves on to the packs that this or any clone has opened last.
    fn use_packs(&mut self, is_stale: impl Fn(&OpenPacks) -> bool) -> Result<(), ObjectFault> {
        let mut packs = self.packs.lock();
        if is_stale(&packs) {
            let opened = gix::odb::at(packs.store.path(), packs.store.object_hash());
            let opened = opened.map_err(|error| ObjectFault::Corrupt(error.to_string()))?;
            *packs = OpenPacks { store: opened.store(), reads: 0 };
        }
        packs.reads += 1;
        if !std::ptr::eq(self.handle.store_ref(), &*packs.store) {
            self.handle = handle_on(&packs.store);
        }
        Ok(())
    }

    fn read_once(&self, id: ObjectId, kind: Kind) -> Result<Vec<u8>, ObjectFault> {
        let store = self.handle.store_ref();
        if let Some(bytes) = read_loose(store.path(), id, kind, Self::SIZE_LIMIT) {
            return Ok(bytes);
        }
        let corrupt = |error: gix::Error| ObjectFault::Corrupt(error.to_string());
        let header = self.handle.try_header(&id).map_err(corrupt)?.ok_or(ObjectFault::Missing)?;
        if header.kind != kind {
            return Err(ObjectFault::Malformed(kind));
        }
        if header.size > Self::SIZE_LIMIT {
            return Err(ObjectFault::Oversized(header.size));
        }
        let mut buffer = Vec::new();
        let found = self.handle.try_find(&id, &mut buffer).map_err(corrupt)?;
        Ok(found.ok_or(ObjectFault::Missing)?.data.to_vec())
    }
}

/// `None` unless it is a sound loose object of at most `limit` bytes. New objects are loose, and the
/// usual way, which asks for the size first, would open each of them twice.
pub fn read_loose(objects: &Path, id: ObjectId, kind: Kind, limit: u64) -> Option<Vec<u8>> {
    let options = loose::Options { alloc_limit_bytes: limit.try_into().ok(), ..Default::default() };
    let mut bytes = Vec::new();
    let found =
        loose::Store::at_opts(objects, id.kind(), options).try_find(&id, &mut bytes).ok()??;
    (found.kind == kind).then(|| found.data.to_vec())
}

fn handle_on(store: &Arc<gix::odb::Store>) -> gix::odb::Handle {
    store.to_cache_arc().with_pack_cache(|| Box::new(MemoryCappedHashmap::new(DELTA_CACHE_BYTES)))
}
