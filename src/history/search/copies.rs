//! The judgments on the commits that one commit was made from: by a rewrite, a squash or a pick.

use anyhow::Result;
use itertools::Itertools;

use super::{Judged, Search};
use crate::history::rewrites::Rewrites;
use crate::ledger::By;
use crate::model::{Ancestry, CommitId, Key, TreeId};
use crate::repo::Commit;
use crate::rules::lineage::copied_commits;
use crate::workspace::Workspace;

/// A change to more files than this is not recognised by its edits.
const KEYED_FILES: usize = 1_000;

impl Search<'_> {
    pub(super) fn offer_copies(
        &mut self,
        commit: CommitId,
        notes: &Rewrites,
        is_wanted: impl Fn(&Judged) -> bool,
    ) -> Result<()> {
        let commit = self.ws.repo.existing_commit(commit)?;
        let own = self.committed(By::Commit(commit.id))?;
        let replaced = own.iter().flat_map(|judgment| &judgment.lineage.replaces).copied();
        let origins = notes.origins(commit.id).into_iter().chain(replaced).unique();
        let rewritten: Vec<_> =
            origins.map(|it| self.committed(By::Commit(it))).flatten_ok().try_collect()?;
        for (judgments, ancestry) in
            [(rewritten, Ancestry::Rewritten), (self.copied(&commit, &own)?, Ancestry::Copied)]
        {
            for judgment in
                judgments.iter().filter(|it| it.snapshot != commit.snapshot() && is_wanted(it))
            {
                self.offer(judgment, ancestry, Some(commit.id));
            }
        }
        Ok(())
    }

    /// Git tells of a rewrite after the new commit may have been searched.
    pub(super) fn offer_noted(&mut self, commit: CommitId, notes: &Rewrites) -> Result<()> {
        for origin in notes.origins(commit) {
            for judgment in self.committed(By::Commit(origin))? {
                self.offer(&judgment, Ancestry::Rewritten, Some(commit));
            }
        }
        Ok(())
    }

    /// `own` are the judgments on the commit itself.
    fn copied(&self, commit: &Commit, own: &[Judged]) -> Result<Vec<Judged>> {
        let mut copied = self.judgments.find(By::Tree(commit.tree))?;
        if let Some(Keys { edits, patch }) = keys_of(self.ws, commit)? {
            let squashed = self.committed(By::ChangePatch(edits))?;
            copied.extend(self.lagging(&squashed)?);
            copied.extend(squashed);
            copied.extend(self.committed(By::CommitPatch(edits))?);
            // A review that counts for this commit must bring its threads.
            for run in self.ws.ledger()?.runs_with_key(patch)? {
                copied.extend(self.judgments.find(By::Run(run.id))?);
            }
        }
        for whole_change in own.iter().filter_map(|it| it.lineage.change_patch).unique() {
            copied.extend(self.committed(By::ChangePatch(whole_change))?);
        }
        // A conflict changes the edits, but git's own message still names the sources.
        for source in copied_commits(&self.ws.repo.message(commit.id)?) {
            copied.extend(self.committed(By::Commit(source))?);
        }
        Ok(copied)
    }

    /// The latest judgments on squashed branches by reviewers that had not got to their last commit.
    fn lagging(&self, squashed: &[Judged]) -> Result<Vec<Judged>> {
        let mut lagging = Vec::new();
        for tip in squashed.iter().unique_by(|it| &it.lineage.change) {
            let Some(name) = &tip.lineage.change else { continue };
            let is_lagging = |it: &Judged| {
                it.lineage.base == tip.lineage.base && !self.is_by_reviewer_of(it, squashed)
            };
            lagging.extend(self.committed(By::Change(name))?.into_iter().filter(is_lagging));
        }
        Ok(lagging)
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Keys {
    edits: Key,
    patch: Key,
}

fn keys_of(ws: &Workspace, commit: &Commit) -> Result<Option<Keys>> {
    let Some(&parent) = commit.parents.first() else { return Ok(None) };
    keys_between(ws, ws.repo.snapshot(parent)?.tree, commit.tree)
}

/// `None` if the change is empty, or too large to be given keys.
fn keys_between(ws: &Workspace, from: TreeId, to: TreeId) -> Result<Option<Keys>> {
    ws.repo.memo("keys", format!("{from} {to}")).get_or(|| {
        let changes = ws.repo.changes(Some(from), to)?;
        if !(1..=KEYED_FILES).contains(&changes.len()) {
            return Ok(None);
        }
        Ok(Some(Keys { edits: ws.repo.edit_key(&changes)?, patch: ws.repo.patch_key(&changes)? }))
    })
}

/// The key of the edits between two trees, which a squash repeats.
pub fn edit_key(ws: &Workspace, from: TreeId, to: TreeId) -> Result<Option<Key>> {
    Ok(keys_between(ws, from, to)?.map(|keys| keys.edits))
}

/// The key of one commit's edits, which a cherry-pick repeats. A merge has none: its edits are
/// those of the other side, which does not have this side's threads.
pub fn commit_patch(ws: &Workspace, commit: &Commit) -> Result<Option<Key>> {
    if commit.parents.len() > 1 {
        return Ok(None);
    }
    Ok(keys_of(ws, commit)?.map(|keys| keys.edits))
}
