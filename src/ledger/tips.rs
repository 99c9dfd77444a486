//! The ledger's refs. Heads are made and deleted but never moved, so that they cannot conflict.

use anyhow::Result;
use gix::ObjectId;
use itertools::Itertools;

use crate::model::ShortHash;
use crate::repo::Repo;
use crate::repo::storage::RefChange;

pub const SHARED: &str = "refs/reviews/";
pub const HEADS: &str = "refs/reviews/heads/";
pub const LOCAL: &str = "refs/review-local/";
/// Reaches all that this clone knows, whatever a pruning fetch does to the heads.
pub const ANCHOR: &str = "refs/review-local/anchor";
/// Under here, for each remote, are the heads that reach all that was ever seen there.
pub const SEEN: &str = "refs/review-local/seen/";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tips {
    pub anchor: Option<ObjectId>,
    pub heads: Vec<(String, ObjectId)>,
    pub seen: Vec<(String, ObjectId)>,
    /// Refs that do not point at the commit that they are named after. They are not followed.
    pub misnamed: Vec<String>,
}

impl Tips {
    pub fn list(repo: &Repo) -> Result<Self> {
        let mut tips = Self::default();
        // The anchor is read after the heads, since it has moved on by the time that one goes.
        for (name, id) in repo.whole_refs(HEADS)?.into_iter().chain(repo.whole_refs(LOCAL)?) {
            let group = match &name {
                name if name == ANCHOR => {
                    tips.anchor = Some(id);
                    continue;
                }
                name if name.starts_with(HEADS) => &mut tips.heads,
                name if name.starts_with(SEEN) => &mut tips.seen,
                _ => continue,
            };
            match is_named_after(&name, id) {
                true => group.push((name, id)),
                false => tips.misnamed.push(name),
            }
        }
        Ok(tips)
    }

    /// Sorted, and each once.
    pub fn commits(&self) -> Vec<ObjectId> {
        let named = self.heads.iter().chain(&self.seen).map(|(_, id)| *id);
        named.chain(self.anchor).sorted().dedup().collect()
    }

    pub fn fingerprint(&self) -> ShortHash {
        let commits = self.commits();
        let misnamed = self.misnamed.iter().map(String::as_bytes);
        ShortHash::of(commits.iter().map(|id| id.as_bytes()).chain(misnamed))
    }

    /// Whether there is one head, and it is the anchor.
    pub fn is_merged(&self) -> bool {
        matches!(self.heads[..], [(_, head)] if Some(head) == self.anchor)
    }

    /// The changes that make `commit` the anchor and the one head, but for those in `kept`.
    pub fn advance(&self, commit: ObjectId, kept: &[ObjectId]) -> Vec<RefChange> {
        let mut changes = Vec::new();
        if self.anchor != Some(commit) {
            changes.push(RefChange::Move { name: ANCHOR.into(), from: self.anchor, to: commit });
        }
        if !self.heads.iter().any(|(_, id)| *id == commit) {
            changes.push(RefChange::Set { name: format!("{HEADS}{commit}"), to: commit });
        }
        let below = self.heads.iter().filter(|(_, id)| *id != commit && !kept.contains(id));
        changes.extend(below.map(|(name, _)| RefChange::Delete { name: name.clone() }));
        changes
    }
}

pub fn is_named_after(name: &str, id: ObjectId) -> bool {
    name.rsplit('/').next().and_then(|last| last.parse().ok()) == Some(id)
}
