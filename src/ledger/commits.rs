//! The ledger's commits. Each lists only its own new records, and their order means nothing.

use anyhow::Result;
use gix::ObjectId;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::format::Listing;
use crate::repo::storage::{Batch, CommitParts, ObjectFault, Objects, TreeEntry};

/// A commit with more records than this keeps them in folders, by the first byte of their id.
const FLAT_LIMIT: usize = 1024;

/// The commits that some tips reach and that were not known before.
#[derive(Default)]
pub struct Walk {
    /// Parents come before their children.
    pub commits: Vec<(ObjectId, CommitParts)>,
    pub unreadable: Vec<(ObjectId, ObjectFault)>,
}

impl Walk {
    pub fn from(
        objects: &mut Objects,
        tips: &[ObjectId],
        mut is_known: impl FnMut(ObjectId) -> Result<bool>,
    ) -> Result<Self> {
        let mut walk = Self::default();
        let mut visited = FxHashSet::default();
        let mut stack: Vec<_> = tips.iter().map(|&tip| (tip, None)).collect();
        while let Some((id, entered)) = stack.pop() {
            if let Some(commit) = entered {
                walk.commits.push((id, commit));
            } else if visited.insert(id) && !is_known(id)? {
                match objects.commit(id) {
                    Ok(commit) => {
                        let parents = commit.parents.clone();
                        stack.push((id, Some(commit)));
                        stack.extend(parents.into_iter().map(|parent| (parent, None)));
                    }
                    Err(fault) => walk.unreadable.push((id, fault)),
                }
            }
        }
        Ok(walk)
    }

    /// The commits that have no child, given those that had none before the walk.
    pub fn frontier(&self, before: &[ObjectId]) -> Vec<ObjectId> {
        let parents: FxHashSet<_> = self.commits.iter().flat_map(|(_, it)| &it.parents).collect();
        let all = before.iter().chain(self.commits.iter().map(|(id, _)| id));
        all.filter(|id| !parents.contains(id)).copied().sorted().collect()
    }
}

/// What a commit's tree lists. An error names the tree that cannot be read.
pub fn listings(
    objects: &mut Objects,
    tree: ObjectId,
) -> Result<Vec<Listing>, (ObjectId, ObjectFault)> {
    let mut listings = Vec::new();
    let mut folders = FxHashSet::default();
    for entry in objects.tree(tree).map_err(|fault| (tree, fault))? {
        let is_fanned = entry.name.len() == 2 && faster_hex::hex_check(entry.name.as_bytes());
        if !(entry.is_folder && is_fanned) {
            listings.push(listing(entry));
        } else if folders.insert(entry.id) {
            let inner = objects.tree(entry.id).map_err(|fault| (entry.id, fault))?;
            listings.extend(inner.into_iter().map(listing));
        }
    }
    Ok(listings)
}

fn listing(entry: TreeEntry) -> Listing {
    if entry.is_folder { Listing::stray(entry.id) } else { Listing::parse(&entry.name, entry.id) }
}

pub fn add_tree(batch: &mut Batch, listings: &[Listing]) -> Result<ObjectId> {
    let file = |it: &Listing| TreeEntry { name: it.name(), id: it.blob, is_folder: false };
    if listings.len() <= FLAT_LIMIT {
        return batch.add_tree(listings.iter().map(file).collect());
    }
    let mut folders = Vec::new();
    for (byte, listings) in listings.iter().into_group_map_by(|it| it.id.0[0]) {
        let id = batch.add_tree(listings.into_iter().map(file).collect())?;
        folders.push(TreeEntry { name: format!("{byte:02x}"), id, is_folder: true });
    }
    batch.add_tree(folders)
}
