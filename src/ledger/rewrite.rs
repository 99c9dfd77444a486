//! Rewriting the ledger's history without some of its records. The result depends only on the
//! history and the records, so clones that rewrite apart from each other still agree.

use anyhow::Result;
use gix::ObjectId;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::append::AppendLock;
use super::commits::{Walk, add_tree, listings};
use super::format::{Encoded, Identity, Listing};
use super::tips::{ANCHOR, Tips};
use super::{Ledger, Problem};
use crate::repo::storage::{Batch, CommitParts, Objects, RefChange};

/// What takes the place of each record that has to go.
pub type Replacements = FxHashMap<Identity, Option<Encoded>>;

/// What to do about a commit or tree that cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreadable {
    Fail,
    LeaveOut,
}

impl Ledger {
    pub(super) fn rewrite(
        &self,
        lock: &AppendLock,
        replacements: &Replacements,
        unreadable: Unreadable,
    ) -> Result<()> {
        let mut batch = Batch::new(self.hash());
        for record in replacements.values().flatten() {
            batch.add_blob(record.listing.blob, record.bytes.clone());
        }
        self.transact(lock, &mut batch, |batch, tips| {
            let objects = self.repo.objects();
            let rewrite =
                Rewrite { objects, batch, replacements, unreadable, new_ids: FxHashMap::default() };
            rewrite.history(tips)
        })?;
        // A new file, so that nothing lingers in the free pages of the old one.
        self.rebuild()
    }
}

struct Rewrite<'a> {
    objects: Objects,
    batch: &'a mut Batch,
    replacements: &'a Replacements,
    unreadable: Unreadable,
    /// Has no entry for a commit that is left out.
    new_ids: FxHashMap<ObjectId, ObjectId>,
}

impl Rewrite<'_> {
    fn history(mut self, tips: &Tips) -> Result<Vec<RefChange>> {
        let walk = Walk::from(&mut self.objects, &tips.commits(), |_| Ok(false))?;
        if let (Some((commit, fault)), Unreadable::Fail) =
            (walk.unreadable.first(), self.unreadable)
        {
            return Err(Problem::new(*commit, fault).into_error());
        }
        for (id, old) in walk.commits {
            let parents =
                old.parents.iter().filter_map(|it| self.new_ids.get(it).copied()).unique();
            let new = CommitParts {
                parents: parents.collect(),
                tree: self.tree(id, old.tree)?,
                ..old.clone()
            };
            let new_id = if new == old { id } else { self.batch.add_commit(&new)? };
            self.new_ids.insert(id, new_id);
        }
        Ok(self.ref_changes(tips))
    }

    fn tree(&mut self, commit: ObjectId, tree: ObjectId) -> Result<ObjectId> {
        let old = match (listings(&mut self.objects, tree), self.unreadable) {
            (Ok(old), _) => old,
            (Err(_), Unreadable::LeaveOut) => return add_tree(self.batch, &[]),
            (Err((_, fault)), Unreadable::Fail) => {
                return Err(Problem::new(commit, fault).into_error());
            }
        };
        if !old.iter().any(|listing| self.replacements.contains_key(&listing.identity())) {
            return Ok(tree);
        }
        let replace = |listing: Listing| match self.replacements.get(&listing.identity()) {
            Some(replacement) => replacement.as_ref().map(|record| record.listing.clone()),
            None => Some(listing).filter(|listing| !listing.is_stray()),
        };
        add_tree(self.batch, &old.into_iter().filter_map(replace).collect_vec())
    }

    fn ref_changes(&self, tips: &Tips) -> Vec<RefChange> {
        let mut changes = Vec::new();
        let new_id = |id: &ObjectId| self.new_ids.get(id).copied();
        match tips.anchor.map(|old| (old, new_id(&old))) {
            Some((old, Some(to))) if to != old => {
                changes.push(RefChange::Move { name: ANCHOR.into(), from: Some(old), to });
            }
            Some((_, None)) => changes.push(RefChange::Delete { name: ANCHOR.into() }),
            _ => {}
        }
        for (name, old) in
            tips.heads.iter().chain(&tips.seen).filter(|(_, id)| new_id(id) != Some(*id))
        {
            let folder = name.rsplit_once('/').map_or("", |(folder, _)| folder);
            changes.extend(
                new_id(old).map(|to| RefChange::Set { name: format!("{folder}/{to}"), to }),
            );
            changes.push(RefChange::Delete { name: name.clone() });
        }
        changes.into_iter().unique().collect()
    }
}
