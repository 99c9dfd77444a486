//! The durable append: lock, store and flush the objects, then move the refs in one transaction.

use std::fs::File;
use std::time::Duration;

use anyhow::{Context, Result};
use gix::ObjectId;

use super::commits::add_tree;
use super::format::Listing;
use super::tips::{LOCAL, SHARED, Tips};
use super::{Ledger, Problem};
use crate::repo::Repo;
use crate::repo::storage::{Author, Batch, CommitParts, RefChange, is_background};
use crate::text::{Hinted, printable};

/// About one write in a hundred fails beside `git gc`, and a ref may be locked for a moment.
const ATTEMPTS: usize = 5;
/// No running git holds the lock of a ref for this long.
const STALE_LOCK: Duration = Duration::from_secs(2);

/// Lets one process append at a time. Checking the anchor's old value is not enough, since beside
/// `git pack-refs` that check can pass for two appends.
pub struct AppendLock(File);

impl AppendLock {
    pub fn take(repo: &Repo) -> Result<Self> {
        lock_file(repo, "append.lock").map(Self)
    }
}

/// Waits for the lock on a file in the state folder. It ends when its holder does.
pub fn lock_file(repo: &Repo, name: &str) -> Result<File> {
    let path = repo.state_dir().join(name);
    let locked = repo.state_file(name).and_then(|file| file.lock().map(|()| file));
    locked.with_context(|| format!("cannot lock {}", path.display())).context(not_written())
}

fn not_written() -> Hinted {
    Hinted {
        message: "cannot write to the ledger, so nothing was recorded".into(),
        hint: "check that the repository is writable and its disk is not full, then try again"
            .into(),
    }
}

/// A commit that has yet to get its parents.
pub struct Draft {
    tree: ObjectId,
    message: String,
    /// Whether it is to be the same in every clone that makes it on the same parents.
    is_deterministic: bool,
}

impl Draft {
    /// A commit from this clone.
    pub fn own(batch: &mut Batch, listings: &[Listing], summary: &str) -> Result<Self> {
        let message = format!("{}\n", printable(summary));
        Ok(Self { tree: add_tree(batch, listings)?, message, is_deterministic: false })
    }

    /// A commit that only merges or joins.
    pub fn deterministic(batch: &mut Batch, listings: &[Listing]) -> Result<Self> {
        let summary =
            if listings.is_empty() { "Merge review records" } else { "Join lines of review" };
        Ok(Self { is_deterministic: true, ..Self::own(batch, listings, summary)? })
    }
}

impl Ledger {
    pub(super) fn append(
        &self,
        lock: &AppendLock,
        mut batch: Batch,
        drafts: &[Draft],
    ) -> Result<()> {
        self.transact(lock, &mut batch, |batch, tips| {
            let mut parents = self.state().frontier();
            for draft in drafts {
                parents = vec![self.add_commit(batch, draft, parents)?];
            }
            Ok(self.safe_beside_gc(self.advance(tips, parents[0])?))
        })
    }

    /// Leaves deletions for later while `git gc` runs. A ref that vanishes as git lists the refs
    /// fails it with "bad object".
    pub(super) fn safe_beside_gc(&self, mut changes: Vec<RefChange>) -> Vec<RefChange> {
        if self.repo.is_collecting_garbage() {
            changes.retain(|change| !change.is_deletion());
        }
        changes
    }

    /// The changes that leave one anchor and one head above `frontier`, with a merge if it takes one.
    pub(super) fn merge(
        &self,
        batch: &mut Batch,
        tips: &Tips,
        mut frontier: Vec<ObjectId>,
    ) -> Result<Vec<RefChange>> {
        frontier.sort();
        frontier.dedup();
        match frontier[..] {
            [] => Ok(Vec::new()),
            [only] => self.advance(tips, only),
            _ => {
                let draft = Draft::deterministic(batch, &[])?;
                self.advance(tips, self.add_commit(batch, &draft, frontier)?)
            }
        }
    }

    /// The changes that make `commit`, which reaches all that is indexed, the anchor and the head.
    fn advance(&self, tips: &Tips, commit: ObjectId) -> Result<Vec<RefChange>> {
        let unread: Vec<_> = tips.commits().into_iter().filter(|&id| self.is_problem(id)).collect();
        // Moving an anchor that cannot be followed would leave its history to `git gc`.
        if let Some(anchor) = tips.anchor.filter(|anchor| unread.contains(anchor)) {
            let followed = self.objects.lock().commit(anchor);
            followed.map_err(|fault| Problem::new(anchor, fault).into_error())?;
        }
        Ok(tips.advance(commit, &unread))
    }

    pub(super) fn add_commit(
        &self,
        batch: &mut Batch,
        draft: &Draft,
        parents: Vec<ObjectId>,
    ) -> Result<ObjectId> {
        let author_of = |id: &ObjectId| Some(self.objects.lock().commit(*id).ok()?.author);
        let after_parents = parents.iter().filter_map(author_of).max().map(Author::a_second_later);
        let author = match after_parents {
            // A parent's author is the same in every clone, and the server has already accepted it.
            Some(borrowed) if draft.is_deterministic => borrowed,
            after_parents => self.repo.author(self.commit_date(after_parents)?),
        };
        let commit =
            CommitParts { tree: draft.tree, parents, author, message: draft.message.clone() };
        if self.repo.signs_ledger() && !is_background() {
            self.repo.store(batch)?;
            return self.repo.store_signed(&commit);
        }
        batch.add_commit(&commit)
    }

    /// Stores `batch` with what `plan` adds to it, and then makes the changes that `plan` returns.
    pub(super) fn transact(
        &self,
        lock: &AppendLock,
        batch: &mut Batch,
        mut plan: impl FnMut(&mut Batch, &Tips) -> Result<Vec<RefChange>>,
    ) -> Result<()> {
        self.repo.shield_from_mirrors(LOCAL).context(not_written())?;
        for attempt in 1.. {
            let tips = self.tips();
            let mut changes = plan(batch, &tips)?;
            if changes.is_empty() {
                return Ok(());
            }
            // Only deleting needs `packed-refs.lock`, which may be stale. Spare heads do no harm.
            if attempt == ATTEMPTS {
                changes.retain(|change| !change.is_deletion());
            }
            match self.repo.store(batch).and_then(|()| self.repo.change_refs(&changes, &lock.0)) {
                Ok(()) => break,
                Err(error) if attempt == ATTEMPTS => return Err(error.context(not_written())),
                Err(_) => {
                    [SHARED, LOCAL].iter().for_each(|it| self.repo.clear_ref_locks(it, STALE_LOCK));
                    self.refresh()?;
                }
            }
        }
        self.refresh()
    }
}
