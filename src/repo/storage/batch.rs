//! Writing objects so that they are on the disk before any ref names them.

use std::io::{BufWriter, Seek, Write};
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use gix::ObjectId;
use gix::objs::tree::{Entry, EntryKind};
use gix::objs::{Kind, Write as _, WriteTo};
use gix::odb::pack::data;
use gix::zlib::{Compression, stream::deflate};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Objects, TreeEntry};
use crate::platform;
use crate::repo::{Repo, output_of};

/// Above this many objects, one pack costs less than a flush to the disk for each.
const LOOSE_LIMIT: usize = 48;
const FLUSHING_THREADS: usize = 8;

/// Objects that are not stored yet.
pub struct Batch {
    hash: gix::hash::Kind,
    objects: Vec<Object>,
    ids: FxHashSet<ObjectId>,
}

struct Object {
    id: ObjectId,
    kind: Kind,
    bytes: Arc<Vec<u8>>,
}

impl Batch {
    pub fn new(hash: gix::hash::Kind) -> Self {
        Self { hash, objects: Vec::new(), ids: FxHashSet::default() }
    }

    /// Adds a blob whose id is known, so that many can be hashed at once.
    pub fn add_blob(&mut self, id: ObjectId, bytes: Arc<Vec<u8>>) {
        self.push(Object { id, kind: Kind::Blob, bytes });
    }

    pub fn add_tree(&mut self, entries: Vec<TreeEntry>) -> Result<ObjectId> {
        let entry = |entry: TreeEntry| Entry {
            mode: if entry.is_folder { EntryKind::Tree } else { EntryKind::Blob }.into(),
            filename: entry.name.into(),
            oid: entry.id,
        };
        let mut entries: Vec<_> = entries.into_iter().map(entry).collect();
        entries.sort();
        entries.dedup_by(|a, b| a.filename == b.filename);
        let mut bytes = Vec::new();
        gix::objs::Tree { entries }.write_to(&mut bytes)?;
        self.add(Kind::Tree, bytes)
    }

    pub(super) fn add(&mut self, kind: Kind, bytes: Vec<u8>) -> Result<ObjectId> {
        let id = gix::objs::compute_hash(self.hash, kind, &bytes)?;
        self.push(Object { id, kind, bytes: bytes.into() });
        Ok(id)
    }

    fn push(&mut self, object: Object) {
        if self.ids.insert(object.id) {
            self.objects.push(object);
        }
    }
}

impl Repo {
    /// Stores every object and flushes it to the disk. Doing so twice is harmless.
    pub fn store(&self, batch: &Batch) -> Result<()> {
        let stored = match batch.objects.len() {
            0..=LOOSE_LIMIT => self.store_loose(batch),
            _ => self.store_pack(batch),
        };
        stored.context("cannot write to the repository's objects")
    }

    fn store_loose(&self, batch: &Batch) -> Result<()> {
        let gix = self.gix();
        let root = gix.objects.store_ref().path();
        let loose = gix::odb::loose::Store::at(root, batch.hash);
        let mut objects = self.objects();
        let mut paths = Vec::new();
        for object in &batch.objects {
            let path = loose.object_path(&object.id);
            // An older record may share this file, and would be lost if power failed as we replace it.
            if !is_kept(&path, object, &mut objects) {
                gix.objects.write_buf_with_known_id(object.kind, &object.bytes, object.id)?;
            }
            paths.push(path);
        }
        flush(&paths)?;
        let is_stored = batch.objects.iter().all(|it| objects.read(it.id, it.kind).is_ok());
        ensure!(is_stored, "an object was removed as soon as it was written");
        Ok(())
    }

    fn store_pack(&self, batch: &Batch) -> Result<()> {
        let file = tempfile::tempfile_in(self.common_dir())?;
        let mut pack = gix::hash::io::Write::new(BufWriter::new(file), batch.hash);
        pack.write_all(&data::header::encode(data::Version::V2, batch.objects.len().try_into()?))?;
        for objects in batch.objects.chunks(1024) {
            let entries: Result<Vec<_>> = objects.par_chunks(16).map(pack_entries).collect();
            entries?.iter().try_for_each(|entries| pack.write_all(entries))?;
        }
        let mut file = pack.inner.into_inner()?;
        file.write_all(pack.hash.try_finalize()?.as_bytes())?;
        file.rewind()?;
        let mut git = self.git();
        git.args(["-c", "core.fsync=pack,pack-metadata", "index-pack", "--stdin"]);
        output_of(git.stdin(file)).map(drop)
    }
}

/// Flushes that wait at the same time share one commit of the file system's journal. Like git, this
/// leaves the folders to that journal.
fn flush(paths: &[PathBuf]) -> std::io::Result<()> {
    let flush_one = |path: &PathBuf| match platform::flush_file(path) {
        // `git gc` removes a loose object that it has packed, and has flushed that pack.
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        flushed => flushed,
    };
    let flush = |paths: &[PathBuf]| paths.iter().try_for_each(flush_one);
    std::thread::scope(|scope| {
        let shares = paths.chunks(paths.len().div_ceil(FLUSHING_THREADS).max(1));
        let threads: Vec<_> = shares.map(|paths| scope.spawn(move || flush(paths))).collect();
        threads
            .into_iter()
            .try_for_each(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

/// Whether the object is there and whole. Its new time keeps `git gc` from pruning it.
fn is_kept(path: &Path, object: &Object, objects: &mut Objects) -> bool {
    platform::touch(path).is_ok()
        && objects.read(object.id, object.kind).is_ok_and(|bytes| bytes == *object.bytes)
}

fn pack_entries(objects: &[Object]) -> Result<Vec<u8>> {
    let level = Compression::new(3).unwrap_or(Compression::DEFAULT);
    let mut entries = Vec::new();
    for object in objects {
        let header = match object.kind {
            Kind::Blob => data::entry::Header::Blob,
            Kind::Tree => data::entry::Header::Tree,
            Kind::Commit => data::entry::Header::Commit,
            Kind::Tag => data::entry::Header::Tag,
        };
        header.write_to(object.bytes.len() as u64, &mut entries)?;
        let mut deflater = deflate::Write::new(&mut entries, level);
        deflater.write_all(&object.bytes)?;
        deflater.flush()?;
    }
    Ok(entries)
}
