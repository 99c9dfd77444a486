//! Commits and their ancestry.

use anyhow::Result;

use super::Repo;
use crate::model::{CommitId, ShortHash, Snapshot, TreeId};
use crate::text::hinted;

/// How many parents are searched for a known merge base.
const MEMO_DISTANCE: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub id: CommitId,
    pub tree: TreeId,
    /// Empty at the edge of a shallow clone.
    pub parents: Vec<CommitId>,
    /// The committer's, in seconds since 1970.
    pub time: i64,
    pub summary: String,
    pub author: String,
}

impl Commit {
    pub fn snapshot(&self) -> Snapshot {
        Snapshot { commit: self.id, dirty: false, tree: self.tree }
    }
}

impl Repo {
    /// `None` if this clone has no such commit.
    pub fn commit(&self, id: CommitId) -> Result<Option<Commit>> {
        let Some(mut commit) = self.whole_commit(id)? else { return Ok(None) };
        if self.is_listed_shallow(id)? {
            commit.parents.clear();
        }
        Ok(Some(commit))
    }

    /// With the parents that it names, even if a shallow clone lacks them.
    fn whole_commit(&self, id: CommitId) -> Result<Option<Commit>> {
        self.commits.get_or(id, || {
            let Some(data) = self.object_data(id.0, gix::objs::Kind::Commit)? else {
                return Ok(None);
            };
            let commit = gix::objs::CommitRef::from_bytes(&data, id.0.kind())?;
            Ok(Some(Commit {
                id,
                tree: TreeId(commit.tree()),
                parents: commit.parents().map(CommitId).collect(),
                time: commit.time().map_or(0, |time| time.seconds),
                author: commit.author().map_or_else(|_| String::new(), |it| it.name.to_string()),
                summary: commit.message_summary().to_string(),
            }))
        })
    }

    /// A commit's whole message. Empty if this clone lacks the commit.
    pub fn message(&self, id: CommitId) -> Result<String> {
        let Some(data) = self.object_data(id.0, gix::objs::Kind::Commit)? else {
            return Ok(String::new());
        };
        Ok(gix::objs::CommitRef::from_bytes(&data, id.0.kind())?.message.to_string())
    }

    /// Like `commit`, for one that must be here.
    pub fn existing_commit(&self, id: CommitId) -> Result<Commit> {
        self.commit(id)?.ok_or_else(|| {
            let message = format!("commit {} is not in this clone", id.short());
            hinted(message, format!("git fetch origin {id}"))
        })
    }

    pub fn snapshot(&self, id: CommitId) -> Result<Snapshot> {
        Ok(self.existing_commit(id)?.snapshot())
    }

    /// Whether this commit's parents were left out of a shallow clone.
    pub fn is_shallow_edge(&self, id: CommitId) -> Result<bool> {
        Ok(self.is_listed_shallow(id)?
            && self.whole_commit(id)?.is_some_and(|it| !it.parents.is_empty()))
    }

    /// Stands for where this clone's history ends, and changes when it is deepened.
    pub fn shallow_edge(&self) -> Result<ShortHash> {
        let edge = self.gix().shallow_commits()?;
        Ok(ShortHash::of(edge.iter().flat_map(|it| it.iter()).map(|id| id.as_bytes())))
    }

    fn is_listed_shallow(&self, id: CommitId) -> Result<bool> {
        Ok(self.gix().shallow_commits()?.is_some_and(|edge| edge.iter().any(|it| *it == id.0)))
    }

    /// `None` if they have none, or if this clone lacks either.
    pub fn merge_base(&self, a: CommitId, b: CommitId) -> Result<Option<CommitId>> {
        self.merge_bases.get_or((a.min(b), a.max(b)), || {
            let (Some(first), Some(second)) = (self.whole_commit(a)?, self.whole_commit(b)?) else {
                return Ok(None);
            };
            Ok(if a == b || second.parents.contains(&a) {
                Some(a)
            } else if first.parents.contains(&b) {
                Some(b)
            } else {
                self.distant_merge_base(a, b)?
            })
        })
    }

    /// Without a commit-graph file, finding a merge base reads all history since. So answers are
    /// kept, and serve the commits on top too.
    fn distant_merge_base(&self, a: CommitId, b: CommitId) -> Result<Option<CommitId>> {
        let edge = self.shallow_edge()?;
        let memo = |a: CommitId, b: CommitId| {
            self.memo("bases", format!("{} {} {edge}", a.min(b), a.max(b)))
        };
        memo(a, b).get_or(|| {
            for (mut commit, other) in [(a, b), (b, a)] {
                for _ in 0..MEMO_DISTANCE {
                    let parents = self.commit(commit)?.map(|it| it.parents).unwrap_or_default();
                    let &[parent] = &parents[..] else { break };
                    match memo(parent, other).get::<Option<CommitId>>() {
                        _ if parent == other => return Ok(Some(other)),
                        // `other` does not have this parent, and so has none of the commits on top.
                        Some(base) if base != Some(parent) => return Ok(base),
                        Some(_) => break,
                        None => commit = parent,
                    }
                }
            }
            Ok(self.gix().merge_base(a.0, b.0)?.map(|id| CommitId(id.detach())))
        })
    }

    /// A commit is its own ancestor. One that this clone lacks is nobody's.
    pub fn is_ancestor(&self, ancestor: CommitId, of: CommitId) -> Result<bool> {
        Ok(self.merge_base(ancestor, of)? == Some(ancestor))
    }

    /// The latest of `commit`'s merge bases with `tips`. Of unrelated ones, the first.
    pub fn latest_merge_base(
        &self,
        commit: CommitId,
        tips: &[CommitId],
    ) -> Result<Option<CommitId>> {
        let mut latest = None;
        for &tip in tips {
            let Some(base) = self.merge_base(tip, commit)? else { continue };
            if latest.map_or(Ok(true), |latest| self.is_ancestor(latest, base))? {
                latest = Some(base);
            }
        }
        Ok(latest)
    }

    /// Ids come from fetched records too, so one may even be of another hash function.
    pub(super) fn has_object(&self, id: gix::ObjectId) -> bool {
        let gix = self.gix();
        id.kind() == gix.object_hash() && gix.has_object(id)
    }

    /// The bytes of an object, if it is here and of this kind.
    pub(super) fn object_data(
        &self,
        id: gix::ObjectId,
        kind: gix::objs::Kind,
    ) -> Result<Option<Vec<u8>>> {
        let gix = self.gix();
        if id.kind() != gix.object_hash() {
            return Ok(None);
        }
        let found = gix.try_find_object(id)?.map(gix::Object::detach);
        Ok(found.filter(|object| object.kind == kind).map(|object| object.data))
    }
}
