//! Where a thread's suggested edits go in a version of the code.

use anyhow::Result;
use itertools::Itertools;

use super::thread_set::{SnapshotCode, can_compare, changed_between};
use super::{Addressed, Tracked};
use crate::model::{Change, ListedThread, Place, Snapshot};
use crate::reconcile::{self, EditableText};
use crate::workspace::Workspace;

/// Gives each listed thread those edits of its tracked one that fit the code where it is listed.
pub fn add_edits(ws: &Workspace, tracked: &[Tracked], listed: &mut [ListedThread]) -> Result<()> {
    let offers = tracked.iter().zip(listed).filter_map(|(tracked, listed)| {
        let edits = &tracked.thread.text.claim().edits;
        let is_wanted = !edits.is_empty() && !tracked.thread.is_resolved();
        let file = (tracked.tree.filter(|_| is_wanted)?, tracked.thread.path()?);
        Some((file, (tracked.thread.line()?, edits, listed)))
    });
    for ((tree, path), offers) in offers.into_group_map() {
        let blob = ws.repo.has_tree(tree).then(|| ws.repo.blob_at(tree, path)).transpose()?;
        let bytes = blob.flatten().map(|blob| ws.repo.text_blob(blob)).transpose()?.flatten();
        let Some(text) = bytes.and_then(|bytes| String::from_utf8(bytes).ok()) else { continue };
        let text = EditableText::new(&text);
        for (line, edits, listed) in offers {
            listed.edits = text.place(line, edits).unwrap_or_default();
        }
    }
    Ok(())
}

/// Where a finding's code is in a snapshot. `None` if it has changed.
pub fn unchanged_place(
    ws: &Workspace,
    finding: &Addressed,
    now: Snapshot,
) -> Result<Option<Place>> {
    let then = finding.run.scope.head;
    let changed = match can_compare(&ws.repo, then)? {
        true => changed_between(&ws.repo, Some(then.tree), now.tree)?,
        false => Vec::new(),
    };
    let code = SnapshotCode::of(ws, &Change::nameless(now), changed);
    let found = reconcile::unchanged(&[&finding.thread], &code).pop();
    code.was_readable()?;
    Ok(found.and_then(|thread| thread.place))
}
